// What tests/programs/counted.c must show, on a real PMU and on the guest's.
import assert from 'node:assert/strict';
import { assertNear, report } from '../cli/support.mjs';

export const rowOf = (table, symbol) =>
  table.rows.find((row) => row.symbol === symbol) ?? assert.fail(`no row for ${symbol}`);

// `file` has cycles and then instructions, of `counted ROUNDS`. `tolerance` is a fraction.
export function assertCounted(file, rounds, tolerance) {
  const table = report(file, 'symbols');
  assert.deepEqual(
    table.events.slice(0, 2).map(({ name }) => name.split(/[:/]/)[0]),
    ['cycles', 'instructions'],
  );
  const counted = (symbol, event) =>
    (rowOf(table, symbol).percent[event] / 100) * table.events[event].total;
  for (const [symbol, instructions] of [
    ['one_part', 2 * rounds],
    ['three_parts', 6 * rounds],
  ])
    assertNear(counted(symbol, 1), instructions, tolerance * instructions, `${symbol}'s instructions`);
  const ratio = counted('three_parts', 0) / counted('one_part', 0);
  assertNear(ratio, 3, 3 * 3 * tolerance, 'the ratio of cycles');
  return table;
}
