// The tables and remarks of sonde's views.
import { card, note, warning } from './dom.js';
import { shortName } from './format.js';
import { wholeRunLink } from './function_links.js';
import { findFunction } from './names.js';
import { dataTable } from './table.js';

/** @typedef {import('./data.js').ReportTable} Tabular */

/** Reads a row's cell by its column's key. Of several columns with one key, it takes the `nth`.
 * @param {Tabular} table @param {string} key */
export function fieldOf(table, key, nth = 0) {
  const column = table.columns.filter((other) => other.key === key)[nth];
  const index = table.columns.indexOf(column);
  return (/** @type {any[]} */ row) => row[index];
}

/** @param {string} text */
const capitalized = (text) =>
  /^p\d/.test(text) ? text : text.replace(/^./, (c) => c.toUpperCase());

/** A link to a function if the page has it, else its name. @param {string} image @param {string | null} name */
export function functionOrName(image, name) {
  const id = name === null ? -1 : findFunction(image, name);
  return (id >= 0 && wholeRunLink(id)) || shortName(name ?? '');
}

/** The names of functions come first. @param {Tabular} table */
export function reportColumns(table) {
  const image = fieldOf(table, 'image');
  const columns = table.columns.map((source, index) => {
    /** @type {import('./table.js').Column<any[]>} */
    const column = {
      title: source.shown
        ? capitalized(source.title === 'symbol' ? 'function' : source.title)
        : undefined,
      key: source.saved ? [source.key, source.member].filter(Boolean).join(':') : undefined,
      above: source.above,
      type: source.key === 'image' || source.title === 'image' ? 'image' : source.type,
      value: (row) => row[index],
    };
    if (source.type === 'symbol') column.show = (row) => functionOrName(image(row), row[index]);
    else if (source.quiet && source.type === 'text') column.show = (row) => row[index];
    return column;
  });
  // A wait's place is a sentence about its stack, and stays last.
  if (table.columns.some(({ key, type }) => type === 'symbol' && key === 'place')) return columns;
  /** @param {{type: string, key?: string}} column */
  const rank = ({ type, key }) =>
    type === 'symbol' || key === 'call' ? 0 : type === 'image' ? 1 : 2;
  return columns.sort((a, b) => rank(a) - rank(b));
}

/**
 * @param {string} name @param {Tabular} table
 * @param {Partial<import('./table.js').TableOptions<any[]>>} [options]
 */
export const reportTable = (name, table, options) =>
  dataTable({
    name,
    columns: reportColumns(table),
    rows: table.rows,
    cutRows: table.cutRows,
    pageRows: 20,
    ...options,
  });

/** @param {import('./data.js').Report | undefined} report */
export const hasRows = (report, key = 'rows') => Boolean(report?.tables[key]?.rows.length);

/** @param {import('./data.js').Report} report */
export const warningsOf = (report) => report.warnings.map(warning);

/** @param {import('./data.js').Report} report */
export const notesOf = (report) => report.notes.map((text) => note(text));

/** A card for a table of a report, if it has rows. The table "rows" takes the report's notes.
 * @param {string} title @param {string} name @param {import('./data.js').Report | undefined} report */
export function reportCard(title, name, report, key = 'rows') {
  if (!report || !hasRows(report, key)) return null;
  return card(title, reportTable(name, report.tables[key]), key === 'rows' && notesOf(report));
}
