// The frames of a flame graph, top-down or bottom-up. A frame's children are worked out when they
// are first asked for, so the cost follows what is drawn.
import { page } from './data.js';
import { calledPath, pathParent, walk, withCallees } from './samples.js';

/**
 * @typedef {object} Frame
 * @property {number} id its function; -1 for the root
 * @property {number} path one that it stands for
 * @property {number[]} sums one for each measure. The first is its width
 * @property {number[]} members pairs: a path that it stands for, and the path whose sums that brings
 * @property {boolean} [guessed] in some stack, nothing proves that it was the caller
 * @property {Frame} [parent]
 * @property {Frame[]} [children]
 */

/**
 * @param {Float64Array[]} measures each has every path's own amount
 * @param {{bottomUp: boolean, inlines: boolean, leastWidth: number, isFlat?: boolean}} options
 *   a flat tree has only one level
 */
export function flameTree(measures, { bottomUp, inlines, leastWidth, isFlat }) {
  const amounts = bottomUp ? measures : measures.map(withCallees);
  const shown = (/** @type {number} */ path) => (inlines ? path : calledPath[path]);

  /** @param {number} path @param {(path: number, source: number) => void} add */
  function eachCallee(path, add) {
    const end = walk.position[path] + walk.sizes[path];
    for (let at = walk.position[path] + 1; at < end;) {
      const callee = walk.order[at];
      const isShown = shown(callee) === callee;
      if (isShown) add(callee, callee);
      at += isShown ? walk.sizes[callee] : 1;
    }
  }

  /** @param {Frame} frame @param {(path: number, source: number) => void} add */
  function eachNext({ parent, members }, add) {
    if (bottomUp && !parent) {
      for (let path = 1; path < pathParent.length; path++)
        if (measures.some((own) => own[path])) add(shown(path), path);
      return;
    }
    for (let i = 0; i < members.length; i += 2) {
      if (!bottomUp) eachCallee(members[i], add);
      else if (pathParent[members[i]]) add(shown(pathParent[members[i]]), members[i + 1]);
    }
  }

  /** Widest first. @param {Frame} frame */
  function childrenOf(frame) {
    if (isFlat && frame.parent) return [];
    if (frame.children) return frame.children;
    /** @type {Map<number, Frame>} */
    const found = new Map();
    eachNext(frame, (path, source) => {
      const id = page.paths.function[path];
      /** @type {Frame} */
      const child = found.get(id) ?? {
        id,
        path,
        sums: amounts.map(() => 0),
        members: [],
        parent: frame,
      };
      found.set(id, child);
      if (amounts[0][source] > child.sums[0]) child.path = path;
      amounts.forEach((amount, i) => (child.sums[i] += amount[source]));
      if (page.paths.guessed[path] && amounts[0][source]) child.guessed = true;
      child.members.push(path, source);
    });
    frame.children = [...found.values()]
      .filter(({ sums }) => sums[0] > 0 && sums[0] >= leastWidth)
      .sort((a, b) => b.sums[0] - a.sums[0] || a.id - b.id);
    return frame.children;
  }

  /** @type {Frame} */
  const root = {
    id: -1,
    path: 0,
    sums: measures.map((own) => own.reduce((a, b) => a + b, 0)),
    members: [0, 0],
  };
  return { root, childrenOf };
}

/** @typedef {ReturnType<typeof flameTree>} FlameTree */

/** From the root to the frame. @param {Frame} frame */
export function lineage(frame) {
  const frames = [frame];
  for (let { parent } = frame; parent; parent = parent.parent) frames.push(parent);
  return frames.reverse();
}

/** Names a frame in the address. @param {Frame} frame */
export const frameRoute = (frame) =>
  lineage(frame)
    .slice(1)
    .map(({ id }) => id)
    .join('.');

/** The deepest frame along a route. @param {FlameTree} tree @param {string} route */
export function followRoute({ root, childrenOf }, route) {
  let frame = root;
  for (const step of route.split('.')) {
    const child = childrenOf(frame).find(({ id }) => String(id) === step);
    if (!child) break;
    frame = child;
  }
  return frame;
}
