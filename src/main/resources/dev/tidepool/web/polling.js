// Short requests, not a stream: a browser has six connections for all its tabs.
import { call, get, QUICK_MS } from './api.js';
import { address, events, go, redraw, route, state } from './state.js';

const EVERY_MS = 1000;
const HISTORY_MS = 300_000;
const CHANGES_KEPT = 200;

/** A search that is slow may take one part in this many of the time. */
const SHARE = 10;

let feed = {};
let round = 0;

/** Runs the step, whose result applies what it got, until the next refresh. */
async function repeat(step) {
  for (const mine = round; mine === round;) {
    const start = Date.now();
    const apply = document.hidden && state.stats ? null : await step();
    if (mine !== round) return;
    const failed = apply?.() === false;
    redraw();
    await new Promise(done => setTimeout(done, failed ? EVERY_MS : Math.max(EVERY_MS, (SHARE - 1) * (Date.now() - start))));
  }
}

function addHistory(news) {
  if (news.feed !== feed.feed) [state.history, state.limitChanges] = [new Map(), []];
  feed = { feed: news.feed, after: news.last };
  state.serverTime = news.time;
  news.stats.forEach(stats => state.history.set(stats.node, [...state.history.get(stats.node) ?? [], stats].filter(s => s.time > stats.time - HISTORY_MS)));
  state.limitChanges = [...news.limitChanges.reverse(), ...state.limitChanges].slice(0, CHANGES_KEPT);
}

async function pollStats() {
  try {
    const { pools, actions } = await call('GET', 'api/pools?stats=false', undefined, QUICK_MS);
    // After a restart the server may have other pools.
    if (!pools.some(({ pool }) => pool === route().pool)) {
      return () => go(address({ ...route().pool ? { node: null } : route(), pool: pools[0].pool }), true);
    }
    const news = await get('history', feed, QUICK_MS);
    const stats = await get('stats', { node: route().node }, QUICK_MS);
    return () => {
      addHistory(news);
      Object.assign(state, { pools, actions, stats, heardAt: Date.now(), silence: null });
    };
  } catch (error) {
    return () => {
      if (error.code === 404 && route().node) go(address({ ...route(), node: null }), true);
      state.silence = error.message;
      return false;
    };
  }
}

const pollData = (name, load) => () => load().then(
  value => () => { state.data[name] = { value, at: Date.now() }; },
  error => () => {
    state.data[name] = { ...state.data[name], error: error.message };
    return false;
  });

/** loaders() gives the present view's loaders, by name. */
export function startPolling(loaders) {
  const restart = () => {
    round++;
    repeat(pollStats);
    if (route().pool) Object.entries(loaders()).forEach(([name, load]) => repeat(pollData(name, load)));
  };
  let { pool } = route();
  events.addEventListener('route', () => {
    if (pool !== route().pool) [feed, state.stats] = [{}, null];
    ({ pool } = route());
    restart();
  });
  events.addEventListener('refresh', restart);
  document.addEventListener('visibilitychange', restart);
  restart();
}
