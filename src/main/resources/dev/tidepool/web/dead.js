// The store's dead tasks, grouped by their errors.
import { bulkButton } from './actions.js';
import { get } from './api.js';
import { plural } from './format.js';
import { html, link, list, loaded } from './widgets.js';

const keyOf = group => `${group.type} ${group.error}`;

function row(group, gone) {
  const filter = { state: 'failed', type: group.type, ...group.error && { error: group.error } };
  return [html`<p><b>${link({ view: 'tasks', ...filter }, plural(group.count, 'task'))}</b> <span class="quiet">${group.type}</span></p><p class="bad">${group.error}</p>`,
    ['retry', 'discard'].map(action => bulkButton(`dead ${keyOf(group)}`, action, filter, gone))];
}

export const dead = {
  loaders: () => ({ errors: () => get('errors') }),
  draw: () => html`<section class="wide"><h2>Dead tasks by error</h2>
    ${loaded('errors', ({ groups }) => list('dead', groups, keyOf, row, 'No task is dead.'))}</section>`,
};
