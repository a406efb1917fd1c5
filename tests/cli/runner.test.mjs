// The test runner, on small test files whose results are known.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { compile, root, run, scratch, scratchPath } from './support.mjs';

const support = JSON.stringify(path.join(root, 'tests/cli/support.mjs'));
fs.mkdirSync(path.join(scratch, 'tests'));

function runner(words) {
  const env = { SONDE_BUILD: scratch, SONDE_FAILURES: scratchPath('failures') };
  const result = run(process.execPath, [path.join(root, 'tests/runner/run.mjs'), ...words], { env });
  const last = result.stdout.match(/^Total: +(\d+) passed, (\d+) failed, (\d+) skipped\n$(?![^])/m);
  return { ...result, counts: last?.slice(1).map(Number), failuresFile: env.SONDE_FAILURES };
}

function nodeFile(body) {
  const file = scratchPath('case.test.mjs');
  fs.writeFileSync(file, `import { before, describe, test } from 'node:test';\n${body}\n`);
  return file;
}

// `bodies` is the C code of each case.
function unitFile(name, bodies, ending = 'return failed;') {
  const file = path.join(scratch, `test_${name}.c`);
  const headers = ['setjmp', 'stdarg', 'stddef', 'stdint', 'stdlib', 'cmocka'];
  const lines = [
    ...headers.map((header) => `#include <${header}.h>`),
    ...bodies.map((body, i) => `static void case${i}(void **state) { ${body} }`),
    `int main(void) { const struct CMUnitTest all[] = {${bodies.map((_, i) => `cmocka_unit_test(case${i})`)}};`,
    `int failed = cmocka_run_group_tests(all, NULL, NULL); ${ending} }`,
  ];
  fs.writeFileSync(file, lines.join('\n'));
  compile(file, { name: `tests/test_${name}`, flags: ['-lcmocka'] });
  return file;
}

test('cases are counted, and each reason to skip is given once', () => {
  const skip = 'print_message("needs root\\n"); skip();';
  const unit = unitFile('mixed', ['', 'print_message("no newline");', skip, 'assert_true(0);', '']);
  const commands = nodeFile(`
    describe('a suite', () => { test('a', () => {}); test('wrong', () => { throw 1; }); test('b', () => {}); });
    test('explained', () => { throw new Error('too\\n  few'); });
    describe('left out', { skip: 'needs root' }, () => test('c', () => {}));
    test('d', (t) => t.skip('needs root'));
    test('e', { skip: 'needs a tool' }, () => {});
    test('f', { skip: false }, () => {});`);
  const { status, stdout, counts, failuresFile } = runner([unit, commands]);
  assert.deepEqual([status, counts], [1, [6, 3, 4]]);
  assert.deepEqual(stdout.slice(stdout.lastIndexOf('\nFailed:')).trim().split('\n'), [
    'Failed:',
    '  test_mixed.c: case3',
    `  ${path.basename(commands)}: wrong`,
    '    1',
    `  ${path.basename(commands)}: explained`,
    '    too few',
    '',
    'Skipped:',
    '    1  needs a tool (unexpected)',
    '    3  needs root (whole suites: 1)',
    '',
    'Unit tests:    3 passed, 1 failed, 1 skipped',
    'Command tests: 3 passed, 2 failed, 3 skipped',
    'Total:         6 passed, 3 failed, 4 skipped',
  ]);
  assert.equal(fs.readFileSync(failuresFile, 'utf8'), stdout.match(/^Failed:\n(.+\n)+/m)[0]);
});

test('--strict fails the skips that are not listed, and no others', () => {
  const listed = nodeFile("test('a', { skip: 'needs root' }, () => {});");
  const others = [
    nodeFile(`
      test('a', { skip: 'needs root and more' }, () => {});
      test('b', { skip: true }, () => {});
      test('c', { todo: true }, () => {});
      describe('d', { skip: 'needs a tool' }, () => {});`),
    unitFile('silent', ['skip();']),
  ];
  const outcome = (...words) => {
    const { status, counts } = runner(words);
    return [status, counts];
  };
  assert.deepEqual(outcome('--strict', listed), [0, [0, 0, 1]]);
  assert.deepEqual(outcome(listed, ...others), [0, [0, 0, 6]]);
  assert.deepEqual(outcome('--strict', listed, ...others), [1, [0, 5, 1]]);
});

const passes = "test('a', () => {});";
const pause = 'await new Promise((resolve) => setTimeout(resolve, 50));';
const using = (name, code) => `import { ${name} } from ${support}; ${code}`;

for (const [what, makeFile] of Object.entries({
  'a file without tests': () => nodeFile(''),
  'a suite without tests': () => nodeFile("describe('a', () => {});"),
  'a syntax error': () => nodeFile('test(;'),
  'a failed build at the top level': () => nodeFile(using('compile', `compile('/dev/null'); ${passes}`)),
  'an error after the first test': () => nodeFile(`${passes} ${pause} throw new Error();`),
  'an error in a suite': () => nodeFile(`${passes} describe('b', () => { throw new Error(); });`),
  'an error in a hook': () => nodeFile(`describe('b', () => { before(() => { throw new Error(); }); ${passes} });`),
  'an error after a skip': () => nodeFile("test('a', (t) => { t.skip('needs root'); throw new Error(); });"),
  'a missing recorder': () => nodeFile(using('record', "test('a', () => record(['--', 'true']));")),
  'an early exit with status 0': () => nodeFile(`${passes} test('b', async () => { ${pause} process.exit(0); });`),
  'a killed file': () => nodeFile(`${passes} test('b', async () => { ${pause} process.kill(process.pid, 9); });`),
  'a unit test that aborts': () => unitFile('aborts', ['', 'abort();']),
  'a unit test that exits with status 0': () => unitFile('exits', ['', 'exit(0);', '']),
  'a bad status after the last case, as from a leak check': () => unitFile('leaks', [''], 'return 23;'),
  'a unit test that was not built': () => {
    const file = path.join(scratch, 'test_unbuilt.c');
    fs.writeFileSync(file, '');
    return file;
  },
}))
  test(`${what} is one failure`, () => {
    const { status, stdout, counts } = runner([makeFile()]);
    assert.deepEqual([status, ...counts.slice(1)], [1, 1, 0], stdout);
  });

test('tests are chosen by name, file or folder, and each runs once', () => {
  const folder = scratchPath('folder');
  fs.mkdirSync(folder);
  for (const name of ['a.test.mjs', 'b.test.mjs', 'helper.mjs'])
    fs.renameSync(nodeFile(passes), path.join(folder, name));
  assert.deepEqual(runner([folder, path.join(folder, 'a.test.mjs')]).counts, [2, 0, 0]);

  unitFile('base', ['', '', '']); // stands in for the build of tests/unit/test_base.c
  assert.deepEqual(runner(['base']).counts, [3, 0, 0]);

  for (const word of ['no_such_test', 'gone.test.mjs', path.join(folder, 'helper.mjs'), '--strcit']) {
    const { status, stderr } = runner(['base', word]);
    assert.equal(status, 2);
    assert.match(stderr, /names no test/);
  }
});
