// Spans, waits and the two trace exports, from captures of workloads/codec whose counts are known.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { needsPerfetto } from '../tools/perfetto-sql.mjs';
import { folded, report, root, scratchPath, sonde, sondeOk } from './support.mjs';
import { codecCounts, countsOf, exported, openTrace } from './traces.mjs';

const capture = (name) => path.join(root, 'tests/data/perf-script', name);
const twenty = capture('05-server-probes-sched.txt');
const five = capture('06-server-probes-stacks-ns.txt');
const sampled = capture('01-apache-two-events-fp.txt');
const pairQueue = ['--pair-by', 'queue=arg1'];
const skip = needsPerfetto;

test("counts are the program's own, through longjmp, recursion and doubled returns", () => {
  const spans = report(twenty, 'spans', ...pairQueue);
  // perf could not probe the second site of encode_end, which three of the calls reach.
  assert.deepEqual(countsOf(spans), { ...codecCounts, encode: [12, 3] });
  assert.equal(spans.instants.find((row) => row.name === 'tile').count, 30);
  for (const row of spans.rows) {
    assert.ok(row.p50_ns <= row.p99_ns && row.p99_ns <= row.max_ns && row.self_ns <= row.total_ns);
    assert.equal(spans.slowest.find((slow) => slow.name === row.name).duration_ns, row.max_ns);
  }
});

test('a span that crosses threads stays unfinished, with a hint', () => {
  assert.deepEqual(countsOf(report(twenty, 'spans')).queue, [0, 20]);
  assert.match(sondeOk(['report', twenty, '--view', 'spans']).stdout, /--pair-by queue=arg1/);
  const wrong = sonde(['report', twenty, '--view', 'spans', '--pair-by', 'queue=id']);
  assert.equal(wrong.status, 1);
  assert.match(wrong.stderr, /field 'id'/);
});

test('off-CPU time needs every switch, and agrees between spans and waits', () => {
  const request = (input) => report(input, 'spans').rows.find((row) => row.name === 'request');
  assert.equal(request(twenty).off_cpu_ns, null);
  const { on_cpu_ns, off_cpu_ns, total_ns } = request(five);
  assert.ok(off_cpu_ns > 300_000, 'one request sleeps for 300 us');
  assert.equal(on_cpu_ns + off_cpu_ns, total_ns);
  const waited = report(five, 'waits').rows.reduce((sum, row) => sum + row.total_ns, 0);
  assert.ok(waited > off_cpu_ns);
  assert.equal(
    folded(five, '--off-cpu').reduce((sum, stack) => sum + stack.weight, 0),
    waited,
  );
});

test('a recording without probes or switches says what to record', () => {
  assert.match(sondeOk(['report', sampled, '--view', 'spans']).stdout, /--probe/);
  assert.match(sondeOk(['report', sampled, '--view', 'waits']).stdout, /--sched/);
});

test('Chrome JSON has real ids, names and nanoseconds, and obeys filters', () => {
  const events = (...args) =>
    JSON.parse(fs.readFileSync(exported(five, 'chrome', ...args), 'utf8')).traceEvents;
  const all = events();
  const named = all.find((event) => event.args?.name === 'io worker 1');
  assert.deepEqual([named.name, named.pid, named.tid], ['thread_name', 27214, 27216]);
  const [begin, end] = all.filter((event) => event.name === 'codec_parse');
  assert.equal(Math.round((end.ts - begin.ts) * 1000), 654_071_834_640 - 654_071_820_333);

  const spansOf = (list) => list.filter((event) => event.ph === 'B');
  const tids = new Set(spansOf(events('--comm', 'rs:*')).map((event) => event.tid));
  assert.deepEqual([...tids], [27217]);
  assert.equal(spansOf(events('--symbol', 'codec_fib')).length, 20);
  const window = events('--time', '0.008,0.009').filter((event) => 'BXi'.includes(event.ph));
  assert.ok(window.length > 0 && window.every(({ ts }) => ts >= 8000 && ts < 9000));
});

for (const format of ['chrome', 'perfetto']) {
  test(`Perfetto reads the spans of the ${format} export as sonde counts them`, { skip }, async () => {
    const query = await openTrace(twenty, format, ...pairQueue);
    for (const row of report(twenty, 'spans', ...pairQueue).rows) {
      const sums = (name) => query(`select count(*), sum(dur) from slice where name = '${name}'`)[0];
      assert.deepEqual(sums(row.name), [row.count, row.total_ns]);
      assert.equal(sums(`${row.name} (unfinished)`)[0], row.unfinished);
    }
    const results = query(`select int_value from slice join args using (arg_set_id)
                           where name = 'request' and key like '%.arg2' and int_value < 0`);
    assert.equal(results.length, 5, 'a request that longjmp cuts short gives -1');
    assert.deepEqual(query('select name from thread where tid = 26981'), [['io worker 1']]);
  });

  test(`samples alone make a flame chart in the ${format} export`, { skip }, async () => {
    const query = await openTrace(sampled, format);
    assert.ok(query("select max(depth) from slice where category = 'sampled'")[0][0] > 10);
    if (format === 'chrome') return;
    const total = report(sampled, 'symbols').events.reduce((sum, event) => sum + event.samples, 0);
    assert.deepEqual(query('select count(callsite_id) from perf_sample'), [[total]]);
  });

  test(`odd names stay text in the ${format} export`, { skip }, async () => {
    const input = scratchPath('odd.txt');
    const line = (time, name) => `a"b\\<é 7/8 [000] 1.00000${time}: sdt_x:${name}: (1) s="q"\n`;
    fs.writeFileSync(input, line(1, 'job_start') + line(2, 'job_end'));
    const query = await openTrace(input, format);
    assert.deepEqual(query('select name from thread where tid = 8'), [['a"b\\<é']]);
    assert.deepEqual(query('select name, dur from slice'), [['job', 1000]]);
  });
}

test('CPU tracks agree in all three forms, and leave out idle', { skip }, async () => {
  const slices = "select count(*), sum(dur) from slice where category = 'cpu'";
  const expected = (await openTrace(five, 'chrome'))(slices);
  assert.ok(expected[0][0] >= 20);
  assert.deepEqual((await openTrace(five, 'perfetto', '--cpu', '0-1'))(slices), expected);
  const query = await openTrace(five, 'perfetto');
  assert.deepEqual(query('select count(*), sum(dur) from sched where utid != 0'), expected);
});
