// A table or tree that sorts, shows a page of rows at a time, and saves as CSV.
import { remember, setting } from './address.js';
import { saveCsv } from './csv.js';
import { h, refill } from './dom.js';
import { counted, formatBytes, formatInteger, formatNs, percentOf, shortName } from './format.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} [title] without one, it is only in CSV
 * @property {string} [key] its heading in CSV; without one, it is only on the page
 * @property {string} [id] names it in the address; else its key does, or its headings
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
 * @property {(row: Row) => boolean} isOpen
 * @property {(row: Row) => void} toggle
 * @property {(row: Row) => string | number} idOf
 * @property {(row: Row) => boolean} isGroup it only gathers rows, and is not saved
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} name of the file, and of the settings that hold the order and the rows on show
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {number} [pageRows]
 * @property {number} [cutRows] that the page lacks
 * @property {(string | false)[]} [omissions] sentences on other rows that are not among `rows`
 * @property {Row} [chosen] is on show wherever it falls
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

/** @template Row @param {Column<Row>} column */
const columnId = ({ id, key, above, title }) =>
  id ?? key ?? [above, title].filter(Boolean).join(' ');

/** @template Row @param {Column<Row>} column */
const isFigure = (column) => !WORD_TYPES.includes(column.type);

/** @template Row @param {Column<Row>} column @param {Row} row @param {number} fullBar */
function tableCell(column, row, fullBar) {
  const value = column.value(row);
  const text = () => (value === null ? '–' : (CELL_TEXTS[column.type] ?? String)(value));
  const cell = h('td', { class: column.type }, column.show ? column.show(row) : text());
  if (isFigure(column)) cell.classList.add('number');
  if (value === null ? cell.textContent === '–' : value === 0 && column.type !== 'int')
    cell.classList.add('faint');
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
  const step = key === 'ArrowDown' ? 'nextElementSibling' : 'previousElementSibling';
  const next = row?.[step]?.matches('.break') ? row[step][step] : row?.[step];
  const control = next?.querySelector(target.tagName) ?? next?.querySelector('a');
  if (!(control instanceof HTMLElement)) return;
  control.focus();
  event.preventDefault();
}

/** @template Row @param {TableOptions<Row>} options */
export function dataTable({
  name,
  columns,
  rows,
  pageRows = 100,
  cutRows = 0,
  omissions = [],
  chosen,
  tree,
}) {
  const shown = columns.filter((column) => column.title !== undefined);
  const element = h('div', { 'data-table': name, 'data-key': `table ${name}` });
  const fullBars = shown.map(({ type, value }) =>
    tree || type !== 'percent' ? 100 : rows.reduce((most, row) => Math.max(most, value(row)), 1),
  );
  const missing = [
    cutRows > 0 && `${formatInteger(cutRows)} further rows were left out of this page.`,
    ...omissions,
  ].filter(Boolean);

  /** 1 if the rows ascend by this column, -1 if they descend, else 0. @param {Column<Row>} column */
  function orderBy(column) {
    const order = setting(`sort-${name}`);
    return order === columnId(column) ? 1 : order === `-${columnId(column)}` ? -1 : 0;
  }

  /** @param {Row[]} list */
  function sorted(list) {
    const column = shown.find(orderBy);
    if (!column) return list;
    const sign = orderBy(column);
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
      const children = tree && (whole || tree.isOpen(row)) ? tree.children(row) : [];
      return [{ row, depth }, ...(children.length > 0 ? listRows(whole, children, depth + 1) : [])];
    });
  }

  /** @param {Column<Row>} column */
  function heading(column) {
    const [id, order] = [columnId(column), orderBy(column)];
    const onclick = () => {
      const first = isFigure(column) ? -1 : 1;
      const next = order === 0 ? first : order === first ? -first : 0;
      remember({ [`sort-${name}`]: next === 0 ? null : next < 0 ? `-${id}` : id });
      draw();
    };
    return h(
      'th',
      {
        class: isFigure(column) && 'number',
        scope: 'col',
        title: column.hint,
        'aria-sort': order !== 0 && (order > 0 ? 'ascending' : 'descending'),
      },
      column.title && h('button', { 'data-key': `sort ${id}`, onclick }, column.title),
    );
  }

  /** @param {Tree<Row>} branches @param {Row} row */
  function twisty({ children, isOpen, toggle, idOf }, row) {
    if (children(row).length === 0) return h('span', { class: 'twisty' });
    const onclick = () => {
      toggle(row);
      draw();
    };
    return h('button', {
      class: 'twisty',
      'aria-expanded': String(isOpen(row)),
      'aria-label': 'Show or hide its parts',
      'data-key': `twisty ${idOf(row)}`,
      onclick,
    });
  }

  /** @param {{row: Row, depth: number}} entry */
  function line({ row, depth }) {
    const cells = shown.map((column, i) => tableCell(column, row, fullBars[i]));
    if (tree) {
      cells[0].style.paddingLeft = `${depth * 14}px`;
      cells[0].prepend(twisty(tree, row));
    }
    return h('tr', { class: row === chosen && 'chosen' }, cells);
  }

  const savedRows = () => listRows(true).filter(({ row }) => !tree?.isGroup(row));

  /** The file's name says what its panel's label says. */
  function save() {
    const saved = columns.filter((column) => column.key);
    const lines = savedRows().map(({ row }) => saved.map((column) => column.value(row)));
    const scope = element.closest('[data-scope]')?.getAttribute('data-scope');
    saveCsv(scope ? `${name} (${scope})` : name, [saved.map((column) => column.key), ...lines]);
  }

  /** @param {number} count @param {number} total */
  function footer(count, total) {
    const showMore = () => {
      remember({ [`rows-${name}`]: count + Math.max(count, 200) });
      draw();
    };
    const status = [
      total === 0 && missing.length === 0 && 'There are none.',
      count < total && `${formatInteger(count)} of ${formatInteger(total)} rows.`,
      ...missing,
    ];
    const what = missing.length > 0 ? `only ${counted(savedRows().length, 'row')} ` : '';
    return h(
      'div',
      { class: 'footer' },
      h('span', {}, status.filter(Boolean).join(' ')),
      count < total && h('button', { 'data-key': 'more', onclick: showMore }, 'Show more'),
      total > 0 && h('button', { class: 'save', onclick: save }, `Save ${what}as CSV`),
    );
  }

  function draw() {
    const all = listRows(false);
    const some = all.slice(0, Math.max(Number(setting(`rows-${name}`)) || 0, pageRows));
    const lines = some.map(line);
    const chosenAt = all.findIndex(({ row }) => row === chosen);
    if (chosenAt > some.length)
      lines.push(
        h(
          'tr',
          { class: 'break' },
          h('td', { colspan: shown.length }, `⋯ ${counted(chosenAt - some.length, 'row')}`),
        ),
      );
    if (chosenAt >= some.length) lines.push(line(all[chosenAt]));
    const scrolled = element.querySelector('.scroll')?.scrollLeft;
    refill(element, () => [
      h(
        'div',
        { class: 'scroll' },
        h(
          'table',
          {},
          h('thead', {}, groupHeadings(shown), h('tr', {}, shown.map(heading))),
          h('tbody', { onkeydown: stepThroughRows }, lines),
        ),
      ),
      footer(some.length, all.length),
    ]);
    if (scrolled) element.querySelector('.scroll')?.scrollTo(scrolled, 0);
  }

  draw();
  return element;
}
