import { query, route } from './state.js';

export const QUICK_MS = 5000;

/** The store answers within 30 s. */
const SLOW_MS = 35_000;

export async function call(method, path, body, patienceMs = SLOW_MS) {
  // A page opened with a password in its address may not fetch relative to that address.
  const url = new URL(path, location.origin + location.pathname);
  const request = { method, headers: { 'Content-Type': 'application/json' }, body: body && JSON.stringify(body), signal: AbortSignal.timeout(patienceMs) };
  const response = await fetch(url, request).catch(() => { throw new Error('the server does not answer'); });
  const answer = await response.json().catch(() => { throw new Error(`the server answers ${response.status} without JSON`); });
  if (!response.ok) throw Object.assign(new Error(answer.error), { code: response.status });
  return answer;
}

const poolPath = (path, fields = {}) => `api/pools/${encodeURIComponent(route().pool)}/${path}?${query(fields)}`;

export const get = (path, fields, patienceMs) => call('GET', poolPath(path, fields), undefined, patienceMs);
export const post = (path, body, patienceMs) => call('POST', poolPath(path), body, patienceMs);
