// What the benchmarks share: the workloads, the cost of a command, and figures beside their targets.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const buildDir = path.resolve(process.env.SONDE_BUILD ?? path.join(root, 'build'));
export const sondePath = path.join(buildDir, 'sonde');

/** The program built from tests/tools/NAME.c. @param {string} name */
export const toolPath = (name) => path.join(buildDir, 'tests', name);

/** Commands run in this folder, which is removed at the end. */
export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'sonde-bench-'));
fs.chmodSync(scratch, 0o755);
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));

/** @param {string} name */
export const scratchPath = (name) => path.join(scratch, name);

/**
 * @typedef {object} RunOptions
 * @property {Record<string, string>} [env] added to the environment
 * @property {boolean} [discard] send stdout to /dev/null, as a large output should be
 */

/**
 * Runs a command that must succeed.
 * @param {string[]} command
 * @param {RunOptions} [options]
 * @returns {{stdout: string, stderr: string}}
 */
export function run([program, ...args], { env, discard } = {}) {
  const result = spawnSync(program, args, {
    cwd: scratch,
    encoding: 'utf8',
    maxBuffer: 1 << 30,
    stdio: ['ignore', discard ? 'ignore' : 'pipe', 'pipe'],
    env: { ...process.env, ...env },
  });
  if (result.status !== 0)
    throw new Error(`${program} ${args.join(' ')} failed\n${result.error ?? result.stderr}`);
  return { stdout: result.stdout ?? '', stderr: result.stderr };
}

/**
 * @typedef {object} Cost
 * @property {number} wallSeconds
 * @property {number} cpuSeconds of the whole tree of processes
 * @property {number} ownCpuSeconds of the first process alone: a recorder without its target
 * @property {number} peakBytes of the largest process in the tree
 * @property {number} ownPeakBytes of the first process, as last seen; 0 if it was very short
 */

/**
 * Runs a command and gives its cost and its output.
 * @param {string[]} command
 * @param {RunOptions} [options]
 * @returns {Cost & {stdout: string, stderr: string}}
 */
export function measure(command, options) {
  const report = scratchPath('usage.json');
  const output = run([toolPath('usage'), report, ...command], options);
  return { ...JSON.parse(fs.readFileSync(report, 'utf8')), ...output };
}

/** @param {ReturnType<typeof measure>[]} costs */
const leastCpu = (costs) => costs.sort((a, b) => a.cpuSeconds - b.cpuSeconds)[0];

/**
 * The run with the least CPU time, which is the least disturbed.
 * @param {number} times
 * @param {string[]} command
 * @param {RunOptions} [options]
 */
export function measureBest(times, command, options) {
  return leastCpu(Array.from({ length: times }, () => measure(command, options)));
}

/**
 * The same for several commands, which take turns, so that a slow spell of the machine hits all.
 * @param {number} times
 * @param {string[][]} commands
 */
export function measureInTurns(times, commands) {
  const rounds = Array.from({ length: times }, () => commands.map((each) => measure(each, { discard: true })));
  return commands.map((_, index) => leastCpu(rounds.map((costs) => costs[index])));
}

/** @param {number[]} values @param {number} fraction 0.5 for the median */
export function quantile(values, fraction) {
  const sorted = [...values].sort((a, b) => a - b);
  const at = (sorted.length - 1) * fraction;
  return sorted[Math.floor(at)] + (at % 1) * (sorted[Math.ceil(at)] - sorted[Math.floor(at)]);
}

/** The bytes in a file, or in the files of a folder. @param {string} file @returns {number} */
export function sizeOf(file) {
  const status = fs.statSync(file);
  if (!status.isDirectory()) return status.size;
  return fs.readdirSync(file).reduce((sum, name) => sum + sizeOf(path.join(file, name)), 0);
}

/** Whether all these programs are installed. It says which are not. @param {string[]} programs */
export function have(...programs) {
  const missing = programs.filter(
    (program) => spawnSync('sh', ['-c', 'command -v "$0"', program]).status !== 0,
  );
  if (missing.length > 0) console.log(`  skipped: needs ${missing.join(', ')}`);
  return missing.length === 0;
}

/** Real programs to profile. Each takes a few seconds. */
export const workloads = {
  apache: {
    title: 'Apache + PHP',
    needs: ['/usr/sbin/apache2', 'ab'],
    command: [path.join(root, 'workloads/web/serve')],
  },
  compile: {
    title: 'g++',
    needs: ['g++'],
    command: ['g++', '-O2', '-c', path.join(root, 'workloads/compile.cc'), '-o', 'compile.o'],
  },
};

/** @param {string} title */
export const heading = (title) => console.log(`\n${title}`);

/**
 * Prints a figure. One that misses its target makes the benchmark's exit status 1.
 * @param {string} label
 * @param {number} value
 * @param {string} unit
 * @param {{atLeast?: number, atMost?: number}} [target]
 */
export function figure(label, value, unit, { atLeast, atMost } = {}) {
  const shown = value.toLocaleString('en', { maximumSignificantDigits: 3 });
  const met = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
  const bounds = [
    atLeast === undefined ? '' : `at least ${atLeast}`,
    atMost === undefined ? '' : `at most ${atMost}`,
  ].filter(Boolean);
  const verdict = bounds.length > 0 ? `${met ? 'meets' : 'MISSES'}: ${bounds.join(', ')}` : '';
  console.log(`  ${label.padEnd(52)}${shown.padStart(10)} ${unit.padEnd(8)}${verdict}`.trimEnd());
  if (!met) process.exitCode = 1;
}

/**
 * Prints how many times a peer's cost is sonde's.
 * @param {string} label
 * @param {number} peer
 * @param {number} sonde
 * @param {number} [atLeast]
 */
export const ratio = (label, peer, sonde, atLeast) =>
  figure(label, peer / sonde, 'times', { atLeast });
