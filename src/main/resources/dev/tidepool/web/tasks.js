// Tasks that match the filter in the address, in pages.
import { bulkButton, taskButtons } from './actions.js';
import { get } from './api.js';
import { count, duration, sentence, time } from './format.js';
import { address, go, state } from './state.js';
import { badge, failure, field, html, link, list, loaded, nothing, progress, taskLink } from './widgets.js';

const TEXTS = ['type', 'key', 'error'];
const TIMES = ['since', 'until'];
const BULK = { queued: ['runNow', 'cancel'], running: ['cancel'], failed: ['retry', 'discard'] };

const filterOf = route => Object.fromEntries(['state', ...TEXTS, ...TIMES].filter(name => route[name]).map(name => [name, route[name]]));

/** As an input for a local time takes it. */
const local = iso => iso && new Date(iso).toLocaleString('sv').replace(' ', 'T');

/** Why a queued task waits. */
export function waiting({ text, dueAt, holder }) {
  const due = dueAt ? ` Due at ${time(dueAt)}, in ${duration(Math.max(0, dueAt - state.serverTime))}.` : '';
  return html`${sentence(text)}${due}${holder ? html` That is ${taskLink(holder)}.` : nothing}`;
}

function form(route, s) {
  const submitted = submit => {
    submit.preventDefault();
    const value = name => document.getElementById(name).value;
    go(address(value('find') ? { task: value('find') } : {
      view: 'tasks', state: route.state,
      ...Object.fromEntries([...TEXTS.map(name => [name, value(name)]), ...TIMES.map(name => [name, value(name) && new Date(value(name)).toISOString()])]),
    }));
  };
  return html`<form id="filter" @submit=${submitted}>
    ${field('find', 'Id', '')}
    ${field('type', 'Type', route.type, { options: [...new Set([...Object.keys(s.types), ...Object.keys(s.stored?.types ?? {})])].slice(0, 200) })}
    ${field('key', 'Key', route.key)}${field('error', 'Error', route.error, { placeholder: '* is any text' })}
    ${field('since', 'Accepted from', local(route.since), { type: 'datetime-local' })}${field('until', 'Until', local(route.until), { type: 'datetime-local' })}
    <button name="search">Search</button></form>`;
}

function states(route) {
  const { value, error } = state.data.counts ?? {};
  const counts = value?.problems.length === 0 && { '': Object.values(value.counts).reduce((a, b) => a + b), ...value.counts };
  return html`<nav id="states" class=${error ? 'stale' : ''}>${['', 'queued', 'running', 'succeeded', 'failed', 'cancelled'].map(name =>
    html`<a href=${address({ view: 'tasks', ...filterOf(route), state: name })} aria-current=${(route.state ?? '') === name}>${name || 'all'} <b>${counts ? count(counts[name]) : value ? '?' : '…'}</b></a>`)}</nav>`;
}

const row = (task, gone) => [html`
  <p>${badge(task.state)} <b>${taskLink(task.id)}</b>
    <span class="quiet">${[task.type, task.key && `key ${task.key}`, time(task.createdAt), !task.durable && 'in memory', gone && 'no longer on this page'].filter(Boolean).join(', ')}</span>
    ${task.state === 'running' ? progress(task.progress) : nothing}</p>
  ${task.waiting && html`<p>${waiting(task.waiting)}</p>`}${task.error && task.state !== 'cancelled' ? html`<p class="bad">${task.error}</p>` : nothing}`,
taskButtons(`tasks ${task.id}`, task, gone)];

export const tasks = {
  loaders: route => ({
    tasks: () => get('tasks', { ...filterOf(route), page: route.page }),
    counts: () => get('counts', { ...filterOf(route), state: null }),
  }),
  draw: (s, route) => html`<section class="wide">
    ${form(route, s)}${states(route)}
    <div class="row">${(BULK[route.state] ?? []).filter(() => s.stored || route.state !== 'failed').map(action => bulkButton('bulk', action, filterOf(route)))}</div>
    ${failure('bulk')}
    ${loaded('tasks', page => html`${list('tasks', page.tasks, task => task.id, row, page.problems.length ? 'No task could be listed.' : 'No task matches.')}
      <nav id="pages">${route.page && link({ view: 'tasks', ...filterOf(route) }, '← Newest')}
        ${page.next && link({ view: 'tasks', ...filterOf(route), page: page.next }, 'Older →')}</nav>`)}
  </section>`,
};
