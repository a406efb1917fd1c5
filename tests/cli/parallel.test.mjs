// Time by category, threads and scaling, against real programs' own CPU clocks.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { rowsOf, table } from './parallel_support.mjs';
import {
  assertNear,
  compile,
  needsInToolchain,
  needsSampling,
  ok,
  ordinaryUser,
  record,
  report,
  root,
  scratchPath,
  sonde,
  sondeOk,
} from './support.mjs';

const skip = needsSampling;
const findings = (input) => report(input, 'summary').findings.map(({ kind }) => kind).filter((kind) => kind !== 'scalar_loop');

function assertWholly(file, stdout) {
  const threads = rowsOf(file, 'thread');
  for (const [category, seconds] of table(stdout)) {
    const thread = threads.find((row) => row.name === category);
    assertNear(thread.seconds, seconds, 0.1 * seconds, `the time of ${category}`);
    // A free mutex is so quick that perf, too, finds 8 to 12 % of the time in the loop around it.
    assertNear(thread.percent[category], 100, category === 'Pthread' ? 20 : 10, category);
  }
}

test('a thread that does one kind of work is in that category', { skip }, async (t) => {
  const program = compile('category_threads.c', { flags: ['-lm'] });
  // The loop around each call is the program's, which leaves little room for sampling noise.
  const rate = ['-e', 'cpu-clock', '-F', '3999'];
  await t.test('with a stripped C library', () => {
    const { file, stdout } = record([...rate, program], { env: { SONDE_DEBUG_PATH: '' } });
    assertWholly(file, stdout);
  });
  await t.test('linked statically', () => {
    const { file, stdout } = record([
      ...rate,
      compile('category_threads.c', { name: 'static', flags: ['-static', '-lm'] }),
    ]);
    assertWholly(file, stdout);
  });
  await t.test('as an ordinary user, who gets no samples in the kernel', () => {
    const user = ordinaryUser();
    const file = path.join(user.home, 'run.sonde');
    const [first, ...words] = [...user.prefix, user.sonde, 'record', ...rate, '-o', file, program];
    assertWholly(file, ok(first, words).stdout);
  });
});

const openMp = (compiler) => compile('omp_uneven.c', { compiler, flags: ['-fopenmp'] });
const team = (threads, policy) => ({ env: { OMP_NUM_THREADS: threads, OMP_WAIT_POLICY: policy } });

for (const compiler of ['gcc', 'clang'])
  test(
    `the loop in a region is the program's, and the wait is OMP: ${compiler}`,
    { skip: skip || needsInToolchain(compiler, 'include/omp.h') },
    () => {
      const { file, stdout } = record([openMp(compiler), '0', '400', '100'], team(2, 'active'));
      const threads = rowsOf(file, 'thread');
      for (const [tid, seconds, work] of table(stdout)) {
        const { percent } = threads.find((row) => row.id === Number(tid));
        assertNear(percent.OMP, 100 - (100 * work) / seconds, 5, 'OMP');
        assertNear(percent.Binary + percent.System, (100 * work) / seconds, 5, 'the work');
      }
    },
  );

test('an imbalance shows when the waiting threads sleep', { skip }, () => {
  const { file, stdout } = record([openMp('gcc'), '0', '400', '100'], team(2, 'passive'));
  const { rows } = report(file, 'threads');
  for (const [tid, seconds] of table(stdout))
    assertNear(rows.find((row) => row.tid === Number(tid)).running_seconds, seconds, 0.1 * seconds);
  assert.ok(rows[1].sleeping_seconds > 0.05);
  assert.ok(findings(file).includes('thread_imbalance'));
  assertNear(report(file, 'summary').speedups.perfect_balance, 1.6, 0.15);
});

test('serial time is found without stacks too', { skip }, () => {
  const command = ['--stacks', 'none', openMp('gcc'), '400', '150', '150'];
  assert.ok(findings(record(command, team(2, 'passive')).file).includes('serial_time'));
});

test('threads that share a CPU are oversubscribed, and scale badly', { skip }, () => {
  const cpu = fs.readFileSync('/proc/self/status', 'utf8').match(/Cpus_allowed_list:\s*(\d+)/)[1];
  const program = ['taskset', '-c', cpu, openMp('gcc')];
  const one = record([...program, '0', '600', '0'], team(1, 'passive')).file;
  const three = record([...program, '0', '200', '200'], team(3, 'passive')).file;
  assert.deepEqual(findings(one), []);
  assert.deepEqual(findings(three), ['oversubscription']);
  const scaling = report([one, three], 'scaling');
  assert.deepEqual(
    scaling.rows.map((row) => row.threads),
    [1, 3],
  );
  assertNear(scaling.rows[1].efficiency, scaling.rows[1].speedup / 3, 0.01);
  assertNear(scaling.functions[0].speedup[1], 3, 0.4);
});

test("an inlined TBB lambda is the program's", { skip: skip || needsInToolchain('g++', 'libtbb.so') }, () => {
  const source = path.join(root, 'workloads/hpc/tbb_imb.cpp');
  const { file } = record(['-d', '0.5', compile(source, { compiler: 'g++', flags: ['-ltbb'] })]);
  const [{ percent }] = rowsOf(file, 'run');
  assert.ok(percent.Binary > 40 && percent.Others < 2, JSON.stringify(percent));
  const tbb = report(file, 'libraries').rows.find((row) => row.image.startsWith('libtbb.so'));
  assert.equal(tbb.category, 'TBB');
});

test('rules and libraries are chosen at report time', { skip }, () => {
  const { file } = record([openMp('gcc'), '100', '0', '0'], team(1, 'passive'));
  const rules = scratchPath('rules.txt');
  fs.writeFileSync(rules, 'Solver function compute*\n');
  const [{ percent }] = rowsOf(file, 'run', '--rules', rules, '--library', 'libgomp*');
  assert.ok(percent.Solver > 80);
  assert.deepEqual(Object.keys(percent).slice(-3), ['Solver', 'libgomp.so', 'Others']);
  const view = ['report', file, '--view', 'categories'];
  const { stdout, stderr } = sondeOk([...view, '--library', 'libnone*']);
  assert.match(stdout + stderr, /No loaded library matches 'libnone\*'/);
  fs.writeFileSync(rules, '\nSolver compute\n');
  assert.match(sonde([...view, '--rules', rules]).stderr, /rules.txt: line 2/);
});
