// What the command tests share: running sonde, building small programs, and scratch folders.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const buildDir = path.resolve(process.env.SONDE_BUILD ?? path.join(root, 'build'));
export const sondePath = path.join(buildDir, 'sonde');

// No test may reach a server that the machine names.
delete process.env.DEBUGINFOD_URLS;

// One folder for each test file, removed when it ends. Other users may enter it.
export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'sonde-test-'));
fs.chmodSync(scratch, 0o755);
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));

let serial = 0;
export const scratchPath = (name) => path.join(scratch, `${++serial}-${name}`);

// Runs a program in the scratch folder and gives {status, signal, stdout, stderr}.
export function run(program, args = [], options = {}) {
  const result = spawnSync(program, args, {
    cwd: scratch,
    encoding: 'utf8',
    maxBuffer: 1 << 30,
    timeout: 180_000,
    ...options,
    env: { ...process.env, ...options.env },
  });
  assert.ifError(result.error);
  return result;
}

// The same, for a program that must succeed.
export function ok(program, args = [], options = {}) {
  const result = run(program, args, options);
  assert.equal(result.status, 0, `${program} ${args.join(' ')}\n${result.stderr}`);
  return result;
}

export const sonde = (args, options) => run(sondePath, args, options);
export const sondeOk = (args, options) => ok(sondePath, args, options);

// Records into a new file and gives {file, stdout, stderr}. `args` ends in the command. The event
// is cpu-clock unless they name one, so that tests measure the same with and without a PMU.
export function record(args, options) {
  const file = scratchPath('run.sonde');
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const events = own.includes('-e') ? [] : ['-e', 'cpu-clock'];
  return { file, ...sondeOk(['record', '-o', file, ...events, ...args], options) };
}

// A view of one input or several, parsed.
export function report(inputs, view, ...args) {
  const words = ['report', ...[inputs].flat(), '--view', view, '--format', 'json', ...args];
  return JSON.parse(sondeOk(words).stdout);
}

// Folded stacks as [{thread, frames (root first), weight}].
export function folded(input, ...args) {
  const { stdout } = sondeOk(['export', input, '--to', 'folded', '-o', '-', ...args]);
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const cut = line.lastIndexOf(' ');
      const [thread, ...frames] = line.slice(0, cut).split(';');
      return { thread, frames, weight: Number(line.slice(cut + 1)) };
    });
}

// The percentage of the weight of `stacks` that passes `test`.
export function share(stacks, test) {
  const weigh = (list) => list.reduce((sum, stack) => sum + stack.weight, 0);
  return (100 * weigh(stacks.filter(test))) / weigh(stacks);
}

// Builds files of tests/programs (or others, by absolute path) and gives the output's path.
export function compile(sources, { name, flags = [], compiler = 'gcc' } = {}) {
  const files = [sources].flat().map((file) => path.resolve(root, 'tests/programs', file));
  const output = path.join(scratch, name ?? path.parse(files[0]).name);
  ok(compiler, ['-O2', '-D_GNU_SOURCE', '-pthread', '-o', output, ...files, ...flags]);
  return output;
}

export function assertNear(actual, expected, tolerance, what = 'value') {
  assert.ok(
    Math.abs(actual - expected) <= tolerance,
    `${what} is ${actual}, expected ${expected} within ${tolerance}`,
  );
}

// Each of these gives false, or the reason for a test's `skip` option. They ask the machine, and
// never whether sonde works or a test's program builds: a fault there must fail the test.
export function needs(...programs) {
  const found = (program) => run('sh', ['-c', 'command -v "$0"', program]).status === 0;
  const missing = programs.filter((program) => !found(program));
  return missing.length > 0 && `needs ${missing.join(', ')}`;
}

// A header or library on a compiler's own paths, such as include/omp.h or libtbb.so.
export const needsInToolchain = (compiler, file) =>
  needs(compiler) ||
  (ok(compiler, [`-print-file-name=${file}`]).stdout.trim() === file && `needs ${file} for ${compiler}`);

// bash gives 126 for a file that the kernel does not execute.
export const needs32BitKernel = (program) =>
  run('bash', ['-c', '"$0"', program]).status === 126 && 'needs a kernel that runs 32-bit programs';

export const needsNamespaces = () =>
  needs('unshare') || (run('unshare', ['-mpf', 'true']).status !== 0 && 'needs namespaces');

export const needsRoot = process.getuid() !== 0 && 'needs root';

// For a test that might stop the machine: see tests/runner/guest.mjs.
export const needsGuest = Boolean(process.env.SONDE_SPARE_KERNEL) && 'needs a guest';

// For a test that puts probes or BPF programs into the kernel.
export const needsOwnKernel = needsRoot || needsGuest;

const paranoid = Number(fs.readFileSync('/proc/sys/kernel/perf_event_paranoid', 'utf8'));
export const needsSampling = needsRoot && paranoid > 2 && 'needs root, or perf_event_paranoid 2 or less';

// The words that run a command as an ordinary user, and a copy of sonde that this user can reach.
// The user may write to `home`.
export function ordinaryUser() {
  const home = scratchPath('home');
  fs.mkdirSync(home);
  fs.chmodSync(home, 0o777);
  fs.copyFileSync(sondePath, path.join(home, 'sonde'));
  const drop = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
  return { home, prefix: needsRoot ? ['env'] : drop, sonde: path.join(home, 'sonde') };
}
