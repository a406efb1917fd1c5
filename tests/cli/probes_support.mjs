// What the tests of tracing share.
import fs from 'node:fs';
import { needs, needsOwnKernel, ok, record, report, run, sondeOk } from './support.mjs';

// Runs a shell command in tracefs, which is mounted for it alone.
const mount = 'mount -t tracefs none /mnt && cd /mnt && ';
export const inTracefs = (command) => ok('unshare', ['-m', 'sh', '-c', mount + command]).stdout;

export const needsProbes =
  needsOwnKernel ||
  needs('objdump', 'unshare') ||
  (!fs.existsSync('/sys/bus/event_source/devices/uprobe') && 'needs a kernel with uprobes') ||
  (run('unshare', ['-m', 'sh', '-c', `${mount}true`]).status !== 0 && 'needs tracefs');

// {name: count}, with "finished+unfinished" where some did not finish.
export function spanCounts(file) {
  const count = (row) => (row.unfinished ? `${row.count}+${row.unfinished}` : row.count);
  return Object.fromEntries(report(file, 'spans').rows.map((row) => [row.name, count(row)]));
}

export function trace(args, options) {
  const result = record(['--stacks', 'none', ...args], options);
  return { ...result, counts: spanCounts(result.file) };
}

export function traceEvents(file) {
  return JSON.parse(sondeOk(['export', file, '--to', 'chrome', '-o', '-']).stdout).traceEvents;
}
