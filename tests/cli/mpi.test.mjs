// Folders of ranks from real launchers, recorded by an ordinary user.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { needsPerfetto } from '../tools/perfetto-sql.mjs';
import { rowsOf, table } from './parallel_support.mjs';
import { needsPprof, pprof } from './pprof.mjs';
import { assertNear, compile, needs, needsSampling, ok, ordinaryUser, report, root, run, scratchPath } from './support.mjs';
import { openTrace } from './traces.mjs';

// Each rank runs under `wrapper`, then under sonde, in a folder with `files`.
function recordJob(launcher, command, { wrapper = [], files = {} } = {}) {
  const user = ordinaryUser();
  const job = path.join(user.home, 'job');
  const recorder = [user.sonde, 'record', '-F', '999', '-e', 'cpu-clock', '-o', job, '--'];
  const [first, ...words] = [...user.prefix, ...launcher, ...wrapper, ...recorder, ...command];
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(user.home, name), text);
  return { job, ...ok(first, words, { cwd: user.home, env: { HOME: user.home } }) };
}

const openMpi = {
  name: 'Open MPI',
  compiler: 'mpicc.openmpi',
  launcher: ['mpirun.openmpi', '--oversubscribe'],
  rankVariable: 'OMPI_COMM_WORLD_RANK',
};
const mpich = { name: 'MPICH', compiler: 'mpicc.mpich', launcher: ['mpirun.mpich'], rankVariable: 'PMI_RANK' };
const lacks = (mpi) => needsSampling || needs(mpi.compiler, mpi.launcher[0]);
const uneven = ({ compiler }) => compile('mpi_uneven.c', { compiler });
const yields = (value) => ['--mca', 'mpi_yield_when_idle', value];
const oneCpu = fs.readFileSync('/proc/self/status', 'utf8').match(/Cpus_allowed_list:\s*(\d+)/)[1];

for (const [mpi, manner, options] of [
  [openMpi, 'spinning', ['-n', '2', ...yields('0')]],
  [openMpi, 'yielding', ['-n', '2', ...yields('1')]],
  [openMpi, 'yielding to each other', ['-n', '3', ...yields('1'), '--bind-to', 'none', 'taskset', '-c', oneCpu]],
  [mpich, 'spinning', ['-n', '2']],
])
  test(`each rank's MPI share follows its own clock: ${mpi.name}, ${manner}`, { skip: lacks(mpi) }, () => {
    const { job, stdout } = recordJob([...mpi.launcher, ...options], [uneven(mpi), '5', '60000']);
    const threads = rowsOf(job, 'thread');
    for (const [rank, seconds, percent] of table(stdout)) {
      const main = threads.find((row) => row.rank === Number(rank));
      assertNear(main.seconds, seconds, 0.1 * seconds, `the time of rank ${rank}`);
      assertNear(main.percent.MPI, percent, 3, `the MPI share of rank ${rank}`);
    }
    assert.ok(report(job, 'functions').mpi_calls.some((row) => row.call === 'MPI_Allreduce'));
    const slow = report(job, 'summary').findings.find((finding) => finding.kind === 'slow_rank');
    assert.match(slow.message, /^Rank 0 /);
  });

const needsNamespaces =
  run('sh', ['-c', 'setpriv --reuid=65534 unshare -Ur -u true || unshare -Ur -u true']).status !== 0 &&
  'needs user namespaces';

for (const mpi of [openMpi, mpich])
  describe(`four ranks on two nodes: ${mpi.name}`, { skip: lacks(mpi) || needsNamespaces }, () => {
    // UCX's other shared memory goes through /proc, which another user namespace may not open.
    const rename = `hostname node$((${mpi.rankVariable} % 2)) && UCX_TLS=self,sysv exec "$@"`;
    const wrapper = ['unshare', '--map-current-user', '--keep-caps', '-u', 'sh', '-c', rename, 'sh'];
    const onNodes = (...command) => recordJob([...mpi.launcher, '-n', '4'], command, { wrapper }).job;
    let job;
    before(() => (job = onNodes(uneven(mpi), '2')));

    test('ranks are listed under their nodes', () => {
      const { rows, warnings } = report(job, 'categories');
      const names = rows.filter((row) => row.level !== 'thread').map((row) => row.rank ?? row.name);
      assert.deepEqual([names, warnings], [['job', 'node0', 0, 2, 'node1', 1, 3], []]);
      const places = report(job, 'threads').rows.map((row) => `${row.host} ${row.rank}`);
      assert.deepEqual([...new Set(places)], ['node0 0', 'node0 2', 'node1 1', 'node1 3']);
    });

    test("a missing file, a cut-off one and another run's are named, and the rest reports", () => {
      const copy = scratchPath('job');
      const file = (folder, rank) => path.join(folder, `rank-${rank}.sonde`);
      fs.cpSync(job, copy, { recursive: true });
      fs.rmSync(file(copy, 1));
      fs.truncateSync(file(copy, 2), fs.statSync(file(copy, 2)).size - 20);
      fs.copyFileSync(file(onNodes('true'), 3), file(copy, 3));
      for (const view of ['summary', 'categories', 'functions', 'threads', 'libraries', 'scaling']) {
        const warnings = report(copy, view).warnings.join('\n');
        for (const pattern of [/ranks 1, 3 are missing/, /cut off.*: rank-2.sonde/, /another run: rank-3.sonde/])
          assert.match(warnings, pattern, view);
      }
      const samples = (input) => rowsOf(input, 'process').map((row) => [row.rank, row.sample_count]);
      assert.deepEqual(samples(copy)[0], samples(job)[0]);
      assert.ok(samples(copy).every(([rank]) => rank % 2 === 0));
    });

    if (mpi !== openMpi) return;

    test('pprof can choose a rank', { skip: needsPprof }, () => {
      for (const rank of [0, 3]) {
        const top = pprof(job, ['-top', '-nodefraction=0', '-unit=ns', `-tagfocus=rank=${rank}`]);
        const [{ total }] = report(job, 'images', '--rank', `${rank}`).events;
        assert.equal(Number(top.match(/accounting for (\d+)/)[1]), total);
      }
    });

    test('a timeline has every rank, on one clock', { skip: needsPerfetto }, async () => {
      const expected = rowsOf(job, 'process').map(
        ({ name, rank, id }) => `${name} rank ${rank} (pid ${id} on node${rank % 2})`,
      );
      for (const format of ['perfetto', 'chrome']) {
        const query = await openTrace(job, format);
        const rows = query(`select process.name, min(ts), max(ts + dur) from slice
          join thread_track on track_id = thread_track.id join thread using (utid) join process using (upid)
          where process.name like '% rank %' group by upid`);
        assert.deepEqual(rows.map(([name]) => name).sort(), expected.sort(), format);
        for (const [, start] of rows) assert.ok(rows.every(([, , end]) => start < end));
      }
    });
  });

test('hpcc leaves little unexplained', { skip: lacks(openMpi) || needs('hpcc') }, () => {
  const input = fs.readFileSync(path.join(root, 'workloads/hpc/hpccinf.txt'), 'utf8');
  const files = { 'hpccinf.txt': input.replace(/^\d+(?= +Ns)/m, '500') };
  const { job } = recordJob([...openMpi.launcher, '-n', '2'], ['hpcc'], { files });
  const [{ percent }] = rowsOf(job, 'run');
  assert.ok(percent.Others < 2 && percent.MPI > 1 && percent.Math > 0, JSON.stringify(percent));
});
