// Inlined calls in split DWARF, against the same code built with its DWARF in one piece.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { lookUp, symbols } from './binutils.mjs';
import * as support from './support.mjs';

const { needs, ok, record, report, scratchPath } = support;
const sourceOf = (name) => path.join(support.root, 'tests/programs', name);

// The unit with the inlined calls comes second, so that none of its tables starts at 0.
function build(compiler, flags) {
  const cwd = scratchPath('build');
  fs.mkdirSync(cwd);
  const compile = (...args) => ok(compiler, ['-O2', '-g', ...flags, '-c', ...args], { cwd });
  compile('-x', 'c', '-Dmain=unused', '-o', 'a.o', sourceOf('lines_hot.c'));
  compile('-o', 'b.o', sourceOf('lines_templates.cc'));
  ok(compiler, ['-o', 'program', 'a.o', 'b.o'], { cwd });
  return path.join(cwd, 'program');
}

function placesOf(program) {
  const addresses = symbols(program).flatMap(({ start, size }) =>
    Array.from({ length: Math.ceil(size / 3) }, (_, i) => start + 3 * i),
  );
  return lookUp(program, addresses).map(({ places }) => places);
}

for (const [compiler, packer, ...flags] of [
  ['g++', 'dwp', '-gdwarf-4'],
  ['g++', 'llvm-dwp', '-gdwarf-5'],
  ['g++', null, '-gdwarf-5', '-gz', '-fdebug-types-section', '-ffunction-sections'],
  ['clang++', 'llvm-dwp', '-gdwarf-4'],
  ['clang++', 'llvm-dwp', '-gdwarf-5', '-ffunction-sections'],
]) {
  const skip = needs(compiler, packer ?? compiler);
  test(`split DWARF gives every inlined call: ${compiler} ${flags.join(' ')}`, { skip }, () => {
    const expected = placesOf(build(compiler, flags));
    assert.ok(expected.filter((places) => places.length > 3).length > 50);
    const built = build(compiler, [...flags, '-gsplit-dwarf']);
    assert.deepEqual(placesOf(built), expected, 'where they were built');

    const cwd = scratchPath('moved');
    const program = path.join(cwd, 'program');
    fs.renameSync(path.dirname(built), cwd);
    assert.deepEqual(placesOf(program), expected, 'beside the program');
    if (!packer) return;
    ok(packer, ['-o', 'program.dwp', 'a.dwo', 'b.dwo'], { cwd });
    for (const name of ['a.dwo', 'b.dwo']) fs.rmSync(path.join(cwd, name));
    assert.deepEqual(placesOf(program), expected, 'in a package');
  });
}

test('the .dwo file of another build is refused, with a warning', { skip: support.needsSampling }, () => {
  const compile = (...flags) =>
    support.compile('lines_hot.c', { flags: ['-g', '-gsplit-dwarf', ...flags] });
  const program = scratchPath('first');
  fs.copyFileSync(compile(), program);
  const warnings = () => report(record(['--', program]).file, 'lines').warnings.join();
  assert.doesNotMatch(warnings(), /inlined calls/);
  compile('-O1', '-Dsolve=other');
  assert.match(warnings(), /lacks some inlined calls: .*lines_hot\.dwo is missing or is another/);
});
