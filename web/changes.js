// The section Changes: what differs between two runs.
import { setting } from './address.js';
import { page, TRUNCATED } from './data.js';
import { card, choice, chosenAmong, h, legend, note, themeColor, toolbar, warning } from './dom.js';
import { filterNote, flameShape } from './flame.js';
import { flameGraph, mixColors } from './flame_canvas.js';
import { formatWeight, percentOf } from './format.js';
import { wholeRunLink } from './function_links.js';
import { fieldOf, notesOf, reportColumns, reportTable, warningsOf } from './report.js';
import { calledPath, findSeries, ownSums, pathParent, wholeScope } from './samples.js';
import { foldingNote } from './time_range.js';

/** A frame has a colour when its change is this many standard errors. */
const NOTABLE_ERRORS = 3;

/** @param {number[]} costs old and new @param {number[]} samples @param {number} grain a sample's usual cost */
function isNotable(costs, samples, grain) {
  const variance = costs.reduce(
    (sum, cost, i) => sum + cost * Math.max(cost / (samples[i] || 1), grain),
    0,
  );
  return Math.abs(costs[1] - costs[0]) > NOTABLE_ERRORS * Math.sqrt(variance);
}

/** Null for spans, and where the runs could not be compared. @param {import('./data.js').Report} report @returns {string | null} */
const comparedEvent = ({ tables: { total } }) =>
  total ? fieldOf(total, 'event')(total.rows[0]) : null;

/** @param {{weights: Float64Array}} side */
const hasCallers = ({ weights }) =>
  weights.some((weight, path) => {
    const caller = pathParent[calledPath[path]];
    return weight > 0 && caller > 0 && page.paths.function[caller] !== TRUNCATED;
  });

/** @param {number[]} indexes */
function differentialFlame(indexes) {
  const sides = page.runs.map((run, i) => {
    const { weights, samples, whole } = ownSums(wholeScope(run), indexes[i]);
    const { scale } = run.series[indexes[i]];
    return { weights: weights.map((weight) => weight * scale), samples, whole: whole * scale };
  });
  const series = page.runs[0].series[indexes[0]];
  const labels = page.runs.map(({ label }) => label);
  const wide = labels.indexOf(chosenAmong('widths', labels, labels[1]));
  const grain = Math.max(
    ...sides.map(({ whole, samples }) => whole / (samples.reduce((a, b) => a + b, 0) || Infinity)),
  );
  const [same, more, less] = ['line', 'more', 'less'].map(themeColor);
  const { shape, shapeControls } = flameShape('-changes');
  // A stack is never the same as a lone function, so all would look new.
  const isFlat =
    sides.every(({ whole }) => whole > 0) && hasCallers(sides[0]) !== hasCallers(sides[1]);
  const { controls, graph } = flameGraph({
    ...shape,
    ...(isFlat && { isFlat, bottomUp: true, inlines: false }),
    keepsPaint: true,
    linkTo: wholeRunLink,
    whole: sides[wide].whole,
    measures: [
      sides[wide].weights,
      ...sides.map(({ weights }) => weights),
      ...sides.map(({ samples }) => samples),
    ],
    paint({ sums: [, old, now, ...samples] }) {
      if (!isNotable([old, now], samples, grain)) return same;
      return mixColors(
        same,
        now > old ? more : less,
        0.3 + (0.7 * Math.abs(now - old)) / Math.max(old, now),
      );
    },
    describe({ sums: [, old, now, ...samples] }) {
      const change = !old
        ? 'new'
        : !now
          ? 'gone'
          : `${now < old ? '−' : '+'}${Math.abs(percentOf(now - old, old)).toFixed(1)} %`;
      return [
        `${formatWeight(series, old)} → ${formatWeight(series, now)}`,
        isNotable([old, now], samples, grain) ? change : `${change}, within sampling error`,
      ];
    },
  });
  return card(
    `Differential flame graph of ${series.name}`,
    isFlat &&
      warning(
        `${labels[Number(hasCallers(sides[0]))]} has no stacks, so only the functions' own costs are compared.`,
      ),
    toolbar(
      !isFlat && shapeControls,
      choice('Widths of', 'widths', labels, labels[wide]),
      controls,
    ),
    legend([
      [more, `costs more in ${labels[1]}`],
      [less, 'costs less'],
      [same, 'within sampling error'],
    ]),
    filterNote(),
    graph,
    note(`What ran only in ${labels[1 - wide]} has no width here: switch the widths to see it.`),
    foldingNote(sides[wide]),
  );
}

/** @param {import('./data.js').ReportTable} table @param {string} grain */
function changesTable(table, grain) {
  const keys = new Map([
    ['Old', 'old'],
    ['New', 'new'],
    ['Change', 'change'],
    ['%', 'change_percent'],
  ]);
  const [significant, change] = [fieldOf(table, 'significant'), fieldOf(table, 'change')];
  const columns = reportColumns(table).map((column) => {
    const key = keys.get(column.title ?? '');
    if (key)
      return {
        ...column,
        value: fieldOf(table, key),
        show: (/** @type {any[]} */ row) => column.value(row) ?? '–',
      };
    if (column.title !== '') return column;
    const show = (/** @type {any[]} */ row) =>
      significant(row) && h('b', { class: change(row) > 0 ? 'more' : 'less' }, column.value(row));
    const value = (/** @type {any[]} */ row) => (significant(row) ? Math.abs(change(row)) : 0);
    return { ...column, title: 'Significant', type: 'figure', value, show };
  });
  const omissions = [
    page.threshold > 0 &&
      `Changes below --threshold ${page.threshold} are left out, also where they are significant.`,
  ];
  return reportTable(`changes-by-${grain.replaceAll(' ', '-')}`, table, {
    columns,
    pageRows: 10,
    omissions,
  });
}

export function changesSection() {
  const events = [...new Set(page.diffs.flatMap(({ report }) => comparedEvent(report) ?? []))];
  const asked = page.runs[0].series[findSeries(page.runs[0], setting('event') ?? '')]?.name;
  const event = events.find((name) => name === asked) ?? events[0];
  const diffs = page.diffs.filter(({ grain, report }) =>
    grain === 'span' ? report.tables.rows : comparedEvent(report) === event,
  );
  const grains = diffs.map(({ grain }) => grain);
  const { grain, report } = diffs[grains.indexOf(chosenAmong('by', grains))] ?? page.diffs[0];
  const { total, rows } = report.tables;
  const indexes = page.runs.map((run) => (event ? findSeries(run, event, run.eventCount) : -1));
  return [
    warningsOf(report),
    rows &&
      card(
        `From ${page.runs[0].label} to ${page.runs[1].label}`,
        toolbar(
          choice('Event', 'event', events, event),
          choice('By', 'by', grains, grain),
          total && h('span', {}, `${event}: ${fieldOf(total, 'shown')(total.rows[0])}`),
        ),
        changesTable(rows, grain),
        notesOf(report),
      ),
    !indexes.includes(-1) && differentialFlame(indexes),
  ];
}
