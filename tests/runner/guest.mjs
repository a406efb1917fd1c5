// Runs the tests that set probes, load BPF or record Python in an emulated machine, where a
// fault of the kernel harms nothing. This file is also the program that runs there.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { runCmocka, runNode } from './programs.mjs';

/**
 * @typedef {import('./programs.mjs').Result} Result
 * @typedef {{program: string, names: string[]}} Wanted a test program, and which of its tests or suites
 */

const self = fileURLToPath(import.meta.url);
const mirror = fileURLToPath(new URL('../../scripts/guest-mirror', import.meta.url));

/** @param {Result} result of a test that ran with SONDE_SPARE_KERNEL, and without BPF */
export const isForGuest = ({ outcome, reason }) =>
  outcome === 'skipped' && (reason === 'needs a guest' || reason === 'needs CAP_BPF and Linux 5.13');

/**
 * @param {Wanted[]} wanted
 * @param {string} build
 * @returns {Result[][]} those of each program
 */
export function runInGuest(wanted, build) {
  const share = fs.mkdtempSync(path.join(os.tmpdir(), 'sonde-guest-'));
  const file = path.join(share, 'tests.json');
  fs.writeFileSync(file, JSON.stringify(wanted));
  const { status } = spawnSync(mirror, ['env', `SONDE_BUILD=${build}`, process.execPath, self, file], {
    env: { ...process.env, SONDE_GUEST_SHARE: share },
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  const results = JSON.parse(fs.readFileSync(file, 'utf8'));
  fs.rmSync(share, { recursive: true });
  return status === 0 ? results : wanted.map(() => [{ name: 'the guest ended early', outcome: 'failed' }]);
}

/** @param {Wanted} wanted @returns {Promise<Result[]>} */
async function runWanted({ program, names }) {
  console.log(`== ${path.relative('', program)}, in the guest`);
  const own = program.endsWith('.mjs')
    ? runNode(program, names)
    : (await runCmocka(program)).filter(({ name, outcome }) => names.includes(name) || outcome === 'failed');
  return own.length >= names.length ? own : [...own, { name: 'some tests did not run', outcome: 'failed' }];
}

if (process.argv[1] === self) {
  const results = [];
  for (const wanted of JSON.parse(fs.readFileSync(process.argv[2], 'utf8'))) results.push(await runWanted(wanted));
  fs.writeFileSync(process.argv[2], JSON.stringify(results));
}
