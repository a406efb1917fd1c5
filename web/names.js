// What functions are called. A function is known by its id, which all runs share. Its name is that
// of the run on show: a program may have been renamed, or a function cloned, between two runs.
import { page } from './data.js';

/** @typedef {{name: string[], image: string[], ids?: Map<string, number>}} Names */

/** @type {Map<import('./data.js').Run | null, Names>} */
const namesByRun = new Map([[null, page.functions]]);
/** @type {import('./data.js').Run | null} */
let namingRun = null;

/** @param {import('./data.js').Run | null} run null in a section of all runs */
export function useNamesOf(run) {
  namingRun = run;
}

/** Null in a section of all runs. */
export const runOnShow = () => namingRun;

/** @param {import('./data.js').Run | null} run */
const ownNames = (run) => (run ? page.functions.ownNames[page.runs.indexOf(run)] : []);

/** A function that stands for several of a run's keeps its shared name.
 * @param {import('./data.js').Run | null} run */
export function namesIn(run) {
  const known = namesByRun.get(run);
  if (known) return known;
  /** @type {Names} */
  const names = { name: [...page.functions.name], image: [...page.functions.image] };
  const seen = new Set();
  for (const [id, image, name] of ownNames(run)) {
    names.image[id] = image;
    names.name[id] = !seen.has(id) || names.name[id] === name ? name : page.functions.name[id];
    seen.add(id);
  }
  namesByRun.set(run, names);
  return names;
}

/** @param {number} id */
export const nameOf = (id) => namesIn(namingRun).name[id];

/** @param {number} id */
export const imageOf = (id) => namesIn(namingRun).image[id];

/** The id of what a table of the run on show names, or -1.
 * @param {string} image @param {string} name */
export function findFunction(image, name) {
  const names = namesIn(namingRun);
  if (!names.ids) {
    names.ids = new Map(names.name.map((own, id) => [`${names.image[id]}\n${own}`, id]));
    for (const [id, ...texts] of ownNames(namingRun)) names.ids.set(texts.join('\n'), id);
  }
  return names.ids.get(`${image}\n${name}`) ?? -1;
}

/** Whether a function's name or image holds the text, in any case. @param {string} text */
export function functionMatcher(text) {
  const wanted = text.trim().toLowerCase();
  return (/** @type {number} */ id) =>
    nameOf(id).toLowerCase().includes(wanted) || imageOf(id).toLowerCase().includes(wanted);
}
