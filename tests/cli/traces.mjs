// What the tests of spans and trace exports share.
import assert from 'node:assert/strict';
import { loadTrace } from '../tools/perfetto-sql.mjs';
import { scratchPath, sondeOk } from './support.mjs';

// [finished, unfinished] for 20 requests to workloads/codec. Five leave codec_parse by longjmp.
export const codecCounts = {
  queue: [20, 0],
  request: [20, 0],
  handle_request: [20, 0],
  codec_parse: [15, 5],
  codec_fib: [75, 0],
  codec_encode: [15, 0],
  encode: [15, 0],
  stage1: [15, 0],
  stage2: [15, 0],
  stage3: [15, 0],
  codec_tail: [12, 0],
  stage14: [12, 0],
};

export const countsOf = (spans) =>
  Object.fromEntries(spans.rows.map((row) => [row.name, [row.count, row.unfinished]]));

export function exported(input, format, ...args) {
  const file = scratchPath(`trace.${format}`);
  sondeOk(['export', input, '--to', format, '-o', file, ...args]);
  return file;
}

// Perfetto does not flag slices that overlap on a track, so this looks for them.
function assertNested(query) {
  const ends = [];
  let current;
  const sql = 'select track_id, ts, dur, name from slice order by track_id, ts, dur desc';
  for (const [track, ts, dur, name] of query(sql)) {
    if (track !== current) ends.length = 0;
    current = track;
    while (ends.at(-1) <= ts) ends.pop();
    assert.ok(dur >= 0 && ts + dur <= (ends.at(-1) ?? Infinity), `${name} at ${ts} does not nest`);
    ends.push(ts + dur);
  }
}

// Exports, and gives a function from SQL to rows once Perfetto has read the trace without a fault.
export async function openTrace(input, format, ...args) {
  const query = await loadTrace(exported(input, format, ...args));
  assert.deepEqual(query("select name from stats where value > 0 and severity != 'info'"), []);
  assertNested(query);
  return query;
}
