// The HTML page must say what it shows under a search, a filter, a selection, an event and a second
// run, and keep the reader's place.
/* global document, getComputedStyle, innerHeight */
import assert from 'node:assert/strict';
import {
  addressSetting,
  assertFunctions,
  cells,
  exportPage,
  flameStatus,
  multiplexedRun,
  pageTest,
  press,
  saved,
  scriptOfStacks,
  show,
  tableOf,
  tour,
} from './page_support.mjs';
import { assertNear, compile, needs, needsSampling, record, report } from './support.mjs';

const times = (count, stack, more) => Array(count).fill({ frames: stack.split(';'), ...more });
const textOf = (page, selector = 'main') => page.locator(selector).first().innerText();
const focused = (page) => page.evaluate(() => document.activeElement.dataset.key);
const isInSight = (page, selector) =>
  page
    .locator(selector)
    .first()
    .evaluate((element) => {
      const { left, top, bottom } = element.getBoundingClientRect();
      return (
        bottom <= innerHeight + 1 &&
        element.contains(document.elementFromPoint(left + 2, (top + bottom) / 2))
      );
    });

const reader = [
  ...times(76, 'main;load;read_all'),
  ...times(512, 'main;load;read_all_slow'),
  ...times(412, 'main;solve'),
  ...times(50, 'main;touch', { event: 'page-faults' }),
];

pageTest(
  'threads without a sample keep their waits and their strips',
  { skip: needsSampling },
  async (open) => {
    const { file } = record(['--', compile('held_mutex.c')]);
    const page = await open(exportPage(file), '#view=categories');
    await page.getByRole('link', { name: /^Process / }).click();
    await show(page, 'Activity');
    assert.equal(await page.locator('.many canvas').count(), 5);
    assert.match(
      await textOf(page, '.card:has([data-table=waits]) .scope'),
      /^Whole run, not the selection/,
    );
    await page.getByRole('link', { name: /^The waits of the selection/ }).click();
    const waitedNs = async () => {
      const [, amount, unit] = (await flameStatus(page)).match(/· ([\d.]+) (m?s) in/);
      return amount * (unit === 's' ? 1e9 : 1e6);
    };
    const reportedNs = (...filter) =>
      report(file, 'waits', ...filter).rows.reduce((sum, row) => sum + row.total_ns, 0);
    assertNear((await waitedNs()) / reportedNs(), 1, 0.006);

    await show(page, 'Activity');
    await page.locator('.many a').last().click();
    const [[, tid], ...others] = await cells(page, 'threads');
    assert.deepEqual(others, []);
    await show(page, 'Flame graph');
    assertNear((await waitedNs()) / reportedNs('--tid', tid), 1, 0.006);

    await open(exportPage(file, '--tid', tid));
    assert.ok((await tour(page)).includes('Activity'));
  },
);

pageTest('a function is found, named and saved as itself', {}, async (open) => {
  const page = await open(exportPage(scriptOfStacks(reader)), '#view=functions');
  await press(tableOf(page, 'functions'), 'button', 'Samples');
  await press(page, 'button', 'page-faults');
  assert.equal(await textOf(page, '[aria-sort=descending]'), 'Samples');
  assert.equal((await cells(page, 'functions'))[0][0], 'read_all_slow');
  assert.match(await textOf(page, '[data-table=callers]'), /% of page-faults/);
  assert.equal((await saved(page, 'callers'))[0].event, 'page-faults');

  await press(page, 'button', 'cpu-clock');
  await page.getByRole('searchbox').fill('read');
  assert.match(
    await textOf(page, '.footer'),
    /matches 2 of 6 functions\.\s+Save only 2 rows as CSV/,
  );
  assert.match(await page.locator('nav a').first().getAttribute('href'), /search=read/);
  await press(page, 'link', 'read_all');
  await tableOf(page, 'callers').getByRole('link').press('Enter');
  assert.equal(await textOf(page, 'aside h2'), 'load');
  await page.keyboard.press('Enter');
  assert.equal(await textOf(page, 'aside h2'), 'main');

  await press(page, 'link', 'read_all');
  await press(page, 'link', 'Find in the flame graph');
  assert.match(await textOf(page, '.found'), /^7\.60 % in read_all$/);
  await page.locator('.flame').click({ position: { x: 2, y: 47 } });
  assert.match(await page.locator('nav a').first().getAttribute('href'), /zoom=/);
  await page.getByRole('button', { name: 'Zoom out' }).press('Enter');
  assert.equal(await focused(page), 'flame');
});

pageTest('a filtered page says what it leaves out', {}, async (open) => {
  const input = scriptOfStacks(reader);
  const page = await open(
    exportPage(input, '--symbol', 'read_all', '--time', '0,'),
    '#view=functions',
  );
  assert.match(await textOf(page, '#filters'), /--time 0,: every figure.*--symbol read_all: other/);
  await press(page, 'link', 'load');
  assert.match(
    await textOf(page, 'aside'),
    /Total, filtered\s+7\.60 %[^]*only the stacks that pass --symbol read_all/,
  );

  await open(exportPage(input, '-n', '2'), '#view=functions');
  assert.match(await textOf(page, '.footer'), /^2 of 6 rows/);
  await assertFunctions(page, report(input, 'symbols'));
  await open(exportPage(input, '--threshold', '10'), '#view=functions');
  assert.match(await textOf(page, '.footer'), /--threshold 10 leaves out 3 functions/);
});

pageTest(
  'changes keep their colours, and lead to the run that has the function',
  {},
  async (open) => {
    const faults = (count) => times(count, 'main;touch', { event: 'page-faults' });
    const steady = times(400, 'main;steady');
    const old = scriptOfStacks(
      [...steady, ...times(300, 'main;grows'), ...times(20, 'main;gone'), ...faults(300)],
      '/bin/before',
    );
    const now = scriptOfStacks(
      [...steady, ...times(600, 'main;grows'), ...faults(100)],
      '/bin/after',
    );
    const page = await open(
      exportPage([old, now]),
      '#view=changes&run=1&time=0,0.1&find=steady&find-changes=steady',
    );
    const [red, , blue] = await page
      .locator('.flame')
      .evaluate((canvas) => [...canvas.getContext('2d').getImageData(200, 40, 1, 1).data]);
    assert.ok(red > blue + 50, 'what doubled is orange');
    await press(page, 'button', 'Significant');
    assert.equal((await cells(page, 'changes-by-function'))[0][0], 'grows');
    await press(page, 'button', 'page-faults');
    assert.match(
      await textOf(page),
      /touch\s+after\s+3,?000\s+1,?000[^]*flame graph of page-faults/,
    );
    await press(page, 'button', 'cpu-clock');
    await press(page, 'link', 'gone');
    assert.deepEqual([addressSetting(page, 'run'), addressSetting(page, 'time')], ['0', null]);
    assert.match(await textOf(page, 'aside'), /gone\s+Image\s+before\s[^]*20\.0 ms/);

    await open(exportPage([old, now], '--threshold', '90'), '#view=changes');
    assert.match(await textOf(page, '.footer'), /^Changes below --threshold 90 are left out/);

    const bare = scriptOfStacks([...times(400, 'steady'), ...times(300, 'grows')]);
    await open(exportPage([bare, now]), '#view=changes');
    assert.match(await textOf(page), /has no stacks, so only the functions' own costs/);
    await page.locator('.flame').press('ArrowDown');
    assert.match(await flameStatus(page), /^grows · 300 ms → 600 ms/);
  },
);

pageTest(
  'Source opens on the hottest line of the event, in a renamed program too',
  { skip: needsSampling || needs('objdump') },
  async (open) => {
    const files = ['first', 'second'].map(
      (name) =>
        record([
          '-e',
          'cpu-clock,page-faults',
          '--',
          compile('two_hot_lines.c', { name, flags: ['-g', '-O1'] }),
        ]).file,
    );
    const page = await open(exportPage(files, '--embed-source'), '#view=functions');
    await press(tableOf(page, 'functions'), 'link', 'work');
    await press(page, 'link', 'Source and assembly');
    const chosenLine = async () => Number(await textOf(page, '[data-table=source] .chosen .place'));
    const hottestLine = (event) =>
      report(files[0], 'lines', '--event', event, '--symbol', 'work').rows[0].line;
    assert.match(await textOf(page, '.toolbar'), /work in first/);
    assert.equal(await chosenLine(), hottestLine('cpu-clock'));
    await press(page, 'button', 'page-faults');
    assert.equal(await chosenLine(), hottestLine('page-faults'));
    await tableOf(page, 'source').press('ArrowUp');
    assert.equal(await chosenLine(), hottestLine('page-faults') - 1);
  },
);

pageTest(
  'what is chosen is in sight, and brief threads are one row',
  { viewport: { width: 800, height: 600 } },
  async (open) => {
    const threads = (from, count, samples) =>
      Array.from({ length: count }, (_, i) =>
        times(samples, `main;f${i % 60}`, { tid: from + i }),
      ).flat();
    const file = exportPage(scriptOfStacks([...threads(1000, 40, 30), ...threads(2000, 400, 1)]));
    const page = await open(file, '#view=categories');
    assert.equal(await page.locator('.heat-map i').count(), 40);
    assert.equal((await cells(page, 'categories')).at(-1)[0], '400 threads with little time');
    await page.locator('button.twisty').last().dispatchEvent('click');
    await press(page, 'button', 'Show more');
    await page.getByRole('link', { name: 'Thread 2399' }).click();
    await open(file, `#view=categories&place=${addressSetting(page, 'place')}`);
    assert.equal(await textOf(page, 'tr.chosen a'), 'Thread 2399 app');
    assert.ok(await isInSight(page, 'tr.chosen'));

    await open(file, '#view=functions');
    await press(tableOf(page, 'functions'), 'link', 'f1');
    assert.ok(await isInSight(page, 'aside h2'));
    const edges = await page
      .locator('.axis span')
      .evaluateAll((labels) =>
        labels.flatMap((label) => [label.offsetLeft, label.offsetLeft + label.offsetWidth]),
      );
    assert.ok(edges.length > 4);
    assert.deepEqual(
      edges,
      [...edges].sort((a, b) => a - b),
    );
  },
);

for (const colorScheme of ['light', 'dark'])
  pageTest(
    `names differ and zeros can be read, in the ${colorScheme}`,
    { colorScheme, browsers: ['chromium'] },
    async (open) => {
      const vector = (type) => `std::vector<${type}, std::allocator<${type}> >`;
      const names = ['int', 'float'].flatMap((type) => [
        `solver::step(${vector(type)} const&, long)`,
        `solver::step(${vector(type)} const&, long, long)`,
      ]);
      const page = await open(
        exportPage(scriptOfStacks(names.flatMap((name) => times(9, `main;${name}`)))),
        '#view=functions',
      );
      const shown = (await cells(page, 'functions')).map(([name]) => name);
      assert.equal(new Set(shown).size, 5, shown.join('\n'));
      assert.ok(shown.includes('solver::step(…) ‹float, long›'), shown.join('\n'));
      const colors = await page
        .locator('td.faint')
        .first()
        .evaluate((cell) => [
          getComputedStyle(cell).color,
          getComputedStyle(cell.closest('.card')).backgroundColor,
        ]);
      // As WCAG 2 defines it.
      const luminance = (color) =>
        color
          .match(/\d+/g)
          .reduce(
            (sum, value, i) =>
              sum + [0.2126, 0.7152, 0.0722][i] * ((value / 255 + 0.055) / 1.055) ** 2.4,
            0.05,
          );
      const [one, other] = colors.map(luminance);
      assert.ok(Math.max(one / other, other / one) >= 4.5, colors.join());
    },
  );

pageTest(
  'a library has the category that Categories gives it',
  { browsers: ['chromium'] },
  async (open) => {
    const input = scriptOfStacks([
      ...times(50, 'main;deflate@/lib/libz.so.1'),
      ...times(50, 'main;solve'),
    ]);
    const page = await open(exportPage(input), '#view=libraries');
    assert.equal(report(input, 'categories').rows[0].percent['libz.so'], 50);
    assert.deepEqual((await cells(page, 'libraries'))[0].slice(0, 4), [
      'libz.so.1',
      'libz.so',
      '50.00',
      'libz.so 100 %',
    ]);
  },
);

pageTest(
  'multiplexed counters are said to be, and rates and changes scale them',
  {},
  async (open) => {
    const inputs = [6000, 12_000].map(multiplexedRun);
    const page = await open(exportPage(inputs), '#event=instructions');
    await tour(page, (title, text) => {
      if (['Summary', 'Functions', 'Flame graph', 'Changes'].includes(title))
        assert.match(text, /instructions was multiplexed.* 25\.0 % of the time/, title);
    });
    await show(page, 'Functions');
    const [first] = await saved(page, 'functions');
    assertNear(
      Number(first.ipc),
      (2 * first['samples:instructions']) / first['samples:cycles'],
      1e-9,
    );
    await show(page, 'Changes');
    assert.match(await flameStatus(page), /^all · 8\.00 G → 16\.0 G/);
  },
);
