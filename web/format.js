// Quantities and names as people read them.
import { page } from './data.js';

const LONG_NAME = 60;
const grouped = new Intl.NumberFormat('en');

/** @param {number} value */
export const formatInteger = (value) => grouped.format(value);

/** @param {number} value @param {string[]} units each a thousand of the one before */
function withUnit(value, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  const size = Math.abs(value);
  return `${value.toFixed(!unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {number} ns */
export const formatNs = (ns) => withUnit(ns, ['ns', 'µs', 'ms', 's']);

/** @param {number} bytes */
export const formatBytes = (bytes) => withUnit(bytes, ['B', 'kB', 'MB', 'GB', 'TB', 'PB']);

/** @param {import('./data.js').Series} series @param {number} weight */
export function formatWeight(series, weight) {
  if (series.isTime) return formatNs(weight);
  if (series.isBytes) return formatBytes(weight);
  return Math.abs(weight) < 1e5
    ? formatInteger(Math.round(weight))
    : withUnit(weight, ['', 'k', 'M', 'G', 'T', 'P']);
}

/** @param {number} part @param {number} whole */
export const percentOf = (part, whole) => (whole ? (100 * part) / whole : 0);

/** @param {number} percent */
export const formatPercent = (percent) => `${percent.toFixed(2)} %`;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${formatInteger(count)} ${noun}${count === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`;

/** @param {number[]} values */
export const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

/** @param {number[]} values */
export const mostOf = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);

/** @param {number[]} values */
export const leastOf = (values) => -mostOf(values.map((value) => -value));

/** @template T, Key @param {T[]} items @param {(item: T) => Key} keyOf */
export function groupedBy(items, keyOf) {
  /** @type {Map<Key, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** @param {string} name */
function withoutArguments(name) {
  let [short, depth] = ['', 0];
  for (const char of name.replaceAll('(anonymous namespace)', '{anonymous}')) {
    if ('>)'.includes(char) && --depth === 0) short += '…';
    if (depth === 0) short += char;
    if ('<('.includes(char)) depth++;
  }
  return depth === 0 ? short.replaceAll(/ \[clone [^\]]*]/g, '') : name;
}

/** Gives each of some names the arguments in which it differs from the others.
 * @param {{name: string, words: string[], marks: string[]}[]} group @param {number} at a word's index */
function markDifferences(group, at) {
  const differs = () => group.some(({ words }) => words[at] !== group[0].words[at]);
  while (!differs() && at < group[0].words.length) at++;
  if (!differs()) {
    for (const { name, marks } of group) if (group.length > 1) marks.push(name);
    return;
  }
  for (const [word, part] of groupedBy(group, ({ words }) => words[at])) {
    for (const { marks } of part) marks.push(word ?? 'no more');
    markDifferences(part, at + 1);
  }
}

/** The page's long names, by what they shorten to. @type {Map<string, string[]> | undefined} */
let namesakes;
/** @type {Map<string, string>} */
const distinctNames = new Map();

/** A long C++ or Rust name without its template arguments and parameters, but for those that tell
 * it from its overloads and other instances. @param {string} name */
export function shortName(name) {
  if (name.length <= LONG_NAME) return name;
  const short = withoutArguments(name);
  const { name: shared, ownNames } = page.functions;
  namesakes ??= groupedBy(
    [...new Set([...shared, ...ownNames.flat().map((own) => own[2])])].filter(
      (other) => other.length > LONG_NAME,
    ),
    withoutArguments,
  );
  const others = namesakes.get(short) ?? [];
  if (others.length > 1) {
    const group = others.map((other) => ({
      name: other,
      words: other.split(/[<>(){}, ]*[<>(){},] */).filter(Boolean),
      marks: [],
    }));
    markDifferences(group, 0);
    for (const each of group) distinctNames.set(each.name, `${short} ‹${each.marks.join(', ')}›`);
    namesakes.delete(short);
  }
  return distinctNames.get(name) ?? short;
}

/** Round values from `from` to `to`, about `count` of them.
 * @param {number} from @param {number} to @param {number} count */
export function roundTicks(from, to, count) {
  const rough = (to - from || 1) / count;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const ticks = [];
  for (let i = Math.ceil(from / step); i * step <= to; i++)
    ticks.push(Number((i * step).toPrecision(12)));
  return ticks;
}
