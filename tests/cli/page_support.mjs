// What the tests of the HTML page share: the browsers, and reading what a page shows.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { BROWSERS, launchBrowser, needsBrowser } from '../tools/browser.mjs';
import { assertNear, buildDir, ok, root, scratchPath, sondeOk } from './support.mjs';

export const capture = (name) => path.join(root, 'tests/data/perf-script', name);
export const apache = capture('01-apache-two-events-fp.txt');
export const server = capture('06-server-probes-stacks-ns.txt');

const downloads = scratchPath('downloads');
fs.mkdirSync(downloads);
const launched = new Map();
after(() => Promise.all([...launched.values()].map((browser) => browser.close())));

export function exportPage(inputs, ...args) {
  const file = scratchPath('page.html');
  sondeOk(['export', ...[inputs].flat(), '--to', 'html', '-o', file, ...args]);
  return file;
}

// A test for each browser, whose `open(file, hash)` gives a page. Any message on the console or
// request fails it.
export function pageTest(name, { skip, browsers = BROWSERS, ...options }, body) {
  for (const kind of browsers)
    test(`${name} (${kind})`, { skip: needsBrowser(kind) || skip }, async () => {
      if (!launched.has(kind)) launched.set(kind, await launchBrowser(kind, downloads));
      const context = await launched.get(kind).newContext({
        viewport: { width: 1280, height: 800 },
        ...options,
      });
      const page = await context.newPage();
      const faults = [];
      let address;
      page.setDefaultTimeout(20_000);
      page.on('console', (message) => faults.push(message.text()));
      page.on('pageerror', (error) => faults.push(error.stack));
      page.on('request', (request) => request.url() === address || faults.push(request.url()));
      const open = async (file, hash = '') => {
        address = pathToFileURL(file).href;
        await page.goto('about:blank');
        await page.goto(address + hash);
        if (options.javaScriptEnabled !== false) await page.waitForSelector('main[data-view]');
        return page;
      };
      try {
        await body(open, BROWSERS.indexOf(kind));
      } finally {
        await context.close();
        assert.deepEqual(faults, []);
      }
    });
}

export const press = (page, role, name) =>
  page.getByRole(role, { name, exact: true }).first().click();
export const show = (page, title) => press(page.locator('nav'), 'link', title);
export const tableOf = (page, name) => page.locator(`[data-table="${name}"]`);
export const flameStatus = (page) => page.locator('.status').innerText();
export const addressSetting = (page, name) =>
  new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name);

export const cells = (page, name) =>
  tableOf(page, name)
    .locator('tbody tr')
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

async function savedText(page, name) {
  const save = () => tableOf(page, name).locator('.save').dispatchEvent('click');
  if (page.context().browser() === launched.get('chromium')) {
    const [download] = await Promise.all([page.waitForEvent('download'), save()]);
    return fs.readFileSync(await download.path(), 'utf8');
  }
  for (const left of fs.readdirSync(downloads)) fs.rmSync(path.join(downloads, left), { force: true });
  await save();
  // Firefox first writes under a random name.
  for (let tries = 0; tries < 1000; tries++, await sleep(20)) {
    const [file, ...others] = fs.readdirSync(downloads);
    const isFinal = !others.length && file?.startsWith(name) && file.endsWith('.csv');
    const text = isFinal && fs.readFileSync(path.join(downloads, file), 'utf8');
    if (text) return text;
  }
  assert.fail(`${name} was not saved`);
}

// A table's CSV as objects by heading.
export async function saved(page, name) {
  const [keys, ...rows] = (await savedText(page, name))
    .trimEnd()
    .split('\n')
    .map((line) =>
      [...line.matchAll(/(?<=^|,)(?:"((?:[^"]|"")*)"|([^,]*))(?=,|$)/g)].map(
        (match) => match[1]?.replaceAll('""', '"') ?? match[2],
      ),
    );
  return rows.map((row) => Object.fromEntries(keys.map((key, i) => [key, row[i]])));
}

// Clicks through every section, and gives their titles.
export async function tour(page, visit = () => {}) {
  const titles = await page.locator('nav a').allInnerTexts();
  for (const title of titles) {
    await show(page, title);
    const text = await page.locator('main').innerText();
    assert.doesNotMatch(text, /\bNaN\b|\bundefined\b|\bInfinity\b|\[object /, title);
    assert.ok(
      await page.evaluate('document.documentElement.scrollWidth <= innerWidth'),
      `${title} is too wide`,
    );
    await visit(title, text);
  }
  return titles;
}

// The page's table of functions must hold just the rows of the view `symbols`.
export async function assertFunctions(page, { events, rows }) {
  const found = new Map(
    (await saved(page, 'functions')).map((row) => [`${row.image} ${row.symbol}`, row]),
  );
  const sampled = [...found.values()].filter((row) =>
    events.some(({ name }) => row[`samples:${name}`] !== '0'),
  );
  assert.ok(rows.length > 0);
  assert.equal(sampled.length, rows.length);
  for (const row of rows) {
    const own = found.get(`${row.image} ${row.symbol}`);
    events.forEach(({ name }, i) => {
      assert.equal(Number(own[`samples:${name}`]), row.samples[i], row.symbol);
      assertNear(Number(own[`percent:${name}`]), row.percent[i], 1e-6, row.symbol);
    });
  }
}

export async function assertCategories(page, { rows }) {
  const found = await saved(page, 'categories');
  assert.equal(found.length, rows.length);
  for (const row of rows) {
    const label = row.id === null ? row.name : `${row.id} ${row.name}`;
    const own = found.find(({ level, name }) => level === row.level && name.endsWith(label));
    assertNear(Number(own.seconds), row.seconds, 1e-9, label);
    for (const [name, percent] of Object.entries(row.percent))
      assertNear(Number(own[`percent:${name}`]), percent, 1e-6, `${label} ${name}`);
  }
}

// Samples of [thread, function, count], a millisecond each.
export function scriptOf(samples) {
  let time = 1;
  const file = scratchPath('script.txt');
  const lines = samples.flatMap(([thread, name, count], i) =>
    Array.from(
      { length: count },
      () =>
        `${thread} ${10 + i} ${(time += 0.001).toFixed(6)}: 1000000 cpu-clock:\n` +
        `\t${i + 1}001 ${name}+0x1 (/bin/app)\n\t11 main+0x1 (/bin/app)\n\n`,
    ),
  );
  fs.writeFileSync(file, lines.join(''));
  return file;
}

// The text of perf script for samples that are a millisecond apart. `frames` has the root first.
export function scriptOfStacks(samples, program = '/bin/app') {
  const addresses = new Map();
  const frameLine = (frame) => {
    const [name, image = program] = frame.split('@');
    if (!addresses.has(frame)) addresses.set(frame, 0x1001 + 0x100 * addresses.size);
    return `\t${addresses.get(frame).toString(16)} ${name}+0x1 (${image})\n`;
  };
  const texts = samples.map(({ frames, pid = 10, tid = pid, event = 'cpu-clock' }, i) => {
    const period = event === 'cpu-clock' ? 1_000_000 : 10;
    const stack = frames.map(frameLine).reverse().join('');
    return `app ${pid}/${tid} ${(1 + i / 1000).toFixed(6)}: ${period} ${event}:\n${stack}\n`;
  });
  const file = scratchPath('script.txt');
  fs.writeFileSync(file, texts.join(''));
  return file;
}

// A recording of cycles, instructions and cache-misses, which had counters for 1/2, 1/4 and 1/4 of the time.
export function multiplexedRun(samples) {
  const file = scratchPath('counters.sonde');
  ok(path.join(buildDir, 'tests/make_run'), ['--counters', file, '0', `${samples}`]);
  return file;
}
