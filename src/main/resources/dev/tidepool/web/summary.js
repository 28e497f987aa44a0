// The top of every view: the pool's controls, and whether and why tasks wait.
import { act, actionButton, isBusy, showAnswer } from './actions.js';
import { QUICK_MS } from './api.js';
import { count, plural, rate, sentence, time } from './format.js';
import { staleness, state } from './state.js';
import { typesOf, whyWaiting } from './types.js';
import { failure, field, html, submitted } from './widgets.js';

const TYPES_NAMED = 2;

function why(types, s) {
  const waiting = types.filter(type => type.waiting > 0).sort((a, b) => b.waiting - a.waiting);
  const parts = waiting.slice(0, TYPES_NAMED).map(type => [`${count(type.waiting)} of ${type.name}`, whyWaiting(type)].filter(Boolean).join(', which '));
  const rest = waiting.slice(TYPES_NAMED);
  if (rest.length) parts.push(`${count(rest.reduce((sum, type) => sum + type.waiting, 0))} of ${plural(rest.length, 'other type')}`);
  return parts.join('; ');
}

/** A mood and a sentence. */
function verdict(s) {
  if (staleness()) return ['trouble', `${staleness()}; all below is from ${time(state.heardAt)}`];
  if (s.stored?.failure) return ['trouble', `${s.stored.failure}; its counts are from ${time(s.stored.countedAt)}`];
  const types = typesOf(s);
  const total = types.reduce((sum, type) => sum + type.waiting, 0);
  const waiting = plural(total, 'task waits', 'tasks wait');
  const rejected = Object.values(s.types).reduce((sum, type) => sum + type.recent.rejected, 0);
  const losses = (rejected ? `. ${rate(rejected)} a second were rejected in the last seconds` : '')
    + (s.stored?.dead ? `. ${plural(s.stored.dead, 'task is dead', 'tasks are dead')}` : '');
  const subject = state.history.size > 1 ? `the pool on node ${s.node}` : 'the pool';
  if (s.state === 'paused') return ['waiting', `${waiting}: ${subject} is paused${losses}`];
  if (s.state !== 'running') return ['trouble', `${subject} is ${s.state}; ${waiting}`];
  if (s.stuck > 0) return ['trouble', `${s.stuck} of ${s.active} active workers are stuck; ${waiting}. Their stacks are under Running`];
  return total === 0 ? [losses && 'waiting', `no task is waiting${losses}`] : ['waiting', `${waiting}: ${why(types, s)}${losses}`];
}

/** Without a node, it acts on all. */
export function pausePool(place, s, node) {
  const [action, label] = s.state === 'paused' ? ['resume', 'Resume'] : ['pause', 'Pause'];
  return actionButton(place, label, api => api.post(action, { node }, { patienceMs: QUICK_MS }).then(showAnswer), { name: 'pause' });
}

const resize = submitted(['min', 'max'], ([minWorkers, maxWorkers], done) => act('controls', async api => {
  showAnswer(await api.post('resize', { minWorkers, maxWorkers }, { patienceMs: QUICK_MS }));
  done();
}));

export function summary(s) {
  const [mood, text] = verdict(s);
  const bounds = `${count(s.minWorkers)} to ${count(s.maxWorkers)} workers`;
  return html`<section id="summary" class="wide ${mood}">
    <form class="row" @submit=${resize}>
      ${pausePool('controls', s)}
      ${field('min', 'Min', s.minWorkers, { type: 'number', min: 0, required: true })}
      ${field('max', 'Max', s.maxWorkers, { type: 'number', min: 1, required: true })}
      <button name="resize" ?disabled=${isBusy('controls')}>Resize</button>
      <span id="bounds" class="quiet">${state.history.size > 1 ? `These act on every node of the cluster. The one shown has ${bounds}.` : `now ${bounds}`}</span>
    </form>
    ${failure('controls')}
    <p id="verdict">${sentence(text)}</p>
  </section>`;
}
