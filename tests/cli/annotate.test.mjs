// `sonde annotate` and opannotate, against objdump, the source itself and the other views.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { annotate, kernels, lineOf, sampleCode, withoutTools } from './annotated.mjs';
import * as support from './support.mjs';

const { compile, needs, ok, record, report, run, scratchPath, sonde, sondeOk } = support;
const recording = { skip: support.needsSampling || needs('objdump') };
const flags = ['-g', '-fno-tree-vectorize'];
const text = fs.readFileSync(kernels, 'utf8');
const sourceLines = text.split('\n');
const ofKind = (rows, kind) => rows.filter((row) => row.kind === kind);
const sum = (rows, event = 0) => rows.reduce((total, row) => total + row.samples[event], 0);
const hottest = (rows) => rows.reduce((a, b) => (b.samples[0] > a.samples[0] ? b : a));

// [address, mnemonic] for each instruction of a function.
function listing(binary, name, tool = 'objdump') {
  const { stdout } = ok(tool, [`--disassemble=${name}`, '--no-show-raw-insn', binary]);
  return [...stdout.matchAll(/^ +(\w+):\t(\S+)/gm)].map(([, address, word]) => [`0x${address}`, word]);
}
const asListing = (rows) => ofKind(rows, 'instruction').map((row) => [row.address, row.text.split(' ')[0]]);

describe('a recording whose binary is gone', recording, () => {
  const opannotate = path.join(support.scratch, 'opannotate');
  let file, expected, hot;
  before(() => {
    const program = compile(kernels, { flags });
    expected = listing(program, 'scale_rows');
    file = record(['-e', 'cpu-clock,task-clock', '--', program]).file;
    fs.rmSync(program);
    fs.symlinkSync(support.sondePath, opannotate);
    hot = report(file, 'lines').rows[0];
  });

  test('has the lines and instructions of the hottest function, which add up', () => {
    const { rows, functions, files, warnings } = annotate(file);
    const [top] = report(file, 'symbols').rows;
    assert.deepEqual(warnings, []);
    assert.deepEqual(files, [{ file: kernels, state: 'unchanged', path: kernels }]);
    assert.deepEqual(
      functions.map(({ symbol, samples }) => [symbol, samples]),
      [['scale_rows', top.samples]],
    );
    for (const kind of ['line', 'instruction'])
      assert.deepEqual([sum(ofKind(rows, kind), 0), sum(ofKind(rows, kind), 1)], top.samples);
    const lines = ofKind(rows, 'line');
    assert.ok(lines.every((row) => row.text === sourceLines[row.line - 1]));
    assert.deepEqual([hottest(lines).line, hottest(lines).percent], [hot.line, hot.percent]);
    assert.deepEqual(asListing(rows), expected);
    const jumps = rows.filter((row) => row.jumps_to);
    assert.deepEqual(
      new Set(rows.filter((row) => row.jump_target).map((row) => row.address)),
      new Set(jumps.map((row) => row.jumps_to)),
    );
    assert.equal(hottest(ofKind(rows, 'instruction')).loop_depth, 2);
  });

  test('prints the events side by side, and marks jumps', () => {
    const { stdout } = sondeOk(['annotate', file, '--symbol', 'scale_rows', '--width', '0']);
    const shares = hot.percent.map((percent) => percent.toFixed(2)).join(' +');
    assert.match(stdout, new RegExp(`cpu-clock\\S* +task-clock[^]* ${shares} +${hot.line} `));
    assert.match(stdout, /┌ loop loop_kernels\.c:\d+-\d+, [\d.]+ %, scalar[^]*││> [^]*││ ↑ /);
    assert.doesNotMatch(sondeOk(['annotate', file, '--source']).stdout, /Assembly/);
    assert.doesNotMatch(sondeOk(['annotate', file, '--assembly']).stdout, /hot line/);
    const csv = sondeOk(['annotate', file, '--assembly', '--format', 'csv']).stdout;
    assert.equal(csv.trim().split('\n').length, expected.length + 1);
  });

  test('gives source without a disassembler, and names its package', () => {
    assert.match(sondeOk(['annotate', file], withoutTools).stdout, /package\s+binutils[^]*hot line/);
    const { status, stderr } = sonde(['annotate', file, '--assembly'], withoutTools);
    assert.deepEqual([status, /package binutils/.test(stderr)], [1, true]);
  });

  test('says what is wrong with a request', () => {
    for (const [args, status, message] of [
      [['--symbol', 'nowhere'], 1, /no function that matches 'nowhere'/],
      [['--source-dir', 'nowhere'], 1, /nowhere is not a folder/],
      [[file], 2, /one input/],
    ]) {
      const result = sonde(['annotate', file, ...args]);
      assert.equal(result.status, status);
      assert.match(result.stderr, message);
    }
  });

  test('opannotate -s keeps every line of the file, after 15 columns for each event', () => {
    const { stdout } = ok(opannotate, ['-s', `archive:${file}`, '--include-file', '*kernels.c']);
    const body = stdout.split('\n').filter((line) => line[30] === ':' && !line.startsWith(' * '));
    assert.equal(body.map((line) => `${line.slice(31).replace(/ \/\* \w+ total: .*/, '')}\n`).join(''), text);
    const [, first, percent, second] = /^ *(\d+) +(\S+) +(\d+) /.exec(body[hot.line - 1]).map(Number);
    assert.deepEqual([first, second], hot.samples);
    support.assertNear(percent, hot.percent[0], 0.001);
    assert.match(stdout, /void scale_rows.* \/\* scale_rows total: +\d+ [\d. ]+ \*\/\n/);
  });

  test('opannotate -a lists instructions, and -s adds source among them', () => {
    const args = ['-a', '-i', 'scale_rows', `archive:${file}`, 'event:cpu-clock'];
    const { stdout } = ok(opannotate, args);
    assert.match(stdout, /^[0-9a-f]{16} <scale_rows>: \/\* scale_rows total: +\d+ 100\.000 \*\/$/m);
    const found = [...stdout.matchAll(/^.{15}: +(\w+):\t(\S+)/gm)];
    assert.deepEqual(
      found.map(([, address, word]) => [`0x${address}`, word]),
      expected,
    );
    assert.doesNotMatch(stdout, /hot line/);
    assert.match(ok(opannotate, ['-s', ...args]).stdout, /^ {15}:.*hot line/m);
  });

  test('opannotate -o writes a tree, never over the source, and refuses what it lacks', () => {
    const folder = scratchPath('annotated');
    assert.equal(ok(opannotate, ['-s', '-o', folder, `archive:${file}`]).stdout, '');
    assert.match(fs.readFileSync(path.join(folder, kernels), 'utf8'), /\d :.*hot line/);
    for (const [args, message] of [
      [['-a', '--objdump-params=-Mintel'], /--objdump-params/],
      [['-s', '-p', '/lib'], /-p/],
      [[], /--source/],
      [['-a', '-o', folder], /--output-dir/],
    ]) {
      const { status, stderr } = run(opannotate, [...args, `archive:${file}`]);
      assert.equal(status, 2);
      assert.match(stderr, message);
    }
  });
});

test('a source file that moved or changed is reported, and found again', () => {
  const [project, moved] = ['project', 'moved'].map(scratchPath);
  const source = path.join(project, 'src/kernels.c');
  fs.mkdirSync(path.dirname(source), { recursive: true });
  fs.writeFileSync(source, text.replace('hot line', 'hot line \x1b[2J'));
  const program = compile(source, { flags: [...flags, `-I${path.dirname(kernels)}`] });
  const file = sampleCode(program);
  sondeOk(['symbolize', file]);
  const look = (...args) => {
    const { files, warnings, rows } = annotate(file, '--source', '--symbol', 'scale_rows', ...args);
    const line = rows.find((row) => row.line === lineOf('hot line'));
    return [files[0].state, warnings.join().split(/[:,]/)[0], /hot line.*\*\/$/.test(line.text)];
  };
  assert.ok(!sondeOk(['annotate', file, '--source', '--symbol', 'scale_rows']).stdout.includes('\x1b'));
  const overwriting = sonde(['opannotate', '-s', '-o', '/', '--include-file', source, `archive:${file}`]);
  assert.match(overwriting.stderr, /would overwrite the source/);

  const original = fs.readFileSync(source, 'utf8');
  fs.renameSync(project, moved);
  assert.deepEqual(look(), ['missing', 'Source not found', false]);
  assert.deepEqual(look('--source-dir', moved), ['unchanged', '', true]);
  assert.match(sondeOk(['opannotate', '-s', '-d', `/nowhere,${moved}`, `archive:${file}`]).stdout, /hot line/);

  fs.mkdirSync(path.dirname(source), { recursive: true });
  fs.writeFileSync(source, original.replace('77', '78'));
  assert.deepEqual(look(), ['changed', 'Source has changed since the recording', true]);
  fs.writeFileSync(path.join(moved, 'src/kernels.c'), `\ufeff${original.replaceAll('\n', '\r\n')}`);
  assert.deepEqual(look('--source-dir', project, '--source-dir', moved), ['unchanged', '', true]);
});

test('inlined code counts at its own line, and in the total of its call', () => {
  const file = sampleCode(compile('lines_hot.c', { flags: ['-g'] }));
  sondeOk(['symbolize', file]);
  const { rows, functions } = annotate(file, '--source', '--symbol', 'divide');
  const at = (list, part) => list.find((row) => row.text?.includes(part));
  assert.equal(functions[0].symbol, 'solve');
  assert.ok(at(rows, 'the hot line').samples[0] > 0);
  assert.deepEqual(at(rows, 'x = divide(x)').total_samples, at(rows, 'the hot line').samples);
  const outer = annotate(file, '--source', '--symbol', 'solve', '--no-inlines').rows;
  assert.deepEqual(at(outer, 'iterate(sink)').samples, at(rows, 'iterate(sink)').total_samples);
});

test('text folds the cold stretches of a long function, and loses no sample', { skip: needs('objdump') }, () => {
  const file = sampleCode(compile(kernels, { flags: ['-O3', '-funroll-loops'] }), 200);
  const args = ['annotate', file, '--assembly', '--symbol', 'scale_rows', '--limit', '1'];
  const { rows } = annotate(...args.slice(1));
  const count = (output) => output.match(/^.{10} *[0-9a-f]{3,} /gm).length;
  const { stdout } = sondeOk(args);
  const hidden = [...stdout.matchAll(/⋮ (\d+) instruction/g)].reduce((total, [, n]) => total + Number(n), 0);
  assert.ok(hidden > 0);
  assert.equal(count(stdout.split('Assembly')[1]) + hidden, rows.length);
  assert.equal(count(sondeOk([...args, '--full']).stdout.split('Assembly')[1]), rows.length);
});

const foreign = process.arch === 'x64' ? 'aarch64-linux-gnu' : 'x86_64-linux-gnu';

test('a recording of another processor is annotated', { skip: needs(`${foreign}-gcc`) }, () => {
  const program = compile(kernels, { compiler: `${foreign}-gcc`, flags: ['-g', '-O3'] });
  const file = sampleCode(program);
  const expected = listing(program, 'main', `${foreign}-objdump`);
  const named = annotate(file, '--symbol', 'main').rows;
  assert.ok(named.some((row) => row.text?.endsWith('<clock_gettime@plt>')));
  sondeOk(['symbolize', file]);
  fs.rmSync(program);
  assert.deepEqual(asListing(annotate(file, '--symbol', 'main').rows), expected);
  assert.match(sonde(['annotate', file, '--assembly'], withoutTools).stderr, /binutils-\S+-linux-gnu/);
});

test('ranks are annotated from their binary, or after merge without it', recording, () => {
  const program = compile(kernels, { flags });
  const [folder, merged] = ['ranks', 'merged.sonde'].map(scratchPath);
  for (const PMI_RANK of ['0', '1'])
    sondeOk(['record', '-o', folder, '--', program, '0.15'], { env: { PMI_RANK, PMI_SIZE: '2' } });
  const { rows } = annotate(folder);
  assert.equal(hottest(ofKind(rows, 'instruction')).loop_depth, 2);
  sondeOk(['merge', folder, '-o', merged]);
  fs.rmSync(program);
  assert.deepEqual(annotate(merged).rows, rows);
  assert.match(annotate(folder).warnings.join(), /No code for scale_rows.*sonde symbolize/);
});

test('a perf.data file is annotated', { skip: recording.skip || needs('perf') }, () => {
  const program = compile(kernels, { flags });
  const data = scratchPath('perf.data');
  ok('perf', ['record', '-q', '-N', '-e', 'cpu-clock:u', '-o', data, program, '0.15']);
  const { rows } = annotate(data);
  assert.deepEqual(asListing(rows), listing(program, 'scale_rows'));
  assert.equal(hottest(ofKind(rows, 'line')).line, report(data, 'lines').rows[0].line);
  assert.ok(report(data, 'summary').findings.some(({ kind }) => kind === 'scalar_loop'));
});

test('32-bit code is read as such', { skip: recording.skip || (process.arch !== 'x64' && 'needs x86-64') }, (t) => {
  const program = compile('stacks_32.c', { flags: ['-m32', '-O0', '-nostdlib', '-static', '-fno-pie'] });
  const reason = support.needs32BitKernel(program);
  if (reason) return t.skip(reason);
  const { file } = record(['--', program]);
  fs.rmSync(program);
  assert.match(annotate(file, '--assembly', '--symbol', 'inner').rows[0].text, /^push +%ebp$/);
});
