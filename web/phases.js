// The section Phases: the work before MPI calls, and OpenMP regions, by how even each is.
import { addTip, card, h, legend } from './dom.js';
import { mostOf } from './format.js';
import { fieldOf, notesOf, reportColumns, reportTable } from './report.js';

const PARTS = [
  ['var(--binary)', 'work'],
  ['var(--omp)', 'waiting for uneven work'],
  ['var(--mpi)', 'the runtime’s own cost'],
];

/** @param {import('./data.js').ReportTable} table @returns {import('./table.js').Column<any[]>} */
function timeBars(table) {
  const [seconds, work, waiting, imbalance] = ['', 'work_', 'waiting_', 'imbalance_'].map((part) =>
    fieldOf(table, `${part}seconds`),
  );
  const longest = mostOf(table.rows.map(seconds));
  /** @param {any[]} row */
  const show = (row) => {
    const parts = [work(row), imbalance(row) ?? 0, Math.max(waiting(row) - imbalance(row), 0)];
    const bar = h(
      'div',
      { class: 'stack', style: `width:${(160 * seconds(row)) / longest}px` },
      parts.map((part, i) =>
        h('i', { style: `width:${(100 * part) / seconds(row)}%;background:${PARTS[i][0]}` }),
      ),
    );
    addTip(bar, () => parts.map((part, i) => `${PARTS[i][1]}: ${part.toFixed(3)} s`));
    return bar;
  };
  return { title: 'Parts', type: 'graphic', value: seconds, show };
}

/** @param {import('./data.js').Run} run */
export function phasesSection(run) {
  const report = run.reports.phases;
  const whole = report.tables.rows;
  const kind = fieldOf(whole, 'kind');
  const columns = [...reportColumns(whole), timeBars(whole)];
  const entries = /** @type {[string, string][]} */ (PARTS);
  /** @param {string} title @param {string} name @param {any[][]} rows */
  const listCard = (title, name, rows) =>
    rows.length > 0 &&
    card(title, legend(entries), reportTable(name, { ...whole, rows }, { columns }), notesOf(report));
  const isMpi = (/** @type {any[]} */ row) => kind(row) === 'mpi';
  const regions = whole.rows.filter((row) => !isMpi(row));
  return [
    listCard('The work before each MPI call', 'phases', whole.rows.filter(isMpi)),
    listCard('OpenMP regions', 'regions', regions),
  ];
}
