// Tracing beyond one command: running processes, cgroups, namespaces, the scheduler, and what is
// left in the kernel afterwards.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { start, until } from './background.mjs';
import { inTracefs, needsProbes, spanCounts, trace, traceEvents } from './probes_support.mjs';
import { compile, needsSampling, ok, ordinaryUser, record, report, run } from './support.mjs';
import { scratchPath, sondePath } from './support.mjs';

const skip = needsProbes;
const target = compile('probe_target.c');

const definitionsOf = (pid) =>
  inTracefs('cat uprobe_events')
    .split('\n')
    .filter((line) => line.includes(`:sonde_${pid}_`));

// Records a server while it does three rounds. The command starts once the probes are set.
async function traceServer(server, args) {
  const file = scratchPath('served.sonde');
  const recorder = start(sondePath, ['record', '-o', file, ...args, '--', 'sh', '-c', 'echo go; cat']);
  await Promise.race([recorder.firstLine(), recorder.done.then(({ stderr }) => assert.fail(stderr))]);
  server.child.stdin.end('abc');
  assert.equal((await server.done).stdout, 'ready\ndone\n');
  recorder.child.stdin.end();
  const { status, stderr } = await recorder.done;
  assert.equal(status, 0, stderr);
  assert.deepEqual(definitionsOf(recorder.pid), []);
  return spanCounts(file);
}

async function serve(t, program, args) {
  const server = start(program, args);
  t.after(() => server.child.kill());
  await server.firstLine();
  return server;
}

test('a running process, whose file has been replaced', { skip }, async (t) => {
  const program = scratchPath('replaced');
  fs.copyFileSync(target, program);
  const server = await serve(t, program, ['serve']);
  fs.rmSync(program);
  fs.copyFileSync('/bin/true', program);
  const counts = await traceServer(server, ['-p', `${server.pid}`, '--probe', `tick@${program}`]);
  assert.deepEqual(counts, { tick: 300 });
});

test('a process in another mount namespace', { skip }, async (t) => {
  const script = 'mount -t tmpfs none /mnt && cp "$0" /mnt/inner && exec /mnt/inner serve';
  const server = await serve(t, 'unshare', ['-m', 'sh', '-c', script, target]);
  const specs = ['--probe', 'tick@/mnt/inner', '--probe', 'tick@inner', '--probe', 'tick'];
  assert.deepEqual(await traceServer(server, ['-p', `${server.pid}`, ...specs]), { tick: 300 });
});

const cgroups = fs.readFileSync('/proc/mounts', 'utf8').match(/^\S+ (\S+) cgroup2 rw/m)?.[1];

test('a cgroup', { skip: skip || (!cgroups && 'needs cgroup2') }, async (t) => {
  const cgroup = path.join(cgroups, `sonde-test-probes-${process.pid}`);
  fs.mkdirSync(cgroup);
  const script = 'echo $$ > "$1/cgroup.procs" && exec "$0" serve';
  const server = await serve(t, 'sh', ['-c', script, target, cgroup]);
  try {
    assert.deepEqual(await traceServer(server, ['--cgroup', cgroup, '--probe', 'tick']), {
      tick: 300,
    });
  } finally {
    server.child.kill();
    await server.done;
    fs.rmdirSync(cgroup);
  }
});

test("a killed recorder's probes are swept, and no others", { skip }, async (t) => {
  const foreign = `sonde_neighbour_${process.pid}/kept`;
  inTracefs(`echo 'p:${foreign} ${target}:0x1000' >> uprobe_events`);
  t.after(() => inTracefs(`echo '-:${foreign}' >> uprobe_events`));
  const args = () => ['record', '-o', scratchPath('k.sonde'), '--probe', 'tick', target, 'serve'];
  const [killed, living] = [await serve(t, sondePath, args()), await serve(t, sondePath, args())];
  assert.notDeepEqual(definitionsOf(killed.pid), []);

  killed.child.kill('SIGKILL');
  await until(() => killed.child.signalCode);
  killed.child.stdin.end('a');
  assert.match((await killed.done).stdout, /done/, 'the target outlives its recorder');

  // From another pid namespace, where the living recorder's pid means nothing.
  ok('unshare', ['--pid', '--fork', '--mount-proc', sondePath, 'list', 'tracepoints', 'none']);
  assert.deepEqual(definitionsOf(killed.pid), []);
  assert.notDeepEqual(definitionsOf(living.pid), []);
  living.child.stdin.end();
  await living.done;
  assert.deepEqual(definitionsOf(living.pid), []);
  assert.ok(inTracefs('cat uprobe_events').includes(foreign));
});

test('a hot probe is reported', { skip }, () => {
  const { stderr } = trace(['--probe', 'tick+0', '--', target, 'hot']);
  assert.match(stderr, /distort.*tick/s);
  assert.doesNotMatch(trace(['--probe', 'tick', '--', target]).stderr, /distort/);
});

const sleeps = (rows) => rows.filter((row) => row.state === 'sleeping');
const total = (rows) => rows.reduce((sum, row) => sum + row.count, 0);

for (const [where, prefix] of [
  ['', ['env']],
  [' in a pid namespace', ['unshare', '--pid', '--fork', '--mount-proc']],
])
  test(`--sched shows where threads block and who wakes them${where}`, { skip }, () => {
    const file = scratchPath('sched.sonde');
    ok(prefix[0], [...prefix.slice(1), sondePath, 'record', '-o', file, '--sched', target, 'nap']);
    const rows = sleeps(report(file, 'waits').rows);
    const within = (name) => rows.filter((row) => row.stack?.includes(name));
    assert.equal(total(within('nap')), 20);
    assert.deepEqual(
      within('main').filter((row) => row.stack.includes('sem_wait')).map((row) => [row.count, row.waker]),
      [[1, 'probe_target']],
    );
  });

test('any tracepoint, with its fields', { skip }, () => {
  const { file } = record(['-e', 'sched:sched_process_[ef]*', '--', 'sh', '-c', `${target}; true`]);
  const execs = traceEvents(file).filter((event) => event.name === 'sched_process_exec');
  assert.equal(execs.at(-1).args.filename, target);
  const forks = report(file, 'symbols').events.find(({ name }) => name.endsWith('process_fork'));
  assert.equal(forks.samples, 1);
});

test('without root', { skip: needsSampling }, () => {
  const user = ordinaryUser();
  const file = path.join(user.home, 'run.sonde');
  const asUser = (...args) =>
    run(user.prefix[0], [...user.prefix.slice(1), user.sonde, 'record', '-o', file, ...args]);
  const refused = asUser('--probe', 'tick', '--', target);
  assert.deepEqual([refused.status, refused.stdout], [1, '']);
  assert.match(refused.stderr, /needs? root.*sudo/s);

  const { status, stderr } = asUser('--sched', '--', target, 'nap');
  assert.equal(status, 0, stderr);
  assert.match(stderr, /without root/);
  assert.ok(total(sleeps(report(file, 'waits').rows)) >= 20);
});
