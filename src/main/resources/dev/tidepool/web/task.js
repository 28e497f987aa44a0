// All about one task.
import { taskButtons } from './actions.js';
import { duration, time } from './format.js';
import { stillRunning, waiting } from './tasks.js';
import { badge, causes, facts, failure, html, link, loaded, nothing, progress, thrown } from './widgets.js';

const json = (id, title, value) => html`<h2>${title}</h2><pre id=${id} class="json">${JSON.stringify(value, null, 2)}</pre>`;

const attempt = error => html`<li><div>
  <p class="quiet">${error.attempt ? `Attempt ${error.attempt}` : 'Before any attempt'}, ${time(error.time)}${error.node && `, on ${error.node}`}</p>
  ${thrown(error.error, error.stack)}${causes(error)}</div></li>`;

function stack(task) {
  if (task.stack?.length) return html`<h2>It is stuck here</h2><pre id="stack">${task.stack.join('\n')}</pre>`;
  return task.stuck ? html`<h2>It is stuck</h2><p id="stack">Its stack is in the log of node ${task.node}, and on that node's dashboard.</p>` : nothing;
}

const details = task => html`
  <h3>${task.id}</h3>
  <div class="row">${badge(task.state)}${taskButtons('task', task, false)}${progress(task.progress)}</div>
  ${failure('task')}
  <p id="why">${task.waiting ? waiting(task.waiting) : task.error}</p>${stillRunning(task)}
  ${facts([
    ['Type', link({ view: 'type', type: task.type }, task.type)], task.key && ['Key', link({ view: 'tasks', key: task.key }, task.key)],
    ['Kept', task.durable ? 'in the store' : 'in memory'], ['Node', task.node ?? '–'], ['Attempts', task.attempts], task.crashes && ['Crashes', task.crashes],
    ['Accepted', time(task.createdAt)], ['Waited', duration(task.waitMs)], ['Ran', duration(task.runMs)], task.endedAt && ['Ended', time(task.endedAt)],
  ])}
  ${stack(task)}
  ${task.payload === null ? html`<h2>Payload</h2><p class="quiet">It is no longer kept.</p>` : json('payload', 'Payload', task.payload)}
  ${Object.keys(task.options).length ? json('options', 'Options', task.options) : nothing}
  ${task.state === 'succeeded' && !task.error ? json('result', 'Result', task.result) : nothing}
  ${task.errors.length ? html`<h2>Errors</h2><ul id="errors" class="list">${task.errors.map(attempt)}</ul>` : nothing}`;

/** Only the node that runs a task has its stack, and outside a cluster this server cannot ask another. */
async function load(api, id) {
  const find = exactId => api.get('task', { id: exactId }, { exact: true });
  // A pasted id often has a space around it, but an id may also end in one.
  const found = await find(id).catch(error => error.code === 404 && id.trim() !== id ? find(id.trim()) : Promise.reject(error));
  const { tasks } = found.state === 'running' || found.stillRunning ? await api.get('running', { node: found.node }).catch(() => ({})) : {};
  return { ...found, stack: tasks?.find(running => running.id === found.id)?.stack };
}

export const task = {
  loaders: (api, route) => ({ task: () => load(api, route.task) }),
  draw: () => html`<section id="task" class="wide">${loaded('task', details)}</section>`,
};
