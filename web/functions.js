// The section Functions: every event side by side, with callers and callees.
import { go, setting } from './address.js';
import { page, TRUNCATED } from './data.js';
import {
  addTip,
  card,
  choice,
  chosenAmong,
  h,
  link,
  note,
  refill,
  searchBox,
  svg,
  toolbar,
} from './dom.js';
import {
  counted,
  formatInteger,
  formatPercent,
  formatWeight,
  percentOf,
  shortName,
} from './format.js';
import { functionLink } from './function_links.js';
import { findFunction, functionMatcher, imageOf, nameOf } from './names.js';
import { plotFrame } from './plot.js';
import { fieldOf } from './report.js';
import {
  calledFunction,
  calledPath,
  currentScope,
  currentSeries,
  isNarrowedInTime,
  ownByFunction,
  ownSums,
  pathParent,
  sumOnce,
  withCallees,
} from './samples.js';
import { ofScope } from './selection.js';
import { hasCode } from './source.js';
import { dataTable } from './table.js';
import { foldingNote, scopeCard } from './time_range.js';

/**
 * @typedef {object} FunctionRow
 * @property {number} id
 * @property {number[]} samples its own, by event
 * @property {number[]} weights
 * @property {number[]} percents
 * @property {number} totalPercent with its callees, in the chosen event
 */

const SCATTER_POINTS = 300;
const SCATTER_LABELS = 6;

/** The events, and the time off the CPU if that is chosen.
 * @param {import('./data.js').Run} run @param {number} series */
const listedSeries = (run, series) => run.series.slice(0, Math.max(run.eventCount, series + 1));

/** @param {import('./samples.js').Scope} scope @param {number} series that orders them */
export function functionRows(scope, series) {
  const sums = listedSeries(scope.run, series).map((_, i) => ownSums(scope, i));
  const weights = sums.map((own) => ownByFunction(own.weights));
  const samples = sums.map((own) => ownByFunction(own.samples));
  const pathTotals = withCallees(sums[series].weights);
  const totals = sumOnce(pathTotals, calledFunction);
  /** @type {FunctionRow[]} */
  const all = [];
  totals.forEach((total, id) => {
    if (!total && !samples.some((own) => own[id])) return;
    all.push({
      id,
      samples: samples.map((own) => own[id]),
      weights: weights.map((own) => own[id]),
      percents: weights.map((own, i) => percentOf(own[id], sums[i].whole)),
      totalPercent: percentOf(total, sums[series].whole),
    });
  });
  all.sort((a, b) => b.percents[series] - a.percents[series] || b.totalPercent - a.totalPercent);
  const chosen = all.filter(
    ({ id, samples }) => page.functions.chosen[id] && (id !== TRUNCATED || samples.some(Boolean)),
  );
  const rows = chosen.filter(({ percents }) => Math.max(...percents) >= page.threshold);
  const omission =
    rows.length < chosen.length &&
    `--threshold ${page.threshold} leaves out ${counted(chosen.length - rows.length, 'function')}.`;
  return { all, rows, omission, series, pathTotals, sums: sums[series] };
}

/** @typedef {ReturnType<typeof functionRows>} FunctionList */

/** @param {import('./data.js').Run} run @param {import('./data.js').Rate} rate @param {FunctionRow} row */
function rateOf(run, { above, below, factor, leastSamples }, row) {
  const scaled = (/** @type {number} */ series) => row.weights[series] * run.series[series].scale;
  return row.samples[below] < leastSamples ? null : (factor * scaled(above)) / scaled(below);
}

/**
 * @param {string} name @param {import('./data.js').Run} run @param {FunctionList} list
 * @param {Partial<import('./table.js').TableOptions<FunctionRow>>} options
 */
export function functionTable(
  name,
  run,
  { rows, series, omission },
  { pageRows = 30, omissions = [], ...options },
) {
  /** @typedef {import('./table.js').Column<FunctionRow>} FunctionColumn */
  /** @param {import('./data.js').Series} event @param {number} i @returns {FunctionColumn[]} */
  const eventColumns = ({ name: above }, i) => [
    {
      title: 'Self %',
      key: `percent:${above}`,
      above,
      type: 'percent',
      hint: 'In its own code',
      value: (row) => row.percents[i],
    },
    ...(i === series
      ? [
          {
            title: 'Total %',
            id: 'total',
            key: `total_percent:${above}`,
            above,
            type: 'percent',
            color: 'var(--system)',
            hint: 'With all that it calls',
            value: (/** @type {FunctionRow} */ row) => row.totalPercent,
          },
        ]
      : []),
    {
      title: i >= run.eventCount ? 'Waits' : run.eventCount < 3 ? 'Samples' : undefined,
      key: `samples:${above}`,
      above,
      type: 'count',
      value: (row) => row.samples[i],
    },
  ];
  /** @type {FunctionColumn[]} */
  const columns = [
    {
      title: 'Function',
      key: 'symbol',
      type: 'symbol',
      value: ({ id }) => nameOf(id),
      show: ({ id }) =>
        functionLink(id, series === currentSeries(run) ? {} : { event: run.series[series].name }),
    },
    { title: 'Image', key: 'image', type: 'image', value: ({ id }) => imageOf(id) },
    ...listedSeries(run, series).flatMap(eventColumns),
    ...run.rates.map((rate) => ({
      title: rate.title,
      key: rate.key,
      type: 'real',
      value: (/** @type {FunctionRow} */ row) => rateOf(run, rate, row),
    })),
  ];
  return dataTable({
    name,
    columns,
    rows,
    pageRows: Math.min(page.limit || pageRows, pageRows),
    omissions: [...omissions, omission],
    ...options,
  });
}

/**
 * @param {string} name @param {string} title @param {string} event @param {FunctionList} list
 * @param {(path: number) => number} neighbourOf its function, or -1
 */
function neighbours(name, title, event, { pathTotals, sums: { whole } }, neighbourOf) {
  const weights = sumOnce(pathTotals, neighbourOf);
  const guessed = sumOnce(pathTotals, (path) =>
    page.paths.guessed[pathParent[path]] ? neighbourOf(path) : -1,
  );
  const rows = [...weights.keys()]
    .filter((id) => weights[id] > 0)
    .sort((a, b) => weights[b] - weights[a]);
  return (
    rows.length > 0 &&
    dataTable({
      name,
      rows,
      pageRows: 8,
      columns: [
        {
          title,
          key: 'symbol',
          type: 'symbol',
          value: (id) => nameOf(id) + (guessed[id] ? ' [guessed]' : ''),
          show: (id) => h('span', {}, functionLink(id), guessed[id] ? ' [guessed]' : ''),
        },
        { key: 'image', type: 'image', value: (id) => imageOf(id) },
        {
          title: `% of ${event}`,
          key: 'percent',
          type: 'percent',
          value: (id) => percentOf(weights[id], whole),
        },
        { key: 'event', type: 'text', value: () => event },
      ],
    })
  );
}

/** @param {import('./data.js').Run} run @param {FunctionList} list @param {FunctionRow} row */
function functionDetails(run, list, row) {
  const { sums, series } = list;
  const { id } = row;
  const event = run.series[series].name;
  const isHidden = !page.functions.chosen[id];
  const callerOf = (/** @type {number} */ path) =>
    pathParent[path] ? page.paths.function[calledPath[pathParent[path]]] : -1;
  const callers = (/** @type {number} */ path) =>
    calledFunction(path) === id ? callerOf(path) : -1;
  const callees = (/** @type {number} */ path) =>
    callerOf(path) === id ? calledFunction(path) : -1;
  const amount = (/** @type {number} */ percent) =>
    `${formatPercent(percent)}, ${formatWeight(run.series[series], (percent * sums.whole) / 100)}`;
  return card(
    h('span', { class: 'full-name' }, nameOf(id)),
    h(
      'dl',
      { class: 'facts' },
      h('dt', {}, 'Image'),
      h('dd', {}, imageOf(id)),
      h('dt', {}, 'Event'),
      h('dd', {}, event),
      h('dt', {}, isHidden ? 'Self, filtered' : 'Self'),
      h('dd', {}, amount(row.percents[series])),
      h('dt', {}, isHidden ? 'Total, filtered' : 'Total'),
      h('dd', {}, amount(row.totalPercent)),
    ),
    isHidden &&
      h(
        'p',
        { class: 'warning' },
        `These figures count only the stacks that pass${page.codeOptions}, so they may be a small part of this function's.`,
      ),
    !row.totalPercent &&
      note(`It has no samples of ${event} here. Choose another event to see its callers.`),
    h(
      'p',
      { class: 'links' },
      row.totalPercent > 0 &&
        link({ view: 'flame', mark: id, find: null, zoom: null }, 'Find in the flame graph'),
      hasCode(run, id) && link({ view: 'source', function: id, at: null }, 'Source and assembly'),
    ),
    neighbours('callers', 'Called by', event, list, callers),
    neighbours('callees', 'Calls', event, list, callees),
  );
}

/** Whether sonde found a function's shares of two events to differ by more than sampling error.
 * @param {import('./data.js').Run} run @param {string[]} events */
function outlierTest(run, events) {
  const { outliers } = run.summary.tables;
  const ids = new Set();
  if (outliers) {
    const [event, base, image, symbol] = ['event', 'base_event', 'image', 'symbol'].map((key) =>
      fieldOf(outliers, key),
    );
    for (const row of outliers.rows)
      if (events.includes(event(row)) && events.includes(base(row)))
        ids.add(findFunction(image(row), symbol(row)));
  }
  return (/** @type {number} */ id) => ids.has(id);
}

/** Shares on a scale of square roots, which has room for small ones and for zero.
 * @param {string} event @param {number} most @returns {import('./plot.js').Axis} */
function shareAxis(event, most) {
  const ticks = [0, 1, 5, 10, 25, 50, 75, 100].filter((tick) => tick <= most);
  return {
    title: `% of ${event}`,
    ticks: ticks.map((tick) => [tick, String(tick)]),
    place: (value) => Math.sqrt(value / most),
  };
}

/** @param {import('./samples.js').Scope} scope @param {FunctionList} list */
function scatterCard(scope, { rows, series: across }) {
  const { run } = scope;
  const names = run.series.slice(0, run.eventCount).map(({ name }) => name);
  const others = names.filter((_, i) => i !== across);
  const up = names.indexOf(chosenAmong('against', others));
  const larger = (/** @type {FunctionRow} */ { percents }) =>
    Math.max(percents[across], percents[up]);
  const points = rows
    .filter(larger)
    .sort((a, b) => larger(b) - larger(a))
    .slice(0, SCATTER_POINTS);
  if (points.length === 0) return null;
  const most = larger(points[0]) * 1.1;
  const { element, x, y } = plotFrame(
    shareAxis(names[across], most),
    shareAxis(names[up], most),
    760,
    380,
  );
  element.append(svg('line', { class: 'guide', x1: x(0), y1: y(0), x2: x(most), y2: y(most) }));
  const isWhole = !isNarrowedInTime(scope) && scope.place.level === 0;
  const isOutlier = isWhole ? outlierTest(run, [names[across], names[up]]) : () => false;
  /** @type {{left: number, right: number, top: number}[]} */
  const labels = [];
  for (const { id, percents } of points) {
    const [cx, cy] = [x(percents[across]), y(percents[up])];
    const dot = svg('circle', {
      class: isOutlier(id) ? 'dot outlier' : 'dot',
      cx,
      cy,
      r: isOutlier(id) ? 5 : 3.5,
      onclick: () => go({ function: id, at: null }),
    });
    addTip(dot, () => [
      nameOf(id),
      ...[across, up].map((i) => `${formatPercent(percents[i])} of ${names[i]}`),
    ]);
    element.append(dot);
    if ((isWhole && !isOutlier(id)) || labels.length === SCATTER_LABELS) continue;
    const text = shortName(nameOf(id)).replace(/(?<=^.{34}).+/, '…');
    const width = text.length * 6.5;
    const left = cx + width > 740 ? cx - 8 - width : cx + 8;
    const top = [-6, -20, 14, -34, -48]
      .map((offset) => cy + offset)
      .find(
        (at) =>
          at > 8 &&
          at < y(0) &&
          !labels.some(
            (other) =>
              Math.abs(other.top - at) < 13 && other.left < left + width && left < other.right,
          ),
      );
    if (top === undefined) continue;
    labels.push({ left, right: left + width, top });
    const edge = left < cx ? cx - 8 : cx + 8;
    element.append(
      svg('line', { class: 'leader', x1: cx, y1: cy, x2: edge, y2: top - 3 }),
      svg('text', { class: 'label', x: edge, y: top, 'text-anchor': left < cx && 'end' }, text),
    );
  }
  return ofScope(
    scope,
    card(
      `${names[up]} against ${names[across]}`,
      others.length > 1 && toolbar(choice('Upwards', 'against', others, names[up])),
      element,
      note(
        `Each dot is a function. Above the line, it has more than its share of ${names[up]}. `,
        isWhole
          ? 'The larger dots are off the line by more than sampling error.'
          : 'The heaviest are named.',
      ),
    ),
  );
}

/** @param {import('./data.js').Run} run */
export function functionsSection(run) {
  const scope = currentScope(run);
  const series = currentSeries(run);
  const list = functionRows(scope, series);
  const asked = nameOf(Number(setting('function') ?? -1));
  const chosen =
    asked === undefined
      ? list.rows[0]
      : list.all.find(({ id }) => String(id) === setting('function'));
  const table = h('div');
  const search = () => {
    const matches = functionMatcher(setting('search') ?? '');
    const rows = list.rows.filter(({ id }) => matches(id));
    const omissions = [
      rows.length < list.rows.length &&
        `The search matches ${formatInteger(rows.length)} of ${counted(list.rows.length, 'function')}.`,
    ];
    const pageRows = run.eventCount > 1 ? 15 : 30;
    refill(table, () => [
      functionTable('functions', run, { ...list, rows }, { chosen, pageRows, omissions }),
    ]);
  };
  search();
  const details = chosen
    ? functionDetails(run, list, chosen)
    : asked && card(shortName(asked), note('It has no samples in this run or selection.'));
  return [
    scopeCard(scope, series),
    h(
      'div',
      { class: 'split' },
      h(
        'div',
        {},
        ofScope(
          scope,
          card(
            null,
            toolbar(searchBox('search', 'Search functions', search)),
            table,
            foldingNote(list.sums),
          ),
        ),
        run.eventCount > 1 && series < run.eventCount && scatterCard(scope, list),
      ),
      h('aside', { 'data-key': 'details' }, details && ofScope(scope, details)),
    ),
  ];
}
