// One type: its figures, its tenants and its limit.
import { downstreamLink } from './downstreams.js';
import { count, plural } from './format.js';
import { controls, evidence } from './limit.js';
import { badges, figures, pauseButton, typesOf } from './types.js';
import { bad, facts, html, link, loaded, nothing, table } from './widgets.js';

const tenants = ({ tenants: all, busiestTenants }) => !all ? nothing : html`<h2>${plural(all, 'tenant')} with tasks${all > busiestTenants.length ? ', the busiest first' : ''}</h2>
  ${table('tenants', ['Tenant', 'Running', 'Waiting', 'Refused'], busiestTenants.map(({ name, active, queued, refused }) =>
    [[name], [count(active)], [count(queued)], [count(refused), bad(refused)]]))}`;

export const type = {
  loaders: (api, { type: name, node }) => ({ evidence: () => api.get('evidence', { type: name, node }) }),
  draw(s, route) {
    const shown = typesOf(s).find(({ name }) => name === route.type);
    if (!shown) return html`<section class="wide"><p class="error">This node has no type ${route.type}.</p></section>`;
    const { name, own } = shown;
    const totals = ['succeeded', 'failed', 'cancelled', 'rejected', 'shed', 'throttled'];
    return html`<section id="type-page" class="wide">
      <h3>${name} ${badges(shown)}</h3>${controls('type', name, own, pauseButton('type', shown))}${figures(shown, s)}
      ${own ? html`${loaded('evidence', evidence)}<h2>Since the start</h2>${facts(totals.map(total => [total, count(own[total])]))}` : nothing}
      <p>${link({ view: 'tasks', type: name }, 'Its tasks →')}</p>
      ${own?.downstream ? html`<p>${downstreamLink(own.downstream, 'Its downstream →')}</p>` : nothing}${own ? tenants(own) : nothing}</section>`;
  },
};
