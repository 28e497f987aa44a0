// The downstreams that types share: how that is known, who holds the places, and who is refused.
import { count, plural, rate, sentence, time } from './format.js';
import { controls, evidence } from './limit.js';
import { steadyRows } from './steady.js';
import { limitNow, typesOf } from './types.js';
import { bad, badge, html, link, list, loaded, nothing, table } from './widgets.js';

const DOWNSTREAMS = 20;

/** The overview shows this many types of each, and a downstream's own page more. */
const [FEW_TYPES, MANY_TYPES] = [6, 100];

export const downstreamLink = (name, label = name) => link({ view: 'downstream', downstream: name }, label);

const heading = ({ active, limit, throttledUntil }) => html`${badge(`${count(active)} of ${count(limit)} places`, active >= limit ? 'queued' : 'running')}
  ${throttledUntil ? badge(`throttled until ${time(throttledUntil)}`, 'queued') : nothing}`;

const kept = ({ kept: places, keptFor }) => places === 0 ? '' :
  ` ${plural(places, 'place is', 'places are')} kept for the peaks of ${keptFor.length > 3 ? plural(keptFor.length, 'modest type') : keptFor.join(', ')}.`;

function members(name, downstream, s, most) {
  const known = new Map(typesOf(s).filter(type => type.own).map(type => [type.name, type]));
  const all = downstream.types.filter(type => known.has(type));
  const load = type => known.get(type).own.active + known.get(type).waiting;
  const shown = steadyRows(`members ${name}`, all.toSorted((a, b) => load(b) - load(a)).slice(0, most).sort(), type => type);
  return html`${table(`members ${name}`, ['Type', 'Running', 'Waiting', 'Rejected / s'], shown.map(({ item: type }) => {
    const { own: { active = 0, recent: { rejected = 0 } = {} } = {}, waiting = 0 } = known.get(type) ?? {};
    return [[html`${link({ view: 'type', type }, type)}${downstream.found.includes(type) ? '*' : ''}`],
      [html`<meter max=${Math.max(downstream.limit, downstream.active)} value=${active}></meter>${count(active)}`],
      [count(waiting), waiting > 0 ? 'waits' : ''], [rate(rejected), bad(rejected)]];
  }))}<p class="cut quiet">${all.length > most ? `These are the busiest ${count(most)} of its ${count(all.length)} types.` : nothing}
    ${downstream.found.length ? '* It does not name this downstream, but was seen to wait in its line.' : nothing}</p>`;
}

export function downstreams(s) {
  const all = Object.entries(s.downstreams ?? {});
  // Once it is on the page it stays, since all below would move.
  return all.length === 0 && !document.getElementById('downstreams') ? nothing : html`<section class="wide"><h2>Shared downstreams</h2>
    ${list('downstreams', all, ([name]) => name, ([name, downstream]) => [
    html`<p><b>${downstreamLink(name)}</b> ${heading(downstream)}</p>${members(name, downstream, s, FEW_TYPES)}
      <p>${downstream.conclusion}${limitNow(downstream)}.${kept(downstream)}</p>`], 'No types share a downstream now.', { most: DOWNSTREAMS })}</section>`;
}

export const downstream = {
  loaders: (api, { downstream: name, node }) => ({ evidence: () => api.get('evidence', { downstream: name, node }) }),
  draw(s, { downstream: name }) {
    if (!Object.hasOwn(s.downstreams ?? {}, name)) {
      return html`<section class="wide"><p class="error">${sentence(`no types share a downstream ${name} on this node`)}</p></section>`;
    }
    const shown = s.downstreams[name];
    return html`<section id="downstream-page" class="wide"><h3>${name} ${heading(shown)}</h3>${controls('downstream', name, shown)}
      ${members(name, shown, s, MANY_TYPES)}<p>${kept(shown)}</p>${loaded('evidence', evidence)}</section>`;
  },
};
