// The section Flame graph.
import { page } from './data.js';
import { card, choice, chosenAmong, legend, note, themeColor, toolbar } from './dom.js';
import { flameGraph, mixColors } from './flame_canvas.js';
import { counted, formatPercent, formatWeight, percentOf } from './format.js';
import { functionLink } from './function_links.js';
import { imageOf } from './names.js';
import { currentScope, currentSeries, isNarrowedInTime, ownSums, withCallees } from './samples.js';
import { ofScope } from './selection.js';
import { foldingNote, scopeCard } from './time_range.js';

const DIRECTIONS = ['Top-down', 'Bottom-up'];
const INLINES = ['Shown', 'Hidden'];
const COLORINGS = ['Category', 'Image'];
const IMAGE_COLORS = [
  'binary',
  'mpi',
  'math',
  'omp',
  'pthread',
  'io',
  'spare1',
  'spare2',
  'memory',
  'spare5',
];

/** The shape that the address asks of a flame graph, and the controls for it.
 * @param {string} suffix of the settings that are this graph's own */
export function flameShape(suffix) {
  const zoomSetting = `zoom${suffix}`;
  const direction = chosenAmong('direction', DIRECTIONS, DIRECTIONS[Number(page.bottomUp)]);
  const inlines = chosenAmong('inlines', INLINES);
  return {
    shape: { bottomUp: direction === 'Bottom-up', inlines: inlines === 'Shown', suffix },
    shapeControls: [
      choice('', 'direction', DIRECTIONS, direction, { [zoomSetting]: null }),
      page.paths.inlined.includes(1, 1) &&
        choice('Inlined calls', 'inlines', INLINES, inlines, { [zoomSetting]: null }),
    ],
  };
}

/** Under a graph whose stacks are filtered. */
export const filterNote = () =>
  page.codeOptions &&
  note(
    `Only the stacks that pass${page.codeOptions} are here, so their callers are narrower than in the whole run.`,
  );

/** The groups that have weight, heaviest first. @param {Float64Array} weights by path @param {(path: number) => string} groupOf */
function groupsByWeight(weights, groupOf) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  weights.forEach(
    (weight, path) => weight && sums.set(groupOf(path), (sums.get(groupOf(path)) ?? 0) + weight),
  );
  return [...sums].sort((a, b) => b[1] - a[1]).map(([group]) => group);
}

/** @param {string} coloring @param {Float64Array} weights */
function flameColors(coloring, weights) {
  const byImage = coloring === 'Image';
  /** @param {number} path */
  const groupOf = (path) =>
    byImage ? imageOf(page.paths.function[path]) : page.categories[page.paths.category[path]].name;
  const totals = withCallees(weights);
  const groups = groupsByWeight(
    weights.map((own, path) => (path && totals[path] ? own + 1e-9 : 0)),
    groupOf,
  );
  const named = byImage ? groups.slice(0, IMAGE_COLORS.length) : groups;
  const ground = themeColor('card');
  /** Three shades, so that neighbours stand apart. @param {string} color */
  const shades = (color) =>
    [0.42, 0.48, 0.54].map((fraction) => mixColors(themeColor(color), ground, fraction));
  const paints = new Map(
    named.map((group, i) => [
      group,
      shades(
        byImage
          ? IMAGE_COLORS[i]
          : (page.categories.find(({ name }) => name === group)?.color ?? 'others'),
      ),
    ]),
  );
  const rest = shades('others');
  /** @type {[string, string][]} */
  const entries = [...paints].map(([group, [color]]) => [color, group]);
  if (named.length < groups.length) entries.push([rest[0], 'others']);
  return {
    entries,
    paint: (/** @type {import('./flame_tree.js').Frame} */ { path, id }) =>
      id < 0 ? themeColor('line') : (paints.get(groupOf(path)) ?? rest)[id % 3],
  };
}

/** @param {import('./data.js').Run} run */
export function flameSection(run) {
  const scope = currentScope(run);
  const index = currentSeries(run);
  const series = run.series[index];
  const sums = ownSums(scope, index);
  const coloring = chosenAmong('color', COLORINGS);
  const { paint, entries } = flameColors(coloring, sums.weights);
  const { shape, shapeControls } = flameShape('');
  const began =
    index >= run.eventCount && isNarrowedInTime(scope) ? ' that began in the range' : '';
  const { controls, graph } = flameGraph({
    ...shape,
    measures: [sums.weights, sums.samples],
    whole: sums.whole,
    paint,
    linkTo: functionLink,
    describe: ({ sums: [weight, samples] }) => [
      `${formatPercent(percentOf(weight, sums.whole))} of ${series.name}`,
      `${formatWeight(series, weight)} in ${counted(samples, index < run.eventCount ? 'sample' : 'wait')}${began}`,
    ],
  });
  return [
    scopeCard(scope, index),
    ofScope(
      scope,
      card(
        null,
        toolbar(shapeControls, choice('Colour', 'color', COLORINGS, coloring), controls),
        legend(entries),
        filterNote(),
        graph,
        foldingNote(sums),
      ),
    ),
  ];
}
