// The section Memory: live heap over time by caller, beside the resident size.
import { addTip, card, legend, note, svg } from './dom.js';
import { formatBytes, formatNs, mostOf, roundTicks, shortName, sumOf } from './format.js';
import { linearAxis, plotFrame } from './plot.js';
import { fieldOf, reportCard, warningsOf } from './report.js';

const CALLER_COLORS = ['binary', 'mpi', 'math', 'omp', 'pthread', 'io', 'string'];

/** @typedef {{name: string, color: string, bytes: number[]}} Band */

/** The callers from the bottom up, and then the rest. @param {import('./data.js').Report} report @returns {Band[]} */
function memoryBands({ tables: { history, history_callers: callers } }) {
  const bands = callers.rows.map((caller, i) => ({
    name: shortName(fieldOf(callers, 'symbol')(caller)),
    color: `var(--${CALLER_COLORS[i]})`,
    bytes: history.rows.map(fieldOf(history, 'caller_bytes', i)),
  }));
  const rest = history.rows
    .map(fieldOf(history, 'live_bytes'))
    .map((live, point) => live - sumOf(bands.map(({ bytes }) => bytes[point])));
  if (!rest.some((bytes) => bytes > 0)) return bands;
  return [...bands, { name: 'other callers', color: 'var(--others)', bytes: rest }];
}

/** @param {import('./data.js').ReportTable} history @param {Band[]} bands */
function memoryPlot(history, bands) {
  const [times, live, highest, resident] = ['time_ns', 'live_bytes', 'highest_bytes', 'resident_bytes'].map(
    (key) => history.rows.map(fieldOf(history, key)),
  );
  const [startNs, endNs] = [times[0], Math.max(mostOf(times), times[0] + 1)];
  const up = linearAxis('MB', mostOf([...highest, ...resident]) / 1e6);
  const { element, x, y } = plotFrame(
    {
      title: 'time',
      ticks: roundTicks(startNs, endNs, 8).map((ns) => [ns, formatNs(ns)]),
      place: (ns) => (ns - startNs) / (endNs - startNs),
    },
    up,
    900,
    320,
  );
  /** @param {(number | null)[]} values */
  const points = (values) =>
    values.flatMap((bytes, i) => (bytes === null ? [] : [`${x(times[i])},${y(bytes / 1e6)}`]));
  let below = times.map(() => 0);
  for (const { color, bytes } of bands) {
    const above = below.map((under, i) => under + bytes[i]);
    const outline = [...points(above), ...points(below).reverse()].join(' ');
    element.append(svg('polygon', { style: `fill:${color}`, points: outline }));
    below = above;
  }
  element.append(
    svg('polyline', { class: 'guide', points: points(highest).join(' ') }),
    svg('polyline', { class: 'curve', style: 'color:var(--ink)', points: points(resident).join(' ') }),
  );
  times.slice(1).forEach((ns, before) => {
    const [left, top, i] = [x(times[before]), 10, before + 1];
    const area = svg('rect', { x: left, y: top, width: x(ns) - left, height: y(0) - top, fill: 'transparent' });
    addTip(area, () => [
      `${formatBytes(live[i])} live after ${formatNs(ns)}`,
      ...bands.filter(({ bytes }) => bytes[i] > 0).map(({ name, bytes }) => `${name}: ${formatBytes(bytes[i])}`),
      ...(resident[i] === null ? [] : [`resident: ${formatBytes(resident[i])}`]),
    ]);
    element.append(area);
  });
  return element;
}

/** @param {import('./data.js').Run} run */
export function memorySection(run) {
  const report = run.reports.heap;
  const { heap, history } = report.tables;
  const [rank, bytes, ns] = ['peak_rank', 'peak_bytes', 'peak_ns'].map((key) => fieldOf(heap, key)(heap.rows[0]));
  const bands = memoryBands(report);
  return [
    warningsOf(report),
    card(
      rank === null ? 'Live heap over the whole run' : `Live heap of rank ${rank}, which has the highest peak`,
      legend([...bands.map(({ name, color }) => /** @type {[string, string]} */ ([color, name])), ['var(--ink)', 'resident size']]),
      memoryPlot(history, bands),
      note(
        ns === null ? 'No allocation was sampled. ' : `The peak is ${formatBytes(bytes)}, after ${formatNs(ns)}. `,
        'The dashed line is the most that was live between two points.',
      ),
    ),
    reportCard('By caller, over the whole run', 'heap', report),
  ];
}
