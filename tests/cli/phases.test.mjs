// Phases, OpenMP regions and joined stacks, on programs that work for known CPU times.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { cells, exportPage, pageTest } from './page_support.mjs';
import { assertNear, compile, folded, needs, needsInToolchain, needsSampling, ok, record, report, root, scratchPath, share, sondePath } from './support.mjs';

const lacksOpenMp = (compiler) => needsSampling || needsInToolchain(compiler, 'include/omp.h');
const team = (policy) => ({ env: { OMP_NUM_THREADS: '2', OMP_WAIT_POLICY: policy } });
const openMp = (source, compiler, ...flags) => compile(source, { compiler, flags: ['-g', '-fopenmp', ...flags] });
const imbalances = ({ findings }) => findings.filter(({ kind }) => kind === 'phase_imbalance').map(({ message }) => message).sort();

function lineOf(source, text) {
  const lines = fs.readFileSync(path.join(root, 'tests/programs', source), 'utf8').split('\n');
  return lines.findIndex((line) => line.endsWith(text)) + 1;
}

// Each phase is 4:1 uneven, and the runtime costs next to nothing.
function assertGains(input) {
  const summary = report(input, 'summary');
  assertNear(summary.speedups.perfect_balance, 1.6, 0.16, 'the gain of even work');
  assertNear(summary.speedups.perfect_runtimes, 1, 0.1, 'the gain of a free runtime');
  return summary;
}

test('ranks that are slow in different phases are named', { skip: needsSampling || needs('mpicc.mpich', 'mpirun.mpich') }, () => {
  const job = scratchPath('job');
  const program = compile('phases.c', { compiler: 'mpicc.mpich' });
  ok('mpirun.mpich', ['-n', '2', sondePath, 'record', '-e', 'cpu-clock', '-o', job, '--', program, '2', '200', '50']);
  const [fluid, particles] = imbalances(assertGains(job));
  assert.match(fluid, /^fluid .* rank 0: .* MPI_Barrier /);
  assert.match(particles, /^particles .* rank 1: .* MPI_Allreduce /);
  const phase = report(job, 'phases').rows.find((row) => row.call === 'MPI_Barrier');
  assertNear(phase.work_seconds, 0.25, 0.04, 'the mean work');
  assertNear(phase.imbalance_seconds, 0.15, 0.03, 'the imbalance');
});

for (const [compiler, policy] of [['gcc', 'active'], ['gcc', 'passive'], ['clang', 'passive']])
  test(`two regions do not cancel: ${compiler}, ${policy}`, { skip: lacksOpenMp(compiler) }, () => {
    const { file } = record([openMp('phases.c', compiler), '3', '80', '20'], team(policy));
    assert.deepEqual(imbalances(assertGains(file)).map((text) => text.split(' ')[0]), ['fluid', 'particles']);
    const { rows } = report(file, 'regions');
    assert.equal(rows.length, 2);
    for (const row of rows) {
      assert.equal(row.threads, 2);
      const pragma = lineOf('phases.c', `the ${row.function === 'fluid' ? 'first' : 'second'} region */`);
      // GCC's body jumps to its one callee, and leaves no frame with the line.
      assert.equal(row.line, compiler === 'gcc' ? null : pragma);
      assertNear(row.work_seconds, 0.15, 0.02, 'the mean work');
      assertNear(row.imbalance_seconds, 0.09, 0.02, 'the imbalance');
    }
  });

test('a barrier divides a region into phases', { skip: lacksOpenMp('gcc') }, () => {
  assertGains(record([openMp('phases.c', 'gcc', '-DONE_REGION'), '150', '2', '0.5'], team('passive')).file);
});

test('work that cancels within a stretch is not blamed, nor counted twice', { skip: lacksOpenMp('gcc') }, () => {
  const { file } = record([openMp('phase_traps.c', 'gcc'), 'offset'], team('passive'));
  const [region] = report(file, 'regions').rows;
  assert.equal(region.function, 'third');
  assertNear(region.imbalance_seconds, 0.15, 0.05, 'the imbalance');
});

test("a sleep in the program's own code is no uneven work", { skip: lacksOpenMp('gcc') }, () => {
  const { file } = record([openMp('phase_traps.c', 'gcc'), 'nap'], team('passive'));
  assert.deepEqual(imbalances(report(file, 'summary')), []);
});

test('calls on one line stay apart once a merge has added lines', { skip: needsSampling || needs('mpicc.mpich', 'mpirun.mpich') }, () => {
  const [job, merged] = ['job', 'job.sonde'].map(scratchPath);
  const program = compile('phase_traps.c', { compiler: 'mpicc.mpich', flags: ['-g'] });
  ok('mpirun.mpich', ['-n', '2', sondePath, 'record', '-e', 'cpu-clock', '-o', job, '--', program, 'line']);
  ok(sondePath, ['merge', job, '-o', merged]);
  const blamed = imbalances(report(merged, 'summary')).map((text) => text.split(':')[0]);
  assert.deepEqual(blamed, ['first takes longest on rank 0', 'second takes longest on rank 1']);
});

for (const compiler of ['g++', 'clang++'])
  test(`regions have their openers, and workers' stacks continue under them: ${compiler}`, { skip: lacksOpenMp(compiler) }, () => {
    const { file } = record([openMp('regions.cc', compiler)], team('passive'));
    const { rows } = report(file, 'regions');
    const expected = { shared_kernel: 3, inner: null, outer: 4, tasks: 2 };
    for (const [name, threads] of Object.entries(expected)) {
      const [row, ...others] = rows.filter(({ symbol }) => symbol?.startsWith(`grid::${name}(`));
      assert.deepEqual([row?.threads, others], [threads, []], `${name} in ${JSON.stringify(rows)}`);
      // A body that only makes tasks may be in no stack.
      if (name !== 'tasks' || row.line) assert.equal(row.line, lineOf('regions.cc', `// ${name}`), name);
    }
    const stacks = folded(file);
    const has = (frames, name) => frames.some((frame) => frame.includes(name));
    const seconds = { only_a_worker: 0.3, short_caller: 0.12, long_caller: 0.44, outer: 0.24, tasks: 0.12 };
    const working = share(stacks, ({ frames }) => has(frames, 'compute'));
    for (const [name, own] of Object.entries(seconds)) {
      const under = share(stacks, ({ frames }) => has(frames, 'compute') && has(frames, name) && frames.includes('main'));
      assertNear((1.22 * under) / working, own, 0.03, `the time under ${name}`);
    }
  });

test('a Fortran region has its procedure and line', { skip: needsSampling || needs('gfortran') }, () => {
  const program = openMp('regions.f90', 'gfortran', '-fno-inline', '-J', path.dirname(scratchPath('modules')));
  const [row] = report(record([program], team('passive')).file, 'regions').rows;
  assert.deepEqual([row.symbol, row.line, row.threads], ['grid::relax', lineOf('regions.f90', 'private(k)'), 2]);
});

pageTest('the page lists regions', { skip: lacksOpenMp('gcc'), browsers: ['chromium'] }, async (open) => {
  const { file } = record([openMp('phases.c', 'gcc'), '1', '120', '30'], team('passive'));
  const page = await open(exportPage(file), '#view=phases');
  assert.match(JSON.stringify(await cells(page, 'regions')), /fluid.*particles|particles.*fluid/);
  assert.equal(await page.locator('[data-table="regions"] .stack').count(), 2);
});
