// The sections Source and Loops: the lines, instructions and loops of the hottest functions.
import { go, remember, setting } from './address.js';
import { page } from './data.js';
import { card, choice, h, link, note, toolbar } from './dom.js';
import { formatPercent, mostOf, percentOf, shortName, sumOf } from './format.js';
import { findFunction, nameOf } from './names.js';
import {
  fieldOf,
  functionOrName,
  notesOf,
  reportCard,
  reportColumns,
  reportTable,
} from './report.js';
import { currentSeries } from './samples.js';

/**
 * `self` and `total` are percentages by event, and are missing where there are no samples.
 * @typedef {{line: number, text: string | null, self?: number[], total?: number[]}} SourceLine
 * @typedef {{id: number, path: string, changed: boolean, lines: SourceLine[]}} SourceFile
 *
 * @typedef {object} Instruction
 * @property {string} address
 * @property {string} text
 * @property {number[]} [self]
 * @property {number} [jump] the index of its target
 * @property {string} [issue] of its loop, which it is a cause of
 * @property {number} [depth] of the loops around it
 * @property {number[]} [lines] pairs of file and line: its own, then those of the inlined calls
 *
 * @typedef {object} HotCode
 * @property {string} name
 * @property {string} image
 * @property {number[]} self
 * @property {SourceFile[]} files
 * @property {Instruction[]} instructions
 */

/** Of a longer function, only the instructions near samples are listed. */
const WHOLE_LISTING = 1500;
const CONTEXT_INSTRUCTIONS = 12;

/** @param {HotCode} code */
const codeFunction = ({ image, name }) => findFunction(image, name);

/** Tells apart the namesakes and clones that are one function. @param {HotCode} code */
const copyName = ({ instructions, name }) => instructions[0]?.address ?? name;

/** @param {import('./data.js').Run} run @param {number} id */
export const hasCode = (run, id) => run.code.some((code) => codeFunction(code) === id);

/** @param {HotCode} code @param {string | null} at @returns {import('./address.js').Changes} */
const codeChanges = (code, at) => ({
  view: 'source',
  function: codeFunction(code),
  copy: copyName(code),
  at,
});

/** The changes that show an instruction, or null if the page lacks it.
 * @param {import('./data.js').Run} run @param {string} image @param {string} name @param {string} address */
export function codeAddress(run, image, name, address) {
  const code = run.code.find(
    (other) =>
      other.name === name &&
      other.image === image &&
      other.instructions.some((instruction) => instruction.address === address),
  );
  return code ? codeChanges(code, address) : null;
}

/** @param {number[] | undefined} percents @param {number[]} hottest by event */
const heatCells = (percents, hottest) =>
  hottest.map((most, event) => {
    const percent = percents?.[event];
    return h(
      'td',
      {
        class: 'number heat',
        style: percent ? `--heat:${percentOf(percent, most).toFixed(0)}` : null,
      },
      percent ? percent.toFixed(2) : '',
    );
  });

/** @param {import('./data.js').Run} run @param {(number[] | undefined)[]} rows */
const hottestOf = (run, rows) =>
  run.series
    .slice(0, run.eventCount)
    .map((_, event) => mostOf(rows.map((percents) => percents?.[event] ?? 0)));

/** The up and down keys choose the next line or instruction. @param {KeyboardEvent} event */
function stepThroughCode(event) {
  const { currentTarget: pane, key } = event;
  if (!(pane instanceof HTMLElement) || (key !== 'ArrowUp' && key !== 'ArrowDown')) return;
  const rows = [...pane.querySelectorAll('tbody tr')].filter((row) => row.querySelector('.place'));
  const focused = rows.findIndex((row) => row.contains(document.activeElement));
  const at = focused < 0 ? rows.findIndex((row) => row.matches('.chosen')) : focused;
  event.preventDefault();
  pane.focus({ preventScroll: true });
  rows[at + (key === 'ArrowUp' ? -1 : 1)]?.dispatchEvent(new Event('click'));
}

/** @param {import('./data.js').Run} run @param {string} name @param {string[]} titles @param {HTMLElement[]} rows */
function listing(run, name, titles, rows) {
  const events = run.series.slice(0, run.eventCount);
  const heads = [
    ...events.map((event) =>
      h('th', { class: 'number' }, events.length > 1 ? `${event.name} %` : '%'),
    ),
    ...titles.map((title) => h('th', {}, title)),
  ];
  return h(
    'div',
    {
      class: 'listing',
      tabindex: 0,
      role: 'region',
      'aria-label': name,
      'data-table': name.toLowerCase(),
      'data-key': name,
      onkeydown: stepThroughCode,
    },
    h('table', {}, h('thead', {}, h('tr', {}, heads)), h('tbody', {}, rows)),
  );
}

/** @param {string} text */
const listingBreak = (text) => h('tr', { class: 'break' }, h('td', { colspan: 99 }, text));

/** Brings a row to the middle of its listing, unless it is in sight. @param {HTMLElement | undefined} row */
function reveal(row) {
  const pane = row?.closest('.listing');
  if (!row || !pane) return;
  const offset = row.offsetTop - pane.scrollTop;
  if (offset < 30 || offset > pane.clientHeight - 30)
    pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
}

/** The index of the heaviest of some rows. @param {(number[] | undefined)[]} rows @param {number} event */
function hottestIndex(rows, event) {
  const heats = rows.map((percents) => (percents ? percents[event] + sumOf(percents) / 1e6 : 0));
  return heats.indexOf(mostOf(heats));
}

/** Source beside assembly. Choosing a row of one marks its rows in the other.
 * @param {import('./data.js').Run} run @param {HotCode} code @param {number} event */
function codePanes(run, { files, instructions }, event) {
  /** @type {Map<string, HTMLElement>} by file:line */
  const lineRows = new Map();
  /** @type {Map<number, HTMLElement>} by index */
  const instructionRows = new Map();
  const linesOf = (/** @type {Instruction} */ { lines = [] }) =>
    lines.flatMap((file, i) => (i % 2 ? [] : [`${file}:${lines[i + 1]}`]));

  /** @param {string} at an instruction's address, or file:line */
  function mark(at) {
    const index = instructions.findIndex(({ address }) => address === at);
    const lines = index < 0 ? [at] : linesOf(instructions[index]);
    const marked = [...instructionRows.keys()].filter(
      (i) => i === index || (index < 0 && linesOf(instructions[i]).includes(at)),
    );
    for (const [line, row] of lineRows) row.classList.toggle('chosen', lines.includes(line));
    const isMarked = new Set(marked);
    for (const [i, row] of instructionRows) row.classList.toggle('chosen', isMarked.has(i));
    reveal(lines.map((line) => lineRows.get(line)).find(Boolean));
    reveal(
      instructionRows.get(
        marked[
          hottestIndex(
            marked.map((i) => instructions[i].self),
            event,
          )
        ],
      ),
    );
  }

  /** @param {string} at */
  const choose = (at) => (/** @type {Event} */ click) => {
    click.stopPropagation();
    remember({ at });
    mark(at);
  };
  /** Only the rows with samples are stops for the keyboard. @param {string} text @param {unknown} isHot */
  const handle = (text, isHot) => h('td', { class: 'place' }, isHot ? h('button', {}, text) : text);

  const allLines = files.flatMap(({ id, lines }) =>
    lines.map((line) => ({ ...line, at: `${id}:${line.line}` })),
  );
  const hottestLine = hottestOf(
    run,
    allLines.map(({ total }) => total),
  );
  const sourceRows = files.flatMap(({ id, path, changed, lines }) => [
    h(
      'tr',
      { class: 'file' },
      h(
        'td',
        { colspan: 99 },
        path,
        changed &&
          h(
            'div',
            { class: 'warning' },
            'This file has changed since it was compiled, so its text may not fit the figures.',
          ),
      ),
    ),
    ...lines.flatMap(({ line, text, self, total }, i) => {
      const isCall = total && sumOf(total) > sumOf(self ?? []);
      const row = h(
        'tr',
        {
          onclick: choose(`${id}:${line}`),
          class: isCall && 'call',
          title: isCall && 'With the code that is inlined here',
        },
        heatCells(total, hottestLine),
        handle(String(line), total),
        h('td', { class: 'code' }, text),
      );
      lineRows.set(`${id}:${line}`, row);
      return i > 0 && text !== null && lines[i - 1].line + 1 < line
        ? [listingBreak('⋯'), row]
        : [row];
    }),
  ]);

  const hottestInstruction = hottestOf(
    run,
    instructions.map(({ self }) => self),
  );
  const targets = new Set(instructions.map(({ jump }) => jump));
  const isListed = (/** @type {number} */ i) =>
    instructions.length <= WHOLE_LISTING ||
    instructions
      .slice(Math.max(i - CONTEXT_INSTRUCTIONS, 0), i + CONTEXT_INSTRUCTIONS)
      .some(({ self, address }) => self || address === setting('at'));
  const assemblyRows = instructions.flatMap(({ address, text, self, jump, depth, issue }, i) => {
    if (!isListed(i))
      return i === 0 || instructionRows.has(i - 1)
        ? [listingBreak('⋯ instructions without samples')]
        : [];
    const arrow =
      jump !== undefined &&
      isListed(jump) &&
      h(
        'button',
        { class: 'jump', title: 'Go to its target', onclick: choose(instructions[jump].address) },
        jump > i ? '↓' : '↑',
      );
    const row = h(
      'tr',
      { onclick: choose(address), class: targets.has(i) && 'target' },
      heatCells(self, hottestInstruction),
      handle(address.slice(2), self),
      h(
        'td',
        { class: 'code loop', style: `--depth:${Math.min(depth ?? 0, 6)}` },
        text,
        arrow,
        issue && h('mark', { class: 'issue' }, `◀ ${issue}`),
      ),
    );
    instructionRows.set(i, row);
    return [row];
  });

  const sampled = allLines.filter(({ self }) => self);
  const hottest =
    sampled[
      hottestIndex(
        sampled.map(({ self }) => self),
        event,
      )
    ]?.at ??
    instructions[
      hottestIndex(
        instructions.map(({ self }) => self),
        event,
      )
    ]?.address;
  const asked = setting('at') ?? '';
  const isHere = lineRows.has(asked) || instructions.some(({ address }) => address === asked);
  queueMicrotask(() => mark(isHere ? asked : hottest));
  const hasText = allLines.some(({ text }) => text !== null);
  return h(
    'div',
    { class: hasText ? 'panes' : 'panes bare' },
    files.length > 0 && listing(run, 'Source', ['Line', ''], sourceRows),
    instructions.length > 0 && listing(run, 'Assembly', ['Address', 'Instruction'], assemblyRows),
  );
}

/** @param {import('./data.js').Run} run @param {number} event */
function codeCard(run, event) {
  const all = [...run.code].sort((a, b) => b.self[event] - a.self[event]);
  const asked = Number(setting('function') ?? -1);
  const copies = all.filter((other) => asked >= 0 && codeFunction(other) === asked);
  const code = copies.find((other) => copyName(other) === setting('copy')) ?? copies[0] ?? all[0];
  const events = run.series.slice(0, run.eventCount).map(({ name }) => name);
  const options = all.map((other, value) =>
    h(
      'option',
      { value, selected: other === code },
      `${formatPercent(other.self[event])}  ${shortName(other.name)}`,
    ),
  );
  const menu = h(
    'select',
    {
      class: 'wide',
      'aria-label': 'Function',
      'data-key': 'code',
      onchange: () => go(codeChanges(all[menu.selectedIndex], null)),
    },
    options,
  );
  return card(
    null,
    toolbar(
      choice('Event', 'event', events, events[event], { at: null }),
      menu,
      h('span', { class: 'note' }, functionOrName(code.image, code.name), ` in ${code.image}`),
    ),
    copies.length === 0 &&
      nameOf(asked) &&
      h(
        'p',
        { class: 'warning' },
        `This page has no code of ${shortName(nameOf(asked))}, so it shows the hottest function.`,
      ),
    codePanes(run, code, event),
    note(
      `Percentages are of ${events.length > 1 ? 'each event' : events[0]} in the whole run. ` +
        'Each bar beside an instruction is a loop around it, ▸ marks the target of a jump, ' +
        'and ◀ a cause of what slows its loop. ',
      code.files.length > 0 &&
        !page.hasSource &&
        'Export with --embed-source to see the text of the lines.',
    ),
  );
}

/** The rows of the view `lines` that have a line. @param {import('./data.js').Run} run */
export function sampledLines({ reports }) {
  const table = reports.lines?.tables.rows;
  return table ? table.rows.filter(fieldOf(table, 'line')) : [];
}

/** The columns of a table, with the one of this title first and as a link.
 * @param {import('./data.js').ReportTable} table @param {string} title
 * @param {(row: any[]) => import('./address.js').Changes | null} targetOf */
function withLinkFirst(table, title, targetOf) {
  const columns = reportColumns(table);
  const [first] = columns.splice(
    columns.findIndex((column) => column.title === title),
    1,
  );
  first.show = (row) => {
    const target = targetOf(row);
    return target ? link(target, first.value(row)) : first.value(row);
  };
  return [first, ...columns];
}

/** @param {import('./data.js').Run} run @param {number} event */
function linesCard(run, event) {
  const rows = sampledLines(run);
  if (rows.length === 0) return null;
  const table = run.reports.lines.tables.rows;
  const percent = fieldOf(table, 'percent', event);
  rows.sort((a, b) => percent(b) - percent(a));
  const [path, number] = [fieldOf(table, 'file'), fieldOf(table, 'line')];
  /** @type {Map<string, import('./address.js').Changes>} each line in the hottest function that has it */
  const targets = new Map();
  for (const code of [...run.code].reverse())
    for (const file of code.files)
      for (const { line, self } of file.lines)
        if (self) targets.set(`${file.path}:${line}`, codeChanges(code, `${file.id}:${line}`));
  const columns = withLinkFirst(
    table,
    'Line',
    (row) => targets.get(`${path(row)}:${number(row)}`) ?? null,
  );
  return card('Hottest lines', reportTable('lines', table, { columns, rows, pageRows: 10 }));
}

/** @param {import('./data.js').Run} run */
export function sourceSection(run) {
  const event = currentSeries(run, run.eventCount);
  return [
    run.code.length > 0 && codeCard(run, event),
    linesCard(run, event),
    [...run.reports.code.warnings, ...run.reports.code.notes].map((text) => note(text)),
  ];
}

/** @param {import('./data.js').Run} run */
function adviceCard(run) {
  const table = run.reports.loops.tables.advice;
  if (table.rows.length === 0) return null;
  const [image, symbol, address, message, evidence] = [
    'image',
    'symbol',
    'address',
    'message',
    'evidence',
  ].map((key) => fieldOf(table, key));
  const items = table.rows.map((row) => {
    const target = codeAddress(run, image(row), symbol(row), address(row));
    return [
      h('dt', {}, message(row)),
      h('dd', {}, evidence(row), ' ', target && link(target, 'Show its instructions')),
    ];
  });
  return card('Advice', h('dl', { class: 'findings' }, items.flat()));
}

/** @param {import('./data.js').Run} run */
export function loopsSection(run) {
  const report = run.reports.loops;
  const table = report.tables.rows;
  const [image, symbol, address] = ['image', 'symbol', 'address'].map((key) => fieldOf(table, key));
  const columns = withLinkFirst(table, 'Loop', (row) =>
    codeAddress(run, image(row), symbol(row), address(row)),
  );
  return [
    adviceCard(run),
    card('Loops', reportTable('loops', table, { columns }), notesOf(report)),
    reportCard('Coverage', 'loop-coverage', report, 'coverage'),
  ];
}
