// What the tests of threaded and MPI jobs share.
import { report } from './support.mjs';

// A program's output, as lines of words.
export const table = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => line.split(' '));

export const rowsOf = (input, level, ...args) =>
  report(input, 'categories', ...args).rows.filter((row) => row.level === level);
