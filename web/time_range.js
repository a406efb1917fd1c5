// The run over time, and choosing a range of it with the pointer or the keyboard.
import { go } from './address.js';
import { FOLDED, page } from './data.js';
import {
  addTip,
  card,
  choice,
  contextOf,
  fractionAcross,
  h,
  note,
  themeColor,
  toolbar,
} from './dom.js';
import {
  formatNs,
  formatPercent,
  formatWeight,
  mostOf,
  percentOf,
  roundTicks,
  sumOf,
} from './format.js';
import {
  binSeconds,
  eachCell,
  isNarrowedInTime,
  rangeSeconds,
  sumOnce,
  withCallees,
} from './samples.js';
import { showingSelection } from './selection.js';

/** @typedef {import('./samples.js').Scope} TimeScope */

/** With fewer samples in a column, the overview would show mostly noise. */
const OVERVIEW_SAMPLES_PER_COLUMN = 12;
const OVERVIEW_LEAST_COLUMNS = 64;
const TICK_PIXELS = 76;

/**
 * A canvas with a column of pixels for each bin, which the style sheet stretches.
 * @param {number} bins @param {number} height @param {string[]} colors by layer
 * @param {(bin: number) => number[]} fractions of the height, by layer, from the bottom
 */
export function stackedCanvas(bins, height, colors, fractions) {
  const canvas = h('canvas', { class: 'bins', width: bins, height, style: `height:${height}px` });
  const image = new ImageData(bins, height);
  const pixels = new DataView(image.data.buffer);
  const opaque = colors.map((color) => parseInt(`${color.slice(1)}ff`, 16));
  for (let bin = 0; bin < bins; bin++) {
    let [top, row] = [height, height];
    fractions(bin).forEach((fraction, layer) => {
      top -= fraction * height;
      while (row > Math.max(Math.round(top), 0))
        pixels.setUint32(4 * (--row * bins + bin), opaque[layer]);
    });
  }
  contextOf(canvas).putImageData(image, 0, 0);
  return canvas;
}

export const categoryPaints = () => page.categories.map(({ color }) => themeColor(color));

/** The heaviest categories, as lines of a tip. @param {number[]} weights by category */
export const categoryLines = (weights) =>
  weights
    .map((weight, category) => ({ weight, name: page.categories[category].name }))
    .filter(({ weight }) => weight > 0)
    .sort((a, b) => b.weight - a.weight)
    .slice(0, 5)
    .map(({ weight, name }) => `${percentOf(weight, sumOf(weights)).toFixed(0)} %  ${name}`);

/** A series over the whole run's time, stacked by category.
 * @param {TimeScope} scope @param {number} series @param {number} height */
export function overviewChart(scope, series, height) {
  const { run } = scope;
  const { histogram } = run;
  const whole = { ...scope, from: 0, to: histogram.bins };
  let samples = 0;
  eachCell(whole, series, (cell) => (samples += histogram.samples[cell]));
  let count = histogram.bins;
  while (count > OVERVIEW_LEAST_COLUMNS && samples < count * OVERVIEW_SAMPLES_PER_COLUMN)
    count /= 2;
  const columns = Array.from({ length: count }, () => page.categories.map(() => 0));
  eachCell(whole, series, (cell, path, bin) => {
    const column = Math.floor((bin * count) / histogram.bins);
    if (path) columns[column][page.paths.category[path]] += histogram.weight[cell];
  });
  const tallest = mostOf(columns.map(sumOf)) || 1;
  const canvas = stackedCanvas(count, height, categoryPaints(), (column) =>
    columns[column].map((weight) => weight / tallest),
  );
  addTip(canvas, (event) => {
    const column = Math.min(Math.floor(fractionAcross(canvas, event) * count), count - 1);
    const amount = formatWeight(run.series[series], sumOf(columns[column]));
    const span = formatNs((run.binNs * run.bins) / count);
    const [start] = rangeSeconds({ ...scope, from: (column * histogram.bins) / count });
    return [
      `${start} s`,
      `${amount} of ${run.series[series].name} in ${span}`,
      ...categoryLines(columns[column]),
    ];
  });
  return canvas;
}

/** @param {import('./data.js').Run} run */
export function timeAxis(run) {
  const [start, end] = [binSeconds(run, 0), binSeconds(run, run.histogram.bins)];
  const axis = h('div', { class: 'axis', 'aria-hidden': 'true' });
  const draw = () => {
    const room = axis.clientWidth / TICK_PIXELS;
    const ticks = room
      ? roundTicks(start, end - (0.7 * (end - start)) / room, Math.min(Math.max(room - 1, 1), 10))
      : [];
    axis.replaceChildren(
      ...ticks.map((seconds) =>
        h('span', { style: `left:${percentOf(seconds - start, end - start)}%` }, `${seconds} s`),
      ),
    );
  };
  new ResizeObserver(draw).observe(axis);
  return axis;
}

/** @param {TimeScope} scope */
function chooseRange(scope) {
  const isRange = scope.from < scope.to && isNarrowedInTime(scope);
  go({ time: isRange ? rangeSeconds(scope).join() : null });
}

/** @param {TimeScope} scope @param {KeyboardEvent} event */
function stepRange(scope, event) {
  const { bins } = scope.run.histogram;
  const step = Math.max(bins / 32, 1) * ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0);
  const { from, to } = scope;
  const shift = Math.min(Math.max(step, -from), bins - to);
  if (event.key === 'Escape') chooseRange({ ...scope, from: 0, to: bins });
  else if (!step) return;
  else if (!isNarrowedInTime(scope)) chooseRange({ ...scope, to: Math.abs(step) });
  else if (event.shiftKey)
    chooseRange({ ...scope, to: Math.min(Math.max(to + step, from + 1), bins) });
  else chooseRange({ ...scope, from: from + shift, to: to + shift });
  event.preventDefault();
}

/** Lets a range be dragged across `children`, and dims what lies outside it.
 * @param {TimeScope} scope @param {Element[]} children */
export function rangeChooser(scope, children, key = 'range') {
  const { bins } = scope.run.histogram;
  const [before, after] = [h('div', { class: 'shade before' }), h('div', { class: 'shade after' })];
  const element = h(
    'div',
    {
      class: 'range',
      tabindex: 0,
      role: 'application',
      'data-key': key,
      'aria-label':
        'Time range. The arrow keys move it, with Shift they resize it, and Escape clears it.',
      onkeydown: (/** @type {KeyboardEvent} */ event) => stepRange(scope, event),
    },
    children,
    before,
    after,
  );
  /** @param {{from: number, to: number}} range */
  const shade = ({ from, to }) => {
    before.style.width = `${percentOf(from, bins)}%`;
    after.style.width = `${percentOf(bins - to, bins)}%`;
    before.hidden = from === 0;
    after.hidden = to === bins;
  };
  /** @type {number | undefined} */
  let anchor;
  /** @param {MouseEvent} event */
  const edgeAt = (event) => Math.round(fractionAcross(element, event) * bins);
  /** @param {number} start @param {MouseEvent} event */
  const dragged = (start, event) => ({
    ...scope,
    from: Math.min(start, edgeAt(event)),
    to: Math.max(start, edgeAt(event)),
  });
  element.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    anchor = edgeAt(event);
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener('pointermove', (event) => {
    if (anchor !== undefined) shade(dragged(anchor, event));
  });
  element.addEventListener('pointerup', (event) => {
    if (anchor !== undefined) chooseRange(dragged(anchor, event));
  });
  shade(scope);
  return element;
}

/** The choice of an event, above its chart of time.
 * @param {TimeScope} scope @param {number} series */
export function scopeCard(scope, series) {
  const { run } = scope;
  const { name, scale } = run.series[series];
  const events = run.series.map((other) => other.name);
  return showingSelection(
    card(
      null,
      toolbar(
        choice('Event', 'event', events, name, { at: null }) ?? h('h2', {}, name),
        scale > 1.005 &&
          h(
            'span',
            { class: 'note' },
            `${name} was multiplexed, and had a counter for ${(100 / scale).toFixed(1)} % of the time. ` +
              `Amounts are as sampled; rates and changes scale them by ${scale.toFixed(2)}.`,
          ),
      ),
      run.histogram.bins > 1 && [
        rangeChooser(scope, [overviewChart(scope, series, 44)]),
        timeAxis(run),
      ],
    ),
  );
}

/** @param {{weights: Float64Array, whole: number}} sums */
export function foldingNote({ weights, whole }) {
  const keyOf = (/** @type {number} */ path) =>
    page.paths.function[path] === FOLDED ? FOLDED : -1;
  const folded = sumOnce(withCallees(weights), keyOf)[FOLDED];
  return (
    folded > 0 &&
    note(
      `${formatPercent(percentOf(folded, whole))} is in call paths too light to keep in this page. ` +
        'They have [folded] in place of their inner callers, whose totals therefore fall short. ' +
        'Export again with filters to see them.',
    )
  );
}
