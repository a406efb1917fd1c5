// The view `loops`, against what compilers say of their own code, and the finding that it feeds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { annotate, kernels, lineOf, sampleCode, withoutTools } from './annotated.mjs';
import * as support from './support.mjs';

const { compile, needs, ok, record, report, scratchPath, sonde, sondeOk } = support;
const recording = { skip: support.needsSampling || needs('objdump') };
const arm = 'aarch64-linux-gnu-gcc';
const x86 = 'x86_64-linux-gnu-gcc';
const scalar = ['-O2', '-fno-tree-vectorize'];
const scalarLoops = (input) => report(input, 'summary').findings.filter(({ kind }) => kind === 'scalar_loop');

for (const [compiler, flags, isa, bits] of [
  [x86, ['-O0'], null, 0],
  [x86, scalar, null, 0],
  [x86, [...scalar, '-mavx512f', '-mfma'], null, 0],
  [x86, ['-O3'], 'SSE', 128],
  [x86, ['-O3', '-mavx2', '-mfma'], 'AVX', 256],
  [x86, ['-O3', '-march=skylake-avx512', '-mprefer-vector-width=512'], 'AVX-512', 512],
  [arm, scalar, null, 0],
  [arm, ['-O3'], 'NEON', 128],
  [arm, ['-O3', '-march=armv8.2-a+sve'], 'SVE', null],
]) {
  test(`vector width and share: ${compiler} ${flags.join(' ')}`, { skip: needs(compiler) }, () => {
    const { rows } = report(sampleCode(compile(kernels, { compiler, flags: ['-g', ...flags] })), 'loops');
    for (const [name, depth] of Object.entries({ scale_rows: 2, mix_integers: 1 })) {
      const own = rows.filter((row) => row.symbol.startsWith(name) && row.innermost && row.depth === depth);
      const found = own.map((row) => [row.vector_isa, row.vector_bits, row.vector_percent].join());
      const expected = [isa, bits, isa ? 100 : 0].join();
      assert.ok(found.includes(expected), `${name}: ${found.join(' ')}`);
      assert.ok(isa || own.every((row) => !row.vector_isa));
    }
  });
}

// clang's listings have a comment at each loop's header, with its depth.
for (const flags of [['-O0'], ['-O2', '-fstack-protector-all'], ['-O3', '--target=aarch64-linux-gnu']]) {
  const skip = needs('clang', 'ld.lld', 'llvm-objdump', arm);
  test(`loops are those that clang knows: ${flags.join(' ')}`, { skip }, () => {
    const [listing, library] = ['code.s', 'code.so'].map(scratchPath);
    const src = path.join(support.root, 'src');
    const source = path.join(src, 'output/text/fit.c');
    ok('clang', [...flags, '-S', '-fPIC', '-D_GNU_SOURCE', `-I${src}`, '-o', listing, source]);
    ok('clang', [...flags, '-shared', '-nostdlib', '-fuse-ld=lld', '-Wl,--build-id', '-o', library, listing]);
    const expected = [];
    let name;
    for (const line of fs.readFileSync(listing, 'utf8').split('\n')) {
      name = /^([a-z_]\w*):/.exec(line)?.[1] ?? name;
      const depth = /This (?:Inner )?Loop Header: Depth=(\d+)/.exec(line)?.[1];
      if (depth) expected.push(`${name} ${depth}`);
    }
    const { rows } = annotate(sampleCode(library, 1 << 20), '--assembly', '--symbol', '*');
    const headers = rows.filter((row) => row.loop === row.address);
    assert.ok(expected.length > 4);
    assert.deepEqual(headers.map((row) => `${row.symbol} ${row.loop_depth}`).sort(), expected.sort());
  });
}

test('the hot inner loop comes first after the binary is deleted', recording, () => {
  const program = compile(kernels, { flags: ['-g', ...scalar] });
  const { file } = record(['--', program]);
  fs.rmSync(program);
  const { rows, coverage, events } = report(file, 'loops');
  const [inner] = rows;
  assert.deepEqual(
    [inner.symbol, inner.depth, inner.innermost, inner.file, inner.first_line, inner.last_line],
    ['scale_rows', 2, true, kernels, lineOf('inner loop'), lineOf('hot line')],
  );
  support.assertNear(inner.percent[0], 70, 12);
  const outer = rows.find((row) => row.address === inner.parent);
  assert.deepEqual([outer.depth, outer.innermost, outer.first_line], [1, false, lineOf('outer loop')]);
  assert.equal(outer.total_samples[0], outer.samples[0] + inner.samples[0]);
  assert.equal(
    coverage.reduce((sum, part) => sum + part.samples[0], 0),
    events[0].samples,
  );
  assert.match(sondeOk(['report', file, '--view', 'loops']).stdout, /2 +scalar +0 % +loop_kernels\.c:\d+-\d+/);

  const found = scalarLoops(file);
  assert.deepEqual(
    found.map(({ message }) => /in (\w+) is scalar/.exec(message)[1]),
    ['scale_rows', 'mix_integers'],
  );
  assert.match(found[0].evidence, new RegExp(`loop_kernels.c:${inner.first_line}-`));

  const summary = sondeOk(['report', file], withoutTools);
  assert.doesNotMatch(summary.stdout + summary.stderr, /scalar|objdump|binutils/);
  const loops = sonde(['report', file, '--view', 'loops'], withoutTools);
  assert.equal(loops.status, 1);
  assert.match(loops.stderr, /install the package binutils/);
});

test('stripped code has loops, and vector ones are no finding', recording, () => {
  const { file } = record(['--', compile(kernels, { name: 'bare', flags: ['-O3', '-s'] })]);
  const [top] = report(file, 'loops').rows;
  assert.match(top.symbol, /^bare\+0x/);
  assert.deepEqual([top.depth, top.innermost, top.file, top.vector_bits], [2, true, null, 128]);
  assert.deepEqual(scalarLoops(file), []);
});

test('a loop in inlined code has the lines of its own function', { skip: needs('objdump') }, () => {
  const { rows } = report(sampleCode(compile('lines_hot.c', { flags: ['-g'] })), 'loops', '--symbol', 'solve');
  assert.deepEqual(
    rows.map((row) => [row.symbol, row.inlined_symbol, row.first_line, row.last_line]),
    [['solve', 'iterate', 11, 12]],
  );
});

test('code that is gone is counted as unread, with a warning', { skip: needs('objdump') }, () => {
  const program = compile(kernels);
  const file = sampleCode(program);
  compile(kernels, { flags: ['-O1'] });
  const { rows, coverage, warnings } = report(file, 'loops');
  assert.deepEqual(rows, []);
  assert.equal(coverage.find(({ part }) => part === 'unread').percent[0], 100);
  assert.match(warnings.join(), /binary is gone or was rebuilt/);
});
