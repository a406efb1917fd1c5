// The HTML page in real browsers, against the JSON reports of the same inputs.
import assert from 'node:assert/strict';
import path from 'node:path';
import { writeRandomStacks } from '../tools/random-stacks.mjs';
import {
  addressSetting,
  apache,
  assertCategories,
  assertFunctions,
  cells,
  exportPage,
  flameStatus,
  pageTest,
  press,
  saved,
  scriptOf,
  server,
  show,
  tableOf,
  tour,
} from './page_support.mjs';
import {
  assertNear,
  buildDir,
  compile,
  folded,
  needs,
  needsRoot,
  needsSampling,
  ok,
  record,
  report,
  scratchPath,
  share,
  sondeOk,
} from './support.mjs';

pageTest('categories, functions and callers are those of the reports', {}, async (open) => {
  const page = await open(exportPage(apache));
  assert.deepEqual(await tour(page), [
    'Summary',
    'Categories',
    'Activity',
    'Functions',
    'Flame graph',
    'Libraries',
  ]);
  await show(page, 'Categories');
  const categories = report(apache, 'categories');
  await assertCategories(page, categories);
  const { id: pid } = categories.rows.findLast(({ level }) => level === 'process');
  await page.getByRole('link', { name: `Process ${pid}` }).click();
  const own = report(apache, 'symbols', '--pid', `${pid}`);
  const top = await saved(page, 'top-functions');
  assert.equal(top.length, Math.min(own.rows.filter(({ samples }) => samples[0]).length, 10));
  top.forEach(({ percent }, i) => assertNear(Number(percent), own.rows[i].percent[0], 1e-6));
  await press(page, 'link', 'All its functions');
  await assertFunctions(page, own);
  await page.locator('.chip').click();
  await assertFunctions(page, report(apache, 'symbols'));

  const stacks = folded(apache);
  const [name, caller] = ['handle_mm_fault', 'do_user_addr_fault'];
  await page.keyboard.press('/');
  await page.keyboard.type(name.toUpperCase());
  const [row] = await saved(page, 'functions');
  assertNear(
    Number(row['total_percent:cpu-clock']),
    share(stacks, ({ frames }) => frames.includes(name)),
    1e-6,
  );
  await press(tableOf(page, 'functions'), 'link', name);
  const call = (await saved(page, 'callers')).find(({ symbol }) => symbol === caller);
  assertNear(
    Number(call.percent),
    share(stacks, ({ frames }) => frames.join().includes(`${caller},${name}`)),
    1e-6,
  );
  const [outlier] = report(apache, 'summary').outliers;
  assert.ok((await page.locator('.plot .label').allTextContents()).includes(outlier.symbol));
});

pageTest(
  'a dragged time range narrows the page, and its address opens the same',
  { colorScheme: 'dark' },
  async (open) => {
    const input = scriptOf([
      ['app', 'early', 256],
      ['app', 'middle', 256],
      ['app', 'late', 513],
    ]);
    const file = exportPage(input);
    let page = await open(file, '#view=activity');
    const { x, y, width } = await page.locator('.many .range').boundingBox();
    await page.mouse.move(x + width / 4, y + 5);
    await page.mouse.down();
    await page.mouse.move(x + (3 * width) / 4, y + 5);
    await page.mouse.up();
    assert.deepEqual(
      (await cells(page, 'selection'))
        .slice(0, 2)
        .map(([name]) => name)
        .sort(),
      ['late', 'middle'],
    );
    await show(page, 'Functions');
    page = await open(file, new URL(page.url()).hash);
    await assertFunctions(page, report(input, 'symbols', '--time', addressSetting(page, 'time')));
    await show(page, 'Flame graph');
    assert.match(await flameStatus(page), /512 samples/);
    await page.locator('.range').press('Escape');
    assert.match(await flameStatus(page), /1,025 samples/);
    await page.goBack();
    assert.match(await flameStatus(page), /512 samples/);
  },
);

pageTest('the flame graph zooms, searches and inverts, by mouse and keyboard', {}, async (open) => {
  const file = exportPage(apache);
  let page = await open(file, '#view=flame&event=page-faults');
  const stacks = folded(apache, '--event', 'page-faults');
  const assertFrame = async (holds) => {
    const [, name, percent] = (await flameStatus(page)).match(/^(.*?) · ([\d.]+) % of page-faults/);
    assertNear(
      Number(percent),
      share(stacks, ({ frames }) => holds(frames, name)),
      0.006,
      name,
    );
  };
  await page.locator('.flame').click({ position: { x: 2, y: 28 } });
  await assertFrame((frames, name) => frames[0] === name);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  page = await open(file, new URL(page.url()).hash);
  const second = report(apache, 'tree', '--event', 'page-faults').rows[1];
  assert.ok(
    (await flameStatus(page)).startsWith(`${second.symbol} · ${second.percent[0].toFixed(2)} %`),
  );
  await press(page, 'button', 'Bottom-up');
  await page.locator('.flame').press('ArrowDown');
  await assertFrame((frames, name) => frames.at(-1) === name);
  await page.getByRole('searchbox').fill('memset');
  const found = parseFloat(await page.locator('.found').innerText());
  assertNear(
    found,
    share(stacks, ({ frames }) => frames.join().includes('memset')),
    0.006,
  );
  const painted = await page
    .locator('.flame')
    .evaluate((canvas) => canvas.getContext('2d').getImageData(1, 20, 1, 1).data[3]);
  assert.equal(painted, 255);
});

pageTest('spans are those of the reports', {}, async (open) => {
  const pairing = ['--pair-by', 'queue=arg1'];
  const page = await open(exportPage(server, ...pairing));
  await tour(page);
  await show(page, 'Spans');
  const figures = (rows) =>
    rows.map(({ name, count, p50_ns: p50, max_ns: max }) => `${name} ${count} ${p50} ${max}`);
  const { rows } = report(server, 'spans', ...pairing);
  assert.deepEqual(figures(await saved(page, 'spans')), figures(rows));
  await press(tableOf(page, 'spans'), 'button', 'Count');
  assert.equal(
    Number((await cells(page, 'spans'))[0][1]),
    Math.max(...rows.map(({ count }) => count)),
  );
  assert.match(await page.locator('main').innerText(), /--to perfetto/);
});

pageTest(
  'time off the CPU has a flame graph, and sleeps show in the strips',
  { skip: needsRoot },
  async (open) => {
    const { file } = record(['--sched', '-e', 'cpu-clock', '--', compile('handoff.c')]);
    const page = await open(exportPage(file), '#view=activity');
    assert.match(await page.locator('.legend').innerText(), /sleeping/);
    await show(page, 'Flame graph');
    await press(page, 'button', 'off-CPU time');
    await page.getByRole('searchbox').fill('await_job');
    const expected = share(folded(file, '--off-cpu'), ({ frames }) => frames.includes('await_job'));
    assert.ok(expected > 0);
    assertNear(parseFloat(await page.locator('.found').innerText()), expected, 0.006);
  },
);

pageTest('filters apply as they do in reports', { browsers: ['chromium'] }, async (open) => {
  const [{ id: tid }] = report(apache, 'categories').rows.filter(({ level }) => level === 'thread');
  for (const filter of [
    ['--tid', `${tid}`, '--event', 'page-faults'],
    ['--time', '0.01,0.05', '--comm', 'apache2'],
    ['--image', 'libc*'],
    ['--symbol', '*fault*'],
    ['--threshold', '1'],
  ]) {
    const page = await open(exportPage(apache, ...filter), '#view=functions');
    await assertFunctions(page, report(apache, 'symbols', ...filter));
    await show(page, 'Categories');
    await assertCategories(page, report(apache, 'categories', ...filter));
  }
  let page = await open(exportPage(apache, '--limit', '3'), '#view=functions');
  assert.equal((await cells(page, 'functions')).length, 3);
  page = await open(exportPage(apache, '--comm', 'nobody'), '#view=flame&place=9&run=7&time=x');
  assert.match(await page.locator('.warning').innerText(), /no sample matches/);
  assert.deepEqual(await tour(page), ['Summary', 'Libraries']);
});

pageTest('names stay text, in the page and in CSV', {}, async (open) => {
  const markup = '</script><img/src=x/onerror=console.log(1)>';
  const input = scriptOf([
    ['<img src=x>', markup, 40],
    ['=1+1', '=1+1', 30],
    ['a"b', '"><b>&amp;', 20],
  ]);
  const page = await open(exportPage([input, input]));
  await tour(page, async (title, text) => {
    assert.equal(await page.locator('img').count(), 0);
    if (['Summary', 'Categories', 'Functions', 'Changes', 'Scaling'].includes(title))
      assert.ok(text.includes(markup) && text.includes('"><b>&amp;'), title);
  });
  await show(page, 'Functions');
  assert.deepEqual(
    (await saved(page, 'functions')).slice(0, 3).map(({ symbol }) => symbol),
    [markup, "'=1+1", '"><b>&amp;'],
  );
  await show(page, 'Summary');
  assert.deepEqual(
    (await cells(page, 'programs')).map(([name]) => name),
    ['<img src=x>', '=1+1', 'a"b'],
  );
});

pageTest(
  'the summary and the categories read without scripts',
  { javaScriptEnabled: false, browsers: ['chromium'] },
  async (open) => {
    const page = await open(exportPage(apache));
    const text = await page.locator('main').innerText();
    const [first] = report(apache, 'symbols').rows;
    assert.ok(text.includes(`${first.symbol}\t${first.image}\t${first.percent[0].toFixed(2)}`));
    assert.match(text, /How far to trust it/);
    for (const { id, name, seconds, percent } of report(apache, 'categories').rows.slice(2)) {
      const figures = Object.values(percent).map((value) => value.toFixed(2));
      assert.ok(
        text.includes([`${id} ${name}`, seconds.toFixed(3), ...figures].join('\t')),
        `${id}`,
      );
    }
  },
);

pageTest(
  'two runs have their changes, a differential flame graph and scaling',
  {},
  async (open) => {
    const runs = [300, 600].map((count) =>
      scriptOf([
        ['app', 'steady', 400],
        ['app', 'grows', count],
      ]),
    );
    const page = await open(exportPage(runs), '#view=changes');
    const diff = JSON.parse(sondeOk(['diff', ...runs, '--format', 'json']).stdout);
    const figures = (rows) =>
      rows.map((row) => `${row.symbol} ${row.old} ${row.new} ${row.significant}`);
    assert.deepEqual(figures(await saved(page, 'changes-by-function')), figures(diff.rows));
    await press(page, 'button', 'Bottom-up');
    await page.locator('.flame').press('ArrowDown');
    assert.match(await flameStatus(page), /^grows · 300 ms → 600 ms · \+100.0 % · app/);
    await page.keyboard.press('ArrowRight');
    assert.match(await flameStatus(page), /^steady · .*within sampling error/);
    await show(page, 'Scaling');
    assertNear(
      Number((await saved(page, 'scaling'))[1].speedup),
      report(runs, 'scaling').rows[1].speedup,
      1e-9,
    );
    await show(page, 'Functions');
    await page.getByRole('combobox', { name: 'Run' }).selectOption('1');
    await assertFunctions(page, report(runs[1], 'symbols'));
  },
);

pageTest('hundreds of ranks have a heat map, and each its top functions', {}, async (open) => {
  const job = scratchPath('job');
  ok(path.join(buildDir, 'tests/make_run'), [job, '200', '2100']);
  const page = await open(exportPage(job), '#view=categories');
  assert.equal(await page.locator('.heat-map i').count(), 200);
  await page.locator('.heat-map i').nth(76).click();
  await page.locator('.heat-map').press('ArrowRight');
  assert.match(await page.locator('aside h2').innerText(), /Rank 77,/);
  const { rows } = report(job, 'symbols', '--rank', '77');
  const top = await saved(page, 'top-functions');
  assert.equal(top.length, 10);
  top.forEach(({ percent }, i) => assertNear(Number(percent), rows[i].percent[0], 1e-6));
  await show(page, 'Activity');
  assert.match(await page.locator('main').innerText(), /545 other threads/);
  await show(page, 'Functions');
  assert.match(
    await page.locator('#selection').innerText(),
    /Rank 77[^]*keeps stacks by node only/,
  );
  assert.match(await page.locator('.scope').first().innerText(), /^Node node1, not only Rank 77/);
  await assertFunctions(page, report(job, 'symbols', '--rank', '64-127'));
});

pageTest(
  'too many call paths are folded in plain sight, and own samples stay exact',
  { browsers: ['chromium'] },
  async (open) => {
    const input = scratchPath('random.txt');
    writeRandomStacks(input, 30_000, 500);
    const page = await open(exportPage(input), '#view=functions');
    await assertFunctions(page, report(input, 'symbols'));
    await show(page, 'Flame graph');
    assert.match(await flameStatus(page), /30,000 samples/);
    assert.match(await page.locator('main').innerText(), /% is in call paths too light/);
  },
);

pageTest(
  'source, assembly and loops have their heat; text comes only on request',
  { skip: needsSampling || needs('objdump') },
  async (open) => {
    const { file } = record(['-e', 'cpu-clock', '--', compile('lines_hot.c', { flags: ['-g'] })]);
    let page = await open(exportPage(file, '--embed-source'));
    await tour(page);
    await show(page, 'Loops');
    const [loop] = report(file, 'loops').rows;
    const [first] = await saved(page, 'loops');
    assert.equal(first.address, loop.address);
    await tableOf(page, 'loops').getByRole('link').first().click();
    assert.match(
      await tableOf(page, 'assembly').locator('.chosen').innerText(),
      new RegExp(loop.address.slice(2)),
    );
    const [line] = report(file, 'lines').rows;
    const hot = tableOf(page, 'source').locator('tr', { hasText: 'the hot line' });
    assertNear(parseFloat(await hot.innerText()), line.percent[0], 0.006);
    await hot.click();
    const marked = await tableOf(page, 'assembly').locator('.chosen .heat').allInnerTexts();
    assertNear(
      marked.reduce((sum, text) => sum + Number(text), 0),
      line.percent[0],
      0.006 * marked.length,
    );

    page = await open(exportPage(file), '#view=source');
    const text = await page.locator('main').innerText();
    assert.ok(
      text.includes('--embed-source') && text.includes('div') && !text.includes('the hot line'),
    );
    page = await open(exportPage(file, '--no-inlines', '--symbol', 'nothing'));
    assert.ok(!(await tour(page)).includes('Source'));
  },
);

pageTest(
  'a perf.data file gives the page of its report',
  { skip: needsSampling || needs('perf'), browsers: ['chromium'] },
  async (open) => {
    const file = scratchPath('perf.data');
    ok('perf', [
      'record',
      '-q',
      '-N',
      '--no-bpf-event',
      '-e',
      'cpu-clock:u',
      '-g',
      '-o',
      file,
      compile('two_tasks.c'),
    ]);
    const page = await open(exportPage(file));
    assert.ok((await tour(page)).includes('Source'));
    await show(page, 'Functions');
    await assertFunctions(page, report(file, 'symbols'));
  },
);

pageTest('the heap is plotted by caller', { skip: needsSampling }, async (open) => {
  const program = compile('heap_user.c', { flags: ['-w'] });
  const { file } = record(['--heap', '--', 'sh', '-c', '"$0" mix; true', program]);
  const page = await open(exportPage(file), '#view=memory');
  const { heap, history_callers: callers } = report(file, 'heap');
  const text = await page.innerText('main');
  assert.match(text, new RegExp(`The peak is ${Math.round(heap.peak_bytes / 1e6)} MB`));
  assert.deepEqual(callers.map(({ symbol }) => symbol).sort(), [
    'leak_large',
    'leak_small',
    'make_peak',
  ]);
  assert.ok((await page.locator('.plot polygon').count()) >= callers.length);
});
