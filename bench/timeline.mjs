// The cost of turning 700,000 probe hits and switches into a trace, beside `perf script`, which is
// only the first step of doing so with perf. Each tool reads its own recording of the same probes.
import path from 'node:path';
import * as bench from './support.mjs';

const REQUESTS = '45000';
const FUNCTIONS = ['codec_parse', 'codec_fib', 'codec_encode', 'stage1', 'stage2', 'stage3'];
const MEGABYTE = 1e6;

const library = bench.scratchPath('libcodec.so');
const command = [bench.scratchPath('server'), REQUESTS];

function build() {
  const source = (/** @type {string} */ name) => path.join(bench.root, 'workloads/codec', name);
  bench.run(['gcc', '-O2', '-shared', '-fPIC', '-o', library, source('codec.c')]);
  bench.run(['gcc', '-O2', '-pthread', '-o', command[0], source('server.c'), library]);
}

function recordWithPerf() {
  const group = `sonde_bench_${process.pid}`;
  // By name, perf would probe each function's PLT stub as well, and have more hits to print.
  const symbols = bench.run(['nm', library]).stdout;
  const probes = FUNCTIONS.flatMap((name) => {
    const address = `0x${symbols.match(new RegExp(`^(\\w+) T ${name}$`, 'm'))?.[1]}`;
    return ['-a', `${group}:${name}=${address}`, '-a', `${group}:${name}_exit=${address}%return`];
  });
  const script = `set -e; trap "perf probe -q -d '${group}:*'" EXIT
    perf probe -q -x "$0" ${probes.join(' ')}
    perf record -q -N -m 32M -e '${group}:*,sched:sched_switch' "$@"`;
  // perf mounts tracefs if need be, and leaves it mounted.
  bench.run(['unshare', '-m', 'sh', '-c', script, library, ...command]);
}

function compare() {
  build();
  recordWithPerf();
  const probes = FUNCTIONS.flatMap((name) => ['--probe', name]);
  bench.run([bench.sondePath, 'record', '-o', 'run.sonde', ...probes, '--sched', '--', ...command]);
  const lines = bench.run(['sh', '-c', 'perf script | wc -l']).stdout;
  bench.figure('events that perf script prints', Number(lines), '');

  const peer = bench.measureBest(2, ['perf', 'script'], { discard: true });
  for (const [input, format] of [
    ['run.sonde', 'chrome'],
    ['run.sonde', 'perfetto'],
    ['perf.data', 'chrome'],
  ]) {
    const words = [bench.sondePath, 'export', input, '--to', format, '-o', '-'];
    const cost = bench.measureBest(3, words, { discard: true });
    const target = format === 'chrome' ? 5 : undefined;
    bench.ratio(`${input} to ${format}: less CPU time`, peer.cpuSeconds, cost.cpuSeconds, target);
    bench.figure(`${input} to ${format}: memory`, cost.peakBytes / MEGABYTE, 'MB', { atMost: 100 });
  }
}

bench.heading('Exporting a trace of workloads/codec');
if (process.getuid?.() !== 0) console.log('  skipped: needs root');
else if (bench.have('perf', 'gcc', 'nm')) compare();
