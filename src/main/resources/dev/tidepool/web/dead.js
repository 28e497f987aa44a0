// The store's dead tasks, grouped by their errors.
import { bulkButton } from './actions.js';
import { plural } from './format.js';
import { html, link, list, loaded, pages } from './widgets.js';

function row(group, gone) {
  const filter = { state: 'failed', type: group.type, group: group.id };
  return [html`<p><b>${link({ view: 'tasks', ...filter }, plural(group.count, 'task'))}</b> <span class="quiet">${group.type}</span></p><p class="bad">${group.error}</p>`,
    ['retry', 'discard'].map(action => bulkButton(`dead ${keyOf(group)}`, action, filter, `type ${group.type} and the error "${group.error}"`, gone))];
}

const keyOf = group => `${group.type} ${group.id}`;

export const dead = {
  loaders: (api, { page }) => ({ errors: () => api.get('errors', { page }) }),
  draw: (_, route) => html`<section class="wide"><h2>Dead tasks by error, largest group first</h2>
    ${loaded('errors', ({ groups, next }) => [list('dead', groups, keyOf, row, 'No task is dead.'),
      pages({ view: 'dead' }, route.page, next, 'Largest', 'Smaller groups')])}</section>`,
};
