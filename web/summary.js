// The section Summary, which sonde has written as HTML. This only adds links to it.
import { findFunction, page } from './data.js';
import { h, link } from './dom.js';

const writtenSummaries = [...document.querySelectorAll('.summary')];

/** @type {[string, string, string][]} each a table, the section that has more of it, and the link's text */
const SUMMARY_LINKS = [
  ['categories', 'categories', 'By process and thread'],
  ['rows', 'functions', 'All functions'],
];

/** @param {import('./data.js').Run} run */
export function summarySection(run) {
  const summary = /** @type {Element} */ (writtenSummaries[page.runs.indexOf(run)].cloneNode(true));
  const whole = { time: null, place: null };
  for (const row of summary.querySelectorAll('tr')) {
    const cell = row.querySelector('td.symbol');
    const id = cell
      ? findFunction(
          row.querySelector('.image')?.textContent ?? '',
          cell.getAttribute('title') ?? '',
        )
      : -1;
    if (id >= 0)
      cell?.replaceChildren(link({ ...whole, view: 'functions', function: id }, cell.textContent));
  }
  for (const [table, view, text] of SUMMARY_LINKS)
    summary
      .querySelector(`[data-table=${table}] h2`)
      ?.append(h('small', {}, link({ ...whole, view }, text)));
  return [summary];
}
