// One recording of 100 million samples, and how its cost grows from a tenth as many.
import { figure, heading, measureInTurns, run, sizeOf, scratchPath, sondePath, toolPath } from './support.mjs';

const SAMPLES = 100e6;
const [short, long] = [SAMPLES / 10, SAMPLES].map((samples) => {
  const file = scratchPath(`${samples}.sonde`);
  run([toolPath('make_run'), file, '0', `${samples}`]);
  return file;
});

heading('100 million samples');
figure('size', sizeOf(long) / SAMPLES, 'B/sample');
for (const view of ['summary', 'symbols', 'tree']) {
  const [small, large] = measureInTurns(3, [short, long].map((file) => [sondePath, 'report', file, '--view', view]));
  heading(view);
  figure('CPU', large.cpuSeconds, 's');
  figure('memory', large.peakBytes / 1e6, 'MB', { atMost: 500 });
  figure('CPU against a tenth of the samples', large.cpuSeconds / small.cpuSeconds, 'times', {
    atMost: 11,
  });
}
