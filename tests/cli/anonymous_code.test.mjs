// Code in anonymous memory: text that was moved there, and JIT code whose address is used again.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { start } from './background.mjs';
import * as support from './support.mjs';

const { compile, folded, needs, ok, record, report, scratch, scratchPath, share } = support;
const recording = { skip: support.needsSampling };
const withPerf = { skip: needs('perf') || recording.skip };

function perfRecord(...args) {
  const file = scratchPath('perf.data');
  return { file, ...ok('perf', ['record', '-q', '-N', '-e', 'cpu-clock:u', '-o', file, ...args]) };
}

const percentIn = (file, name) => share(folded(file), ({ frames }) => frames.at(-1) === name);
const warningsOf = (file) => report(file, 'symbols').warnings.join();

const movers = {
  program: () => [compile('remap_text.c')],
  library: () => {
    const flags = ['-shared', '-fPIC', '-DLIBRARY'];
    const library = compile('remap_text.c', { name: 'libremap.so', flags });
    return [compile('lines_hot.c', { flags: ['-Wl,--no-as-needed', library] })];
  },
};

for (const [kind, build] of Object.entries(movers)) {
  test(`the moved text of a ${kind} keeps its names, and other code gets none`, recording, () => {
    const copied = record(['--', ...build(), 'copy', '0.4']).file;
    assert.ok(percentIn(copied, 'moved_work') > 30);
    assert.equal(percentIn(copied, '[jit]'), 0);
    const replaced = record(['--', ...build(), 'other', '0.4']).file;
    assert.equal(percentIn(replaced, 'moved_work'), 0);
    assert.ok(percentIn(replaced, '[jit]') > 30);
  });

  test(`so it is for a ${kind} that is attached to later`, recording, async () => {
    for (const [how, name] of [
      ['copy', 'moved_work'],
      ['other', '[jit]'],
    ]) {
      const running = start(...build(), [how, '30']);
      try {
        await running.firstLine();
        assert.ok(percentIn(record(['-p', `${running.pid}`, '-d', '0.3']).file, name) > 90, how);
      } finally {
        running.child.kill();
      }
    }
  });
}

test("in perf.data, a program's moved text keeps its names, with a warning", withPerf, () => {
  const { file } = perfRecord(...movers.program(), 'copy', '0.2');
  assert.ok(percentIn(file, 'moved_work') > 90);
  assert.match(warningsOf(file), /could not be checked/);
});

// Each function runs in a thread of its own name, which is the truth for every sample.
function judge(file) {
  const stacks = folded(file).filter(({ frames }) => /^(odd|even|\[jit\])$/.test(frames.at(-1)));
  const right = share(stacks, ({ thread, frames }) => thread.startsWith(frames.at(-1)));
  const unnamed = share(stacks, ({ frames }) => frames.at(-1) === '[jit]');
  return { right, wrong: Math.round(100 - right - unnamed) };
}

function assertNamedInTime(file, least) {
  const { right, wrong } = judge(file);
  assert.ok(right > least && wrong < 1, `${right} % are right and ${wrong} % wrong`);
}

const removeFile = ({ stdout }) => fs.rmSync(path.resolve(scratch, stdout.trim()));

for (const [how, least] of Object.entries({ map: 70, dump: 99, buffered: 90, moved: 99 })) {
  test(`an address that is used again has the name of its time: ${how}`, recording, () => {
    const run = record(['--', compile('jit_reuse.c'), how]);
    removeFile(run);
    assertNamedInTime(run.file, least);
  });
}

test('perf.data is named from a jitdump, also from a copy under --symfs', withPerf, () => {
  const { file, stdout } = perfRecord('-k', 'mono', compile('jit_reuse.c'), 'dump');
  assertNamedInTime(file, 99);
  const [name, folder] = [stdout.trim(), scratchPath('symfs')];
  fs.mkdirSync(folder);
  fs.copyFileSync(path.join(scratch, name), path.join(folder, name));
  removeFile({ stdout });
  assert.match(warningsOf(file), /jit-\d+\.dump was not found/);
  assert.ok(folded(file, '--symfs', folder).some(({ frames }) => frames.at(-1) === 'odd'));
});

for (const how of ['map', 'dump']) {
  test(`without times, an address that is used again has no name: ${how}`, withPerf, () => {
    const run = perfRecord(compile('jit_reuse.c'), how);
    const [verdict, warnings] = [judge(run.file), warningsOf(run.file)];
    removeFile(run);
    assert.deepEqual(verdict, { right: 0, wrong: 0 });
    assert.match(warnings, /perf record -k mono/);
  });
}

test("node's jitdump names its functions", recording, () => {
  const script = `function churn(n) { let s = 0; while (n--) s = (s * 31 + n) | 0; return s; }
    for (let i = 0; i < 200; i++) churn(1e6);`;
  const stacks = folded(record(['--', process.execPath, '--perf-prof', '-e', script]).file);
  assert.ok(share(stacks, ({ frames }) => /churn/.test(frames.at(-1))) > 20);
});
