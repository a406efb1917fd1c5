// Says what the reader has selected, and on each panel what its figures are of. A panel that does
// not say otherwise is labelled as being of the whole run.
import { go, settingList } from './address.js';
import { LEVELS } from './data.js';
import { h } from './dom.js';
import { chosenPlace, currentScope, isNarrowedInTime, rangeSeconds } from './samples.js';

/** @param {import('./samples.js').Scope} scope */
const rangeText = (scope) =>
  rangeSeconds(scope)
    .map((seconds) => `${seconds} s`)
    .join(' to ');

/** @param {import('./data.js').Run} run */
export const hasSelection = (run) =>
  chosenPlace(run).level > 0 || isNarrowedInTime(currentScope(run));

/** The changes that select a place, and keep it in sight in the tree.
 * @param {import('./data.js').Place} place @returns {import('./address.js').Changes} */
export const placeChanges = (place) => ({
  place: place.id || null,
  get closed() {
    const closed = new Set(settingList('closed'));
    for (let above = place.parent; above; above = above.parent)
      for (const id of [above.id, ~above.id]) closed.delete(String(id));
    return [...closed].join();
  },
});

/** @template {HTMLElement} T @param {T} panel @param {string} text @param {boolean} follows */
function withLabel(panel, text, follows) {
  panel.dataset.scope = text;
  if (text) panel.prepend(h('span', { class: follows ? 'scope' : 'scope other' }, text));
  return panel;
}

/** Labels a panel whose figures are of `scope`, which may be wider than the selection.
 * @template {HTMLElement} T @param {import('./samples.js').Scope} scope @param {T} panel */
export function ofScope(scope, panel) {
  const { run, place } = scope;
  const isOtherPlace = place !== chosenPlace(run);
  const isOtherTime = isNarrowedInTime(currentScope(run)) && !isNarrowedInTime(scope);
  const parts = [
    isOtherPlace && !place.level ? 'All threads' : place.level > 0 && place.label,
    isOtherPlace && `not only ${chosenPlace(run).label}`,
    isNarrowedInTime(scope) && rangeText(scope),
    isOtherTime &&
      `${place.level || isOtherPlace ? 'whole' : 'Whole'} time, not the selected range`,
  ];
  return withLabel(panel, parts.filter(Boolean).join(', '), !isOtherPlace && !isOtherTime);
}

/** For a panel that shows every place over the whole time, and marks the selected place.
 * @template {HTMLElement} T @param {import('./data.js').Run} run @param {T} panel */
export const ofEveryPlace = (run, panel) =>
  withLabel(
    panel,
    isNarrowedInTime(currentScope(run)) ? 'Whole time, not the selected range' : '',
    false,
  );

/** For a chart of time, which marks the selection itself. @template {HTMLElement} T @param {T} panel */
export const showingSelection = (panel) => withLabel(panel, '', true);

/** @param {import('./data.js').Run} run @param {Element} section */
export function labelOtherPanels(run, section) {
  if (!hasSelection(run)) return;
  for (const panel of section.querySelectorAll(':is(.card, .tiles):not([data-scope])'))
    if (panel instanceof HTMLElement) withLabel(panel, 'Whole run, not the selection', false);
}

/** @param {string} text @param {import('./address.js').Changes} changes that undo it */
export const chip = (text, changes) =>
  h(
    'button',
    {
      class: 'chip',
      title: 'Show everything again',
      'data-key': `chip ${Object.keys(changes)}`,
      onclick: () => go(changes),
    },
    text,
  );

/** What is selected, with a button to undo each part. @param {import('./data.js').Run} run */
export function selectionBar(run) {
  const [scope, place] = [currentScope(run), chosenPlace(run)];
  const hints = [
    run.histogram.bins > 1 && 'drag across a chart of time',
    run.rows.length > 1 && 'click a name in Categories or Activity',
  ].filter(Boolean);
  return [
    hasSelection(run)
      ? 'Selected'
      : `Nothing is selected.${hints.length ? ` To select a part, ${hints.join(', or ')}.` : ''}`,
    place.level > 0 && chip(place.label, { place: null }),
    isNarrowedInTime(scope) && chip(rangeText(scope), { time: null }),
    scope.place !== place &&
      `To stay small, this page keeps stacks by ${LEVELS[run.histogram.level]} only. ` +
        'Export again with --rank, --pid or --tid for more.',
  ];
}
