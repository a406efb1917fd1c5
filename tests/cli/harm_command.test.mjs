// Under every command that runs one, a command inherits and ends as it does alone.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { start, until } from './background.mjs';
import { compile, needs, needsSampling, ok, report, run, scratchPath, sondePath } from './support.mjs';

const inherited = compile('inherited.c');
const wrappers = {
  record: () => [sondePath, 'record', '-q', '-o', scratchPath('run.sonde'), '--'],
  stat: () => [sondePath, 'stat', '-o', scratchPath('counts'), '--'],
  top: () => [sondePath, 'top', '--'],
  operf: () => [sondePath, 'operf', '-d', scratchPath('session')],
  ocount: () => [sondePath, 'ocount', '-e', 'task-clock', '-f', scratchPath('counts')],
};

// What `inherited` finds when it is started, in an unusual state, through `words`.
function stateThrough(words, redirections = '') {
  const file = scratchPath('state');
  const script = `exec ${inherited} set "$@" ${inherited} show 7</dev/null 9>>${file} ${redirections}`;
  run('sh', ['-c', script, 'sh', ...words]);
  return fs.readFileSync(file, 'utf8');
}

// The kernel function in which a process sleeps.
const waitOf = (pid) => fs.readFileSync(`/proc/${pid}/wchan`, 'utf8');

for (const [name, wrapper] of Object.entries(wrappers))
  describe(name, { skip: needsSampling }, () => {
    test('the command inherits what it would alone', () => {
      for (const redirections of ['', '<&- >&- 2>&-']) {
        const alone = stateThrough([], redirections);
        assert.match(alone, /Umask:\t0027/);
        assert.equal(stateThrough(wrapper(), redirections), alone);
      }
    });

    test('the command has the terminal, in the foreground', { skip: needs('script') }, () => {
      const job = `sh -c 'test -t 0 -a -t 1 -a -t 2 && set -- $(cat /proc/$$/stat) && exit $((42 + $5 - $8))'`;
      assert.equal(run('script', ['-qec', `${wrapper().join(' ')} ${job}`, '/dev/null']).status, 42);
    });

    test("sonde dies of the command's signal, and of no mere status", () => {
      const end = (script) => run('env', [...wrapper(), 'sh', '-c', `ulimit -c 0; ${script}`]);
      for (const signal of ['INT', 'KILL', 'PIPE', 'SEGV']) assert.equal(end(`kill -${signal} $$`).signal, `SIG${signal}`);
      assert.equal(end('exit 130').status, 130);
    });

    test('Ctrl-C stops a shell loop', async () => {
      const loop = start('bash', ['-c', 'for i in 1 2; do "$@" sh -c "echo started; exec sleep 5"; done', 'bash', ...wrapper()]);
      await loop.firstLine();
      process.kill(-loop.pid, 'SIGINT');
      const { signal, stdout } = await loop.done;
      assert.deepEqual([signal, stdout.match(/^started/gm).length], ['SIGINT', 1]);
    });

    test('pipes end when the command closes them', async () => {
      const go = scratchPath('go');
      const script = `exec <&- >&- 3>&-; until [ -e ${go} ]; do sleep 0.02; done`;
      const job = start('env', [...wrapper(), 'sh', '-c', script], { stdio: Array(4).fill('pipe') });
      const open = new Set(name === 'top' ? [0, 3] : [0, 1, 3]);
      for (const fd of open) job.child.stdio[fd].on('close', () => open.delete(fd));
      job.child.stdio[3].resume();
      job.child.stdin.on('error', () => {});
      try {
        await until(() => {
          job.child.stdin.write('x');
          return open.size === 0;
        });
      } finally {
        fs.writeFileSync(go, '');
      }
      assert.equal((await job.done).status, 0);
    });
  });

describe('waits and repeats', { skip: needsSampling }, () => {
  const makePipe = () => {
    const pipe = scratchPath('pipe');
    ok('mkfifo', [pipe]);
    return pipe;
  };

  test('every repeat of stat inherits the same', () => {
    assert.equal(stateThrough([sondePath, 'stat', '-r', '3', '--']), stateThrough([]).repeat(3));
  });

  for (const command of ['record', 'stat'])
    test(`a signal ends ${command}'s wait for a pipe's reader`, async () => {
      const job = start(sondePath, [command, '-o', makePipe(), '--', 'true']);
      await until(() => /partner|fifo/.test(waitOf(job.pid)));
      job.child.kill('SIGINT');
      assert.equal((await job.done).signal, 'SIGINT');
    });

  for (const words of [['record'], ['stat', '-I', '10'], ['top', '-I', '0.05']])
    test(`a signal ends ${words[0]}'s wait on a full pipe, and reaches the command`, async () => {
      const pipe = makePipe();
      const idleReader = fs.openSync(pipe, 'r+');
      const output = words[0] === 'top' ? [] : ['-o', pipe];
      const job = start('sh', ['-c', `exec "$@" >${pipe}`, 'sh', sondePath, ...words, ...output, '--', 'yes']);
      await until(() => /pipe_write/.test(waitOf(job.pid)));
      job.child.kill('SIGTERM');
      assert.equal((await job.done).signal, 'SIGTERM');
      fs.closeSync(idleReader);
    });

  test('messages do not land in the recording when stderr is closed', () => {
    const file = scratchPath('run.sonde');
    ok('sh', ['-c', 'exec "$@" <&- >&- 2>&-', 'sh', sondePath, 'record', '-o', file, '--', 'true']);
    assert.doesNotMatch(fs.readFileSync(file, 'latin1'), /sonde: /);
    assert.equal(report(file, 'symbols').lost, 0);
  });
});
