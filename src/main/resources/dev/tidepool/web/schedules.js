// The store's schedules, with their last and next runs.
import { act } from './actions.js';
import { get, post } from './api.js';
import { duration, time } from './format.js';
import { state } from './state.js';
import { badge, button, html, link, list, loaded } from './widgets.js';

const timing = ({ everyMs, cron, zone }) => everyMs ? `every ${duration(everyMs)}` : `${cron} in ${zone}`;

function row({ name, type, nextAt, lastAt, lastId, lastState, ...schedule }, gone) {
  const runNow = () => act(`schedules ${name}`, () => post('runSchedule', { schedule: name }).then(task => `Enqueued: ${task.id}`));
  return [html`<p><b>${name}</b> <span class="quiet">${type}, ${timing(schedule.timing)}</span></p>
    <p>Last: ${lastId ? html`${link({ task: lastId }, time(lastAt))} ${badge(lastState)}` : lastAt ? time(lastAt) : 'never'}</p>
    <p>Next: ${nextAt ? `${time(nextAt)}, in ${duration(Math.max(0, nextAt - state.serverTime))}` : 'none, as no running node declares it'}</p>`,
  button('Run now', runNow, { disabled: gone })];
}

export const schedules = {
  loaders: () => ({ schedules: () => get('schedules') }),
  draw: () => html`<section class="wide"><h2>Schedules</h2>
    ${loaded('schedules', all => list('schedules', all.schedules, schedule => schedule.name, row, 'There is no schedule.'))}</section>`,
};
