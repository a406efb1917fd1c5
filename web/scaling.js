// The section Scaling: speed-up and efficiency of several runs against the first.
import { page } from './data.js';
import { addTip, card, h, legend, note, svg } from './dom.js';
import { mostOf, shortName } from './format.js';
import { linearAxis, plotFrame } from './plot.js';
import { fieldOf, reportCard } from './report.js';

const FUNCTION_COLORS = ['binary', 'mpi', 'math', 'omp', 'pthread'];

/** @typedef {{name: string, color: string, values: (number | null)[]}} Curve */

/** @param {string} title @param {import('./plot.js').Axis} across @param {Curve[]} curves @param {number[]} ideal */
function curvePlot(title, across, curves, ideal) {
  const most = mostOf([
    ...ideal,
    ...curves.flatMap(({ values }) => values.map((value) => value ?? 0)),
  ]);
  const { element, x, y } = plotFrame(across, linearAxis(title, most), 540, 300);
  const order = [...page.runs.keys()].sort((a, b) => x(a) - x(b));
  const line = (/** @type {(number | null)[]} */ values) =>
    order.flatMap((run) => (values[run] === null ? [] : [x(run), y(values[run])])).join(' ');
  element.append(svg('polyline', { class: 'guide', points: line(ideal) }));
  for (const { name, color, values } of [...curves].reverse()) {
    const style = `color:${color}`;
    element.append(svg('polyline', { class: 'curve', style, points: line(values) }));
    values.forEach((value, run) => {
      if (value === null) return;
      const dot = svg('circle', { class: 'point', style, cx: x(run), cy: y(value), r: 4 });
      addTip(dot, () => [name, `${page.runs[run].label}: ${title} ${value.toFixed(2)}`]);
      element.append(dot);
    });
  }
  return element;
}

/** How many letters fit under a chart. */
const AXIS_LETTERS = 66;

/** Whether a run's label has room under its point. */
const labelsFit = () =>
  page.runs.every(({ label }) => (label.length + 1) * page.runs.length <= AXIS_LETTERS);

/** @param {number[]} threads */
const differInThreads = (threads) => new Set(threads).size === threads.length;

/** By threads if the runs differ in them, else one run after another.
 * @param {number[]} threads @returns {import('./plot.js').Axis} */
function runAxis(threads) {
  if (!differInThreads(threads))
    return {
      title: 'run',
      ticks: page.runs.map(({ label }, run) => [run, labelsFit() ? label : String(run + 1)]),
      place: (run) => (run + 0.5) / threads.length,
    };
  const [least, most] = [Math.min(...threads), Math.max(...threads)].map((count) =>
    Math.log2(count || 1),
  );
  return {
    title: 'working threads',
    ticks: threads.map((count, run) => [run, String(count)]),
    place: (run) => 0.05 + (0.9 * (Math.log2(threads[run] || 1) - least)) / (most - least || 1),
  };
}

export function scalingSection() {
  const report = page.reports.scaling;
  const { rows: runs, functions } = report.tables;
  const threads = runs.rows.map(fieldOf(runs, 'threads'));
  const comparable = functions.rows.filter(fieldOf(functions, 'speedup', 1));
  /** @param {string} key @returns {Curve[]} */
  const curves = (key) => [
    { name: 'whole run', color: 'var(--ink)', values: runs.rows.map(fieldOf(runs, key)) },
    ...comparable.slice(0, FUNCTION_COLORS.length).map((row, i) => ({
      name: shortName(fieldOf(functions, 'symbol')(row)),
      color: `var(--${FUNCTION_COLORS[i]})`,
      values: page.runs.map((_, run) => fieldOf(functions, key, run)(row)),
    })),
  ];
  return [
    card(
      `Against ${page.runs[0].label}`,
      legend(curves('speedup').map(({ name, color }) => [color, name])),
      h(
        'div',
        { class: 'columns even' },
        curvePlot(
          'speed-up',
          runAxis(threads),
          curves('speedup'),
          threads.map((count) => count / (threads[0] || 1)),
        ),
        curvePlot(
          'efficiency',
          runAxis(threads),
          curves('efficiency'),
          threads.map(() => 1),
        ),
      ),
      note('The dashed line is perfect scaling.'),
      !differInThreads(threads) &&
        !labelsFit() &&
        note(
          `The runs are ${page.runs.map(({ label }, run) => `${run + 1}: ${label}`).join(', ')}.`,
        ),
    ),
    reportCard('Runs', 'scaling', report),
    reportCard('Functions, by their slowest thread', 'scaling-functions', report, 'functions'),
  ];
}
