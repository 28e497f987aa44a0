// Draws what a type's limit rests on: a measured figure against concurrency, with the limit and the range of the knee.
import { svg } from './lit/lit-html.js';
import { count, rate } from './format.js';
import { html, nothing } from './widgets.js';

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 200, 52, 466, 22, 162];

/** A point that rests on fewer tasks is drawn hollow. */
const ENOUGH_TASKS = 30;

/** A round number that is at least this. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 0.01)));
  return power * [1, 2, 4, 6, 8, 10].find(step => step * power >= value);
}

/** figure is the name of a component of the points. */
export function curve({ points, limit, knee }, figure, label) {
  // Experiments multiply the concurrency, so its axis is logarithmic.
  const doublings = Math.ceil(Math.log2(Math.max(4, limit + 1, knee?.to ?? 0, ...points.map(point => point.concurrency))));
  const highest = ceiling(Math.max(...points.map(point => point[figure])));
  const x = concurrency => LEFT + (RIGHT - LEFT) * Math.log2(Math.max(1, concurrency)) / doublings;
  const y = value => BOTTOM - (BOTTOM - TOP) * value / highest;
  return html`<svg class="curve" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${label} against concurrency">
    ${knee ? svg`<rect class="knee" x=${x(knee.from)} y=${TOP} width=${Math.max(2, x(knee.to) - x(knee.from))} height=${BOTTOM - TOP}/>` : nothing}
    ${[0, highest / 2, highest].map(value => svg`<path class="grid" d="M${LEFT} ${y(value)}H${RIGHT}"/><text x=${LEFT - 6} y=${y(value) + 4} text-anchor="end">${rate(value)}</text>`)}
    ${Array.from({ length: doublings + 1 }, (_, i) => svg`<text x=${x(2 ** i)} y=${BOTTOM + 16} text-anchor="middle">${2 ** i}</text>`)}
    <text x=${(LEFT + RIGHT) / 2} y=${HEIGHT - 4} text-anchor="middle">tasks at once</text>
    <path class="limit" d="M${x(limit)} ${TOP - 4}V${BOTTOM}"/><text class="limit" x=${Math.min(x(limit), RIGHT - 16)} y=${TOP - 8} text-anchor="middle">limit ${count(limit)}</text>
    <polyline points=${points.map(point => `${x(point.concurrency)},${y(point[figure])}`).join(' ')}/>
    ${points.map(point => svg`<circle class=${point.tasks < ENOUGH_TASKS ? 'few' : ''} cx=${x(point.concurrency)} cy=${y(point[figure])} r="4">
      <title>${rate(point[figure])} at ${rate(point.concurrency)} at once, from ${count(point.tasks)} tasks</title></circle>`)}
  </svg>`;
}

export const legend = ({ knee }) =>
  `${knee ? `The band, from ${knee.from} to ${knee.to}, holds the knee with a probability of 80%: past it, more tasks at once only slow each other. ` : ''}A hollow point rests on fewer than ${ENOUGH_TASKS} tasks.`;
