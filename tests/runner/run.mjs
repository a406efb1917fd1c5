// Runs tests against the build in $SONDE_BUILD, or in build/. scripts/test installs and builds first.
// Usage: node tests/runner/run.mjs [--strict] [NAME|FILE|FOLDER...]
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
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

const words = process.argv.slice(2).filter((word) => word !== '--strict');
const files = [...new Set((words.length > 0 ? words : defaultFolders).flatMap(choose))];

/** @type {import('./summary.mjs').Result[]} */
const results = [];

/** @param {string} kind @param {string} file @param {import('./programs.mjs').Result[]} own */
const add = (kind, file, own) =>
  results.push(...own.map((result) => ({ ...result, kind, file: path.relative('', file) })));

const units = files.filter((file) => file.endsWith('.c')).values();
await Promise.all(
  Array.from({ length: os.availableParallelism() }, async () => {
    for (const file of units)
      add('Unit tests', file, await runCmocka(path.join(build, 'tests', path.basename(file, '.c'))));
  }),
);

// One file at a time, as they measure real programs.
for (const file of files.filter((each) => each.endsWith('.mjs'))) {
  console.log(`== ${path.relative('', file)}`);
  add('Command tests', file, runNode(file));
}

const { text, passed } = summarize(results, process.argv.includes('--strict'));
console.log(`\n${text}`);
process.exitCode = passed ? 0 : 1;
