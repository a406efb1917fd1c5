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

const ROUNDS = 60;
const cores = String(os.cpus().length);
const [recording, load] = ['run.sonde', 'load'].map(scratchPath);
const record = [sondePath, 'record', '-q', '-o', recording];

/** The job times itself, so that a recorder's start and end are left out. @param {string[]} wrapper */
const jobSeconds = (wrapper) => Number(run([...wrapper, load, 'work', cores, '2']).stdout);

/** Runs take turns, as the machine's speed drifts. perf without stacks shows the kernel's part. */
function slowdown() {
  heading(`A job on all ${cores} cores, ${ROUNDS} rounds`);
  const perf = ['perf', 'record', '-q', '-N', '-F', '999', '-o', scratchPath('perf.data')];
  const wrappers = [[], record, perf];
  const rounds = Array.from({ length: ROUNDS }, (_, round) => {
    const seconds = wrappers.map(() => 0);
    for (let turn = round; turn < round + wrappers.length; turn++)
      seconds[turn % wrappers.length] = jobSeconds(wrappers[turn % wrappers.length]);
    return seconds;
  });
  /** @param {string} label @param {number} index @param {number} [atMost] */
  const show = (label, index, atMost) => {
    const percents = rounds.map((seconds) => 100 * (seconds[index] / seconds[0] - 1));
    figure(`slowdown ${label}, median`, quantile(percents, 0.5), '%', { atMost });
    figure('  lower quartile', quantile(percents, 0.25), '%');
    figure('  upper quartile', quantile(percents, 0.75), '%');
  };
  show("at sonde's defaults", 1, 3);
  show('under perf without stacks', 2);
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
  run(['gcc', '-O2', '-pthread', '-o', load, path.join(root, 'workloads/load.c')]);
  slowdown();
  strain('10 kHz on every core', ['-F', '10000', '--', load, 'work', cores, '20']);
  strain('1,000 threads at a time, that come and go', ['--', load, 'threads', '1000', '10']);
  const seconds = process.env.SONDE_SOAK_SECONDS ?? '600';
  strain(`A server that forks for each request, ${seconds} s`, ['--', load, 'forks', cores, seconds]);
}
