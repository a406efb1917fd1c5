// The heap profile, against programs that allocate known amounts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { start, until } from './background.mjs';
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
  run,
  scratchPath,
  sonde,
  sondeOk,
  sondePath,
} from './support.mjs';

const MB = 1e6;
const MIB = 2 ** 20;
const exactly = ['--heap', '--heap-interval', '1'];
const env = { SEVEN: '1234567' };

function recordHeap(options, command, status = 3) {
  const file = scratchPath('heap.sonde');
  const result = sonde(['record', '-q', '-e', 'cpu-clock', '-o', file, ...options, '--', ...command], { env });
  assert.equal(result.status, status, result.stderr);
  return { file, ...result };
}

// {caller: row} of the heap view.
const callers = (file, ...args) =>
  Object.fromEntries(report(file, 'heap', ...args).rows.map((row) => [row.symbol, row]));

const weightOf = (file, event, name) =>
  folded(file, '--event', event)
    .filter(({ frames }) => frames.at(-1) === name)
    .reduce((sum, { weight }) => sum + weight, 0);

describe('record --heap', { skip: needsSampling }, () => {
  const build = (name, ...flags) => compile('heap_user.c', { name, flags: ['-g', '-w', ...flags] });
  const program = build('heap_user');

  test('estimates hold for small and large blocks, beside much churn', () => {
    const { file } = recordHeap(['--heap'], [program, 'mix']);
    const rows = callers(file);
    for (const name of ['leak_small', 'leak_large']) {
      assertNear(rows[name].live_bytes, 100 * MB, 20 * MB, name);
      assertNear(rows[name].live_bytes, 100 * MB, 2.5 * rows[name].live_error_bytes, `${name} by its error`);
      assert.equal(weightOf(file, 'heap-live', name), rows[name].live_bytes);
      assert.ok(rows[name].growth_bytes > 70 * MB);
    }
    assertNear(rows.churn.allocated_bytes, 8000 * MB, 1600 * MB, 'churn');
    assert.deepEqual([rows.churn.live_bytes, rows.churn.growth_bytes, rows.make_peak.live_bytes], [0, 0, 0]);
    assertNear(weightOf(file, 'heap-peak', 'make_peak'), 300 * MB, 45 * MB, 'make_peak');

    const summary = report(file, 'summary');
    assertNear(summary.heap.peak_bytes, 300 * MB, 45 * MB, 'the peak');
    assert.ok(summary.heap.resident_bytes > 5 * MB);
    assert.deepEqual(summary.events.map(({ name, unit }) => `${name} ${unit}`), [
      'cpu-clock ns',
      'heap-allocated bytes',
      'heap-live bytes',
      'heap-peak bytes',
    ]);
    const growing = summary.findings.filter(({ kind }) => kind === 'memory_growth');
    assert.deepEqual(growing.map(({ message }) => message.match(/leak_\w+/)[0]).sort(), ['leak_large', 'leak_small']);
    for (const { frames } of folded(file, '--event', 'heap-live')) assert.notEqual(frames[0], '[truncated]');
    const { history } = report(file, 'heap');
    assert.equal(Math.max(...history.map((point) => point.live_bytes)), summary.heap.peak_bytes);

    const merged = scratchPath('merged.sonde');
    sondeOk(['merge', file, '-o', merged]);
    assert.deepEqual(report(merged, 'heap').rows, report(file, 'heap').rows);
    const small = recordHeap(['--heap'], [program, 'forms']).file;
    const gate = (...runs) => sonde(['diff', ...runs, '--event', 'heap-live', '--fail-above', '10']).status;
    assert.deepEqual([gate(file, file), gate(small, file) !== 0], [0, true]);
  });

  for (const flags of [[], ['-ljemalloc'], ['-ltcmalloc_minimal']]) {
    test(`every way to allocate counts once ${flags}`, () => {
      const { file, stdout } = recordHeap(exactly, [build(`forms${flags}`, ...flags), 'forms']);
      assert.equal(stdout, 'errno 33\n');
      const rows = callers(file);
      const leaks = {
        by_malloc: 1001,
        by_calloc: 1002,
        by_memalign: 1003,
        by_aligned_alloc: 1024,
        by_valloc: 1005,
        by_reallocarray: 1006,
        by_posix_memalign: 1008,
        by_strdup: 8,
        by_huge_malloc: 64 * MIB,
        by_mmap: MIB,
        by_mremap: 3 * MIB,
        by_realloc: 100000,
        before_main: 1009,
        after_main: 1010,
        in_child: 2001,
      };
      const truth = {
        ...Object.fromEntries(Object.entries(leaks).map(([name, bytes]) => [name, [bytes, bytes]])),
        by_trimming: [8 * MIB, 5 * MIB],
        by_free: [2014, 0],
        before_realloc: [500, 0],
        before_mremap: [MIB, 0],
      };
      for (const [name, pair] of Object.entries(truth))
        assert.deepEqual([rows[name]?.allocated_bytes, rows[name]?.live_bytes], pair, name);
      assert.ok(!rows.by_reserving && !rows.by_failing_realloc);
      assert.equal(weightOf(file, 'heap-allocated', 'freed_elsewhere'), 3 * MB);
      assert.equal(weightOf(file, 'heap-live', 'freed_elsewhere'), 0);
      assertNear(report(file, 'heap').heap.live_bytes, 73 * MIB, MB, 'all that is live');
    });
  }

  const shared = ['-shared', '-fPIC'];
  for (const flags of [[], ['-ljemalloc'], ['-ltcmalloc_minimal'], shared]) {
    test(`every form of new counts once ${flags}`, () => {
      const built = compile('heap_new.cc', { name: `new${flags}`, compiler: 'g++', flags: ['-w', ...flags] });
      const { file, stdout } = recordHeap(exactly, flags === shared ? [program, 'plugin', built] : [built], 0);
      assert.equal(stdout, 'caught\n');
      for (const size of [1000, 1001, 1002, 1024, 1280, 2000, 2001, 2048, 2304]) {
        const bytes = ['heap-allocated', 'heap-live'].map((event) => weightOf(file, event, `new_${size}`));
        assert.deepEqual(bytes, [2 * size, size]);
      }
    });
  }

  test("Fortran's allocate is seen", () => {
    const source = scratchPath('grid.f90');
    fs.writeFileSync(source, 'real(8), pointer :: a(:)\nallocate(a(2000000))\na = 1\nprint *, sum(a)\nend\n');
    const { file } = recordHeap(['--heap'], [compile(source, { compiler: 'gfortran', flags: ['-O0'] })], 0);
    assert.equal(weightOf(file, 'heap-peak', 'MAIN__'), 16 * MB);
  });

  test('an ordinary user gets whole stacks, through a shell', () => {
    const user = ordinaryUser();
    const file = `${user.home}/heap.sonde`;
    const [first, ...rest] = [...user.prefix, user.sonde, 'record', '-o', file, ...exactly];
    run(first, [...rest, '--', 'sh', '-c', '"$0" forms; exec "$0" forms', program], { env });
    const stacks = folded(file, '--event', 'heap-live').filter(({ frames }) => frames.includes('by_calloc'));
    assert.deepEqual(stacks.map(({ frames, weight }) => [frames[0], frames.at(-1), weight]), [['_start', 'by_calloc', 2004]]);
    assert.deepEqual(report(file, 'heap').warnings, []);
  });

  test('a job names the rank with the highest peak', { skip: needs('mpirun.openmpi') }, () => {
    const job = scratchPath('job');
    const launch = ['--allow-run-as-root', '--oversubscribe', '-n', '3'];
    ok('mpirun.openmpi', [...launch, 'sh', '-c', '"$@"; true', 'sh', sondePath, 'record', '-o', job, ...exactly, '--', program, 'rank']);
    const { heap } = report(job, 'heap');
    assert.equal(heap.peak_rank, 2);
    assertNear(heap.peak_bytes, 41 * MB, 5000, 'its peak');
    assert.equal(callers(job, '--rank', '1').leak_large.peak_bytes, 21 * MB);
  });

  for (const [kind, compiler, flags, warning] of [
    ['static', 'gcc', ['-static'], /saw nothing of static/],
    ['musl', 'musl-gcc', [], undefined],
    ['sanitized', 'gcc', ['-fsanitize=address'], undefined],
  ])
    test(`a ${kind} program runs as it does alone`, () => {
      const source = scratchPath('small.c');
      fs.writeFileSync(source, '#include <stdio.h>\n#include <stdlib.h>\nvoid *volatile p;\nint main() { p = malloc(9000000); puts("hello"); return 3; }');
      const { file, stdout, stderr } = recordHeap(['--heap'], [compile(source, { name: kind, compiler, flags })]);
      assert.equal(stdout, 'hello\n');
      assert.equal(stderr.replace(/^sonde: warning: .*\n/gm, ''), '');
      if (warning) assert.match(report(file, 'summary').warnings.join(), warning);
      else assert.equal(callers(file).main.live_bytes, 9 * MB);
    });

  test('an allocator inside the program is reported', () => {
    const own = build('own_allocator', '-l:libjemalloc_pic.a', '-lm', '-lstdc++');
    const { file } = recordHeap(['--heap'], [own, 'forms']);
    assert.match(report(file, 'heap').warnings.join(), /own_allocator has an allocator linked into/);
  });

  async function hold(options) {
    const file = scratchPath('hold.sonde');
    const recorder = start(sondePath, ['record', '-q', '-o', file, ...options, '--', program, 'hold']);
    const pid = Number(await recorder.firstLine());
    const seen = () => sonde(['report', file, '--view', 'heap', '--format', 'json']).stdout;
    await until(() => JSON.parse(seen() || '{}').heap?.allocated_bytes > (options === exactly ? 100 : 80) * MB);
    return { file, recorder, pid };
  }

  test('a job that is killed with its recorder leaves what was live', async () => {
    const { file, recorder } = await hold(['--heap']);
    process.kill(-recorder.pid, 'SIGKILL');
    await recorder.done;
    const { live_bytes, peak_bytes } = callers(file).holds_for_a_while;
    assertNear(live_bytes, 100 * MB, 20 * MB);
    assert.equal(peak_bytes, live_bytes);
  });

  test('a dead recorder does no harm, also to programs that start later', async () => {
    const { recorder } = await hold(exactly);
    recorder.child.kill('SIGKILL');
    recorder.child.stdin.end('\n');
    const { stdout, stderr } = await recorder.done;
    assert.match(stdout, /^\d+\nfrom a shell\nfrom exec\n$/);
    assert.equal(stderr, '');
  });

  test('what a stopped recorder misses is counted, and is no leak', async () => {
    const { file, recorder, pid } = await hold(exactly);
    recorder.child.kill('SIGSTOP');
    recorder.child.stdin.end('\n');
    await until(() => / Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8')));
    recorder.child.kill('SIGCONT');
    assert.equal((await recorder.done).status, 0);
    const { rows, warnings } = report(file, 'heap');
    const held = rows.find(({ symbol }) => symbol === 'holds_for_a_while');
    assert.ok(held.peak_bytes >= 100 * MB && held.live_bytes < 10000, JSON.stringify(held));
    assert.ok(Number(warnings.join().match(/lost (\d+): messages of an agent/)[1]) > 19000);
  });

  test('it needs a command, and a size that makes sense', () => {
    assert.match(sonde(['record', '--heap', '-p', `${process.pid}`]).stderr, /needs a command/);
    assert.match(sonde(['record', '--heap-interval', '2T', '--', 'true']).stderr, /takes a size/);
    const { file } = record(['--heap-interval', '64kb', '--', 'true']);
    assert.equal(report(file, 'heap').heap.interval_bytes, 65536);
  });
});
