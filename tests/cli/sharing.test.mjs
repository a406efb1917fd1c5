// The exports that go to other people and tools: perf script text, and the flame graph.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchBrowser, needsBrowser } from '../tools/browser.mjs';
import { scriptOf } from './script_text.mjs';
import { assertNear, compile, folded, needsSampling, record, report, scratchPath, sondeOk } from './support.mjs';

function exported(input, format, ...args) {
  const file = scratchPath(`out.${format}`);
  sondeOk(['export', input, '--to', format, '-o', file, ...args]);
  return file;
}

describe('perf script text', () => {
  const sums = (input, ...args) => {
    const result = {};
    for (const { image, symbol, samples } of report(input, 'symbols', ...args).rows)
      result[`${image} ${symbol}`] = samples.map((n, i) => n + (result[`${image} ${symbol}`]?.[i] ?? 0));
    return result;
  };
  const totals = (input) =>
    Object.fromEntries(report(input, 'symbols').events.map((e) => [e.name, [e.samples, e.total]]));
  const lines = (input, event) =>
    folded(input, '-e', event)
      .map(({ thread, frames, weight }) => `${thread} ${frames.filter((f) => f !== '[truncated]')} ${weight}`)
      .sort();

  for (const flag of ['-g', '-s'])
    it(`reads back to the same counts and stacks (${flag})`, { skip: needsSampling }, () => {
      const program = compile('two_tasks.c', { flags: [flag] });
      const { file } = record(['-e', 'cpu-clock,page-faults/period=1/', '--', program, '0.1']);
      const text = exported(file, 'script');
      assert.deepEqual(report(text, 'symbols').warnings, []);
      assert.deepEqual(totals(text), totals(file));
      for (const event of Object.keys(totals(file))) {
        assert.deepEqual(sums(text, '-e', event), sums(file, '-e', event));
        assert.deepEqual(lines(text, event), lines(file, event));
      }
    });

  it('holds only the stacks in focus', () => {
    const input = scriptOf([['main', 'a', 'memcpy'], ['main', 'b'], ['main', 'a']]);
    const text = exported(input, 'script', '--focus', 'a');
    assert.deepEqual(sums(text), { 'libc.so.6 memcpy': [1], 'app a': [1] });
  });
});

describe('the flame graph', { skip: needsBrowser('chromium') }, () => {
  const hostile = '</text><script>document.title="x"</script>]]>&\u001b\uffff';
  const repeat = (count, stack) => Array(count).fill(stack);
  let browser, url;
  before(async () => {
    const input = scriptOf([
      ...repeat(50, ['main', 'solve', 'step', 'step']),
      ...repeat(30, ['main', 'parse', 'memcpy']),
      ...repeat(10, ['main', 'parse', 'step']),
      ...repeat(10, ['main', hostile]),
      ...repeat(100, ['main', 'setup']),
    ]);
    const file = exported(input, 'svg', '--exclude', 'setup');
    assert.match(fs.readFileSync(file, 'utf8'), /only stacks without setup: 50\.0 %/);
    url = pathToFileURL(file).href;
    browser = await launchBrowser('chromium');
  });
  after(() => browser?.close());

  async function open(options) {
    const page = await browser.newPage({ viewport: { width: 1200, height: 600 }, ...options });
    await page.goto(url);
    const box = (name) => page.locator('.box', { has: page.locator(`text="${name}"`) }).locator('rect');
    return { page, box, width: async (name) => (await box(name).boundingBox())?.width ?? 0 };
  }

  it('has true widths and plain names without scripts', async () => {
    const { page, width } = await open({ javaScriptEnabled: false });
    assertNear(await width('solve'), 600, 2);
    assertNear(await width('memcpy'), 360, 2);
    assert.equal(await page.locator('script').count(), 1);
    assert.ok((await page.locator('.box text').allTextContents()).includes(`${hostile.slice(0, -2)}??`));
  });

  it('zooms, and counts nested matches once', async () => {
    const { page, box, width } = await open();
    await box('parse').click();
    assertNear(await width('memcpy'), 900, 2);
    assert.equal(await width('solve'), 0);
    await page.keyboard.press('Escape');
    assertNear(await width('solve'), 600, 2);
    page.once('dialog', (dialog) => dialog.accept('STEP'));
    await page.keyboard.press('/');
    assert.match(await page.locator('#search').textContent(), /60\.00 %/);
    assert.equal(await page.locator('.found').count(), 3);
  });
});
