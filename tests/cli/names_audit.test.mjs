// The functions of files, address by address, against nm, readelf and objdump.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import * as binutils from './binutils.mjs';
import { compile, needs, ok, scratchPath } from './support.mjs';

const { covering, lookUp, symbols } = binutils;
const libc = binutils.libraryPath('libc.so.6');
const sources = ['names_target.c', 'names_library.c'];
const needsLibcSymbols = !fs.existsSync(binutils.debugPath(libc)) && 'needs libc6-dbg';
const needsCross = needs('aarch64-linux-gnu-gcc');
const find = (file, name) => symbols(file).find((symbol) => symbol.name === name);
const nameAt = (file, at, options) => lookUp(file, [at], options)[0].name;

function stripped(file, ...flags) {
  const copy = scratchPath(path.basename(file));
  ok('llvm-objcopy', ['--strip-all', ...flags, file, copy]);
  return copy;
}

// The names that a user may call, for the code at each address.
function auditExports(file) {
  const exported = symbols(file, '-D');
  const stubs = binutils.stubs(file);
  const ranges = binutils.unwindRanges(file).filter(({ start }) => start > stubs.at(-1).start);
  const ifuncs = new Set(exported.filter(({ type }) => type === 'i').map(({ name }) => name));
  const addresses = ranges.flatMap(({ start, size }) => [start, start + size - 1]);
  lookUp(file, addresses).forEach((found, i) => {
    const names = covering(exported, addresses[i]).map(({ name }) => name);
    if (names.length > 0) return assert.ok(names.includes(found.name), `${found.name}: ${names}`);
    assert.deepEqual({ start: found.start, size: found.size }, ranges[i >> 1]);
    assert.ok(found.name === null || ifuncs.has(found.name), found.name);
  });
  return addresses.length;
}

test('a stripped library gives its exports and its unwind ranges, and nothing else', () => {
  assert.ok(auditExports(libc) > 5000);
  assert.ok(auditExports(binutils.libraryPath('libz.so')) > 100);
});

test('of several aliases the public one is chosen, with or without debug files', () => {
  const wanted = ['malloc', 'free', 'write', 'fork', 'fopen', 'printf', 'pthread_mutex_lock'];
  const exported = symbols(libc, '-D');
  const addresses = wanted.map((name) => exported.find((symbol) => symbol.name === name).start);
  for (const options of [binutils.noDebugFiles, {}]) {
    const names = lookUp(libc, addresses, options).map(({ name }) => name);
    assert.deepEqual(names, wanted);
  }
});

test("libc's IFUNCs are named as its debug file has them", { skip: needsLibcSymbols }, () => {
  const truth = symbols(binutils.debugPath(libc));
  const exported = symbols(libc, '-D');
  const hidden = binutils.unwindRanges(libc).filter(({ start }) => !covering(exported, start)[0]);
  const starts = hidden.map(({ start }) => start);
  const named = lookUp(libc, starts).filter(({ name }) => name && !name.endsWith('@plt'));
  for (const { start, name } of named) {
    const real = covering(truth, start).map((symbol) => symbol.name);
    const stem = name.replace(/^_+/, '');
    assert.ok(
      real.some((alias) => alias.includes(stem)),
      `${name} is really ${real}`,
    );
  }
  for (const name of ['memcpy', 'memset', 'strlen', 'strchr', 'memcmp'])
    assert.ok(named.filter((found) => found.name === name).length >= 2, name);
});

const toolchains = [
  { name: 'gcc' },
  { name: 'gcc -O0', flags: ['-O0'] },
  { name: 'gcc -z now', flags: ['-Wl,-z,now'] },
  { name: 'gold', flags: ['-fuse-ld=gold'], skip: needs('ld.gold') },
  { name: 'lld', compiler: 'clang', flags: ['-fuse-ld=lld'], skip: needs('clang', 'ld.lld') },
  {
    name: 'branch tracking',
    flags: ['-fcf-protection', '-Wl,-z,ibtplt'],
    skip: process.arch !== 'x64' && 'needs x86-64',
  },
  { name: 'i686', compiler: 'i686-linux-gnu-gcc', skip: needs('i686-linux-gnu-gcc') },
  { name: 'aarch64', compiler: 'aarch64-linux-gnu-gcc', skip: needsCross },
  {
    name: 'aarch64 with BTI and PAC',
    compiler: 'aarch64-linux-gnu-gcc',
    flags: ['-mbranch-protection=standard', '-Wl,-z,force-bti,-z,pac-plt'],
    skip: needsCross,
  },
];

for (const { name, compiler = 'gcc', flags = [], skip } of toolchains) {
  test(`stubs, IFUNCs and hidden functions: ${name}`, { skip }, () => {
    const library = compile(sources, { compiler, flags: [...flags, '-shared', '-fPIC'] });
    const bare = stripped(library);
    const stubs = binutils.stubs(library, compiler.replace(/gcc|clang/, 'objdump'));
    assert.ok(stubs.some((stub) => stub.name === 'strlen@plt'));
    const inside = stubs.map(({ start }) => start + 4);
    assert.deepEqual(
      lookUp(bare, inside).map(({ start, name }) => ({ start, name })),
      stubs,
    );
    for (const body of ['chosen_fast', 'chosen_slow'])
      assert.equal(nameAt(bare, find(library, body).start + 4), 'library_chosen');
    const { start, size } = find(library, 'library_hidden');
    assert.deepEqual(lookUp(bare, [start + 4]), [{ start, size, name: null, places: [] }]);
  });
}

test('a stub that reaches an IFUNC of its own file is named after it', () => {
  const stubs = binutils.stubs(libc).filter(({ name }) => name.startsWith('*ABS*'));
  const ifuncs = symbols(libc, '-D').filter(({ type }) => type === 'i');
  const starts = stubs.map(({ start }) => start);
  assert.ok(stubs.length > 5);
  lookUp(libc, starts).forEach(({ name }, i) => {
    const resolver = parseInt(stubs[i].name.split('+')[1], 16);
    const names = covering(ifuncs, resolver).map((symbol) => `${symbol.name}@plt`);
    assert.ok(names.length > 0 ? names.includes(name) : name === null, `${name}: ${names}`);
  });
});

test('a static program has ranges and stubs, with no .eh_frame_hdr', () => {
  const program = compile(sources, { flags: ['-static', '-Wl,--no-eh-frame-hdr'] });
  const { start, size } = find(program, 'own_work');
  const bare = scratchPath('static');
  ok('strip', ['-o', bare, program]);
  assert.deepEqual(lookUp(bare, [start])[0], { start, size, name: null, places: [] });
  const { stdout } = ok('objdump', ['-d', '--disassemble=main', program]);
  const calls = [...stdout.matchAll(/\s(?:call|bl)\s+(\w+) /g)].map(([, to]) => parseInt(to, 16));
  assert.ok(lookUp(program, calls).some(({ name }) => name === 'strlen@plt'));
});

test('a file without section headers still has its ranges', () => {
  const program = compile(sources);
  const { start, size } = find(program, 'own_work');
  const [found] = lookUp(stripped(program, '--strip-sections'), [start + 1]);
  assert.deepEqual([found.start, found.size], [start, size]);
});

// A stripped program, its debug file, and that of another build with its function at the same place.
function split(...flags) {
  const debugFileOf = (program) => {
    const file = scratchPath('program.debug');
    ok('objcopy', ['--only-keep-debug', program, file]);
    return file;
  };
  const other = debugFileOf(compile(sources, { flags: ['-g', '-DHOT=not_this', ...flags] }));
  const program = compile(sources, { flags: ['-g', ...flags] });
  return { program, debug: debugFileOf(program), other, at: find(program, 'own_work').start };
}

test('a debug file is found by build id, and only if it has that id', () => {
  const { program, debug, other, at } = split();
  const folder = scratchPath('debug');
  const place = binutils.debugPath(program, folder);
  const options = { env: { SONDE_DEBUG_PATH: `/nowhere:${folder}` } };
  fs.mkdirSync(path.dirname(place), { recursive: true });
  fs.copyFileSync(debug, place);
  const [found] = lookUp(stripped(program), [at], options);
  assert.equal(found.name, 'own_work');
  assert.match(found.places.at(-1)[1], /names_target\.c$/);
  fs.copyFileSync(other, place);
  assert.equal(nameAt(stripped(program), at, options), null);
});

for (const id of ['sha1', 'none']) {
  test(`a debug link is followed to the right build alone (build id ${id})`, () => {
    const { program, debug, other, at } = split(`-Wl,--build-id=${id}`);
    const bare = stripped(program, `--add-gnu-debuglink=${debug}`);
    assert.equal(nameAt(bare, at), 'own_work');
    fs.copyFileSync(other, debug);
    assert.equal(nameAt(bare, at), null);
  });
}

test('MiniDebugInfo gives names', { skip: needs('xz') }, () => {
  const { program, debug, at } = split();
  ok('objcopy', ['--strip-debug', debug]);
  ok('xz', [debug]);
  const bare = stripped(program, `--add-section=.gnu_debugdata=${debug}.xz`);
  assert.equal(nameAt(bare, at), 'own_work');
});

test('a cut file gives the right name or none', () => {
  const program = compile(sources);
  const [bytes, { start }] = [fs.readFileSync(program), find(program, 'own_work')];
  for (let size = 1000; size < bytes.length; size += Math.ceil(bytes.length / 12)) {
    const cut = scratchPath('cut');
    fs.writeFileSync(cut, bytes.subarray(0, size));
    assert.ok([null, 'own_work'].includes(nameAt(cut, start)));
  }
});
