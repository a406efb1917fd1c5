// record --mpi, against programs that move known amounts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { exportPage, pageTest } from './page_support.mjs';
import { compile, needsSampling, ok, record, report, scratchPath, sondeOk, sondePath } from './support.mjs';

const launchers = { openmpi: ['--allow-run-as-root', '--oversubscribe', '--mca', 'mpi_yield_when_idle', '1'], mpich: [] };

function recordJob(mpi, ranks, command, ...options) {
  const job = scratchPath('job');
  ok(`mpirun.${mpi}`, [...launchers[mpi], '-n', `${ranks}`, sondePath, 'record', '--mpi', ...options, '-o', job, '--', ...command]);
  return job;
}

function build(text, name, options) {
  const source = scratchPath(name);
  fs.writeFileSync(source, text);
  return compile(source, options);
}

const byCall = (rows) => Object.fromEntries(rows.map(({ call, count, bytes }) => [call, [count, bytes]]));

const fortran = (binding, request) => `program two_sites
  ${binding}
  integer :: rank, error, i
  ${request} :: pending
  real(8) :: a(50), b(50)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Irecv(b, 50, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, pending, error)
  call MPI_Send(a, 10, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, error)
  call MPI_Wait(pending, MPI_STATUS_IGNORE, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  do i = 1, 3
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, b, 2, MPI_DOUBLE_PRECISION, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
`;

describe('record --mpi', { skip: needsSampling }, () => {
  for (const mpi of Object.keys(launchers)) {
    const program = compile('mpi_traffic.c', { name: `traffic-${mpi}`, compiler: `mpicc.${mpi}`, flags: ['-g', '-w', '-fno-optimize-sibling-calls'] });

    test(`counts, bytes and pairs are exact: ${mpi}`, () => {
      const job = recordJob(mpi, 3, [program, scratchPath('data')], '--heap');
      const { rows, sites, pairs, matrix, warnings } = report(job, 'mpi');
      const { MPI_Testsome, MPI_Testany, MPI_Test, ...calls } = byCall(rows);
      assert.ok(MPI_Testsome[0] >= 6 && MPI_Testany[0] >= 9 && MPI_Test[0] >= 12);
      assert.deepEqual(warnings, []);
      assert.deepEqual(calls, {
        MPI_Init_thread: [3, 0],
        MPI_Finalize: [3, 0],
        MPI_Isend: [30, 24000],
        MPI_Irecv: [30 + 123 + 18, 24000 + 3 * 780 + 297],
        MPI_Waitall: [30, 0],
        MPI_Comm_split: [6, 0],
        MPI_Comm_free: [6, 0],
        MPI_Send: [5, 199],
        MPI_Recv: [2, 199],
        MPI_Recv_init: [3, 0],
        MPI_Send_init: [3, 0],
        MPI_Startall: [12, 1200],
        MPI_Waitany: [24, 0],
        MPI_Wait: [9, 0],
        MPI_Request_free: [6, 0],
        MPI_Rsend: [18, 297],
        MPI_Ssend: [120, 3 * 780],
        MPI_Cancel: [3, 0],
        MPI_Bcast: [3, 120],
        MPI_Allreduce: [3, 60],
        MPI_Gather: [3, 72],
        MPI_Scatterv: [3, 24],
        MPI_Alltoall: [3, 72],
        MPI_Ialltoallv: [3, 72],
        MPI_Barrier: [6, 0],
        MPI_File_open: [3, 0],
        MPI_File_write_at_all: [3, 3000],
        MPI_File_sync: [3, 0],
        MPI_File_read_at: [3, 4000],
        MPI_File_close: [3, 0],
      });
      assert.deepEqual(
        pairs.map(({ from, to, messages, bytes }) => [from, to, messages, bytes]).sort(),
        [
          [0, 0, 46, 879],
          [0, 1, 10, 4000],
          [0, 2, 4, 200],
          [1, 0, 4, 200],
          [1, 1, 46, 879],
          [1, 2, 10, 8000],
          [2, 0, 11, 12007],
          [2, 1, 5, 392],
          [2, 2, 46, 879],
        ],
      );
      assert.deepEqual(matrix[2].bytes, [12007, 392, 879]);
      const isend = rows.find(({ call }) => call === 'MPI_Isend');
      assert.deepEqual([isend.sizes_from_bytes, isend.sizes], [256, [10, 10, 10]]);
      const receives = sites.filter(({ call }) => call === 'MPI_Irecv');
      assert.deepEqual(receives.map(({ symbol, count, bytes }) => [symbol, count, bytes]), [
        ['ring', 30, 24000],
        ['polling', 120, 2340],
        ['testing', 9, 198],
        ['testing', 9, 99],
        ['polling', 3, 0],
      ]);
      assert.deepEqual(byCall(report(job, 'mpi', '--rank', '1').rows).MPI_Isend, [10, 8000]);
    });

    test(`threads that are in MPI at once lose no count: ${mpi}`, () => {
      const { file } = record(['--mpi', '--', program, 'unused', 'threads']);
      const calls = byCall(report(file, 'mpi').rows);
      assert.deepEqual([calls.MPI_Isend, calls.MPI_Irecv], [[6000, 12000], [6000, 12000]]);
    });

    for (const [binding, request] of [['use mpi', 'integer'], ['use mpi_f08', 'type(MPI_Request)']])
      test(`Fortran's calls count once, at their own lines: ${mpi}, ${binding}`, () => {
        const built = build(fortran(binding, request), 'sites.f90', { compiler: `mpif90.${mpi}`, flags: ['-g', '-O0'] });
        const merged = scratchPath('merged.sonde');
        sondeOk(['merge', recordJob(mpi, 2, [built]), '-o', merged]);
        const { rows, sites } = report(merged, 'mpi');
        assert.deepEqual(byCall(rows), {
          MPI_Init: [2, 0],
          MPI_Irecv: [2, 160],
          MPI_Send: [2, 160],
          MPI_Wait: [2, 0],
          MPI_Barrier: [8, 0],
          MPI_Allgather: [2, 32],
          MPI_Finalize: [2, 0],
        });
        const barriers = sites.filter(({ call }) => call === 'MPI_Barrier');
        assert.deepEqual(barriers.map(({ line, count }) => [line, count]), [[13, 6], [11, 2]]);
      });
  }

  test('an MPI that a program loads privately is counted', () => {
    const plugin = build('#include <mpi.h>\nint run(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize(); return 0; }', 'plugin.c', { compiler: 'mpicc.mpich', flags: ['-shared', '-fPIC'] });
    const host = build('#include <dlfcn.h>\nint main(int n, char **v) { return ((int (*)(void))dlsym(dlopen(v[1], RTLD_NOW), "run"))(); }', 'host.c');
    assert.deepEqual(byCall(report(record(['--mpi', '--', host, plugin]).file, 'mpi').rows).MPI_Barrier, [1, 0]);
  });

  test('an unknown MPI runs untouched, and the report says so', () => {
    const library = build('long MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l) { return a + g + l; }', 'other.c', { flags: ['-shared', '-fPIC'] });
    const program = build('#include <stdio.h>\nint MPI_Sendrecv();\nint main() { printf("%d", MPI_Sendrecv(1L, 0, 0, 0, 0, 0, 20L, 0, 0, 0, 0, 300L)); }', 'user.c', { flags: [library] });
    const { file, stdout } = record(['--mpi', '--', program]);
    const { rows, warnings } = report(file, 'mpi');
    assert.deepEqual([stdout, rows], ['321', []]);
    assert.match(warnings.join(), /uses an MPI that is not of Open MPI's family or MPICH's/);
  });
});

pageTest('the page draws who sent to whom', { skip: needsSampling, browsers: ['chromium'] }, async (open) => {
  const program = compile('mpi_traffic.c', { compiler: 'mpicc.mpich', flags: ['-w'] });
  const page = await open(exportPage(recordJob('mpich', 3, [program, scratchPath('data')])), '#view=messages');
  assert.equal(await page.locator('.plot rect.bar').count(), 9);
  assert.match(await page.locator('main').innerText(), /The darkest holds 12\.0 kB.*In all, 27\.4 kB in 182 messages/);
});
