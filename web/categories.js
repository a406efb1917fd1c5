// The section Categories: time by kind of work for each node, process and thread.
import { go } from './address.js';
import { LEVELS, limited, page, slightLast } from './data.js';
import {
  addTip,
  card,
  categoryColor,
  categoryEntries,
  choice,
  chosenAmong,
  functionLink,
  h,
  legend,
  link,
  note,
  toolbar,
} from './dom.js';
import { counted, formatPercent, leastOf, mostOf, percentOf } from './format.js';
import { notesOf, reportCard } from './report.js';
import { chosenPlace } from './samples.js';
import { dataTable } from './table.js';
import { categoryLines } from './time_range.js';

/** @typedef {import('./data.js').Place} Worker */

const OPEN_ROWS = 150;
const HEAT_MAP_PIXELS = 900;
const HEAT_MAP_LEAST = { ranks: 8, others: 32 };
/** A category gets a column with this much of the run, or of any row of some weight. */
const COLUMN_LEAST_PERCENT = { ofRun: 1, ofRow: 5 };

/** @type {Map<import('./data.js').Run, Set<Worker>>} */
const openPlaces = new Map();

/** At first, the levels that make a short table, less processes of one thread.
 * @param {import('./data.js').Run} run */
function placesToOpen(run) {
  let level = 1;
  while (level < run.level && run.rows.filter((row) => row.level <= level + 1).length <= OPEN_ROWS)
    level++;
  return new Set(
    run.rows.filter((row) => row.level < level && (row.level < 2 || row.children.length > 1)),
  );
}

/** @param {Worker} place @param {number} category */
const categoryShare = (place, category) => percentOf(place.weights[category], place.weight);

/** Its length is the place's time. @param {Worker} place @param {Worker} whole @param {number[]} order */
function stackedBar(place, whole, order) {
  const length =
    place.seconds !== null && whole.seconds ? percentOf(place.seconds, whole.seconds) : 100;
  const parts = order.map(
    (category) =>
      place.weights[category] > 0 &&
      h('i', {
        style: `width:${categoryShare(place, category)}%;background:${categoryColor(category)}`,
      }),
  );
  const bar = h('div', { class: 'stack', style: `width:${length}%` }, parts);
  addTip(bar, () => [place.label, ...categoryLines(place.weights)]);
  return bar;
}

/** @param {import('./data.js').Run} run @param {Worker} chosen */
function categoryTree(run, chosen) {
  const [whole] = run.rows;
  const open = openPlaces.get(run) ?? placesToOpen(run);
  openPlaces.set(run, open);
  for (let place = chosen.parent; place; place = place.parent) open.add(place);
  const heavy = run.rows.filter((place) => place.weight >= whole.weight / run.rows.length);
  const used = [...page.categories.keys()].filter((category) => whole.weights[category] > 0);
  const hasColumn = (/** @type {number} */ category) =>
    categoryShare(whole, category) >= COLUMN_LEAST_PERCENT.ofRun ||
    heavy.some((place) => categoryShare(place, category) >= COLUMN_LEAST_PERCENT.ofRow);
  const byWeight = [...page.categories.keys()].sort((a, b) => whole.weights[b] - whole.weights[a]);
  /** @type {import('./table.js').Column<Worker>[]} */
  const columns = [
    { key: 'level', type: 'text', value: (place) => LEVELS[place.level] },
    { key: 'rank', type: 'int', value: ({ rank }) => (rank < 0 ? null : rank) },
    {
      title: 'Where',
      key: 'name',
      type: 'image',
      value: (place) => place.label,
      show: (place) =>
        link({ place: place.id || null }, place.label, { 'data-key': `place ${place.id}` }),
    },
    {
      title: 'Time (s)',
      key: 'seconds',
      type: 'seconds',
      value: (place) => place.seconds,
      hint: 'Time on a CPU. Above a thread, that of the slowest thread.',
    },
    {
      title: '',
      type: 'graphic',
      value: () => '',
      show: (place) => stackedBar(place, whole, byWeight),
    },
    ...byWeight.map((category) => ({
      title: hasColumn(category) ? page.categories[category].name : undefined,
      key: `percent:${page.categories[category].name}`,
      type: 'percent',
      color: categoryColor(category),
      value: (/** @type {Worker} */ place) => categoryShare(place, category),
      show: (/** @type {Worker} */ place) => categoryShare(place, category).toFixed(1),
    })),
  ];
  /** @param {Worker} place */
  const children = (place) =>
    limited(
      slightLast(place.children, (child) => child.weight).filter(
        (child) => percentOf(child.weight, whole.weight) >= page.threshold,
      ),
    );
  const slight = used.filter((category) => !hasColumn(category));
  return card(
    'Time by category, in percent',
    legend(categoryEntries(byWeight.filter((category) => used.includes(category)))),
    dataTable({
      name: 'categories',
      columns,
      rows: [whole],
      chosen,
      pageRows: 300,
      tree: { children, open },
    }),
    slight.length > 0 &&
      note(
        `Too slight for a column, but in the CSV: ${slight.map((category) => page.categories[category].name).join(', ')}.`,
      ),
    run.level < 3 &&
      note(
        `To stay small, this page stops at each ${LEVELS[run.level]}. Export again with --rank or --pid for more.`,
      ),
    notesOf(run.reports.categories),
  );
}

/** @param {import('./data.js').Run} run @param {Worker} place */
function topFunctions(run, place) {
  const rows = [];
  for (let i = 0; i < place.top.length; i += 2)
    rows.push({ id: place.top[i], weight: place.top[i + 1] });
  const table = dataTable({
    name: 'top-functions',
    rows,
    columns: [
      {
        title: 'Function',
        key: 'symbol',
        type: 'symbol',
        value: ({ id }) => page.functions.name[id],
        show: ({ id }) => functionLink(id),
      },
      { key: 'image', type: 'image', value: ({ id }) => page.functions.image[id] },
      {
        title: '%',
        key: 'percent',
        type: 'percent',
        value: ({ weight }) => percentOf(weight, place.weight),
      },
    ],
  });
  return card(
    `Top functions: ${place.label}`,
    table,
    place.unseen > 0 &&
      note(
        `${formatPercent(percentOf(place.unseen, place.weight))} was in the kernel, without samples.`,
      ),
    place.level <= run.histogram.level &&
      h(
        'p',
        { class: 'links' },
        link({ view: 'functions' }, 'All its functions'),
        link({ view: 'flame' }, 'Its flame graph'),
      ),
  );
}

/** A cell for each process, or for each thread if the processes are few.
 * @param {import('./data.js').Run} run @param {Worker} chosen */
function heatMap(run, chosen) {
  const places = [2, 3]
    .map((level) => run.rows.filter((place) => place.level === level))
    .find((list) => list.length >= HEAT_MAP_LEAST[list[0]?.rank >= 0 ? 'ranks' : 'others']);
  if (!places) return null;
  const [whole] = run.rows;
  const names = page.categories
    .filter((_, category) => whole.weights[category] > 0)
    .map(({ name }) => name);
  const measures = whole.seconds === null ? names : ['Time', ...names];
  const measure = chosenAmong(
    'heat',
    measures,
    ['MPI', 'OMP'].find((name) => names.includes(name)),
  );
  const category = page.categories.findIndex(({ name }) => name === measure);
  const values = places.map((place) =>
    category < 0 ? (place.seconds ?? 0) : categoryShare(place, category),
  );
  const format = (/** @type {number} */ value) =>
    category < 0 ? `${value.toFixed(3)} s` : formatPercent(value);
  const [least, most] = [leastOf(values), mostOf(values)];
  const size = places.length > 1024 ? 7 : places.length > 256 ? 14 : 24;
  // Where they fit, a row holds whole nodes or processes, so that a slow one shows as a line.
  const fitting = Math.floor(HEAT_MAP_PIXELS / size);
  const siblings = places[0].parent?.children.length ?? 1;
  const across = siblings <= fitting ? fitting - (fitting % siblings) : fitting;
  const cells = places.map((place, i) =>
    h('i', {
      class: place === chosen && 'chosen',
      style: `--heat:${percentOf(values[i] - least, most - least).toFixed(0)}%`,
    }),
  );
  const indexAt = (/** @type {Event} */ event) => cells.findIndex((cell) => cell === event.target);
  const choose = (/** @type {number} */ index) => places[index] && go({ place: places[index].id });
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(places.includes(chosen) ? places.indexOf(chosen) + step : 0);
  };
  const map = h(
    'div',
    {
      class: 'heat-map',
      style: `--cell:${size}px;--across:${across}`,
      tabindex: 0,
      role: 'application',
      'data-key': 'heat map',
      'aria-label': 'Heat map. The arrow keys choose a cell.',
      onkeydown,
      onclick: (/** @type {Event} */ event) => choose(indexAt(event)),
    },
    cells,
  );
  addTip(map, (event) => {
    const i = indexAt(event);
    return (
      places[i] && [
        places[i].label,
        places[i].parent?.label ?? '',
        `${measure}: ${format(values[i])}`,
      ]
    );
  });
  const extreme = (/** @type {number} */ value) => {
    const { id, label } = places[values.indexOf(value)];
    return link({ place: id }, format(value), { title: label });
  };
  return card(
    `${measure} across ${counted(places.length, places[0].level === 2 && places[0].rank >= 0 ? 'rank' : LEVELS[places[0].level])}`,
    toolbar(
      choice('Show', 'heat', measures, measure),
      h('span', { class: 'scale' }, extreme(least), h('i', { class: 'heat-scale' }), extreme(most)),
    ),
    map,
  );
}

/** @param {import('./data.js').Run} run */
export function categoriesSection(run) {
  const chosen = chosenPlace(run);
  return [
    h(
      'div',
      { class: 'split' },
      h('div', {}, heatMap(run, chosen), categoryTree(run, chosen)),
      h('aside', {}, topFunctions(run, chosen)),
    ),
    reportCard('MPI calls across ranks', 'mpi-calls', run.reports.functions, 'mpi_calls'),
    reportCard('Functions across threads', 'functions-across-threads', run.reports.functions),
  ];
}
