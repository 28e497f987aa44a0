import { drawCharts } from './charts.js';
import { button, byId, clock, count, drawSummary, duration, table, text, withStack } from './views.js';

const HISTORY_MS = 300_000;
const ROWS = 50;
const LEAST_SILENCE_MS = 5000;

let stream;
let heardAt = 0;
let nodes = new Map(); // node -> its stats, oldest first
let limitChanges = [];
let node;
let shownBounds;
let drawPending = false;

// A page opened with a password in its address may not fetch relative to that address.
const url = path => new URL(path, location.origin + location.pathname);
const latest = name => nodes.get(name)?.at(-1);
const poolPath = path => `api/pools/${encodeURIComponent(byId('pool').value)}/${path}`;
const onNode = path => `${poolPath(path)}?node=${encodeURIComponent(node)}`;

async function call(method, path, body) {
  const response = await fetch(url(path),
    { method, headers: { 'Content-Type': 'application/json' }, body: body && JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function act(method, path, body) {
  const failure = await call(method, path, body).then(() => '', error => error.message);
  Object.assign(byId('error'), { textContent: failure, hidden: !failure });
}

function showConnected(connected) {
  document.body.classList.toggle('offline', !connected);
  byId('connection').textContent = connected ? 'Live' : 'Disconnected, retrying…';
}

function connect() {
  stream?.close();
  heardAt = Date.now();
  stream = new EventSource(url(poolPath('stream')));
  stream.onerror = () => showConnected(false);
  stream.onopen = () => {
    nodes = new Map();
    limitChanges = [];
    showConnected(true);
  };
  stream.addEventListener('stats', message => {
    const stats = JSON.parse(message.data);
    heardAt = Date.now();
    nodes.set(stats.node, [...(nodes.get(stats.node) ?? []), stats].filter(s => s.time > stats.time - HISTORY_MS));
    if (!drawPending) requestAnimationFrame(draw);
    drawPending = true;
  });
  stream.addEventListener('event', message => {
    const event = JSON.parse(message.data);
    if (event.event === 'limit changed') limitChanges = [event, ...limitChanges.slice(0, 4 * ROWS)];
  });
}

/** How long this node may be quiet before something is wrong. */
function patience(name) {
  const [before, last] = nodes.get(name)?.slice(-2) ?? [];
  return Math.max(LEAST_SILENCE_MS, last ? 3 * (last.time - before.time) : 60_000);
}

function draw() {
  drawPending = false;
  if (nodes.size === 0) return;
  const newest = Math.max(...[...nodes.keys()].map(name => latest(name).time));
  const isSilent = name => newest - latest(name).time > patience(name);
  if (!nodes.has(node)) node = [...nodes.keys()].find(name => !isSilent(name));
  const stats = latest(node);
  const bounds = [node, stats.minWorkers, stats.maxWorkers].join();
  if (bounds !== shownBounds) [byId('min').value, byId('max').value] = [stats.minWorkers, stats.maxWorkers];
  shownBounds = bounds;

  byId('nodes').parentElement.hidden = nodes.size < 2;
  table('nodes', ['Node', 'State', 'Active', 'Limit', 'Queued', 'Tasks a second', ''], [...nodes.keys()].map(latest).map(s => [
    s.node, isSilent(s.node) ? 'silent' : s.state, ...[s.active, s.limit, s.queued, s.rate].map(count),
    s.node === node ? 'shown' : button('Show', () => { node = s.node; draw(); })]));
  drawSummary(stats);
  drawCharts(nodes.get(node));
  table('limits', ['Time', 'Limit', 'Reason'], limitChanges.filter(change => change.node === node).slice(0, ROWS)
    .map(change => [clock(change.time), `${change.from} → ${change.to}`, text(change.reason)]), 'The limit has not moved.');
}

async function drawTasks() {
  const running = (await call('GET', onNode('running'))).tasks.sort((a, b) => b.stuck - a.stuck || b.runMs - a.runMs);
  table('running', ['Task', 'Type', 'Attempt', 'For', ''], running.slice(0, ROWS).map(task => [
    withStack(task.id, task.stuck ? `${task.id} is stuck` : task.id, task.stack, 'bad'), task.type, task.attempt, duration(task.runMs),
    button('Cancel', () => act('DELETE', poolPath(`tasks/${encodeURIComponent(task.id)}`)))]), 'Nothing is running.');
  table('failures', ['Time', 'Task', 'Error'], (await call('GET', onNode('failures'))).tasks.map(failure => [
    clock(failure.time), text(`${failure.type} ${failure.id}`), withStack(failure.id, failure.reason, failure.stack)]), 'Nothing has failed.');
  const dead = latest(node).stored?.dead ? (await call('GET', poolPath('dead'))).tasks : [];
  byId('dead').parentElement.hidden = dead.length === 0;
  table('dead', ['Task', 'Type', 'Attempts', 'Error', ''], dead.map(task => [
    text(task.id), task.type, task.attempts, text(task.error),
    button('Retry', () => act('POST', poolPath(`dead/${encodeURIComponent(task.id)}/retry`)))]), '');
}

async function everySecond() {
  // The browser gives up on a stream after an error status, and never notices a silent one.
  if (stream.readyState === EventSource.CLOSED || Date.now() - heardAt > patience(node)) {
    showConnected(false);
    connect();
  } else if (latest(node) && !document.hidden) {
    await drawTasks().catch(() => {});
  }
  setTimeout(everySecond, 1000);
}

byId('pool').onchange = connect;
byId('pause').onclick = () => act('POST', onNode(latest(node).state === 'paused' ? 'resume' : 'pause'));
byId('controls').onsubmit = submit => {
  submit.preventDefault();
  act('POST', onNode('resize'), { minWorkers: byId('min').valueAsNumber, maxWorkers: byId('max').valueAsNumber });
};

const { pools, actions } = await call('GET', 'api/pools');
node = pools[0].node;
byId('pool').append(...pools.map(stats => new Option(stats.pool)));
byId('actions').append(...actions.map(label => button(label, () => act('POST', `api/actions/${encodeURIComponent(label)}`))));
connect();
setTimeout(everySecond, 200);
