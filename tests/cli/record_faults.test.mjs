// `record` as a wrapper, and when things go wrong: the command comes to no harm.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { cpuSeconds, start, until } from './background.mjs';
import {
  assertNear,
  compile,
  needs,
  needsRoot,
  needsSampling,
  ok,
  record,
  report,
  run,
  scratchPath,
  sonde,
  sondePath,
} from './support.mjs';

const behave = compile('behave.c');
const clock = ['-e', 'cpu-clock'];

async function recordInBackground(...command) {
  const file = scratchPath('run.sonde');
  const recorder = start(sondePath, ['record', ...clock, '-o', file, '--', ...command]);
  return { file, recorder, pid: Number(await recorder.firstLine()) };
}

describe('record under strain', { skip: needsSampling }, () => {
  test('the command keeps its input, output, descriptors, limits, priority and signal state', () => {
    const script = 'cat; ls /proc/self/fd; ulimit -n; nice; chrt -p $$ | cut -d: -f2; grep -E "^Sig(Blk|Ign)" /proc/self/status';
    const wrap = (...words) =>
      ok('sh', ['-c', 'trap "" HUP; ulimit -Sn 200; exec "$@"', 'sh', ...words, 'sh', '-c', script], {
        input: 'hello\n',
      });
    const recorded = wrap(sondePath, 'record', '-q', '-o', scratchPath('run.sonde'), '--');
    assert.equal(recorded.stdout, wrap().stdout);
    assert.equal(recorded.stderr, '');
  });

  test('no thread of the recorder has a real-time policy', () => {
    const script = 'sleep 0.1; cut -d" " -f41 /proc/$PPID/task/*/stat';
    const { stdout } = sonde(['record', '-q', '-o', scratchPath('run.sonde'), '--', 'sh', '-c', script]);
    assert.equal(stdout, '0\n0\n0\n');
  });

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGUSR1'])
    for (const to of ['sonde', 'the group'])
      test(`${signal} sent to ${to} reaches the command once`, async () => {
        const { file, recorder } = await recordInBackground(behave, 'signals');
        process.kill(to === 'sonde' ? recorder.pid : -recorder.pid, signal);
        const { status, stdout } = await recorder.done;
        assert.equal(status, 0);
        assert.match(stdout, /signals 1\n/);
        assert.ok(report(file, 'symbols').events[0].samples > 150);
      });

  test("a batch system's SIGTERM leaves a whole recording", async () => {
    const { file, recorder, pid } = await recordInBackground(behave, 'spin', '60');
    await until(() => cpuSeconds(pid) > 0.2);
    process.kill(-recorder.pid, 'SIGTERM');
    assert.equal((await recorder.done).signal, 'SIGTERM');
    const symbols = report(file, 'symbols');
    assert.equal(symbols.rows[0].symbol, 'busy_work');
    assert.deepEqual(symbols.warnings, []);
  });

  test('kill -9 loses about a second at most, and leaves the command running', async () => {
    const { file, recorder, pid } = await recordInBackground(behave, 'spin', '60');
    const used = await until(() => cpuSeconds(pid) > 1.6 && cpuSeconds(pid));
    recorder.child.kill('SIGKILL');
    await until(() => cpuSeconds(pid) > used + 0.1);
    process.kill(pid, 'SIGKILL');
    await recorder.done;
    const symbols = report(file, 'symbols');
    assert.equal(symbols.rows[0].symbol, 'busy_work');
    assert.ok(symbols.events[0].total / 1e9 > used - 1.1);
    assert.equal(symbols.warnings.length, 1);
  });

  test('a crash gives its signal and its profile', () => {
    const file = scratchPath('crash.sonde');
    const { signal, stderr } = sonde(['record', '-o', file, '--', behave, 'crash', '0.1']);
    assert.equal(signal, 'SIGSEGV');
    assert.match(stderr, /SIGSEGV/);
    assert.equal(report(file, 'symbols').rows[0].symbol, 'busy_work');
  });

  test('a stopped recorder counts what it lost', async () => {
    const { file, recorder, pid } = await recordInBackground(behave, 'spin', '1');
    recorder.child.kill('SIGSTOP');
    await until(() => cpuSeconds(pid) > 0.7);
    recorder.child.kill('SIGCONT');
    const { status, stderr } = await recorder.done;
    const symbols = report(file, 'symbols');
    assert.equal(status, 0);
    assert.match(stderr, /lost/);
    assert.ok(symbols.lost > 300);
    assertNear(symbols.lost + symbols.events[0].samples, 1000, 80);
  });

  test('a full disk stops the recording, not the command', { skip: needsRoot || needs('unshare') }, () => {
    const disk = scratchPath('disk');
    fs.mkdirSync(disk);
    const work = `for i in $(seq 300); do ${behave} spin 0.002; done > /dev/null; echo finished; exit 5`;
    const script = `mount -t tmpfs -o size=4k none ${disk} && "$@"; s=$?; cp ${disk}/x ${disk}.sonde; exit $s`;
    const words = [sondePath, 'record', '-o', `${disk}/x`, '--', 'sh', '-c', work];
    const { status, stdout, stderr } = run('unshare', ['-m', 'sh', '-c', script, 'sh', ...words]);
    assert.deepEqual([status, stdout], [5, 'finished\n']);
    assert.match(stderr, /No space left/);
    assert.ok(report(`${disk}.sonde`, 'symbols').warnings.length > 0);
  });

  test('with few descriptors it records, or says what to raise', () => {
    for (const limit of [8, 12, 16, 24, 64]) {
      const file = scratchPath('few.sonde');
      const words = [sondePath, 'record', '-o', file, '--', behave, 'spin', '0.05'];
      const { status, stderr } = run('prlimit', [`--nofile=${limit}`, ...words]);
      if (status === 0) assert.match(report(file, 'symbols').rows[0].symbol, /busy_work|unknown/);
      else assert.match(`${status} ${stderr}`, /^1 .*(ulimit -n|Too many open files)/s);
    }
  });

  test('a reused pid is a new process', { skip: needsRoot || needs('unshare') }, () => {
    const other = compile('behave.c', { name: 'second', flags: ['-no-pie'] });
    const as500 = (program) => `${behave} as-pid 500 ${program}`;
    const file = scratchPath('reuse.sonde');
    const words = [sondePath, 'record', '-o', file, '--', 'sh', '-c', `${as500(behave)}; ${as500(other)}; true`];
    assert.equal(ok('unshare', ['-pf', '--mount-proc', ...words]).stdout, '500\n500\n');
    const images = report(file, 'symbols', '--pid', '500').rows.slice(0, 2).map((row) => row.image);
    assert.deepEqual(images.sort(), ['behave', 'second']);
  });

  test("under a launcher the profiler's failure does not stop the job", async () => {
    const env = { ...process.env, OMPI_COMM_WORLD_RANK: '0', OMPI_COMM_WORLD_SIZE: '1' };
    const failed = sonde(['record', '-o', '/proc/job', '--', 'sh', '-c', 'echo ran; exit 3'], { env });
    assert.deepEqual([failed.status, failed.stdout], [3, 'ran\n']);
    assert.match(failed.stderr, /unprofiled/);

    const args = ['record', '-o', scratchPath('job'), '--', behave, 'spin', '0.4'];
    const crashed = start(sondePath, args, { env });
    await crashed.firstLine();
    crashed.child.kill('SIGSEGV');
    assert.equal((await crashed.done).status, 0);
  });

  test('escape codes in a command stay text', () => {
    const { stderr, file } = record(['--name', '\x1b[31m', '--', 'true', '\x1b]0;x\x07']);
    assert.ok(!(stderr + sonde(['report', file]).stdout).includes('\x1b'));
  });
});
