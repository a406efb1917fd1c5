// What recording does to its target, and what the recorder withstands.
// SONDE_SOAK_SECONDS sets the length of the forking server's run; it is 600 by default.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {
  figure,
  have,
  heading,
  measure,
  quantile,
  root,
  run,
  scratchPath,
  sondePath,
} from './support.mjs';

const ROUNDS = 21;
const SPIN_SECONDS = '3';
const cores = String(os.cpus().length);
const [recording, load, gaps] = ['run.sonde', 'load', 'gaps'].map(scratchPath);
const record = [sondePath, 'record', '-q', '-o', recording];

/**
 * The percentages of a spinning job's time that went to gaps of up to 200 µs, and to longer ones.
 * @typedef {{brief: number, longer: number}} Gaps
 * @param {string[]} wrapper
 * @returns {Gaps}
 */
const gapsUnder = (wrapper) => JSON.parse(run([...wrapper, gaps, cores, SPIN_SECONDS]).stdout);

/**
 * Runs take turns, as the machine's speed drifts. Its noise only adds gaps, and by more than perf does,
 * so each side's lower quartile counts. perf without stacks shows the kernel's part.
 */
function disturbance() {
  heading(`Time taken from a job that spins on all ${cores} cores, lower quartiles of ${ROUNDS} rounds`);
  const perf = ['perf', 'record', '-q', '-N', '-F', '999', '-o', scratchPath('perf.data')];
  const rounds = Array.from({ length: ROUNDS }, () => [[], record, perf].map(gapsUnder));
  /** @param {keyof Gaps} kind */
  const added = (kind) => {
    const [alone, ...others] = [0, 1, 2].map((side) => quantile(rounds.map((runs) => runs[side][kind]), 0.25));
    return others.map((percent) => percent - alone);
  };
  const [brief, longer] = [added('brief'), added('longer')];
  figure("in gaps of up to 200 µs, at sonde's defaults", brief[0], '%');
  figure('  under perf without stacks', brief[1], '%');
  figure('  sonde takes', brief[0] / brief[1], 'times', { atMost: 1.4 });
  figure("in longer gaps, at sonde's defaults", longer[0], '%');
  figure('  under perf without stacks', longer[1], '%');
}

/** @param {string} title @param {string[]} words */
function strain(title, words) {
  heading(title);
  const { ownPeakBytes } = measure([...record, ...words]);
  const view = [sondePath, 'report', recording, '--view', 'images', '--format', 'json'];
  const { events, lost } = JSON.parse(run(view).stdout);
  figure('samples', events[0].samples, '');
  figure('lost', lost, '', { atMost: 0 });
  figure("the recorder's peak memory", ownPeakBytes / 1e6, 'MB', { atMost: 100 });
  figure('the recording', fs.statSync(recording).size / 1e6, 'MB');
}

if (have('gcc', 'perf')) {
  for (const program of [load, gaps])
    run(['gcc', '-O2', '-pthread', '-o', program, path.join(root, `workloads/${path.basename(program)}.c`)]);
  disturbance();
  strain('10 kHz on every core', ['-F', '10000', '--', load, 'work', cores, '20']);
  strain('1,000 threads at a time, that come and go', ['--', load, 'threads', '1000', '10']);
  const seconds = process.env.SONDE_SOAK_SECONDS ?? '600';
  strain(`A server that forks for each request, ${seconds} s`, ['--', load, 'forks', cores, seconds]);
}
