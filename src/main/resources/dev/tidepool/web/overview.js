// One node's figures, charts and types, and what runs and has failed there.
import { act, taskButtons } from './actions.js';
import { get, post } from './api.js';
import { drawCharts } from './charts.js';
import { count, duration, pace, time } from './format.js';
import { state } from './state.js';
import { badge, button, causes, facts, html, link, list, loaded, nothing, progress, taskLink, thrown } from './widgets.js';

const ROWS = 50;
const LEAST_SILENCE_MS = 5000;

const bad = n => n > 0 ? 'bad' : '';

function figures(s) {
  const stale = s.stored?.failure ? 'stale' : '';
  return facts([
    ['Active / limit', `${s.active} / ${s.limit}`], [s.stored ? 'In memory' : 'Queued', count(s.queued)],
    s.stored && ['Stored, due', count(s.stored.due), stale], s.stored && ['Not due', count(s.stored.waiting - s.stored.due), stale],
    ['Oldest wait', duration(s.oldestWaitMs), stale], ['Tasks a second', count(s.rate)], ['Succeeded', count(s.succeeded)],
    ['Failed', count(s.failed), bad(s.failed)], ['Rejected', count(s.rejected), bad(s.rejected)],
    s.stored ? ['Dead', count(s.stored.dead), stale || bad(s.stored.dead)] : ['Stuck', count(s.stuck), bad(s.stuck)],
  ]);
}

function types(s) {
  const all = [...new Set([...Object.keys(s.types), ...Object.keys(s.stored?.types ?? {})])]
    .map(name => ({ name, own: s.types[name], stored: s.stored?.types[name] }))
    .filter(({ name, own }) => name !== 'default' || Object.keys(s.types).length === 1 || own.queued + own.active + own.succeeded + own.failed > 0);
  const hasWork = ({ own, stored }) => (own?.active || own?.queued || stored?.due) > 0;
  return list('types', all.sort((a, b) => hasWork(b) - hasWork(a)).slice(0, 4 * ROWS), type => type.name, ({ name, own, stored }, gone) => {
    const paused = own?.paused ?? stored.paused;
    const toggle = () => act(`types ${name}`, async () => {
      const stats = await post(paused ? 'resume' : 'pause', { type: name });
      state.stats = stats.node === s.node ? stats : state.stats;
    });
    return [html`<p><b>${link({ view: 'tasks', type: name }, name)}</b> ${paused ? badge('paused', 'queued') : nothing}
      ${stored?.registered === false ? badge('on no node', 'failed') : nothing} ${own?.conclusion.replace(`${name} `, '')}</p>
      ${facts([
        ['Running / limit', own ? `${own.active} / ${own.limit}` : '–'], ['Waiting', count((own?.queued ?? 0) + (stored ? stored.due + stored.notDue : 0))],
        ['Oldest wait', duration((own ?? stored).oldestWaitMs)], s.stored && ['Dead', count(stored?.dead ?? 0), bad(stored?.dead)],
        ...own ? [['Pace', pace(own)], ['Succeeded', count(own.succeeded)], ['Failed', count(own.failed), bad(own.failed)],
          own.rejected && ['Rejected', count(own.rejected)], own.shed && ['Shed', count(own.shed)], own.throttled && ['Throttled', count(own.throttled)]] : [],
      ])}`, button(paused ? 'Resume' : 'Pause', toggle, { disabled: gone })];
  });
}

function isSilent(history) {
  const [before, last] = history.slice(-2);
  return state.serverTime - history.at(-1).time > Math.max(LEAST_SILENCE_MS, last ? 3 * (last.time - before.time) : 60_000);
}

function nodes(shown) {
  return state.history.size < 2 ? nothing : html`<section class="wide"><h2>Nodes</h2>
    ${list('nodes', [...state.history.values()], history => history[0].node, history => {
      const s = history.at(-1);
      return [html`<p><b>${s.node === shown ? `${s.node} (shown)` : link({ node: s.node }, s.node)}</b> ${isSilent(history) ? badge('silent', 'failed') : badge(s.state)}</p>
        ${facts([['Active / limit', `${s.active} / ${s.limit}`], ['Queued', count(s.queued)], ['Tasks a second', count(s.rate)]])}`];
    })}</section>`;
}

const running = ({ tasks }) => list('running', tasks.toSorted((a, b) => b.stuck - a.stuck || b.runMs - a.runMs).slice(0, ROWS), task => task.id,
  (task, gone) => [html`<p>${taskLink(task.id)} <span class="quiet">${task.type}, attempt ${task.attempt}, ${gone ? 'has left this list' : duration(task.runMs)}</span>
    ${progress(task.progress)}</p>${task.stuck ? thrown(badge('stuck', 'failed'), task.stack) : nothing}`,
  taskButtons(`running ${task.id}`, { ...task, state: 'running' }, gone)], 'Nothing is running.');

const failures = ({ tasks }) => list('failures', tasks, failure => `${failure.id} ${failure.time}`,
  failure => [html`<p>${taskLink(failure.id)} <span class="quiet">${failure.type}, ${time(failure.time)}</span></p>${thrown(failure.reason, failure.stack)}${causes(failure)}`],
  'Nothing has failed.');

const limits = node => list('limits', state.limitChanges.filter(change => change.node === node).slice(0, ROWS), change => `${change.type} ${change.time}`,
  change => [html`<p><span class="quiet">${time(change.time)}</span> <b>${change.from} → ${change.to}</b> ${change.reason}</p>`], 'No limit has moved.');

const chart = (id, title) => html`<section><h2>${title}</h2><div id=${id}></div></section>`;

export const overview = {
  loaders: ({ node }) => ({ running: () => get('running', { node }), failures: () => get('failures', { node }) }),
  draw: s => html`
    <div id="figures" class="wide">${figures(s)}</div>
    <section class="wide"><h2>Types</h2>${types(s)}</section>
    ${chart('workers-chart', 'Workers against the limit')}${chart('queue-chart', 'Waiting tasks')}
    ${chart('rate-chart', 'Tasks a second')}${chart('latency-chart', 'Latency, ms')}
    <section class="short"><h2>Running, longest first</h2>${loaded('running', running)}</section>
    <section class="short"><h2>Recent failures</h2>${loaded('failures', failures)}</section>
    <section class="wide short"><h2>Why the limits moved</h2>${limits(s.node)}</section>
    ${nodes(s.node)}`,
  drawn: s => drawCharts(state.history.get(s.node) ?? []),
};
