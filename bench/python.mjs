// What Python's frames cost the program, by BPF and by the agent, beside py-spy --native.
// It needs root. The program times itself, so no profiler's start or end counts.
import fs from 'node:fs';
import path from 'node:path';
import { figure, have, heading, root, run, scratch, scratchPath, sondePath } from './support.mjs';

const ROUNDS = 5;
const script = scratchPath('parse.py'), sonde = scratchPath('sonde');
fs.copyFileSync(path.join(root, 'workloads/parse.py'), script);
fs.copyFileSync(sondePath, sonde);
fs.chmodSync(scratch, 0o777);
const asUser = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];

/** @type {[string, string[], number?][]} */
const profilers = [
  ['alone', []],
  ['sonde, native frames only', [...asUser, sonde, 'record', '-q', '-o', 'native.sonde', '--']],
  ['sonde with BPF', [sonde, 'record', '-q', '-o', 'bpf.sonde', '--'], 2],
  ['sonde --python', [...asUser, sonde, 'record', '-q', '--python', '-o', 'agent.sonde', '--'], 2],
];
if (have('py-spy')) profilers.push(['py-spy --native, 100 Hz', ['sh', '-c', 'py-spy record --native -f raw -o spy.txt -- "$@" || true', 'sh']]);

/** @param {string[]} profiler */
const seconds = (profiler) => Number(run([...profiler, '/usr/bin/python3', script]).stdout.match(/^took ([\d.]+)/m)?.[1]);
const rounds = Array.from({ length: ROUNDS }, () => profilers.map(([, profiler]) => seconds(profiler)));
const least = profilers.map((_, i) => Math.min(...rounds.map((round) => round[i])));
heading('Python: slower under');
profilers.forEach(([name, , atMost], i) => i && figure(name, 100 * (least[i] / least[0] - 1), '%', { atMost }));
