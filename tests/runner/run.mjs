// Runs tests against the build in $SONDE_BUILD, or in build/. scripts/test installs and builds first.
// Usage: node tests/runner/run.mjs [--strict] [--guest] [NAME|FILE|FOLDER...]
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { isForGuest, runInGuest } from './guest.mjs';
import { runCmocka, runNode } from './programs.mjs';
import { summarize } from './summary.mjs';

const root = fileURLToPath(new URL('../..', import.meta.url));
const build = path.resolve(process.env.SONDE_BUILD ?? path.join(root, 'build'));
const defaultFolders = ['tests/unit', 'tests/cli'].map((folder) => path.join(root, folder));

/**
 * The NAME of test_NAME.c or NAME.test.mjs.
 * @param {string} file
 */
const nameOf = (file) => path.basename(file).match(/^test_(.+)\.c$|^(.+)\.test\.mjs$/)?.slice(1).join('');

/** @param {string} folder */
const testsIn = (folder) =>
  fs.readdirSync(folder).sort().filter(nameOf).map((name) => path.resolve(folder, name));

/** @param {string} word */
function choose(word) {
  const named = defaultFolders.flatMap(testsIn).filter((file) => nameOf(file) === word);
  if (named.length > 0) return named;
  const found = fs.statSync(word, { throwIfNoEntry: false });
  const files = found?.isDirectory() ? testsIn(word) : [path.resolve(word)].filter(nameOf);
  if (found && files.length > 0) return files;
  console.error(`"${word}" names no test. Give the NAME of test_NAME.c or NAME.test.mjs, a file or a folder.`);
  return process.exit(2);
}

// An ordinary user can put nothing into the kernel.
const usesGuest = process.argv.includes('--guest') && process.getuid?.() === 0;
if (usesGuest && !process.env.SONDE_SPARE_KERNEL) {
  const env = { ...process.env, SONDE_SPARE_KERNEL: '1' };
  const { status, error } = spawnSync(path.join(build, 'tests/without_bpf'), process.argv, { env, stdio: 'inherit' });
  if (error) throw error;
  process.exit(status ?? 1);
}

const words = process.argv.slice(2).filter((word) => word !== '--strict' && word !== '--guest');
const files = [...new Set((words.length > 0 ? words : defaultFolders).flatMap(choose))];

/** @type {import('./summary.mjs').Result[]} */
const results = [];

/** @type {(import('./guest.mjs').Wanted & {file: string})[]} */
const forGuest = [];

/** @param {string} file */
const programOf = (file) => (file.endsWith('.c') ? path.join(build, 'tests', path.basename(file, '.c')) : file);

/** @param {string} file @param {import('./programs.mjs').Result[]} own */
function add(file, own) {
  const kind = file.endsWith('.c') ? 'Unit tests' : 'Command tests';
  results.push(...own.map((result) => ({ ...result, kind, file: path.relative('', file) })));
}

/** @param {string} file @param {import('./programs.mjs').Result[]} own */
function addOrDefer(file, own) {
  const deferred = usesGuest ? own.filter(isForGuest) : [];
  if (deferred.length > 0) forGuest.push({ file, program: programOf(file), names: deferred.map(({ name }) => name) });
  add(file, own.filter((result) => !deferred.includes(result)));
}

const units = files.filter((file) => file.endsWith('.c')).values();
await Promise.all(
  Array.from({ length: os.availableParallelism() }, async () => {
    for (const file of units) addOrDefer(file, await runCmocka(programOf(file)));
  }),
);

// One file at a time, as they measure real programs.
for (const file of files.filter((each) => each.endsWith('.mjs'))) {
  console.log(`== ${path.relative('', file)}`);
  addOrDefer(file, runNode(file));
}
if (forGuest.length > 0) runInGuest(forGuest, build).forEach((own, at) => add(forGuest[at].file, own));

const { text, failures } = summarize(results, process.argv.includes('--strict'));
console.log(`\n${text}`);
if (process.env.SONDE_FAILURES) fs.appendFileSync(process.env.SONDE_FAILURES, failures);
process.exitCode = failures ? 1 : 0;
