// What blocking stacks add to the recorder's cost, and how true the event `wall` is.
import path from 'node:path';
import { figure, heading, measure, root, run, scratchPath, sondePath } from './support.mjs';

/** @param {string} source */
function build(source) {
  const program = scratchPath(path.parse(source).name);
  run(['gcc', '-O2', '-D_GNU_SOURCE', '-pthread', '-o', program, path.join(root, source)]);
  return program;
}

const file = scratchPath('wall.sonde');

/** @param {string[]} args */
const record = (args) => measure([sondePath, 'record', '-e', 'cpu-clock', '-o', file, ...args]);

/** The recorder's extra CPU time, in percent of one CPU. @param {string[]} command */
function addedPercent(command) {
  const [without, usual] = [['--no-wait-stacks'], []].map((own) => record([...own, '--', ...command]));
  return (100 * (usual.ownCpuSeconds - without.ownCpuSeconds)) / usual.wallSeconds;
}

heading('What blocking stacks add, of one CPU');
const server = [build('workloads/idle_server.c'), '1000', '15'];
figure('1,000 threads that each wake once a second', addedPercent(server), '%', { atMost: 0.5 });
const busy = ['sh', '-c', 'timeout 5 sh -c "while :; do :; done"; true'];
figure('A busy job', addedPercent(busy), '%');

heading("The largest error in a function's share of wall time");
const waits = build('tests/programs/wall_waits.c');
for (const microseconds of [100, 1000, 100_000]) {
  /** @type {{pid: number, seconds: Record<string, number>}} */
  const { pid, seconds } = JSON.parse(record(['--', waits, `${microseconds}`, '3']).stdout);
  const options = ['--inclusive', '--event', 'wall', '--tid', `${pid}`, '--format', 'json'];
  /** @type {{symbol: string, percent: number[]}[]} */
  const rows = JSON.parse(run([sondePath, 'report', file, '-v', 'symbols', ...options]).stdout).rows;
  const total = Object.values(seconds).reduce((sum, own) => sum + own);
  const errors = Object.entries(seconds).map(([name, own]) =>
    Math.abs((rows.find((row) => row.symbol === name)?.percent[0] ?? 0) - (100 * own) / total),
  );
  figure(`Waits of ${microseconds} µs`, Math.max(...errors), 'points', { atMost: 3 });
}
