// The section Spans: the calls and latencies of what was probed.
import { perfettoNote } from './activity.js';
import { setting } from './address.js';
import { card, link } from './dom.js';
import { leastOf, mostOf, shortName } from './format.js';
import { latencyPlot, sparkBars } from './plot.js';
import { fieldOf, notesOf, reportCard, reportColumns, reportTable, warningsOf } from './report.js';
import { wholeScope } from './samples.js';

/** @param {import('./data.js').Report} report */
function latencyCards(report) {
  const table = report.tables.rows;
  const [name, counts, fromNs] = ['name', 'histogram', 'histogram_from_ns'].map((key) =>
    fieldOf(table, key),
  );
  const chosen = table.rows.find((row) => name(row) === setting('span')) ?? table.rows[0];
  const timed = table.rows.filter(fromNs);
  const leastNs = leastOf(timed.map(fromNs));
  const octaves = mostOf(timed.map((row) => Math.log2(fromNs(row) / leastNs) + counts(row).length));
  /** Every span's histogram is on one scale. @param {any[]} row */
  const aligned = (row) =>
    Array.from(
      { length: octaves },
      (_, i) => counts(row)[i - Math.round(Math.log2(fromNs(row) / leastNs))] ?? 0,
    );
  /** @param {any[]} row */
  const spanLink = (row) => {
    const span = name(row);
    return link({ span }, shortName(name(row)), { 'data-key': `span ${span}` });
  };
  const columns = reportColumns(table).map((column) => {
    if (column.type === 'symbol') return { ...column, show: spanLink };
    if (column.type !== 'histogram') return column;
    return {
      ...column,
      type: 'graphic',
      title: 'Durations, by powers of two',
      show: (/** @type {any[]} */ row) => sparkBars(aligned(row)),
    };
  });
  /** @type {[string, number][]} */
  const marks = ['p50', 'p99'].map((mark) => [mark, fieldOf(table, `${mark}_ns`)(chosen)]);
  return [
    card('Spans', reportTable('spans', table, { columns, chosen, pageRows: 12 }), notesOf(report)),
    counts(chosen).length > 0 &&
      card(`Durations of ${shortName(name(chosen))}`, latencyPlot(aligned(chosen), leastNs, marks)),
  ];
}

/** @param {import('./data.js').Run} run */
export function spansSection(run) {
  const report = run.reports.spans;
  return [
    warningsOf(report),
    report.tables.rows.rows.length > 0 ? latencyCards(report) : notesOf(report),
    reportCard('Slowest', 'slowest-spans', report, 'slowest'),
    reportCard('Instants', 'instants', report, 'instants'),
    reportCard('Probes without a hit', 'silent-probes', report, 'never_fired'),
    perfettoNote(wholeScope(run)),
  ];
}
