// The guest's checks of hardware counters, on this machine's own PMU if it has one.
import assert from 'node:assert/strict';
import test from 'node:test';
import { compile, needs, needsSampling, record, run, scratchPath } from '../cli/support.mjs';
import { assertCounted, rowOf } from './counters.mjs';

// perf is asked, so that a fault in sonde cannot pass for a missing PMU.
const needsEvents = (events) =>
  needsSampling ||
  needs('perf') ||
  (run('perf', ['record', '-N', '-e', events, '-o', scratchPath('try.data'), '--', 'true']).status !== 0 &&
    `needs a PMU that samples ${events}`);

const rounds = 200_000_000;
const pair = 'cycles:u,instructions:u';
const withMisses = `${pair},cache-misses:u`;

test('cycles and instructions, side by side', { skip: needsEvents(pair) }, () => {
  assertCounted(record(['-e', pair, '--', compile('counted.c'), `${rounds}`]).file, rounds, 0.15);
});

test('cache misses go to the function that misses', { skip: needsEvents(withMisses) }, () => {
  const { file } = record(['-e', withMisses, '--', compile('counted.c'), `${rounds}`, 'miss']);
  const [, instructions, misses] = rowOf(assertCounted(file, rounds, 0.15), 'miss_caches').percent;
  assert.ok(misses > 70 && instructions < 20, `${misses} % of misses, ${instructions} % of instructions`);
});
