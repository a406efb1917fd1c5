// The speed-up that sonde predicts for even work, against what even work then gains by the program's own clock.
import path from 'node:path';
import { figure, have, heading, root, run, scratchPath, sondePath } from './support.mjs';

const ROUNDS = 2;
const mpirun = ['mpirun.openmpi', '--allow-run-as-root', '-n', '2'];
let serial = 0;

/**
 * @typedef {object} Job
 * @property {string[]} launcher
 * @property {string[]} uneven
 * @property {string[]} even
 * @property {RegExp} clock finds the seconds in its output
 * @property {number} tolerance in percent
 * @property {Record<string, string>} [env]
 */

/** @param {string} title @param {Job} job */
function compare(title, { launcher, uneven, even, clock, tolerance, env }) {
  const seconds = (/** @type {string[]} */ command) =>
    Number(run([...launcher, ...command], { env }).stdout.match(clock)?.[1]);
  const least = (/** @type {string[]} */ command) =>
    Math.min(...Array.from({ length: ROUNDS }, () => seconds(command)));
  const input = scratchPath(`run-${++serial}`);
  const recorded = seconds([sondePath, 'record', '-o', input, '--', ...uneven]);
  const measured = Math.min(recorded, seconds(uneven)) / least(even);
  const { speedups } = JSON.parse(run([sondePath, 'report', input, '--format', 'json']).stdout);
  heading(title);
  figure('predicted gain of even work', speedups.perfect_balance, 'times');
  figure('measured gain', measured, 'times');
  figure('error', 100 * Math.abs(speedups.perfect_balance / measured - 1), '%', {
    atMost: tolerance,
  });
  figure('predicted gain of free runtimes', speedups.perfect_runtimes, 'times');
}

/** @param {string} compiler @param {string[]} flags @param {number} steps of 1 second in all */
function phasesJob(compiler, flags, steps) {
  const program = scratchPath(`phases-${++serial}`);
  const source = path.join(root, 'tests/programs/phases.c');
  run([compiler, '-O2', '-g', '-o', program, source, ...flags]);
  const command = (/** @type {number[]} */ ...shares) => [
    program,
    `${steps}`,
    ...shares.map((share) => `${(1000 * share) / steps}`),
  ];
  return {
    uneven: command(0.5, 0.125),
    even: command(0.3125, 0.3125),
    clock: /^([\d.]+)$/m,
    tolerance: 10,
  };
}

if (have('mpicc.openmpi', mpirun[0]))
  for (const steps of [5, 700])
    compare(`Two ranks, ${steps} steps`, {
      ...phasesJob('mpicc.openmpi', [], steps),
      launcher: mpirun,
    });

for (const [compiler, policy, steps] of /** @type {const} */ ([
  ['gcc', 'active', 700],
  ['gcc', 'passive', 5],
  ['clang', 'active', 5],
  ['clang', 'passive', 700],
]))
  if (have(compiler))
    compare(`Two threads, ${steps} steps, ${compiler}, ${policy} waits`, {
      ...phasesJob(compiler, ['-fopenmp'], steps),
      launcher: [],
      env: { OMP_NUM_THREADS: '2', OMP_WAIT_POLICY: policy, OMP_PROC_BIND: 'true' },
    });

if (have('lmp', mpirun[0])) {
  const lammps = ['lmp', '-log', 'none', '-in', path.join(root, 'workloads/hpc/half_box.lmp')];
  compare('LAMMPS on two ranks, with half of the box empty', {
    launcher: mpirun,
    uneven: lammps,
    even: [...lammps, '-var', 'balance', 'yes'],
    clock: /Loop time of ([\d.]+)/,
    tolerance: 15,
  });
}
