// One node's figures, charts and types, and what runs and has failed there.
import { taskButtons } from './actions.js';
import { drawCharts } from './charts.js';
import { downstreams } from './downstreams.js';
import { count, duration, rate, time } from './format.js';
import { isCluster, liveNodes, state } from './state.js';
import { pausePool } from './summary.js';
import { types } from './types.js';
import { bad, badge, causes, facts, html, link, list, loaded, nothing, progress, taskLink, thrown } from './widgets.js';

const ROWS = 50;

/** A quicker task is over before anyone could read its row. */
const LONG_RUN_MS = 1000;

function figures(s) {
  const stale = s.stored?.failure ? 'stale' : '';
  return facts([
    ['Busy workers / limit', `${s.active} / ${s.limit}`], [s.stored ? 'Queued in memory' : 'Queued', count(s.queued)],
    s.stored && ['Stored, due', count(s.stored.due), stale], s.stored && ['Stored, not due', count(s.stored.waiting - s.stored.due), stale],
    ['Oldest wait', duration(s.oldestWaitMs), stale], ['Tasks a second', rate(s.rate)], ['Succeeded', count(s.succeeded)],
    ['Failed', count(s.failed), bad(s.failed)], ['Rejected', count(s.rejected), bad(s.rejected)],
    s.stored ? ['Dead', count(s.stored.dead), stale || bad(s.stored.dead)] : ['Stuck', count(s.stuck), bad(s.stuck)],
  ]);
}

function nodes(shown) {
  const all = [...liveNodes(), ...state.silentNodes.map(node => ({ node }))].sort((a, b) => a.node.localeCompare(b.node));
  return !isCluster() ? nothing : html`<section class="wide"><h2>Nodes</h2>
    ${list('nodes', all, s => s.node, (s, gone) => !s.state || gone ? [html`<p><b>${s.node}</b> ${gone ? badge('has left') : badge('silent', 'failed')}</p>`] : [
      html`<p><b>${s.node === shown ? `${s.node} (shown)` : link({ node: s.node }, s.node)}</b> ${badge(s.state)}</p>
        ${facts([['Busy workers / limit', `${s.active} / ${s.limit}`], ['Queued', count(s.queued)], ['Tasks a second', rate(s.rate)]])}`, pausePool(`nodes ${s.node}`, s, s.node)])}</section>`;
}

const running = ({ tasks }) => list('running', tasks.filter(task => task.stuck || task.runMs >= LONG_RUN_MS).sort((a, b) => b.stuck - a.stuck || b.runMs - a.runMs), task => task.id,
  (task, gone) => [html`<p>${taskLink(task.id)} <span class="quiet">${task.type}, attempt ${task.attempt}, ${gone ? 'has left this list' : duration(task.runMs)}</span>
    ${progress(task.progress)}</p>${task.stuck ? thrown(badge('stuck', 'failed'), task.stack) : nothing}`,
  taskButtons(`running ${task.id}`, { ...task, state: 'running' }, gone)], 'No task has run that long.',
  { most: ROWS, hint: link({ view: 'tasks', state: 'running' }, 'See all.'), reuse: true });

const failures = ({ tasks }) => list('failures', tasks, failure => `${failure.id} ${failure.time}`,
  failure => [html`<p>${taskLink(failure.id)} <span class="quiet">${failure.type}, ${time(failure.time)}</span></p>${thrown(failure.reason, failure.stack)}${causes(failure)}`],
  'Nothing has failed.');

const limits = node => list('limits', state.limitChanges.filter(change => change.node === node), change => `${change.type} ${change.time}`,
  change => [html`<p><span class="quiet">${time(change.time)}</span> <b>${change.from} → ${change.to}</b> ${change.reason}</p>`], 'No limit has moved.', { most: ROWS });

const chart = (id, title) => html`<section><h2>${title}</h2><div id=${id}></div></section>`;

export const overview = {
  loaders: (api, { node }) => ({ running: () => api.get('running', { node }), failures: () => api.get('failures', { node }) }),
  draw: s => html`
    ${nodes(s.node)}
    ${downstreams(s)}
    <div id="figures" class="wide">${figures(s)}</div>
    <section class="wide"><h2>Types, those in trouble first</h2>${types(s, state.data.running?.value?.tasks ?? [])}</section>
    ${chart('workers-chart', 'Workers against the limit')}${chart('queue-chart', 'Waiting tasks')}
    ${chart('rate-chart', 'Tasks a second')}${chart('latency-chart', 'Latency, ms')}
    <section class="short"><h2>Running for over a second</h2>${loaded('running', running)}</section>
    <section class="short"><h2>The last 50 failures</h2>${loaded('failures', failures)}</section>
    <section class="wide short"><h2>Why the limits last moved</h2>${limits(s.node)}</section>`,
  drawn: s => drawCharts(state.history.get(s.node) ?? []),
};
