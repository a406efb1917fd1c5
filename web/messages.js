// The section Messages: who sent how much to whom, and the MPI calls that did it.
import { addTip, card, choice, chosenAmong, note, svg, toolbar } from './dom.js';
import { counted, formatBytes, formatInteger, mostOf, sumOf } from './format.js';
import { sparkBars } from './plot.js';
import { fieldOf, hasRows, notesOf, reportCard, reportColumns, reportTable, warningsOf } from './report.js';

const MATRIX_MARGIN = 56;
const MATRIX_SIZE = 576;

/** Senders go down and receivers across. The shade follows the logarithm, so that light traffic shows.
 * @param {import('./data.js').ReportTable} matrix @param {string} measure */
function matrixPlot(matrix, measure) {
  const [first, last] = ['first_rank', 'last_rank'].map((key) => matrix.rows.map(fieldOf(matrix, key)));
  /** @type {number[][][]} */
  const [bytes, messages] = ['bytes', 'messages'].map((key) => matrix.rows.map(fieldOf(matrix, key)));
  const shown = measure === 'bytes' ? bytes : messages;
  const most = mostOf(shown.flat());
  const side = Math.min(MATRIX_SIZE / first.length, 48);
  const size = MATRIX_MARGIN + side * first.length;
  const at = (/** @type {number} */ index) => MATRIX_MARGIN + index * side;
  const ranks = (/** @type {number} */ i) => (first[i] === last[i] ? `rank ${first[i]}` : `ranks ${first[i]}–${last[i]}`);
  const cells = shown.flatMap((row, from) =>
    row.flatMap((value, to) => {
      if (!messages[from][to]) return [];
      const shade = Math.max(1 + Math.log10(value / most || 0) / 4, 0.08);
      const cell = svg('rect', { class: 'bar', x: at(to), y: at(from), width: side - 0.5, height: side - 0.5, 'fill-opacity': shade });
      addTip(cell, () => [`${ranks(from)} to ${ranks(to)}`, `${formatBytes(bytes[from][to])} in ${counted(messages[from][to], 'message')}`]);
      return [cell];
    }),
  );
  const labels = first.flatMap((rank, i) =>
    i % Math.ceil(first.length / 8)
      ? []
      : [
          svg('text', { x: at(i + 0.5), y: MATRIX_MARGIN - 6, 'text-anchor': 'middle' }, String(rank)),
          svg('text', { x: MATRIX_MARGIN - 6, y: at(i + 0.5) + 4, 'text-anchor': 'end' }, String(rank)),
        ],
  );
  return [
    svg(
      'svg',
      { class: 'plot', viewBox: `0 0 ${size + 12} ${size + 2}`, style: `max-width:${size + 12}px`, role: 'img', 'aria-label': `${measure} between ranks` },
      svg('rect', { class: 'grid', fill: 'none', x: at(0), y: at(0), width: size - at(0), height: size - at(0) }),
      svg('text', { x: (size + MATRIX_MARGIN) / 2, y: 26, 'text-anchor': 'middle' }, 'to rank'),
      svg('text', { transform: `translate(12 ${(size + MATRIX_MARGIN) / 2}) rotate(-90)`, 'text-anchor': 'middle' }, 'from rank'),
      labels,
      cells,
    ),
    note(
      last[0] > 0 && `Each cell sums blocks of ${last[0] + 1} ranks. `,
      `The darkest holds ${measure === 'bytes' ? formatBytes(most) : formatInteger(most)}; shades are logarithmic. `,
      `In all, ${formatBytes(sumOf(bytes.flat()))} in ${counted(sumOf(messages.flat()), 'message')}; collectives are not among them.`,
    ),
  ];
}

/** @param {string} name @param {import('./data.js').ReportTable} table */
function callTable(name, table) {
  const columns = reportColumns(table).map((column) =>
    column.type === 'histogram'
      ? { ...column, type: 'graphic', show: (/** @type {any[]} */ row) => sparkBars(fieldOf(table, 'sizes')(row)) }
      : column,
  );
  return reportTable(name, table, { columns });
}

/** @param {import('./data.js').Run} run */
export function messagesSection(run) {
  const report = run.reports.mpi;
  const measures = ['bytes', 'messages'];
  const measure = chosenAmong('traffic', measures);
  return [
    warningsOf(report),
    hasRows(report, 'matrix') &&
      card('Point-to-point traffic, over the whole run', toolbar(choice('Shade by', 'traffic', measures, measure)), matrixPlot(report.tables.matrix, measure)),
    card('MPI calls of all ranks, over the whole run', callTable('mpi-calls', report.tables.rows), notesOf(report)),
    hasRows(report, 'sites') && card('Call sites', callTable('mpi-sites', report.tables.sites)),
    reportCard('Pairs of ranks', 'mpi-pairs', report, 'pairs'),
  ];
}
