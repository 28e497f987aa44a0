// The one sentence on whether and why tasks wait. It covers every node, as the controls beside it do.
import { count, plural, rate, time } from './format.js';
import { isCluster, liveNodes, staleness, state } from './state.js';
import { typesOf, whyWaiting } from './types.js';

const TYPES_NAMED = 2;

const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
const named = ids => `${ids.length === 1 ? 'node' : 'nodes'} ${ids.join(', ')}`;
const on = nodes => isCluster() ? ` on ${named(nodes.map(each => each.node))}` : '';

/** The types that have waiting tasks on each node, the most first. Only the shown node's stats have the store's, so those count once. */
const backlogs = nodes => nodes
  .flatMap(s => typesOf(s).map(type => ({ ...type, where: type.waiting === type.own?.queued ? on([s]) : '' })))
  .filter(type => type.waiting > 0).sort((a, b) => b.waiting - a.waiting);

function why(types) {
  const byCause = new Map();
  for (const type of types.slice(0, TYPES_NAMED)) {
    byCause.set(whyWaiting(type), [...byCause.get(whyWaiting(type)) ?? [], `${count(type.waiting)} of ${type.name}${type.where}`]);
  }
  const parts = [...byCause].map(([cause, who]) => [who.join(' and '), cause].filter(Boolean).join(who.length > 1 ? ', each of which ' : ', which '));
  const rest = types.slice(TYPES_NAMED);
  if (rest.length) parts.push(`${count(sum(rest, type => type.waiting))} ${isCluster() ? 'more' : `of ${plural(rest.length, 'other type')}`}`);
  return parts.join('; ');
}

/** What is wrong with whole nodes. */
function troubles(nodes) {
  const { silentNodes } = state;
  const stuck = nodes.filter(s => s.stuck > 0);
  return [
    silentNodes.length > 0 && `no answer comes from ${named(silentNodes)}, whose tasks are not counted here`,
    ...nodes.filter(s => s.state !== 'running' && s.state !== 'paused').map(s => `the pool is ${s.state}${on([s])}`),
    stuck.length > 0 && `${plural(sum(stuck, s => s.stuck), 'task is', 'tasks are')} stuck${on(stuck)}, as shown under Running`,
  ].filter(Boolean);
}

/** A mood and the sentences. */
export function verdict({ stored }) {
  if (staleness()) return ['trouble', [`${staleness()}; all below is from ${time(state.heardAt)}`]];
  if (stored?.failure) return ['trouble', [`${stored.failure}; its counts are from ${time(stored.countedAt)}`]];
  const nodes = liveNodes();
  const types = backlogs(nodes);
  const paused = nodes.filter(s => s.state === 'paused');
  const isAllPaused = paused.length === nodes.length + state.silentNodes.length;
  const waiting = plural(sum(types, type => type.waiting), 'task waits', 'tasks wait');
  const rejecting = nodes.flatMap(s => Object.entries(s.types)).filter(([, type]) => type.recent.rejected > 0)
    .sort(([, a], [, b]) => b.recent.rejected - a.recent.rejected);
  const rejected = sum(rejecting, ([, type]) => type.recent.rejected);
  const grave = troubles(nodes);
  const notes = [
    paused.length > 0 && !isAllPaused && `the pool is paused${on(paused)}`,
    rejected > 0 && `${rate(rejected)} a second were rejected just now, ${rejecting.every(([name]) => name === rejecting[0][0]) ? 'all' : 'the most'} of ${rejecting[0][0]}`,
    stored?.dead && plural(stored.dead, 'task is dead', 'tasks are dead'),
  ].filter(Boolean);
  const idle = `no task is waiting${state.silentNodes.length ? ' on the other nodes' : ''}`;
  const main = isAllPaused ? `${waiting}: the pool is paused` : types.length ? `${waiting}: ${why(types)}` : idle;
  return [grave.length ? 'trouble' : main !== idle || notes.length ? 'waiting' : '', [...grave, main, ...notes]];
}
