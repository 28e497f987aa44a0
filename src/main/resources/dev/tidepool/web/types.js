// A node's task types, with those in trouble first, and why the tasks of each wait.
import { actionButton, showAnswer } from './actions.js';
import { count, duration, pace, rate, time } from './format.js';
import { badge, bad, facts, html, link, list, nothing } from './widgets.js';

const ROWS = 100;

/** Shorter waits are the usual coming and going of tasks. */
const LONG_WAIT_MS = 1000;

/** Each type with its figures on this node (own) and in the store (stored). One of the two may be missing. */
export function typesOf(s) {
  return [...new Set([...Object.keys(s.types), ...Object.keys(s.stored?.types ?? {})])].map(name => {
    const [own, stored] = [s.types, s.stored?.types ?? {}].map(types => Object.hasOwn(types, name) ? types[name] : undefined);
    return {
      name, own, stored, paused: own?.paused ?? stored.paused, oldestWaitMs: (own ?? stored).oldestWaitMs,
      waiting: (own?.queued ?? 0) + (stored ? stored.due + stored.notDue : 0),
    };
  });
}

/** Continues "tasks of this type, which …", in the scheduler's words or by the store's counts. Null if neither knows a cause. */
export function whyWaiting({ own, stored, paused }) {
  if (paused) return 'is paused';
  if (stored?.registered === false) return 'no running node has registered';
  if (stored?.unfit) return `has ${count(stored.unfit)} that no node could read or hold`;
  return own?.holdup ?? null;
}

/** Figures to sort by, the gravest first: tasks are lost, tasks are held up, tasks fail, tasks run. */
function trouble({ own, stored, paused, waiting, oldestWaitMs, stuck }) {
  const { rejected = 0, shed = 0, throttled = 0, failed = 0, succeeded = 0 } = own?.recent ?? {};
  const isHeldUp = stuck || throttled > 0 || own?.throttledUntil || own?.outage || stored?.unfit || paused || oldestWaitMs >= LONG_WAIT_MS;
  return [Math.max(rejected, shed), isHeldUp ? 1 + waiting : 0, failed, stored?.dead ?? 0, succeeded + waiting + (own?.active ?? 0) > 0 ? 1 : 0];
}

function troubleFirst(types) {
  const ranked = types.map(type => [trouble(type), type]);
  return ranked.sort(([a], [b]) => a.map((figure, i) => b[i] - figure).find(Boolean) ?? 0).map(([, type]) => type);
}

export const badges = ({ own, stored, paused, stuck }) => [
  stuck && badge(`${count(stuck)} stuck`, 'failed'),
  paused && badge('paused', 'queued'), !paused && stored?.registered === false && badge('on no node', 'failed'),
  stored?.unfit && badge(`${count(stored.unfit)} fit no node`, 'failed'),
  own?.throttledUntil && badge(`throttled until ${time(own.throttledUntil)}`, 'queued'), own?.outage && badge('outage', 'failed'),
].filter(Boolean);

export function figures({ own, stored, waiting, oldestWaitMs }, s) {
  const recent = (label, name) => [`${label} / s`, rate(own.recent[name]), name === 'succeeded' ? '' : bad(own.recent[name])];
  return facts([
    ['Running / limit', own ? `${own.active} / ${own.limit}` : '–'], ['Waiting', count(waiting)], ['Oldest wait', duration(oldestWaitMs)],
    ...own ? [recent('Succeeded', 'succeeded'), recent('Failed', 'failed'), recent('Rejected', 'rejected'),
      recent('Throttled', 'throttled'), ['Pace', pace(own)]] : [],
    s.stored && ['Dead', count(stored?.dead ?? 0), bad(stored?.dead)],
  ]);
}

export const pauseButton = (place, { name, paused }, gone) => actionButton(place, paused ? 'Resume' : 'Pause',
  api => api.post(paused ? 'resume' : 'pause', { type: name }).then(showAnswer), { disabled: gone });

/** A conclusion stands while experiments move the limit around it, so the sentence says where the limit is. */
export const limitNow = ({ limit, concludedLimit }) => limit === concludedLimit ? '' : `; just now its limit is ${count(limit)}`;

const conclusion = ({ name, own }) => own.conclusion.replace(`${name} `, '') + limitNow(own);

export function types(s, running) {
  const isUnusedDefault = ({ name, own }) => name === 'default' && own.queued + own.active + own.succeeded + own.failed + own.rejected === 0;
  const all = typesOf(s).filter((type, _, every) => every.length === 1 || !isUnusedDefault(type))
    .map(type => ({ ...type, stuck: running.filter(task => task.stuck && task.type === type.name).length }));
  return list('types', troubleFirst(all), type => type.name, (type, gone) => [
    html`<p><b>${link({ view: 'type', type: type.name }, type.name)}</b> ${badges(type)} ${type.own ? conclusion(type) : nothing}</p>${figures(type, s)}`,
    pauseButton(`types ${type.name}`, type, gone)], '', { most: ROWS, hint: html`Search for another by name under ${link({ view: 'tasks' }, 'Tasks')}.` });
}
