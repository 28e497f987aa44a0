const HEIGHT = 165;
const CHARTS = {
  'workers-chart': [['active', 'sea', s => s.active], ['workers', 'quiet', s => s.workers], ['limit', 'sand', s => s.limit]],
  'queue-chart': [['in memory', 'sea', s => s.queued], ['stored', 'sand', s => s.stored?.waiting ?? null]],
  'rate-chart': [['finished', 'kelp', s => s.rate]],
  'latency-chart': [['run p50', 'sea', s => s.runMs.p50], ['run p99', 'quiet', s => s.runMs.p99], ['wait p99', 'sand', s => s.waitMs.p99]],
};

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const compact = new Intl.NumberFormat('en', { notation: 'compact' });
const plots = new Map();
matchMedia('(prefers-color-scheme: dark)').onchange = () => plots.forEach(plot => plot.redraw());

function create(box, lines) {
  const axis = { stroke: () => colour('quiet'), grid: { stroke: () => colour('line'), width: 1 }, ticks: { show: false } };
  const plot = new uPlot({
    width: box.clientWidth,
    height: HEIGHT,
    cursor: { drag: { x: false }, y: false },
    scales: { y: { range: (_, min, max) => [0, Math.max(1, max * 1.1)] } },
    axes: [
      { ...axis, size: 24, space: 80, values: '{HH}:{mm}:{ss}' },
      { ...axis, size: 42, values: (_, ticks) => ticks.map(compact.format) },
    ],
    series: [{ label: 'time', value: '{HH}:{mm}:{ss}' }, ...lines.map(([label, name], i) => ({
      label, width: 2, value: (_, v) => v == null ? '–' : v.toLocaleString('en', { maximumFractionDigits: v < 10 ? 2 : 0 }), points: { show: false }, stroke: () => colour(name),
      fill: i === 0 ? () => colour(name) + '22' : undefined,
    }))],
  }, [], box);
  new ResizeObserver(() => box.isConnected && plot.setSize({ width: box.clientWidth, height: HEIGHT })).observe(box);
  return plot;
}

/** Draws one node's stats, oldest first. */
export function drawCharts(history) {
  for (const [id, lines] of Object.entries(CHARTS)) {
    const box = document.getElementById(id);
    if (!window.uPlot) {
      box.textContent = 'Charts need org.webjars.npm:uplot:1.6.30 on the class path.';
      continue;
    }
    // Each visit to the overview has new boxes.
    if (plots.get(id)?.root.parentElement !== box) {
      plots.get(id)?.destroy();
      plots.set(id, create(box, lines));
    }
    const plot = plots.get(id);
    plot.setData([history.map(s => s.time / 1000), ...lines.map(([, , value]) => history.map(value))]);
    if (history.length > 0 && !box.matches(':hover')) plot.setLegend({ idx: history.length - 1 });
  }
}
