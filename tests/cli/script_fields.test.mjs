// No choice of fields changes what is read from the text of perf script.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import * as support from './support.mjs';

const { compile, needs, ok, report, scratchPath } = support;
const skip = needs('perf') || support.needsSampling;
const env = { PERF_BUILDID_DIR: scratchPath('cache') };

const before = '+addr,+data_src,+weight,+ins_lat,+flags,+misc,+tod';
const after = '+iregs,+uregs,+insn,+insnlen,+data_page_size,+code_page_size,+ipc';
const choices = [before, after, '+insn', '+code_page_size', `${before},${after},+srccode`];

for (const stacks of [[], ['-g']]) {
  test(`extra fields are passed over ${stacks.length ? 'with' : 'without'} stacks`, { skip }, () => {
    const data = scratchPath('perf.data');
    const options = '-q -N -e cpu-clock:u -F 99 -k mono -d -W -I --user-regs --data-page-size --code-page-size';
    const program = compile('lines_hot.c', { flags: ['-g', '-fno-omit-frame-pointer'] });
    ok('perf', ['record', ...options.split(' '), ...stacks, '-o', data, '--', program], { env });
    const read = (fields) => {
      const text = scratchPath('script.txt');
      fs.writeFileSync(text, ok('perf', ['script', '-i', data, '-F', fields], { env }).stdout);
      const { rows, warnings } = report(text, 'tree');
      return { rows, warnings };
    };
    for (const base of ['+pid', '-dso,-symoff', '-time']) {
      const expected = read(base);
      assert.ok(expected.rows.some(({ symbol }) => symbol === 'solve'));
      for (const fields of choices) assert.deepEqual(read(`${base},${fields}`), expected, `${base},${fields}`);
    }
  });
}
