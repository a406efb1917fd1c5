// Blocking stacks and wall time for an ordinary user, against the programs' own clocks.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, it } from 'node:test';
import { start } from './background.mjs';
import {
  assertNear,
  compile,
  folded,
  needs,
  needsSampling,
  ok,
  ordinaryUser,
  record,
  report,
  scratchPath,
  share,
  sonde,
  sondeOk,
} from './support.mjs';

describe('wall time', { skip: needsSampling }, () => {
  const user = ordinaryUser();
  const waits = compile('wall_waits.c', { flags: ['-g'] });
  const hangs = compile('wall_hangs.c');
  const [launcher, ...drop] = user.prefix;
  let serial = 0;

  function recordAsUser(args, before = []) {
    const file = path.join(user.home, `${++serial}.sonde`);
    const words = [...drop, ...before, user.sonde, 'record', '-e', 'cpu-clock', '-o', file, ...args];
    return { file, ...ok(launcher, words, { cwd: user.home, env: { HOME: user.home } }) };
  }

  async function attach(mode) {
    const target = start(launcher, [...drop, hangs, mode]);
    try {
      await target.firstLine();
      return { pid: target.pid, ...recordAsUser(['-p', `${target.pid}`, '-d', '0.4']) };
    } finally {
      target.child.stdin.end();
      await target.done;
    }
  }

  const recordings = new Map();
  function recordWaits(microseconds) {
    if (!recordings.has(microseconds)) {
      const { file, stdout } = recordAsUser(['--', waits, `${microseconds}`, microseconds < 1000 ? '4' : '1.4']);
      recordings.set(microseconds, { file, ...JSON.parse(stdout) });
    }
    return recordings.get(microseconds);
  }

  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const findings = (file, kind) => report(file, 'summary').findings.filter((f) => f.kind === kind);

  for (const microseconds of [100, 2000, 100_000])
    it(`gives each function its share of waits of ${microseconds} µs`, () => {
      const { file, pid, seconds } = recordWaits(microseconds);
      const stacks = folded(file, '--event', 'wall', '--tid', `${pid}`);
      const total = sum(Object.values(seconds));
      assertNear(sum(stacks.map((stack) => stack.weight)) / 1e9, total, 0.05 * total, 'all');
      // On a crowded machine, nothing shows where a thread stood while it waited for a CPU.
      const [{ waiting_seconds: queued }] = report(file, 'threads', '--tid', `${pid}`).rows;
      for (const [name, own] of Object.entries(seconds)) {
        const percent = share(stacks, ({ frames }) => frames.includes(name));
        assertNear(percent, (100 * own) / total, 3 + (100 * queued) / total, name);
      }
    });

  it('names what each wait was for, and who held the mutex', () => {
    const { file, port } = recordWaits(100_000);
    const { rows } = report(file, 'waits');
    const row = (name) => rows.find(({ stack }) => stack?.includes(`main;${name};`));
    assert.equal(row('on_timer').object, null);
    assert.match(row('on_pipe').object, /^pipe:\[\d+\]$/);
    assert.equal(row('on_socket').object, `tcp 127.0.0.1:${port}`);
    assert.equal(row('on_file').object, path.join(fs.realpathSync(user.home), 'guarded'));
    assert.equal(row('on_condition').object, 'flag_raised');
    assert.match(row('on_child').object, /^child (\d+ )?wall_waits$/);
    assert.deepEqual([row('on_mutex').object, row('on_mutex').holder], ['table_lock', 'helper']);
    assert.match(row('on_mutex').holder_stack, /helper;hold_table;usleep/);
  });

  it('accounts for the main thread, and names its longest wait', () => {
    const { file, pid, seconds } = recordWaits(100_000);
    const summary = report(file, 'summary', '--tid', `${pid}`);
    const parts = ({ running_seconds: on, waiting_seconds: queued, blocked_seconds: off }) =>
      on + queued + off;
    const total = sum(Object.values(seconds));
    assertNear(sum(summary.wall.map(parts)), total, 0.05 * total, 'the summary');
    const [whole] = report(file, 'categories', '--tid', `${pid}`).rows;
    assertNear(parts(whole), total, 0.05 * total, 'categories');
    const locked = seconds.on_mutex + seconds.on_condition;
    assertNear((whole.blocked_seconds * whole.blocked_percent.Pthread) / 100, locked, 0.05 * total);
    assert.match(findings(file, 'blocked').at(-1).message, /on_pipe, waiting for input from pipe/);
  });

  it('is an ordinary event, once it is asked for', () => {
    const { file, pid } = recordWaits(100_000);
    const names = (...args) => report(file, 'symbols', ...args).events.map(({ name }) => name);
    assert.deepEqual([names(), names('--event', 'wall')], [['cpu-clock'], ['wall']]);
    const wall = ['--event', 'wall'];
    const slice = folded(file, ...wall, '--tid', `${pid}`, '--time', '0.3,0.9');
    assertNear(sum(slice.map((stack) => stack.weight)) / 1e9, 0.6, 0.03, 'a slice');
    for (const view of ['summary', 'tree', 'lines', 'functions', 'categories', 'threads', 'waits'])
      assert.ok(report(file, view, ...wall).rows.length > 0, view);
    for (const format of ['html', 'pprof', 'chrome', 'perfetto']) {
      const output = scratchPath(format);
      sondeOk(['export', file, '--to', format, '-o', output, ...wall]);
      assert.ok(fs.statSync(output).size > 500, format);
    }
    const { stdout } = sondeOk(['diff', file, recordWaits(2000).file, '--inclusive', ...wall]);
    assert.match(stdout, /on_child/);
  });

  it('shows time as unknown if stacks were not read', () => {
    const { file } = record(['--no-wait-stacks', '--', 'sleep', '0.3']);
    assert.ok(share(folded(file, '--event', 'wall'), ({ frames }) => frames[0] === '[unknown]') > 90);
  });

  it('explains a deadlock, and no patient wait as one', async () => {
    const [cycle] = findings((await attach('cycle')).file, 'deadlock');
    assert.match(cycle.message, /in deposit for the mutex ledger/);
    assert.match(cycle.message, /in audit for the mutex accounts/);
    assert.match(cycle.evidence, /pthread_mutex_lock < audit/);
    const [join] = findings((await attach('join')).file, 'deadlock');
    assert.match(join.message, /in shut_down for the end of thread/);
    assert.deepEqual(findings((await attach('patient')).file, 'deadlock'), []);
  });

  it('finds the holder of a mutex that had none at the first look, where it mostly was', () => {
    const { file } = recordAsUser(['--', compile('changing_hands.c')]);
    const wait = report(file, 'waits').rows.find(({ stack }) => stack?.includes(';take_turn;'));
    assert.deepEqual([wait.object, wait.holder], ['mutex', 'changing_hands']);
    assert.match(wait.holder_stack, /hold_long/);
  });

  it('keeps the waits on one condition variable in one row', () => {
    const { file, stdout } = recordAsUser(['--', compile('heap_condition.c')]);
    const [start, end] = stdout.split(' ').map(Number);
    const rows = report(file, 'waits').rows.filter(({ object }) => Number(object) >= start && Number(object) < end);
    assert.equal(new Set(rows.map(({ object }) => object)).size, 1);
    assertNear(sum(rows.map(({ count }) => count)), 20, 2, 'waits');
  });

  for (const kind of ['threads', 'children'])
    it(`follows each of many brief waits for ${kind} to the one that ended`, () => {
      const { file } = recordAsUser(['--', compile('many_joins.c'), kind]);
      const threads = Number(sondeOk(['report', file]).stdout.match(/^Wall time of the (\d+) main threads/m)[1]);
      assert.ok(threads > 0.95 * 600, `${threads} threads`);
      const children = report(file, 'waits').rows.filter(({ object }) => /^child \d/.test(object));
      assert.ok(sum(children.map(({ count }) => count - 1)) < 0.05 * 600);
    });

  it('has every thread that never ran, and is not drowned by them', async () => {
    const { file } = await attach('crowd');
    assert.equal(report(file, 'threads').rows.length, 201);
    const idle = report(file, 'waits').rows.filter(({ stack }) => stack?.includes(';idle;'));
    assert.equal(sum(idle.map((row) => row.count)), 200);
    assert.match(findings(file, 'blocked')[0].message, /await_input, waiting for input/);
  });

  it('says so if it may not look, with the cure', () => {
    const { file } = recordAsUser(['--', 'sh', '-c', `sleep 0.4 | ${hangs} secret`]);
    const { stdout, stderr } = sonde(['report', file]);
    assert.match(stdout + stderr, /blocking stacks of wall_hangs are unknown[^]*as\s+root/);
  });

  it('promises nothing of MPI to a job that waits for input', { skip: needs('mpicc.openmpi') }, () => {
    const program = compile('mpi_input.c', { compiler: 'mpicc.openmpi' });
    const { file } = recordAsUser(['--', program], ['mpirun.openmpi', '--oversubscribe', '-n', '2']);
    const { speedups } = report(file, 'summary');
    assert.ok(Math.max(speedups.perfect_runtimes, speedups.perfect_balance) < 1.3);
    assert.match(findings(file, 'blocked')[0].message, /^Rank 0 .* read_input, waiting for input/);
  });
});
