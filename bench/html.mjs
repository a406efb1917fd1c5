// The HTML page of large runs: its size, and how long it takes to write, to open and to zoom.
/* global MouseEvent, requestAnimationFrame */
import { pathToFileURL } from 'node:url';
import { launchBrowser, needsBrowser } from '../tests/tools/browser.mjs';
import { writeRandomStacks } from '../tests/tools/random-stacks.mjs';
import {
  figure,
  heading,
  measure,
  quantile,
  run,
  scratchPath,
  sizeOf,
  sondePath,
  toolPath,
} from './support.mjs';

const RANKS = Number(process.env.RANKS ?? 4096);

/** @type {[string, (input: string) => unknown][]} */
const inputs = [
  ['a million samples', (input) => run([toolPath('make_run'), input, '0', '1000000'])],
  ['a million samples whose stacks all differ', (input) => writeRandomStacks(input, 1e6, 50_000)],
  [
    `${RANKS} ranks of 10,000 samples`,
    (input) => run([toolPath('make_run'), input, `${RANKS}`, '10000']),
  ],
];

/**
 * In the page: the milliseconds from a click to the end of the frame that shows its result.
 * @param {Element} element @param {number} depth pixels below its top
 * @returns {Promise<number>}
 */
function timeClick(element, depth) {
  const { left, top } = element.getBoundingClientRect();
  const start = performance.now();
  element.dispatchEvent(
    new MouseEvent('click', { clientX: left + 2, clientY: top + depth, cancelable: true }),
  );
  return new Promise((resolve) =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start))),
  );
}

/** @param {import('playwright-core').Page} page @param {string} file */
async function measurePage(page, file) {
  await page.goto(pathToFileURL(file).href);
  await page.waitForSelector('main[data-view]');
  figure('open', (await page.evaluate(() => performance.now())) / 1000, 's', { atMost: 2 });
  const sections = [];
  for (const tab of await page.locator('nav a').all())
    sections.push(await tab.evaluate(timeClick, 0));
  figure('slowest change of section', Math.max(...sections), 'ms');
  await page.getByRole('link', { name: 'Flame graph' }).click();
  for (const direction of ['Top-down', 'Bottom-up']) {
    await page.getByRole('button', { name: direction }).click();
    const zooms = [];
    for (const depth of [28, 47, 66, 85, 5])
      zooms.push(await page.locator('.flame').evaluate(timeClick, depth));
    figure(`zoom ${direction.toLowerCase()}, median`, quantile(zooms, 0.5), 'ms', { atMost: 100 });
    figure(`zoom ${direction.toLowerCase()}, slowest`, Math.max(...zooms), 'ms');
  }
}

const browser = needsBrowser('chromium') ? null : await launchBrowser('chromium');
for (const [index, [title, write]] of inputs.entries()) {
  const [input, file] = [scratchPath(`input-${index}`), scratchPath(`${index}.html`)];
  write(input);
  const cost = measure([sondePath, 'export', input, '--to', 'html', '-o', file]);
  heading(title);
  figure('size', sizeOf(file) / 1e6, 'MB', { atMost: 10 });
  figure('CPU to export', cost.cpuSeconds, 's');
  figure('memory to export', cost.peakBytes / 1e6, 'MB', { atMost: 250 });
  for (const format of ['folded', 'svg', 'pprof']) {
    const { peakBytes } = measure([sondePath, 'export', input, '--to', format, '-o', '-'], { discard: true });
    figure(`  as ${format}`, peakBytes / 1e6, 'MB', { atMost: 250 });
  }
  if (!browser) {
    console.log(`  skipped: ${needsBrowser('chromium')}`);
    continue;
  }
  const page = await browser.newPage({ viewport: { width: 1366, height: 800 } });
  await measurePage(page, file);
  await page.close();
}
await browser?.close();
