// The page's data, as src/html/html_data.c writes it.

/**
 * @typedef {object} ReportColumn
 * @property {string} key
 * @property {string | null} member
 * @property {string} title
 * @property {string | null} above
 * @property {string} type
 * @property {boolean} shown
 * @property {boolean} saved
 * @property {boolean} quiet zero and null are left blank
 *
 * @typedef {{columns: ReportColumn[], rows: any[][], cutRows: number}} ReportTable
 * @typedef {{tables: Record<string, ReportTable>, notes: string[], warnings: string[]}} Report
 * @typedef {{name: string, isTime: boolean, isBytes: boolean, scale: number}} Series
 * @typedef {{key: string, title: string, factor: number, above: number, below: number,
 *            leastSamples: number}} Rate
 */

/**
 * A run, node, process or thread.
 * @typedef {object} Place
 * @property {number} id
 * @property {number} level
 * @property {string} label
 * @property {number} rank -1 for none
 * @property {string} [host] of a node
 * @property {number} [pid] of a process
 * @property {number} [tid] of a thread
 * @property {number | null} seconds
 * @property {number} weight 0 if it has no sample of the event that stands for time
 * @property {number} unseen the part of the weight that is kernel time without samples
 * @property {number[]} weights by category
 * @property {number[]} top pairs of function and weight
 * @property {Place[]} children
 * @property {Place} [parent]
 */

/**
 * @typedef {object} Strip
 * @property {number} row a place's id, or 0 if several threads share the strip
 * @property {number} threads
 * @property {number} rank
 * @property {number} tid
 * @property {string} name
 * @property {number[][]} layers by category and then by activity; each lacks its trailing zeroes
 */

/**
 * Samples in cells. `path`, `samples` and `weight` have an element for every cell.
 * @typedef {object} Histogram
 * @property {number} level the finest that it tells apart
 * @property {number} bins
 * @property {[row: number, series: number, bin: number, end: number][]} groups of cells, each up to `end`
 * @property {number[]} path
 * @property {number[]} samples
 * @property {number[]} weight
 */

/**
 * @typedef {object} Run
 * @property {string} label
 * @property {number} startNs
 * @property {number} binNs
 * @property {number} bins of the strips
 * @property {Series[]} series the events, and then the time off the CPU if it has stacks
 * @property {number} eventCount
 * @property {number} [timeSeries] the event that categories and strips are of, if there is any
 * @property {Rate[]} rates
 * @property {number} level the finest among the rows
 * @property {Place[]} rows parents first
 * @property {Strip[]} strips
 * @property {Histogram} histogram
 * @property {import('./source.js').HotCode[]} code
 * @property {Report} summary
 * @property {Record<string, Report>} reports
 */

/**
 * @typedef {object} Page
 * @property {number} threshold
 * @property {number} limit 0 for none
 * @property {string} codeOptions those of the export that hide functions and stacks
 * @property {boolean} hidesStacks by those, or by --focus or --exclude
 * @property {boolean} bottomUp
 * @property {boolean} hasSource the text of source lines was asked for
 * @property {{name: string, color: string}[]} categories
 * @property {{name: string[], image: string[], chosen: number[], ownNames: [number, string, string][][]}} functions
 *   `ownNames` has, by run, the id, image and name of those that the run calls otherwise
 * @property {{back: number[], function: number[], inlined: number[], guessed: number[], category: number[]}} paths
 *   a tree, whose path 0 is empty; a path's parent is `back` before it
 * @property {Run[]} runs
 * @property {{grain: string, report: Report}[]} diffs of two runs; those of the main event first
 * @property {Record<string, Report>} reports
 */

export const LEVELS = ['run', 'node', 'process', 'thread'];
/** Stands for the calls that were left out of a light path, and for the least of the functions. */
export const FOLDED = 0;

/** @returns {Promise<Page>} */
async function unpackPage() {
  const text = atob(document.getElementById('data')?.textContent ?? '');
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Response(stream).json();
}

/** @param {Run} run */
function linkPlaces(run) {
  /** @type {Place[]} */
  const open = [];
  for (const place of run.rows) {
    open[place.level] = place;
    place.children = [];
    place.parent = open[place.level - 1];
    place.parent?.children.push(place);
  }
}

/**
 * A path is stored less that of the cell before, and a weight less what its samples would weigh there.
 * @param {Run} run
 */
function restoreCells({ histogram: { path, samples, weight } }) {
  for (let cell = 1; cell < path.length; cell++) {
    path[cell] += path[cell - 1];
    if (samples[cell - 1])
      weight[cell] += samples[cell] * Math.floor(weight[cell - 1] / samples[cell - 1]);
  }
}

export const page = await unpackPage();
page.runs.forEach(linkPlaces);
page.runs.forEach(restoreCells);

/** Stands at the root of a stack that was cut, and is no function. -1 if there is none. */
export const TRUNCATED = page.functions.name.indexOf('[truncated]');

/** @param {Run} run @param {number} id */
export const placeOf = (run, id) => run.rows.find((place) => place.id === id);

/** The ids of a place and of all within it. @param {Place} place */
export function idRange(place) {
  let last = place;
  while (last.children.length > 0) last = last.children[last.children.length - 1];
  return { first: place.id, last: last.id };
}

/** Of the weight of the heaviest of its kind. */
export const SLIGHT_FRACTION = 0.05;

/**
 * Moves what is slight to the end, heaviest first.
 * @template T @param {T[]} items @param {(item: T) => number} weigh
 */
export function slightLast(items, weigh) {
  const slight = items.reduce((most, item) => Math.max(most, weigh(item)), 0) * SLIGHT_FRACTION;
  return items
    .map((item) => ({ item, weight: Math.min(weigh(item), slight) }))
    .sort((a, b) => b.weight - a.weight)
    .map(({ item }) => item);
}
