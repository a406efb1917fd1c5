// diff as a gate in CI, and CPU time that no sample covers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, it } from 'node:test';
import {
  assertNear,
  compile,
  needsRoot,
  needsSampling,
  record,
  report,
  scratchPath,
  sonde,
  sondeOk,
} from './support.mjs';

describe('the gate', { skip: needsSampling }, () => {
  let program, old, slower;
  const runOf = (...args) => record(['--', program, ...args]).file;
  const gate = (...args) => sonde(['diff', ...args, '--fail-above', '30']);
  before(() => {
    program = compile('slow_callee.c');
    [old, slower] = [runOf('0.2'), runOf('0.5')];
  });

  it('sees a slower callee with --inclusive', () => {
    const chosen = ['--inclusive', '--symbol', 'handle'];
    const { status, stdout, stderr } = gate(old, slower, ...chosen, '--format', 'json');
    assert.equal(status, 1);
    assert.match(stderr, /handle grew by/);
    const { rows, total } = JSON.parse(stdout);
    assert.deepEqual(
      rows.map((row) => row.symbol),
      ['handle'],
    );
    assertNear(rows[0].old / 1e9, 0.3, 0.05);
    assertNear(rows[0].new / 1e9, 0.6, 0.1);
    assert.deepEqual([total.new, total.inclusive], [rows[0].new, true]);
    assert.equal(gate(slower, old, ...chosen).status, 0);
    assert.equal(gate(old, slower, '--inclusive', '--by', 'category').status, 2);
  });

  it('fails where it has nothing sound to compare, which is otherwise a warning', () => {
    const cut = scratchPath('cut.sonde');
    const bytes = fs.readFileSync(slower);
    fs.writeFileSync(cut, bytes.subarray(0, bytes.length - 20));
    const failed = scratchPath('failed.sonde');
    sonde(['record', '-o', failed, '-e', 'cpu-clock', '--', program, '0', '3']);
    const flat = record(['--stacks', 'none', '--', program, '0.1']).file;
    for (const [reason, ...args] of [
      [/is cut off/, old, cut],
      [/has \d samples? of cpu-clock/, old, record(['--', 'true']).file],
      [/status 0 .* with 3/, old, failed],
      [/--symbol hadnle matches nothing/, old, old, '--symbol', 'parse,hadnle'],
      [/--comm slow matches nothing/, old, old, '--comm', 'slow'],
      [/that the filters leave/, old, old, '--time', '100,200'],
      [/--inclusive counts/, old, slower, '--symbol', 'handle'],
      [/no call stacks/, old, flat, '--inclusive'],
      [/no span finished/, old, old, '--by', 'span'],
    ]) {
      const { status, stderr } = gate(...args);
      assert.equal(status, 1, reason.source);
      assert.match(stderr, reason);
      const { warnings } = JSON.parse(sondeOk(['diff', ...args, '--format', 'json']).stdout);
      assert.match(warnings.join('\n'), reason);
    }
  });

  it('is told of the time of a setuid child', { skip: needsRoot }, () => {
    const hidden = path.join(path.dirname(program), 'hidden');
    fs.copyFileSync(program, hidden);
    fs.chownSync(hidden, 65534, 65534);
    fs.chmodSync(hidden, 0o4755);
    const { file, stderr } = record(['--', 'sh', '-c', '"$0" 0.2; "$1" 0.4', program, hidden]);
    assert.match(stderr, /CPU time .* is in no sample/);
    const { quality, trust, warnings } = report(file, 'summary');
    assertNear(quality[0].uncovered_cpu_ns / 1e9, 0.5, 0.1);
    assert.match(warnings.join('\n'), /is in no sample/);
    assert.match(trust.find(({ topic }) => topic === 'lost').text, /no sample covers/);
    const filtered = report(file, 'summary', '--time', '0,0.1');
    assert.equal(filtered.quality[0].uncovered_cpu_ns, quality[0].uncovered_cpu_ns);
    assert.match(gate(old, file).stderr, /is in no sample, which is enough/);
    assert.doesNotMatch(report(old, 'summary').warnings.join('\n'), /is in no sample/);
  });
});
