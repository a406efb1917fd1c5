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

const PAIRS = 60;
const cores = String(os.cpus().length);
const [recording, load] = ['run.sonde', 'load'].map(scratchPath);
const record = [sondePath, 'record', '-q', '-o', recording];

/** The job times itself, so that sonde's start and end are left out. @param {string[]} wrapper */
const jobSeconds = (wrapper) => Number(run([...wrapper, load, 'work', cores]).stdout);

/** Runs alternate with and without the recorder, as the machine's speed drifts. */
function slowdown() {
  heading(`A job on all ${cores} cores, ${PAIRS} pairs of runs`);
  const percents = Array.from({ length: PAIRS }, (_, pair) => {
    const first = jobSeconds(pair % 2 ? record : []);
    const second = jobSeconds(pair % 2 ? [] : record);
    return 100 * ((pair % 2 ? first / second : second / first) - 1);
  });
  figure('slowdown at the defaults, median', quantile(percents, 0.5), '%', { atMost: 3 });
  figure('lower quartile', quantile(percents, 0.25), '%');
  figure('upper quartile', quantile(percents, 0.75), '%');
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

if (have('gcc')) {
  run(['gcc', '-O2', '-pthread', '-o', load, path.join(root, 'workloads/load.c')]);
  slowdown();
  strain('10 kHz on every core', ['-F', '10000', '--', load, 'work', cores, '20']);
  strain('1,000 threads at a time, that come and go', ['--', load, 'threads', '1000', '10']);
  const seconds = process.env.SONDE_SOAK_SECONDS ?? '600';
  strain(`A server that forks for each request, ${seconds} s`, ['--', load, 'forks', cores, seconds]);
}
