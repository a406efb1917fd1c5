// The spellings that pair into spans, and spans by the value of an argument.
import assert from 'node:assert/strict';
import { before, describe, it } from 'node:test';
import { needsProbes, spanCounts, traceEvents } from './probes_support.mjs';
import { compile, record, report, sonde } from './support.mjs';

describe('spans of SDT probes', { skip: needsProbes }, () => {
  let program, file;
  const sql = ['--sdt', 'app:query__start sql=arg1:string'];
  const trace = (...args) => record(['--stacks', 'none', ...sql, ...args]).file;
  const grouped = (input, field) => report(input, 'spans', '--group-by', field).rows;
  const counts = (rows) => Object.fromEntries(rows.map((row) => [row.value, row.count]));
  const ofQuery = (rows) => rows.filter((row) => row.name === 'query');
  before(() => {
    program = compile('sdt_spellings.c');
    file = trace('--sdt', 'app:[gcslw]*', '--sdt', 'app:query__done', '--', program, '2');
  });

  it('pair under each spelling, and leave the rest as instants', () => {
    assert.deepEqual(spanCounts(file), { query: 17, wait: 5, gc: 10, call: 10, step: 10, load: 10 });
    const instants = report(file, 'spans').instants.map((row) => row.name);
    assert.deepEqual(instants.sort(), ['gc__done', 'lonely__done']);
    assert.ok(traceEvents(file).some((event) => event.name === 'query' && event.ph !== 'i'));
  });

  it('have a row for each value, at the start or else at the end', () => {
    const rows = grouped(file, 'sql');
    assert.deepEqual(counts(ofQuery(rows)), { slow: 5, quick: 10, 'rare 0': 1, 'rare 1': 1 });
    assert.ok(rows.find((row) => row.value === 'slow').min_ns >= 4e6);
    assert.deepEqual(counts(rows.filter((row) => row.name === 'gc')), { null: 10 });
    assert.deepEqual(counts(ofQuery(grouped(file, 'query=arg2'))), { 0: 12, '-4000': 5 });
    const { status, stderr } = sonde(['report', file, '-v', 'spans', '--group-by', 'text']);
    assert.equal(status, 1);
    assert.match(stderr, /no span has the field 'text'; there is .*sql/);
  });

  it('keep a costly value exact among more than can have rows', () => {
    const many = trace('--sdt', 'app:query__done', '--', program, '12000');
    const rows = grouped(many, 'sql');
    const [whole] = report(many, 'spans').rows;
    const sum = (key) => rows.reduce((total, row) => total + row[key], 0);
    assert.ok(rows.length <= 8193);
    assert.deepEqual([sum('count'), sum('total_ns')], [whole.count, whole.total_ns]);
    assert.equal(counts(rows).slow, 5);
    assert.equal(rows.filter((row) => row.other_values).length, 1);
  });

  it('are focused by the spans around them', () => {
    const names = (...filter) => report(file, 'spans', ...filter).rows.map((row) => row.name).sort();
    assert.deepEqual(names('--focus', 'gc'), ['call', 'gc']);
    assert.deepEqual(names('--exclude', 'query,gc'), ['load', 'step']);
  });
});
