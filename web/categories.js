// The section Categories: time by kind of work for each node, process and thread.
import { go, remember, settingList } from './address.js';
import { idRange, LEVELS, page, SLIGHT_FRACTION, slightLast } from './data.js';
import {
  addTip,
  card,
  categoryColor,
  categoryEntries,
  choice,
  chosenAmong,
  h,
  legend,
  link,
  note,
  toolbar,
} from './dom.js';
import { counted, formatPercent, leastOf, mostOf, percentOf, sumOf } from './format.js';
import { functionLink } from './function_links.js';
import { imageOf, nameOf } from './names.js';
import { notesOf, reportCard } from './report.js';
import { chosenPlace, wholeScope } from './samples.js';
import { ofEveryPlace, ofScope, placeChanges } from './selection.js';
import { dataTable } from './table.js';
import { categoryLines } from './time_range.js';

/** @typedef {import('./data.js').Place} Worker */

const OPEN_ROWS = 150;
const PAGE_ROWS = 300;
const LEAST_IN_GROUP = 4;
const HEAT_MAP_PIXELS = 900;
const HEAT_MAP_LEAST = { ranks: 8, others: 32 };
/** A category gets a column with this much of the run, or of any row of some weight. */
const COLUMN_LEAST_PERCENT = { ofRun: 1, ofRow: 5 };

/** @param {Worker} place @param {Worker} other */
const holds = (place, other) => place.id <= other.id && other.id <= idRange(place).last;

/** The processes and threads that have little time beside the busiest. A rank always counts.
 * @param {Worker[]} places of one level */
function slightAmong(places) {
  const least = mostOf(places.map(({ weight }) => weight)) * SLIGHT_FRACTION;
  return places.filter(
    ({ level, rank, weight }) => weight < least && (level === 3 || (level === 2 && rank < 0)),
  );
}

/** One row for many. Its id is the complement of their parent's. @param {Worker} parent @param {Worker[]} children @returns {Worker} */
const groupOf = (parent, children) => ({
  ...parent,
  id: ~parent.id,
  label: `${counted(children.length, LEVELS[parent.level + 1])} with little time`,
  seconds: parent.seconds === null ? null : mostOf(children.map(({ seconds }) => seconds ?? 0)),
  weight: sumOf(children.map(({ weight }) => weight)),
  weights: parent.weights.map((_, category) =>
    sumOf(children.map(({ weights }) => weights[category])),
  ),
  children,
});

/** At first, the levels that make a short table are open, less processes of one thread, and so is
 * the way to the chosen row. The address holds what the reader opened and closed.
 * @param {import('./data.js').Run} run @param {Worker} chosen @returns {import('./table.js').Tree<Worker>} */
function placeTree(run, chosen) {
  const isListed = (/** @type {Worker} */ place) =>
    (place.weight > 0 && percentOf(place.weight, run.rows[0].weight) >= page.threshold) ||
    holds(place, chosen);
  /** @type {Map<Worker, Worker[]>} */
  const known = new Map();
  /** @param {Worker} place */
  function children(place) {
    let list = place.id < 0 ? place.children : known.get(place);
    if (list) return list;
    list = slightLast(place.children.filter(isListed), ({ weight }) => weight);
    const slight = new Set(slightAmong(list));
    if (slight.size >= LEAST_IN_GROUP)
      list = [...list.filter((child) => !slight.has(child)), groupOf(place, [...slight])];
    known.set(place, list);
    return list;
  }
  let level = 0;
  for (let rows = [run.rows[0]], count = 1; level < run.level; level++) {
    rows = rows.filter(({ id }) => id >= 0).flatMap(children);
    count += rows.length;
    if (count > OPEN_ROWS && level > 0) break;
  }
  const isOpenAtFirst = (/** @type {Worker} */ place) =>
    place.id < 0
      ? place.children.some((child) => holds(child, chosen))
      : (place !== chosen && holds(place, chosen)) ||
        (place.level < level && (place.level < 2 || children(place).length > 1));
  const [opened, closed] = ['opened', 'closed'].map(
    (name) => new Set(settingList(name).map(Number)),
  );
  const isOpen = (/** @type {Worker} */ place) =>
    opened.has(place.id) || (!closed.has(place.id) && isOpenAtFirst(place));
  /** @param {Worker} place */
  function toggle(place) {
    const [from, to] = isOpen(place) ? [opened, closed] : [closed, opened];
    from.delete(place.id);
    to.add(place.id);
    remember({ opened: [...opened].join(), closed: [...closed].join() });
  }
  return { children, isOpen, toggle, idOf: ({ id }) => id, isGroup: ({ id }) => id < 0 };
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
        place.id < 0
          ? place.label
          : link(placeChanges(place), place.label, { 'data-key': `place ${place.id}` }),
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
  const below = run.rows.filter(
    ({ weight }) => weight > 0 && percentOf(weight, whole.weight) < page.threshold,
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
      pageRows: Math.min(page.limit || PAGE_ROWS, PAGE_ROWS),
      omissions: [
        below.length > 0 &&
          `--threshold ${page.threshold} leaves out ${counted(below.length, 'row')}.`,
      ],
      tree: placeTree(run, chosen),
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
  const event = run.series[run.timeSeries ?? 0].name;
  /** Its figures are of the whole time and of this event, and so is what its links show. */
  const same = { time: null, event };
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
        value: ({ id }) => nameOf(id),
        show: ({ id }) => functionLink(id, { ...same, search: null }),
      },
      { key: 'image', type: 'image', value: ({ id }) => imageOf(id) },
      {
        title: `% of ${event}`,
        key: 'percent',
        type: 'percent',
        value: ({ weight }) => percentOf(weight, place.weight),
      },
      { key: 'event', type: 'text', value: () => event },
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
      place.weight > 0 &&
      h(
        'p',
        { class: 'links' },
        link({ view: 'functions', ...same }, 'All its functions'),
        link({ view: 'flame', ...same }, 'Its flame graph'),
      ),
  );
}

/** A cell for each process, or for each thread if the processes are few.
 * @param {import('./data.js').Run} run @param {Worker} chosen */
function heatMap(run, chosen) {
  const level = [2, 3]
    .map((wanted) => {
      const all = run.rows.filter((place) => place.level === wanted);
      const slight = new Set(slightAmong(all));
      return {
        places: all.filter((place) => place.weight > 0 && !slight.has(place)),
        count: all.length,
      };
    })
    .find(
      ({ places: list }) => list.length >= HEAT_MAP_LEAST[list[0]?.rank >= 0 ? 'ranks' : 'others'],
    );
  if (!level) return null;
  const { places, count } = level;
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
  const siblings = places.filter(({ parent }) => parent === places[0].parent).length;
  const across = siblings <= fitting ? fitting - (fitting % siblings) : fitting;
  const cells = places.map((place, i) =>
    h('i', {
      class: place === chosen && 'chosen',
      style: `--heat:${percentOf(values[i] - least, most - least).toFixed(0)}%`,
    }),
  );
  const indexAt = (/** @type {Event} */ event) => cells.findIndex((cell) => cell === event.target);
  const choose = (/** @type {number} */ index) => places[index] && go(placeChanges(places[index]));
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
    const place = places[values.indexOf(value)];
    return link(placeChanges(place), format(value), { title: place.label });
  };
  return card(
    `${measure} across ${counted(places.length, places[0].level === 2 && places[0].rank >= 0 ? 'rank' : LEVELS[places[0].level])}`,
    toolbar(
      choice('Show', 'heat', measures, measure),
      h('span', { class: 'scale' }, extreme(least), h('i', { class: 'heat-scale' }), extreme(most)),
    ),
    map,
    count > places.length &&
      note(`${count - places.length} more have little or no time, and are left out.`),
  );
}

/** @param {import('./data.js').Run} run */
export function categoriesSection(run) {
  const chosen = chosenPlace(run);
  return [
    h(
      'div',
      { class: 'split' },
      h(
        'div',
        {},
        [heatMap(run, chosen), categoryTree(run, chosen)].map(
          (panel) => panel && ofEveryPlace(run, panel),
        ),
      ),
      h('aside', {}, ofScope({ ...wholeScope(run), place: chosen }, topFunctions(run, chosen))),
    ),
    reportCard('MPI calls across ranks', 'mpi-calls', run.reports.functions, 'mpi_calls'),
    reportCard('Functions across threads', 'functions-across-threads', run.reports.functions),
  ];
}
