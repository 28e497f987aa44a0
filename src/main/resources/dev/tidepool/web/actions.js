// What buttons do: one request at a time, a question before what cannot be undone, and a word on how it went.
import { post } from './api.js';
import { exact, plural, sentence } from './format.js';
import { redraw, refresh, state } from './state.js';
import { button, html, nothing } from './widgets.js';

const NOTICE_MS = 10_000;
const WORDS = {
  retry: ['Retry', 'Retried'], runNow: ['Run now', 'Made due'], cancel: ['Cancel', 'Cancelled'], discard: ['Discard', 'Discarded'],
};

let last = Promise.resolve();

function tell(place, text, failed) {
  const notice = { place, text, failed };
  state.notice = text ? notice : null;
  setTimeout(() => { if (state.notice === notice) tell(); }, NOTICE_MS);
  redraw();
}

/** Does the work after all that was asked for before. A failure is shown at the place, and what it returns at the foot of the page. */
export function act(place, work) {
  last = last.then(work).then(text => tell(place, text, false), error => tell(place, error.message, true)).then(refresh);
}

function ask(text, label, work) {
  state.question = { text, label, work };
  redraw();
}

export function taskButtons(place, task, gone) {
  const one = action => {
    const [verb, past] = WORDS[action];
    const work = () => post(action, { id: task.id }).then(() => `${past}: ${task.id}`);
    const isFinal = action === 'cancel' || action === 'discard';
    return button(verb, () => isFinal ? ask(`${verb} the ${task.type} task ${task.id}?`, `${verb} it`, work) : act(place, work), { disabled: gone, name: action });
  };
  if (task.state === 'failed') return task.durable ? [one('retry'), one('discard')] : nothing;
  return [task.waiting?.dueAt ? one('runNow') : nothing, task.state === 'queued' || task.state === 'running' ? one('cancel') : nothing];
}

/** Counts first, and asks. */
export function bulkButton(place, action, filter, gone) {
  const [verb, past] = WORDS[action];
  const confirm = (total, first) => async question => {
    let changed = 0;
    for (let token = first; token && state.question === question;) {
      const batch = await post(action, { confirm: token });
      [changed, token] = [changed + batch.changed, batch.confirm];
      question.text = `${past}: ${exact(changed)} of ${exact(total)}…`;
      question.work = confirm(total - changed, token);
      redraw();
    }
    return `${past}: ${plural(changed, 'task')}`;
  };
  const terms = Object.entries(filter).map(([name, value]) => `${name} ${value}`).join(', ');
  return button(action === 'runNow' ? 'Run all now' : `${verb} all`, () => act(place, async () => {
    const plan = await post(action, { filter });
    if (plan.count === 0) throw new Error('no task that matches allows that');
    ask(`${verb}: ${plural(plan.count, 'task')}${terms && ` with ${terms}`}?`, `${verb}: ${exact(plan.count)}`, confirm(plan.count, plan.confirm));
  }), { disabled: gone, name: `${action}All` });
}

function close() {
  state.question = null;
  redraw();
}

async function answer(question) {
  Object.assign(question, { busy: true, error: null });
  redraw();
  try {
    const text = await question.work(question);
    if (state.question === question) state.question = null;
    tell(null, text, false);
  } catch (error) {
    Object.assign(question, { busy: false, error: error.message });
    redraw();
  }
  refresh();
}

export function dialog() {
  const { question, notice } = state;
  return html`
    <dialog @close=${close}>${question && html`<p>${question.text}</p>
      <div class="row">${button(question.busy ? 'Stop' : 'Back', close)}${button(question.label, () => answer(question), { disabled: question.busy, name: 'confirm' })}</div>
      ${question.error && html`<p class="error" role="alert">${sentence(question.error)}</p>`}`}</dialog>
    <p id="done" role="status" ?hidden=${!notice || notice.failed}>${notice?.failed ? '' : notice?.text}</p>`;
}
