const UNITS = [['d', 86_400], ['h', 3600], ['min', 60], ['s', 1]];

export const count = n => Math.round(n).toLocaleString('en');
export const rate = n => n.toLocaleString('en', { maximumFractionDigits: n < 1 ? 2 : n < 100 ? 1 : 0 });
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
export const pace = type => type.pace === null ? 'any' : type.pace.toLocaleString('en', { maximumSignificantDigits: 3 });
export const sentence = text => text[0].toUpperCase() + text.slice(1) + (text.endsWith('.') ? '' : '.');

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  const [[name, size], [nextName, nextSize]] = UNITS.slice(first);
  const rest = Math.floor(seconds % size / nextSize);
  return `${count(Math.floor(seconds / size))} ${name}` + (rest ? ` ${rest} ${nextName}` : '');
}

/** In the browser's zone, with the date unless it is today. */
export function time(epochMs) {
  const date = new Date(epochMs);
  const clock = date.toLocaleTimeString('en-GB');
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString('sv')} ${clock}`;
}
