// Stacks that the kernel's copy does not hold whole, or that belong to another moment.
import assert from 'node:assert/strict';
import test from 'node:test';
import { needsProbes } from './probes_support.mjs';
import { assertCallers, callers, compileStacks } from './stack-cases.mjs';
import {
  compile,
  folded,
  needs,
  needsInToolchain,
  needsSampling,
  ok,
  record,
  report,
  run,
  scratchPath,
  share,
} from './support.mjs';

const skip = needsSampling;
const needsX86 = process.arch !== 'x64' && 'needs x86-64';
const needsWatchpoints =
  skip ||
  needs('perf') ||
  (run('perf', ['stat', '-e', 'mem:0x1000/8:w:u', 'true']).stderr.match(/^ +0 +mem:/m) === null &&
    'needs hardware watchpoints');
const main = '_start;[^;]+;[^;]+;main';
const whole = ({ frames }) => frames[0] !== '[truncated]';
const countersOf = (file) => report(file, 'summary').quality[0].counters;
const program = compile('stacks_edges.c');
const recordCase = (seconds, name) => record(['--', program, String(seconds), name]).file;

function assertCut(file, reason, leaf, pattern) {
  const stacks = folded(file);
  assertCallers(stacks, leaf, `\\[truncated\\]${pattern}`);
  const samples = report(file, 'symbols').rows.find((row) => row.symbol === leaf).samples[0];
  assert.ok(countersOf(file)[reason] >= 0.95 * samples, JSON.stringify(countersOf(file)));
}

test('the rest of a deep stack is read from the process', { skip: needsWatchpoints }, () => {
  const deep = `${main};run_deep(;descend){200}`;
  assertCallers(folded(recordCase(0.8, 'deep')), 'leaf', deep, 60);
  assertCallers(folded(recordCase(0.8, 'wide')), 'leaf', `${main};run_wide`, 60);
});

test('a deep stack never gets the callers of another moment', { skip: needsWatchpoints }, () => {
  const stacks = folded(recordCase(1, 'turns'));
  for (const side of ['left', 'right']) {
    const pattern = `\\[truncated\\](;descend)+|${main};run_turns;${side}(;descend){200}`;
    assertCallers(stacks, `${side}_leaf`, pattern, 100);
  }
  assert.ok(share(stacks, whole) > 10, `${share(stacks, whole)} % are whole`);
});

test('a deep stack is followed as it grows and shrinks', { skip: needsWatchpoints }, () => {
  const stacks = folded(recordCase(0.5, 'tides'));
  for (const side of ['left', 'right']) {
    const pattern = `(\\[truncated\\]|${main};run_tides;${side}_tide)(;wade)+`;
    assertCallers(stacks, `${side}_leaf`, pattern, 100);
  }
  const beyond = share(stacks, (stack) => whole(stack) && stack.frames.length > 2500);
  assert.ok(beyond > 15, `${beyond} % are whole and beyond the copy`);
});

test('in a perf.data file a deep stack stays cut', { skip: skip || needs('perf') }, () => {
  const file = scratchPath('perf.data');
  const sampling = ['-N', '-e', 'cpu-clock:u', '-F', '999', '--call-graph', 'dwarf'];
  ok('perf', ['record', ...sampling, '-o', file, program, '0.1', 'deep']);
  assertCut(file, 'cut_copy_limit', 'leaf', '(;descend)+');
});

test('a call on another stack is cut at the switch, unless a frame pointer leads back', { skip }, () => {
  assertCut(recordCase(0.1, 'switched'), 'cut_other_stack', 'leaf', ';run_switched');
  assertCallers(folded(recordCase(0.1, 'linked')), 'leaf', '[^[]*main;run_linked');
});

test('a stack pointer that is only restored is no switch', { skip: skip || needsX86 }, () => {
  assertCallers(folded(recordCase(0.1, 'popped')), 'leaf', `${main};run_popped`);
});

test('a handler on an alternate stack is cut where the signal came', { skip }, () => {
  const { file } = record(['--', compileStacks('stacks'), '100', 'altstack']);
  assertCut(file, 'cut_other_stack', 'in_altstack', '(;[^;]+){2,3};handler;middle');
});

const boost = 'libboost_context.so';

test("Boost's fibres are whole", { skip: skip || needsInToolchain('gcc', boost) }, () => {
  const fibres = compile('stacks_edges.c', { name: 'fibres', flags: ['-DBOOST', `-l:${boost}`] });
  const { file } = record(['--', fibres, '0.1', 'fibre']);
  assertCallers(folded(file), 'leaf', 'make_fcontext;fibre_main');
  assert.ok(countersOf(file).stacks_guessed < 5);
});

test('unwind data that reads the red zone', { skip: skip || needsX86 }, () => {
  assertCallers(folded(recordCase(0.1, 'red_zone')), 'in_red_zone', `${main};run_red_zone`, 100);
  assertCut(recordCase(0.1, 'far_red_zone'), 'cut_red_zone', 'in_red_zone', '');
});

test('unwind data that names a scratch register', { skip: skip || needsX86 }, () => {
  assertCallers(folded(recordCase(0.1, 'scratch')), 'in_helper', `${main};run_scratch;over_helper`);
});

test("musl's threads and main are whole", { skip: skip || needs('musl-gcc') }, () => {
  for (const flags of [[], ['-static']]) {
    const threads = compile('stacks_thread.c', { flags, compiler: 'musl-gcc' });
    const stacks = folded(record(['--', threads]).file);
    assertCallers(stacks, 'in_thread', '([^;[]+;|\\[(?!truncated)[^;]+;)+thread_main');
    assertCallers(stacks, 'in_main', '([^;[]+;|\\[(?!truncated)[^;]+;)+main');
  }
});

test('.debug_frame serves from a separate, compressed file', { skip }, () => {
  const flags = ['-g', '-fno-asynchronous-unwind-tables', '-ffunction-sections', '-Wl,--gc-sections'];
  const stripped = compileStacks('stripped', flags);
  ok('objcopy', ['--only-keep-debug', '--compress-debug-sections', stripped, `${stripped}.debug`]);
  ok('objcopy', ['--strip-all', `--add-gnu-debuglink=${stripped}.debug`, stripped]);
  const { file } = record(['--', stripped, '50', 'plain', 'thread', 'signal']);
  for (const leaf of ['in_plain', 'in_thread', 'in_signal'])
    assertCallers(folded(file), leaf, callers[leaf]);
  assert.ok(countersOf(file).stacks_guessed < 10);
});

test('a probed instruction that the kernel runs is named [uprobes]', { skip: needsProbes }, () => {
  const options = ['-F', '4000', '--probe', 'probed'];
  const stacks = folded(record([...options, '--', program, '0.3', 'probed']).file);
  assertCallers(stacks, '[uprobes]', `${main};run_probed`, 90);
});

// The least share of whole stacks, by what the sample holds and by the skid in instructions.
const skids = { chain: { 0: 100, 5: 100, 40: 100 }, bare: { 0: 100, 5: 60, 40: 0 }, saved: { 5: 80, 40: 30 } };
const possible = new RegExp(`^(\\[truncated\\];[^;]+|${main};work(;middle_(a|b)(;leaf_\\3)?)?)$`);

for (const [mode, leastWhole] of Object.entries(skids)) {
  test(`precise samples keep their address and get no false caller: ${mode}`, { skip: needsX86 }, () => {
    const stepper = compile('stacks_skid.c');
    for (const [skid, least] of Object.entries(leastWhole)) {
      const file = scratchPath('skid.data');
      const inLeaf = Number(ok(stepper, [skid, mode, file]).stdout);
      const stacks = folded(file);
      const impossible = stacks.map(({ frames }) => frames.join(';')).filter((text) => !possible.test(text));
      assert.deepEqual(impossible, []);
      assert.ok(share(stacks, whole) >= least, `skid ${skid}: ${share(stacks, whole)} % are whole`);
      assert.equal(report(file, 'symbols').rows.find((row) => row.symbol === 'leaf_a').samples[0], inLeaf);
    }
  });
}
