// The profiler's own CPU time and the recording's size, against perf with whole stacks and against
// perf record + samply import. Needs samply and llama-bench (conda-forge) on the PATH for all rows.
import fs from 'node:fs';
import path from 'node:path';
import {
  figure,
  have,
  heading,
  measure,
  measureBest,
  quantile,
  ratio,
  root,
  run,
  scratchPath,
  sizeOf,
  sondePath,
  workloads,
} from './support.mjs';

const ROUNDS = 3;
const [recording, perfData, model] = ['run.sonde', 'perf.data', 'model.gguf'].map(scratchPath);
const sampling = ['-e', 'cpu-clock', '-F', '999'];
const quietly = { discard: true };

/** @param {string[]} command */
function sondeCosts(command) {
  const record = measure([sondePath, 'record', ...sampling, '-o', recording, '--', ...command]);
  const tree = measureBest(2, [sondePath, 'report', recording, '--view', 'tree'], quietly);
  const whole = Number(record.stderr.match(/([\d.]+) % of stacks/)?.[1]);
  return { cpu: record.ownCpuSeconds + tree.cpuSeconds, size: sizeOf(recording), whole };
}

/**
 * perf is spared its build-id cache and inlined frames, which would cost it more.
 * @param {string[]} command
 * @param {boolean} withSamply
 */
function peerCosts(command, withSamply) {
  const stacks = ['--call-graph', 'dwarf,65528', '-m', '8M'];
  const record = measure(['perf', 'record', '-N', ...sampling, ...stacks, '-o', perfData, ...command]);
  const tree = measureBest(2, ['perf', 'report', '-i', perfData, '--stdio', '--no-inline'], quietly);
  const samply = ['samply', 'import', '--save-only', '-o', scratchPath('samply.json'), perfData];
  const imported = withSamply ? measureBest(2, samply, quietly).cpuSeconds : NaN;
  const size = sizeOf(perfData);
  fs.rmSync(perfData);
  return { cpu: record.ownCpuSeconds + tree.cpuSeconds, samply: record.ownCpuSeconds + imported, size };
}

/** @param {string} title @param {string[]} command @param {boolean} withSamply */
function compare(title, command, withSamply) {
  heading(title);
  const rounds = Array.from({ length: ROUNDS }, () => ({
    ours: sondeCosts(command),
    peer: peerCosts(command, withSamply),
  }));
  /** @param {(round: (typeof rounds)[0]) => number} pick */
  const median = (pick) => quantile(rounds.map(pick), 0.5);
  const [cpu, size] = [median(({ ours }) => ours.cpu), median(({ ours }) => ours.size)];
  figure('whole stacks', median(({ ours }) => ours.whole), '%', { atLeast: 99.5 });
  figure("sonde's CPU, record + tree", cpu, 's');
  ratio('perf record + perf report take', median(({ peer }) => peer.cpu), cpu, 15);
  if (withSamply) ratio('perf record + samply import take', median(({ peer }) => peer.samply), cpu, 3);
  figure("sonde's recording", size / 1e3, 'kB');
  ratio("perf's is larger by", median(({ peer }) => peer.size), size, 1500);
}

if (have('perf')) {
  const withSamply = have('samply');
  const { apache, compile } = workloads;
  if (have(...apache.needs)) compare(apache.title, [...apache.command, '2000'], withSamply);
  if (have(...compile.needs)) compare(compile.title, compile.command, withSamply);
  if (have('llama-bench')) {
    run([process.execPath, path.join(root, 'workloads/random_gguf.mjs'), model]);
    const size = ['-t', '2', '-p', '256', '-n', '256', '-r', '3'];
    compare('llama-bench', ['llama-bench', '-m', model, ...size], withSamply);
  }
}
