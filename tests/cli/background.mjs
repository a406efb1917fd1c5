// Programs that a test talks to while they run.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratch } from './support.mjs';

// Starts a program in a process group of its own. `done` gives {status, signal, stdout, stderr}
// once the program and all that share its output have ended; `firstLine` is that of stdout.
export function start(program, args, options = {}) {
  const child = spawn(program, args, { cwd: scratch, detached: true, ...options });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (data) => (output[name] += data));
  const done = new Promise((resolve) =>
    child.on('close', (status, signal) => resolve({ status, signal, ...output })),
  );
  const firstLine = () => until(() => output.stdout.match(/(.*)\n/)?.[1]);
  return { child, pid: child.pid, done, firstLine };
}

// The first true result of `check`.
export async function until(check) {
  for (let tries = 0; tries < 6000; tries++) {
    const result = check();
    if (result) return result;
    await sleep(10);
  }
  return assert.fail(`timed out waiting for ${check}`);
}

// The CPU time of a running process's threads, by the scheduler's count.
export function cpuSeconds(pid) {
  const of = (tid) => parseInt(fs.readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'utf8'));
  return fs.readdirSync(`/proc/${pid}/task`).reduce((sum, tid) => sum + of(tid), 0) / 1e9;
}
