// Source lines and inlined calls: against addr2line, in the view, and added later by symbolize.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { asInput, debugPath, libraryPath, lookUp, symbols } from './binutils.mjs';
import * as support from './support.mjs';

const { compile, folded, needs, ok, record, report, scratchPath, share, sonde, sondeOk } = support;
const recording = { skip: support.needsSampling };
const hotSource = path.join(support.root, 'tests/programs/lines_hot.c');
const hotLine =
  fs
    .readFileSync(hotSource, 'utf8')
    .split('\n')
    .findIndex((line) => line.includes('the hot line')) + 1;

// For code without lines, addr2line gives line 0 of the file that the symbol table names.
const known = (places) => (places.length === 1 && Number(places[0][2]) === 0 ? [] : places);

// For each address, "function file:line" innermost first. The real function's name is left out.
const spell = (places) =>
  known(places).map(([name, file, line], i) => {
    const shown = i + 1 < places.length ? name.replace(/^__GI_.*/, 'alias') : '';
    return `${shown} ${path.basename(file)}:${line}`;
  });

function askAddr2line(file, addresses) {
  const { stdout } = ok('llvm-addr2line', ['-a', '-f', '-i', '-e', file], {
    input: asInput(addresses),
  });
  return stdout
    .split(/^0x\w+\n/m)
    .slice(1)
    .map((text) => [...text.matchAll(/(.*)\n(.*):(\d+).*\n/g)].map((match) => match.slice(1)));
}

function everyFewBytes(functions, step) {
  const offsets = ({ size }) => Array.from({ length: Math.ceil(size / step) }, (_, i) => i * step);
  return functions.flatMap((found) => offsets(found).map((offset) => found.start + offset));
}

// `oracle` is a file with the same code whose DWARF addr2line reads rightly.
function assertAgrees(file, oracle = file) {
  const addresses = everyFewBytes(symbols(file), 3);
  const ours = lookUp(file, addresses).map(({ places }) => spell(places));
  assert.deepEqual(ours, askAddr2line(oracle, addresses).map(spell));
  assert.ok(ours.filter((places) => places.length > 3).length > 50);
}

for (const [compiler, ...flags] of [
  ['g++', '-gdwarf-4'],
  ['g++', '-gdwarf-5', '-gz', '-flto'],
  ['clang++', '-gdwarf-4'],
  ['clang++', '-gdwarf-5', '-fuse-ld=lld'],
  ['aarch64-linux-gnu-g++', '-g'],
]) {
  const skip = needs(compiler, 'llvm-addr2line');
  test(`lines agree with addr2line: ${compiler} ${flags.join(' ')}`, { skip }, () => {
    assertAgrees(compile('lines_templates.cc', { compiler, flags }));
  });
}

test('the lines of a discarded function do not cover real code', { skip: needs('g++') }, () => {
  const flags = ['-g', '-ffunction-sections', '-Wl,--gc-sections'];
  const program = compile('lines_templates.cc', { compiler: 'g++', flags });
  const own = lookUp(program, everyFewBytes(symbols(program), 3))
    .flatMap(({ places }) => places)
    .filter(([, file]) => file.endsWith('lines_templates.cc'));
  assert.ok(own.length > 100);
  assert.ok(own.every(([, , line]) => line > 12));
});

test('DWARF that dwz has shared is read', { skip: needs('dwz', 'g++', 'llvm-addr2line') }, () => {
  const whole = compile('lines_templates.cc', { compiler: 'g++', flags: ['-gdwarf-4'] });
  const [first, second, common] = ['first', 'second', 'common'].map(scratchPath);
  for (const copy of [first, second]) fs.copyFileSync(whole, copy);
  ok('dwz', ['-m', common, first, second]);
  assertAgrees(first, whole);
});

const libc = libraryPath('libc.so.6');
const needsLibcLines = needs('llvm-addr2line') || (!fs.existsSync(debugPath(libc)) && 'needs libc6-dbg');

test("lines agree with addr2line in libc's debug file", { skip: needsLibcLines }, () => {
  const addresses = symbols(libc, '-D').map(({ start, size }) => start + (size >> 1));
  const lines = (places) => known(places).map(([, file, line]) => `${path.basename(file)}:${line}`);
  assert.deepEqual(
    lookUp(libc, addresses, {}).map(({ places }) => lines(places)),
    askAddr2line(debugPath(libc), addresses).map(lines),
  );
});

function assertHotLine(input) {
  const [top] = report(input, 'lines').rows;
  assert.deepEqual([top.file, top.line, top.symbol], [hotSource, hotLine, 'divide']);
  assert.ok(top.percent[0] > 50, `${top.percent}`);
}

test('the hot line comes first after the binary is deleted', recording, () => {
  const program = compile('lines_hot.c', { flags: ['-g'] });
  const { file } = record(['--', program]);
  fs.rmSync(program);
  assertHotLine(file);
  const whole = ({ frames }) => /main;solve;iterate\b.*;divide\b/.test(frames.join(';'));
  assert.ok(share(folded(file), whole) > 50);
  const total = report(file, 'lines').rows.reduce((sum, row) => sum + row.samples[0], 0);
  assert.equal(total, report(file, 'symbols').events[0].samples);
  assert.match(sondeOk(['report', file, '--view', 'lines']).stdout, /lines_hot\.c:\d+ .* divide/);
  assert.equal(report(file, 'lines', '--no-inlines').rows[0].symbol, 'solve');
});

test('code without lines is one row, with advice', recording, () => {
  const { file } = record(['--', compile('lines_hot.c')]);
  const [top] = report(file, 'lines').rows;
  assert.deepEqual([top.file, top.line, top.symbol], [null, null, 'solve']);
  const { stdout, stderr } = sondeOk(['report', file, '--view', 'lines']);
  assert.match(stdout + stderr, /Build with -g/);
});

// Records a stripped copy of a program, which is then gone.
function recordStripped(...options) {
  const program = compile('lines_hot.c', { flags: ['-g'] });
  const bare = scratchPath('bare');
  ok('strip', ['-o', bare, program]);
  const { file } = record([...options, '--', bare]);
  fs.rmSync(bare);
  assert.match(report(file, 'symbols').rows[0].symbol, /bare\+0x/);
  return { program, file };
}

test('symbolize adds names and lines from an unstripped copy, once', recording, () => {
  const { program, file } = recordStripped();
  const { events } = report(file, 'symbols');
  sondeOk(['symbolize', file, '--binaries', program]);
  assert.equal(report(file, 'symbols').rows[0].symbol, 'solve');
  assert.deepEqual(report(file, 'symbols').events, events);
  assertHotLine(file);
  const bytes = fs.readFileSync(file);
  assert.match(sondeOk(['symbolize', file, '-b', program]).stderr, /names for 0 .* lines for 0/);
  assert.ok(bytes.equals(fs.readFileSync(file)));
});

test('symbolize finds a debug file in a folder, and takes no other build', recording, () => {
  const { program, file } = recordStripped();
  const folder = scratchPath('symbols');
  fs.mkdirSync(`${folder}/deep`, { recursive: true });
  ok('objcopy', ['--only-keep-debug', program, `${folder}/deep/any.name`]);
  const other = compile('lines_hot.c', { flags: ['-g', '-Dsolve=other'] });
  assert.match(sondeOk(['symbolize', file, '-b', other]).stderr, /bare \(build id \w+\) was not/);
  assert.match(report(file, 'symbols').rows[0].symbol, /bare\+0x/);
  sondeOk(['symbolize', file, '-b', folder]);
  assertHotLine(file);
});

test('ranks get their lines from symbolize', recording, () => {
  const program = compile('lines_hot.c', { flags: ['-g'] });
  const folder = scratchPath('ranks');
  for (const rank of ['0', '1'])
    sondeOk(['record', '-o', folder, '--', program], { env: { PMI_RANK: rank, PMI_SIZE: '2' } });
  const files = fs.readdirSync(folder).map((name) => path.join(folder, name));
  assert.equal(files.length, 2);
  assert.equal(report(files[0], 'lines').rows[0].line, null);
  sondeOk(['symbolize', folder]);
  for (const file of files) assertHotLine(file);
});

test('a program without a build id gives its lines until it is written again', recording, () => {
  const build = () => compile('lines_hot.c', { name: 'no-id', flags: ['-g', '-Wl,--build-id=none'] });
  const [early, late] = [record(['--no-lines', build()]).file, scratchPath('late.sonde')];
  fs.copyFileSync(early, late);
  sondeOk(['symbolize', early]);
  assertHotLine(early);
  build();
  assert.match(sondeOk(['symbolize', late]).stderr, /no-id \(no build id\) does not match/);
  assert.equal(report(late, 'lines').rows[0].line, null);
});

test('symbolize refuses what is not a recording, and leaves it alone', () => {
  const file = scratchPath('notes.txt');
  fs.writeFileSync(file, 'not a recording\n');
  const { status, stderr } = sonde(['symbolize', file]);
  assert.equal(status, 1);
  assert.match(stderr, /notes\.txt.*recording/);
  assert.equal(fs.readFileSync(file, 'utf8'), 'not a recording\n');
});

const withPerf = { skip: needs('perf', 'ld.lld') || recording.skip };

test('a perf.data file gets its lines from a debug file alone', withPerf, () => {
  for (const linker of ['bfd', 'lld']) {
    const program = compile('lines_hot.c', { flags: ['-g', `-fuse-ld=${linker}`] });
    const [data, symfs] = ['perf.data', 'root'].map(scratchPath);
    ok('perf', ['record', '-q', '-N', '-e', 'cpu-clock:u', '-o', data, program]);
    const place = debugPath(program, `${symfs}/usr/lib/debug`);
    fs.mkdirSync(path.dirname(place), { recursive: true });
    ok('objcopy', ['--only-keep-debug', program, place]);
    fs.rmSync(program);
    assertHotLine([data, '--symfs', symfs]);
  }
});
