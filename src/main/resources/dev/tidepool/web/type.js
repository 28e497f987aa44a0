// One type: why its limit is where it is, and how to overrule that.
import { act, ask, isBusy, showAnswer } from './actions.js';
import { curve, legend } from './evidence.js';
import { count } from './format.js';
import { state } from './state.js';
import { badges, figures, pauseButton, typesOf } from './types.js';
import { button, facts, failure, field, html, link, loaded, nothing, submitted } from './widgets.js';

function controls(type) {
  const { name, own } = type;
  const limit = submitted(['floor', 'cap'], ([min, max], done) => act('type', async api => {
    showAnswer(await api.post('limit', { type: name, min: min || null, max: max || null }));
    done();
    return min || max ? `The limit of ${name} is set` : `The limit of ${name} is free`;
  }));
  const relearn = () => ask(`Forget what was learnt about ${name}, and end any pause that its downstream has asked for?`, 'Relearn',
    api => api.post('relearn', { type: name }).then(showAnswer).then(() => `${name} learns afresh`));
  return html`<form class="row" @submit=${limit}>
    ${pauseButton('type', type)}${own ? html`
      ${field('floor', 'At least', own.min, { type: 'number', min: 1, placeholder: 'free' })}${field('cap', 'At most', own.max, { type: 'number', min: 1, placeholder: 'free' })}
      <button name="limit" ?disabled=${isBusy('type')}>Set the limit</button>${button('Relearn', relearn, { name: 'relearn' })}` : nothing}
    <span class="quiet">${state.history.size > 1 || state.stats.stored ? 'on every node' : ''}</span></form>${failure('type')}`;
}

const evidence = shown => html`<p id="why">${shown.conclusion}.</p>
  ${shown.points.length === 0 ? html`<p class="quiet">Nothing has been measured yet.</p>` : html`
    <div class="curves"><div><h2>Tasks finished a second</h2>${curve(shown, 'perSecond', 'Throughput')}</div>
      <div><h2>Run time, ms</h2>${curve(shown, 'runMs', 'Run time')}</div></div>
    <p class="quiet">${legend(shown)} Experiments move the limit of the moment around the one that is drawn.</p>`}`;

export const type = {
  loaders: (api, { type: name, node }) => ({ evidence: () => api.get('evidence', { type: name, node }) }),
  draw(s, route) {
    const shown = typesOf(s).find(({ name }) => name === route.type);
    if (!shown) return html`<section class="wide"><p class="error">This node has no type ${route.type}.</p></section>`;
    const totals = ['succeeded', 'failed', 'cancelled', 'rejected', 'shed', 'throttled'];
    return html`<section id="type-page" class="wide">
      <h3>${shown.name} ${badges(shown)}</h3>${controls(shown)}${figures(shown, s)}
      ${shown.own ? html`${loaded('evidence', evidence)}<h2>Since the start</h2>${facts(totals.map(name => [name, count(shown.own[name])]))}` : nothing}
      <p>${link({ view: 'tasks', type: shown.name }, 'Its tasks →')}</p></section>`;
  },
};
