// A call tree with inlined frames, of a template-heavy C++ program built with -O2 -g, beside
// `perf report --inline`. Each tool reads its own recording. sonde finds lines while it records,
// so its recorder's CPU time is counted as well.
import fs from 'node:fs';
import path from 'node:path';
import * as bench from './support.mjs';

const LINES = 60000;

function compare() {
  const program = bench.scratchPath('search');
  const source = path.join(bench.root, 'workloads/compile.cc');
  bench.run(['g++', '-O2', '-g', '-pthread', '-o', program, source]);
  const lines = Array.from({ length: LINES }, (_, i) => `request ${i} came from host${i % 97}.org`);
  fs.writeFileSync(bench.scratchPath('log'), lines.join('\n'));
  // The program's exit status is a count of matches, not a failure.
  const work = ['--', 'sh', '-c', '"$0" "[a-z]+[0-9]+[.](org|net)" < log; true', program];

  bench.run(['perf', 'record', '-N', '-F', '999', '--call-graph', 'dwarf', ...work]);
  const recording = bench.measure([bench.sondePath, 'record', '-o', 'run.sonde', ...work]);
  const peer = bench.measure(['perf', 'report', '--stdio', '--inline'], { discard: true });
  const tree = bench.measureBest(3, [bench.sondePath, 'report', 'run.sonde', '--view', 'tree']);

  const inlined = tree.stdout.split('[inlined]').length - 1;
  bench.figure('inlined frames shown', inlined, 'rows', { atLeast: 1 });
  bench.ratio('report, CPU time', peer.cpuSeconds, tree.cpuSeconds, 5);
  bench.ratio('with the recorder', peer.cpuSeconds, tree.cpuSeconds + recording.ownCpuSeconds);
}

bench.heading('A call tree with inlined frames');
if (bench.have('perf', 'g++')) compare();
