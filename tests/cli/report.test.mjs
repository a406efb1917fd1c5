// report, export --to folded and diff, on a program that spends known CPU times.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { before, describe, it } from 'node:test';
import {
  assertNear,
  compile,
  folded,
  needs,
  needsSampling,
  ok,
  record,
  report,
  scratchPath,
  share,
  sonde,
  sondeOk,
  sondePath,
} from './support.mjs';

const rowOf = (result, symbol) => result.rows.find((row) => row.symbol === symbol);

describe('reports of a real program', { skip: needsSampling }, () => {
  let old, again, slower;
  before(() => {
    const flags = ['-fno-ipa-cp', '-fno-ipa-sra'];
    const program = compile('two_tasks.c', { flags });
    const rebuilt = compile('two_tasks.c', { name: 'rebuilt', flags: [...flags, '-O1'] });
    const events = ['-e', 'cpu-clock,page-faults/period=1/', '--'];
    old = record([...events, program, '0.2']).file;
    again = record([...events, program, '0.2']).file;
    slower = record([...events, rebuilt, '0.4']).file;
  });

  it('gives each function its share, in JSON and CSV alike', () => {
    const symbols = report(old, 'symbols');
    assert.equal(symbols.events.length, 2);
    assertNear(rowOf(symbols, 'steady').percent[0], 60, 5);
    symbols.events.forEach((event, i) =>
      assert.equal(
        symbols.rows.reduce((sum, row) => sum + row.samples[i], 0),
        event.samples,
      ),
    );
    const csv = sondeOk(['report', old, '--view', 'symbols', '--format', 'csv']).stdout;
    const lines = csv.trimEnd().split('\n');
    assert.match(lines[0], /^samples:cpu-clock,percent:cpu-clock,.*,image,symbol$/);
    assert.equal(lines.length, symbols.rows.length + 1);
  });

  it('counts a recursive caller once', () => {
    const { rows } = report(old, 'callers', '--symbol', 'nest');
    const through = share(folded(old), (stack) => stack.frames.includes('nest'));
    assertNear(rows[0].percent[0], through, 1e-6);
    assertNear(through, 60, 5);
    assert.ok(rows.some((row) => row.relation === 'caller' && row.symbol === 'main'));
    assert.match(sondeOk(['report', old, '--view', 'tree']).stdout, /nest \[recursive\]/);
  });

  it('applies filters, and says when they match nothing', () => {
    const { events } = report(old, 'symbols');
    const [early, late] = [',200ms', '0.2,'].map((time) => report(old, 'symbols', '--time', time));
    assert.equal(early.events[0].samples + late.events[0].samples, events[0].samples);
    assert.equal(rowOf(early, 'varying'), undefined);
    assert.equal(report(old, 'symbols', '--event', 'page-faults/period=1/').events.length, 1);
    assert.equal(folded(old, '--limit', '1').length, 1);
    for (const view of ['summary', 'symbols', 'images', 'tree', 'callers']) {
      assert.equal(report(old, view, '--limit', '1').rows.length, 1, view);
      for (const filter of ['--comm=nobody', '--pid=1', '--image=none', '--time=90,']) {
        const { rows, warnings } = report(old, view, filter);
        assert.deepEqual(rows, [], `${view} ${filter}`);
        assert.match(warnings.join(), /no (sample|thread) matches/);
      }
    }
    assert.match(report(old, 'symbols', '--threshold', '100').warnings.join(), /no row reaches/);
    const empty = sondeOk(['export', old, '--to', 'folded', '-o', '-', '--symbol', 'none']);
    assert.equal(empty.stdout, '');
    assert.match(empty.stderr, /no sample matches --symbol/);
  });

  it('fits the page, without colour in a pipe', () => {
    for (const view of ['summary', 'symbols', 'tree', 'callers']) {
      const { stdout } = sondeOk(['report', old, '--view', view], { env: { COLUMNS: '80' } });
      assert.ok(!stdout.includes('\x1b'));
      for (const line of stdout.split('\n')) assert.ok([...line].length <= 80, line);
    }
  });

  it('uses colour on a terminal, unless NO_COLOR is set', { skip: needs('script') }, () => {
    const words = ['-qec', `'${sondePath}' report '${old}'`, '/dev/null'];
    const shown = (NO_COLOR) => ok('script', words, { env: { NO_COLOR, TERM: 'xterm' } }).stdout;
    assert.ok(shown('').includes('\x1b[1m'));
    assert.ok(!shown('1').includes('\x1b[1m'));
  });

  it('shows several runs side by side', () => {
    const both = report([old, slower], 'symbols', '--event', 'cpu-clock');
    const [first, second] = rowOf(both, 'varying').percent;
    assertNear(first, 40, 5);
    assertNear(second, 57, 5);
  });

  it('finds the function whose work doubled in a rebuilt program', () => {
    const { rows } = JSON.parse(sondeOk(['diff', old, slower, '--format', 'json']).stdout);
    assert.deepEqual(
      rows.filter((row) => row.significant).map((row) => row.symbol),
      ['varying'],
    );
    assertNear(rows[0].new / rows[0].old, 2, 0.3);
    assert.equal(sonde(['diff', old, slower, '--fail-above', '10']).status, 1);
    sondeOk(['diff', old, slower, '--fail-above', '80']);
    sondeOk(['diff', slower, old, '--fail-above', '10']);
    sondeOk(['diff', old, again, '--fail-above', '0']);
  });

  it('refuses wrong usage, and never writes over its input', () => {
    const size = fs.statSync(old).size;
    for (const words of [
      ['report', old, '--view', 'nope'],
      ['report', old, '--time', '3,1'],
      ['report', old, '--pid', 'x'],
      ['export', old, '--to', 'folded'],
      ['export', old, '--to', 'folded', '-o', old],
      ['export', old, again, '--to', 'folded', '-o', scratchPath('out')],
      ['export', old, '--to', 'pprof', '--off-cpu', '-o', scratchPath('out')],
      ['diff', old],
    ])
      assert.equal(sonde(words).status, 2, words.join(' '));
    assert.equal(fs.statSync(old).size, size);
    assert.equal(sonde(['export', old, '--to', 'folded', '-o', '/dev/full']).status, 1);
  });

  it('names every view in its help', () => {
    const views = sonde(['report', old, '--view', 'nope']).stderr.match(/choose from (.*)/)[1].split(', ');
    const help = sondeOk(['report', '--help']).stdout.match(/--view VIEW[^]*?--inclusive/)[0];
    assert.ok(views.length > 10);
    assert.deepEqual(views.filter((view) => !new RegExp(`\\b${view}[,: ]`).test(help)), []);
  });
});
