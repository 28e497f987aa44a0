// Everything from the server enters the page as text nodes, never as markup.
export const byId = id => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick) => element('button', { type: 'button', onclick }, label);
export const count = n => Math.round(n).toLocaleString('en');
export const clock = time => new Date(time).toLocaleTimeString('en-GB');
export const duration = ms => ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
export const text = (...children) => element('td', { className: 'text' }, ...children);

/** A line that opens to show a stack, and stays open when its table is drawn again. */
export function withStack(key, line, stack, className = '') {
  if (!stack?.length) return text(line);
  const details = element('details', {}, element('summary', { className }, line), element('pre', {}, stack.join('\n')));
  details.dataset.key = key;
  return text(details);
}

export function table(id, headings, rows, whenEmpty) {
  const box = byId(id);
  // Replacing a button between the press and the release would swallow the click.
  if (box.matches(':active')) return;
  const open = new Set([...box.querySelectorAll('details[open]')].map(details => details.dataset.key));
  const cell = value => value instanceof HTMLTableCellElement ? value : element('td', {}, value);
  box.replaceChildren(rows.length === 0 ? element('p', { className: 'quiet' }, whenEmpty) : element('table', {},
    element('tr', {}, ...headings.map(heading => element('th', {}, heading))),
    ...rows.map(row => element('tr', {}, ...row.map(cell)))));
  box.querySelectorAll('details').forEach(details => { details.open = open.has(details.dataset.key); });
}

/** Why tasks wait, as a mood and a sentence. */
function verdict(s) {
  const waiting = `${count(s.queued)} ${s.queued === 1 ? 'task waits' : 'tasks wait'}`;
  if (s.state === 'paused') return ['waiting', `${waiting}: the pool is paused.`];
  if (s.state !== 'running') return ['trouble', `The pool is ${s.state}; ${waiting}.`];
  if (s.stuck > 0) return ['trouble', `${s.stuck} of ${s.active} active workers are stuck; ${waiting}. Their stacks are under Running.`];
  if (s.queued === 0) return ['', 'No task is waiting.'];
  if (s.active >= s.maxWorkers) return ['waiting', `${waiting}: all ${s.maxWorkers} workers are busy, which is the maximum.`];
  const [name, longest] = Object.entries(s.types).reduce((a, b) => b[1].oldestWaitMs > a[1].oldestWaitMs ? b : a);
  if (longest.oldestWaitMs === 0) return ['waiting', `${waiting} for a delay, a retry or their key.`];
  if (longest.pace !== null && longest.active < longest.limit) return ['waiting', `${waiting}: ${name} may start ${pace(longest)} a second.`];
  return ['waiting', `${waiting}: ${longest.conclusion}.`];
}

const hasWork = type => type.active + type.queued > 0;
const pace = type => type.pace === null ? 'any' : type.pace.toLocaleString('en', { maximumSignificantDigits: 3 });

export function drawSummary(s) {
  const [mood, sentence] = verdict(s);
  byId('summary').className = `wide ${mood}`;
  byId('verdict').textContent = sentence;
  byId('pause').textContent = s.state === 'paused' ? 'Resume' : 'Pause';
  const figures = [
    ['Active / limit', `${s.active} / ${s.limit}`], ['Queued', count(s.queued)], ['Oldest wait', duration(s.oldestWaitMs)],
    ['Tasks a second', count(s.rate)], ['Succeeded', count(s.succeeded)], ['Failed', count(s.failed), s.failed],
    ['Rejected', count(s.rejected), s.rejected], ['Stuck', count(s.stuck), s.stuck],
  ];
  if (s.stored) figures.push(['Stored backlog', count(s.stored.waiting)], ['Dead', count(s.stored.dead), s.stored.dead]);
  byId('figures').replaceChildren(...figures.map(([label, value, bad]) =>
    element('div', {}, element('dt', {}, label), element('dd', { className: bad ? 'bad' : '' }, value))));
  table('types', ['Type', 'Conclusion', 'Running / limit', 'Pace', 'Queued', 'Wait, p99', 'Succeeded', 'Failed', 'Cancelled', 'Rejected', 'Shed', 'Throttled'],
    Object.entries(s.types).sort(([, a], [, b]) => hasWork(b) - hasWork(a)).map(([name, t]) => [
      name, text(t.conclusion), `${t.active} / ${t.limit}`, pace(t), count(t.queued), duration(t.waitMs.p99),
      ...[t.succeeded, t.failed, t.cancelled, t.rejected, t.shed, t.throttled].map(count)]));
}
