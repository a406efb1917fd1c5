// What the tests of Java and Go share: judging stacks by a program's own clock and call graph.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { assertNear, report, root, share } from './support.mjs';

export const needsX86 = process.arch !== 'x64' && 'needs x86-64';
export const programFile = (name) => path.join(root, 'tests/programs', name);

// The number of the line that ends in the comment "NAME's line".
const lineOf = (file, name) =>
  fs.readFileSync(programFile(file), 'utf8').split('\n').findIndex((line) => line.endsWith(`// ${name}'s line`)) + 1;

// Nearly all of a function's own samples are on its marked line.
export function assertLine(recording, symbol, file) {
  const rows = report(recording, 'lines').rows.filter((row) => row.symbol === symbol);
  const weighed = rows.map((row) => ({ ...row, weight: row.samples[0] }));
  const line = lineOf(file, symbol.split('.').at(-1));
  assert.ok(share(weighed, (row) => row.line === line && row.file.endsWith(path.basename(file))) > 90);
}

// `printed` has a line "NAME PERCENT" for each function that the program timed.
export function assertShares(stacks, printed, prefix) {
  const lines = [...printed.matchAll(/^(\w+) ([-+.\deE]+)$/gm)];
  assert.equal(lines.length, 5, printed);
  for (const [, name, percent] of lines)
    assertNear(share(stacks, ({ frames }) => frames.includes(prefix + name)), Number(percent), 3, name);
}

// Each stack with a frame that `callers` names must have the frames before it match that pattern.
export function assertCallers(stacks, callers) {
  for (const [name, pattern] of Object.entries(callers)) {
    const holding = stacks.filter(({ frames }) => frames.includes(name));
    assert.ok(holding.length > 0, `no stack holds ${name}`);
    for (const { frames } of holding.filter((stack) => stack.frames[0] !== '[truncated]'))
      assert.match(frames.slice(0, frames.indexOf(name)).join(';'), new RegExp(`(^|;)(${pattern})$`), name);
  }
  const whole = share(stacks, ({ frames }) => frames[0] !== '[truncated]');
  assert.ok(whole >= 95, `${whole} % are whole`);
}
