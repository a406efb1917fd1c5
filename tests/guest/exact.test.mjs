// One boot of a guest that has pointer authentication and SVE, and whose clock counts
// instructions: its results do not depend on how busy this machine is.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { assertCallers, callers, casesOf, compilePlugins, compileStacks, otherCallers } from '../cli/stack-cases.mjs';
import { assertNear, folded, report, scratch, share, sondeOk } from '../cli/support.mjs';
import { assertCounted, rowOf } from './counters.mjs';
import { boot, compiler, crossCompile, needsGuest } from './guest.mjs';

const rounds = 20_000_000;
const leaves = Object.keys(callers);
const guessable = ['in_plain', 'in_callback', 'in_thread', 'in_signal'];
const asUser = (command) => `su user -c '${command}'`;
const paranoid = (level) => `echo ${level} >/proc/sys/kernel/perf_event_paranoid`;
const maxRate = '/proc/sys/kernel/perf_event_max_sample_rate';
// Ten events for the six counters that can count instructions.
const crowd = (terms = '') => [...'abcdefghij'].map((name) => `instructions/${terms}name=${name}/u`).join();
const assertAllRounds = (count, tolerance, what) => assertNear(count, 8 * rounds, tolerance * 8 * rounds, what);
const whole = ({ frames }) => frames[0] !== '[truncated]';

describe('an aarch64 guest with exact counts', { skip: needsGuest }, () => {
  let step;
  before(() => {
    compileStacks('signed', ['-mbranch-protection=standard'], compiler);
    compileStacks('frameless', ['-fomit-frame-pointer', '-static', '-DSTATIC', '-mbranch-protection=pac-ret+leaf+b-key'], compiler);
    compileStacks('bare', ['-fno-asynchronous-unwind-tables', '-fno-unwind-tables'], compiler);
    compilePlugins(compiler);
    crossCompile('counted.c');
    crossCompile('stacks_sve.c', ['-march=armv8.2-a+sve']);
    crossCompile('loop_kernels.c', ['-g', '-O3', '-march=armv8.2-a+sve']);
    const stacks = (program, some, options = '') =>
      `sonde record -o $out ${options} -- ./${program} 15 ${casesOf(some).join(' ')}`;
    step = boot(['--exact', '--pauth'], {
      signed: stacks('signed', [...leaves, 'in_deep']),
      frameless: stacks('frameless', leaves),
      bare: stacks('bare', guessable),
      chain: stacks('signed', ['in_plain', 'in_thread'], '--stacks fp'),
      plt: 'sonde record -o $out -F 4000 --stack-size 4096 -- ./signed 40 plt',
      hole: 'sonde record -o $out -- ./signed 300 hole',
      binding: 'sonde record -o $out -e cycles/period=50021/ --stack-size 8192 -- env LD_BIND_NOT=1 ./signed 100 plt',
      sve: 'sonde record -o $out -- ./stacks_sve',
      loops: 'sonde record -o $out -F 4000 -- ./loop_kernels 0.02',
      counts: `sonde record -o $out -e cycles/period=500000/,instructions/period=500000/ -- ./counted ${rounds}`,
      precise: `sonde record -o $out -e cycles/period=500000/pp,instructions/period=500000/P -- ./counted ${rounds}`,
      stat: `sonde stat -f json -e cycles:u,instructions:u -- ./counted ${rounds}`,
      crowdedStat: `sonde stat -f json -e ${crowd()} -- ./counted ${rounds}`,
      // QEMU signals an overflow of instructions only when something else stops the CPU, and a late
      // sample stands for one period all the same. A pinned cycles event stops it in time.
      crowded: `sonde record -o $out --stacks none -e ${crowd('period=500000,')},cycles/period=100003/uD -- ./counted ${rounds}`,
      crowdedGroup: `sonde stat -e '{${crowd()}}' -- ./counted`,
      // Periods are fixed, as QEMU's late overflows mislead the kernel when it adjusts them.
      top: `sonde top -I 10 -e cycles/period=500000/,instructions/period=500000/ -- ./counted ${rounds}`,
      operf: `sonde operf -d /tmp/session -e CPU_CYCLES:500000,INST_RETIRED:500000:0:0:1 ./counted ${rounds} &&
        sonde opreport --session-dir /tmp/session -l -t 1`,
      ocount: `sonde ocount -e INST_RETIRED:0:0:1 ./counted ${rounds}`,
      sunken: `echo 750 >${maxRate}; sonde record -o $out -e cpu-clock -- ./counted ${rounds} && sonde doctor;
        status=$?; echo 100000 >${maxRate}; exit $status`,
      user: `${paranoid(2)}; ${asUser('sonde record -o $out -- ./signed 30 plain fork')}`,
      refused: `${paranoid(3)}; ${asUser('sonde record -o $out -- ./counted')}`,
    });
  });

  test('signed return addresses, leaves, the PLT and signal frames', () => {
    const stacks = folded(step('signed').file);
    for (const leaf of leaves) assertCallers(stacks, leaf, callers[leaf]);
    assertCallers(folded(step('plt').file), 'strlen@plt', `${callers.in_plt};in_plt`);
    assertCallers(stacks, 'in_deep', '[^[]*;main;run_deep(;descend){50};middle');
    assert.ok(share(stacks, whole) > 90);
  });

  test('a static program with no frame records, signed with the B key', () => {
    const stacks = folded(step('frameless').file);
    for (const leaf of leaves.filter((name) => !/first|second|assembly|wrong|jit/.test(name)))
      assertCallers(stacks, leaf, callers[leaf]);
  });

  test('loops are read from the code that the guest kept', () => {
    fs.rmSync(path.join(scratch, 'loop_kernels'));
    const [top] = report(step('loops').file, 'loops').rows;
    assert.match(top.symbol, /^scale_rows/);
    assert.deepEqual([top.depth, top.vector_isa, top.vector_percent], [2, 'SVE', 100]);
    assert.match(sondeOk(['annotate', step('loops').file]).stdout, /hot line[^]*ld1w/);
  });

  test('a program with no unwind data', () => {
    for (const leaf of guessable) assertCallers(folded(step('bare').file), leaf, callers[leaf]);
  });

  test("--stacks fp takes a leaf's caller from the link register", () => {
    const stacks = folded(step('chain').file);
    assertCallers(stacks, 'in_plain', callers.in_plain);
    assertCallers(stacks, 'in_thread', callers.in_thread);
  });

  test('the hole under an untouched buffer is mended', () => {
    assertCallers(folded(step('hole').file), 'in_hole', otherCallers.in_hole, 75);
  });

  test('lazy binding neither repeats nor skips a caller', () => {
    const stacks = folded(step('binding').file).filter(({ frames }) => frames.includes('in_plt'));
    assert.ok(share(stacks, ({ frames }) => frames.some((name) => name.startsWith('ld-linux'))) > 50);
    assertCallers(stacks, 'in_plt', callers.in_plt);
    assert.equal(share(stacks, ({ frames }) => frames.join().includes('in_plt,in_plt')), 0);
  });

  test("frames whose size depends on SVE's vector length", () => {
    const { file } = step('sve');
    assertCallers(folded(file), 'inner', '_start;.*;main;outer');
    assert.ok(report(file, 'summary').quality[0].counters.stacks_guessed < 5);
  });

  test('cycles and instructions, side by side', () => {
    assertCounted(step('counts').file, rounds, 0.05);
  });

  // QEMU accepts any precision, and has no skid to remove.
  test('precise events sample as others do', () => {
    assertCounted(step('precise').file, rounds, 0.05);
  });

  test("stat and ocount count the program's instructions", () => {
    const [cycles, instructions] = JSON.parse(step('stat').output).rows;
    for (const row of [cycles, instructions]) assertAllRounds(row.count, 0.002, row.event);
    assert.deepEqual([instructions.ratio, instructions.counted_percent], [1, 100]);
    const [, count] = step('ocount').output.match(/INST_RETIRED +([\d,]+) +100.00/);
    assertAllRounds(Number(count.replaceAll(',', '')), 0.002, "ocount's count");
  });

  test('events that take turns are scaled to their true counts', () => {
    const { rows } = JSON.parse(step('crowdedStat').output);
    const { file } = step('crowded');
    const { events, warnings } = report(file, 'symbols');
    assert.deepEqual([rows.length, events.length], [10, 11]);
    // Unscaled they would be 40 % short.
    for (const row of rows) {
      assertNear(row.counted_percent, 60, 10, `the time of ${row.event}`);
      assertAllRounds(row.count, 0.02, row.event);
    }
    for (const { name, total, scale } of events.slice(0, 10)) {
      assertNear(scale, 10 / 6, 0.35, `the scale of ${name}`);
      assertAllRounds(total * scale, 0.02, name);
      assert.ok(warnings.some((text) => text.startsWith(`${name} was multiplexed`)));
    }
    assert.match(sondeOk(['report', file]).stdout, / a: .* \(1[56]\d M when scaled\)/);
    assert.match(step('crowdedGroup', 1).output, /cannot measure g here[^]*group/);
  });

  test('top shows counters side by side', () => {
    const [, cycles, instructions, ratio] = step('top').output.match(
      /\d+ +([\d.]+) +\d+ +([\d.]+) +([\d.]+) +counted +three_parts/,
    );
    for (const percent of [cycles, instructions]) assertNear(Number(percent), 75, 2, "three_parts' share");
    assertNear(Number(ratio), 1, 0.05, 'instructions per cycle');
  });

  test("operf takes OProfile's names for Arm, and opreport gives a sample for each count", () => {
    const { output } = step('operf');
    assert.match(output, /^Counted CPU_CYCLES .* count 500000\nCounted INST_RETIRED .* count 500000$/m);
    const [, cycles, instructions] = output.match(/^(\d+) +[\d.]+ +(\d+) .* three_parts$/m);
    for (const samples of [cycles, instructions]) assertNear(Number(samples), (6 * rounds) / 500_000, 5, 'samples');
  });

  test('under a sunken limit, the default rate is one that is not throttled', () => {
    const { file, output } = step('sunken');
    const [event] = report(file, 'symbols').events;
    assert.deepEqual([event.frequency_hz, event.throttles], [375, 0]);
    assertAllRounds(event.total, 0.04, 'the nanoseconds');
    assert.match(output.replace(/\s+/g, ' '), /default rate is 375 Hz.*sampling rate no up to 750 Hz/);
  });

  test('an ordinary user samples cycles at perf_event_paranoid 2', () => {
    const { file } = step('user');
    const table = report(file, 'symbols');
    assert.match(table.events[0].name, /^cycles/);
    assert.ok(rowOf(table, 'in_plain').percent[0] > 35 && rowOf(table, 'in_fork').percent[0] > 35);
    assert.ok(table.rows.every((row) => row.image !== '[kernel]'));
    assertCallers(folded(file), 'in_fork', callers.in_fork);
  });

  test('at 3, the message names the setting and the command that mends it', () => {
    const message = step('refused', 1).output.replace(/\s+/g, ' ');
    assert.match(message, /perf_event_paranoid is 3.*sysctl kernel.perf_event_paranoid=2/);
  });
});
