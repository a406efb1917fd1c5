// What `record --heap` and heaptrack cost a compiler and a bare loop of malloc and free.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { figure, have, heading, quantile, root, run, scratch, scratchPath, sondePath, workloads } from './support.mjs';

const loop = scratchPath('allocate');
run(['gcc', '-O2', '-o', loop, path.join(root, 'workloads/allocate.c')]);

/** The command's own wall time, without the profiler's start and end.
 * @param {string[]} profiler @param {string[]} command */
async function seconds(profiler, command) {
  const [program, ...args] = [...profiler, 'bash', '-c', 'TIMEFORMAT="took %R"; time "$@"', 'bash', ...command];
  const { stderr } = await promisify(execFile)(program, args, { cwd: scratch });
  return Number(stderr.match(/took ([\d.]+)/)?.[1]);
}

/** A run alone goes at the same time on another CPU, so that a slow spell of the machine hits both.
 * @param {string} title @param {string[]} command @param {number} rounds @param {number} atMost percent */
async function compare(title, command, rounds, atMost) {
  const record = [sondePath, 'record', '-q', '--no-lines', '--heap', '-o', 'heap.sonde', '--'];
  const pairs = [];
  while (pairs.length < rounds) pairs.push(await Promise.all([seconds([], command), seconds(record, command)]));
  heading(title);
  figure('slower with --heap', 100 * (quantile(pairs.map(([alone, heap]) => heap / alone), 0.5) - 1), '%', { atMost });
  if (have('heaptrack'))
    figure('heaptrack takes', (await seconds([], ['heaptrack', '--raw', '-o', 'heaptrack', ...command])) / pairs[0][0], 'times');
}

await compare('malloc and free of 64 bytes', [loop, '64', '30000000'], 11, 30);
await compare('malloc and free of 4,000 bytes', [loop, '4000', '15000000'], 11, 30);

// heaptrack follows no child, so both get the compiler proper.
const driverLog = run(['g++', '-###', ...workloads.compile.command.slice(1)]).stderr;
const compiler = (driverLog.match(/^ (\S*cc1plus .*)/m)?.[1] ?? '').replaceAll('"', '').split(' ');
await compare('g++', [...compiler.slice(0, compiler.lastIndexOf('-o')), '-o', '/dev/null'], 3, 5);
