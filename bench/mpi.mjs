// What counting MPI calls costs, beside eztrace: for one call, and for LAMMPS and hpcc.
import fs from 'node:fs';
import path from 'node:path';
import { figure, have, heading, measure, root, run, scratchPath, sondePath } from './support.mjs';

const record = [sondePath, 'record', '-q', '-o', 'job'];
const profilers = { sampled: [...record, '--'], counted: [...record, '--mpi', '--'], eztrace: ['eztrace', '-t', 'openmpi'] };

/** The least of several figures for each profiler, which take turns.
 * @param {number} rounds @param {(profiler: string[]) => number} take */
function leastInTurns(rounds, take) {
  const results = Array.from({ length: rounds }, (_, round) =>
    Object.values(profilers).map((profiler) => {
      for (const name of fs.readdirSync(scratchPath('.')).filter((each) => /^job$|_trace$/.test(each)))
        fs.rmSync(scratchPath(name), { recursive: true });
      return profiler === profilers.eztrace && round > 0 ? Infinity : take(profiler);
    }),
  );
  return Object.keys(profilers).map((_, i) => Math.min(...results.map((row) => row[i])));
}

/** @param {number} ranks */
const mpirun = (ranks) => ['mpirun.openmpi', '--allow-run-as-root', '--oversubscribe', '-n', `${ranks}`];

/** @param {string} title @param {string[]} command @param {number} rounds */
function compareJob(title, command, rounds) {
  heading(title);
  const [sampled, counted, traced] = leastInTurns(rounds, (profiler) => measure([...mpirun(2), ...profiler, ...command], { discard: true }).wallSeconds);
  figure('slower with --mpi than without', 100 * (counted / sampled - 1), '%', { atMost: 2 });
  figure('slower under eztrace', 100 * (traced / sampled - 1), '%');
}

if (have('mpirun.openmpi', 'eztrace', 'lmp', 'hpcc')) {
  const calls = scratchPath('mpi_calls');
  run(['mpicc.openmpi', '-O2', '-o', calls, path.join(root, 'workloads/hpc/mpi_calls.c')]);
  const [sampled, counted, traced] = leastInTurns(5, (profiler) => Number(run([...mpirun(1), ...profiler, calls]).stdout.match(/([\d.]+) ns/)?.[1]));
  heading('One call');
  figure('added by --mpi', counted - sampled, 'ns', { atMost: 200 });
  figure('added by eztrace', traced - sampled, 'ns');

  fs.writeFileSync(
    scratchPath('melt.in'),
    `lattice fcc 0.8442\nregion box block 0 12 0 12 0 12\ncreate_box 1 box\ncreate_atoms 1 box\nmass 1 1.0
velocity all create 1.44 87287\npair_style lj/cut 2.5\npair_coeff 1 1 1.0 1.0\nfix 1 all nve\nrun 700\n`,
  );
  compareJob('LAMMPS', ['lmp', '-in', 'melt.in', '-log', 'none'], 7);

  const input = fs.readFileSync(path.join(root, 'workloads/hpc/hpccinf.txt'), 'utf8');
  fs.writeFileSync(scratchPath('hpccinf.txt'), input);
  compareJob('hpcc', ['hpcc'], 5);
}
