// --focus, --exclude and --inclusive, against sums made here from the stacks that went in.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { scriptOf } from './script_text.mjs';
import {
  assertNear,
  compile,
  folded,
  needsSampling,
  record,
  report,
  scratchPath,
  sonde,
  sondeOk,
} from './support.mjs';

let state = 7;
const random = (n) => (state = (state * 48271) % 2147483647) % n;
const functions = ['parse', 'solve', 'solver_init', 'app', 'emit', 'memcpy', 'memset'];
const stacks = Array.from({ length: 400 }, () => [
  'main',
  ...Array.from({ length: 1 + random(6) }, () => functions[random(functions.length)]),
]);
const input = scriptOf(stacks);
const count = (check) => stacks.filter(check).length;
const inLibc = (stack) => stack.some((name) => name.startsWith('mem'));

const cases = [
  [['--focus', 'solve'], (stack) => stack.includes('solve')],
  [['--focus', 'app'], (stack) => stack.includes('app')],
  [['--focus', 'emit,solve*'], (stack) => stack.some((name) => /^(emit|solve)/.test(name))],
  [['--exclude', 'parse'], (stack) => !stack.includes('parse')],
  [['--focus', 'emit', '--exclude', 'libc*'], (stack) => stack.includes('emit') && !inLibc(stack)],
];

for (const [filter, keeps] of cases) {
  test(`${filter.join(' ')} keeps whole stacks, and percentages are of those`, () => {
    const total = count(keeps);
    const { events, rows, warnings } = report(input, 'symbols', ...filter);
    assert.deepEqual([events[0].samples, warnings], [total, []]);
    for (const row of rows) {
      assert.equal(row.samples[0], count((stack) => keeps(stack) && stack.at(-1) === row.symbol));
      assertNear(row.percent[0], (100 * row.samples[0]) / total, 1e-6);
    }
    assertNear(report(input, 'tree', ...filter).rows[0].percent[0], 100, 1e-6);
    const lines = folded(input, ...filter);
    assert.ok(lines.every((line) => keeps(line.frames)));
    assert.equal(lines.reduce((sum, line) => sum + line.weight, 0), events[0].total);
  });
}

test('the text and the page say what is in focus', () => {
  const share = ((100 * count((stack) => stack.includes('solve'))) / stacks.length).toFixed(1);
  const sentence = `only stacks with solve: ${share} % of cpu-clock`;
  assert.ok(sondeOk(['report', input, '--focus', 'solve']).stdout.includes(sentence));
  const page = scratchPath('page.html');
  sondeOk(['export', input, '--focus', 'solve', '--to', 'html', '-o', page]);
  assert.ok(fs.readFileSync(page, 'utf8').includes(sentence));
  assert.match(fs.readFileSync(page, 'utf8'), /This page is filtered.*--focus solve/);
});

test('diff sees no growth outside the focus', () => {
  const grown = scriptOf([...stacks, ...Array(400).fill(['main', 'parse', 'memcpy'])]);
  const gate = (...filter) => sonde(['diff', input, grown, '--fail-above', '10', ...filter]).status;
  assert.deepEqual([gate(), gate('--focus', 'parse'), gate('--exclude', 'parse')], [1, 1, 0]);
});

test('--inclusive counts a sample once for each function and image in its stack', () => {
  for (const view of ['symbols', 'summary']) {
    const { rows } = report(input, view, '--inclusive');
    assert.deepEqual(
      Object.fromEntries(rows.map((row) => [row.symbol, row.samples[0]])),
      Object.fromEntries(['main', ...functions].map((name) => [name, count((s) => s.includes(name))])),
    );
    assert.deepEqual([rows[0].symbol, rows[0].percent[0]], ['main', 100]);
  }
  const images = report(input, 'images', '--inclusive').rows.map((row) => row.samples[0]);
  assert.deepEqual(images, [stacks.length, count(inLibc)]);
  assert.equal(sonde(['report', input, '--view', 'waits', '--inclusive']).status, 2);
});

test('a name that matches nothing is answered with near ones', () => {
  const warning = (...filter) => report(input, 'symbols', ...filter).warnings.join('\n');
  assert.match(warning('--focus', 'slove'), /^no sample matches --focus slove; did you mean solve\?$/);
  assert.match(warning('--exclude', 'parse,MEMCPY'), /--exclude MEMCPY; did you mean memcpy/);
  assert.match(warning('--symbol', 'init'), /did you mean solver_init/);
  assert.match(warning('--image', 'libc'), /did you mean libc\.so\.6\?/);
  assert.match(warning('--comm', 'wroker'), /did you mean worker\?/);
  assert.doesNotMatch(warning('--focus', 'quaternion'), /did you mean/);
});

test('a focused report gives no figure that is of whole threads', { skip: needsSampling }, () => {
  const { file } = record(['--', compile('two_tasks.c'), '0.05']);
  assert.ok(report(file, 'summary').wall.length > 0);
  assert.equal(report(file, 'summary', '--focus', 'steady').wall, undefined);
  const { rows } = report(file, 'categories', '--focus', 'steady');
  assert.ok(rows.length > 0 && rows.every((row) => row.running_seconds === null));
});
