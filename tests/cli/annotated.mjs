// What the tests of loops and of annotated code share.
import fs from 'node:fs';
import path from 'node:path';
import { buildDir, ok, root, scratchPath, sondeOk } from './support.mjs';

export const kernels = path.join(root, 'tests/programs/loop_kernels.c');
export const withoutTools = { env: { PATH: '/nonexistent' } };

// The number of the kernels' line that ends in this comment.
export const lineOf = (comment) =>
  fs
    .readFileSync(kernels, 'utf8')
    .split('\n')
    .findIndex((line) => line.includes(`/* ${comment} */`)) + 1;

// A recording with a sample every `step` bytes of a binary, which is not run. It keeps no code.
// `machine` is the further arguments of tests/tools/sample_code.c.
export function sampleCode(binary, step = 4, ...machine) {
  const file = scratchPath('sampled.sonde');
  ok(path.join(buildDir, 'tests/sample_code'), [binary, file, `${step}`, ...machine]);
  return file;
}

export const annotate = (input, ...args) =>
  JSON.parse(sondeOk(['annotate', input, '--format', 'json', ...args]).stdout);
