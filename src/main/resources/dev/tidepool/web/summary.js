// The top of every view: the pool's controls, and whether and why tasks wait.
import { act, actionButton, isBusy, showAnswer } from './actions.js';
import { count, sentence } from './format.js';
import { isCluster } from './state.js';
import { verdict } from './verdict.js';
import { failure, field, html, submitted } from './widgets.js';

/** Longer than the server waits for another node, so that its answer can name a silent one. */
const PATIENTLY = { patienceMs: 8000 };

/** Without a node, it acts on all. */
export function pausePool(place, s, node) {
  const [action, label] = s.state === 'paused' ? ['resume', 'Resume'] : ['pause', 'Pause'];
  return actionButton(place, label, api => api.post(action, { node }, PATIENTLY).then(showAnswer), { name: 'pause' });
}

const resize = submitted(['min', 'max'], ([minWorkers, maxWorkers], done) => act('controls', async api => {
  showAnswer(await api.post('resize', { minWorkers, maxWorkers }, PATIENTLY));
  done();
}));

export function summary(s) {
  const [mood, sentences] = verdict(s);
  const bounds = `${count(s.minWorkers)} to ${count(s.maxWorkers)} workers`;
  return html`<section id="summary" class="wide ${mood}">
    <form class="row" @submit=${resize}>
      ${pausePool('controls', s)}
      ${field('min', 'Min', s.minWorkers, { type: 'number', min: 0, required: true })}
      ${field('max', 'Max', s.maxWorkers, { type: 'number', min: 1, required: true })}
      <button name="resize" aria-disabled=${isBusy('controls')}>Resize</button>
      <span id="bounds" class="quiet">${isCluster() ? `These act on every node of the cluster. The one shown has ${bounds}.` : `now ${bounds}`}</span>
    </form>
    ${failure('controls')}
    <p id="verdict">${sentences.map(sentence).join(' ')}</p>
  </section>`;
}
