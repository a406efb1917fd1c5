// Python's frames, by BPF and by the agent, against the program's own clocks and tracebacks.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { pythons, script, ways } from './python_support.mjs';
import { assertNear, folded, report, share } from './support.mjs';

const PARTS = ['methods', 'generators', 'coroutines', 'recursion', 'callback', 'calls', 'generated', 'threads', 'processes'];
const SECONDS = process.env.SONDE_PYTHON_SECONDS ?? '0.08';
const hotLine = fs.readFileSync(script, 'utf8').split('\n').findIndex((line) => line.includes('the hot line')) + 1;

// The calls that are too short for the program to note their stacks.
const CALLERS = { spin: 'work', left: 'calls', right: 'calls', left_leaf: 'left', right_leaf: 'right' };

// Whether a stack in the program's hot code is one that the program saw.
function isTrue(frames, chains) {
  const rest = [...frames];
  while (rest.at(-1) in CALLERS) if (CALLERS[rest.pop()] !== rest.at(-1)) return false;
  return chains.has(rest.join(';'));
}

for (const [name, python] of pythons)
  for (const { way, skip, record } of ways)
    test(`${name} by ${way}: stacks are true and whole, and shares are the program's`, { skip }, (t) => {
      const { file, stdout } = record(['--', python, script, SECONDS, ...PARTS]);
      const parts = stdout.trim().split('\n').map((line) => JSON.parse(line));
      const chains = new Set(parts.flatMap((part) => part.chains.map((chain) => chain.join(';'))));
      const names = new Set([...parts.flatMap((part) => part.chains.flat()), ...Object.keys(CALLERS)]);
      const stacks = folded(file).map((stack) => ({ ...stack, own: stack.frames.filter((frame) => names.has(frame)) }));

      const hot = stacks.filter(({ own }) => own.some((frame) => frame in CALLERS));
      const wrong = hot.filter(({ own }) => !isTrue(own, chains));
      const falseShare = share(hot, (stack) => wrong.includes(stack));
      const whole = share(stacks, ({ frames }) => frames[0] !== '[truncated]');
      const unread = share(stacks, ({ frames, own }) => !own.length && frames.some((frame) => frame.startsWith('_PyEval_EvalFrameDefault')));
      assert.ok(falseShare <= 0.1, `${falseShare} % are false:\n${wrong.map(({ frames }) => frames.join(';')).join('\n')}`);
      assert.ok(unread <= 3, `${unread} % lack their Python frames`);
      assert.ok(whole >= 95, `${whole} % are whole`);

      // These two only start others, whose time is counted.
      const timed = parts.filter(({ part }) => !['threads', 'processes'].includes(part));
      const measured = stacks.filter(({ own }) => timed.some(({ part }) => own.includes(part)));
      const sum = (list) => list.reduce((total, part) => total + part.seconds, 0);
      let worst = 0;
      for (const { part } of timed) {
        const truth = (100 * sum(timed.filter((other) => other.part === part))) / sum(timed);
        const found = share(measured, ({ own }) => own.includes(part));
        assertNear(found, truth, 3, part);
        worst = Math.max(worst, Math.abs(found - truth));
      }
      const seconds = measured.reduce((total, stack) => total + stack.weight, 0) / 1e9;
      assertNear(seconds / sum(timed), 1, 0.15, 'sampled time for each of the clock');
      t.diagnostic(`false ${falseShare.toFixed(3)} %, whole ${whole.toFixed(1)} %, unread ${unread.toFixed(1)} %, shares within ${worst.toFixed(1)}`);

      const called = stacks.filter(({ own }) => own.includes('compare'));
      assert.equal(share(called, ({ frames }) => /callback;.*qsort.*;compare/.test(frames.join(';'))), 100);
      const lines = report(file, 'lines', '--symbol', 'spin').rows;
      assert.deepEqual([lines[0].file, lines[0].line], [script, hotLine]);
    });
