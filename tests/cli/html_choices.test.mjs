// After any sequence of choices, each figure in the page is that of `sonde report` with the filters
// that its panel's label names, and the address brings the same page back.
/* global document, KeyboardEvent, MouseEvent, requestAnimationFrame */
import assert from 'node:assert/strict';
import { capture, exportPage, multiplexedRun, pageTest, scriptOfStacks } from './page_support.mjs';
import { assertNear, folded, report, share, sondeOk } from './support.mjs';

const STEPS = Number(process.env.STEPS ?? 10); // for each part of a page
const STEPS_PER_RELOAD = 5;
const ROUNDING = 0.00501;

const randomBelow = (seed) => (limit) => (seed = (seed * 48271) % 2147483647) % limit;

// Three processes of two threads, with recursion, a library, and a thread that only faults.
function mixedRun(seed, program) {
  const below = randomBelow(seed);
  const names = [
    'read_all',
    'read_all_slow',
    'parse',
    'solve',
    'cos@/lib/libm.so.6',
    `only_in_${seed}`,
  ];
  const samples = Array.from({ length: 900 }, (_, i) => {
    const pid = 10 * (1 + below(3));
    const tid = pid + below(2);
    const calls = Array.from({ length: 1 + below(3) }, () => names[below(2 + Math.floor(i / 200))]);
    return {
      frames: ['main', ...calls],
      pid,
      tid,
      event: tid === 31 || below(4) === 0 ? 'page-faults' : 'cpu-clock',
    };
  });
  return scriptOfStacks(samples, program);
}

// In the page: uses one of its controls, and says which.
function choose(dice) {
  const pick = (list) => list[dice.pop() % list.length];
  const click = (element) => element.click();
  const actions = [
    ['nav a', click],
    ['nav a:is([data-key$=functions], [data-key$=flame], [data-key$=activity])', click],
    ['main a', click],
    ['main a:is([data-key^=place], [data-key^=strip])', click],
    ['main .toolbar button:enabled, .chip', click],
    ['main th button, button.twisty, [data-key=more]', click],
    [
      'select:enabled',
      (menu) => {
        menu.selectedIndex = pick([...menu.options]).index;
        menu.dispatchEvent(new Event('change'));
      },
    ],
    [
      'main input',
      (box) => {
        box.value = pick(['read_all', 'S', 'function_1', '']);
        box.dispatchEvent(new Event('input'));
      },
    ],
    [
      '.range',
      () => {
        for (let presses = pick([1, 5, 12]); presses > 0; presses--)
          document
            .querySelector('.range')
            .dispatchEvent(
              new KeyboardEvent('keydown', { key: 'ArrowRight', shiftKey: presses % 3 > 0 }),
            );
      },
    ],
    [
      '.flame',
      (canvas) => {
        const { left, top, width } = canvas.getBoundingClientRect();
        canvas.dispatchEvent(
          new MouseEvent('click', {
            clientX: left + width * pick([0.01, 0.4, 0.7]),
            clientY: top + pick([28, 47, 66]),
          }),
        );
      },
    ],
  ];
  const [selector, act] = pick(actions.filter(([some]) => document.querySelector(some)));
  act(pick([...document.querySelectorAll(selector)]));
}

// In the page: all that it shows.
async function look() {
  await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const text = (selector, within = document) => within.querySelector(selector)?.textContent ?? '';
  const tableOf = (table) => {
    const groups = all('.groups th', table).flatMap((th) => Array(th.colSpan).fill(th.textContent));
    const titles = all('thead tr:last-child th', table).map((th, i) =>
      `${groups[i] ?? ''} ${th.textContent}`.trim(),
    );
    const rows = all('tbody tr:not(.break)', table).map((row) =>
      Object.fromEntries(titles.map((title, i) => [title, row.cells[i].textContent])),
    );
    return { name: table.dataset.table, rows };
  };
  return {
    address: document.location.hash,
    view: document.querySelector('main').dataset.view,
    run: document.querySelector('nav select')?.selectedIndex ?? 0,
    chips: all('#selection .chip').length,
    pressed: all('[aria-pressed=true]').map((button) => button.textContent),
    panels: all('main .card').map((card) => ({
      label: text('.scope', card),
      marksSelection: Boolean(card.querySelector('.range, .heat-map, .twisty')),
      title: text('h2', card),
      status: text('.status', card),
      found: text('.found', card),
      search: card.querySelector('input')?.value,
      tables: all('[data-table]:has(.footer)', card).map(tableOf),
    })),
    text: document.querySelector('main').innerText,
    marks: all('[aria-sort], .chosen').map((element) => element.textContent),
    links: all('a').map(({ hash }) => hash),
    pictures: all('canvas').map((canvas) => canvas.toDataURL()),
  };
}

function filtersOf(label) {
  const [, kind, id] = label.match(/^(Thread|Process) (-?\d+)/) ?? [];
  const [, from, to] = label.match(/([\d.]+) s to ([\d.]+) s/) ?? [];
  return [
    ...(kind ? [`--${kind === 'Thread' ? 'tid' : 'pid'}=${id}`] : []),
    ...(from ? ['--time', `${from},${to}`] : []),
  ];
}

const answers = new Map();
function ask(question, ...args) {
  const key = JSON.stringify([question.name, args]);
  if (!answers.has(key)) answers.set(key, question(...args));
  return answers.get(key);
}

const diff = (runs, ...args) =>
  JSON.parse(sondeOk(['diff', ...runs, '--format', 'json', ...args]).stdout);
const number = (text) => Number(text.replaceAll(',', ''));
const eventOf = (row) =>
  Object.keys(row)
    .find((title) => title.startsWith('% of '))
    .slice(5);

function checkFunctions(rows, { input, filters }) {
  const [own, whole] = [[], ['--inclusive']].map((more) =>
    ask(report, input, 'symbols', ...filters, ...more),
  );
  for (const row of rows) {
    const find = (view) =>
      view.rows.find(({ symbol, image }) => symbol === row.Function && image === row.Image);
    own.events.forEach(({ name }, i) => {
      assertNear(number(row[`${name} Self %`]), find(own)?.percent[i] ?? 0, ROUNDING, row.Function);
      if (`${name} Samples` in row)
        assert.equal(number(row[`${name} Samples`]), find(own)?.samples[i] ?? 0);
      if (`${name} Total %` in row)
        assertNear(
          number(row[`${name} Total %`]),
          find(whole)?.percent[i] ?? 0,
          ROUNDING,
          row.Function,
        );
    });
    const ipc = find(own)?.ipc;
    if (ipc) assertNear(number(row.IPC), ipc, ROUNDING, `IPC of ${row.Function}`);
  }
}

const checkCalls =
  (column, pairOf) =>
  (rows, { input, filters, title }) => {
    for (const row of rows) {
      const pair = `;${pairOf(row[column], title).join(';')};`;
      const stacks = ask(folded, input, ...filters, '--event', eventOf(row));
      assertNear(
        number(row[`% of ${eventOf(row)}`]),
        share(stacks, ({ frames }) => `;${frames.join(';')};`.includes(pair)),
        ROUNDING,
        pair,
      );
    }
  };

// By the name of a table.
const CHECKS = {
  functions: checkFunctions,
  selection: checkFunctions,
  callers: checkCalls('Called by', (caller, name) => [caller, name]),
  callees: checkCalls('Calls', (callee, name) => [name, callee]),
  'top-functions'(rows, { input, filters }) {
    for (const row of rows) {
      const expected = ask(report, input, 'symbols', ...filters, '--event', eventOf(row)).rows;
      assertNear(
        number(row[`% of ${eventOf(row)}`]),
        expected.find(({ symbol }) => symbol === row.Function).percent[0],
        ROUNDING,
      );
    }
  },
  categories(rows, { input, filters }) {
    const expected = ask(report, input, 'categories', ...filters).rows;
    for (const row of rows.filter(({ Where }) => /^(Thread|Process)/.test(Where))) {
      const own = expected.find(({ level, id }) =>
        row.Where.toLowerCase().startsWith(`${level} ${id} `),
      );
      for (const name of Object.keys(expected[0].percent))
        if (name in row)
          assertNear(
            number(row[name]),
            own?.percent[name] ?? 0,
            10 * ROUNDING,
            `${row.Where} ${name}`,
          );
    }
  },
  threads(rows, { input, filters }) {
    const expected = ask(report, input, 'threads', ...filters).rows;
    assert.equal(rows.length, Math.min(expected.length, Math.max(rows.length, 20)));
    for (const row of rows) {
      const own = expected.find(({ tid }) => tid === number(row.TID));
      assertNear(number(row.Running), own.running_seconds, ROUNDING / 10);
      assertNear(number(row.Sleeping), own.sleeping_seconds, ROUNDING / 10);
    }
  },
  spans(rows, { input, filters }) {
    const expected = ask(report, input, 'spans', ...filters).rows;
    for (const row of rows)
      assert.equal(
        number(row.Count),
        expected.find(({ name }) => name === Object.values(row)[0]).count,
      );
  },
  'changes-by-function'(rows, { inputs, event }) {
    const expected = ask(diff, inputs, '--event', event).rows;
    for (const row of rows) {
      const own = expected.find(({ symbol }) => symbol === row.Function);
      assert.equal(row.Significant !== '', own.significant, row.Function);
      if (own.old && own.new) assertNear(number(row['%']), own.change_percent, 10 * ROUNDING);
    }
  },
};

function checkFlame({ status, found, search }, { input, filters, pressed }) {
  const [, name, percent, event] = status.match(/^(.*?) · ([\d.]+) % of (\S+)/);
  const stacks = ask(folded, input, ...filters, '--event', event);
  const direction = pressed.includes('Bottom-up') ? ['--bottom-up'] : [];
  const { rows, events } = ask(report, input, 'tree', ...filters, '--event', event, ...direction);
  if (name === 'all')
    assert.equal(number(status.match(/in ([\d,]+) sample/)[1]), events[0].samples);
  else
    assert.ok(
      rows.some((row) => row.symbol === name && Math.abs(row.percent[0] - percent) < ROUNDING),
      status,
    );
  const marked = found.match(/ in (.*)/)?.[1];
  if (marked)
    assertNear(
      parseFloat(found),
      share(stacks, ({ frames }) => frames.includes(marked)),
      ROUNDING,
    );
  else if (search?.includes('_'))
    assertNear(
      parseFloat(found),
      share(stacks, ({ frames }) => frames.join().includes(search)),
      ROUNDING,
    );
}

// Gives the names of what it compared.
function checkFigures(inputs, { view, run, chips, pressed, panels }) {
  return panels.flatMap((panel) => {
    assert.ok(
      panel.marksSelection || Boolean(panel.label) === chips > 0,
      `"${panel.title}" has the label "${panel.label}"`,
    );
    const event = pressed.find((text) => ['cpu-clock', 'page-faults'].includes(text));
    const context = {
      inputs,
      input: inputs[run],
      filters: filtersOf(panel.label),
      title: panel.title,
      pressed,
      event,
    };
    const tables = panel.tables.filter(({ name, rows }) => CHECKS[name] && rows.length > 0);
    for (const { name, rows } of tables) CHECKS[name](rows, context);
    const hasFlame = view === 'flame' && panel.status;
    if (hasFlame) checkFlame(panel, context);
    return [...tables.map(({ name }) => name), ...(hasFlame ? ['flame'] : [])];
  });
}

// The tables that must come on show, by the section that has them. The walk is led to each in turn.
const SECTION_OF = {
  categories: 'categories',
  functions: 'functions',
  flame: 'flame',
  'changes-by-function': 'changes',
  threads: 'activity',
  spans: 'spans',
};

const cases = [
  {
    name: 'two runs',
    makeInputs: () => [mixedRun(1, '/bin/old'), mixedRun(2, '/bin/new')],
    parts: ['changes-by-function', 'categories', 'functions', 'flame'],
  },
  {
    name: 'multiplexed counters',
    makeInputs: () => [multiplexedRun(450)],
    parts: ['functions', 'flame'],
    browsers: ['chromium'],
  },
  {
    name: 'switches and spans',
    makeInputs: () => [capture('05-server-probes-sched.txt')],
    parts: ['threads', 'spans'],
    browsers: ['firefox-esr'],
  },
];

for (const { name, makeInputs, parts, browsers } of cases)
  pageTest(`any choices in a page of ${name}`, { browsers }, async (open, browserIndex) => {
    const seed = Number(process.env.SEED ?? 7) + browserIndex;
    const below = randomBelow(seed * 7919);
    const inputs = makeInputs();
    const file = exportPage(inputs);
    const page = await open(file, '#view=activity');
    const compared = new Set();
    for (let step = 1; step <= STEPS * parts.length; step++) {
      const section = SECTION_OF[parts[Math.floor(step / STEPS_PER_RELOAD) % parts.length]];
      if (step % STEPS_PER_RELOAD === 1)
        await page.locator(`[data-key="view ${section}"]`).dispatchEvent('click');
      else
        await page.evaluate(
          choose,
          Array.from({ length: 6 }, () => below(1e6)),
        );
      const seen = await page.evaluate(look);
      try {
        for (const part of checkFigures(inputs, seen)) compared.add(part);
        assert.doesNotMatch(seen.text, /\bNaN\b|\bundefined\b|\bInfinity\b|\[object /);
        if (step % STEPS_PER_RELOAD) continue;
        await open(file, seen.address);
        assert.deepEqual(await page.evaluate(look), seen);
      } catch (cause) {
        throw new Error(`seed ${seed}, step ${step}, at ${seen.address}: ${cause.message}`, {
          cause,
        });
      }
    }
    assert.deepEqual(
      parts.filter((part) => !compared.has(part)),
      [],
    );
  });
