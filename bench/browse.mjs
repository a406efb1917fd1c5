// The terminal browser on a large run: how long it takes to open, and to answer each key.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, heading, run, scratchPath, sondePath, toolPath } from './support.mjs';

const ROUNDS = 3;

// Each of these changes the screen, which ncurses then writes in one piece.
const keys = [
  ['f', 'functions'],
  ['j', 'next row'],
  ['c', 'callers'],
  ['s', 'summary'],
  ['f', 'functions again'],
  ['i', 'with callees'],
  ['t', 'tree'],
  ['g', 'flame graph'],
  ['X', 'exclude'],
  ['b', 'back'],
  ['F', 'focus'],
];

/** The milliseconds to the first screen, and then for each key. @param {string} input */
async function session(input) {
  let start = performance.now();
  const child = spawn('script', ['-qfec', 'exec "$SONDE" browse "$INPUT"', '/dev/null'], {
    env: { ...process.env, TERM: 'xterm', SONDE: sondePath, INPUT: input },
  });
  for (let text = ''; !text.includes('Filter'); ) text += await once(child.stdout, 'data');
  const times = [performance.now() - start];
  for (const [key] of keys) {
    await sleep(50);
    start = performance.now();
    child.stdin.write(key);
    await once(child.stdout, 'data');
    times.push(performance.now() - start);
  }
  child.stdin.write('q');
  await once(child, 'close');
  return times;
}

heading('a million samples');
const input = scratchPath('browse.sonde');
run([toolPath('make_run'), input, '0', '1000000']);
/** @type {number[][]} */
const rounds = [];
for (let round = 0; round < ROUNDS; round++) rounds.push(await session(input));
const least = (/** @type {number} */ step) => Math.min(...rounds.map((times) => times[step]));
figure('open', least(0), 'ms', { atMost: 1000 });
keys.forEach(([, name], step) => figure(name, least(step + 1), 'ms', { atMost: 100 }));
