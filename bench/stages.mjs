// A job of 100,000 ranks, summed in stages. Each task of a stage runs here in turn, as if launched.
import { figure, heading, measure, run, scratchPath, sizeOf, sondePath, toolPath } from './support.mjs';

const RANKS = Number(process.env.RANKS ?? 100_000);
const [NODE_RANKS, GROUP_NODES] = [64, 40];

/** @param {string} name @param {number} ranks @param {number} samples */
function makeJob(name, ranks, samples) {
  run([toolPath('make_run'), scratchPath(name), `${ranks}`, `${samples}`]);
  return scratchPath(name);
}

/** The cost of the first task. @param {string} from @param {string} to @param {number} tasks */
function stage(from, to, tasks, running = tasks) {
  const costs = Array.from({ length: running }, (_, task) =>
    measure([sondePath, 'merge', '--stage', '--summary', from, '-o', scratchPath(to)], {
      env: { OMPI_COMM_WORLD_RANK: `${task}`, OMPI_COMM_WORLD_SIZE: `${tasks}` },
    }),
  );
  return costs[0];
}

/** @param {string} label @param {{wallSeconds: number, peakBytes: number}} cost */
function show(label, cost, seconds = Infinity, megabytes = Infinity) {
  figure(label, cost.wallSeconds, 's', isFinite(seconds) ? { atMost: seconds } : {});
  figure('  memory', cost.peakBytes / 1e6, 'MB', isFinite(megabytes) ? { atMost: megabytes } : {});
}

heading(`The first stages, on ${GROUP_NODES} nodes of ${NODE_RANKS} ranks of 10,000 samples`);
show("a node's ranks", stage(makeJob('full', GROUP_NODES * NODE_RANKS, 10_000), 'nodes', GROUP_NODES));
show('a group of nodes', stage(scratchPath('nodes'), 'group', 1));

heading(`${RANKS} ranks of 200 samples`);
const job = makeJob('job', RANKS, 200);
show("a node's ranks, from a folder of all", stage(job, 'one', Math.ceil(RANKS / NODE_RANKS), 1));
stage(job, 'groups', Math.ceil(RANKS / NODE_RANKS / GROUP_NODES));
const summary = scratchPath('job.sonde');
const costs = [
  measure([sondePath, 'merge', '--summary', scratchPath('groups'), '-o', summary]),
  measure([sondePath, 'report', summary]),
];
const wallSeconds = costs[0].wallSeconds + costs[1].wallSeconds;
show('the last stage and the summary', { wallSeconds, peakBytes: Math.max(...costs.map((cost) => cost.peakBytes)) }, 60, 2000);
figure('  its file', sizeOf(summary) / 1e6, 'MB');
