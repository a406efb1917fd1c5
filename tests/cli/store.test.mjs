// Folders of ranks, merge, info, and the files that commands create.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  buildDir, folded, needsRoot, ok, report, root, scratchPath, sonde, sondeOk, sondePath,
} from './support.mjs';

const SAMPLES = 5000;
const NOBODY = 65534;

function makeRun(ranks, job = 'job', samples = SAMPLES) {
  const run = scratchPath('job');
  ok(path.join(buildDir, 'tests/make_run'), [run, `${ranks}`, `${samples}`, job]);
  return run;
}

const rank = (job, number) => path.join(job, `rank-${number}.sonde`);
const info = (input, options) =>
  JSON.parse(sondeOk(['info', input, '--format', 'json'], options).stdout);

function merge(...inputs) {
  const file = scratchPath('merged.sonde');
  sondeOk(['merge', ...inputs, '-o', file]);
  return file;
}

test('a folder is the sum of its ranks, with few descriptors', () => {
  const job = makeRun(70, 'job', 100);
  const limited = ['-c', 'ulimit -n 30; exec "$0" "$@"', sondePath, 'info', job, '-f', 'json'];
  const { rows, events, warnings } = JSON.parse(ok('sh', limited).stdout);
  assert.deepEqual(rows.map((row) => row.rank), [...Array(70).keys()]);
  assert.deepEqual([events[0].samples, events[0].total, warnings], [7000, 7000e6, []]);
  assert.deepEqual(folded(job, '--rank', '69'), folded(rank(job, 69)));
  // The two nodes' clocks are a second apart, and all ranks began at the same real time.
  assert.equal(report(job, 'images', '--time', '0,0.01').events[0].samples, 70 * 40);
});

test('merging in stages gives what the folder gives', () => {
  const job = makeRun(3);
  const part = merge(rank(job, 0), rank(job, 1));
  assert.match(info(part).warnings[0], /^rank 2 is missing/);
  const whole = merge(part, rank(job, 2));
  assert.deepEqual(info(whole), info(job));
  assert.deepEqual(folded(whole), folded(job));
});

test('files that are missing, cut off, doubled or foreign are named', () => {
  const job = makeRun(6);
  fs.renameSync(rank(job, 1), `${rank(job, 1)}.old`);
  fs.truncateSync(rank(job, 2), fs.statSync(rank(job, 2)).size - 100);
  fs.copyFileSync(rank(job, 3), path.join(job, 'copy.sonde'));
  fs.copyFileSync(rank(makeRun(6, 'other'), 4), rank(job, 4));
  fs.truncateSync(rank(job, 5), 0);
  fs.writeFileSync(path.join(job, 'job.log'), 'done\n');
  const { warnings, events } = report(job, 'symbols');
  assert.equal(events[0].samples, 2 * SAMPLES + 4096);
  const expected = [
    /^ranks 1, 4-5 are missing/,
    /unreadable: rank-5.sonde \(the file is empty\)$/,
    /another run: rank-4.sonde$/,
    /duplicate.*: copy.sonde$/,
    /^cut off.*: rank-2.sonde$/,
  ];
  for (const pattern of expected) assert.ok(warnings.some((text) => pattern.test(text)), `${pattern}`);
});

test('a smaller job in a used folder is the run', () => {
  const job = makeRun(8, 'earlier');
  fs.cpSync(makeRun(2, 'later'), job, { recursive: true });
  assert.deepEqual(info(job).rows.map((row) => row.job), ['later', 'later']);
});

test('a folder without a run says what it holds', () => {
  const folder = scratchPath('runs');
  fs.mkdirSync(folder);
  assert.match(sonde(['report', folder]).stderr, /holds no recordings/);
  for (const name of ['a.sonde', 'b.sonde']) fs.renameSync(makeRun(0), path.join(folder, name));
  assert.match(sonde(['report', folder]).stderr, /separate recordings.*a\.sonde/);
});

test('a recording goes through a pipe', () => {
  const file = makeRun(0);
  const piped = ok('sh', ['-c', '"$0" merge "$1" -o - | "$0" info - -f json', sondePath, file]);
  assert.deepEqual(JSON.parse(piped.stdout), info(file));
});

test('a recording of format version 1 reads as it did when it was made', () => {
  const file = path.join(root, 'tests/data/recordings/v1.sonde');
  const { stdout } = sondeOk(['export', file, '--to', 'folded', '-o', '-']);
  assert.equal(stdout, fs.readFileSync(file.replace(/sonde$/, 'folded'), 'utf8'));
  const { rows, contents } = info(file);
  assert.ok(rows[0].complete && contents.source_lines > 0 && contents.kept_functions > 0);
});

test('a recording is private and never overwritten', () => {
  const file = merge(makeRun(0));
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  const before = fs.readFileSync(file);
  sondeOk(['export', makeRun(0), '--to', 'folded', '-o', file]);
  assert.deepEqual(fs.readFileSync(`${file}.old`), before);
  sondeOk(['merge', `${file}.old`, '-o', '/dev/null']);
  assert.ok(fs.statSync('/dev/null').isCharacterDevice());
});

test("root follows no other user's link, and gives files to sudo's caller", { skip: needsRoot }, () => {
  const [input, target, link] = [makeRun(0), scratchPath('target'), scratchPath('link')];
  fs.mkdirSync(target);
  fs.symlinkSync(target, link);
  fs.lchownSync(link, NOBODY, NOBODY);
  const words = ['merge', input, '-o', path.join(link, 'out')];
  assert.match(sonde(words).stderr, /link that belongs to another user/);
  assert.deepEqual(fs.readdirSync(target), []);
  sondeOk(words, { env: { SUDO_UID: `${NOBODY}`, SUDO_GID: `${NOBODY}` } });
  assert.equal(fs.statSync(path.join(target, 'out')).uid, NOBODY);
});

test('the completions and the manual page know the options', () => {
  const complete = (...words) =>
    ok('bash', [
      '-c',
      'source <("$0" completions bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));' +
        '_sonde sonde "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"',
      sondePath, 'sonde', ...words,
    ]).stdout.trim();
  assert.equal(complete('mer'), 'merge');
  assert.equal(complete('report', '--form'), '--format');
  assert.equal(complete('report', '--format', 'j'), 'json');
  assert.match(sondeOk(['manual']).stdout, /\.SS sonde merge[^]*\\-\\-output FILE/);
});
