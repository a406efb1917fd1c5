// Whole and false stacks in real Java and Go programs. A stack is false if one of its functions has
// no call that can lead to the next, as javap and Go's disassembler show the code.
import fs from 'node:fs';
import path from 'node:path';
import { buildDir, figure, have, heading, measure, root, run, scratchPath, sondePath } from './support.mjs';

/** @typedef {{frames: string[], weight: number}} Stack */

/** @param {string[]} command @param {string[]} exportFlags */
function record(command, exportFlags = []) {
  const file = scratchPath('run.sonde');
  const cost = measure([sondePath, 'record', '-e', 'cpu-clock', '-o', file, '--', ...command], { discard: true });
  const { stdout } = run([sondePath, 'export', file, '--to', 'folded', '-o', '-', ...exportFlags]);
  const stacks = stdout.trim().split('\n').map((line) => {
    const cut = line.lastIndexOf(' ');
    return { frames: line.slice(0, cut).split(';').slice(1), weight: Number(line.slice(cut)) };
  });
  return { cost, stacks };
}

/**
 * @param {ReturnType<typeof record>} recording
 * @param {(caller: string, callee: string) => boolean} isFalse
 */
function judge({ cost, stacks }, isFalse) {
  /** @param {(stack: Stack) => boolean} test */
  const weigh = (test) => stacks.filter(test).reduce((sum, { weight }) => sum + weight, 0);
  /** @param {(stack: Stack) => boolean} test */
  const percent = (test) => (100 * weigh(test)) / weigh(() => true);
  const wrong = new Set();
  /** @param {Stack} stack */
  const holdsFalse = ({ frames }) =>
    frames.some((name, i) => i > 0 && isFalse(frames[i - 1], name) && wrong.add(`${frames[i - 1]} > ${name}`));
  figure('whole', percent(({ frames }) => frames[0] !== '[truncated]'), '%', { atLeast: 95 });
  figure('hold a false frame', percent(holdsFalse), '%', { atMost: 0.1 });
  figure('hold unnamed JIT code', percent(({ frames }) => frames.includes('[jit]')), '%');
  figure("the recorder's CPU time, of the program's", (100 * cost.ownCpuSeconds) / (cost.cpuSeconds - cost.ownCpuSeconds), '%');
  for (const edge of [...wrong].slice(0, 10)) console.log(`    ${edge}`);
}

/** @param {string} name */
const lastPart = (name) => name.slice(name.lastIndexOf('.') + 1);

/** The names that each method of these classes calls. @param {string} home @param {string[]} classes */
function javaCalls(home, classes) {
  /** @type {Map<string, Set<string>>} */
  const calls = new Map();
  let [owner, callees] = ['', new Set()];
  const { stdout } = run(['sh', '-c', '"$@" || true', 'sh', `${home}/bin/javap`, '-c', '-p', ...classes]);
  for (const line of stdout.split('\n')) {
    owner = line.match(/^(?! ).*?(?:class|interface) ([\w.$]+)/)?.[1] ?? owner;
    const declared = line.match(/^ {2}(?! ).*?([\w.$]+)\(/)?.[1] ?? (line === '  static {};' && '<clinit>');
    if (declared) {
      const method = `${owner}.${declared === owner ? '<init>' : declared}`;
      calls.set(method, (callees = calls.get(method) ?? new Set()));
    }
    callees.add(line.match(/Method (?:[^:]*\.)?"?([\w$<>]+)"?:/)?.[1]);
  }
  return calls;
}

/** @param {string} home */
function java(home) {
  heading(`javac, on ${path.basename(home)}`);
  if (!have(`${home}/bin/javac`)) return;
  const sources = ['Shares', 'Unload'].map((name) => path.join(root, `tests/programs/java/${name}.java`));
  const recording = record([`${home}/bin/javac`, '-d', scratchPath('classes'), ...sources]);
  // Method handles and lambdas are called through code that is in no class file.
  /** @param {string} name */
  const isPlain = (name) => /^(java|jdk|com|sun)\.[\w.$]+\.[\w$<>]+$/.test(name) && !/\$\$Lambda|LambdaForm|VarHandleGuards|\$Holder/.test(name);
  const methods = recording.stacks.flatMap(({ frames }) => frames.filter(isPlain));
  const calls = javaCalls(home, [...new Set(methods.map((name) => name.slice(0, name.lastIndexOf('.'))))]);
  judge(recording, (caller, callee) => isPlain(callee) && calls.get(caller)?.has(lastPart(callee)) === false);
}

/** @param {string} tool */
function go(tool) {
  heading('gofmt, stripped');
  if (!have(tool, 'strip')) return;
  const [full, stripped] = [scratchPath('full'), scratchPath('gofmt')];
  run([tool, 'build', '-o', full, 'cmd/gofmt']);
  run(['strip', '-o', stripped, full]);
  /** @type {Map<string, {direct: Set<string>, jumps: string[], isOpen: boolean}>} */
  const functions = new Map();
  for (const text of run([tool, 'tool', 'objdump', full]).stdout.replaceAll('.abi0(', '(').split(/^TEXT /m)) {
    const name = text.slice(0, text.indexOf('(SB)'));
    const known = functions.get(name) ?? { direct: new Set(), jumps: [], isOpen: false };
    for (const [, target] of text.matchAll(/\tCALL (.+)\(SB\)/g)) known.direct.add(target);
    for (const [, target] of text.matchAll(/\tJMP (.+)\(SB\)/g)) known.jumps.push(target);
    known.isOpen ||= /\tCALL (?!.*\(SB\))/.test(text) || /^runtime\.(goexit|sigreturn)$/.test(name);
    functions.set(name, known);
  }
  const sources = fs.realpathSync(path.join(run([tool, 'env', 'GOROOT']).stdout.trim(), 'src/net'));
  judge(record([stripped, '-l', sources, sources, sources], ['--no-inlines']), (caller, callee) => {
    const known = functions.get(caller);
    // A signal handler makes these two look called.
    if (!known || known.isOpen || !functions.has(callee) || /^runtime\.(asyncPreempt|sigreturn)/.test(callee)) return false;
    // On the system stack already, systemstack jumps to its closure.
    if (known.direct.has('runtime.systemstack') && callee.startsWith(`${caller}.func`)) return false;
    return ![...known.direct].some((target) => target === callee || functions.get(target)?.jumps.includes(callee));
  });
}

java('/usr/lib/jvm/java-17-openjdk-amd64');
java(path.join(buildDir, 'runtimes/openjdk-25'));
go('/usr/lib/go-1.19/bin/go');
