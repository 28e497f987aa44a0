// Requests to the server that this page came from.
import { query } from './state.js';

export const QUICK_MS = 5000;

/** The store answers within 30 s. */
const SLOW_MS = 35_000;

/** A number with more digits than JavaScript can hold, such as a 64-bit id in a payload, keeps its text. */
const exactly = (_, value, { source } = {}) =>
  typeof value === 'number' && source?.length > 15 && source !== String(value) ? JSON.rawJSON(source) : value;

export async function call(method, path, { body, patienceMs = SLOW_MS, exact = false } = {}) {
  // A page opened with a password in its address may not fetch relative to that address.
  const url = new URL(path, location.origin + location.pathname);
  const request = { method, headers: { 'Content-Type': 'application/json' }, body: body && JSON.stringify(body), signal: AbortSignal.timeout(patienceMs) };
  const response = await fetch(url, request).catch(() => {
    throw new Error(method === 'GET' ? 'the server does not answer' : 'the server has not answered, so this may or may not take effect');
  });
  if (response.status === 401) throw new Error('the server no longer accepts your token; reload the page to give another');
  const answer = await response.text().then(text => JSON.parse(text, exact ? exactly : undefined))
    .catch(() => { throw new Error(`the server answers ${response.status} without JSON`); });
  if (!response.ok) throw Object.assign(new Error(answer.error), { code: response.status });
  return answer;
}

/** The requests of one pool. They go to it whichever pool the page shows by then. */
export function apiOf(pool) {
  const path = (name, fields = {}) => `api/pools/${encodeURIComponent(pool)}/${name}?${query(fields)}`;
  return {
    pool,
    get: (name, fields, options) => call('GET', path(name, fields), options),
    post: (name, body, options) => call('POST', path(name), { body, ...options }),
  };
}
