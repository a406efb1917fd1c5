// The Pythons to test, and the two ways to record them.
import fs from 'node:fs';
import path from 'node:path';
import { buildDir, needsGuest, needsOwnKernel, needsSampling, ok, ordinaryUser, root } from './support.mjs';

// Debian's is stripped and static. Any that is put beside those of scripts/fetch-runtimes counts.
export const debianPython = '/usr/bin/python3';
const folder = path.join(buildDir, 'runtimes');
const fetched = fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name.startsWith('python-')) : [];
export const pythons = [['Debian', debianPython], ...fetched.map((name) => [name, path.join(folder, name, 'bin/python3')])];
export const needsOtherPythons = !fetched.length && 'needs scripts/fetch-runtimes';

const user = ordinaryUser();
export const script = path.join(user.home, 'python_work.py');
fs.copyFileSync(path.join(root, 'tests/programs/python_work.py'), script);

let serial = 0;
function recordAs([program, ...prefix], args, runner = ok) {
  const file = path.join(user.home, `${++serial}.sonde`);
  return { file, ...runner(program, [...prefix, user.sonde, 'record', '-o', file, '-e', 'cpu-clock', ...args]) };
}

// Recording Python counts as a risk to the kernel, by the agent too: see docs/testing.md.
export const needsPythonSampling = needsSampling || needsGuest;

export const recordAsUser = (args, runner) => recordAs(user.prefix, args, runner);
export const ways = [
  { way: 'BPF', skip: needsOwnKernel, record: (args) => recordAs(['env'], args) },
  { way: 'the agent', skip: needsPythonSampling, record: (args) => recordAsUser(['--python', ...args]) },
];
