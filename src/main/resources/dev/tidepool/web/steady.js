// Keeps updates from moving what someone is about to press, has selected or has focused.
import { redraw } from './state.js';

const LONGEST_HELD = 200;

/** A finger gives no sign before it lands, so there every button on the screen counts as pointed at. The style sheet has the same query. */
const BY_TOUCH = matchMedia('(pointer: coarse), (max-width: 760px)');

const shown = new Map();
let pinned = [];

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function isInUse(list) {
  const selection = getSelection();
  return (BY_TOUCH.matches && isOnScreen(list) && list.querySelector('button'))
    || list.matches(':hover, :focus-within') || (!selection.isCollapsed && selection.containsNode(list, true));
}

/**
 * The rows to draw in the list with this id. While it is in use, none moves: those that have left are marked, and new ones go last.
 * The list is then "held" if it would otherwise look different.
 */
export function steadyRows(id, items, keyOf) {
  const list = document.getElementById(id);
  const fresh = new Map(items.map(item => [keyOf(item), { key: keyOf(item), item, gone: false }]));
  const before = list && isInUse(list) ? shown.get(id) ?? new Map() : new Map();
  const rows = new Map([...before].map(([key, row]) => [key, fresh.get(key) ?? { ...row, gone: true }]));
  fresh.forEach((row, key) => rows.size < Math.max(LONGEST_HELD, fresh.size) && rows.set(key, row));
  shown.set(id, rows);
  const order = [...fresh.keys()];
  return { rows: [...rows.values()], held: [...rows.keys()].some((key, i) => key !== order[i]) };
}

/** Lets every list take its true order at the next drawing. */
export function forgetRows() {
  shown.clear();
  unpin();
}

export function unpin() {
  pinned.forEach(element => element.removeAttribute('style'));
  pinned = [];
}

/** Fixes the size of all that comes before this control on the page, so that it stays where it is. The browser must not scroll to follow a row that moves in there. */
function pin(control) {
  unpin();
  for (let inner = control; inner && inner !== document.body; inner = inner.parentElement) {
    for (let earlier = inner; (earlier = earlier.previousElementSibling);) pinned.push(earlier);
  }
  const sizes = pinned.map(element => element.getBoundingClientRect());
  pinned.forEach((element, i) => Object.assign(element.style,
    { width: `${sizes[i].width}px`, height: `${sizes[i].height}px`, flex: 'none', overflow: 'clip auto', overflowAnchor: 'none' }));
}

/** To call after each drawing. */
export function pinForTouch() {
  if (BY_TOUCH.matches && pinned.length === 0) pin([...document.querySelectorAll('.list button')].findLast(isOnScreen));
}

function repin() {
  unpin();
  pinForTouch();
}

document.addEventListener('pointerover', event => BY_TOUCH.matches || pin(event.target.closest('main :is(button, a)')));
document.addEventListener('pointerout', event => event.relatedTarget?.closest('ul') === event.target.closest('ul') || redraw());
document.addEventListener('scrollend', () => BY_TOUCH.matches && repin());
document.addEventListener('toggle', repin, true);
addEventListener('resize', repin);
