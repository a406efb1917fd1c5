// Small charts in SVG.
import { addTip, svg } from './dom.js';
import { counted, formatNs, mostOf, roundTicks } from './format.js';

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {[number, string][]} ticks each a value and its label
 * @property {(value: number) => number} place from 0 to 1
 */

const LETTER_PIXELS = 6.8;

/** @param {string} title @param {number} most @returns {Axis} */
export function linearAxis(title, most) {
  const end = most * 1.08 || 1;
  const ticks = roundTicks(0, end, 5);
  return { title, ticks: ticks.map((tick) => [tick, String(tick)]), place: (value) => value / end };
}

/** An empty chart, with the functions that turn values into its coordinates.
 * @param {Axis} across @param {Axis} up @param {number} width @param {number} height */
export function plotFrame(across, up, width, height) {
  const [left, right, top, bottom] = [52, width - 16, 10, height - 42];
  const x = (/** @type {number} */ value) => left + across.place(value) * (right - left);
  const y = (/** @type {number} */ value) => bottom - up.place(value) * (bottom - top);
  // A label that would run into its left neighbour is left out.
  let free = -Infinity;
  const acrossTicks = [...across.ticks]
    .sort(([a], [b]) => x(a) - x(b))
    .filter(([value, label]) => {
      const half = (label.length * LETTER_PIXELS) / 2;
      if (x(value) - half < free) return false;
      free = x(value) + half + LETTER_PIXELS;
      return true;
    });
  const element = svg(
    'svg',
    {
      class: 'plot',
      viewBox: `0 0 ${width} ${height}`,
      style: `max-width:${width * 1.15}px`,
      role: 'img',
      'aria-label': `${up.title} against ${across.title}`,
    },
    up.ticks.flatMap(([value, label]) => [
      svg('line', { class: 'grid', x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg('text', { x: left - 6, y: y(value) + 4, 'text-anchor': 'end' }, label),
    ]),
    acrossTicks.flatMap(([value, label]) => [
      svg('line', { class: 'grid', x1: x(value), x2: x(value), y1: top, y2: bottom }),
      svg('text', { x: x(value), y: bottom + 16, 'text-anchor': 'middle' }, label),
    ]),
    svg('text', { x: (left + right) / 2, y: height - 6, 'text-anchor': 'middle' }, across.title),
    svg(
      'text',
      { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, 'text-anchor': 'middle' },
      up.title,
    ),
  );
  return { element, x, y };
}

/** A bar for each power of two. @param {number[]} counts */
export function sparkBars(counts) {
  const most = mostOf(counts);
  return svg(
    'svg',
    { width: counts.length * 6, height: 16, 'aria-hidden': 'true' },
    counts.map((count, i) => {
      const height = count && Math.max((16 * count) / most, 1.5);
      return svg('rect', { class: 'bar', x: i * 6, y: 16 - height, width: 5, height });
    }),
  );
}

/**
 * @param {number[]} counts for each power of two from `fromNs`
 * @param {number} fromNs
 * @param {[string, number][]} marks durations to point out
 */
export function latencyPlot(counts, fromNs, marks) {
  const up = linearAxis('count', mostOf(counts) * 1.25);
  const every = Math.ceil((counts.length + 1) / 12);
  const edges = [...counts, 0].map((_, i) => fromNs * 2 ** i);
  const { element, x, y } = plotFrame(
    {
      title: 'duration',
      ticks: edges.filter((_, i) => i % every === 0).map((ns) => [ns, formatNs(ns)]),
      place: (ns) => (Math.log2(Math.max(ns, 1) / fromNs) + 0.25) / (counts.length + 0.5),
    },
    { ...up, ticks: up.ticks.filter(([count]) => Number.isInteger(count)) },
    900,
    260,
  );
  counts.forEach((count, i) => {
    const height = count && Math.max(y(0) - y(count), 2);
    const width = x(edges[i + 1]) - x(edges[i]) - 2;
    const bar = svg('rect', { class: 'bar', x: x(edges[i]) + 1, y: y(0) - height, width, height });
    addTip(bar, () => [
      `${formatNs(edges[i])} to ${formatNs(edges[i + 1])}`,
      counted(count, 'time'),
    ]);
    element.append(bar);
  });
  marks.forEach(([label, ns], i) => {
    const isRight = x(ns) > 780;
    element.append(
      svg('line', { class: 'guide', x1: x(ns), x2: x(ns), y1: 12 + 14 * i, y2: y(0) }),
      svg(
        'text',
        {
          class: 'label',
          x: x(ns) + (isRight ? -4 : 4),
          y: 20 + 14 * i,
          'text-anchor': isRight && 'end',
        },
        `${label} ${formatNs(ns)}`,
      ),
    );
  });
  return element;
}
