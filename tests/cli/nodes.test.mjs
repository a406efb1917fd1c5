// Ranks as launchers start them: who they are, where they write, and what their rings take.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, test } from 'node:test';
import { start, until } from './background.mjs';
import { assertNear, compile, needs, needsSampling, ok, ordinaryUser, report, scratchPath, sonde, sondeOk, sondePath } from './support.mjs';

const behave = compile('behave.c');
const range = (count) => [...Array(count).keys()];
const rankFiles = (count) => range(count).map((rank) => `rank-${rank}.sonde`);
const list = (folder) => fs.readdirSync(folder).sort();
const recording = (folder) => ['record', '-q', '-e', 'cpu-clock', '-o', folder, '--'];
const launch = ([program, ...words], env) => start(program, words, { env: { ...process.env, ...env } });
const samplesOf = (job, ...filter) =>
  report(job, 'symbols', ...filter).rows.find((row) => row.symbol === 'busy_work')?.samples[0] ?? 0;
const ranksOf = (job) => [...new Set(report(job, 'threads').rows.map((row) => row.rank))].sort();

// A command that works, and then lasts until its input is closed.
const held = (seconds) => ['sh', '-c', `${behave} spin ${seconds} >/dev/null; echo up; read x || :`];
async function release(ranks) {
  for (const rank of ranks) rank.child.stdin.end();
  const results = await Promise.all(ranks.map((rank) => rank.done));
  for (const { status, stderr } of results) assert.equal(status, 0, stderr);
  return results.map((result) => result.stderr).join('');
}

const slurm = (rank, count, step = 0) => ({
  SLURM_JOB_ID: 7,
  SLURM_STEP_ID: step,
  SLURM_PROCID: rank,
  SLURM_NODEID: 0,
  SLURM_STEP_NUM_TASKS: count,
  SLURM_STEP_TASKS_PER_NODE: count,
});
const pmi = (rank, count) => ({ PMI_RANK: rank, PMI_SIZE: count });
const launchers = {
  'torchrun in a Slurm task': (rank, count, job) => ({
    ...slurm(0, 1),
    ...pmi(0, 1),
    TORCHELASTIC_RUN_ID: `run${job}`,
    RANK: rank,
    WORLD_SIZE: count,
    LOCAL_WORLD_SIZE: count,
  }),
  'Intel MPI': (rank, count, job) => ({ ...pmi(rank, count), MPI_LOCALNRANKS: count, I_MPI_HYDRA_UUID: job }),
  Flux: (rank, count, job) => ({
    ...pmi(rank, count),
    FLUX_JOB_ID: `f${job}`,
    FLUX_TASK_RANK: rank,
    FLUX_TASK_LOCAL_ID: rank,
    FLUX_JOB_SIZE: count,
    FLUX_JOB_NNODES: 1,
  }),
  'Slurm with PMI-2': (rank, count, job) => ({ ...slurm(rank, count, job), ...pmi(rank, count), PMI_JOBID: `7.${job}` }),
};

describe('launchers', { skip: needsSampling }, () => {
  for (const [name, variables] of Object.entries(launchers))
    test(`${name}: two jobs at once with one -o stay two jobs`, async () => {
      const folder = scratchPath('job');
      const begin = (rank, job, seconds) => launch([sondePath, ...recording(folder), ...held(seconds)], variables(rank, 3, job));
      const first = range(3).map((rank) => begin(rank, 1, 0.03));
      await first[0].firstLine();
      const second = range(2).map((rank) => begin(rank, 2, 0.12));
      await Promise.all([...first, ...second].map((rank) => rank.firstLine()));
      assert.equal(await release(first), '');
      const late = begin(2, 2, 0.12);
      const other = (await release([...second, late])).match(/another job is recording in .* writes to (.*)/)[1];

      assert.deepEqual(list(folder), [path.basename(other), ...rankFiles(3)]);
      assert.deepEqual(list(other), rankFiles(3));
      assert.deepEqual([ranksOf(folder), ranksOf(other)], [range(3), range(3)]);
      assertNear(samplesOf(folder), 18, 9);
      assertNear(samplesOf(other), 72, 15);
      assert.match(sondeOk(['report', folder]).stdout, new RegExp(`other jobs[^]*${path.basename(other)}`));
    });

  test('ranks that cannot be told apart all keep their files', async () => {
    const folder = scratchPath('job');
    const twins = range(3).map(() => launch([sondePath, ...recording(folder), ...held(0.05)], pmi(0, 1)));
    await Promise.all(twins.map((rank) => rank.firstLine()));
    assert.equal((await release(twins)).match(/Give each job its own -o/g).length, 2);
    assert.deepEqual(list(folder), ['job-0-2', 'job-0-3', 'rank-0.sonde']);
    for (const name of list(folder)) assertNear(samplesOf(path.join(folder, name)), 10, 5);
  });

  test('a lone recorder says so when another has taken its name', async () => {
    const file = scratchPath('run.sonde');
    const first = launch([sondePath, ...recording(file), ...held(0.05)]);
    await first.firstLine();
    for (const command of ['true', 'true']) sondeOk([...recording(file), command]);
    const [, name] = (await release([first])).match(/another recording took .* this one is now (.*)/);
    assertNear(samplesOf(name), 50, 10);
  });

  test('the folder of a job that was killed is free for the next', async () => {
    const folder = scratchPath('job');
    const killed = launch([sondePath, ...recording(folder), ...held(0)], slurm(0, 1, 1));
    await killed.firstLine();
    process.kill(-killed.pid, 'SIGKILL');
    await killed.done;
    assert.equal(sondeOk([...recording(folder), 'true'], { env: slurm(0, 1, 2) }).stderr, '');
    assert.deepEqual(list(folder), ['rank-0.sonde', 'rank-0.sonde.old']);
  });

  test('the innermost launcher wins, in an unusual order too', { skip: needs('mpirun.mpich') }, () => {
    const folder = scratchPath('job');
    const env = launchers['torchrun in a Slurm task'](0, 1, 1);
    ok('mpirun.mpich', ['-n', '3', sondePath, ...recording(folder), 'true'], { env });
    assert.deepEqual(list(folder), rankFiles(3));
  });

  test('an interactive shell is no rank, but the tasks of a step that it starts are', () => {
    const [file, folder] = [scratchPath('shell'), scratchPath('job')];
    sondeOk([...recording(file), 'true'], { env: { ...slurm(0, 1), ...pmi(0, 1), SLURM_PTY_PORT: 4000 } });
    assert.ok(fs.statSync(file).isFile());
    for (const rank of range(2))
      ok('sh', ['-c', 'SLURM_TASK_PID=$$ "$@"; exit', 'sh', sondePath, ...recording(folder), 'true'], {
        env: { ...slurm(rank, 2, 1), SLURM_PTY_PORT: 4000 },
      });
    assert.deepEqual(list(folder), rankFiles(2));
  });

  test('doctor names the launcher, and what a crowded node needs', () => {
    const check = (name, env) =>
      JSON.parse(sonde(['doctor', '--format', 'json'], { env }).stdout).rows.find((row) => row.check === name);
    assert.equal(check('launcher', launchers.Flux(2, 3, 1)).detail, 'Flux: rank 2 of 3');
    assert.match(check('launcher', pmi(0, 2)).remedy, /its own -o/);
    assert.match(check('rank buffers', slurm(0, 8192)).remedy, /bind each rank/);
  });
});

describe('the rings of a node', { skip: needsSampling }, () => {
  const ringBytes = (pid) =>
    [...fs.readFileSync(`/proc/${pid}/maps`, 'utf8').matchAll(/^(\w+)-(\w+) .*\[perf_event\]/gm)].reduce(
      (sum, [, from, to]) => sum + parseInt(to, 16) - parseInt(from, 16),
      0,
    );

  for (const [name, count, env] of [
    ['a known number of', 256, slurm(0, 256)],
    ['an unknown number of', 256, pmi(0, 4096)],
  ])
    test(`stay within 512 MiB for ${name} ranks`, async () => {
      const folder = scratchPath('job');
      const rank = launch([sondePath, 'record', '-F', '999', ...recording(folder).slice(1), ...held(0.1)], env);
      await rank.firstLine();
      const bytes = await until(() => ringBytes(rank.pid));
      await release([rank]);
      assert.ok(bytes * count <= 512 << 20, `${bytes} bytes`);
      assertNear(samplesOf(folder), 100, 15);
    });

  for (const [name, variables] of [...Object.entries(launchers), ['PMI alone', pmi]])
    test(`${name}: every rank gets samples with no lockable memory of its own`, async () => {
      const user = ordinaryUser();
      const folder = path.join(user.home, 'job');
      const words = ['prlimit', '--memlock=0', ...user.prefix, user.sonde, ...recording(folder), ...held(0.05)];
      const ranks = range(6).map((rank) => launch(words, variables(rank, 6, 1)));
      await Promise.all(ranks.map((rank) => rank.firstLine()));
      assert.doesNotMatch(await release(ranks), /unprofiled/);
      for (const rank of range(6)) assertNear(samplesOf(folder, '--rank', String(rank)), 10, 5);
    });

  test('the smallest ring gives samples, whatever --stack-size asks', () => {
    const folder = scratchPath('job');
    const words = ['record', '--stack-size', '65528', ...recording(folder).slice(1), behave, 'spin', '0.2'];
    sondeOk(words, { env: slurm(0, Math.floor(65536 / os.cpus().length)) });
    assert.ok(samplesOf(folder) >= 20);
  });

  test('time on a CPU without a ring is told', () => {
    const run = (cpu) =>
      ok('taskset', ['-c', '0', sondePath, ...recording(scratchPath('job')), 'sh', '-c', `taskset -c ${cpu} ${behave} spin 0.2; :`], {
        env: slurm(0, 65536),
      }).stderr;
    assert.doesNotMatch(run(0), /had no buffer/);
    assertNear(Number(run(1).match(/([\d.]+) s .* had no buffer/)[1]), 0.2, 0.05);
  });
});
