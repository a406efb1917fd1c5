// The recorder does not keep a job's disk space or mounts in use, and still names what has gone.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { needsProbes } from './probes_support.mjs';
import { compile, needsNamespaces, needsSampling, ok, report, scratchPath, sondePath } from './support.mjs';

const MiB = 1 << 20;

// A program whose hot function is NAME, with in_NAME inlined. Bytes after an ELF file only take up room.
function build(name, size, ...flags) {
  const program = compile('behave.c', { name, flags: ['-g', `-Dbusy_work=${name}`, `-Dspin=in_${name}`, ...flags] });
  fs.truncateSync(program, size);
  return program;
}

// Records a shell script in a mount namespace of its own. $D is a folder, which `before` may mount.
function recordJob(script, { before = ':', wrapper = [], options = [] } = {}) {
  const [file, folder] = ['run.sonde', 'disk'].map(scratchPath);
  fs.mkdirSync(folder);
  const words = [sondePath, 'record', '-e', 'cpu-clock', ...options, '-o', file, '--', ...wrapper, 'sh', '-ec', script];
  ok('unshare', ['-m', 'sh', '-ec', `${before}; exec "$@"`, 'sh', ...words], { env: { D: folder } });
  return file;
}

function assertNamed(file, names) {
  const symbols = report(file, 'symbols').rows.map((row) => row.symbol);
  const lines = report(file, 'lines').rows.filter((row) => row.line > 0).map((row) => row.symbol);
  for (const name of names) {
    assert.ok(symbols.includes(name), `${name} is not among ${symbols}`);
    assert.ok(lines.includes(`in_${name}`), `${name} has no lines`);
  }
}

// The recorder learns of an exit a moment later, which load makes longer.
const soon = (command) => `for i in $(seq 100); do ${command} && break; sleep 0.05; [ $i != 100 ]; done`;

describe("the job's files", { skip: needsSampling || needsNamespaces() }, () => {
  for (const id of ['sha1', 'none'])
    test(`programs that are built, run and deleted leave their room (build id ${id})`, () => {
      const names = ['first', 'second', 'third'].map((name) => `${name}_${id}`);
      const steps = names.map(
        (name) => `cp ${build(name, MiB, `-Wl,--build-id=${id}`)} $D/${name}; $D/${name} spin 0.2; rm $D/${name}`,
      );
      assertNamed(recordJob(steps.join('\n'), { before: 'mount -t tmpfs -o size=1500k none $D' }), names);
    });

  for (const [kind, size] of [['small', MiB], ['large', 12 * MiB]]) {
    const program = build(kind, size);

    test(`a ${kind} program that was there before leaves its room when it is deleted`, () => {
      const before = `mount -t tmpfs -o size=${1.5 * size} none $D; cp ${program} $D/p; sleep 0.02`;
      const file = recordJob(`$D/p spin 0.2; rm $D/p; ${soon(`cp ${program} $D/q`)}`, { before });
      assertNamed(file, [kind]);
    });

    for (const wrapper of [[], ['unshare', '-m']])
      test(`the job unmounts a ${kind} program ${wrapper.length ? 'in its own namespace' : 'that it mounted'}`, () => {
        const unmount = kind === 'small' ? 'umount $D' : soon('umount $D');
        const file = recordJob(`mount -t tmpfs none $D; cp ${program} $D/p; $D/p spin 0.3; ${unmount}`, { wrapper });
        assertNamed(file, [kind]);
      });
  }

  test('a debug file beside the program is let go too', () => {
    const program = build('split', MiB);
    const script = `mount -t tmpfs none $D; cd $D; objcopy --only-keep-debug ${program} p.debug
      objcopy -S --add-gnu-debuglink=p.debug ${program} p; ./p spin 0.3; cd /; ${soon('umount $D')}`;
    assertNamed(recordJob(script), ['split']);
  });

  test('a large library without samples is let go unread', () => {
    const script = `mount -t tmpfs none $D; gcc -shared -x c /dev/null -o $D/idle.so; truncate -s 100M $D/idle.so
      LD_PRELOAD=$D/idle.so sleep 0.3; ${soon('umount $D')}
      [ $(awk '/^rchar/ {print $2}' /proc/$PPID/io) -lt ${50 * MiB} ]`;
    assert.deepEqual(report(recordJob(script), 'symbols').warnings.filter((text) => /idle/.test(text)), []);
  });

  test('a file that was let go is named when it is mapped again', () => {
    const program = build('late', 12 * MiB);
    const script = `mount -t tmpfs none $D; cp ${program} $D/p
      LD_TRACE_LOADED_OBJECTS=1 $D/p; sleep 0.3; $D/p spin 0.2; ${soon('umount $D')}`;
    assertNamed(recordJob(script), ['late']);
  });

  for (const when of ['early', 'late'])
    test(`the job unmounts the /tmp of a JIT process that wrote its map ${when}`, () => {
      const script = `exec 3<${compile('names_jit.c')}; mount -t tmpfs none /tmp; /dev/fd/3 ${when}; ${soon('umount /tmp')}`;
      assert.equal(report(recordJob(script), 'symbols').rows[0].symbol, 'JS:*hot loop.js:1');
    });

  test('only the kernel holds a file with probes', { skip: needsProbes }, () => {
    const program = build('probed', MiB);
    recordJob(`[ -z "$(find /proc/$PPID/fd -lname ${program})" ]; ! grep ${program} /proc/$PPID/maps`, {
      options: ['--probe', `probed@${program}`],
    });
  });

  test('copies stay within their budget, and the rest keeps its names', () => {
    const names = ['one', 'two', 'three'];
    const steps = names.map((name) => `cp ${build(name, 50 * MiB)} $D/p; $D/p spin 0.2; rm $D/p`);
    const copied = `find -L /proc/$PPID/fd -maxdepth 1 -type f -links 0 -printf '%s\\n' | awk '{n += $1} END {print n}'`;
    const file = recordJob(`${steps.join('\n')}; ${soon(`[ $(${copied}) -le ${128 * MiB} ]`)}`);
    const { rows, warnings } = report(file, 'symbols');
    assert.deepEqual(rows.slice(0, 3).map((row) => row.symbol).sort(), names.sort());
    assert.match(warnings.join(), /names but no lines/);
  });
});
