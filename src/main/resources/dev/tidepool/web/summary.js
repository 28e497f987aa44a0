// The top of every view: the pool's controls, and whether and why tasks wait.
import { act } from './actions.js';
import { post, QUICK_MS } from './api.js';
import { count, pace, plural, sentence, time } from './format.js';
import { redraw, state } from './state.js';
import { button, failure, field, html } from './widgets.js';

/** What the presses that are still on their way will leave, so that a second one undoes the first. */
let intent = null;

function why(s) {
  const stored = Object.entries(s.stored?.types ?? {});
  const [orphan] = stored.find(([, type]) => type.due > 0 && !type.registered) ?? [];
  if (orphan) return `no running node has registered the type ${orphan}`;
  const [name, longest] = [...Object.entries(s.types), ...stored].reduce((a, b) => b[1].oldestWaitMs > a[1].oldestWaitMs ? b : a);
  if (longest.oldestWaitMs === 0) return 'a delay, a backoff or a key holds them';
  if (longest.paused) return `the type ${name} is paused`;
  if (s.active >= s.maxWorkers) return `all ${s.maxWorkers} workers are busy, which is the maximum`;
  if (!longest.conclusion) return `other nodes run the type ${name}`;
  return longest.pace !== null && longest.active < longest.limit ? `${name} may start ${pace(longest)} a second` : longest.conclusion;
}

/** A mood and a sentence. */
function verdict(s) {
  if (state.silence) return ['trouble', `${state.silence}; all below is from ${time(state.heardAt)}`];
  if (s.stored?.failure) return ['trouble', `${s.stored.failure}; its counts are from ${time(s.stored.countedAt)}`];
  const total = s.queued + (s.stored?.waiting ?? 0);
  const waiting = plural(total, 'task waits', 'tasks wait');
  const dead = s.stored?.dead ? `. ${plural(s.stored.dead, 'task is dead', 'tasks are dead')}` : '';
  if (s.state === 'paused') return ['waiting', `${waiting}: the pool is paused${dead}`];
  if (s.state !== 'running') return ['trouble', `the pool is ${s.state}; ${waiting}`];
  if (s.stuck > 0) return ['trouble', `${s.stuck} of ${s.active} active workers are stuck; ${waiting}. Their stacks are under Running`];
  return total === 0 ? [dead && 'waiting', `no task is waiting${dead}`] : ['waiting', `${waiting}: ${why(s)}${dead}`];
}

const isPaused = () => intent?.paused ?? state.stats.state === 'paused';

function togglePause() {
  const mine = intent = { paused: !isPaused() };
  const { node } = state.stats;
  redraw();
  act('controls', () => post(mine.paused ? 'pause' : 'resume', { node }, QUICK_MS)
    .then(stats => { state.stats = stats; })
    .finally(() => { if (intent === mine) intent = null; }));
}

function resize(submit) {
  submit.preventDefault();
  const sent = { min: submit.target.elements.min.value, max: submit.target.elements.max.value };
  const { node } = state.stats;
  act('controls', async () => {
    state.stats = await post('resize', { node, minWorkers: sent.min, maxWorkers: sent.max }, QUICK_MS);
    Object.keys(sent).filter(name => state.drafts[name] === sent[name]).forEach(name => delete state.drafts[name]);
  });
}

export function summary(s) {
  const [mood, text] = verdict(s);
  return html`<section id="summary" class="wide ${mood}">
    <form class="row" @submit=${resize}>
      ${button(isPaused() ? 'Resume' : 'Pause', togglePause, { name: 'pause' })}
      ${field('min', 'Min', s.minWorkers, { type: 'number', min: 0, required: true })}
      ${field('max', 'Max', s.maxWorkers, { type: 'number', min: 1, required: true })}
      <button name="resize">Resize</button>
      <span id="bounds" class="quiet">now ${count(s.minWorkers)} to ${count(s.maxWorkers)} workers</span>
    </form>
    ${failure('controls')}
    <p id="verdict">${sentence(text)}</p>
  </section>`;
}
