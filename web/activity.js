// The section Activity: what each thread did over time.
import { idRange, page, placeOf, SLIGHT_FRACTION, slightLast } from './data.js';
import {
  addTip,
  card,
  categoryEntries,
  fractionAcross,
  h,
  legend,
  link,
  note,
  themeColor,
} from './dom.js';
import { counted, mostOf, percentOf, sumOf } from './format.js';
import { functionRows, functionTable } from './functions.js';
import { fieldOf, hasRows, notesOf, reportCard, reportTable } from './report.js';
import {
  chosenPlace,
  currentScope,
  isNarrowedInTime,
  rangeSeconds,
  wholeScope,
} from './samples.js';
import { hasSelection, ofScope, placeChanges, showingSelection } from './selection.js';
import {
  categoryLines,
  categoryPaints,
  overviewChart,
  rangeChooser,
  stackedCanvas,
  timeAxis,
} from './time_range.js';

/** @typedef {import('./data.js').Strip} ThreadStrip */

/** The layers after the categories: each one's colour and meaning. */
const ACTIVITIES = [
  ['running', 'running, no sample'],
  ['runnable', 'waiting for a CPU'],
  ['sleeping', 'sleeping'],
  ['unknown', 'records lost'],
];
const OVERVIEW_HEIGHT = 64;
const STRIP_HEIGHT = { least: 14, most: 48 };
const BUSY_STRIPS_HEIGHT = 360;

/** Of one thread. @param {ThreadStrip} strip */
const stripWeight = ({ layers, threads }) =>
  sumOf(layers.slice(0, page.categories.length).map(sumOf)) / threads;

/** @param {ThreadStrip} strip @param {number} bin */
function stripBin({ layers }, bin) {
  const amounts = layers.map((layer) => layer[bin] ?? 0);
  return {
    weights: amounts.slice(0, page.categories.length),
    ns: amounts.slice(page.categories.length),
  };
}

/** @param {ThreadStrip} strip @param {number} activity */
const hasActivity = (strip, activity) => strip.layers[page.categories.length + activity].length > 0;

/** @param {ThreadStrip} strip */
function stripLabel({ row, threads, rank, tid, name }) {
  if (!row) return counted(threads, 'other thread');
  return `${rank >= 0 ? `rank ${rank} · ` : ''}${tid} ${name}`;
}

/** The weight of a thread that runs for all of a bin. @param {import('./data.js').Run} run */
function fullWeight(run) {
  if (run.timeSeries === undefined || run.series[run.timeSeries].isTime) return run.binNs;
  const bins = [...Array(run.bins).keys()];
  return mostOf(
    run.strips.flatMap((strip) =>
      bins.map((bin) => sumOf(stripBin(strip, bin).weights) / strip.threads),
    ),
  );
}

/**
 * Switch records say how long a thread ran, and its samples divide that time. Without such records
 * the samples alone say it.
 * @param {import('./data.js').Run} run @param {ThreadStrip} strip @param {number} height
 * @param {string[]} colors @param {number} full
 */
function stripCanvas(run, strip, height, colors, full) {
  const hasSwitches = hasActivity(strip, 0);
  const canvas = stackedCanvas(run.bins, height, colors, (bin) => {
    const { weights, ns } = stripBin(strip, bin);
    const [running, ...others] = ns.map((part) => part / run.binNs / strip.threads);
    const weight = sumOf(weights);
    const busy = hasSwitches ? running : Math.min(weight / strip.threads / full, 1);
    const visible = weight > 0 ? Math.max(busy, 1 / height) : 0;
    return [
      ...weights.map((part) => part && (visible * part) / weight),
      weight ? 0 : running,
      ...others,
    ];
  });
  addTip(canvas, (event) => {
    const bin = Math.min(Math.floor(fractionAcross(canvas, event) * run.bins), run.bins - 1);
    const { weights, ns } = stripBin(strip, bin);
    const states = ns.map(
      (part, i) =>
        part > 0 &&
        `${i ? ACTIVITIES[i][1] : 'running'} ${percentOf(part, run.binNs * strip.threads).toFixed(0)} %`,
    );
    const seconds = ((run.startNs + bin * run.binNs) / 1e9).toPrecision(4);
    return [
      `${stripLabel(strip)} at ${seconds} s`,
      states.filter(Boolean).join(', '),
      ...categoryLines(weights),
    ];
  });
  return canvas;
}

/** @param {import('./samples.js').Scope} scope */
function stripsCard(scope) {
  const { run } = scope;
  const chosen = idRange(chosenPlace(run));
  const strips = slightLast(run.strips, stripWeight);
  const slight = mostOf(strips.map(stripWeight)) * SLIGHT_FRACTION;
  const busy = new Set(strips.filter((strip) => stripWeight(strip) >= slight));
  const tall = Math.min(
    Math.max(Math.floor(BUSY_STRIPS_HEIGHT / busy.size), STRIP_HEIGHT.least),
    STRIP_HEIGHT.most,
  );
  const heightOf = (/** @type {ThreadStrip} */ strip) =>
    busy.has(strip) ? tall : STRIP_HEIGHT.least;
  const colors = [...categoryPaints(), ...ACTIVITIES.map(([color]) => themeColor(color))];
  const full = fullWeight(run);
  const isChosen = (/** @type {ThreadStrip} */ { row }) =>
    chosen.first > 0 && row >= chosen.first && row <= chosen.last;
  const labels = strips.map((strip) =>
    h(
      'div',
      {
        style: `line-height:${heightOf(strip)}px`,
        class: isChosen(strip) && 'chosen',
        title: stripLabel(strip),
      },
      strip.row && run.level === 3
        ? link(placeChanges(placeOf(run, strip.row) ?? run.rows[0]), stripLabel(strip), {
            'data-key': `strip ${strip.row}`,
          })
        : stripLabel(strip),
    ),
  );
  const used = [...page.categories.keys()].filter((category) =>
    run.strips.some(({ layers }) => layers[category].length),
  );
  const states = ACTIVITIES.filter((_, activity) =>
    run.strips.some((strip) => hasActivity(strip, activity)),
  );
  const shared = run.strips.find(({ row }) => !row);
  const series = run.rows[0].weight > 0 ? run.timeSeries : undefined;
  return showingSelection(
    card(
      'Threads over time',
      legend([
        ...categoryEntries(used),
        ...states.map(
          ([color, text]) => /** @type {[string, string]} */ ([`var(--${color})`, text]),
        ),
      ]),
      h(
        'div',
        { class: 'lanes' },
        h(
          'div',
          { class: 'lane-names' },
          series !== undefined &&
            h('div', { class: 'overview' }, scope.place.level ? scope.place.label : 'All threads'),
        ),
        h(
          'div',
          {},
          series !== undefined &&
            rangeChooser(scope, [overviewChart(scope, series, OVERVIEW_HEIGHT)]),
          timeAxis(run),
        ),
      ),
      h(
        'div',
        { class: 'lanes many', 'data-scroll': 'strips' },
        h('div', { class: 'lane-names' }, labels),
        rangeChooser(
          scope,
          strips.map((strip) => stripCanvas(run, strip, heightOf(strip), colors, full)),
          'strips',
        ),
      ),
      page.hidesStacks &&
        states.length > 0 &&
        note(
          'A strip’s height is all the time that its thread ran. Only its colours are of the stacks that pass the filters.',
        ),
      shared &&
        note(
          `The ${run.strips.length - 1} threads with the most work have a strip each, and one more shows the mean of the others.`,
          chosen.first > 0 && !strips.some(isChosen) && ' What is selected is among those.',
        ),
    ),
  );
}

/** Whether a row of a table of threads lies in a place.
 * @param {import('./data.js').ReportTable} table @param {import('./data.js').Place} place */
function rowTest(table, place) {
  const [host, rank, pid, tid] = ['host', 'rank', 'pid', 'tid'].map((key) => fieldOf(table, key));
  /** @param {any[]} row @param {import('./data.js').Place | undefined} at @returns {boolean} */
  const isIn = (row, at) =>
    !at?.level ||
    ([
      at.host === (host(row) ?? ''),
      at.pid === pid(row) && at.rank === (rank(row) ?? -1),
      at.tid === tid(row),
    ][at.level - 1] &&
      isIn(row, at.parent));
  return (/** @type {any[]} */ row) => isIn(row, place);
}

/** @param {import('./data.js').Run} run */
function threadsCard(run) {
  const report = run.reports.threads;
  if (!hasRows(report)) return null;
  const table = report.tables.rows;
  const place = chosenPlace(run);
  const running = fieldOf(table, 'running_seconds');
  const rows = slightLast(table.rows.filter(rowTest(table, place)), (row) => running(row) ?? 0);
  return ofScope(
    { ...wholeScope(run), place },
    card(
      'How each thread spent its time, in seconds',
      reportTable('threads', table, { rows }),
      notesOf(report),
    ),
  );
}

/** @param {import('./data.js').Run} run */
function waitsCard(run) {
  const waits = reportCard('Where threads waited', 'waits', run.reports.waits);
  const event = run.series[run.eventCount]?.name;
  const text = hasSelection(run)
    ? 'The waits of the selection, as a flame graph'
    : 'As a flame graph';
  if (event) waits?.append(h('p', { class: 'links' }, link({ view: 'flame', event }, text)));
  return waits;
}

/** Says how to see every span and switch. @param {import('./samples.js').Scope} scope */
export function perfettoNote(scope) {
  const range = isNarrowedInTime(scope) ? ` --time ${rangeSeconds(scope).join()}` : '';
  return note(
    'For the full timeline, run ',
    h('code', {}, `sonde export RECORDING --to perfetto${range} -o run.pftrace`),
    ' and open that file at ui.perfetto.dev.',
  );
}

/** @param {import('./data.js').Run} run */
export function activitySection(run) {
  const scope = currentScope(run);
  const series = run.timeSeries;
  const event = series === undefined ? null : run.series[series].name;
  return [
    stripsCard(scope),
    hasSelection(run) &&
      series !== undefined &&
      ofScope(
        scope,
        card(
          'Functions in this selection',
          functionTable('selection', run, functionRows(scope, series), { pageRows: 10 }),
          h(
            'p',
            { class: 'links' },
            link({ view: 'functions', event }, 'Callers and callees'),
            link({ view: 'flame', event }, 'Flame graph'),
          ),
        ),
      ),
    threadsCard(run),
    waitsCard(run),
    perfettoNote(scope),
  ];
}
