// What Python's frames cost the program, by BPF and by the agent, beside py-spy --native.
// It needs root. The programs time themselves, so no profiler's start or end counts.
import fs from 'node:fs';
import path from 'node:path';
import { figure, have, heading, root, run, scratch, scratchPath, sondePath } from './support.mjs';

const ROUNDS = 5;
const sonde = scratchPath('sonde');
fs.copyFileSync(sondePath, sonde);
fs.chmodSync(scratch, 0o777);
const asUser = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];

/** @typedef {{name: string, words: string[], atMost?: number}} Profiler */
/** @type {Profiler[]} */
const sondes = [
  { name: 'sonde, native frames only', words: [...asUser, sonde, 'record', '-q', '-o', 'native.sonde', '--'] },
  { name: 'sonde with BPF', words: [sonde, 'record', '-q', '-o', 'bpf.sonde', '--'], atMost: 2 },
  { name: 'sonde --python', words: [...asUser, sonde, 'record', '-q', '--python', '-o', 'agent.sonde', '--'], atMost: 2 },
];
// It often fails once its child has ended.
const spy = { name: 'py-spy --native, 100 Hz', words: ['sh', '-c', 'py-spy record --native -f raw -o spy.txt -- "$@" || true', 'sh'] };

/** @param {string} title @param {Profiler[]} profilers @param {string[]} command
 * @param {(profiled: number, alone: number) => number} percent */
function compare(title, profilers, [script, ...args], percent) {
  fs.copyFileSync(path.join(root, 'workloads', script), scratchPath(script));
  const prefixes = [[], ...profilers.map(({ words }) => words)];
  const rounds = Array.from({ length: ROUNDS }, () =>
    prefixes.map((words) => Number(run([...words, '/usr/bin/python3', script, ...args]).stdout.match(/^result (\S+)/m)?.[1])),
  );
  const [alone, ...least] = prefixes.map((_, i) => Math.min(...rounds.map((round) => round[i])));
  heading(title);
  profilers.forEach(({ name, atMost }, i) => figure(name, percent(least[i], alone), '%', { atMost }));
}

for (const depth of ['5', '30'])
  compare(`Time added in interruptions, ${depth} frames deep`, sondes, ['gaps.py', depth], (profiled, alone) => profiled - alone);
compare('ast.unparse: slower', have('py-spy') ? [...sondes, spy] : sondes, ['parse.py'], (profiled, alone) => 100 * (profiled / alone - 1));
