// Short requests, not a stream: a browser has six connections for all its tabs.
import { apiOf, call, QUICK_MS } from './api.js';
import { address, events, go, redraw, route, state } from './state.js';

const EVERY_MS = 1000;
const HISTORY_MS = 300_000;
const CHANGES_KEPT = 200;

/** After a slow search, the page rests this many times as long, up to a limit, so that it does not keep the database busy. */
const REST_FACTOR = 9;
const LONGEST_REST_MS = 15_000;

let feed = {};
let round = 0;

/** Runs the step, whose result applies what it got, until the next refresh. */
async function repeat(step, restFactor) {
  for (const mine = round; mine === round;) {
    const start = Date.now();
    const apply = document.hidden && state.stats ? null : await step();
    if (mine !== round) return;
    const failed = apply?.() === false;
    redraw();
    await new Promise(done => setTimeout(done, failed ? EVERY_MS : Math.min(LONGEST_REST_MS, Math.max(EVERY_MS, restFactor * (Date.now() - start)))));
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
  const quickly = { patienceMs: QUICK_MS };
  const { pool, node } = route();
  try {
    const { pools, actions } = await call('GET', 'api/pools?stats=false', quickly);
    if (!pool) return () => go(address({ ...route(), pool: pools[0].pool }), true);
    if (!pools.some(each => each.pool === pool)) {
      return () => { Object.assign(state, { pools, stats: null, silence: `this server has no pool named "${pool}"; choose one above` }); };
    }
    const { nodes, silent: silentNodes } = await apiOf(pool).get('nodes', {}, quickly);
    if (node && !nodes.some(each => each.node === node)) return () => go(address({ ...route(), node: null }), true);
    const news = await apiOf(pool).get('history', feed, quickly);
    const heardAt = Date.now();
    const stats = await apiOf(pool).get('stats', { node }, quickly);
    // Behind a load balancer, the stats may come from a node that the first answer lacked.
    if (!nodes.some(each => each.node === stats.node)) nodes.push(stats);
    return () => {
      addHistory(news);
      Object.assign(state, { pools, actions, stats, nodes, silentNodes, heardAt, silence: null });
    };
  } catch (error) {
    return () => {
      state.silence = error.message;
      return false;
    };
  }
}

const pollData = (name, load) => (at = Date.now()) => load().then(
  value => () => { state.data[name] = { value, at }; },
  error => () => {
    state.data[name] = { ...state.data[name], error: error.message };
    return false;
  });

/** loaders() gives the present view's loaders, by name. */
export function startPolling(loaders) {
  const restart = () => {
    round++;
    repeat(pollStats, 0);
    if (route().pool) Object.entries(loaders()).forEach(([name, load]) => repeat(pollData(name, load), REST_FACTOR));
  };
  let { pool } = route();
  events.addEventListener('route', () => {
    if (pool !== route().pool) [feed, state.stats, state.silence] = [{}, null, null];
    ({ pool } = route());
    restart();
  });
  events.addEventListener('refresh', restart);
  document.addEventListener('visibilitychange', restart);
  // Figures grow old without any answer.
  document.addEventListener('visibilitychange', redraw);
  setInterval(() => document.hidden || redraw(), EVERY_MS);
  restart();
}
