// Names in real recordings, made without the system's debug files.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import * as binutils from './binutils.mjs';
import * as support from './support.mjs';

const { compile, needs, needsRoot, ok, record, report, scratch, scratchPath } = support;
const recording = { skip: support.needsSampling };
const asRoot = { skip: needsRoot };
process.env.SONDE_DEBUG_PATH = '';

const sources = ['names_target.c', 'names_library.c'];
const rowsOf = (file) => report(file, 'symbols').rows;
const percentOf = (rows, wanted) => rows.filter(wanted).reduce((sum, r) => sum + r.percent[0], 0);

function assertHot(rows, image, symbol, least = 25) {
  const percent = percentOf(rows, (row) => row.image === image && row.symbol === symbol);
  assert.ok(percent > least, `${symbol} in ${image}: ${JSON.stringify(rows.slice(0, 4))}`);
}

test('a stripped library has one row for each function, under its SONAME', recording, () => {
  const flags = ['-shared', '-fPIC', '-Wl,-soname,libnames.so.1'];
  const library = compile('names_library.c', { name: 'libnames.so.1.2', flags });
  const { start } = binutils.symbols(library).find(({ name }) => name === 'library_hidden');
  ok('strip', [library]);
  fs.symlinkSync(library, path.join(scratch, 'libnames.so.1'));
  const program = compile('names_target.c', { flags: [library, `-Wl,-rpath,${scratch}`] });
  const rows = rowsOf(record(['--', program, 'library']).file);
  assertHot(rows, 'libnames.so.1.2', `libnames.so.1+0x${start.toString(16)}`);
  assertHot(rows, 'libnames.so.1.2', 'library_chosen');
});

test("libc's strlen is named for an ordinary user's short process", recording, () => {
  const user = support.ordinaryUser();
  const file = path.join(user.home, 'run.sonde');
  const [first, ...rest] = user.prefix;
  ok(first, [...rest, user.sonde, 'record', '-o', file, '--', compile(sources), 'strlen']);
  assertHot(rowsOf(file), 'libc.so.6', 'strlen', 50);
});

test('the vDSO has names or ranges', recording, () => {
  const rows = rowsOf(record(['--', compile(sources), 'clock']).file);
  const inVdso = rows.filter(({ image }) => image === '[vdso]');
  assert.match(inVdso[0].symbol, /clock_gettime$|^\[vdso\]\+0x/);
});

test('kernel functions are those of /proc/kallsyms, with or without BPF', { skip: support.needsOwnKernel }, () => {
  const listed = new Set(fs.readFileSync('/proc/kallsyms', 'utf8').match(/(?<= [tTwW] )\S+/g));
  const command = ['dd', 'if=/dev/urandom', 'of=/dev/null', 'bs=1M', 'count=60'];
  const hottest = [[], ['--bounding-set=-bpf,-sys_admin']].map((limits) => {
    const file = scratchPath('kernel.sonde');
    ok('setpriv', [...limits, support.sondePath, 'record', '-o', file, '--', ...command]);
    const rows = rowsOf(file).filter(({ image }) => image === '[kernel]');
    assert.ok(percentOf(rows, ({ symbol }) => listed.has(symbol)) > 70);
    assert.ok(rows.every(({ symbol }) => listed.has(symbol) || symbol === '[unknown]'));
    return rows.slice(0, 3).map(({ symbol }) => symbol);
  });
  assert.ok(hottest[1].includes(hottest[0][0]), `${hottest}`);
});

test('a program that deletes itself keeps its names', recording, () => {
  const rows = rowsOf(record(['--', compile(sources, { name: 'gone' }), 'unlink']).file);
  assertHot(rows, 'gone', 'own_work');
});

for (const id of ['sha1', 'none']) {
  for (const [how, command] of [
    ['replaced', 'rm "$0"; cp "$1" "$0"'],
    ['overwritten', 'cat "$1" > "$0"'],
  ]) {
    test(`a program that is ${how} never lends its names (build id ${id})`, recording, () => {
      const build = (name) =>
        compile(sources, { name, flags: [`-DHOT=${name}`, `-Wl,--build-id=${id}`] });
      const script = `"$0" & first=$!; wait; ${command}; "$0" & echo $first $!; wait`;
      const { file, stdout } = record(['--', 'sh', '-c', script, build('early'), build('later')]);
      const [early, later] = stdout
        .trim()
        .split(' ')
        .map((pid) => report(file, 'symbols', '--pid', pid).rows);
      assert.ok(early.length > 0 && early.every(({ symbol }) => symbol !== 'later'));
      assertHot(later, 'early', 'later');
    });
  }
}

test('a rebuild that keeps the build id has its own names', recording, () => {
  const [first, second] = ['first', 'other'].map((name) =>
    compile('lines_hot.c', { name, flags: [`-Dsolve=${name}`, '-Wl,--build-id=0x1234abcd'] }),
  );
  const script = '"$0"; mv "$1" "$0"; "$0" & echo $!; wait';
  const { file, stdout } = record(['--', 'sh', '-c', script, first, second]);
  assertHot(report(file, 'symbols', '--pid', stdout.trim()).rows, 'first', 'other');
});

test('files and JIT maps are found inside a container', { skip: support.needsNamespaces() }, () => {
  const script =
    'exec 3< "$0"; mount -t tmpfs none /tmp; cat <&3 > /tmp/inner; chmod +x /tmp/inner; ' +
    '/tmp/inner early';
  const { file } = record(['--', 'unshare', '-mpf', 'sh', '-c', script, compile('names_jit.c')]);
  assertHot(rowsOf(file), '[jit:inner]', 'JS:*hot loop.js:1');
  assert.ok(support.folded(file).some(({ frames }) => frames.includes('main')));
});

function recordJit(...args) {
  const { file, stdout } = record(['--', compile('names_jit.c'), ...args]);
  if (stdout) fs.rmSync(stdout.trim());
  return file;
}

for (const when of ['early', 'late']) {
  test(`a JIT map that is written ${when} names the code, by its last entry`, recording, () => {
    assertHot(rowsOf(recordJit(when)), '[jit:names_jit]', 'JS:*hot loop.js:1', 70);
  });
}

test('JIT code without a map is one row', recording, () => {
  const file = recordJit('never');
  assertHot(rowsOf(file), '[jit:names_jit]', '[jit]', 70);
  assert.match(support.sondeOk(['report', file]).stdout, /no\s+jitdump\s+file\s+or\s+\/tmp\/perf-PID\.map/);
});

test("another user's JIT map is not believed", asRoot, () => {
  const file = recordJit('early', '65534');
  assertHot(rowsOf(file), '[jit:names_jit]', '[jit]', 70);
  assert.match(report(file, 'symbols').warnings.join(), /belongs to another user/);
});

test('a perf.data file gets no names from a rebuilt program', { skip: needs('perf') || recording.skip }, () => {
  for (const id of ['sha1', 'none']) {
    const build = (hot) => compile(sources, { flags: [`-DHOT=${hot}`, `-Wl,--build-id=${id}`] });
    const data = scratchPath('perf.data');
    ok('perf', ['record', '-q', '-N', '-e', 'cpu-clock:u', '-o', data, build('recorded')]);
    assertHot(rowsOf(data), 'names_target', 'recorded');
    build('rebuilt');
    const { rows, warnings } = report(data, 'symbols');
    assertHot(rows, 'names_target', '[unknown]');
    assert.equal(warnings.filter((text) => /names_target does not match/.test(text)).length, 1);
  }
});

const needsApache = needs('/usr/sbin/apache2', 'ab') || needsRoot;

test('every function of Apache and PHP is one that nm, objdump or readelf knows', { skip: needsApache }, () => {
  const { file } = record(['--', path.join(support.root, 'workloads/web/serve'), '150']);
  const inFiles = rowsOf(file).filter(({ image }) => !image.startsWith('['));
  assert.ok(percentOf(inFiles, ({ symbol }) => symbol === '[unknown]') < 0.5);
  const modules = '/usr/lib/apache2/modules';
  const php = fs.readdirSync(modules).find((name) => name.startsWith('libphp'));
  for (const binary of ['/usr/sbin/apache2', `${modules}/${php}`]) {
    const exported = binutils.symbols(binary, '-D');
    const known = [...exported, ...binutils.stubs(binary)].map(({ name }) => name);
    const starts = new Set(binutils.unwindRanges(binary).map(({ start }) => start));
    const rows = inFiles.filter(({ image }) => image === path.basename(binary));
    assert.ok(rows.length > 10 || !binary.endsWith(php));
    for (const { symbol } of rows.filter((row) => row.symbol !== '[unknown]')) {
      const start = parseInt(symbol.split('+0x')[1], 16);
      const isRange = starts.has(start) && binutils.covering(exported, start).length === 0;
      const isIfunc = known.includes(symbol.replace(/@plt$/, ''));
      assert.ok(isRange || isIfunc || known.includes(symbol), symbol);
    }
  }
});
