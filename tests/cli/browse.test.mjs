// The terminal browser, by what is on the screen.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, it } from 'node:test';
import { scriptOf } from './script_text.mjs';
import { compile, needs, needsSampling, ok, record, scratchPath, sonde, sondeOk, sondePath } from './support.mjs';
import { Terminal } from './terminal.mjs';

const repeat = (count, stack) => Array(count).fill(stack);
const hostile = "evil\u001b]2;owned\u0007\u001b[2J'$(id)";
const long = `deep_${'x'.repeat(90)}_end`;
const input = scriptOf(
  [
    ...repeat(50, ['main', 'solve', 'step']),
    ...repeat(30, ['main', 'parse', 'memcpy']),
    ...repeat(10, ['main', 'parse', 'step']),
    ...repeat(6, ['main', hostile]),
    ...repeat(4, ['main', long]),
  ],
  (stack) => (stack.includes('parse') ? ['reader', 101] : ['worker', 100]),
);

async function browse(t, words, before = '') {
  const terminal = new Terminal(`${before} ${sondePath} browse ${words}; echo "ended $?"`);
  t.after(() => terminal.close());
  await terminal.shows(/Filter:/, /q quit/);
  return terminal;
}

describe('sonde browse', { skip: needs('tmux') }, () => {
  it('goes from the summary to callers, the tree and the graph, and back', async (t) => {
    const terminal = await browse(t, input);
    await terminal.shows(/^ summary/, /Filter: none\nRun /, /60 +60\.00 +app +step/);
    await terminal.press('Enter', /^ callers/, /Filter: --symbol step/, /50\.00 .* from +solve/, /10\.00 .* from +parse/);
    await terminal.press('Down Down Enter', /--symbol parse/, /30\.00 .* calls +memcpy/);
    await terminal.press('t', /^ tree/, /40\.00 .*├ parse/);
    await terminal.press('g', /40\.00 % of cpu-clock, 40\.0 ms: parse/, /^\[solve {33}\]\[parse {25}\]/m);
    await terminal.press('z Down', /^\[memcpy {52}\]\[step {14}\]$/m, /30\.00 % of cpu-clock/);
    await terminal.press('BSpace BSpace BSpace', /^ callers/, /--symbol step/);
    await terminal.press('f i', /with callees/, /100 +100\.00 +app +main/);
    await terminal.press('q', /ended 0/);
  });

  it('filters, says so, and prints the command that gives the same rows', async (t) => {
    const terminal = await browse(t, input);
    await terminal.press('t /PARS Enter F', /Filter: --focus parse\n/, /with parse: 40\.0 %/, /75\.00 .*memcpy/);
    const screen = await terminal.press('/memcpy Enter X', /--focus parse --exclude memcpy\n/);
    await terminal.press('p', /sonde report/);
    await terminal.press('u T', /Choose a thread/, /40\.00 % +thread 101 \(reader\)/);
    await terminal.press('/reader Enter Enter', /Filter: --tid 101\n/, /40 +100\.00 .*main/);
    await terminal.press('R', /this run has no ranks/);
    await terminal.press('q', /ended 0/);
    const [command] = terminal.tmux('capture-pane', '-p', '-J').split('\n');
    const env = { PATH: `${path.dirname(sondePath)}:${process.env.PATH}`, COLUMNS: '80' };
    const rows = (text) => text.match(/^ +\d+ +\d.*$/gm);
    assert.equal(rows(screen).length, 4);
    assert.deepEqual(rows(ok('sh', ['-c', command], { env }).stdout), rows(screen));
  });

  it('keeps names as text, on the screen and in the command', async (t) => {
    const terminal = await browse(t, `- --view symbols < ${input}`);
    await terminal.press('/evil Enter Enter', /6\.00 +app +evil\?\]2;owned\?\?\[2J'\$\(id\)/);
    await terminal.press('p q', /--symbol 'evil\?\]2;owned\?\?\[2J'\\''\$\(id\)'/, /ended 0/);
    assert.notEqual(terminal.ask('#{pane_title}'), 'owned');
  });

  it('follows a resize, and needs no colour', async (t) => {
    const terminal = await browse(t, `${input} --view symbols`, 'NO_COLOR=1');
    await terminal.shows(/deep_x*…x*_end/);
    assert.doesNotMatch(terminal.tmux('capture-pane', '-p', '-e'), /\u001b\[(\d+;)*3[0-8]/);
    for (const [columns, rows] of [[3, 2], [150, 30]])
      terminal.tmux('resize-window', '-x', `${columns}`, '-y', `${rows}`);
    const screen = await terminal.shows(new RegExp(long), /q quit\n$/);
    assert.equal(screen.split('\n').length, 31);
  });

  it('scrolls sideways to what is too wide', async (t) => {
    const terminal = await browse(t, `${input} --view symbols`);
    terminal.tmux('resize-window', '-x', '24', '-y', '10');
    await terminal.shows(/ evil\?>$/m);
    await terminal.press('>', / evil\?\]2;own>$/m);
  });

  it('survives any keys', async (t) => {
    const keys = 's f t g v i c a F X e T R r u n N p z ? > Enter Enter Up Down Down Left Right End Home b'.split(' ');
    let state = 19;
    const pick = () => keys[(state = (state * 48271) % 2147483647) % keys.length];
    const terminal = await browse(t, `${input} ${scriptOf([['main']])}`);
    await terminal.press(`/e Enter ${Array.from({ length: 600 }, pick).join(' ')} q`, /ended 0/);
  });

  it('chooses among runs', async (t) => {
    const other = scriptOf(repeat(7, ['main', 'other']));
    const terminal = await browse(t, `${input} ${other} --view symbols`);
    await terminal.shows(/all runs/, /step/, /other/);
    const screen = await terminal.press('r End Enter', /^ +7 +100\.00 +app +other/m);
    assert.doesNotMatch(screen, /step/);
  });

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGSEGV'])
    it(`restores the terminal after ${signal}`, async (t) => {
      const pidFile = scratchPath('pid');
      const terminal = new Terminal(
        `trap : INT; ulimit -c 0; modes=$(stty -g); sh -c 'echo $$ > ${pidFile}; exec ${sondePath} browse ${input}'; ` +
          `[ "$modes" = "$(stty -g)" ]; echo "modes $?"`,
      );
      t.after(() => terminal.close());
      await terminal.shows(/q quit/);
      const state = () => terminal.ask('#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}');
      assert.equal(state(), '1 0 1');
      process.kill(Number(fs.readFileSync(pidFile, 'utf8')), signal);
      await terminal.shows(/modes 0/);
      assert.equal(state(), '0 1 0');
    });

  it('shows source and assembly, other events, and ranks', { skip: needsSampling || needs('objdump') }, async (t) => {
    const program = compile('two_tasks.c', { flags: ['-g'] });
    const { file } = record(['-e', 'cpu-clock,page-faults', '--', program, '0.1']);
    const terminal = await browse(t, file);
    await terminal.press('e Down Enter /steady Enter a', /^ source/, /--event cpu-clock --symbol steady/, /used \+= spin\(0\.3\)/);
    await terminal.press('End', /\b(ret|cmp|add|mov|ldr)\w* /);
    await terminal.press('f e /wall Enter Enter', /Event +wall:/);
    const screen = await terminal.press('u', /Filter: none/, /Event +page-faults/);
    assert.doesNotMatch(screen, /wall/);

    const folder = scratchPath('ranks');
    for (const rank of ['0', '1']) {
      const env = { OMPI_COMM_WORLD_RANK: rank, OMPI_COMM_WORLD_SIZE: '2' };
      sondeOk(['record', '-e', 'cpu-clock', '-o', folder, '--', 'true'], { env });
    }
    await (await browse(t, folder)).press('R End Enter', /Filter: --rank 1\n/);
  });

  it('refuses what it cannot draw on', async (t) => {
    const { status, stderr } = sonde(['browse', input]);
    assert.equal(status, 1);
    assert.match(stderr, /needs a terminal/);
    for (const name of ['dumb', 'unheard-of']) {
      const terminal = new Terminal(`TERM=${name} ${sondePath} browse ${input}; echo "ended $?"`);
      t.after(() => terminal.close());
      await terminal.shows(/cannot draw on a terminal of type/, /ended 1/);
    }
  });
});
