import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { start, until } from './background.mjs';
import { needsProbes } from './probes_support.mjs';
import {
  assertCallers,
  callers,
  casesOf,
  compilePlugins,
  compileStacks,
  otherCallers,
} from './stack-cases.mjs';
import {
  compile,
  folded,
  needs,
  needs32BitKernel,
  needsNamespaces,
  needsRoot,
  needsSampling,
  ok,
  record,
  report,
  scratch,
  scratchPath,
  share,
  sonde,
  sondePath,
} from './support.mjs';

const skip = needsSampling;
const whole = ({ frames }) => frames[0] !== '[truncated]';
const countersOf = (file) => report(file, 'summary').quality[0].counters;
const program = compileStacks('stacks');
compilePlugins();

function stacksOf(command, leaves, { options = [], ms = 60 } = {}) {
  const words = [command, String(ms), ...casesOf(leaves)].flat();
  return folded(record([...options, '--', ...words]).file);
}

const startRecording = (file, command) =>
  start(sondePath, ['record', '-e', 'cpu-clock', '-o', file, '--', ...command]);

// JIT code is read from the process, which therefore lingers until the recorder has come to it.
async function check(command, leaves, { ms = 60 } = {}) {
  const file = scratchPath('run.sonde');
  const job = startRecording(file, [command, String(ms), ...casesOf(leaves), 'linger']);
  try {
    await until(() => sonde(['report', file, '--view', 'symbols']).stdout.includes('in_jit'));
  } finally {
    job.child.stdin.end();
  }
  assert.equal((await job.done).status, 0);
  const stacks = folded(file);
  for (const leaf of leaves) assertCallers(stacks, leaf, callers[leaf]);
  return stacks;
}

const all = Object.keys(callers);
const without = (...leaves) => all.filter((leaf) => !leaves.includes(leaf));

test('every kind of frame leads to its true callers', { skip }, async () => {
  const stacks = await check(program, all);
  const ends = stacks.map(({ frames }) => frames.slice(-2).join(';'));
  assert.ok(ends.includes('run_jit;[jit]'), 'a sample in anonymous code has its caller');
  assertCallers(stacks, '[jit]', '.*;main;run_jit');
  // Nothing else is cut: not the PLT, the vDSO, nor the start and end of a thread.
  const others = stacks.filter(({ frames }) => !frames.includes('handler'));
  assert.ok(share(others, whole) > 99, `${share(others, whole)} % are whole`);
});

test('static programs unwind without .eh_frame_hdr', { skip }, async () => {
  const flags = ['-static', '-DSTATIC', '-Wl,--no-eh-frame-hdr'];
  await check(compileStacks('static', flags), without('in_first', 'in_second'), { ms: 30 });
});

test("lld's programs unwind, PLT included", { skip: skip || needs('clang', 'ld.lld') }, async () => {
  const stacks = await check(compileStacks('lld', ['-fuse-ld=lld'], 'clang'), all, { ms: 30 });
  assert.ok(share(stacks, whole) > 90);
});

test('JIT code that is gone before it can be read gives no false caller', { skip }, async () => {
  const file = scratchPath('run.sonde');
  const script = 'kill -STOP $PPID; "$0" 30 jit; kill -CONT $PPID';
  assert.equal((await startRecording(file, ['sh', '-c', script, program]).done).status, 0);
  assertCallers(folded(file), 'in_jit', `${callers.in_jit}|\\[truncated\\];\\[jit\\]`, 100);
});

test('.debug_frame serves where there is no .eh_frame', { skip }, () => {
  const debug = compileStacks('debug', ['-g', '-fno-asynchronous-unwind-tables']);
  const { file } = record(['--', debug, '100', 'plain', 'callback']);
  for (const leaf of ['in_plain', 'in_callback']) assertCallers(folded(file), leaf, callers[leaf]);
  assert.ok(countersOf(file).stacks_guessed < 10);
});

for (const frames of ['-fomit-frame-pointer', '-fno-omit-frame-pointer']) {
  test(`callers are proven with no unwind data and ${frames}`, { skip }, () => {
    const bare = compileStacks('bare', [frames, '-fno-asynchronous-unwind-tables']);
    const leaves = ['in_plain', 'in_callback', 'in_thread', 'in_assembly', 'in_signal'];
    const { file } = record(['--', bare, '40', ...casesOf(leaves)]);
    for (const leaf of leaves) assertCallers(folded(file), leaf, callers[leaf]);
    assert.ok(report(file, 'summary').quality[0].proven_stacks_percent > 97);
  });
}

test('the hole under an untouched buffer is mended', { skip }, () => {
  const stacks = stacksOf(program, ['in_hole'], { ms: 1000 });
  assertCallers(stacks, 'in_hole', otherCallers.in_hole, 90);
});

test('a stack deeper than the copy is cut, and says why', { skip }, () => {
  const { file } = record(['--', program, '100', 'deep']);
  const stacks = folded(file);
  assertCallers(stacks, 'in_deep', `${otherCallers.in_deep}|[^[]*;main;run_deep(;descend){50};middle`);
  // The rest is known only for later samples, and only with a watchpoint.
  const { cut_copy_limit: cut, stacks_whole: continued } = countersOf(file);
  assert.ok(cut > 0 && cut + continued > 90, `${cut} cut, ${continued} whole`);
});

const framed = compileStacks('framed', ['-fno-omit-frame-pointer', '-momit-leaf-frame-pointer']);

test('frame pointers take over where the copy ends', { skip }, () => {
  assertCallers(stacksOf(framed, ['in_deep']), 'in_deep', '[^[]*;main;run_deep(;descend){50};middle');
});

test('they do so in code without unwind data too', { skip }, () => {
  const bare = compileStacks('bare-framed', ['-fno-omit-frame-pointer', '-fno-asynchronous-unwind-tables']);
  assertCallers(stacksOf(bare, ['in_deep']), 'in_deep', '[^[]*;main;run_deep(;descend){50};middle');
});

test("--stacks fp repairs a leaf's caller and knows a thread's start", { skip }, () => {
  const stacks = stacksOf(framed, ['in_plain', 'in_thread'], { options: ['--stacks', 'fp'] });
  assertCallers(stacks, 'in_plain', '[^[]*;main;run_plain;middle');
  assertCallers(stacks, 'in_thread', '[^[]*;thread_main;middle');
});

test('--stacks fp knows the start in a libc without symbols', { skip }, () => {
  const { file } = record(['--stacks', 'fp', '--', framed, '60', 'thread'], {
    env: { SONDE_DEBUG_PATH: scratch },
  });
  assertCallers(folded(file), 'in_thread', '[^[]*;thread_main;middle');
});

test('--stacks fp does not call a broken chain whole', { skip }, () => {
  const { file } = record(['--stacks', 'fp', '--', program, '100', 'deep']);
  assertCallers(folded(file), 'in_deep', '\\[truncated\\](;descend)*;middle');
  assert.ok(countersOf(file).cut_frame_pointer > 50);
});

test('short programs are whole in the loader, in exec and in exit', { skip }, () => {
  const loop = 'for i in $(seq 150); do "$0"; done';
  const stacks = folded(record(['-F', '4000', '--', 'sh', '-c', loop, program]).file);
  assert.ok(share(stacks, whole) > 95, `${share(stacks, whole)} % are whole`);
});

test('samples in probes keep the callers of the probed function', { skip: needsProbes }, () => {
  const stacks = stacksOf(program, ['in_register'], {
    options: ['--probe', 'frame_in_register', '--probe', 'in_register%return'],
  });
  assertCallers(stacks, 'in_register', '_start;.*;main;run_register;[^;]+', 90);
});

test("stacks from perf's own captures", { skip: skip || needs('perf') }, () => {
  const leaves = ['in_plain', 'in_callback', 'in_signal', 'in_assembly'];
  const capture = (options, ...command) => {
    const file = scratchPath('perf.data');
    const sampling = ['-N', '-e', 'cpu-clock:u', '-F', '999'];
    ok('perf', ['record', ...sampling, ...options, '-o', file, ...command]);
    return folded(file);
  };
  const copies = capture(['--call-graph', 'dwarf'], program, '40', ...casesOf(leaves));
  for (const leaf of leaves) assertCallers(copies, leaf, callers[leaf]);
  // With no registers, the caller of a leaf that keeps no frame pointer is lost.
  const chains = capture(['-g'], framed, '40', 'plain');
  assertCallers(chains, 'in_plain', '[^[]*;main;run_plain(;middle)?');
});

const unshare = ['unshare', '--pid', '--mount', '--fork'];

test('a program in other pid and mount namespaces', { skip: needsRoot || needsNamespaces() }, () => {
  const folder = path.join(scratch, 'inside');
  fs.mkdirSync(folder);
  const script = 'mount -t tmpfs none "$0" && cp stacks "$0/hidden" && "$0/hidden" "$@"';
  const stacks = stacksOf([...unshare, 'sh', '-c', script, folder], ['in_plain', 'in_hole'], { ms: 400 });
  assertCallers(stacks, 'in_plain', callers.in_plain);
  assertCallers(stacks, 'in_hole', otherCallers.in_hole, 50);
});

test('a 32-bit program gets its chain', { skip: skip || (process.arch !== 'x64' && 'needs x86-64') }, (t) => {
  const flags = ['-m32', '-O0', '-nostdlib', '-static', '-fno-pie'];
  const small = compile('stacks_32.c', { flags });
  const reason = needs32BitKernel(small);
  if (reason) return t.skip(reason);
  assertCallers(folded(record(['--', small]).file), 'inner', '_start;outer');
});
