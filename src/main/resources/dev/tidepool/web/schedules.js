// The store's schedules, with their last and next runs.
import { actionButton } from './actions.js';
import { duration, plural, time } from './format.js';
import { state } from './state.js';
import { badge, html, link, list, loaded, nothing } from './widgets.js';

const timing = ({ everyMs, cron, zone }) => everyMs ? `every ${duration(everyMs)}` : `${cron} in ${zone}`;

function row({ name, type, nextAt, lastAt, lastId, lastState, ...schedule }, gone) {
  const runNow = api => api.post('runSchedule', { schedule: name }).then(task => `Enqueued: ${task.id}`);
  return [html`<p><b>${name}</b> <span class="quiet">${type}, ${timing(schedule.timing)}</span></p>
    <p>Last: ${lastId ? html`${link({ task: lastId }, time(lastAt))} ${badge(lastState)}` : lastAt ? time(lastAt) : 'never'}</p>
    <p>Next: ${nextAt ? `${time(nextAt)}, in ${duration(Math.max(0, nextAt - state.serverTime))}` : 'none, as no running node declares it'}</p>
    ${schedule.skipped ? html`<p class="bad">${plural(schedule.skipped, 'firing')} skipped, the last at ${time(schedule.skippedAt)}: ${schedule.skipReason}.</p>` : nothing}`,
  actionButton(`schedules ${name}`, 'Run now', runNow, { disabled: gone })];
}

export const schedules = {
  loaders: api => ({ schedules: () => api.get('schedules') }),
  draw: () => html`<section class="wide"><h2>Schedules</h2>
    ${loaded('schedules', all => list('schedules', all.schedules, schedule => schedule.name, row, 'There is no schedule.'))}</section>`,
};
