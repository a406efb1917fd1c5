// Sampled stacks against the program's own. bench/stacks.mjs runs every build.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { describeBuild, runOracle } from './shadow-stacks.mjs';
import { buildDir, needs, needsSampling, ok } from './support.mjs';

const builds = [
  { compiler: 'gcc', level: 2, symbols: true },
  { compiler: 'gcc', level: 0, framePointers: true },
  { compiler: 'gcc', level: 3 },
  { compiler: 'clang', level: 1, symbols: true, framePointers: true },
  { compiler: 'clang', level: 2 },
  { compiler: 'g++', level: 2, symbols: true, tables: true },
];

for (const [index, build] of builds.entries()) {
  const skip = needsSampling || needs(build.compiler, 'llvm-strip');
  test(`stacks are the shadow stack's with ${describeBuild(build)}`, { skip }, () => {
    const { samples, wrong, wholeAndRight, details } = runOracle(index + 1, build, 500);
    assert.ok(samples > 1000, `${samples} samples`);
    assert.ok(wrong <= 0.001 * samples, `${wrong} of ${samples} are false\n${details}`);
    assert.ok(wholeAndRight >= 0.9 * samples, `${wholeAndRight} of ${samples} are whole and right\n${details}`);
  });
}

for (const compiler of ['gcc', 'aarch64-linux-gnu-gcc'])
  for (const names of ['symbols', 'stripped'])
    test(`frames derived from the libc of ${compiler}, ${names}, are its unwind data's`, { skip: needs(compiler) }, () => {
      const libc = ok(compiler, ['-print-file-name=libc.so.6']).stdout.trim();
      const { stdout } = ok(path.join(buildDir, 'tests/derive_rules'), [libc, '101', names]);
      const { same, otherBase, unproven, wrong } = JSON.parse(stdout);
      const all = same + otherBase + unproven + wrong;
      assert.ok(same > 1000 && wrong <= 0.002 * all && unproven <= 0.05 * all, stdout);
    });
