// Tasks that match the filter in the address, in pages.
import { bulkButton, taskButtons } from './actions.js';
import { count, duration, sentence, time } from './format.js';
import { address, FRESH_MS, go, state } from './state.js';
import { typesOf } from './types.js';
import { badge, failure, field, html, link, list, loaded, nothing, pages, progress, taskLink } from './widgets.js';

const TEXTS = ['type', 'key', 'error'];
const TIMES = ['since', 'until'];
const BULK = { queued: ['runNow', 'cancel'], running: ['cancel'], failed: ['retry', 'discard'] };

const filterOf = route => Object.fromEntries(['state', 'group', ...TEXTS, ...TIMES].filter(name => route[name]).map(name => [name, route[name]]));

/** As an input for a local time takes it. */
const local = iso => iso && new Date(iso).toLocaleString('sv').replace(' ', 'T');

/** Why a queued task waits. */
export function waiting({ text, dueAt, holder }) {
  const due = dueAt ? ` Due at ${time(dueAt)}, in ${duration(Math.max(0, dueAt - state.serverTime))}.` : '';
  return html`${sentence(text)}${due}${holder ? html` That is ${taskLink(holder)}.` : nothing}`;
}

export const stillRunning = task => task.stillRunning
  ? html`<p class="still-running">Its body is still running${task.durable && task.state === 'failed' ? ', so it cannot be retried until that has returned' : ''}.</p>` : nothing;

/** A group's id says nothing to a reader, so its newest task stands for it. */
const groupsError = () => state.data.tasks?.value?.tasks[0] ? `an error like "${state.data.tasks.value.tasks[0].error}"` : 'the chosen error';

const terms = filter => Object.entries(filter).map(([name, value]) => name === 'group' ? groupsError() : `${name} ${value}`).join(', ');

function form(route, s) {
  const submitted = submit => {
    submit.preventDefault();
    const value = name => document.getElementById(name).value.trim();
    go(address(value('find') ? { task: document.getElementById('find').value } : {
      view: 'tasks', state: route.state, group: route.group,
      ...Object.fromEntries([...TEXTS.map(name => [name, value(name)]), ...TIMES.map(name => [name, value(name) && new Date(value(name)).toISOString()])]),
    }));
  };
  return html`<form id="filter" @submit=${submitted}>
    ${field('find', 'Id', '')}
    ${field('type', 'Type', route.type, { options: typesOf(s).slice(0, 200).map(type => type.name) })}
    ${field('key', 'Key', route.key)}${field('error', 'Error', route.error, { placeholder: '* is any text' })}
    ${field('since', 'Accepted from', local(route.since), { type: 'datetime-local' })}${field('until', 'Until', local(route.until), { type: 'datetime-local' })}
    <button name="search">Search</button></form>
    ${route.type ? html`<p>${link({ view: 'type', type: route.type }, `The limit of ${route.type} →`)}</p>` : nothing}
    ${route.group ? html`<p class="quiet">${link({ view: 'tasks', ...filterOf(route), group: null }, 'Show all errors.')} These tasks have ${groupsError()}.</p>` : nothing}`;
}

function states(route) {
  const { value, at, error } = state.data.counts ?? {};
  const counts = value?.problems.length === 0 && { '': Object.values(value.counts).reduce((a, b) => a + b), ...value.counts };
  return html`<nav id="states" class=${error || Date.now() - at > FRESH_MS ? 'stale' : ''}>${['', 'queued', 'running', 'succeeded', 'failed', 'cancelled'].map(name =>
    html`<a href=${address({ view: 'tasks', ...filterOf(route), state: name })} aria-current=${(route.state ?? '') === name}>${name || 'all'} <b>${counts ? count(counts[name]) : value ? '?' : '…'}</b></a>`)}</nav>`;
}

const row = (task, gone) => [html`
  <p><b>${taskLink(task.id)}</b> ${badge(task.state)}${task.stuck ? html` ${badge('stuck', 'failed')}` : nothing}
    <span class="quiet">${[task.type, task.stuck && `on ${task.node}`, task.key && `key ${task.key}`, time(task.createdAt), !task.durable && 'in memory', gone && 'no longer on this page'].filter(Boolean).join(', ')}</span>
    ${task.state === 'running' ? progress(task.progress) : nothing}</p>
  ${task.waiting && html`<p>${waiting(task.waiting)}</p>`}${task.error && task.state !== 'cancelled' ? html`<p class="bad">${task.error}</p>` : nothing}${stillRunning(task)}`,
taskButtons(`tasks ${task.id}`, task, gone)];

export const tasks = {
  loaders: (api, route) => ({
    tasks: () => api.get('tasks', { ...filterOf(route), page: route.page }),
    counts: () => api.get('counts', { ...filterOf(route), state: null }),
  }),
  draw: (s, route) => html`<section class="wide">
    ${form(route, s)}${states(route)}
    <div class="row">${(BULK[route.state] ?? []).filter(() => s.stored || route.state !== 'failed').map(action => bulkButton('bulk', action, filterOf(route), terms(filterOf(route))))}</div>
    ${failure('bulk')}
    ${loaded('tasks', page => html`${list('tasks', page.tasks, task => task.id, row, page.problems.length ? 'No task could be listed.' : 'No task matches.')}
      ${pages({ view: 'tasks', ...filterOf(route) }, route.page, page.next, 'Newest', 'Older')}`)}
  </section>`,
};
