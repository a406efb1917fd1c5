// Sums of the samples of the place and time that the reader chose.
import { setting } from './address.js';
import { idRange, page, placeOf } from './data.js';

/** @typedef {import('./data.js').Run} SampledRun */

const pathCount = page.paths.back.length;
export const pathParent = Uint32Array.from(page.paths.back, (back, path) => path - back);

/** By path: the path of the function that was called, of which it may be an inlined part. */
export const calledPath = new Uint32Array(pathCount);
for (let path = 1; path < pathCount; path++)
  calledPath[path] = page.paths.inlined[path] ? calledPath[pathParent[path]] : path;

/** The function of a path, or -1 if it is inlined. @param {number} path */
export const calledFunction = (path) => (page.paths.inlined[path] ? -1 : page.paths.function[path]);

/** By path, the sum over it and all that it leads to. @param {Float64Array} own */
export function withCallees(own) {
  const totals = own.slice();
  for (let path = pathCount - 1; path > 0; path--) totals[pathParent[path]] += totals[path];
  return totals;
}

/** The paths depth first: those under `order[i]` are the next `sizes[order[i]] - 1`. */
export const walk = (() => {
  const sizes = withCallees(new Float64Array(pathCount).fill(1));
  const order = new Uint32Array(pathCount);
  const position = new Uint32Array(pathCount);
  const free = new Uint32Array(pathCount).fill(1);
  for (let path = 1; path < pathCount; path++) {
    position[path] = free[pathParent[path]];
    free[pathParent[path]] += sizes[path];
    free[path] = position[path] + 1;
    order[position[path]] = path;
  }
  return { order, position, sizes };
})();

/**
 * Sums totals by key. A sample counts once for a key, however often its path has it.
 * @param {Float64Array} totals
 * @param {(path: number) => number} keyOf a function, or -1 for none
 */
export function sumOnce(totals, keyOf) {
  const sums = new Float64Array(page.functions.name.length);
  const countedUntil = new Uint32Array(sums.length);
  for (let at = 1; at < pathCount; at++) {
    const path = walk.order[at];
    const key = totals[path] ? keyOf(path) : -1;
    if (key < 0 || at < countedUntil[key]) continue;
    sums[key] += totals[path];
    countedUntil[key] = at + walk.sizes[path];
  }
  return sums;
}

/** By function. Inlined code counts for the function that it is in. @param {Float64Array} own */
export function ownByFunction(own) {
  const sums = new Float64Array(page.functions.name.length);
  for (let path = 1; path < pathCount; path++)
    sums[page.paths.function[calledPath[path]]] += own[path];
  return sums;
}

/**
 * @typedef {object} Scope
 * @property {SampledRun} run
 * @property {import('./data.js').Place} place
 * @property {number} from the first bin of the histogram
 * @property {number} to the bin after the last
 */

/** @param {SampledRun} run @returns {Scope} */
export const wholeScope = (run) => ({ run, place: run.rows[0], from: 0, to: run.histogram.bins });

/** Seconds from the start of the recording to a bin of the histogram. @param {SampledRun} run @param {number} bin */
export const binSeconds = (run, bin) =>
  (run.startNs + (bin * run.binNs * run.bins) / run.histogram.bins) / 1e9;

/** @param {Scope} scope */
export const isNarrowedInTime = ({ run, from, to }) => to - from < run.histogram.bins;

/** Both ends, exactly as --time takes them. @param {Scope} scope */
export const rangeSeconds = ({ run, from, to }) =>
  [from, to].map((bin) =>
    binSeconds(run, bin)
      .toFixed(9)
      .replace(/\.?0+$/, ''),
  );

/** @param {SampledRun} run */
export const chosenPlace = (run) => placeOf(run, Number(setting('place'))) ?? run.rows[0];

/** What the address asks for, as nearly as the histogram can tell. @param {SampledRun} run */
export function currentScope(run) {
  const scope = wholeScope(run);
  scope.place = chosenPlace(run);
  while (scope.place.parent && scope.place.level > run.histogram.level)
    scope.place = scope.place.parent;
  const [start, width] = [binSeconds(run, 0), binSeconds(run, 1) - binSeconds(run, 0)];
  const [from, to] = (setting('time') ?? '')
    .split(',')
    .map((seconds) =>
      Math.min(Math.max(Math.round((Number(seconds) - start) / width), 0), run.histogram.bins),
    );
  return from < to ? { ...scope, from, to } : scope;
}

/**
 * @param {Scope} scope @param {number} wanted a series
 * @param {(cell: number, path: number, bin: number) => void} visit
 */
export function eachCell({ run, place, from, to }, wanted, visit) {
  const { groups, path } = run.histogram;
  const { first, last } = idRange(place);
  let cell = 0;
  for (const [row, series, bin, end] of groups) {
    if (series === wanted && row >= first && row <= last && bin >= from && bin < to)
      for (; cell < end; cell++) visit(cell, path[cell], bin);
    cell = end;
  }
}

/** By path. `whole` is what percentages are of: it includes what --image and --symbol hide.
 * @param {Scope} scope @param {number} series */
export function ownSums(scope, series) {
  const { histogram } = scope.run;
  const [weights, samples] = [new Float64Array(pathCount), new Float64Array(pathCount)];
  let whole = 0;
  eachCell(scope, series, (cell, path) => {
    whole += histogram.weight[cell];
    if (path === 0) return;
    weights[path] += histogram.weight[cell];
    samples[path] += histogram.samples[cell];
  });
  return { weights, samples, whole };
}

/** The index of an event among the first `count` series, or -1. Another run may give it other
 * modifiers. @param {SampledRun} run @param {string} event */
export function findSeries(run, event, count = run.series.length) {
  const names = run.series.slice(0, count).map(({ name }) => name);
  const bare = (/** @type {string} */ name) => name.replace(/:[a-zA-Z]{1,4}$|\/.*=.*/, '');
  return names.includes(event) ? names.indexOf(event) : names.map(bare).indexOf(bare(event));
}

/** By run. @type {Map<SampledRun, number>} */
const firstSampled = new Map(
  page.runs.map((run) => [
    run,
    run.histogram.groups.reduce((least, [, series]) => Math.min(least, series), Infinity),
  ]),
);

/** The index of the series that the address names, among the first `count`. @param {SampledRun} run */
export function currentSeries(run, count = run.series.length) {
  const named = findSeries(run, setting('event') ?? '', count);
  const sampled = firstSampled.get(run) ?? 0;
  return named >= 0 ? named : sampled < count ? sampled : 0;
}
