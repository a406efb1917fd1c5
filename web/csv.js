// Saving a table as CSV, by the rules of `sonde report --format csv`.
import { h } from './dom.js';

/** Text that a spreadsheet would take for a formula gets an apostrophe. @param {unknown} value */
function csvField(value) {
  if (Array.isArray(value)) return value.join(' ');
  if (typeof value !== 'string') return String(value ?? '');
  const text = value.replaceAll(/\p{Cc}/gu, '?').replace(/^ *[=+\-@]/, "'$&");
  return /[,;"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {string} name @param {unknown[][]} lines */
export function saveCsv(name, lines) {
  const text = lines.map((line) => `${line.map(csvField).join(',')}\n`).join('');
  const href = URL.createObjectURL(new Blob([text], { type: 'text/csv' }));
  h('a', { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}
