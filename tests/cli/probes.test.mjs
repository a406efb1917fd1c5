// Function and SDT probes on a command: every count must be the program's own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { needsProbes, trace, traceEvents } from './probes_support.mjs';
import { compile, needs, ok, report, root, scratch, scratchPath } from './support.mjs';
import { sonde, sondeOk } from './support.mjs';

const skip = needsProbes;
const target = compile('probe_target.c');
const codec = (name) => path.join(root, 'workloads/codec', name);
compile(codec('codec.c'), { name: 'libcodec.so', flags: ['-shared', '-fPIC'] });
const server = compile(codec('server.c'), { flags: ['-L.', '-lcodec', '-Wl,-rpath,$ORIGIN'] });

// A folder for PATH that holds only these programs.
function pathOf(...programs) {
  const folder = scratchPath('bin');
  fs.mkdirSync(folder);
  for (const program of programs) {
    const found = ok('sh', ['-c', 'command -v "$0"', program]).stdout.trim();
    fs.symlinkSync(found, path.join(folder, program));
  }
  return { env: { PATH: folder } };
}

function refusal(args, status, options) {
  const result = sonde(['record', '-o', scratchPath('no.sonde'), ...args], options);
  assert.equal(result.status, status, result.stderr);
  assert.equal(result.stdout, '', 'the command must not have run');
  return result.stderr.replace(/\s+/g, ' ');
}

test('the codec workload gives its own counts', { skip }, () => {
  const list = scratchPath('codec.probes');
  const lines = ['\ufeff# the codec', '', 'codec_*@libcodec  # all', 'SDT codec:*', 'server:req*'];
  fs.writeFileSync(list, [...lines, 'handle_request+0', 'handle_request%return'].join('\r\n'));
  const args = ['--probes', list, '--probe', 'stage1*', '--sched', '--', server, '100', 'odd'];
  const { counts, file, stderr } = trace(args);
  assert.deepEqual(counts, {
    request: 100,
    handle_request: 100,
    codec_parse: '75+25',
    codec_fib: 375,
    codec_encode: 75,
    encode: 75,
    stage1: 75,
    codec_tail: 60,
    stage14: 60,
  });
  const instants = report(file, 'spans').instants.map((row) => [row.name, row.count]);
  assert.deepEqual(Object.fromEntries(instants), {
    tile: 150,
    frame_start_marker: 75,
    stats: 75, // only with its semaphore raised
    scan_end_of_row: 60,
  });
  assert.match(stderr, /never fired: stage10, stage11, stage12, stage13, codec_deep/);
});

const shapes = `only_return only_jump branch_out bit_out indirect_out loop_to_start landing_pad
  in_or_out data unsteppable falls_out cold switch table_call`.split(/\s+/);
const builds = {
  'a PIE': {},
  'a program at a fixed address': { flags: ['-no-pie', '-fno-pie'] },
  'a stripped program': { flags: ['-s', '-rdynamic'] },
  'unoptimised code': { flags: ['-O0'] },
  "clang's code": { compiler: 'clang', flags: ['-w', '-Dnoipa=noinline,weak'], needs: ['clang'] },
  'a listing by llvm-objdump': { needs: ['llvm-objdump'], only: 'llvm-objdump' },
};
for (const [title, build] of Object.entries(builds))
  test(`every way out is seen in ${title}`, { skip: skip || needs(...(build.needs ?? [])) }, () => {
    const program = compile('probe_shapes.c', build);
    const options = build.only ? pathOf(build.only) : {};
    const { counts, stdout, file } = trace(['--probe', 'shape_*', '--', program], options);
    assert.deepEqual(counts, Object.fromEntries(shapes.map((name) => [`shape_${name}`, 10])));
    assert.equal(stdout, ok(program).stdout);
    assert.ok(report(file, 'spans').rows.every((row) => row.unmatched_ends === 0));
  });

test('exceptions pass through probed C++ functions', { skip: skip || needs('g++') }, () => {
  const program = compile('probe_throw.cc', { compiler: 'g++' });
  const specs = ['shop::check', '_ZN4shop7attemptEi', 'shop::twice', '*::add(char const *)'];
  const { counts, stdout } = trace([...specs.flatMap((spec) => ['--probe', spec]), '--', program]);
  assert.equal(stdout, ok(program).stdout);
  assert.deepEqual(counts, {
    'shop::check': '75+25',
    'shop::attempt': 100,
    'shop::twice<int>': 1,
    'shop::twice<double>': 2,
    'shop::Cart::add': 4,
  });
  assert.match(refusal(['--probe', 'check', '--', program], 1), /Did you mean shop::check/);
  const unsafe = refusal(['--probe', 'shop::check', '--', program], 1, pathOf());
  assert.match(unsafe, /binutils.*not safe/);
});

test('coroutines may be suspended in a probed function', { skip }, () => {
  const { counts, stdout } = trace(['--probe', 'suspend', '--', target, 'coroutines']);
  assert.deepEqual([counts, stdout], [{ suspend: 2 }, 'done\n']);
});

test('deep recursion, aliases and IFUNCs', { skip }, () => {
  const specs = ['descend', 'tock', 't?ck@probe_target', 'wcslen@libc'];
  const { counts } = trace([...specs.flatMap((spec) => ['--probe', spec]), '--', target]);
  assert.deepEqual(counts, { descend: 200, tock: 100, wcslen: 7 });
});

test('no hit is lost when a child starts and reaps workers', { skip }, () => {
  const wrapper = ['sh', '-c', '"$0" wrap; true', target];
  const { counts } = trace(['--probe', 'tick@probe_target', '--', ...wrapper]);
  assert.deepEqual(counts, { tick: 10000 });
});

test('values keep their sign, size and type', { skip }, () => {
  const { file } = trace([
    ...['--probe', 'describe number=arg1:s32 arg2:string arg3 last=arg9:u8 retval:s32'],
    ...['--sdt', 'target:values text=arg2:string', '--sdt', 'target:*', '--', target],
  ]);
  const events = traceEvents(file);
  const values = (name) => events.filter((event) => event.name === name).map(({ args }) => args);
  assert.deepEqual(values('describe'), [
    { number: -21, arg2: 'two words', arg3: '0x3', last: 9 },
    { retval: -42 },
  ]);
  assert.deepEqual(values('values'), [
    { arg1: -5, text: 'fired', arg3: 2 ** 40, arg4: -42, arg5: -12 },
  ]);
  assert.deepEqual(values('reals'), [{ arg1: 0.75, arg2: 1.5 }]);
});

test('an offset must be the start of an instruction', { skip }, () => {
  const message = refusal(['--probe', 'tick+1', '--', target], 1);
  const [, next] = message.match(/no instruction starts there.* \+0 and \+(\d+)/);
  const { file, stdout } = trace(['--probe', `tick+${next}`, '--', target]);
  assert.deepEqual(report(file, 'spans').instants, [{ count: 100, name: `tick+${next}` }]);
  assert.equal(stdout, 'done\n');
  assert.match(refusal(['--probe', 'tick+4000', '--', target], 1), /has only \d+ bytes/);
});

test("without a disassembler, plain C gets the kernel's return probes", { skip }, () => {
  const { counts, stderr } = trace(['--probe', 'codec_fib', '--', server, '10'], pathOf());
  assert.deepEqual(counts, { codec_fib: 40 });
  assert.match(stderr, /kernel's return probes/);
  assert.match(refusal(['--probe', 'suspend', '--', target], 1, pathOf()), /coroutines/);
});

test('a path may hold spaces', { skip }, () => {
  const program = path.join(scratch, 'my program (2)');
  fs.copyFileSync(target, program);
  const { counts } = trace(['--probe', `tick@${program} retval`, '--', program]);
  assert.deepEqual(counts, { tick: 100 });
});

test('what matches nothing is an error that helps', { skip }, () => {
  assert.match(refusal(['--probe', 'decend', '--', target], 1), /Did you mean descend/);
  assert.match(refusal(['--probe', 'puts@probe_target', '--', target], 1), /matches no function/);
  assert.match(refusal(['--sdt', 'target:valeus', '--', target], 1), /mean target:values/);
  assert.match(refusal(['--probe', 'f@libcodek.so', '--', server], 1), /mean libcodec\.so/);
  assert.match(refusal(['--probe', 'f@/etc/passwd', '--', target], 1), /ELF/);
  assert.match(refusal(['--probe', 'tick arg1:int', '--', target], 2), /not a type/);
  assert.match(refusal(['-e', 'sched:sched_swich', '--', target], 2), /sched:sched_switch/);
});

test('list shows functions and SDT probes', () => {
  const list = (...args) => JSON.parse(sondeOk(['list', ...args, '--format', 'json']).stdout).rows;
  const rows = list('libcodec.so');
  const ends = rows.filter((row) => row.name === 'codec:encode_end');
  assert.deepEqual(
    ends.map((row) => [row.kind, row.arguments, row.semaphore]),
    Array(2).fill(['sdt', 's32, s32', true]),
  );
  const symbols = ok('nm', ['-S', 'libcodec.so']).stdout;
  const [, address, size] = symbols.match(/(\w+) (\w+) T codec_fib/);
  assert.deepEqual(
    list('libcodec.so', '*fib').map((row) => [row.name, row.address, row.size_bytes]),
    [['codec_fib', `0x${parseInt(address, 16).toString(16)}`, parseInt(size, 16)]],
  );
});

test('a call that ends in a tail call lasts until that returns', { skip }, () => {
  for (const others of [[], ['pause_for'], ['usleep'], ['relay%return']]) {
    const specs = ['forward retval:s32', ...others].flatMap((spec) => ['--probe', spec]);
    const { file, stderr } = trace([...specs, '--', target, 'tail']);
    const row = report(file, 'spans').rows.find(({ name }) => name === 'forward');
    assert.deepEqual([row.count, row.unfinished, row.unmatched_ends], [5, 0, 0], `with ${others}`);
    assert.ok(row.min_ns >= 5e6, `${row.min_ns} ns with ${others}`);
    assert.doesNotMatch(stderr, /tail call/);
    const end = traceEvents(file).find(({ name, ph }) => name === 'forward' && ph === 'E');
    if (others.length === 0) assert.deepEqual(end.args, { retval: 0 });
  }
});
