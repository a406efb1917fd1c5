// The pprof export, as Go's pprof reads it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { needsPprof as skip, pprof } from './pprof.mjs';
import { report, root, scratchPath } from './support.mjs';

const apache = path.join(root, 'tests/data/perf-script/01-apache-two-events-fp.txt');

test('pprof agrees on the total of each event and each function', { skip }, () => {
  const { events, rows } = report(apache, 'symbols');
  assert.equal(events.length, 2);
  events.forEach((event, column) => {
    const unit = event.name === 'cpu-clock' ? ['-unit=ns'] : [];
    const top = pprof(apache, ['-top', '-nodefraction=0', `-sample_index=${event.name}`, ...unit]);
    assert.equal(Number(top.match(/of (\d+)(ns)? total/)[1]), event.total);
    const lines = top.matchAll(/^ *(\d+)(?:ns)? +\S+% +\S+% +\S+ +\S+% +(.*)$/gm);
    const flat = new Map([...lines].map(([, value, name]) => [name, Number(value)]));
    for (const row of rows.filter((each) => each.samples[column] && each.symbol[0] !== '[')) {
      const percent = (100 * flat.get(row.symbol)) / event.total;
      assert.ok(Math.abs(percent - row.percent[column]) < 0.01, row.symbol);
    }
  });
});

test('labels, mappings, lines and inlined calls arrive', { skip }, () => {
  const text = scratchPath('script.txt');
  fs.writeFileSync(
    text,
    'io worker 7/8 1.000000: 30 cycles:\n' +
      '\t11ec inner+0x1c\n  p.c:3 (inlined)\n\t11ec _Z5outerv+0x1c (/bin/app)\n  p.c:9\n' +
      '\t2000 start_thread (/lib/libc.so.6)\n  ??:0\n\n' +
      'main 7/7 1.000001: 12 cycles:\n\t3000 other (/bin/app)\n  q.c:1\n',
  );
  const raw = pprof(text, ['-raw']);
  assert.match(raw, /30: .*\n\s+thread:\[io worker\]\s+pid:\[7 count\] tid:\[8 count\]/);
  assert.match(raw, /0x11ec M=1 inner p\.c:3.*\n\s+outer\(\) p\.c:9/);
  assert.match(raw, /1: .* \/bin\/app .*\[FN\]\[FL\]\[LN\]\[IN\]/);
  assert.match(pprof(text, ['-top', '-tagfocus=thread=main']), /accounting for 12,/);
  assert.match(pprof(text, ['-top'], ['--tid', '8']), /of 30 total/);
});
