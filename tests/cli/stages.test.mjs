// Merging in stages, and summaries, against the folder of ranks that they came from.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { rowsOf } from './parallel_support.mjs';
import {
  assertNear, buildDir, compile, folded, needs, needsSampling, ok, report, root, scratchPath, sonde, sondeOk, sondePath,
} from './support.mjs';

const mpirun = (tasks, ...words) =>
  ok('mpirun.openmpi', ['--allow-run-as-root', '--oversubscribe', '-n', `${tasks}`, sondePath, ...words]);
const asTask = (task, tasks) => ({ env: { OMPI_COMM_WORLD_RANK: `${task}`, OMPI_COMM_WORLD_SIZE: `${tasks}` } });
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const info = (input) => JSON.parse(sondeOk(['info', input, '--format', 'json']).stdout);

function makeJob(ranks, job = scratchPath('job'), id = 'job') {
  ok(path.join(buildDir, 'tests/make_run'), [job, `${ranks}`, '200', id]);
  return job;
}

function merge(...words) {
  const file = scratchPath('merged.sonde');
  sondeOk(['merge', ...words, '-o', file]);
  return file;
}

function stage(tasks, ...words) {
  const folder = scratchPath('stage');
  for (let task = 0; task < tasks; task++) sondeOk(['merge', '--stage', ...words, '-o', folder], asTask(task, tasks));
  return folder;
}

function assertSameTotals(actual, expected, ...filter) {
  for (const view of ['symbols', 'images'])
    assert.deepEqual(sorted(report(actual, view, ...filter).rows), sorted(report(expected, view, ...filter).rows));
  assert.deepEqual(...[actual, expected].map((input) => sorted(folded(input, '--no-inlines', ...filter))));
}

for (const [ranks, nodes, groups] of [[1, 3, 2], [23, 5, 2], [70, 7, 3]])
  test(`${ranks} ranks through ${nodes} and ${groups} tasks give what they give at once`, () => {
    const job = makeJob(ranks);
    for (const how of [[], ['--summary', '--keep', '3']]) {
      const staged = merge(...how, stage(groups, ...how, stage(nodes, ...how, job)));
      assertSameTotals(staged, job);
      assert.deepEqual(report(staged, 'categories').rows.slice(1), report(merge(...how, job), 'categories').rows.slice(1));
      assert.deepEqual(info(staged).rows.map(({ rank }) => rank), [...Array(ranks).keys()]);
    }
  });

test('a part that a stage lacks is named by its ranks', () => {
  const parts = stage(4, '--summary', makeJob(8));
  fs.rmSync(path.join(parts, 'part-2.sonde'));
  assert.match(report(merge('--summary', parts), 'symbols').warnings.join(), /ranks 4-5 are missing/);
});

const untidy = {
  'the ranks of an earlier, larger job': (job) => makeJob(5, makeJob(8, job, 'earlier')),
  'a copy of a rank': (job) => fs.copyFileSync(path.join(makeJob(6, job), 'rank-3.sonde'), path.join(job, 'copy.sonde')),
  'a renamed rank': (job) => fs.renameSync(path.join(makeJob(6, job), 'rank-3.sonde'), path.join(job, 'slow.sonde')),
  'an empty file': (job) => fs.truncateSync(path.join(makeJob(5, job), 'rank-4.sonde')),
};
for (const [what, make] of Object.entries(untidy))
  test(`stages choose the same files as one merge, in a folder with ${what}`, () => {
    const job = scratchPath('job');
    make(job);
    for (const tasks of [2, 3, 5]) assertSameTotals(merge(stage(tasks, job)), job);
  });

test('a rank that is given twice is warned of', () => {
  const job = makeJob(4);
  assert.match(report(merge(job, path.join(job, 'rank-3.sonde')), 'symbols').warnings.join(), /rank 3 is in more than one/);
});

test('a summary keeps the rank that was blocked while the others spun', { skip: needsSampling || needs('mpicc.openmpi') }, () => {
  const job = scratchPath('job');
  mpirun(2, 'record', '-o', job, '--', compile('mpi_input.c', { compiler: 'mpicc.openmpi' }));
  assert.ok(report(merge('--summary', '--keep', '1', job), 'categories').rows.some(({ rank }) => rank === 0));
});

test('a summary says when --rank names ranks that it has pooled', () => {
  const summary = merge('--summary', '--keep', '1', makeJob(4));
  assert.match(report(summary, 'symbols', '--rank', '0-3').warnings.join(), /leave out 3 of the ranks/);
});

test('a stage takes all of a folder that is local to its node', () => {
  const [job, folder] = [makeJob(4), scratchPath('nodes')];
  sondeOk(['merge', '--stage', '--node-local', job, '-o', folder], asTask(5, 9));
  assertSameTotals(path.join(folder, 'part-5.sonde'), job);
});

test('what a summary has dropped is refused, and so is a stage that cannot work', () => {
  const job = makeJob(5);
  const summary = merge('--summary', '--keep', '1', job);
  for (const [words, message, options] of [
    [['report', summary, '--view', 'waits'], /summary/],
    [['export', summary, '--to', 'chrome', '-o', scratchPath('trace.json')], /summary/],
    [['merge', summary, '-o', scratchPath('whole.sonde')], /add --summary/],
    [['merge', '--stage', job, '-o', scratchPath('nodes')], /needs a launcher/],
    [['merge', '--stage', job, '-o', job], /folder that it reads/, asTask(0, 2)],
  ]) {
    const { status, stderr } = sonde(words, options);
    assert.notEqual(status, 0, words.join(' '));
    assert.match(stderr, message);
  }
});

describe('stages under mpirun', { skip: needsSampling || needs('mpicc.openmpi', 'mpirun.openmpi') }, () => {
  const [job, nodes, groups] = ['job', 'nodes', 'groups'].map(scratchPath);
  const how = ['--summary', '--keep', '1'];
  let summary, direct;
  before(() => {
    const program = compile('mpi_uneven.c', { compiler: 'mpicc.openmpi' });
    mpirun(6, 'record', '-q', '--mpi', '-e', 'cpu-clock', '-o', job, '--', program, '4');
    mpirun(3, 'merge', '--stage', ...how, job, '-o', nodes);
    mpirun(2, 'merge', '--stage', ...how, nodes, '-o', groups);
    summary = merge(...how, groups);
    direct = merge(job);
  });

  test('keep every total', () => {
    assertSameTotals(summary, direct);
    const calls = (input) => report(input, 'mpi').rows.map(({ call, count, bytes }) => [call, count, bytes]);
    assert.deepEqual(calls(summary), calls(job));
    const [[ours], [whole]] = [summary, job].map((input) => rowsOf(input, 'run'));
    assertNear(ours.seconds, whole.seconds, 1e-6, 'the time');
    assertNear(ours.unsampled_seconds, whole.unsampled_seconds, 1e-6, 'the time without samples');
    const estimated = (100 * whole.unsampled_seconds) / (report(job, 'symbols').events[0].total / 1e9);
    for (const [name, percent] of Object.entries(whole.percent))
      assertNear(ours.percent[name], percent, estimated + 1e-6, name);
  });

  test('keep the slowest rank apart, and say what they pooled', () => {
    assertSameTotals(summary, direct, '--rank', '0');
    const { warnings, findings } = report(summary, 'summary');
    assert.match(warnings.join(), /this is a summary.* of its 6 ranks.* pooled/);
    assert.ok(findings.some(({ message }) => /^Rank 0 .* works longer/.test(message)), JSON.stringify(findings));
    const processes = rowsOf(summary, 'process');
    assert.equal(processes.reduce((sum, { pooled }) => sum + (pooled || 1), 0), 6);
    assert.match(sondeOk(['export', summary, '--to', 'html', '-o', '-']).stdout, /this is a summary/);
  });
});

test('a summary of format version 2 reads as it did when it was made', () => {
  const file = path.join(root, 'tests/data/recordings/v2.sonde');
  const { stdout } = sondeOk(['export', file, '--to', 'folded', '-o', '-']);
  assert.equal(stdout, fs.readFileSync(file.replace(/sonde$/, 'folded'), 'utf8'));
  assert.deepEqual(info(file).rows.map(({ pooled }) => pooled), [false, true, true]);
});
