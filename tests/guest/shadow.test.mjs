// The shadow-stack oracle on aarch64, without unwind tables.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { buildOracle, judge } from '../cli/shadow-stacks.mjs';
import { needs } from '../cli/support.mjs';
import { boot, compiler, needsGuest } from './guest.mjs';

const builds = [
  { compiler, level: 2, symbols: true },
  { compiler: 'clang', level: 2, symbols: false, flags: ['--target=aarch64-linux-gnu'] },
];
const sampling = '-e cpu-clock:u -F 4000 --stack-size 16384';

test("aarch64 stacks are the shadow stack's", { skip: needsGuest || needs('clang', 'llvm-strip') }, () => {
  const oracles = builds.map((build, index) => buildOracle(2 * index + 1, build));
  const commands = oracles.map(({ program }) => `sonde record -q -o $out ${sampling} -- ./${path.basename(program)} 300`);
  const step = boot(['--exact'], { ...commands });
  for (const [index, oracle] of oracles.entries()) {
    const { file, output } = step(index);
    const { samples, wrong, wholeAndRight, details } = judge(file, output, oracle);
    assert.ok(samples > 500 && wrong <= 0.001 * samples, `${wrong} of ${samples} are false\n${details}`);
    assert.ok(wholeAndRight >= 0.9 * samples, `${wholeAndRight} of ${samples} are whole and right\n${details}`);
  }
});
