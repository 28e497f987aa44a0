// What the page knows, and where it is. Whoever changes the state calls redraw().
export const state = {
  pools: [],
  actions: [],
  stats: null,          // of the node that is shown
  nodes: [],            // the stats in brief of all that answer
  silentNodes: [],      // the ids of the others
  history: new Map(),   // node -> its stats, oldest first
  limitChanges: [],
  serverTime: 0,
  heardAt: null,        // when the latest stats were asked for
  silence: null,        // why they do not come
  data: {},             // what the view has loaded, by name: { value, at, error }
  drafts: {},           // what is typed and not yet sent, by field
  notice: null,         // how the last action went: { place, text, failed }
  question: null,       // what the dialog asks
};

/** What was asked for longer ago is not shown as live. */
export const FRESH_MS = 5000;

/** Why the stats are not live; null if they are. */
export const staleness = () => state.silence ?? (state.stats && Date.now() - state.heardAt > FRESH_MS ? 'the server is slow to answer' : null);

/** Every node that answers. The one that is shown has its whole stats, which may be newer. */
export const liveNodes = () => state.nodes.map(each => each.node === state.stats.node ? state.stats : each);
export const isCluster = () => state.nodes.length + state.silentNodes.length > 1;

export const events = new EventTarget();
export const redraw = () => events.dispatchEvent(new Event('redraw'));

/** Asks for fresh data, and drops the answers that are on their way, which may be older than an action. */
export const refresh = () => events.dispatchEvent(new Event('refresh'));

export const route = () => Object.fromEntries(new URLSearchParams(location.search));

/** The address of another view of this pool and node. */
export function address(to) {
  const { pool, node } = route();
  return '?' + query({ pool, node, ...to });
}

export const query = fields => new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null && value !== ''));

export function go(to, replace = false) {
  history[replace ? 'replaceState' : 'pushState'](null, '', to);
  events.dispatchEvent(new Event('route'));
}
