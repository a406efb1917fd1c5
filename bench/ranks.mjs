// A folder of 4,096 rank files of 10,000 samples each, and how its cost grows from a tenth as many.
// SONDE_FIRST_RELEASE names a build of release 1.0.0 to compare with.
import { figure, heading, measureInTurns, ratio, run, sizeOf, scratchPath, sondePath, toolPath } from './support.mjs';

const RANKS = Number(process.env.RANKS ?? 4096);
const [few, many] = [Math.round(RANKS / 10), RANKS].map((ranks) => {
  const job = scratchPath(`job-${ranks}`);
  run([toolPath('make_run'), job, `${ranks}`, '10000']);
  return job;
});

for (const view of ['summary', 'symbols', 'categories']) {
  const [small, large] = measureInTurns(3, [few, many].map((job) => [sondePath, 'report', job, '--view', view]));
  heading(`${view} of ${RANKS} ranks (${Math.round(sizeOf(many) / 1e6)} MB)`);
  figure('time', large.wallSeconds, 's', { atMost: 10 });
  figure('CPU', large.cpuSeconds, 's');
  figure('memory', large.peakBytes / 1e6, 'MB', { atMost: 1000 });
  figure('CPU against a tenth of the ranks', large.cpuSeconds / small.cpuSeconds, 'times', {
    atMost: 12,
  });
}

const first = process.env.SONDE_FIRST_RELEASE;
heading('Wall time against release 1.0.0');
if (!first) console.log('  skipped: needs SONDE_FIRST_RELEASE');
for (const [label, atLeast, words] of /** @type {const} */ ([
  ['the summary', 4, ['report', many]],
  ['the page', 5, ['export', many, '--to', 'html', '-o', '-']],
])) {
  if (!first) break;
  const [old, now] = measureInTurns(2, [first, sondePath].map((program) => [program, ...words]));
  figure(label, now.wallSeconds, 's');
  ratio('  release 1.0.0 takes', old.wallSeconds, now.wallSeconds, atLeast);
}
