// What the pages of a type and of a downstream have in common: why the limit is where it is, and how to overrule that.
import { act, ask, isBusy, showAnswer } from './actions.js';
import { curve, legend } from './evidence.js';
import { isCluster, state } from './state.js';
import { button, failure, field, html, nothing, submitted } from './widgets.js';

/** kind is 'type' or 'downstream'. Without bounds, this node does not have it, and only the further buttons are drawn. */
export function controls(kind, name, bounds, further = nothing) {
  const limit = submitted(['floor', 'cap'], ([min, max], done) => act(kind, async api => {
    if (min && max && Number(min) > Number(max)) throw new Error('"At least" must not be above "At most"');
    showAnswer(await api.post('limit', { [kind]: name, min: min || null, max: max || null }));
    done();
    return min || max ? `The limit of ${name} is set` : `The limit of ${name} is free`;
  }));
  const relearn = () => ask(`Forget what was learnt about ${name}, and end any pause that ${kind === 'type' ? 'its downstream' : 'it'} has asked for?`, 'Relearn',
    api => api.post('relearn', { [kind]: name }).then(showAnswer).then(() => `${name} learns afresh`));
  return html`<form class="row" @submit=${limit}>
    ${further}${bounds ? html`
      ${field('floor', 'At least', bounds.min, { type: 'number', min: 1, placeholder: 'free' })}${field('cap', 'At most', bounds.max, { type: 'number', min: 1, placeholder: 'free' })}
      <button name="limit" aria-disabled=${isBusy(kind)}>Set the limit</button>${button('Relearn', relearn, { name: 'relearn' })}` : nothing}
    <span class="quiet">${isCluster() || state.stats.stored ? 'on every node' : ''}</span></form>${failure(kind)}`;
}

export const evidence = shown => html`<p id="why">${shown.conclusion}.</p>
  ${shown.points.length === 0 ? html`<p class="quiet">Nothing has been measured yet.</p>` : html`
    <div class="curves"><div><h2>Tasks finished a second</h2>${curve(shown, 'perSecond', 'Throughput')}</div>
      <div><h2>Run time, ms</h2>${curve(shown, 'runMs', 'Run time')}</div></div>
    <p class="quiet">${legend(shown)} Experiments move the limit of the moment around the one that is drawn.</p>`}`;
