// Other kernels and processors, imitated on this one: a preloaded library makes calls fail, and a
// private mount namespace gives sysfs other contents.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { needsProbes, spanCounts, trace, traceEvents } from './probes_support.mjs';
import { assertNear, compile, folded, needs, needsNamespaces, needsSampling, report, root, run, scratchPath,
  share, sondePath } from './support.mjs';

const PMUS = '/sys/bus/event_source/devices';
const skip = needsSampling || needsNamespaces();
const shim = (kind) => compile('other_kernel.c', { name: `${kind}.so`, flags: ['-shared', '-fPIC', `-D${kind}`] });
const worker = compile('import_target.c', { flags: ['-fno-omit-frame-pointer'] });

// Gives a function that runs sonde after the shell commands `mounts`, and checks its status.
const machine = (mounts, library = '') => (args, status = 0) => {
  const script = `set -e; ${mounts}; LD_PRELOAD=${library} exec "$@"`;
  const env = { ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ''}:verify_asan_link_order=0` };
  const result = run('unshare', ['-m', 'sh', '-c', script, 'sh', sondePath, ...args], { env });
  assert.equal(result.status, status, result.stderr);
  return { ...result, stderr: result.stderr.replace(/\s+/g, ' ') };
};

function recordOn(sonde, args, status) {
  const file = scratchPath('run.sonde');
  return { file, ...sonde(['record', '-o', file, ...args], status) };
}

const lacks = (sonde) =>
  JSON.parse(sonde(['doctor', '-f', 'json']).stdout).rows.filter((row) => !row.ok).map((row) => row.check);

// The mount for a sysfs with these files.
function withPmus(files) {
  const folder = scratchPath('pmus');
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), `${text}\n`);
  }
  return `mount --bind ${folder} ${PMUS}`;
}

const oldLibrary = shim('OLD');
const noTracefs = 'mount -t tmpfs none /sys/kernel; mkdir -p /sys/kernel/tracing /sys/kernel/debug/tracing';
const oldTracefs = (at) => `${noTracefs}; mount -t tracefs none ${at}; mount --bind /dev/null ${at}/README`;
const old = machine(oldTracefs('/sys/kernel/debug/tracing'), oldLibrary);

test('Linux 4.18 gives names, whole stacks and counts', { skip: needsProbes }, () => {
  const { file } = recordOn(old, ['-e', 'cpu-clock:u', '--sched', '--', worker]);
  const isHeavy = ({ frames }) => frames[0] !== '[truncated]' && frames.join().endsWith('work,heavy');
  assert.ok(share(folded(file), isHeavy) > 50);
  const { rows, notes } = JSON.parse(old(['stat', '-t', '-f', 'json', '-e', 'page-faults', '--', worker]).stdout);
  const threads = /did not pass on the counts/.test(notes.join()) ? 1 : 2;
  assert.deepEqual(rows.map((row) => Math.round(row.count / (6 * 256))), Array(threads).fill(2 / threads));
  for (const check of ['SDT semaphores', 'many probes', 'build ids', 'loss by event', 'group samples'])
    assert.ok(lacks(old).includes(check), check);
});

test('probes on Linux 4.18 give what they give today', { skip: needsProbes }, () => {
  const args = ['--probe', 'tick', '--probe', 'descend', '--sdt', 'target:values text=arg2:string', '--probe',
    'describe number=arg1:s32 arg2:string last=arg9:u8 retval:s32', '--', compile('probe_target.c')];
  const { file } = recordOn(old, ['-e', 'cpu-clock', ...args]);
  assert.deepEqual(spanCounts(file), { tick: 100, descend: 200, describe: 1 });
  const values = (input) => traceEvents(input).filter(({ name }) => /^(describe|values)$/.test(name)).map((event) => event.args);
  assert.match(JSON.stringify(values(file)), /two words/);
  assert.deepEqual(values(file), values(trace(args).file));
});

test('what Linux 4.18 cannot trace is refused with the reason', { skip: needsProbes }, () => {
  const codec = compile(path.join(root, 'workloads/codec/codec.c'), { name: 'libcodec.so', flags: ['-shared', '-fPIC'] });
  const refusal = (sonde, ...args) => recordOn(sonde, [...args, '--', worker], 1).stderr;
  assert.match(refusal(old, '--sdt', `codec:stats@${codec}`), /stats .* semaphore .* Linux 4.20/);
  assert.match(refusal(old, '--probe', '_IO_*@libc'), /before Linux 5.4 the limit is 400/);
  assert.match(refusal(old, '-e', '{cpu-clock,page-faults}:S'), /needs Linux 6.12/);
  assert.match(refusal(machine(noTracefs, oldLibrary), '--probe', 'heavy'), /mount -t tracefs/);
});

test("stat shows a count in its event's unit", { skip }, () => {
  // Software event 2 is the page fault.
  const sonde = machine(withPmus({ 'mem/type': 1, 'mem/events/touched': 'config=2',
    'mem/events/touched.scale': '3.90625e-3', 'mem/events/touched.unit': 'MiB' }));
  const stat = (...args) => sonde(['stat', ...args, '-e', 'touched:u,page-faults:u', '--', worker]);
  const { rows: [touched, faults], run: { elapsed_s } } = JSON.parse(stat('-f', 'json').stdout);
  assertNear(touched.value, 12.5, 0.5, 'the MiB that the program touches');
  assertNear(touched.ratio * elapsed_s, touched.value, 0.01, 'the rate times the seconds');
  assert.deepEqual([touched.count, touched.unit, touched.value_unit], [faults.count, 'events', 'MiB']);
  assert.deepEqual([faults.value, faults.value_unit], [null, null]);
  assert.match(stat().stderr, /touched:u 12\.\d\d MiB [\d.]+ MiB per second/);
});

const precisePmu = withPmus({ 'cpu/type': 1, 'cpu/caps/max_precise': 3, 'cpu/events/misses': 'config=2' });
const silent = machine(precisePmu, shim('SILENT'));

test('a precise event that never fires is sampled plainly', { skip }, () => {
  const { file } = recordOn(silent, ['-e', 'cpu/misses,period=10/u', '--', worker]);
  assert.ok(report(file, 'symbols').rows.find((row) => row.symbol === 'light').samples[0] >= 290);
});

test('precision that was demanded and gives nothing is warned of', { skip }, () => {
  const { stderr } = recordOn(silent, ['-e', 'cpu/misses,period=10/upp', '--', worker]);
  assert.match(stderr, /gave no samples.*precise=0/);
});

test('an event that the trial cannot provoke stays precise, unless told otherwise', { skip }, () => {
  // Software event 8 is the emulation fault, which does not happen.
  const warnings = (terms) => recordOn(machine(precisePmu), ['-e', `cpu/${terms}/u`, '--', 'true']).stderr;
  assert.match(warnings('config=8'), /It was precise/);
  assert.doesNotMatch(warnings('config=8,precise=0'), /It was precise/);
});

function recordDeferred() {
  const file = scratchPath('perf.data');
  const args = ['record', '-q', '-N', '-B', '--no-bpf-event', '-g', '-e', 'cpu-clock/period=100000/', '-o', file];
  const { status } = run('perf', [...args, '--', worker], { env: { LD_PRELOAD: shim('DEFER') } });
  const mark = Buffer.from(BigInt64Array.of(-640n).buffer);
  return status === 0 && fs.readFileSync(file).includes(mark) && file;
}

test("perf.data's deferred call chains are joined to their samples", { skip: needs('perf') || needsSampling }, (t) => {
  const file = recordDeferred();
  if (!file) return t.skip('needs a kernel that defers call chains');
  const stacks = folded(file);
  assert.ok(share(stacks, ({ frames }) => frames[0] === '[truncated]') < 10);
  assert.ok(share(stacks, ({ frames }) => frames.join().endsWith('work,light')) > 10);
  const faults = stacks.filter(({ frames }) => frames.includes('handle_mm_fault'));
  if (process.getuid() === 0) assert.ok(share(faults, ({ frames }) => frames.includes('light')) > 70);
});
