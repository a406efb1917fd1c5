// Files that the perf on this machine writes, against perf's own reading of them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import test from 'node:test';
import { assertNear, compile, folded, needs, needsRoot, needsSampling, ok, report, root, scratch, scratchPath,
  share, sonde, sondeOk } from './support.mjs';

const skip = needs('perf') || needsSampling;
const target = skip || compile('import_target.c', { flags: ['-g', '-fno-omit-frame-pointer'] });
const perf = (args, options) => ok('perf', args, { env: { HOME: scratch }, ...options });
const twoEvents = ['-e', 'cpu-clock/period=1000000/u', '-e', 'page-faults/period=10/u'];

function perfRecord(args, command = [target]) {
  const file = scratchPath('perf.data');
  perf(['record', '-q', '-N', '--no-bpf-event', '-o', file, ...args, '--', ...command]);
  return file;
}

function save(name, contents) {
  const file = scratchPath(name);
  fs.writeFileSync(file, contents);
  return file;
}

const script = (file, ...args) => save('script.txt', perf(['script', '-i', file, ...args]).stdout);

// Counts by "event image symbol".
function perfCounts(file) {
  const counts = new Map();
  const { stdout } = perf(['script', '-i', file, '-G', '-F', 'event,ip,sym,dso']);
  for (const [, event, symbol, image] of stdout.matchAll(/^\s*(\S+): +\w+ (.*) \((.*)\)$/gm)) {
    const key = `${event} ${path.basename(image)} ${symbol}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

function assertSameAsPerf(input, file) {
  const counts = perfCounts(file);
  const { events, rows } = report(input, 'symbols');
  const sum = (numbers) => [...numbers].reduce((total, number) => total + number, 0);
  assert.equal(sum(events.map((event) => event.samples)), sum(counts.values()));
  const own = rows.filter((row) => ['heavy', 'light'].includes(row.symbol));
  assert.equal(own.length, 2);
  for (const row of own)
    events.forEach(({ name }, column) =>
      assert.equal(row.samples[column], counts.get(`${name} ${row.image} ${row.symbol}`) ?? 0),
    );
}

const plain = skip || perfRecord(['-g', ...twoEvents]);

for (const [name, args] of Object.entries({
  'two events': twoEvents,
  compression: ['-z', '-m', '8', '-g', ...twoEvents],
  'leader sampling': ['-e', '{cpu-clock,page-faults}:Su', '-c', '500000', '--no-inherit'],
  'data addresses and a clock': ['-d', '-k', 'mono', '--sample-cpu', '--switch-events', ...twoEvents],
  'no times': ['--no-timestamp', '-e', 'cpu-clock:u', '--per-thread'],
}))
  test(`perf.data with ${name} counts as perf does`, { skip }, () => {
    const file = perfRecord(args);
    assertSameAsPerf(file, file);
  });

test('samples of uneven weight compare as they do in a recording', { skip }, () => {
  const files = [1, 2].map(() => perfRecord(['-e', 'page-faults:u,cpu-clock:u', '-F', '4000']));
  const recordings = files.map((file) => (sondeOk(['merge', file, '-o', `${file}.sonde`]), `${file}.sonde`));
  const changes = (inputs) =>
    JSON.parse(sondeOk(['diff', ...inputs, '-f', 'json']).stdout).rows.map((row) => JSON.stringify(row)).sort();
  assert.deepEqual(changes(files), changes(recordings));
});

test('flat views, which skip the callers, agree with the stacks', { skip }, () => {
  const leaves = new Map();
  for (const { frames, weight } of folded(plain, '--no-inlines'))
    leaves.set(frames.at(-1), (leaves.get(frames.at(-1)) ?? 0) + weight);
  const { events, rows } = report(plain, 'symbols');
  for (const row of rows.filter((each) => each.samples[0]))
    assertNear((100 * leaves.get(row.symbol)) / events[0].total, row.percent[0], 0.01, row.symbol);
});

// Software events never take turns, so one is relabelled as cycles, and its times are then edited.
test('the times that samples read show multiplexing, and moving between CPUs does not', { skip }, () => {
  const file = perfRecord(['-e', 'cpu-clock:Su', '-c', '500000', '--no-inherit', '--running-time'],
    ['sh', '-c', `for cpu in $(seq 0 ${os.cpus().length - 1} | head -n 2); do
      taskset -pc $cpu $$; i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; done`]);
  const bytes = fs.readFileSync(file);
  const word = (at) => Number(bytes.readBigUInt64LE(at));
  const scale = () => report(save('edited.data', bytes), 'symbols').events[0].scale;
  bytes.writeUInt32LE(0, word(24));
  assertNear(scale(), 1, 0.03, 'the scale without turns');

  // A sample ends with the count, the two times, the id, and in later kernels the losses.
  const enabledFromEnd = word(word(24) + 32) & 16 ? 32 : 24;
  for (let at = word(40), end; at < word(40) + word(48); at = end) {
    end = at + bytes.readUInt16LE(at + 6);
    if (bytes.readUInt32LE(at) === 9) bytes.writeBigUInt64LE(BigInt(3 * word(end - enabledFromEnd)), end - enabledFromEnd);
  }
  assertNear(scale(), 3, 0.1, 'the scale with turns');
  assert.match(sondeOk(['report', save('edited.data', bytes)]).stdout, /was multiplexed/);
});

test('sums that skip the times agree with the samples', { skip }, () => {
  const figures = (...filter) => report(plain, 'symbols', ...filter).rows;
  assert.deepEqual(figures(), figures('--time', '0,1000'));
});

test('both kinds of perf.data come through a pipe', { skip }, () => {
  const piped = perf(['record', '-q', '-N', '--no-bpf-event', '-o', '-', ...twoEvents, target], { encoding: 'buffer' });
  const file = save('piped.data', piped.stdout);
  assertSameAsPerf(file, file);
  for (const each of [file, plain]) {
    const words = ['report', '-', '--view', 'symbols', '--format', 'json'];
    const { stdout } = sondeOk(words, { input: fs.readFileSync(each) });
    assert.deepEqual(JSON.parse(stdout).rows, report(each, 'symbols').rows);
  }
});

test('stack dumps are unwound, and so is their text', { skip }, () => {
  const file = perfRecord(['--call-graph', 'dwarf', '-e', 'cpu-clock:u', '-F', '500']);
  for (const input of [file, script(file), script(file, '-F', '+srcline')]) {
    const stacks = folded(input).filter((stack) => stack.frames.includes('heavy'));
    assert.equal(share(stacks, (stack) => stack.frames.includes('work')), 100);
    assert.ok(share(stacks, (stack) => stack.frames.at(-1) === 'churn') > 90);
    assert.ok(share(stacks, (stack) => stack.frames[0] === '[truncated]') < 10);
    assert.deepEqual(new Set(stacks.map((stack) => stack.thread)), new Set(['boss', 'pool: [2] 17']));
  }
});

test('every usual set of fields gives the same functions', { skip }, () => {
  const count = (input) => {
    const { rows } = report(input, 'symbols', '--symbol', 'heavy');
    return rows[0].samples.reduce((sum, samples) => sum + samples, 0);
  };
  const expected = count(plain);
  const sets = ['+pid', '+misc', '-period', '-time', '-time,-period', '-comm', '-event', '-tid',
    'comm,ip,sym,dso', 'ip,sym', 'comm,tid,period,ip,sym', 'comm,pid,tid,time,ip,sym,symoff'];
  for (const chains of [[], ['-G']])
    for (const args of [['--header', '--ns'], ['--show-task-events', '--show-mmap-events'],
      ...sets.map((set) => ['-F', set])]) {
      const text = script(plain, ...chains, ...args);
      assert.equal(count(text), expected, `${chains} ${args}`);
      assert.doesNotMatch(sondeOk(['report', text]).stdout, /could not be read/, `${chains} ${args}`);
    }
  assertSameAsPerf(script(plain), plain);
  const totals = (input) => report(input, 'images').events.map((event) => event.total).sort();
  assert.deepEqual(totals(script(plain)), totals(plain));
});

test('tracepoints count as samples', { skip: skip || needsRoot || needs('unshare') }, () => {
  const file = scratchPath('perf.data');
  const names = 'syscalls:sys_enter_clock_nanosleep,sched:sched_switch';
  // perf mounts tracefs if need be, and leaves it mounted.
  ok('unshare', ['-m', 'perf', 'record', '-q', '-N', '--no-bpf-event', '-o', file, '-e', names, '--', target]);
  for (const input of [file, script(file)]) {
    const { events } = report(input, 'images');
    assert.equal(events.find((event) => event.name.endsWith('nanosleep')).samples, 12);
  }
});

test('a binary that was rebuilt gives no names, unless --symfs has the old one', { skip }, () => {
  const program = compile('import_target.c', { name: 'rebuilt' });
  const file = perfRecord(['-e', 'cpu-clock:u'], [program]);
  const symfs = scratchPath('symfs');
  fs.mkdirSync(path.join(symfs, scratch), { recursive: true });
  fs.copyFileSync(program, path.join(symfs, program));
  compile('import_target.c', { name: 'rebuilt', flags: ['-O1'] });
  const names = (...args) => report(file, 'symbols', ...args).rows.map((row) => row.symbol);
  assert.ok(!names().includes('heavy'));
  assert.ok(names('--symfs', symfs).includes('heavy'));
});

const said = ({ stdout, stderr }) => (stdout + stderr).replace(/\s+/g, ' ');

test('a cut or unfinished perf.data gives what it holds, with a warning', { skip }, () => {
  const bytes = fs.readFileSync(plain);
  const dataEnd = Number(bytes.readBigUInt64LE(40) + bytes.readBigUInt64LE(48));
  const samples = (file) => report(file, 'images').events[0].samples;
  const cut = save('cut.data', bytes.subarray(0, dataEnd - 1001));
  assert.match(said(sondeOk(['report', cut])), /cut off at byte/);
  assert.match(said(sonde(['diff', plain, cut, '--fail-above', '5'])), /nothing sound .* cut off/);
  assert.ok(samples(cut) > samples(plain) / 2 && samples(cut) <= samples(plain));

  const unfinished = save('unfinished.data', Buffer.from(bytes.subarray(0, dataEnd)).fill(0, 48, 56));
  assert.match(said(sondeOk(['report', unfinished])), /did not finish/);
  assert.equal(samples(unfinished), samples(plain));
  assert.deepEqual(report(unfinished, 'images').events.map((event) => event.name),
    ['cpu-clock:u', 'page-faults:u']);
});

test('without build ids, the kernel is named only if it is this one', { skip: skip || needsRoot }, () => {
  const command = ['dd', 'if=/dev/zero', 'of=/dev/null', 'count=200000'];
  const isNamed = (input) =>
    report(input, 'symbols').rows.some((row) => row.image === '[kernel]' && row.symbol !== '[unknown]');
  const piped = perf(['record', '-q', '--no-bpf-event', '-o', '-', ...command], { encoding: 'buffer' }).stdout;
  assert.ok(isNamed(save('piped.data', piped)));
  piped.write('?', piped.indexOf(os.release()));
  assert.ok(!isNamed(save('other-release.data', piped)));

  const file = perfRecord(['-e', 'cpu-clock'], command);
  const bytes = fs.readFileSync(file);
  const cut = bytes.subarray(0, Number(bytes.readBigUInt64LE(40) + bytes.readBigUInt64LE(48)) - 100);
  fs.truncateSync(file, cut.length);
  assert.equal(isNamed(file), fs.statSync(file).birthtimeMs > 0);
  // The mapping's size, before its offset and its path.
  cut[cut.indexOf('[kernel.kallsyms]') - 16] ^= 16;
  fs.writeFileSync(file, cut);
  assert.ok(!isNamed(file));
});

test('damage anywhere ends in a report or an error', { skip }, () => {
  const bytes = fs.readFileSync(plain);
  let seed = 1;
  const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  for (let round = 0; round < 40; round++) {
    const damaged = Buffer.from(bytes);
    for (let flips = 0; flips < 8; flips++)
      damaged[random(round % 2 ? 1000 : bytes.length)] = random(256);
    const length = round % 5 ? bytes.length : random(bytes.length);
    const { status, stderr } = sonde(['report', save('damaged.data', damaged.subarray(0, length))]);
    assert.ok(status === 0 || (status === 1 && stderr.includes('damaged.data')), `${round}: ${stderr}`);
  }
});

test('what is refused is refused by name', () => {
  for (const [contents, message] of [
    [Buffer.concat([Buffer.from('2ELIFREP'), Buffer.alloc(96)]), /big-endian/],
    ['PERFILE2', /header .* cut off/],
    [Buffer.from([0x1f, 0x8b, 8, 0]), /zcat/],
    ['', /is empty/],
    ['one\ntwo\n', /line 1 is "one"/],
  ]) {
    const { status, stderr } = sonde(['report', '-'], { input: contents });
    assert.equal(status, 1);
    assert.match(stderr, message);
  }
});

const capture = (name) => path.join(root, 'tests/data/perf-script', name);

test('unreadable lines are counted, and the first is shown', () => {
  const file = capture('01-apache-two-events-fp.txt');
  const lines = fs.readFileSync(file, 'utf8').split('\n');
  lines.splice(9, 0, 'Processed 9 events and lost 1 chunks!', 'Check IO/CPU overload!');
  const noisy = save('noisy.txt', lines.join('\n'));
  assert.match(said(sondeOk(['report', noisy])), /2 lines .* line 10: Processed 9/);
  assert.deepEqual(report(noisy, 'symbols').rows, report(file, 'symbols').rows);
});

test('probe lines become the spans that the program made', () => {
  const { rows } = report(capture('05-server-probes-sched.txt'), 'spans');
  const counts = Object.fromEntries(rows.map((row) => [row.name, [row.count, row.unfinished]]));
  assert.deepEqual(counts.request, [20, 0]);
  assert.deepEqual(counts.codec_parse, [15, 5]);
  assert.deepEqual(counts.codec_fib, [75, 0]);
});
