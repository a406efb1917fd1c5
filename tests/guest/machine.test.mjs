// One boot of a guest with two CPUs: what needs a whole machine, and probes on aarch64.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { assertCallers, callers, compileStacks } from '../cli/stack-cases.mjs';
import { assertNear, folded, ok, report, scratch, share, sondeOk } from '../cli/support.mjs';
import { rowOf } from './counters.mjs';
import { boot, compiler, crossCompile, needsGuest } from './guest.mjs';

const modules = ['af_alg', 'algif_hash', 'wp512'];
const pmus = '/sys/bus/event_source/devices';
const twoKindsOfCore = `type=$(cat ${pmus}/armv8*/type); mount -t tmpfs none ${pmus}; mkdir ${pmus}/big ${pmus}/little;
  echo $type | tee ${pmus}/big/type >${pmus}/little/type; echo 0 >${pmus}/big/cpus; echo 1 >${pmus}/little/cpus`;
const onEachCpu = 'taskset 1 ./counted 30000000; taskset 2 ./stacks 200 plain';
const traceEvents = (file) =>
  JSON.parse(sondeOk(['export', file, '--to', 'chrome', '-o', '-']).stdout).traceEvents;
const spanCounts = (file) =>
  Object.fromEntries(report(file, 'spans').rows.map((row) => [row.name, row.count]));

describe('an aarch64 guest with two CPUs', { skip: needsGuest }, () => {
  let step;
  before(() => {
    compileStacks('stacks', [], compiler);
    for (const source of ['counted.c', 'kernel_hash.c', 'probe_shapes.c']) crossCompile(source);
    // sys/sdt.h serves every architecture, but is installed among the host's headers.
    const host = ok('gcc', ['-print-multiarch']).stdout.trim();
    crossCompile('probe_target.c', ['-idirafter', `/usr/include/${host}`]);
    const load = modules.map((name) => `insmod /lib/modules/*/kernel/crypto/${name}.ko*`).join(' && ');
    step = boot([], {
      // `stacks` is running before the recorder starts, and is not its child. It outlives the
      // recording, as a slow guest may take seconds to read its mappings.
      machine: `${load}; ./stacks 600000 plain & running=$!; sleep 0.5;
        sonde record -o $out -a -e cpu-clock -F 199 -- sh -c "./kernel_hash; ./counted 30000000; kill -STOP $running; sleep 1";
        status=$?; kill -KILL $running; exit $status`,
      cycles: 'sonde record -o $out -a -F 99 -- ./counted 60000000',
      stat: 'sonde stat -a --per-cpu -f json -e cpu-clock,cycles -- taskset 2 ./counted 5000000',
      top: './stacks 600000 plain & running=$!; sonde top -e cpu-clock -F 99 -I 0.5 -n 1; status=$?; kill $running; exit $status',
      operf: `./stacks 600000 plain & running=$!; sonde operf -s -d /tmp/session -e cpu-clock:10000000 & operf=$!;
        until [ -s /tmp/session/samples/current.sonde ] || ! kill -0 $operf; do sleep 0.1; done; sleep 0.5;
        kill $operf; wait $operf; kill $running; sonde opreport --session-dir /tmp/session -l`,
      sched: `sonde record -o $out -a --sched -e cpu-clock -F 49 --
        sh -c 'taskset 1 ./counted 5000000 & taskset 2 ./stacks 100 plain; wait'`.replace('\n', ''),
      shapes: "sonde record -o $out -F 49 --probe 'shape_*' -- ./probe_shapes",
      values: `sonde record -o $out -F 49 --probe tick --probe descend --sdt 'target:values text=arg2:string' --probe 'describe number=arg1:s32 arg2:string last=arg9:u8 retval:s32' -- ./probe_target`,
      // The one PMU passes for two.
      hybrid: `${twoKindsOfCore}; sonde stat --per-cpu -f json -e cycles:u,big/cycles/u -- sh -c '${onEachCpu}' &&
        sonde record -q -o $out -F 99 --stacks none -- sh -c '${onEachCpu}' 2>record.txt && sonde doctor >doctor.txt;
        status=$?; umount ${pmus}; exit $status`,
      returns: 'mkdir /tmp/empty; PATH=/tmp/empty /bin/sonde record -o $out -F 49 --probe three_parts -- ./counted 1000',
    });
  });

  test('-a sees several programs, one of them older than the recording', () => {
    const { file } = step('machine');
    const table = report(file, 'symbols');
    assert.equal(rowOf(table, 'in_plain').image, 'stacks');
    assert.equal(rowOf(table, 'three_parts').image, 'counted');
    assertCallers(folded(file), 'in_plain', callers.in_plain, 90);
    assertCallers(folded(file), 'three_parts', '_start;.*;main', 90);
  });

  test("-a names the kernel's functions and a module's, below their user's frames", () => {
    const { file } = step('machine');
    assert.equal(rowOf(report(file, 'symbols'), 'wp512_process_buffer').image, '[wp512]');
    const stacks = folded(file, '--comm', 'kernel_hash');
    assertCallers(stacks, 'wp512_process_buffer', '_start;.*;main;write;el0(t_64)?_sync;.*;hash_sendmsg;.*', 90);
  });

  test('idle time is kept apart', () => {
    const { file } = step('machine');
    const [event] = report(file, 'symbols').events;
    // Two CPUs idle for a second give 400, or fewer when a busy host makes the timer late.
    assert.ok(event.idle_samples > 40, `${event.idle_samples} idle samples`);
    assert.equal(share(folded(file), ({ thread }) => thread.startsWith('swapper')), 0);
  });

  test('cycles are the default for the whole machine', () => {
    const table = report(step('cycles').file, 'symbols');
    assert.equal(table.events[0].name, 'cycles');
    assert.ok(rowOf(table, 'three_parts').percent[0] > rowOf(table, 'one_part').percent[0]);
  });

  test('stat -a counts on each CPU', () => {
    const { rows, run } = JSON.parse(step('stat').output);
    const counts = (event) => rows.filter((row) => row.event === event).map((row) => row.count);
    assert.deepEqual([...new Set(rows.map((row) => row.cpu))], [0, 1]);
    for (const ns of counts('cpu-clock')) assertNear(ns / 1e9, run.elapsed_s, run.elapsed_s / 2, "a CPU's seconds");
    assert.equal(counts('cycles').filter((count) => count > 0).length, 2);
  });

  test('with two kinds of core, cycles are counted and sampled on both', () => {
    const { file, output } = step('hybrid');
    const counted = JSON.parse(output).rows.filter((row) => row.count > 1e7);
    assert.deepEqual(counted.map((row) => `${row.cpu} ${row.event}`), ['0 cycles:u', '0 big/cycles/u', '1 cycles:u']);
    const table = report(file, 'symbols');
    assert.deepEqual(table.events.map(({ name }) => name), ['cycles']);
    for (const symbol of ['three_parts', 'in_plain']) assert.ok(rowOf(table, symbol).samples[0] > 0);
    assert.match(fs.readFileSync(path.join(scratch, 'doctor.txt'), 'utf8'), /kinds of core +yes +2,/);
  });

  test('top and operf -s see a program that they did not start', () => {
    assert.match(step('top').output, / stacks +in_plain\n/);
    assert.match(step('operf').output, / stacks +stacks +in_plain\n/);
  });

  test("--sched puts each program on its CPU's track", () => {
    const events = traceEvents(step('sched').file);
    const runningUs = (cpu) => {
      const track = events.find(({ name, args }) => name === 'thread_name' && args.name === `CPU ${cpu}`);
      const turns = events.filter(({ ph, pid, tid }) => ph === 'X' && pid === track.pid && tid === track.tid);
      return (program) => turns.filter(({ name }) => name.includes(program)).reduce((us, { dur }) => us + dur, 0);
    };
    assert.ok(runningUs(1)('stacks') >= 90_000, 'it ran for 100 ms there');
    assert.ok(runningUs(0)('counted') > runningUs(1)('counted'));
    assert.ok(runningUs(1)('stacks') > runningUs(0)('stacks'));
  });

  test('probes see every way out of a function', () => {
    const counts = spanCounts(step('shapes').file);
    assert.equal(Object.keys(counts).length, 14);
    for (const [name, count] of Object.entries(counts)) assert.equal(count, 10, name);
  });

  test('arguments of functions and of SDT probes', () => {
    const { file } = step('values');
    assert.deepEqual(spanCounts(file), { tick: 100, descend: 200, describe: 1 });
    const events = traceEvents(file);
    const values = (name) => Object.assign({}, ...events.filter((event) => event.name === name).map(({ args }) => args));
    assert.deepEqual(values('describe'), { number: -21, arg2: 'two words', last: 9, retval: -42 });
    assert.deepEqual(values('values'), { arg1: -5, text: 'fired', arg3: 2 ** 40, arg4: -42, arg5: -12 });
  });

  test("the kernel's return probes serve without a disassembler", () => {
    assert.deepEqual(spanCounts(step('returns').file), { three_parts: 1 });
  });
});
