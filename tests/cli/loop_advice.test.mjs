// Why loops are slow, on kernels whose faults are known. bench/loops.mjs times the advice.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { buildCommands, good, isBuiltBy, isIn, slow } from '../../workloads/loops/cases.mjs';
import { annotate, kernels, sampleCode } from './annotated.mjs';
import * as support from './support.mjs';

const { compile, needs, ok, record, report, scratchPath, sondeOk } = support;
const recording = { skip: support.needsSampling || needs('objdump', 'gfortran') };
const arm = 'aarch64-linux-gnu-gcc';
const x86 = 'x86_64-linux-gnu-gcc';
const zen3 = ['AuthenticAMD-25-1', '256'];
const findings = (input) => report(input, 'summary').findings;
const loopsOf = (input) => report(input, 'loops', '--threshold', '0');

const programs = new Map();
function build(compiler, ...flags) {
  const key = [compiler, ...flags].join(' ');
  if (!programs.has(key)) {
    programs.set(key, scratchPath('kernels'));
    for (const [tool, ...args] of buildCommands(compiler, flags, programs.get(key))) ok(tool, args);
  }
  return programs.get(key);
}

// Every instruction has samples here, so a kernel's main loop is taken to be its longest.
const mainLoop = (rows, name) =>
  rows.filter((row) => row.innermost && isIn(row, name)).sort((a, b) => b.vector_bits - a.vector_bits || b.instructions - a.instructions)[0];

// Calls are judged by the time below them, which code that never ran lacks.
const slowInCode = Object.entries(slow).filter(([issue]) => !issue.includes('call'));

for (const [compiler, flags, machine, allowed] of [
  [x86, ['-O2'], zen3, ['scalar_loop']],
  [x86, ['-O3', '-march=haswell'], zen3, []],
  [arm, ['-O2'], ['0x41-0xd0c', '128'], ['scalar_loop']],
  [arm, ['-O3'], ['0x41-0xd0c', '128'], []],
  [arm, ['-O3', '-march=armv8.2-a+sve'], ['0x41-0xd40', '256'], []],
]) {
  test(`first issues: ${compiler} ${flags.join(' ')}`, { skip: needs(compiler) }, () => {
    const { rows } = loopsOf(sampleCode(build(compiler, ...flags), 4, ...machine));
    const wrong = [];
    const check = (name, expected) => {
      const found = isBuiltBy(name, compiler) ? mainLoop(rows, name).issues[0] : expected[0];
      if (!expected.includes(found)) wrong.push(`${name}: ${found}`);
    };
    for (const [issue, names] of slowInCode) for (const name of names) check(name, [issue]);
    for (const name of good) check(name, [undefined, ...allowed]);
    assert.deepEqual(wrong, []);
    assert.equal(mainLoop(rows, 'column_sums').stride_bytes, 8192);
    assert.equal(mainLoop(rows, 'one_member').stride_bytes, 64);
  });
}

for (const compiler of [x86, arm]) {
  test(`a turn's work, and its marks: ${compiler}`, { skip: needs(compiler) }, () => {
    const file = sampleCode(build(compiler, '-O2'));
    const { rows } = loopsOf(file);
    const { turn, accesses } = mainLoop(rows, 'gather');
    assert.deepEqual(
      [turn.loads, turn.stores, turn.arithmetic, turn.bytes_loaded, turn.bytes_stored],
      [2, 1, 1, 12, 8],
    );
    assert.deepEqual(accesses, { constant: 0, unit: 2, strided: 0, indirect: 1, unknown: 0 });
    assert.equal(mainLoop(rows, 'fractions').turn.divisions, 3);
    assert.equal(mainLoop(rows, 'lengths').turn.roots, 1);
    assert.match(mainLoop(rows, 'product').advice, /kernels\.c:\d+.* wrong order.* last index/);
    assert.match(mainLoop(rows, 'transpose').advice, /tiles/);
    assert.match(mainLoop(rows, 'fixed_divisor').advice, /reciprocal/);
    assert.notEqual(mainLoop(rows, 'transpose_mended').issues[0], 'strided_access');

    const marked = annotate(file, '-a', '--symbol', 'fixed_divisor').rows.filter((row) => row.issue === 'division');
    assert.deepEqual(marked.map((row) => /div/.test(row.text)), [true]);
    assert.match(sondeOk(['annotate', file, '-a', '--symbol', 'fixed_divisor']).stdout, /div.* ◀ division\n/);
  });
}

test('Fortran gets its own words, from a recording that stands alone', recording, () => {
  const program = build('gfortran', '-O2');
  const names = ['f_nest', 'f_shaped_nest', 'f_norm', 'f_shaped'];
  const { file } = record(['--', program, '0.1', ...names]);
  fs.rmSync(program);
  const merged = scratchPath('merged.sonde');
  sondeOk(['merge', file, '-o', merged]);
  const { rows, advice } = loopsOf(merged);
  const [nest, shapedNest, norm, shaped] = names.map((name) => rows.find((row) => isIn(row, name)));
  for (const row of [nest, shapedNest]) assert.match(row.advice, /kernels\.f90:\d+.* wrong order.* first index/);
  assert.match(norm.advice, /`!\$omp simd reduction` before it\.$/);
  assert.deepEqual(shaped.issues, ['scalar_loop']);
  assert.match(shaped.advice, /with -O3.*`contiguous`/);
  assert.doesNotMatch(JSON.stringify(advice), /restrict|pragma/);
  const gains = advice.map((row) => row.gain_percent);
  assert.deepEqual(gains, [...gains].sort((a, b) => b - a));
  assert.ok(norm.gain_percent > 0 && norm.gain_percent < norm.percent[0]);
  assert.ok(findings(merged).some(({ kind }) => kind === 'strided_access'));
});

test('calls count with the time below them', recording, () => {
  // Each caller needs a sample of its own, and nearly all fall in what it calls.
  const { file } = record(['--', build('gcc', '-O2'), '1.5', 'exponentials', 'small_call']);
  const { advice } = loopsOf(file);
  const [math, call] = ['math_call', 'call'].map((issue) => advice.find(({ kind }) => kind === issue));
  assert.match(math.message, /calls exp .* -O3 -ffast-math/);
  assert.match(call.message, /calls square_elsewhere /);
  for (const row of [math, call]) support.assertNear(row.gain_percent, 45, 15);
});

for (const [compiler, flags, expected] of [
  [x86, ['-O0', '-g'], ['unoptimised_build']],
  [x86, ['-O0'], ['unoptimised_build']],
  [arm, ['-O0'], ['unoptimised_build']],
  ['clang', ['-O0'], ['unoptimised_build']],
  [x86, ['-O1', '-fno-omit-frame-pointer'], []],
  [x86, ['-Os'], []],
  [x86, ['-O3'], ['narrow_vectors']],
  [x86, ['-O3', '-mavx2'], []],
]) {
  test(`findings on a whole build: ${compiler} ${flags.join(' ')}`, { skip: needs(compiler) }, () => {
    const file = sampleCode(compile(kernels, { compiler, flags }), 1, ...zen3);
    const kinds = findings(file).map(({ kind }) => kind);
    assert.deepEqual(kinds.filter((kind) => /unoptimised|narrow/.test(kind)), expected);
  });
}

test('gfortran without flags or debug information is unoptimised', recording, () => {
  const { file } = record(['--', build('gfortran', '-g0'), '0.1', 'f_norm', 'f_jacobi', 'f_shaped']);
  assert.ok(findings(file).some(({ kind }) => kind === 'unoptimised_build'));
});

test('narrow vectors need a known, wider machine and a build of your own', { skip: needs(x86) }, () => {
  const program = compile(kernels, { compiler: x86, flags: ['-O3', '-g'] });
  const packaged = path.join(scratchPath('env'), 'site-packages/kernels');
  fs.cpSync(program, packaged);
  const isNarrow = (file) => JSON.stringify([findings(file), loopsOf(file).rows]).includes('narrow_vectors');
  assert.match(findings(sampleCode(program, 1, ...zen3))[0].message, /128 bits .* 256\..* with -march=native\.$/);
  assert.ok(!isNarrow(sampleCode(program, 1)));
  assert.ok(!isNarrow(sampleCode(program, 1, 'GenuineIntel-6-42', '128')));
  assert.ok(!isNarrow(sampleCode(packaged, 1, ...zen3)));
});

test('no flag is named that the build has', { skip: needs(x86) }, () => {
  const flags = ['-O3', '-march=haswell', '-ffast-math', '-fno-inline'];
  const { rows } = loopsOf(sampleCode(build(x86, ...flags), 4, ...zen3));
  const advice = rows.map((row) => row.advice).filter(Boolean);
  assert.ok(advice.length > 10);
  assert.doesNotMatch(advice.join('\n'), /-O3|-march|-ffast-math|-fopenmp|-fno-math-errno/);

  // Scalar integer code looks alike for every processor, so only the flags tell.
  const scalar = compile(kernels, { compiler: x86, flags: ['-g', '-O1', '-march=haswell'] });
  const [mix] = report(sampleCode(scalar, 1, ...zen3), 'loops', '--symbol', 'mix_integers').rows;
  assert.match(mix.advice, /Build it with -O3, as/);
});

test('llvm-mca gives the cycles of a turn and their limit', { skip: needs(x86, 'llvm-mca', 'objdump') }, () => {
  const source = scratchPath('limits.c');
  fs.writeFileSync(
    source,
    `double chain(double *a, int n) { double s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
     void divider(double *a, int n) { for (int i = 0; i < n; i++) a[i] = 3 / a[i]; }`,
  );
  const library = compile(source, { compiler: x86, flags: ['-shared', '-nostdlib'] });
  const file = sampleCode(library, 1, ...zen3, '4');
  const { rows, notes, advice } = report(file, 'loops');
  // AMD gives 3 cycles for an addition on Zen 3, and a division every 4.5.
  for (const [limit, cycles] of Object.entries({ chain: 3, divider: 4.5 })) {
    const row = rows.find(({ symbol }) => symbol === limit);
    assert.equal(row.limit, limit);
    support.assertNear(row.cycles, cycles, 0.6);
    support.assertNear(row.measured_cycles, 4 * row.turn.instructions, 0.2);
  }
  assert.match(notes.join(), /znver3.*first cache/);
  assert.match(advice[0].evidence, /Counters give .* such as memory/);

  const onlyObjdump = scratchPath('bin');
  fs.mkdirSync(onlyObjdump);
  for (const tool of ['objdump', 'x86_64-linux-gnu-objdump'])
    fs.symlinkSync(ok('sh', ['-c', 'command -v "$0"', tool]).stdout.trim(), path.join(onlyObjdump, tool));
  const words = ['report', file, '--view', 'loops', '--format', 'json'];
  const bare = JSON.parse(sondeOk(words, { env: { PATH: onlyObjdump } }).stdout);
  assert.match(bare.notes.join(), /install llvm-mca/);
  assert.deepEqual(
    bare.rows.map((row) => [row.issues, row.gain_percent, row.cycles]),
    rows.map((row) => [row.issues, row.gain_percent, null]),
  );
});

for (const [compiler, ...flags] of [
  [x86, '-O0'],
  [x86, '-O2'],
  [x86, '-O2', '-fno-pie', '-no-pie'],
  ['clang', '-O2'],
  [arm, '-O2', '--param=case-values-threshold=4'],
  ['clang', '-O2', '--target=aarch64-linux-gnu', '-fuse-ld=lld'],
]) {
  test(`a switch's cases are known: ${compiler} ${flags.join(' ')}`, { skip: needs(compiler, arm, 'ld.lld') }, () => {
    const file = sampleCode(compile('loop_switch.c', { compiler, flags: ['-g', '-Wl,--build-id', ...flags] }));
    const { rows } = annotate(file, '-a', '--symbol', 'interpret');
    assert.ok(rows.some((row) => /^(jmpq? +\*|br )/.test(row.text) && row.loop));
    const loops = report(file, 'loops', '--symbol', 'interpret').rows;
    assert.ok(loops.length > 0 && loops.every((row) => !row.guessed));
    const leaving = rows.filter((row) => /mul/.test(row.text));
    assert.ok(leaving.length > 0 && leaving.every((row) => !row.loop));
  });
}

test('jump tables outlive the binary', recording, () => {
  const program = compile('loop_switch.c', { flags: ['--param=case-values-threshold=4'] });
  const { file } = record(['--', program]);
  fs.rmSync(program);
  const [top] = report(file, 'loops').rows;
  assert.deepEqual([top.symbol, top.guessed], ['interpret', false]);
});
