// Links to a function's row and callers. Each leads to a run, selection and event that has it.
import { currentRun, OF_ONE_RUN } from './address.js';
import { page } from './data.js';
import { link } from './dom.js';
import { shortName } from './format.js';
import { imageOf, nameOf, runOnShow } from './names.js';
import {
  calledFunction,
  currentSeries,
  ownSums,
  sumOnce,
  wholeScope,
  withCallees,
} from './samples.js';

/** For a panel that follows the selection, or with the changes that make it that panel's.
 * @param {number} id @param {import('./address.js').Changes} [changes] */
export const functionLink = (id, changes = {}) =>
  link({ view: 'functions', function: id, at: null, ...changes }, shortName(nameOf(id)), {
    class: 'function',
    title: `${nameOf(id)}\n${imageOf(id)}`,
    'data-key': `function ${id}`,
  });

/** By series, then by function. @type {Map<import('./data.js').Series, Float64Array>} */
const wholeTotals = new Map();

/** @param {import('./data.js').Run} run @param {number} series @param {number} id */
function isSampled(run, series, id) {
  const totals =
    wholeTotals.get(run.series[series]) ??
    sumOnce(withCallees(ownSums(wholeScope(run), series).weights), calledFunction);
  wholeTotals.set(run.series[series], totals);
  return totals[id] > 0;
}

/** For a panel of the whole run, or of all runs: then it leads to the last that has the function.
 * Null if none has it, as when it was only inlined. @param {number} id */
export function wholeRunLink(id) {
  const shown = runOnShow();
  const runs = shown ? [shown] : [...page.runs].reverse();
  const candidates = [
    ...runs.map((run) => ({ run, series: currentSeries(run) })),
    ...runs.flatMap((run) => run.series.map((_, series) => ({ run, series }))),
  ];
  const found = candidates.find(
    ({ run, series }) => run.series[series] && isSampled(run, series, id),
  );
  if (!found) return null;
  const { run, series } = found;
  return functionLink(id, {
    ...(run !== currentRun() && { ...OF_ONE_RUN, run: page.runs.indexOf(run) }),
    ...(series !== currentSeries(run) && { event: run.series[series].name }),
    place: null,
    time: null,
    search: null,
  });
}
