// The section Libraries: all that were loaded, sampled or not.
import { page } from './data.js';
import { card, note } from './dom.js';
import { percentOf, sumOf } from './format.js';
import { namesIn } from './names.js';
import { fieldOf, notesOf } from './report.js';
import { calledPath, ownSums, wholeScope } from './samples.js';
import { dataTable } from './table.js';

/** By image: the categories that its samples count for in all runs, as text. */
function countedCategories() {
  /** @type {Map<string, number[]>} */
  const sums = new Map();
  for (const run of page.runs) {
    if (run.timeSeries === undefined) continue;
    const { image } = namesIn(run);
    ownSums(wholeScope(run), run.timeSeries).weights.forEach((weight, path) => {
      if (!weight) return;
      const name = image[page.paths.function[calledPath[path]]];
      const weights = sums.get(name) ?? page.categories.map(() => 0);
      weights[page.paths.category[path]] += weight;
      sums.set(name, weights);
    });
  }
  return (/** @type {string} */ image) => {
    const weights = sums.get(image) ?? [];
    return weights
      .map((weight, category) => ({ percent: percentOf(weight, sumOf(weights)), category }))
      .filter(({ percent }) => percent >= 1)
      .sort((a, b) => b.percent - a.percent)
      .map(({ percent, category }) => `${page.categories[category].name} ${percent.toFixed(0)} %`)
      .join(', ');
  };
}

export function librariesSection() {
  const categoriesOf = countedCategories();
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
      title: 'Samples count for',
      type: 'text',
      value: (row) => categoriesOf(fieldOf(table, 'image')(row)),
    },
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
      note(
        'In Categories, a sample may count for another category than its library: for what the function does, or for its caller.',
      ),
      notesOf(report),
    ),
  ];
}
