// The advice on the kernels of workloads/loops, from three compilers at three levels: whether the
// first issue is the true one, and what following it gains beside the bound that sonde gave.
// With --all it prints each kernel of each build.
import { buildCommands, good, isBuiltBy, isIn, slow } from '../workloads/loops/cases.mjs';
import * as bench from './support.mjs';

const SECONDS = '0.025'; // for each kernel
const ROUNDS = 5;
const FASTER = 1.05; // times; less is noise
const levels = [['-O2'], ['-O3'], ['-O3', '-march=native']];

/** @typedef {{symbol: string, issues: string[], advice: string, gain_percent: number, percent: number[], innermost: boolean}} Row */

let serial = 0;

/** @param {string} compiler @param {string[]} flags */
function build(compiler, flags) {
  const program = bench.scratchPath(`kernels${++serial}`);
  for (const command of buildCommands(compiler, flags, program)) bench.run(command);
  return program;
}

/** Nanoseconds a call, by kernel. @param {string[]} command @returns {Record<string, number>} */
function times(command) {
  const lines = bench.run(command).stdout.trim().split('\n');
  return Object.fromEntries(lines.map((line) => line.split(' ')).map(([name, ns]) => [name, Number(ns)]));
}

/** @type {Record<string, string>} */
const programs = {};

/** @param {string} compiler @param {string[]} flags */
const programOf = (compiler, flags) => (programs[[compiler, ...flags].join(' ')] ??= build(compiler, flags));

/**
 * A kernel's time with the flags that its advice names, over its time without. The two take turns.
 * @param {string} compiler @param {string[]} flags @param {string} name @param {Row} row
 */
function ratioWithAdvisedFlags(compiler, flags, name, row) {
  const advised = [...flags, ...(row.advice.match(/(?<=with (-\S+ )*)-[\w=-]*\w/g) ?? [])];
  const pair = [programOf(compiler, flags), programOf(compiler, advised)];
  const rounds = Array.from({ length: ROUNDS }, () => pair.map((each) => times([each, '0.005', name])[name]));
  const [before, after] = [0, 1].map((side) => Math.min(...rounds.map((round) => round[side])));
  return after / before;
}

/** @type {{build: string, name: string, expected?: string, found?: string, measured: number, bound: number}[]} */
const results = [];

/** @param {string} compiler @param {string[]} flags */
function examine(compiler, flags) {
  const program = programOf(compiler, flags);
  const ns = times([bench.sondePath, 'record', '-e', 'cpu-clock', '-F', '2999', '-o', 'run.sonde', '--', program, SECONDS]);
  const view = bench.run([bench.sondePath, 'report', 'run.sonde', '--view', 'loops', '--format', 'json', '--threshold', '0']);
  /** @type {{rows: Row[]}} */
  const { rows } = JSON.parse(view.stdout);
  const kernels = [
    ...Object.entries(slow).flatMap(([expected, names]) => names.map((name) => ({ name, expected }))),
    ...good.map((name) => ({ name, expected: undefined })),
  ];
  for (const { name, expected } of kernels.filter((kernel) => isBuiltBy(kernel.name, compiler))) {
    const row = rows.find((each) => each.innermost && isIn(each, name));
    const found = row?.issues[0];
    const ratio = ns[`${name}_mended`] / ns[name] || (row && found ? ratioWithAdvisedFlags(compiler, flags, name, row) : 1);
    const bound = row ? Math.min(100, (100 * row.gain_percent) / row.percent[0]) : 0;
    results.push({ build: [compiler, ...flags].join(' '), name, expected, found, measured: 100 * (1 - ratio), bound });
  }
}

/** @param {typeof results[0]} result */
const helps = (result) => result.measured >= 100 * (1 - 1 / FASTER);

function summarise() {
  // A compiler may mend a kernel itself, as by interchanging its loops.
  const still = results.filter((result) => result.expected && (helps(result) || result.found === result.expected));
  const right = still.filter((result) => result.found === result.expected);
  const advised = results.filter((result) => !result.expected && result.found);
  const followed = [...right, ...advised];
  for (const result of results) {
    const isOdd = (still.includes(result) && !right.includes(result)) || (followed.includes(result) && (!helps(result) || result.measured > result.bound));
    if (isOdd || process.argv.includes('--all'))
      console.log(
        `  ${result.build.padEnd(28)}${result.name.padEnd(18)}${(result.found ?? '-').padEnd(18)}` +
          `saves ${result.measured.toFixed(0).padStart(4)} %, at most ${result.bound.toFixed(0).padStart(3)} %`,
      );
  }
  bench.figure('slow kernels, in all builds', still.length, 'kernels');
  bench.figure('...and those that the compiler mended', results.filter((result) => result.expected).length - still.length, 'kernels');
  bench.figure('first issue is right', (100 * right.length) / still.length, '%', { atLeast: 90 });
  bench.figure('following it is faster', (100 * right.filter(helps).length) / right.length, '%', { atLeast: 90 });
  bench.figure('good kernels, in all builds', results.filter((result) => !result.expected).length, 'kernels');
  bench.figure('...that get advice on flags which helps', advised.filter(helps).length, 'kernels');
  bench.figure('...that get advice which does not', advised.filter((result) => !helps(result)).length, 'kernels', { atMost: 0 });
  bench.figure('gains within their bound', (100 * followed.filter((result) => result.measured <= result.bound).length) / followed.length, '%');
  for (const issue of new Set(followed.map((result) => result.found))) {
    const own = followed.filter((result) => result.found === issue);
    const [measured, bound] = [own.map((each) => each.measured), own.map((each) => each.bound)];
    bench.figure(`${issue}: median bound ${bench.quantile(bound, 0.5).toFixed(0)} %, saved`, bench.quantile(measured, 0.5), '%');
  }
}

bench.heading('Advice on loops');
if (bench.have('gcc', 'clang', 'gfortran', 'objdump')) {
  for (const compiler of ['gcc', 'clang', 'gfortran']) for (const flags of levels) examine(compiler, flags);
  summarise();
}
