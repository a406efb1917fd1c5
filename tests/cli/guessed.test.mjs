// A guessed frame is marked wherever it is shown. The caller of JIT code is one.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchBrowser, needsBrowser } from '../tools/browser.mjs';
import { needsPprof, pprof } from './pprof.mjs';
import { compileStacks } from './stack-cases.mjs';
import { assertNear, folded, needsSampling, record, report, scratchPath, share, sondeOk } from './support.mjs';

describe('the caller of JIT code', { skip: needsSampling }, () => {
  let file;
  before(() => ({ file } = record(['--', compileStacks('stacks'), '150', 'jit', 'plain'])));
  function exported(format) {
    const output = scratchPath(`run.${format}`);
    sondeOk(['export', file, '--to', format, '-o', output]);
    return output;
  }

  test('is marked in the tree, and its stacks are whole but not proven', () => {
    const marked = report(file, 'tree').rows.filter(({ guessed }) => guessed);
    assert.deepEqual(marked.map(({ symbol }) => symbol), ['run_jit']);
    assert.match(sondeOk(['report', file, '--view', 'tree']).stdout, /run_jit \[guessed\]/);
    const [quality] = report(file, 'summary').quality;
    const inJit = share(folded(file), ({ frames }) => frames.includes('[jit]'));
    assert.ok(inJit > 10, `${inJit} % in JIT code`);
    assertNear(quality.proven_stacks_percent, quality.whole_stacks_percent - inJit, 1);
  });

  test('is marked in folded stacks on request', () => {
    const words = ['export', file, '--to', 'folded', '-o', '-'];
    const plain = sondeOk(words);
    assert.match(plain.stdout, /;main;run_jit;\[jit\]/);
    assert.match(plain.stderr, /--mark-guessed/);
    assert.match(sondeOk([...words, '--mark-guessed']).stdout, /;main;run_jit \[guessed\];\[jit\]/);
  });

  test('is marked in traces', () => {
    const { traceEvents } = JSON.parse(fs.readFileSync(exported('chrome'), 'utf8'));
    const marked = traceEvents.filter(({ args }) => args?.guessed).map(({ name }) => name);
    assert.deepEqual([...new Set(marked)], ['run_jit']);
    assert.ok(fs.readFileSync(exported('perfetto')).includes('run_jit [guessed]'));
  });

  test('is a label in pprof', { skip: needsPprof }, () => {
    assert.match(pprof(file, ['-tags']), /guessed: .*\n.*: run_jit\n/);
  });

  test('is marked in the page', { skip: needsBrowser('chromium') }, async (t) => {
    const browser = await launchBrowser('chromium');
    t.after(() => browser.close());
    const page = await browser.newPage();
    const address = pathToFileURL(exported('html')).href;
    await page.goto(`${address}#view=flame`);
    const told = [];
    for (const key of [...Array(5).fill('ArrowDown'), 'ArrowRight', 'ArrowLeft']) {
      await page.locator('.flame').press(key);
      told.push(await page.locator('.status').innerText());
    }
    const marked = told.filter((line) => line.includes('guessed')).map((line) => line.split(' ')[0]);
    assert.deepEqual([...new Set(marked)], ['run_jit'], told.join('\n'));
    await page.goto(`${address}#view=functions`);
    await page.getByRole('link', { name: '[jit]' }).first().click();
    assert.match(await page.locator('[data-table="callers"]').innerText(), /run_jit \[guessed\]/);
  });
});
