// stat, top, list and doctor, against the program's own clocks and against perf stat.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { start, until } from './background.mjs';
import {
  assertNear,
  compile,
  needs,
  needsRoot,
  needsSampling,
  ok,
  ordinaryUser,
  run,
  scratchPath,
  sonde,
  sondeOk,
  sondePath,
} from './support.mjs';

const shares = compile('known_shares.c');
const behave = compile('behave.c');

function stat(...args) {
  const file = scratchPath('stat.json');
  sondeOk(['stat', '--format', 'json', '-o', file, ...args]);
  return JSON.parse(fs.readFileSync(file, 'utf8'));
}

const sum = (rows, event) =>
  rows.filter((row) => row.event === event).reduce((total, row) => total + row.count, 0);

describe('stat', { skip: needsSampling }, () => {
  test('agrees with perf stat on one run', { skip: needs('perf') || needsRoot }, () => {
    const file = scratchPath('perf.csv');
    const events = 'task-clock,page-faults';
    const { rows } = stat('-e', events, '--', 'perf', 'stat', '-x,', '-o', file, '-e', events, shares);
    const alone = stat('-e', events, '--', 'perf', 'stat', '-x,', '-o', '/dev/null', '-e', events, 'true');
    const ofPerf = (event) => parseFloat(fs.readFileSync(file, 'utf8').match(RegExp(`.*,${event},`))[0]);
    const net = (event) => sum(rows, event) - sum(alone.rows, event);
    assertNear(net('page-faults'), ofPerf('page-faults'), 120, 'faults');
    assertNear(net('task-clock') / 1e6, ofPerf('task-clock'), 40, 'milliseconds');
  });

  test('gives each thread its own counts', () => {
    const { rows } = stat('--per-thread', '-e', 'task-clock,page-faults', '--', shares);
    const clocks = rows.filter((row) => row.event === 'task-clock').sort((a, b) => a.count - b.count);
    assert.equal(clocks.length, 3);
    [0.1, 0.3, 0.6].forEach((seconds, i) => assertNear(clocks[i].count / 1e9, seconds, 0.02 + seconds / 6));
    const faults = rows.filter((row) => row.event === 'page-faults');
    for (const row of faults) assertNear(row.count, row.tid === clocks[2].tid ? 5100 : 50, 100);
    assert.equal(clocks[0].comm, 'known_shares');
  });

  test('intervals and CPUs add up to the whole', () => {
    const { rows } = stat('-I', '100', '--per-cpu', '-e', 'page-faults', '--', shares);
    assertNear(sum(rows, 'page-faults'), 5150, 150);
    assert.ok(new Set(rows.map((row) => row.time_s)).size >= 5);
    const csv = sondeOk(['stat', '-I', '50', '-f', 'csv', '-e', 'faults', '--', 'sleep', '0.2']).stdout;
    assert.equal(csv.match(/^time_s,/gm).length, 1);
  });

  test('repeats give a mean and a spread, and every run the same signal state', () => {
    const marks = scratchPath('marks');
    const script = `grep -E '^Sig(Blk|Ign)' /proc/self/status | xargs >> ${marks}; ${behave} spin 0.05`;
    const { rows, run: whole } = stat('-r', '3', '-e', 'task-clock', '--', 'sh', '-c', script);
    const lines = fs.readFileSync(marks, 'utf8').trim().split('\n');
    assert.deepEqual([whole.repeats, lines.length, new Set(lines).size], [3, 3, 1]);
    assertNear(rows[0].count / 1e6, 65, 20);
    assert.ok(rows[0].spread_percent > 0);
  });

  test('shows the fraction of a mean of few events', () => {
    const once = ['sh', '-c', 'test -e "$0" || { : > "$0"; sleep 0.01; }', scratchPath('mark')];
    const [, mean] = sondeOk(['stat', '-r', '50', '-e', 'context-switches', '--', ...once]).stderr.match(/^context-switches +(\S+)/m);
    assert.ok(Number(mean) > 0, mean);
  });

  test("keeps the command's output and status", () => {
    const { status, stdout, stderr } = sonde(['stat', '--', 'sh', '-c', 'echo hi; exit 4']);
    assert.deepEqual([status, stdout], [4, 'hi\n']);
    assert.match(stderr, /task-clock.*CPUs busy/);
  });

  test('does not call a count zero when this user cannot see it', () => {
    const user = ordinaryUser();
    const [program, ...words] = [...user.prefix, user.sonde, 'stat', '-f', 'json', '-e', 'cs:u'];
    assert.equal(JSON.parse(ok(program, [...words, 'sleep', '0.01']).stdout).rows[0].count, null);
  });
});

describe('top', { skip: needsSampling }, () => {
  test('prints tables when there is no terminal', () => {
    const { stdout } = sondeOk(['top', '-I', '0.2', '-e', 'cpu-clock,faults', '--', behave, 'spin', '0.3']);
    assert.match(stdout, /cpu-clock +faults\n.*\n.* busy_work\n/);
    assert.ok(!stdout.includes('\x1b'));
  });

  for (const end of ['q', 'C-c', 'SIGTERM', 'SIGQUIT'])
    test(`shows a live table, and restores the terminal after ${end}`, { skip: needs('tmux') }, async () => {
      const server = start(behave, ['serve']);
      const [socket, pidFile, modes] = ['tmux', 'pid', 'modes'].map(scratchPath);
      const tmux = (...args) => run('tmux', ['-S', socket, '-f', '/dev/null', ...args]).stdout;
      const top = `ulimit -c 0; echo $$ > ${pidFile}; exec ${sondePath} top -I 0.1 -p ${server.pid}`;
      const script = `trap : INT; stty -g > ${modes}; sh -c '${top}'; stty -g >> ${modes}; echo over; read x`;
      try {
        tmux('new-session', '-d', '-x', '100', '-y', '20', 'sh', '-c', script);
        await until(() => /behave +serve/.test(tmux('capture-pane', '-p')));
        tmux('send-keys', 'i');
        await until(() => /% +image\n/.test(tmux('capture-pane', '-p')));
        if (end.startsWith('SIG')) process.kill(Number(fs.readFileSync(pidFile, 'utf8')), end);
        else tmux('send-keys', end);
        await until(() => tmux('capture-pane', '-p').includes('over'));
        const [before, after] = fs.readFileSync(modes, 'utf8').split('\n');
        assert.equal(after, before);
        assert.equal(tmux('display', '-p', '#{alternate_on} #{cursor_flag} #{wrap_flag}'), '0 1 1\n');
      } finally {
        tmux('kill-server');
        server.child.stdin.end();
      }
    });
});

describe('this machine', { skip: needsSampling }, () => {
  test('every software event that list shows can be counted', () => {
    const { rows } = JSON.parse(sondeOk(['list', '--format', 'json']).stdout);
    const names = rows.filter((row) => row.kind === 'software').map((row) => row.name);
    assert.ok(names.includes('cpu-clock'));
    assert.deepEqual(stat('-e', names.join(), '--', 'true').rows.map((row) => row.event), names);
  });

  test('doctor tells an ordinary user what mends each lack', () => {
    const user = ordinaryUser();
    const [program, ...words] = [...user.prefix, user.sonde, 'doctor', '--format', 'json'];
    const { rows } = JSON.parse(run(program, words).stdout);
    const level = Number(fs.readFileSync('/proc/sys/kernel/perf_event_paranoid', 'utf8'));
    const works = (check) => rows.find((row) => row.check === check).ok;
    assert.deepEqual([works('your programs'), works('kernel time')], [level <= 2, level <= 1]);
    for (const row of rows) assert.equal(row.remedy === null, row.ok, row.check);
  });
});
