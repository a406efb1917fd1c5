// What `record --heap` and heaptrack cost a compiler and a bare loop of malloc and free.
import path from 'node:path';
import { figure, have, heading, root, run, scratchPath, sondePath, workloads } from './support.mjs';

const loop = scratchPath('allocate');
run(['gcc', '-O2', '-o', loop, path.join(root, 'workloads/allocate.c')]);
const record = [sondePath, 'record', '-q', '--no-lines', '-o', 'heap.sonde'];

/** The command's own wall time, without the profiler's start and end.
 * @param {string[]} profiler @param {string[]} command */
function seconds(profiler, command) {
  const timed = ['bash', '-c', 'TIMEFORMAT="took %R"; time "$@"', 'bash', ...command];
  return Number(run([...profiler, ...timed]).stderr.match(/took ([\d.]+)/)?.[1]);
}

/** @param {string} title @param {string[]} command @param {number} rounds @param {number} atMost percent */
function compare(title, command, rounds, atMost) {
  const profilers = [[], [...record, '--'], [...record, '--heap', '--']];
  const times = Array.from({ length: rounds }, () => profilers.map((each) => seconds(each, command)));
  const [alone, sampled, withHeap] = profilers.map((_, i) => Math.min(...times.map((round) => round[i])));
  heading(title);
  figure('slower under sonde record', 100 * (sampled / alone - 1), '%');
  figure('slower with --heap', 100 * (withHeap / alone - 1), '%', { atMost });
  if (have('heaptrack')) figure('heaptrack takes', seconds([], ['heaptrack', '-o', 'heaptrack', ...command]) / alone, 'times');
}

// heaptrack follows no child, so all three get the compiler proper.
const driverLog = run(['g++', '-###', ...workloads.compile.command.slice(1)]).stderr;
const compiler = (driverLog.match(/^ (\S*cc1plus .*)/m)?.[1] ?? '').replaceAll('"', '').split(' ');
compare('g++', [...compiler.slice(0, compiler.lastIndexOf('-o')), '-o', 'compile.s'], 9, 5);
compare('malloc and free of 64 bytes', [loop, '64', '20000000'], 15, 30);
compare('malloc and free of 4,000 bytes', [loop, '4000', '10000000'], 15, 30);
