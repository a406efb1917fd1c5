// The section Summary, which sonde has written as HTML. This makes its tables live.
import { page } from './data.js';
import { h, link } from './dom.js';
import { reportColumns, reportTable } from './report.js';

const writtenSummaries = [...document.querySelectorAll('.summary')];

/** @type {[string, string, string][]} each a table, the section that has more of it, and the link's text */
const SUMMARY_LINKS = [
  ['categories', 'categories', 'By process and thread'],
  ['rows', 'functions', 'All functions'],
];

/** Names, then the percentage of each event, then the other figures.
 * @param {import('./data.js').ReportTable} table */
function summaryColumns(table) {
  const columns = reportColumns(table).map((column) => {
    const [key, event] = (column.key ?? '').split(/:(.*)/);
    if (!event) return column;
    return { ...column, above: null, title: { samples: undefined, percent: `${event} %` }[key] };
  });
  const isName = (/** @type {{type: string, key?: string}} */ { type, key }) =>
    type === 'symbol' || type === 'image' || key === 'name' || key === 'category';
  return [...columns.filter(isName), ...columns.filter((column) => !isName(column))];
}

/** @param {import('./data.js').Run} run */
export function summarySection(run) {
  const summary = /** @type {Element} */ (writtenSummaries[page.runs.indexOf(run)].cloneNode(true));
  for (const [name, table] of Object.entries(run.summary.tables)) {
    const written = summary.querySelector(`[data-table=${name}] .scroll`)?.parentElement;
    if (!written) continue;
    const options = {
      columns: summaryColumns(table),
      pageRows: written.querySelectorAll('tbody tr').length,
    };
    written.replaceChildren(
      written.children[0],
      reportTable(`summary-${name === 'rows' ? 'functions' : name}`, table, options),
    );
  }
  for (const [table, view, text] of SUMMARY_LINKS)
    summary
      .querySelector(`[data-table=${table}] h2`)
      ?.append(h('small', {}, link({ view, time: null, place: null }, text)));
  return [summary];
}
