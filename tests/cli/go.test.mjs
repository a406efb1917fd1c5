// Stripped Go programs, from Debian's release and a new one.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { assertCallers, assertLine, assertShares, needsX86, programFile } from './language_support.mjs';
import { needsProbes } from './probes_support.mjs';
import { assertNear, buildDir, folded, needs, needsSampling, ok, record, report, scratchPath, share } from './support.mjs';

// SONDE_GO_ROOTS names others to try, with colons between them.
const others = process.env.SONDE_GO_ROOTS?.split(':').map((name) => ({ name, go: path.join(name, 'bin/go'), mode: 'exe' }));
const releases = others ?? [
  { name: '1.19', go: '/usr/lib/go-1.19/bin/go', mode: 'exe' },
  { name: '1.26', go: path.join(buildDir, 'runtimes/go-1.26/bin/go'), mode: 'pie' },
];

function build({ go, mode }) {
  const program = scratchPath('shares');
  const env = { CC: 'gcc', CGO_ENABLED: '1', GOCACHE: path.join(buildDir, 'runtimes/go-cache') };
  const flags = [`-buildmode=${mode}`, '-buildvcs=false', '-ldflags=-s -w'];
  ok(go, ['build', ...flags, '-o', program], { cwd: programFile('go'), env });
  return program;
}

for (const release of releases)
  describe(`Go ${release.name}`, { skip: needsSampling || needs(release.go) }, () => {
    const program = build(release);

    test("the scheduler's idle threads are no finding, and a blocked call is the program's", { skip: needsX86 }, () => {
      const { findings } = report(record(['--', program], { env: { WHAT: 'naps' } }).file, 'summary');
      const blocked = findings.filter(({ kind }) => kind === 'blocked');
      assert.match(blocked.map(({ message }) => message).join('\n'), /^Thread .* is blocked for 0\.3\d s in main\.naps.*$/);
    });

    test('stacks cross cgo and the system stack, with lines and inlined calls', { skip: needsX86 }, () => {
      // A collection stops the thread several times. The thread's clock counts that scheduling, which
      // is no goroutine's work, so collections are made rare.
      const { file, stderr } = record(['-F', '2000', '--', program], { env: { WHAT: 'shares', GOGC: '2000' } });
      const all = folded(file);
      const stacks = all.filter(({ frames }) => frames.includes('main.shares'));
      assertShares(stacks, stderr, 'main.');
      assertCallers(all, {
        'main.shares': 'runtime.goexit;runtime.main;main.main',
        'main.inlined': 'main.shares;main.inGo|main.calledBack',
        'main._Cfunc_c_entry': 'main.shares;main.(long|short)InC',
        'main.calledBack': 'main.throughC;main._Cfunc_c_calls_back;runtime.cgocall;.*cgocallback.*',
        'runtime.(*mheap).allocSpan': 'runtime.[^;]+',
        'runtime.(*mheap).alloc.func1': 'runtime.\\(\\*mheap\\).alloc(;runtime.systemstack)?',
      });
      const inC = stacks.filter(({ frames }) => frames.includes('main.longInC'));
      assert.ok(share(inC, ({ frames }) => frames.includes('runtime.asmcgocall')) > 95);
      assertLine(file, 'main.inlined', 'go/shares.go');
    });

    // Long calls are read, short ones are taken at a breakpoint, and the briefest are too many for it.
    for (const [turn, leastWhole] of [[400e6, 75], [2e6, 75], [20e3, 0]])
      test(`calls of ${turn} ns into C without frame pointers get their own callers or none`, { skip: needsX86 }, () => {
        const { file, stderr } = record(['--', program], { env: { WHAT: 'turns', TURN: `${turn}` } });
        assert.equal(/Go calls C too often/.test(stderr), !leastWhole);
        const stacks = folded(file);
        const has = (pattern) => ({ frames }) => frames.some((name) => pattern.test(name));
        const [computing, polling] = [/^main.computing/, /^main.polling/].map((name) => stacks.filter(has(name)));
        // The C code is stripped. Only `computing` calls its hottest function, and only `polling` polls.
        const leaf = report(file, 'symbols').rows[0].symbol;
        assert.match(leaf, /shares\+0x/);
        assert.deepEqual(computing.filter(has(/sched_getscheduler/)), []);
        assert.deepEqual(polling.filter(({ frames }) => frames.includes(leaf)), []);
        assert.ok(share(stacks, has(/^runtime.asmcgocall/)) > 70);
        assert.ok(share(stacks, has(/^main.turns/)) >= leastWhole);
        if (!leastWhole) return;
        assertNear(share([...computing, ...polling], has(/^main.polling/)), 33, 8, 'polling');
      });

    test('a call into C keeps its callers after a callback, and lends them to no call in that', { skip: needsX86 }, () => {
      const stacks = folded(record(['--', program], { env: { WHAT: 'nested' } }).file);
      const outer = stacks.filter(({ frames }) => frames.includes('main.nested') && !frames.includes('main.pollsFromC'));
      assert.ok(share(stacks, (stack) => outer.includes(stack)) > 55);
      assert.deepEqual(outer.filter(({ frames }) => frames.join().includes('sched_getscheduler')), []);
    });

    test('the panic of a nil pointer has the function that faulted as its caller', { skip: needsX86 }, () => {
      const stacks = folded(record(['--', program], { env: { WHAT: 'faults' } }).file);
      const panicking = stacks.filter(({ frames }) => frames.includes('runtime.sigpanic') && !frames.includes('runtime.systemstack'));
      assert.ok(share(panicking, ({ frames }) => /main.fault;runtime.sigpanic/.test(frames.join(';'))) > 90);
    });

    test('every call pairs, though stacks move and goroutines change threads', { skip: needsProbes }, () => {
      const probes = ['--probe', 'main.descend', '--probe', 'main.request'];
      const { file } = record([...probes, '--', program], { env: { WHAT: 'calls' } });
      const { rows } = report(file, 'spans');
      const [descend, request] = ['main.descend', 'main.request'].map((name) => rows.find((row) => row.name === name));
      assert.deepEqual([descend.count, descend.unfinished, request.count, request.unfinished], [2000, 3, 21, 0]);
      assert.ok(descend.min_ns >= 5e6, 'each call holds the sleep of its own goroutine');
      assert.equal(descend.self_ns + request.self_ns, request.total_ns);
    });

    test('a table of an unknown format gives a note, and no Go names', () => {
      const bytes = fs.readFileSync(program);
      const header = /[\xf0\xf1]\xff\xff\xff\0\0[^\0][\b]/g;
      for (const { index } of bytes.toString('latin1').matchAll(header)) bytes[index] = 0xe0;
      const future = scratchPath('future');
      // The program would refuse its own table, so it is left to end in the runtime's start.
      fs.writeFileSync(future, bytes, { mode: 0o755 });
      const { file, stderr } = record(['-F', '10000', '--', 'sh', '-c', 'for i in 1 2 3 4 5 6; do "$0"; done 2>&-; true', future]);
      assert.match(stderr, /future was built by a Go that sonde does not know/);
      assert.equal(share(folded(file), ({ frames }) => frames.some((name) => name.startsWith('runtime.'))), 0);
    });
  });
