// Python's frames in waits, categories, the heap and MPI; attaching; and what the agent must not do.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { debianPython, needsPythonSampling, pythons, recordAsUser, script, ways } from './python_support.mjs';
import { assertNear, compile, folded, needsOwnKernel, ok, record, report, root, run, scratch, scratchPath, share, sondeOk, sondePath } from './support.mjs';

const holds = (...names) => ({ frames }) => names.every((name) => frames.includes(name));
const total = (stacks) => stacks.reduce((sum, stack) => sum + stack.weight, 0);
const warnings = (file) => report(file, 'symbols').warnings.join('\n');

function program(name) {
  fs.copyFileSync(path.join(root, 'tests/programs', name), path.join(scratch, name));
  return path.join(scratch, name);
}

for (const { way, skip, record: recordThisWay } of ways) {
  test(`by ${way}: a sleep and the wait for the GIL have their Python stacks`, { skip }, () => {
    const { file } = recordThisWay(['--', debianPython, script, '0.3', 'threads', 'nap']);
    const wall = folded(file, '--event', 'wall');
    assertNear(total(wall.filter(holds('measure', 'nap'))) / 1e9, 0.33, 0.05, 'seconds in nap');
    // Each thread sleeps at least while the other runs; what is left at the end is not shared.
    assert.ok(total(wall.filter(holds('in_thread', 'work', '[waiting for the GIL]'))) > 0.3e9);
    assert.equal(share(wall.filter(holds('nap')), holds('[waiting for the GIL]')), 0);
    assert.ok(report(file, 'waits').rows.some((row) => row.object === 'GIL'));
    const waits = sondeOk(['report', file, '--view', 'waits']).stdout;
    assert.match(waits, /nap < measure < <module>/);
    assert.match(waits, / Thread\.join < threads/);
    assert.ok(Number(sondeOk(['report', file]).stdout.match(/^ *([\d.]+) +Python$/m)?.[1]) > 80);
    const annotated = sondeOk(['annotate', file, '--symbol', 'spin']).stdout;
    assert.match(annotated, /\d\.\d\d .*the hot line/);
    assert.doesNotMatch(annotated, /Warning/);
  });

  test(`by ${way}: an unknown release has native frames and a note`, { skip }, () => {
    const { file } = recordThisWay(['--', compile('python_future.c', { flags: ['-rdynamic'] })]);
    assert.match(warnings(file), /python_future has only native frames: sonde reads .* CPython 3\.9 to/);
    assert.ok(share(folded(file), holds('main', '_PyEval_EvalFrameDefault')) > 80);
  });

  test(`by ${way}: with --python, allocations have Python stacks`, { skip }, () => {
    const { file } = recordThisWay(['--python', '--heap', '--', debianPython, script, '0.05', 'allocate', 'methods']);
    const allocated = folded(file, '--event', 'heap-allocated').filter(holds('<module>', 'measure', 'allocate'));
    assertNear(total(allocated) / 2 ** 20, 64, 1, 'MiB');
    assert.ok(total(folded(file).filter(holds('methods', 'spin'))) > 0.025e9);
  });
}

test('an ordinary user is told of --python, which needs a command', { skip: needsPythonSampling }, () => {
  const { file } = recordAsUser(['--', debianPython, script, '0.02', 'methods']);
  assert.match(warnings(file), /only native frames, as BPF needs root.*--python/);
  assert.match(run(sondePath, ['record', '--python', '-p', `${process.pid}`]).stderr, /--python .* needs a command/);
});

test('BPF reads a process that runs already, and doctor names it', { skip: needsOwnKernel }, async () => {
  const child = spawn(debianPython, [script, '0.02', 'nap', ...Array(500).fill('generators')]);
  try {
    await once(child.stdout, 'data');
    const { file } = record(['-p', `${child.pid}`, '--duration', '1']);
    assert.ok(share(folded(file), holds('<module>', 'relay', 'produce', 'spin')) > 95);
  } finally {
    child.kill();
  }
  assert.match(sondeOk(['doctor']).stdout, /BPF +yes/);
});

test('the program notices nothing of the agent, and can take its signal', { skip: needsPythonSampling }, () => {
  // Python's own lazy binding could overflow the stack that the program all but fills.
  const harm = ['env', 'LD_BIND_NOW=1', debianPython, program('python_harm.py')];
  const { file, stdout } = recordAsUser(['--python', '--', ...harm]);
  assert.equal(stdout, recordAsUser(['--', ...harm]).stdout);
  assert.match(stdout, /^waited for None set\(\)\n/);
  assert.match(stdout, /handler True\ninterrupted 0\nchild 0\nsignals 1\n/);
  assert.match(warnings(file), /handles SIGURG itself/);
  assert.ok(folded(file).some(holds('before')));
  assert.ok(!folded(file).some(holds('after')));
  assert.equal(recordAsUser(['--python', '--', ...harm, 'orphan'], run).stdout, stdout);
});

for (const [name, python] of pythons)
  test(`${name}: a generator that throw() reaches has its true callers, or native ones`, { skip: needsPythonSampling }, () => {
    const names = ['<module>', 'thrower', 'outer', 'inner', 'spin'];
    const stacks = folded(recordAsUser(['--python', '--', python, program('python_throw.py')]).file).filter(holds('spin'));
    assert.ok(total(stacks) > 0.1e9);
    for (const { frames } of stacks)
      assert.match(frames.filter((frame) => names.includes(frame)).join(), /^(<module>,thrower,outer,)?inner,spin$/);
  });

test('NumPy and mpi4py under mpirun', { skip: needsPythonSampling }, () => {
  const folder = scratchPath('ranks');
  const launcher = ['--allow-run-as-root', '--oversubscribe', '--mca', 'mpi_yield_when_idle', '0', '-n', '2', '-x', 'OPENBLAS_NUM_THREADS=1'];
  const recorder = [sondePath, 'record', '-o', folder, '-e', 'cpu-clock', '--python', '--mpi', '--'];
  ok('mpirun.openmpi', [...launcher, ...recorder, debianPython, program('python_ranks.py')]);
  const stacks = folded(folder), multiplying = stacks.filter(holds('multiply'));
  assertNear(total(multiplying) / 1e9, 0.7, 0.1, 'seconds in multiply');
  assert.ok(share(multiplying, ({ frames }) => /multiply;.*dgemm/.test(frames.join(';'))) > 80);
  assert.ok(stacks.some(({ frames }) => /<module>;exchange;.*MPI_Allreduce/.test(frames.join(';'))));
  assert.equal(report(folder, 'mpi').rows.find((row) => row.call === 'MPI_Allreduce').count, 2);
  assert.doesNotMatch(report(folder, 'summary').warnings.join(), /no Python frames/);
});

test('a stack that is too deep to read is cut at its outer end', { skip: needsPythonSampling }, () => {
  const code = 'import sys\nsys.setrecursionlimit(9999)\ndef down(n): return down(n - 1) if n else sum(range(10**7))\ndown(3000)';
  const deep = folded(recordAsUser(['--python', '--', debianPython, '-c', code]).file).filter(({ frames }) => frames.length > 2040);
  assert.ok(deep.length);
  assert.equal(share(deep, ({ frames }) => frames[0] === '[truncated]' && frames[1] === 'down' && !frames.includes('Py_RunMain')), 100);
});
