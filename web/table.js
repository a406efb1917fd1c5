// A table or tree that sorts, shows a page of rows at a time, and saves as CSV.
import { remember, setting } from './address.js';
import { saveCsv } from './csv.js';
import { h, refill } from './dom.js';
import { formatBytes, formatInteger, formatNs, percentOf, shortName } from './format.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} [title] without one, it is only in CSV
 * @property {string} [key] its heading in CSV; without one, it is only on the page
 * @property {string | null} [above] a heading over neighbours that share it
 * @property {string} type a key of CELL_TEXTS, or the class of cells that show their value
 * @property {(row: Row) => any} value to sort by and to save
 * @property {(row: Row) => import('./dom.js').Child} [show]
 * @property {string} [color] of a percentage's bar
 * @property {string} [hint]
 */

/**
 * @template Row
 * @typedef {object} Tree
 * @property {(row: Row) => Row[]} children
 * @property {Set<Row>} open
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} name of the file, and of the setting that holds the order
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {number} [pageRows]
 * @property {number} [cutRows] that the page lacks
 * @property {Row} [chosen]
 * @property {Tree<Row>} [tree]
 */

/** @type {Record<string, (value: any) => string>} */
const CELL_TEXTS = {
  symbol: shortName,
  count: formatInteger,
  ns: formatNs,
  bytes: formatBytes,
  bool: (value) => (value ? 'yes' : 'no'),
  real: (value) => value.toFixed(2),
  percent: (value) => value.toFixed(2),
  seconds: (value) => value.toFixed(3),
};
const WORD_TYPES = ['text', 'symbol', 'image', 'bool', 'graphic'];
const naturalOrder = new Intl.Collator('en', { numeric: true }).compare;

/** How many rows each table has been made to show. @type {Map<string, number>} */
const shownRows = new Map();

/** @template Row @param {Column<Row>} column */
const isFigure = (column) => !WORD_TYPES.includes(column.type);

/** @template Row @param {Column<Row>} column @param {Row} row @param {number} fullBar */
function tableCell(column, row, fullBar) {
  const value = column.value(row);
  const text = () => (value === null ? '–' : (CELL_TEXTS[column.type] ?? String)(value));
  const cell = h('td', { class: column.type }, column.show ? column.show(row) : text());
  if (isFigure(column)) cell.classList.add('number');
  if (value === null || (value === 0 && column.type !== 'int')) cell.classList.add('faint');
  if (column.type === 'symbol' || column.type === 'image') cell.title = value ?? '';
  if (column.type === 'percent')
    cell.style.setProperty('--share', percentOf(value ?? 0, fullBar).toFixed(1));
  if (column.color) cell.style.setProperty('--bar', column.color);
  return cell;
}

/** @template Row @param {Column<Row>[]} columns */
function groupHeadings(columns) {
  if (!columns.some((column) => column.above)) return null;
  const line = h('tr', { class: 'groups' });
  columns.forEach(({ above }, i) => {
    if (i > 0 && above === columns[i - 1].above) line.cells[line.cells.length - 1].colSpan++;
    else line.append(h('th', { scope: 'colgroup' }, above && h('span', {}, above)));
  });
  return line;
}

/** The arrow keys go to the same control in the next row or the one before. @param {KeyboardEvent} event */
function stepThroughRows(event) {
  const { target, key } = event;
  if (!(target instanceof Element) || (key !== 'ArrowDown' && key !== 'ArrowUp')) return;
  const row = target.closest('tr');
  const next = key === 'ArrowDown' ? row?.nextElementSibling : row?.previousElementSibling;
  const control = next?.querySelector(target.tagName) ?? next?.querySelector('a');
  if (!(control instanceof HTMLElement)) return;
  control.focus();
  event.preventDefault();
}

/** @template Row @param {TableOptions<Row>} options */
export function dataTable({ name, columns, rows, pageRows = 100, cutRows = 0, chosen, tree }) {
  const shown = columns.filter((column) => column.title !== undefined);
  const element = h('div', { 'data-table': name });
  const fullBars = shown.map(({ type, value }) =>
    tree || type !== 'percent' ? 100 : rows.reduce((most, row) => Math.max(most, value(row)), 1),
  );
  /** The column counted from 1, and negative when it descends. */
  const order = () => Number(setting(`sort-${name}`));

  /** @param {Row[]} list */
  function sorted(list) {
    const column = shown[Math.abs(order()) - 1];
    if (!column) return list;
    const sign = Math.sign(order());
    /** @type {(a: any, b: any) => number} */
    const compare = (a, b) => (typeof a === 'string' ? naturalOrder(a, b) : a - b);
    return list
      .map((row) => ({ row, value: column.value(row) }))
      .sort(({ value: a }, { value: b }) =>
        a === null || b === null ? Number(a === null) - Number(b === null) : sign * compare(a, b),
      )
      .map(({ row }) => row);
  }

  /** @param {boolean} whole @returns {{row: Row, depth: number}[]} */
  function listRows(whole, list = rows, depth = 0) {
    return sorted(list).flatMap((row) => {
      const children = tree && (whole || tree.open.has(row)) ? tree.children(row) : [];
      return [{ row, depth }, ...(children.length > 0 ? listRows(whole, children, depth + 1) : [])];
    });
  }

  /** @param {Column<Row>} column @param {number} index */
  function heading(column, index) {
    const isSorted = Math.abs(order()) === index + 1;
    const onclick = () => {
      const first = isFigure(column) ? -(index + 1) : index + 1;
      remember({ [`sort-${name}`]: !isSorted ? first : order() === first ? -first : null });
      draw();
    };
    return h(
      'th',
      {
        class: isFigure(column) && 'number',
        scope: 'col',
        title: column.hint,
        'aria-sort': isSorted && (order() > 0 ? 'ascending' : 'descending'),
      },
      column.title && h('button', { 'data-key': `${name} sort ${index}`, onclick }, column.title),
    );
  }

  /** @param {Tree<Row>} branches @param {Row} row @param {number} index */
  function twisty({ open, children }, row, index) {
    if (children(row).length === 0) return h('span', { class: 'twisty' });
    const onclick = () => {
      if (!open.delete(row)) open.add(row);
      draw();
    };
    return h('button', {
      class: 'twisty',
      'aria-expanded': String(open.has(row)),
      'aria-label': 'Show or hide its parts',
      'data-key': `${name} twisty ${index}`,
      onclick,
    });
  }

  /** @param {{row: Row, depth: number}} entry @param {number} index */
  function line({ row, depth }, index) {
    const cells = shown.map((column, i) => tableCell(column, row, fullBars[i]));
    if (tree) {
      cells[0].style.paddingLeft = `${depth * 14}px`;
      cells[0].prepend(twisty(tree, row, index));
    }
    return h('tr', { class: row === chosen && 'chosen' }, cells);
  }

  function save() {
    const saved = columns.filter((column) => column.key);
    const lines = listRows(true).map(({ row }) => saved.map((column) => column.value(row)));
    saveCsv(name, [saved.map((column) => column.key), ...lines]);
  }

  /** @param {number} count @param {number} total */
  function footer(count, total) {
    const showMore = () => {
      shownRows.set(name, count + Math.max(count, 200));
      draw();
    };
    const status = [
      total === 0 && 'Nothing matches.',
      count < total && `${formatInteger(count)} of ${formatInteger(total)} rows.`,
      cutRows > 0 && `${formatInteger(cutRows)} further rows were left out of this page.`,
    ];
    return h(
      'div',
      { class: 'footer' },
      h('span', {}, status.filter(Boolean).join(' ')),
      count < total && h('button', { 'data-key': `${name} more`, onclick: showMore }, 'Show more'),
      h('button', { class: 'save', onclick: save }, 'Save as CSV'),
    );
  }

  function draw() {
    const all = listRows(false);
    const some = all.slice(0, shownRows.get(name) ?? pageRows);
    const scrolled = element.querySelector('.scroll')?.scrollLeft;
    refill(element, () => [
      h(
        'div',
        { class: 'scroll' },
        h(
          'table',
          {},
          h('thead', {}, groupHeadings(shown), h('tr', {}, shown.map(heading))),
          h('tbody', { onkeydown: stepThroughRows }, some.map(line)),
        ),
      ),
      footer(some.length, all.length),
    ]);
    if (scrolled) element.querySelector('.scroll')?.scrollTo(scrolled, 0);
  }

  draw();
  return element;
}
