// An output that fails, or is misnamed, destroys nothing.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { start, until } from './background.mjs';
import { compile, needsSampling, ok, record, report, run, scratchPath, sonde, sondeOk, sondePath } from './support.mjs';

const behave = compile('behave.c');
const contents = (folder) =>
  Object.fromEntries(fs.readdirSync(folder).map((name) => [name, fs.readFileSync(path.join(folder, name), 'latin1')]));

function folderWith(files) {
  const folder = scratchPath('folder');
  fs.mkdirSync(folder);
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text, 'latin1');
  return folder;
}

// Runs a shell line in `folder`, where "$0" is sonde, and checks that it fails and changes nothing.
function assertHarmless(folder, line, status, message) {
  const earlier = contents(folder);
  const result = run('sh', ['-c', line, sondePath], { cwd: folder });
  assert.equal(result.status, status, `${line}\n${result.stderr}`);
  assert.match(result.stderr, message, line);
  assert.deepEqual(contents(folder), earlier, line);
}

describe('outputs', { skip: needsSampling }, () => {
  const job = scratchPath('job');
  let recording, bytes;
  before(() => {
    recording = record(['--', behave, 'spin', '0.05']).file;
    bytes = fs.readFileSync(recording, 'latin1');
    for (const rank of ['0', '1'])
      sondeOk(['record', '-o', job, '--', behave, 'spin', '0.05'], { env: { PMI_RANK: rank, PMI_SIZE: '2' } });
  });

  test('a failed write leaves the old file, and no new one', () => {
    const folder = folderWith({ text: 'mine', 'run.sonde': bytes });
    const commands = [`export ${recording} --to html -o OUT`, `merge ${job} -o OUT`, `opreport archive:${recording} -o OUT`];
    for (const command of [...commands, 'record -o OUT -- true', 'stat -o OUT -- true'])
      for (const output of ['text', 'run.sonde', 'new'])
        assertHarmless(folder, `trap '' XFSZ; ulimit -f 0; "$0" ${command.replace('OUT', output)}`, 1, /too large/);
  });

  test('an export that is killed leaves the old file', () => {
    const folder = folderWith({ page: 'mine' });
    const words = ['--fsize=100', '--core=0', sondePath, 'export', recording, '--to', 'html', '-o', 'page'];
    assert.equal(run('prlimit', words, { cwd: folder }).signal, 'SIGXFSZ');
    assert.equal(contents(folder).page, 'mine');
  });

  const runners = ['record -o OUT --', 'stat -o OUT --', 'ocount -e task-clock -f OUT'];

  test('a mistyped command costs no earlier output', () => {
    for (const runner of runners) assertHarmless(folderWith({ OUT: 'mine' }), `"$0" ${runner} ./none`, 127, /cannot run/);
  });

  test("nothing replaces a rank's file", () => {
    const readers = ['merge . -o OUT', `merge ${recording} -o OUT`, `export ${recording} --to folded -o OUT`];
    for (const command of [...readers, ...runners.map((runner) => `${runner} true`)])
      assertHarmless(job, `"$0" ${command.replace('OUT', 'rank-1.sonde')}`, 2, /rank's file/);
  });

  test('no export replaces its input', () => {
    const folder = folderWith({ 'a.sonde': bytes, 'a.sonde.old': bytes });
    for (const input of ['a.sonde', '- <a.sonde', '.', 'a.sonde.old'])
      assertHarmless(folder, `"$0" export ${input} --to folded -o a.sonde`, 2, /the input/);
    assertHarmless(folder, '"$0" opreport archive:a.sonde -o a.sonde', 2, /the input/);
    const cwd = folderWith({});
    sondeOk(['record', '--', 'true'], { cwd });
    assert.equal(sonde(['export', '--to', 'folded', '-o', 'sonde-runs/latest'], { cwd }).status, 2);
  });

  const byInterval = ['stat -I 10 -o OUT --', 'ocount -e task-clock -i 100 -f OUT'];
  const inShell = (cwd, line) => ok('sh', ['-c', `"$0" ${line}`, sondePath], { cwd }).stdout;

  test('a file that the command is given stays until it ends, and is kept', () => {
    const quick = ['cat ./OUT', 'cat <OUT', 'dd if=OUT'].flatMap((command) => runners.map((runner) => `${runner} ${command}`));
    for (const line of [...quick, ...byInterval.map((runner) => `${runner} sh -c 'sleep 0.3; cat<OUT'`)]) {
      const cwd = folderWith({ OUT: 'data' });
      assert.equal(inShell(cwd, line), 'data', line);
      assert.deepEqual(Object.keys(contents(cwd)), ['OUT', 'OUT.old'], line);
      assert.equal(contents(cwd)['OUT.old'], 'data', line);
    }
  });

  test('an output that is named like a word of the command can be made again and again', () => {
    const formats = ['--format csv', '--format json', '--per-thread', '-r 2'].map((option) => `stat ${option} -o OUT --`);
    const cwd = folderWith({});
    for (const runner of [...runners.slice(1), ...formats, ...byInterval, runners[1]]) {
      inShell(cwd, `${runner} true OUT`);
      assert.deepEqual(Object.keys(contents(cwd)), ['OUT'], runner);
      assert.match(contents(cwd).OUT, /task-clock/, runner);
    }
  });

  test('a file is kept even where its name can take no further .old', () => {
    const name = 'n'.repeat(250);
    const cwd = folderWith({ [name]: 'second', [`${name}.old`]: 'first' });
    inShell(cwd, `stat -o ${name} -- cat ${name}`);
    assert.deepEqual(Object.values(contents(cwd)).filter((text) => text.length < 10).sort(), ['first', 'second']);
  });

  test("an output may have the name of a program on the PATH, or be the command's own stderr", () => {
    const cwd = folderWith({ true: 'counts', log: 'earlier\n' });
    sondeOk(['stat', '-o', 'true', '--', 'true'], { cwd });
    run('sh', ['-c', '"$0" stat -o /dev/stderr -- echo /dev/stderr 2>>log', sondePath], { cwd });
    assert.match(contents(cwd).log, /^earlier\n.*task-clock/s);
  });

  test('a file that the command finds for itself stays until it ends', () => {
    for (const runner of runners) {
      const cwd = folderWith({ OUT: 'data' });
      assert.equal(sondeOk([...runner.split(' '), 'sh', '-c', 'cat O?T'], { cwd }).stdout, 'data');
      assert.notEqual(contents(cwd).OUT, 'data');
    }
  });

  test('a command may read the recording that it replaces', () => {
    const cwd = folderWith({ 'a.sonde': bytes });
    sondeOk(['record', '-o', 'a.sonde', '--', 'cmp', 'a.sonde', recording], { cwd });
    assert.deepEqual(Object.keys(contents(cwd)), ['a.sonde', 'a.sonde.old']);
    assert.equal(contents(cwd)['a.sonde.old'], bytes);
    assert.equal(report(path.join(cwd, 'a.sonde'), 'symbols').lost, 0);
  });

  test('a file that was set aside outlasts later recordings', () => {
    const cwd = folderWith({ notes: 'mine' });
    for (let i = 0; i < 3; i++) sondeOk(['record', '-o', 'notes', '--', 'true'], { cwd });
    assert.deepEqual(Object.keys(contents(cwd)), ['notes', 'notes.old', 'notes.old.old']);
    assert.equal(contents(cwd)['notes.old.old'], 'mine');
  });

  test("stat's intervals can be read while it runs", async () => {
    const file = scratchPath('counts');
    const counting = start(sondePath, ['stat', '-I', '10', '-o', file, '--', 'cat']);
    await until(() => fs.existsSync(file) && /task-clock/.test(fs.readFileSync(file, 'utf8')));
    counting.child.stdin.end();
    assert.equal((await counting.done).status, 0);
  });
});
