// Profiles with known contents, as perf script text.
import fs from 'node:fs';
import { scratchPath } from './support.mjs';

// Writes a sample of 1 ms for each stack (names, root first), and gives the file. Functions that
// start with `mem` are in libc. `threadOf` gives a stack's [name, tid].
export function scriptOf(stacks, threadOf = () => ['worker', 100]) {
  const addresses = new Map();
  const frame = (name) => {
    if (!addresses.has(name)) addresses.set(name, 0x1000 * (addresses.size + 1));
    const image = name.startsWith('mem') ? '/lib/libc.so.6' : '/bin/app';
    return `\t${(addresses.get(name) + 4).toString(16)} ${name}+0x4 (${image})\n`;
  };
  const sample = (stack, index) => {
    const [name, tid] = threadOf(stack);
    const time = (10 + index / 1000).toFixed(6);
    return `${name} 100/${tid} [000] ${time}: 1000000 cpu-clock:\n${stack.map(frame).reverse().join('')}\n`;
  };
  const file = scratchPath('script.txt');
  fs.writeFileSync(file, stacks.map(sample).join(''));
  return file;
}
