// The section Libraries: all that were loaded, sampled or not.
import { page } from './data.js';
import { card } from './dom.js';
import { fieldOf, notesOf } from './report.js';
import { dataTable } from './table.js';

export function librariesSection() {
  const report = page.reports.libraries;
  const table = report.tables.rows;
  /** @type {import('./table.js').Column<any[]>[]} */
  const shares = page.runs.map(({ label }, run) => {
    const [loaded, sampled, percent] = ['loaded', 'sampled', 'percent'].map((key) =>
      fieldOf(table, key, run),
    );
    return {
      title: page.runs.length > 1 ? `${label} %` : 'Self %',
      key: `percent:${label}`,
      type: 'percent',
      value: (row) => (loaded(row) ? percent(row) : null),
      show: (row) =>
        sampled(row) ? percent(row).toFixed(2) : loaded(row) ? 'no samples' : 'not loaded',
    };
  });
  const most = (/** @type {any[]} */ row) =>
    Math.max(...shares.map(({ value }) => value(row) ?? 0));
  /** @type {import('./table.js').Column<any[]>[]} */
  const columns = [
    { title: 'Library', key: 'image', type: 'text', value: fieldOf(table, 'image') },
    { title: 'Category', key: 'category', type: 'text', value: fieldOf(table, 'category') },
    ...shares,
    {
      title: 'Path',
      key: 'path',
      type: 'symbol',
      value: fieldOf(table, 'path'),
      show: fieldOf(table, 'path'),
    },
  ];
  const rows = [...table.rows].sort((a, b) => most(b) - most(a));
  return [
    card(
      'Libraries',
      dataTable({ name: 'libraries', columns, rows, cutRows: table.cutRows }),
      notesOf(report),
    ),
  ];
}
