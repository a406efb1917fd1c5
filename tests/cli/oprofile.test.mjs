// OProfile's commands, called through links of their names as a user's scripts would.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { assertNear, compile, needsSampling, ok, run, scratch, sondePath } from './support.mjs';

const shares = compile('known_shares.c', { flags: ['-g'] });
const stripped = compile('behave.c', { name: 'stripped', flags: ['-s'] });
const link = (name) => path.join(scratch, name);
for (const name of ['operf', 'opreport', 'ocount']) fs.symlinkSync(sondePath, link(name));

const operf = (...args) => ok(link('operf'), args);
const opreport = (...args) => ok(link('opreport'), args).stdout;
const rows = (...args) => opreport('-n', ...args).trimEnd().split('\n').map((line) => line.trim().split(/ +/));
const rowOf = (table, symbol) => table.find((row) => row.at(-1) === symbol);
const CLOCK = 'cpu-clock:1000000';

describe("OProfile's commands", { skip: needsSampling }, () => {
  before(() => operf('-g', '-e', `${CLOCK},page-faults:10:0:0:1`, shares));

  test('opreport -l has the header, the columns and the counts', () => {
    const [cpu, first, second, titles] = opreport('-l').split('\n');
    assert.match(cpu, /^CPU: /);
    assert.match(first, /^Counted cpu-clock events \(.+\) with a unit mask of 0x00 \(No unit mask\) count 1000000$/);
    assert.match(second, /^Counted page-faults events .* count 10$/);
    assert.equal(titles, 'samples  %        samples  %        image name               symbol name');
    const table = rows('-l');
    assert.equal(table[0].at(-1), 'in_main');
    assertNear(Number(table[0][0]), 600, 60);
    assertNear(Number(rowOf(table, 'touch_pages')[2]), 500, 3);
  });

  test('options choose, sort and add up', () => {
    const clock = 'event:cpu-clock';
    const names = (...args) => rows('-l', clock, ...args).map((row) => row.at(-1));
    assert.deepEqual(names('-t', '5'), ['in_main', 'in_thread', 'in_child']);
    assert.deepEqual(names('-t', '5', '-r'), ['in_child', 'in_thread', 'in_main']);
    assert.deepEqual(names('-t', '5', '-s', 'symbol'), ['in_child', 'in_main', 'in_thread']);
    assert.deepEqual(names('-i', 'in_main,in_child'), ['in_main', 'in_child']);
    assert.equal(names('-e', 'in_main')[0], 'in_thread');
    assert.equal(rows('-l', '-a', clock).at(-1)[3], '100.000');
    assert.ok(rows('-l', '-x', clock).every((row) => row.length === 3));
    assert.deepEqual(rows('-x', '-f', clock)[0].slice(1), ['100.000', shares]);
    assert.match(opreport('-l', '-g', '-t', '5'), /known_shares\.c:\d+ +in_main/);
    assert.match(opreport('-c', clock), /\n {2}\d+ +100\.000 +known_shares +main\n\d+ .* in_main\n {2}.* in_main \[self\]/);
  });

  test('addresses are those of nm', () => {
    const start = BigInt(`0x${ok('nm', [shares]).stdout.match(/(\w+) t in_main/)[1]}`);
    const [symbol, ...addresses] = rows('-d', '-i', 'in_main', 'event:cpu-clock');
    assert.equal(BigInt(`0x${symbol[0]}`), start);
    assert.equal(addresses.reduce((sum, row) => sum + Number(row[1]), 0), Number(symbol[1]));
  });

  test('sessions move on, append and differ', () => {
    const dir = ['--session-dir', 'other'];
    operf('-d', 'other', '-e', CLOCK, shares);
    operf('-d', 'other', '-e', CLOCK, stripped, 'spin', '0.1');
    operf('-d', 'other', '-e', CLOCK, '--append', stripped, 'spin', '0.1');
    const [top] = rows('-l', ...dir);
    assert.deepEqual(top.slice(-2), ['(no', 'symbols)']);
    assertNear(Number(top[0]), 200, 25);
    const difference = rows('-l', ...dir, '{', 'session:previous', '}', '{', '}');
    assert.deepEqual(rowOf(difference, 'in_main').slice(1, 3), ['---', '---']);
    assert.equal(rowOf(difference, 'symbols)')[2], '+++');
  });

  test('threads stand apart until they are merged', () => {
    operf('-d', 'threads', '-t', '-e', CLOCK, shares);
    const dir = ['-l', '--session-dir', 'threads'];
    assert.equal(opreport(...dir).match(/^Processes with a thread ID of \d+$/gm).length, 3);
    assert.equal(opreport(...dir, '-m', 'tid').match(/^Processes with a thread group ID/gm).length, 2);
    assert.equal(rows(...dir, '-m', 'all')[0].length, 4);
  });

  test('ocount counts', () => {
    const { stdout } = ok(link('ocount'), ['-b', '-e', 'page-faults:0:0:1', shares]);
    assertNear(Number(stdout.match(/^page-faults,(\d+),100\.00$/m)[1]), 5100, 100);
    const table = ok(link('ocount'), ['-e', 'task-clock', 'true']).stdout;
    assert.match(table, /\tEvent +Count +% time counted\n\ttask-clock +[\d,]+ +100\.00\n/);
  });

  test('what is not supported is refused by name', () => {
    const cases = [
      ['opreport', ['--xml'], /--xml is not supported/],
      ['operf', ['-k', 'vmlinux', 'true'], /-k is not supported/],
      ['opreport', ['-c', '-d'], /--callgraph/],
      ['opreport', ['-l', '{', '}'], /OLD/],
    ];
    for (const [name, args, message] of cases) {
      const { status, stderr } = run(link(name), args);
      assert.equal(status, 2);
      assert.match(stderr, message);
    }
  });
});
