// The frame of the page, and which view the address asks for.
import { render } from './lit/lit-html.js';
import { actionButton, dialog } from './actions.js';
import { apiOf, call } from './api.js';
import { dead } from './dead.js';
import { downstream } from './downstreams.js';
import { sentence } from './format.js';
import { overview } from './overview.js';
import { startPolling } from './polling.js';
import { schedules } from './schedules.js';
import { address, events, go, query, redraw, route, staleness, state } from './state.js';
import { release, steadily, update } from './steady.js';
import { summary } from './summary.js';
import { task } from './task.js';
import { tasks } from './tasks.js';
import { type } from './type.js';
import { button, failure, html, nothing } from './widgets.js';

const VIEWS = new Map([['overview', overview], ['tasks', tasks], ['dead', dead], ['schedules', schedules]]);
const NEED_A_STORE = ['dead', 'schedules'];

/** These have no link in the header. */
const PAGES = new Map([['type', type], ['downstream', downstream]]);

const currentView = () => route().task ? task : PAGES.get(route().view) ?? VIEWS.get(route().view) ?? overview;

function connection() {
  if (!state.stats) return state.silence ? ['trouble', 'Not connected'] : ['', 'Connecting…'];
  if (staleness()) return ['trouble', 'Stale'];
  return state.stats.stored?.failure ? ['trouble', 'The store fails'] : ['live', 'Live'];
}

function header({ pool, view }) {
  const [mood, word] = connection();
  const press = label => async api => { await call('POST', `api/actions/${encodeURIComponent(label)}?${query({ pool: api.pool })}`); };
  return html`<header>
    <div class="row"><h1>Tidepool</h1>
      <select id="pool" aria-label="Pool" @change=${event => go('?' + query({ pool: event.target.value, view: VIEWS.has(view) ? view : null }))}>
        ${state.pools.some(each => each.pool === pool) ? nothing : html`<option selected disabled>${pool}</option>`}
        ${state.pools.map(each => html`<option value=${each.pool} .selected=${each.pool === pool}>${each.pool}</option>`)}</select>
      <span id="connection" role="status" class=${mood}>${word}</span></div>
    <nav>${[...VIEWS].filter(([name]) => state.stats?.stored || !NEED_A_STORE.includes(name)).map(([name, each]) =>
      html`<a href=${address({ view: name })} aria-current=${each === currentView()}>${name}</a>`)}</nav>
    <div id="actions" class="row">${state.actions.map(label => actionButton('actions', label, press(label)))}</div>${failure('actions')}
  </header>`;
}

/** The names of what the view loads. */
let loading = [];

/** Where the page was when a link led away from it, until it is whole again. */
let scrolledTo = null;

function draw() {
  const { stats, silence, question } = state;
  const isWhole = Boolean(stats) && loading.every(name => name in state.data);
  const isHeld = steadily(() => {
    render(html`${header(route())}
      <main class=${staleness() ? 'silent' : ''}>${stats ? [summary(stats), currentView().draw(stats, route())] : silence ? html`<p class="error">${sentence(silence)}</p>` : nothing}</main>
      <aside id="held"><span class="if-held">The page is held still, and has more to show.</span><span class="if-free">The page shows all that it has.</span>${button('Update', update, { name: 'update' })}</aside>
      ${dialog()}`, document.body);
    if (stats) currentView().drawn?.(stats);
  }, isWhole);
  document.getElementById('held').classList.toggle('on', isHeld);
  if (isWhole && scrolledTo !== null) {
    scrollTo(0, scrolledTo);
    scrolledTo = null;
  }
  const box = document.querySelector('dialog');
  if (box.open !== Boolean(question)) box[question ? 'showModal' : 'close']();
}

events.addEventListener('redraw', draw);
events.addEventListener('route', () => {
  Object.assign(state, { data: {}, drafts: {}, notice: null, question: null });
  if (document.activeElement.matches('input')) document.activeElement.blur();
  scrolledTo = history.state?.scrollY ?? null;
  release();
});
addEventListener('popstate', () => events.dispatchEvent(new Event('route')));
document.addEventListener('click', event => {
  const anchor = event.target.closest('a');
  if (anchor && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    history.replaceState({ scrollY }, '');
    go(anchor.getAttribute('href'));
    scrollTo(0, 0);
  }
});
startPolling(() => {
  const loaders = currentView().loaders(apiOf(route().pool), route());
  loading = Object.keys(loaders);
  return loaders;
});
events.addEventListener('route', redraw);
draw();
