// Which threads count as working, in a program whose main thread sets up and then joins the others.
import assert from 'node:assert/strict';
import { before, describe, it } from 'node:test';
import { assertNear, compile, needsSampling, record, report } from './support.mjs';

describe('working threads', { skip: needsSampling }, () => {
  let program;
  const runOf = (...args) => record(['--', program, ...args]).file;
  before(() => {
    program = compile('fork_join.c');
  });

  it('leave out a main thread that waits while the others work', () => {
    const runs = ['1', '4'].map((threads) => runOf('wait', threads, '0.1', '0.6'));
    const { rows } = report(runs, 'scaling');
    assert.deepEqual(
      rows.map((row) => row.threads),
      [1, 4],
    );
    assertNear(rows[1].efficiency, rows[1].speedup / 4, 1e-6);
  });

  it('include a main thread that does its part', () => {
    assert.equal(report(runOf('help', '3', '0.1', '0.6'), 'summary').speedups.threads, 3);
  });

  it('are in balance after a long set-up, which is serial time', () => {
    const { speedups, findings } = report(runOf('wait', '2', '0.4', '0.4'), 'summary');
    assert.equal(speedups.threads, 2);
    assertNear(speedups.perfect_runtimes, 1, 0.1);
    assertNear(speedups.perfect_balance, 1, 0.1);
    assert.ok(findings.some(({ kind }) => kind === 'serial_time'));
  });
});
