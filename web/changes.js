// The section Changes: what differs between two runs.
import { page } from './data.js';
import { card, choice, chosenAmong, h, legend, note, themeColor, toolbar } from './dom.js';
import { flameShape } from './flame.js';
import { flameGraph, mixColors } from './flame_canvas.js';
import { formatWeight, percentOf } from './format.js';
import { fieldOf, hasRows, notesOf, reportColumns, reportTable, warningsOf } from './report.js';
import { ownSums, wholeScope } from './samples.js';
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

/** The series of each run that the diff is of. @param {import('./data.js').Report} report */
function comparedSeries(report) {
  const { total } = report.tables;
  const name = fieldOf(total, 'event')(total.rows[0]);
  const bare = (/** @type {string} */ event) => event.replace(/[:/].*/, '');
  return page.runs.map(({ series }) => {
    const exact = series.findIndex((other) => other.name === name);
    return exact >= 0 ? exact : series.findIndex((other) => bare(other.name) === bare(name));
  });
}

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
  const { shape, shapeControls } = flameShape('zoom-changes');
  const { controls, graph } = flameGraph({
    ...shape,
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
    'Differential flame graph',
    toolbar(shapeControls, choice('Widths of', 'widths', labels, labels[wide]), controls),
    legend([
      [more, `costs more in ${labels[1]}`],
      [less, 'costs less'],
      [same, 'within sampling error'],
    ]),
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
    return { ...column, title: 'Significant', show };
  });
  return reportTable(`changes-by-${grain.replaceAll(' ', '-')}`, table, { columns, pageRows: 10 });
}

export function changesSection() {
  const grains = ['function', 'function with callees', 'image', 'category', 'span'].filter((name) =>
    hasRows(page.reports[`diff by ${name}`]),
  );
  const grain = chosenAmong('by', grains) ?? 'function';
  const report = page.reports[`diff by ${grain}`];
  const { total, rows } = report.tables;
  const byFunction = page.reports['diff by function'];
  const indexes = hasRows(byFunction) ? comparedSeries(byFunction) : [-1];
  return [
    warningsOf(report),
    rows &&
      card(
        `From ${page.runs[0].label} to ${page.runs[1].label}`,
        toolbar(
          choice('By', 'by', grains, grain),
          total &&
            h(
              'span',
              {},
              `${fieldOf(total, 'event')(total.rows[0])}: ${fieldOf(total, 'shown')(total.rows[0])}`,
            ),
        ),
        changesTable(rows, grain),
        notesOf(report),
      ),
    !indexes.includes(-1) && differentialFlame(indexes),
  ];
}
