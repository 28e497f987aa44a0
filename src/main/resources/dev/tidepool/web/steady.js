// Keeps updates from moving what someone points at, has selected or has focused.
import { redraw } from './state.js';

const LONGEST_HELD = 200;
const shown = new Map();
let pinned = [];

function isInUse(list) {
  const selection = getSelection();
  return list.matches(':hover, :focus-within') || (!selection.isCollapsed && selection.containsNode(list, true));
}

/** The rows to draw in the list with this id. While it is in use, none moves: those that have left are marked, and new ones go last. */
export function steadyRows(id, items, keyOf) {
  const list = document.getElementById(id);
  const fresh = new Map(items.map(item => [keyOf(item), { key: keyOf(item), item, gone: false }]));
  const before = list && isInUse(list) ? shown.get(id) ?? new Map() : new Map();
  const rows = new Map([...before].map(([key, row]) => [key, fresh.get(key) ?? { ...row, gone: true }]));
  fresh.forEach((row, key) => rows.size < Math.max(LONGEST_HELD, fresh.size) && rows.set(key, row));
  shown.set(id, rows);
  return [...rows.values()];
}

export function forgetRows() {
  shown.clear();
  pin(null);
}

/** Fixes the size of all that comes before this control on the page, so that it stays where it is. */
function pin(control) {
  pinned.forEach(element => element.removeAttribute('style'));
  pinned = [];
  for (let inner = control; inner && inner !== document.body; inner = inner.parentElement) {
    for (let earlier = inner; (earlier = earlier.previousElementSibling);) pinned.push(earlier);
  }
  const sizes = pinned.map(element => element.getBoundingClientRect());
  pinned.forEach((element, i) => Object.assign(element.style,
    { width: `${sizes[i].width}px`, height: `${sizes[i].height}px`, flex: 'none', overflow: 'clip' }));
}

// A finger does not hover, and would leave the page pinned.
document.addEventListener('pointerover', event => pin(event.pointerType === 'touch' ? null : event.target.closest('main :is(button, a)')));
document.addEventListener('pointerout', event => event.relatedTarget?.closest('ul') === event.target.closest('ul') || redraw());
addEventListener('resize', () => pin(null));
