// What `record` measures, against the programs' own clocks and counts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, test } from 'node:test';
import { cpuSeconds, start, until } from './background.mjs';
import {
  assertNear,
  compile,
  folded,
  needsRoot,
  needsSampling,
  ok,
  ordinaryUser,
  record,
  report,
  scratch,
  scratchPath,
  share,
  sonde,
  sondeOk,
  sondePath,
} from './support.mjs';

const shares = compile('known_shares.c');
const behave = compile('behave.c');
const rowOf = (view, symbol) => view.rows.find((row) => row.symbol === symbol);
const paranoid = Number(fs.readFileSync('/proc/sys/kernel/perf_event_paranoid', 'utf8'));
const cgroups = fs.readFileSync('/proc/mounts', 'utf8').match(/^\S+ (\S+) cgroup2 rw/m)?.[1];

describe('record', { skip: needsSampling }, () => {
  test('gives the shares of threads and children, and passes on the status', () => {
    const file = scratchPath('shares.sonde');
    const { status, stdout } = sonde(['record', '-e', 'cpu-clock', '-o', file, '--', shares, '7']);
    assert.equal(status, 7);
    const truth = stdout.trim().split('\n').map((line) => line.split(' '));
    const total = truth.reduce((sum, [, seconds]) => sum + Number(seconds), 0);
    const symbols = report(file, 'symbols');
    const sampled = truth.reduce((sum, [name]) => sum + rowOf(symbols, name).percent[0], 0);
    assert.equal(truth.length, 3);
    assert.equal(symbols.lost, 0);
    assert.ok(sampled > 90);
    for (const [name, seconds] of truth)
      assertNear((100 * rowOf(symbols, name).percent[0]) / sampled, (100 * seconds) / total, 1.5, name);
  });

  test('samples each event at its own period', () => {
    const events = 'cpu-clock/period=2000000/,page-faults/period=10/,minor-faults/period=1/';
    const symbols = report(record(['-e', events, '--', shares]).file, 'symbols');
    assert.deepEqual(
      symbols.events.map((event) => event.name),
      ['cpu-clock', 'page-faults', 'minor-faults'],
    );
    assertNear(rowOf(symbols, 'in_main').samples[0], 300, 30);
    assertNear(rowOf(symbols, 'touch_pages').samples[1], 500, 3 + symbols.lost);
    assertNear(rowOf(symbols, 'touch_pages').samples[2], 5000, 2 + symbols.lost);
    assert.equal(symbols.events[1].total, 10 * symbols.events[1].samples);
  });

  test('attaches to every thread of a running process and leaves it running', async () => {
    const server = start(behave, ['serve']);
    await server.firstLine();
    const before = cpuSeconds(server.pid);
    const { file } = record(['-e', 'cpu-clock', '-p', `${server.pid}`, '-d', '0.6']);
    const used = cpuSeconds(server.pid) - before;
    server.child.stdin.end();
    assert.equal((await server.done).status, 0);
    const symbols = report(file, 'symbols');
    assert.equal(symbols.rows[0].symbol, 'serve');
    assert.ok(symbols.events[0].total / 1e9 < used * 1.1);
    for (const root of [/^_start/, /clone|libc/])
      assert.ok(share(folded(file), ({ frames }) => root.test(frames[0])) > 20, `${root}`);
  });

  test('ends when the attached process does, or at an interrupt', async () => {
    for (const end of ['exit', 'interrupt']) {
      const server = start(behave, ['serve']);
      await server.firstLine();
      const file = scratchPath('attached.sonde');
      const recorder = start(sondePath, ['record', '-p', `${server.pid}`, '-o', file]);
      await until(() => fs.existsSync(file));
      const before = cpuSeconds(server.pid);
      await until(() => cpuSeconds(server.pid) > before + 0.2);
      if (end === 'exit') server.child.stdin.end();
      else recorder.child.kill('SIGINT');
      assert.equal((await recorder.done).status, 0);
      server.child.stdin.end();
      assert.equal(report(file, 'symbols').rows[0].symbol, 'serve');
    }
  });

  test('follows a cgroup and nothing else', { skip: needsRoot || (!cgroups && 'needs cgroup2') }, () => {
    const group = fs.mkdtempSync(path.join(cgroups, 'sonde-test-'));
    try {
      const script = `${shares} & sh -c 'echo $$ > ${group}/cgroup.procs; exec ${behave} spin 0.3'; wait`;
      const { file } = record(['-e', 'cpu-clock', '--cgroup', group, '--', 'sh', '-c', script]);
      const symbols = report(file, 'symbols');
      assertNear(rowOf(symbols, 'busy_work').samples[0], 300, 30);
      assert.equal(rowOf(symbols, 'in_main'), undefined);
    } finally {
      fs.rmdirSync(group);
    }
  });

  test('stops at -d and lets the command finish', () => {
    const { file, stdout } = record(['-e', 'cpu-clock', '-d', '0.2', '--', shares]);
    assert.match(stdout, /in_main/);
    assert.ok(report(file, 'symbols').events[0].total / 1e9 < 0.6);
  });

  test('works for an ordinary user with no lockable memory', { skip: paranoid !== 2 && 'needs perf_event_paranoid 2' }, () => {
    const user = ordinaryUser();
    const file = path.join(user.home, 'user.sonde');
    const words = [user.sonde, 'record', '-e', 'cpu-clock', '-o', file, '--', behave, 'kernel', '0.3'];
    const { stdout, stderr } = ok('prlimit', ['--memlock=0', ...user.prefix, ...words]);
    const unseen = Number(stderr.match(/([\d.]+) s in the kernel/)[1]);
    assertNear(unseen, Number(stdout), 0.1, 'unseen kernel time');
    assert.match(stderr, /sysctl kernel.perf_event_paranoid=1/);
    assert.ok(share(folded(file), ({ frames }) => frames.includes('main')) > 90);
  });

  test("does not take short threads' time for the kernel's", { skip: paranoid !== 2 && 'needs perf_event_paranoid 2' }, () => {
    const user = ordinaryUser();
    const file = path.join(user.home, 'user.sonde');
    const [program, ...prefix] = user.prefix;
    // On a slow CPU too, each thread ends within a period. The spin gives the recording some samples.
    const timed = ['bash', '-c', 'TIMEFORMAT="%U %S"; { time ("$0" threads 2000; "$0" spin 0.1 >/dev/null); } 2>&1', behave];
    const args = ['record', '-e', 'cpu-clock', '-F', '200', '-o', file, '--', ...timed];
    const { stdout, stderr } = ok(program, [...prefix, user.sonde, ...args]);
    const [userSeconds, systemSeconds] = stdout.split(' ').map(Number);
    assertNear(Number(stderr.match(/([\d.]+) s in the kernel/)[1]), systemSeconds, 0.1, 'unseen kernel time');
    assert.match(stderr, /short-lived threads/);
    const { quality, events } = report(file, 'summary');
    assertNear((quality[0].uncovered_cpu_ns + events[0].total) / 1e9, userSeconds, 0.1, 'user time');
  });

  test('follows a thread that calls exec', () => {
    const other = compile('behave.c', { name: 'successor' });
    const [top] = report(record(['--', behave, 'exec-from-thread', other]).file, 'symbols').rows;
    assert.deepEqual([top.image, top.symbol], ['successor', 'busy_work']);
  });

  test('keeps up with threads that come and go', () => {
    const { file } = record(['-e', 'cpu-clock', '-F', '10000', '--', behave, 'threads', '1000']);
    const symbols = report(file, 'symbols');
    assert.equal(symbols.rows[0].symbol, 'busy_work');
    assert.ok(symbols.rows[0].samples[0] + symbols.lost > 4000);
  });

  test('names recordings by date, links the latest and keeps an older one', () => {
    sondeOk(['record', '--', behave, 'spin', '0.05']);
    const latest = fs.realpathSync(path.join(scratch, 'sonde-runs/latest'));
    assert.match(path.basename(latest), /^\d{4}.*-behave\.sonde$/);
    assert.equal(fs.statSync(latest).mode & 0o777, 0o600);
    const first = fs.readFileSync(latest);
    sondeOk(['record', '-o', latest, '--', 'true']);
    assert.deepEqual(fs.readFileSync(`${latest}.old`), first);
  });

  test('writes one file for each rank under a launcher', () => {
    const job = scratchPath('job');
    for (const rank of ['0', '1']) {
      const env = { PMI_RANK: rank, PMI_SIZE: '2' };
      const args = ['-c', '0', sondePath, 'record', '-e', 'cpu-clock', '-o', job, '--'];
      const cpu = `${rank % os.availableParallelism()}`;
      ok('taskset', [...args, 'taskset', '-c', cpu, behave, 'spin', '0.3'], { env });
    }
    assert.deepEqual(fs.readdirSync(job).sort(), ['rank-0.sonde', 'rank-1.sonde']);
    for (const rank of ['0', '1'])
      assertNear(rowOf(report(job, 'symbols', '--rank', rank), 'busy_work').samples[0], 60, 8);
  });

  test('says what is wrong with a request, and runs nothing', () => {
    const cases = [
      [['-e', 'cycels'], 2, /did you mean cycles/],
      [['-e', 'cpu-clock/period=x/'], 2, /whole number/],
      [['-F', '0'], 2, /frequency/],
      [['-e', 'cpu-clock', '-F', '100000000'], 1, /perf_event_max_sample_rate/],
      [['-p', '4194304'], 1, /no process 4194304/],
      [['--cgroup', scratch], 1, /not a cgroup/],
      [['-o', '/nowhere/at/all'], 1, /nowhere/],
    ];
    if (!fs.readdirSync('/sys/bus/event_source/devices').some((name) => /^(cpu|armv)/.test(name)))
      cases.push([['-e', 'cache-misses'], 1, /no hardware counters/]);
    for (const [args, status, message] of cases) {
      const result = sonde(['record', ...args, '--', 'echo', 'ran']);
      assert.deepEqual([result.status, result.stdout], [status, ''], args.join(' '));
      assert.match(result.stderr, message);
    }
    assert.equal(sonde(['record']).status, 2);
    assert.equal(sonde(['record', '--', 'no-such-program']).status, 127);
    assert.equal(sonde(['record', '--', '/etc/passwd']).status, 126);
  });
});
