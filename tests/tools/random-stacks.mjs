// The text of perf script for a program whose stacks hardly ever repeat: the hardest to keep small.
import fs from 'node:fs';

/**
 * Each sample is `main`, six random calls and a leaf, in one of four threads. Weights differ.
 * @param {string} file @param {number} samples @param {number} functions
 */
export function writeRandomStacks(file, samples, functions) {
  let seed = 1;
  const below = (/** @type {number} */ limit) => (seed = (seed * 48271) % 2147483647) % limit;
  /** @param {string} kind @param {number} id */
  const frame = (kind, id) => `\t${(0x1000 + 16 * id).toString(16)} ${kind}${id}+0x1 (/bin/app)\n`;
  const fd = fs.openSync(file, 'w');
  let text = '';
  for (let i = 0; i < samples; i++) {
    text += `app ${100 + (i % 4)} ${(10 + i / 4000).toFixed(6)}: ${900000 + below(200000)} cycles:\n`;
    text += frame('leaf_', 100 + below(1 + below(functions)));
    for (let depth = 0; depth < 6; depth++) text += frame('call_', 1 + below(30));
    text += '\t10 main+0x1 (/bin/app)\n\n';
    if (text.length < 1 << 20 && i + 1 < samples) continue;
    fs.writeSync(fd, text);
    text = '';
  }
  fs.closeSync(fd);
}
