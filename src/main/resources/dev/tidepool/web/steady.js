// Keeps a drawing from moving what someone may be about to press, has selected or has focused.
// Rows keep their order, and the boxes above a control their height. What that hides is marked, and shown on request.
import { redraw } from './state.js';

const LONGEST_HELD = 200;

/** A row that has been dimmed for this long is nobody's aim any more. */
const GONE_MS = 3000;

/** A finger gives no sign before it lands, so there every control on the screen counts as pointed at. The style sheet has the same query. */
const BY_TOUCH = matchMedia('(pointer: coarse), (max-width: 760px)');
const CONTROLS = 'main :is(a, button, input, summary)';

/** The rows that each list last had, by its id. */
const shown = new Map();
const pinned = new Set();
let nextSlot = 0;
let isOutOfOrder = false;
let isHolding = false;

function isOnScreen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

const aimedAt = () => [...document.querySelectorAll(CONTROLS)].filter(control => BY_TOUCH.matches ? isOnScreen(control) : control.matches(':hover'));

function isInUse(list) {
  const selection = getSelection();
  return (BY_TOUCH.matches ? isOnScreen(list) && list.querySelector(CONTROLS) : list.matches(':hover'))
    || list.querySelector(':focus-visible') || (!selection.isCollapsed && selection.containsNode(list, true));
}

/**
 * The rows to draw in the list with this id, each with a slot that stands for its element. While the list is in use, none moves:
 * those that have left are marked, and new ones go last. With reuse, a new one takes the slot of one that left a while ago.
 */
export function steadyRows(id, items, keyOf, reuse = false) {
  const list = document.getElementById(id);
  const before = shown.get(id) ?? [];
  const slots = new Map(before.map(row => [row.key, row.slot]));
  const fresh = items.map(item => ({ key: keyOf(item), item, slot: slots.get(keyOf(item)) ?? nextSlot++ }));
  const rows = isHolding && list && isInUse(list) ? keepPlaces(before, fresh, reuse && !list.querySelector(':focus-visible')) : fresh;
  shown.set(id, rows);
  isOutOfOrder ||= rows.some((row, i) => row.key !== fresh[i]?.key);
  return rows.map(row => ({ ...row, gone: 'goneAt' in row }));
}

function keepPlaces(before, fresh, reuse) {
  const unplaced = new Map(fresh.map(row => [row.key, row]));
  const rows = before.map(row => unplaced.get(row.key) ?? { goneAt: Date.now(), ...row });
  before.forEach(row => unplaced.delete(row.key));
  for (const row of unplaced.values()) {
    const free = reuse ? rows.findIndex(old => Date.now() - old.goneAt > GONE_MS) : -1;
    if (free >= 0) rows[free] = { ...row, slot: rows[free].slot };
    else if (rows.length < Math.max(LONGEST_HELD, fresh.length)) rows.push(row);
  }
  return rows;
}

/** The boxes whose heights decide where these controls are. Scrolling makes up for those that are above the screen. */
function boxesAbove(controls) {
  const boxes = new Set();
  const seen = new Set();
  for (const control of controls) {
    for (let inner = control; inner !== document.body && !seen.has(inner); inner = inner.parentElement) {
      seen.add(inner);
      const { top } = inner.getBoundingClientRect();
      for (let earlier = inner; (earlier = earlier.previousElementSibling);) {
        const { bottom } = earlier.getBoundingClientRect();
        if (bottom <= top + 1 && (bottom > 0 || earlier.closest('.list'))) boxes.add(earlier);
      }
    }
  }
  return boxes;
}

function pinOnly(boxes) {
  const added = [...boxes].filter(box => !pinned.has(box)).map(box => [box, box.getBoundingClientRect().height]);
  for (const box of pinned) {
    if (boxes.has(box)) continue;
    pinned.delete(box);
    box.removeAttribute('style');
  }
  for (const [box, height] of added) {
    pinned.add(box);
    Object.assign(box.style, { height: `${height}px`, overflow: 'hidden auto', scrollbarWidth: 'none' });
  }
}

const hasMoreBelow = box => box.scrollHeight - box.scrollTop - box.clientHeight > 1;
const isCut = box => box.style.display === 'none' || (box.scrollHeight - box.clientHeight > 1 && !box.matches('.list'));

function markCuts() {
  document.querySelectorAll('[data-more]').forEach(box => box.removeAttribute('data-more'));
  [...pinned, ...document.querySelectorAll('.list')].filter(hasMoreBelow).forEach(box => box.setAttribute('data-more', ''));
}

/** Lets everything take its true place at the next drawing. */
export function release() {
  isHolding = false;
  pinOnly(new Set());
}

/** Draws, and returns whether the page would look different if nothing were held. Nothing is until a whole page has been drawn. */
export function steadily(draw, isWhole) {
  const errors = () => document.querySelectorAll('.error').length;
  const errorsBefore = errors();
  const controls = isHolding ? aimedAt() : [];
  const tops = controls.map(control => control.getBoundingClientRect().top);
  // A page that got shorter would scroll.
  document.body.style.minHeight = controls.length ? `${scrollY + innerHeight}px` : '';
  pinOnly(boxesAbove(controls));
  isOutOfOrder = false;
  draw();
  const kept = controls.filter(control => control.isConnected);
  if (errors() !== errorsBefore) {
    // An error must be read, whatever it moves.
    pinOnly(new Set());
  } else if (kept.length > 0) {
    const newcomers = [...boxesAbove(kept)].filter(box => !pinned.has(box) && isOnScreen(box) && !box.matches('tr'));
    newcomers.forEach(box => {
      pinned.add(box);
      box.style.display = 'none';
    });
    const shift = kept[0].getBoundingClientRect().top - tops[controls.indexOf(kept[0])];
    if (Math.abs(shift) >= 1) scrollBy(0, shift);
  }
  isHolding = isWhole;
  markCuts();
  return isOutOfOrder || [...pinned].some(isCut);
}

export function update() {
  release();
  redraw();
}

document.addEventListener('pointerout', event => BY_TOUCH.matches || !event.target.closest(`${CONTROLS}, .list`) || redraw());
document.addEventListener('scroll', markCuts, true);
document.addEventListener('toggle', () => pinOnly(new Set()), true);

// A phone's height changes whenever its address bar slides.
let width = innerWidth;
addEventListener('resize', () => {
  if (width !== innerWidth) update();
  width = innerWidth;
});
