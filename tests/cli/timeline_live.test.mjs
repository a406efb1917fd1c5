// From a live recording to spans, waits and traces, against the programs' own counts and clocks.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { needsPerfetto } from '../tools/perfetto-sql.mjs';
import { compile, folded, needsOwnKernel, record, report, root, share } from './support.mjs';
import { codecCounts, countsOf, openTrace } from './traces.mjs';

const skip = needsOwnKernel;

test('every span of workloads/codec is counted and exported', { skip }, async (t) => {
  const source = (name) => path.join(root, 'workloads/codec', name);
  const library = compile(source('codec.c'), { name: 'libcodec.so', flags: ['-shared', '-fPIC'] });
  const server = compile(source('server.c'), { flags: [library] });
  const probes = ['handle_request', 'codec_*', 'stage*'].flatMap((name) => ['--probe', name]);
  const markers = ['--sdt', 'codec:*', '--sdt', 'server:*'];
  const { file } = record([...probes, ...markers, '--sched', '--', server, '20', 'odd', '199']);

  const spans = report(file, 'spans', '--pair-by', 'queue=arg1');
  assert.deepEqual(countsOf(spans), { ...codecCounts, codec_deep: [15 * 200, 0] });
  assert.equal(spans.never_fired.length, 10, 'stage4 to stage13 are never called');
  const total = (name) => spans.rows.find((row) => row.name === name).total_ns;
  assert.ok(total('codec_tail') > total('stage14'), 'a tail call lasts as long as its target');

  for (const format of ['chrome', 'perfetto'])
    await t.test(format, { skip: needsPerfetto }, async () => {
      const query = await openTrace(file, format, '--pair-by', 'queue=arg1');
      for (const { name, count, total_ns } of spans.rows) {
        const sql = `select count(*), sum(dur) from slice where name = '${name}'`;
        assert.deepEqual(query(sql), [[count, total_ns]], name);
      }
    });
});

test("a wait has the program's own length, its stack and its waker", { skip }, async (t) => {
  const words = ['--probe', 'await_job', '--sched', '-e', 'cpu-clock', '--', compile('handoff.c')];
  const { file, stdout } = record(words);
  const [span] = report(file, 'spans').rows;
  assert.equal(span.count, 20);
  assert.ok(span.total_ns <= Number(stdout) && span.off_cpu_ns > 0.7 * Number(stdout));

  const waits = report(file, 'waits', '--comm', 'consumer', '--symbol', 'await_job').rows;
  const sleep = waits.find((row) => row.state === 'sleeping');
  assert.equal(sleep.waker, 'producer');
  assert.match(sleep.stack, /consume;await_job;/);
  const stacks = folded(file, '--off-cpu', '--comm', 'consumer');
  assert.ok(share(stacks, ({ frames }) => frames.includes('await_job')) > 70);

  await t.test('perfetto', { skip: needsPerfetto }, async () => {
    const query = await openTrace(file, 'perfetto');
    const [[woken]] = query(`select count(*) from thread_state s
      join thread t using (utid) join thread waker on waker.utid = s.waker_utid
      where t.name = 'consumer' and waker.name = 'producer'`);
    assert.ok(woken >= sleep.count, `${woken} wake-ups for ${sleep.count} sleeps`);
  });
});
