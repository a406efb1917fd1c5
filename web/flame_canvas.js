// A flame graph on a canvas, with its root at the top: drawing, zooming, searching and the keyboard.
import { remember, setting } from './address.js';
import { page } from './data.js';
import { addTip, contextOf, fractionAcross, h, note, searchBox, themeColor } from './dom.js';
import { flameTree, followRoute, frameRoute, lineage } from './flame_tree.js';
import { formatPercent, percentOf, shortName } from './format.js';
import { functionMatcher, imageOf, nameOf } from './names.js';
import { calledPath, sumOnce, withCallees } from './samples.js';
import { chip } from './selection.js';

/** @typedef {import('./flame_tree.js').Frame} FlameFrame */
/** @typedef {{frame: FlameFrame, left: number, width: number}} Box */

const ROW_HEIGHT = 19;
/** Browsers limit a canvas's size. Zooming in shows what is deeper. */
const MOST_ROWS = 300;
const MOST_ANCESTORS = 100;
const LEAST_PIXELS = 0.6;
const LABEL_LEAST_PIXELS = 32;
/** Below the usual rows, drawing stops at one that has nothing this wide. */
const USUAL_ROWS = 30;
const ROW_LEAST_PIXELS = 2.5;

/** @param {string} from @param {string} to both as #rrggbb @param {number} fraction */
export function mixColors(from, to, fraction) {
  const channel = (/** @type {string} */ color, /** @type {number} */ at) =>
    parseInt(color.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) =>
    Math.round(channel(from, at) * (1 - fraction) + channel(to, at) * fraction),
  );
  return `rgb(${mixed.join()})`;
}

/** @param {FlameFrame} frame */
const frameName = ({ id }) => (id < 0 ? 'all' : nameOf(id));

/** By depth. @param {import('./flame_tree.js').FlameTree} tree @param {FlameFrame} zoomed @param {number} width */
function layOutFlame({ childrenOf }, zoomed, width) {
  /** @type {Box[][]} */
  const rows = lineage(zoomed)
    .slice(-MOST_ANCESTORS)
    .map((frame) => [{ frame, left: 0, width }]);
  const scale = width / zoomed.sums[0];
  while (rows.length < MOST_ROWS) {
    const row = [];
    for (const box of rows[rows.length - 1]) {
      let { left } = box;
      for (const frame of childrenOf(box.frame)) {
        if (frame.sums[0] * scale < LEAST_PIXELS) break;
        row.push({ frame, left, width: frame.sums[0] * scale });
        left += frame.sums[0] * scale;
      }
    }
    if (!row.some((box) => box.width >= ROW_LEAST_PIXELS) && rows.length > USUAL_ROWS) break;
    if (row.length === 0) break;
    rows.push(row);
  }
  return rows;
}

/** As much of a name as fits. @param {CanvasRenderingContext2D} context @param {string} name @param {number} room */
function fitName(context, name, room) {
  const fits = (/** @type {string} */ text) => context.measureText(text).width <= room;
  if (name.length < room / 4 && fits(name)) return name;
  const short = shortName(name);
  if (fits(short)) return short;
  const bare =
    short.replace(/\([^()]*\)( const)?$/, '').replace(/^.*::(?=[^:<>]+(<…>)?$)/, '') || short;
  const fraction = room / context.measureText(bare).width;
  return fraction >= 1
    ? bare
    : `${bare.slice(0, Math.max(Math.floor(bare.length * fraction) - 2, 1))}…`;
}

/** @param {CanvasRenderingContext2D} context @param {Box} box @param {number} top @param {string} ink */
function drawBox(context, { frame, left, width }, top, ink) {
  context.fillRect(left, top, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
  if (width < LABEL_LEAST_PIXELS) return;
  context.fillStyle = ink;
  const mark = frame.guessed ? '? ' : '';
  const name = fitName(context, frameName(frame), width - 7 - context.measureText(mark).width);
  context.fillText(mark + name, left + 4, top + 13, width - 6);
}

/**
 * @typedef {object} FlameOptions
 * @property {Float64Array[]} measures see flameTree
 * @property {number} whole what percentages are of
 * @property {boolean} bottomUp
 * @property {boolean} inlines
 * @property {boolean} [isFlat]
 * @property {string} suffix of its settings
 * @property {boolean} [keepsPaint] the colours are figures, so a search may only outline
 * @property {(id: number) => import('./dom.js').Child} linkTo
 * @property {(frame: FlameFrame) => string} paint
 * @property {(frame: FlameFrame) => string[]} describe
 */

/** @param {FlameOptions} options */
export function flameGraph({
  measures,
  whole,
  bottomUp,
  inlines,
  isFlat,
  suffix,
  keepsPaint,
  paint,
  linkTo,
  describe,
}) {
  const [zoomSetting, findSetting, markSetting] = ['zoom', 'find', 'mark'].map(
    (name) => name + suffix,
  );
  const tree = flameTree(measures, {
    bottomUp,
    inlines,
    isFlat,
    leastWidth: (whole * page.threshold) / 100,
  });
  const canvas = h('canvas', {
    class: 'flame',
    tabindex: 0,
    role: 'application',
    'data-key': 'flame',
    'aria-label': 'Flame graph. The arrow keys move, Enter zooms in and Escape zooms out.',
  });
  const outline = h('div', { class: 'cursor', hidden: true });
  const status = h('p', { class: 'status', 'aria-live': 'polite' });
  const found = h('span', { class: 'note found', 'aria-live': 'polite' });
  const zoomOut = () => {
    canvas.focus({ preventScroll: true });
    zoomTo(tree.root);
  };
  const reset = h('button', { onclick: zoomOut }, 'Zoom out');
  let zoomed = followRoute(tree, setting(zoomSetting) ?? '');
  let cursor = zoomed;
  /** @type {Box[][]} */
  let rows = [];
  /** By function; null without a search. @type {boolean[] | null} */
  let matches = null;

  function draw() {
    const width = canvas.clientWidth;
    if (!width) return;
    rows = layOutFlame(tree, zoomed, width);
    canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = rows.length * ROW_HEIGHT * devicePixelRatio;
    const context = contextOf(canvas);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${themeColor('sans')}`;
    const [ink, match, matchInk] = ['ink', 'match', 'match-ink'].map(themeColor);
    context.strokeStyle = match;
    context.lineWidth = 2;
    const above = new Set(lineage(zoomed).slice(0, -1));
    rows.forEach((row, depth) => {
      for (const box of row) {
        const isMatch = matches?.[box.frame.id];
        const isFilled = isMatch && !keepsPaint;
        context.globalAlpha = above.has(box.frame) ? 0.55 : 1;
        context.fillStyle = isFilled ? match : paint(box.frame);
        drawBox(context, box, depth * ROW_HEIGHT, isFilled ? matchInk : ink);
        if (isMatch && keepsPaint)
          context.strokeRect(
            box.left + 1,
            depth * ROW_HEIGHT + 1,
            Math.max(box.width - 3, 0),
            ROW_HEIGHT - 3,
          );
      }
    });
    reset.disabled = zoomed === tree.root;
    moveTo(cursor);
  }

  /** @param {FlameFrame} frame */
  const depthOf = (frame) => rows.findIndex((row) => row.some((box) => box.frame === frame));

  /** @param {FlameFrame} frame */
  function linesOf(frame) {
    const origin = frame.id < 0 ? '' : imageOf(frame.id);
    return [
      frameName(frame),
      ...describe(frame),
      frame.guessed ? 'guessed: nothing proves that it was the caller' : '',
      page.paths.inlined[frame.path] && origin ? `inlined, ${origin}` : origin,
    ];
  }

  /** @param {FlameFrame} frame */
  function moveTo(frame) {
    cursor = frame;
    const depth = depthOf(frame);
    const box = rows[depth]?.find((other) => other.frame === frame);
    outline.hidden = !box;
    if (box)
      outline.style.cssText = `left:${box.left}px;top:${depth * ROW_HEIGHT}px;width:${box.width}px;height:${ROW_HEIGHT - 1}px`;
    const [name, ...facts] = linesOf(frame).filter(Boolean);
    const isCalled = frame.id >= 0 && !page.paths.inlined[frame.path];
    status.replaceChildren(
      (isCalled && linkTo(frame.id)) || h('b', {}, shortName(name)),
      ` · ${facts.join(' · ')}`,
    );
  }

  /** @param {FlameFrame} frame */
  function zoomTo(frame) {
    if (frame !== zoomed) remember({ [zoomSetting]: frameRoute(frame) }, { isStep: true });
    cursor = zoomed = frame;
    draw();
  }

  /** @param {MouseEvent} event */
  function frameAt(event) {
    const x = fractionAcross(canvas, event) * canvas.clientWidth;
    const depth = Math.floor((event.clientY - canvas.getBoundingClientRect().top) / ROW_HEIGHT);
    return rows[depth]?.find(({ left, width }) => x >= left && x < left + width)?.frame;
  }

  /** @param {KeyboardEvent} event */
  function pressKey(event) {
    const depth = depthOf(cursor);
    const row = rows[depth] ?? [];
    const at = row.findIndex(({ frame }) => frame === cursor);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => moveTo(row[at - 1]?.frame ?? cursor),
      ArrowRight: () => moveTo(row[at + 1]?.frame ?? cursor),
      ArrowUp: () => moveTo(cursor.parent ?? cursor),
      ArrowDown: () =>
        moveTo(rows[depth + 1]?.find(({ frame }) => frame.parent === cursor)?.frame ?? cursor),
      Enter: () => zoomTo(cursor),
      Escape: () => zoomTo(tree.root),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
    outline.scrollIntoView({ block: 'nearest' });
  }

  /** @param {boolean} withInlined */
  function matchingPercent(withInlined) {
    const keyOf = (/** @type {number} */ path) =>
      matches?.[page.paths.function[path]] && (withInlined || !page.paths.inlined[path]) ? 0 : -1;
    const weight = isFlat
      ? measures[0].reduce(
          (sum, own, path) => sum + (path && keyOf(calledPath[path]) === 0 ? own : 0),
          0,
        )
      : sumOnce(withCallees(measures[0]), keyOf)[0];
    return formatPercent(percentOf(weight, whole));
  }

  /** Finds a text, or else just the function that a link has marked. */
  function search() {
    const text = setting(findSetting)?.trim();
    if (text) remember({ [markSetting]: null });
    const marked = Number(setting(markSetting) ?? -1);
    const isMatch = text ? functionMatcher(text) : (/** @type {number} */ id) => id === marked;
    matches = text || nameOf(marked) ? page.functions.name.map((_, id) => isMatch(id)) : null;
    found.replaceChildren();
    if (text) found.append(`${matchingPercent(inlines)} matches`);
    else if (matches) {
      const [called, all] = [matchingPercent(false), matchingPercent(inlines)];
      found.append(
        all === called ? `${called} in ` : `${called}, or ${all} with its inlined copies, in `,
        chip(shortName(nameOf(marked)), { [markSetting]: null }),
      );
    }
    draw();
  }

  canvas.addEventListener('keydown', pressKey);
  canvas.addEventListener('click', (event) => zoomTo(frameAt(event) ?? zoomed));
  addTip(canvas, (event) => {
    const frame = frameAt(event);
    canvas.style.cursor = frame ? 'pointer' : '';
    return frame && linesOf(frame);
  });
  // Only a change of width needs drawing, and drawing changes the height.
  const ruler = h('div');
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(ruler);
  queueMicrotask(search);
  return {
    controls: [searchBox(findSetting, 'Find in the graph', search), found, reset],
    graph:
      tree.root.sums[0] > 0
        ? [status, ruler, h('div', { class: 'flame-frame' }, canvas, outline)]
        : [note('There are no samples here.')],
  };
}
