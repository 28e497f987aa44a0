// What buttons do: a request to the pool that was shown at the press, a question before what cannot be undone, and a word on how it went.
import { apiOf } from './api.js';
import { count, plural, sentence } from './format.js';
import { redraw, refresh, route, state } from './state.js';
import { button, html, nothing } from './widgets.js';

const NOTICE_MS = 10_000;
const WORDS = {
  retry: ['Retry', 'Retried'], runNow: ['Run now', 'Made due'], cancel: ['Cancel', 'Cancelled'], discard: ['Discard', 'Discarded'],
};

/** The pools and places whose requests have no answer yet. */
const underWay = new Set();
export const isBusy = place => underWay.has(`${route().pool} ${place}`);

function tell(pool, place, text, failed) {
  const notice = pool === route().pool ? { place, text, failed } : { place: null, text: text && `In the pool ${pool}: ${text}`, failed };
  state.notice = text ? notice : null;
  setTimeout(() => {
    if (state.notice === notice) state.notice = null;
  }, NOTICE_MS);
}

/** Runs work(api), unless the last press at this place is still under way. A failure is shown at the place, and what it returns at the foot of the page. */
export async function act(place, work) {
  if (isBusy(place)) return;
  const { pool } = route();
  underWay.add(`${pool} ${place}`);
  redraw();
  await work(apiOf(pool)).then(text => tell(pool, place, text, false), error => tell(pool, place, error.message, true));
  underWay.delete(`${pool} ${place}`);
  redraw();
  refresh();
}

export const actionButton = (place, label, work, { disabled, name } = {}) =>
  button(label, () => act(place, work), { disabled: disabled || isBusy(place), name });

/** Shows the stats that a command has answered with, if they are of the pool and node on the page. */
export function showAnswer(stats) {
  if (stats.pool === state.stats?.pool && stats.node === state.stats.node) state.stats = stats;
}

export function ask(text, label, work, api = apiOf(route().pool)) {
  state.question = { text, label, work, api };
  redraw();
}

export function taskButtons(place, task, gone) {
  const one = (action, disabled = gone) => {
    const [verb, past] = WORDS[action];
    const work = api => api.post(action, { id: task.id }).then(() => `${past}: ${task.id}`);
    return action === 'cancel' || action === 'discard'
      ? button(verb, () => ask(`${verb} the ${task.type} task ${task.id}?`, `${verb} it`, work), { disabled, name: action })
      : actionButton(place, verb, work, { disabled, name: action });
  };
  if (task.state === 'failed') return task.durable && !task.stillRunning ? [one('retry'), one('discard')] : nothing;
  return [task.waiting?.dueAt ? one('runNow') : nothing, task.state === 'queued' || task.state === 'running' ? one('cancel') : nothing];
}

/** Counts first, and asks. The terms say in words what the filter selects. */
export function bulkButton(place, action, filter, terms, gone) {
  const [verb, past] = WORDS[action];
  const confirm = (total, first) => async (api, question) => {
    let changed = 0;
    for (let token = first; token && state.question === question;) {
      const batch = await api.post(action, { confirm: token });
      [changed, token] = [changed + batch.changed, batch.confirm];
      question.text = `${past}: ${count(changed)} of ${count(total)}…`;
      question.work = confirm(total - changed, token);
      redraw();
    }
    return `${past}: ${plural(changed, 'task')}`;
  };
  return actionButton(place, action === 'runNow' ? 'Run all now' : `${verb} all`, async api => {
    const pressedAt = location.href;
    const plan = await api.post(action, { filter });
    if (plan.count === 0) throw new Error('no task that matches allows that');
    if (location.href !== pressedAt) return 'Nothing was changed, as the page was left before the question';
    ask(`${verb}: ${plural(plan.count, 'task')} with ${terms}?`, `${verb}: ${count(plan.count)}`, confirm(plan.count, plan.confirm), api);
  }, { disabled: gone, name: `${action}All` });
}

function close() {
  state.question = null;
  redraw();
}

async function answer(question) {
  Object.assign(question, { busy: true, error: null });
  redraw();
  try {
    const text = await question.work(question.api, question);
    if (state.question === question) state.question = null;
    tell(question.api.pool, null, text, false);
  } catch (error) {
    Object.assign(question, { busy: false, error: error.message });
    if (state.question !== question) tell(question.api.pool, null, error.message, true);
  }
  redraw();
  refresh();
}

export function dialog() {
  const { question, notice } = state;
  const atFoot = notice && !(notice.failed && notice.place);
  return html`
    <dialog @close=${close}>${question && html`<p>${question.text}</p>
      <div class="row">${button(question.busy ? 'Stop' : 'Back', close)}${button(question.label, () => answer(question), { disabled: question.busy, name: 'confirm' })}</div>
      ${question.error && html`<p class="error" role="alert">${sentence(question.error)}</p>`}`}</dialog>
    <p id="done" role="status" class=${notice?.failed ? 'bad' : ''} ?hidden=${!atFoot}>${atFoot ? notice.text : ''}</p>`;
}
