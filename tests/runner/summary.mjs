// The end of a run: what failed and why, each reason to skip once, and the numbers.
import fs from 'node:fs';

/** @typedef {import('./programs.mjs').Result & {file: string, kind: string}} Result */

const expectedSkips = fs
  .readFileSync(new URL('../expected-skips.txt', import.meta.url), 'utf8')
  .split('\n')
  .map((line) => line.trim())
  .filter((line) => !line.startsWith('#'));

/** @param {Result} result */
const reasonOf = (result) => result.reason || 'no reason given';

/** @param {string} reason */
const isExpected = (reason) => expectedSkips.includes(reason);

/** @param {Result[]} results @param {Result['outcome']} outcome */
const having = (results, outcome) => results.filter((result) => result.outcome === outcome);

/** @param {Result[]} skipped */
function reasonLines(skipped) {
  return [...new Set(skipped.map(reasonOf))].sort().map((reason) => {
    const own = skipped.filter((result) => reasonOf(result) === reason);
    const suites = own.filter(({ suite }) => suite).length;
    const notes = [suites > 0 && `whole suites: ${suites}`, !isExpected(reason) && 'unexpected'];
    const note = notes.filter(Boolean).join('; ');
    return `${String(own.length).padStart(5)}  ${reason}${note && ` (${note})`}`;
  });
}

/** @param {Result} result */
function failureLines({ file, name, reason }) {
  const why = reason?.replace(/\s+/g, ' ').slice(0, 400);
  return [`  ${file}: ${name}`, ...(why ? [`    ${why}`] : [])];
}

/** @param {string} title @param {Result[]} results */
function countLine(title, results) {
  const counts = /** @type {const} */ (['passed', 'failed', 'skipped']).map(
    (outcome) => `${having(results, outcome).length} ${outcome}`,
  );
  return `${`${title}:`.padEnd(15)}${counts.join(', ')}`;
}

/** @param {string} title @param {string[]} lines */
const section = (title, lines) => (lines.length > 0 ? [title, ...lines, ''] : []);

/**
 * @param {Result[]} results
 * @param {boolean} strict whether an unexpected skip is a failure
 */
export function summarize(results, strict) {
  /** @type {Result[]} */
  const judged = results.map((result) =>
    strict && result.outcome === 'skipped' && !isExpected(reasonOf(result))
      ? { ...result, outcome: 'failed', reason: `unexpected skip: ${reasonOf(result)}` }
      : result,
  );
  const failures = section('Failed:', having(judged, 'failed').flatMap(failureLines));
  const kinds = [...new Set(judged.map(({ kind }) => kind))];
  const lines = [
    ...failures,
    ...section('Skipped:', reasonLines(having(judged, 'skipped'))),
    ...kinds.map((kind) => countLine(kind, judged.filter((result) => result.kind === kind))),
    countLine('Total', judged),
  ];
  return { text: lines.join('\n'), failures: failures.join('\n') };
}
