// Runs one test file, of cmocka or of node:test, and gives the result of each of its tests.
// A file that cannot start, ends early, ends badly or holds no test gives a failure of its own.
import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/**
 * A skipped suite is one result, as its tests are never declared. `reason` is that of a skip or failure.
 * @typedef {{name: string, outcome: 'passed' | 'failed' | 'skipped', reason?: string, suite?: boolean}} Result
 */

/**
 * @param {Result[]} results
 * @param {boolean} finished whether the test framework reached its end
 * @param {string | number | null | undefined} ending an exit status, a signal or an error code
 * @returns {Result[]}
 */
function withEnding(results, finished, ending) {
  const how = typeof ending === 'string' ? ending : `status ${ending ?? 0}`;
  const anyFailed = results.some(({ outcome }) => outcome === 'failed');
  const fault =
    (!finished && (ending || results.length > 0) && `ended early with ${how}`) ||
    (ending && !anyFailed && `ended with ${how}`) ||
    (results.length === 0 && 'ran no tests');
  return fault ? [...results, { name: fault, outcome: 'failed' }] : results;
}

/** @type {Record<string, Result['outcome']>} */
const CMOCKA_OUTCOMES = { OK: 'passed', FAILED: 'failed', SKIPPED: 'skipped' };

/**
 * The reason for a skip is the last line that the test printed.
 * @param {string} output
 */
function parseCmocka(output) {
  /** @type {Result[]} */
  const results = [];
  const cases = /\[ RUN +\] (.+)\n((?:(?!\[ RUN ).*\n)*?).*\[ +(OK|FAILED|SKIPPED) +\] \1$/gm;
  for (const [, name, printed, word] of output.matchAll(cases))
    results.push({ name, outcome: CMOCKA_OUTCOMES[word], reason: printed.trim().split('\n').at(-1) });
  const announced = [...output.matchAll(/^\[=+\].* Running (\d+) test/gm)];
  const planned = announced.reduce((sum, [, count]) => sum + Number(count), 0);
  return { results, finished: announced.length > 0 && planned === results.length };
}

/**
 * Prints the program's output only if something failed.
 * @param {string} program
 * @returns {Promise<Result[]>}
 */
export function runCmocka(program) {
  const env = { ...process.env, CMOCKA_MESSAGE_OUTPUT: 'stdout' };
  const options = { cwd: path.dirname(program), env, maxBuffer: Infinity };
  return new Promise((resolve) => {
    execFile(program, options, (error, stdout, stderr) => {
      const { results, finished } = parseCmocka(stdout);
      const all = withEnding(results, finished, error?.signal ?? error?.code);
      if (all.some(({ outcome }) => outcome === 'failed'))
        console.log(`== ${program}\n${stdout}${stderr || (error?.message ?? '')}`);
      resolve(all);
    });
  });
}

/**
 * @param {string} file
 * @param {string[]} names of the only tests or suites to run
 * @returns {Result[]}
 */
export function runNode(file, names = []) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'sonde-results-'));
  const log = path.join(folder, 'results');
  fs.writeFileSync(log, '');
  const reporters = [
    ['spec', 'stdout'],
    [new URL('node-reporter.mjs', import.meta.url).href, log],
  ].flatMap(([name, to]) => [`--test-reporter=${name}`, `--test-reporter-destination=${to}`]);
  const patterns = names.map((name) => `--test-name-pattern=^${name.replace(/[^\w ]/g, '\\$&')}$`);
  // Under `node --test`, this variable would make the file report to that runner instead.
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const { status, signal } = spawnSync(process.execPath, [...reporters, ...patterns, file], {
    env,
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  const lines = fs.readFileSync(log, 'utf8').split('\n').slice(0, -1);
  fs.rmSync(folder, { recursive: true });
  const results = lines.map((line) => JSON.parse(line));
  const chosen = results.filter((result) => result && result.reason !== 'test name does not match pattern');
  return withEnding(chosen, results.at(-1) === null, signal ?? status);
}
