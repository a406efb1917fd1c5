// Shows the section that the address names.
import { activitySection } from './activity.js';
import { currentRun, go, OF_ONE_RUN, setting } from './address.js';
import { categoriesSection } from './categories.js';
import { changesSection } from './changes.js';
import { page } from './data.js';
import { h, hideTip, link, refill } from './dom.js';
import { flameSection } from './flame.js';
import { functionsSection } from './functions.js';
import { librariesSection } from './libraries.js';
import { memorySection } from './memory.js';
import { messagesSection } from './messages.js';
import { useNamesOf } from './names.js';
import { phasesSection } from './phases.js';
import { hasRows } from './report.js';
import { scalingSection } from './scaling.js';
import { hasSelection, labelOtherPanels, selectionBar } from './selection.js';
import { loopsSection, sampledLines, sourceSection } from './source.js';
import { spansSection } from './spans.js';
import { summarySection } from './summary.js';

/**
 * @typedef {object} Section
 * @property {string} name
 * @property {string} title
 * @property {(run: import('./data.js').Run) => unknown} hasData
 * @property {(run: import('./data.js').Run) => (import('./dom.js').Child | import('./dom.js').Child[])[]} build
 * @property {boolean} [ofAllRuns]
 * @property {boolean} [selects] a place or a time range can be selected in it
 */

/** @param {import('./data.js').Run} run */
const hasSamples = ({ histogram }) => histogram.path.some(Boolean);

/** @type {Section[]} */
const SECTIONS = [
  { name: 'summary', title: 'Summary', build: summarySection, hasData: () => true },
  {
    name: 'categories',
    title: 'Categories',
    build: categoriesSection,
    hasData: (run) => run.rows[0].weight > 0,
    selects: true,
  },
  {
    name: 'phases',
    title: 'Phases',
    build: phasesSection,
    hasData: (run) => hasRows(run.reports.phases),
  },
  {
    name: 'activity',
    title: 'Activity',
    build: activitySection,
    hasData: (run) => run.strips.length > 0 && run.bins > 1,
    selects: true,
  },
  {
    name: 'functions',
    title: 'Functions',
    build: functionsSection,
    hasData: hasSamples,
    selects: true,
  },
  {
    name: 'flame',
    title: 'Flame graph',
    build: flameSection,
    hasData: hasSamples,
    selects: true,
  },
  {
    name: 'loops',
    title: 'Loops',
    build: loopsSection,
    hasData: (run) => hasRows(run.reports.loops),
  },
  {
    name: 'source',
    title: 'Source',
    build: sourceSection,
    hasData: (run) => run.code.length > 0 || sampledLines(run).length > 0,
  },
  {
    name: 'messages',
    title: 'Messages',
    build: messagesSection,
    hasData: (run) => run.reports.mpi,
  },
  { name: 'memory', title: 'Memory', build: memorySection, hasData: (run) => run.reports.heap },
  { name: 'spans', title: 'Spans', build: spansSection, hasData: (run) => run.reports.spans },
  {
    name: 'changes',
    title: 'Changes',
    build: changesSection,
    hasData: () => page.runs.length === 2,
    ofAllRuns: true,
  },
  {
    name: 'scaling',
    title: 'Scaling',
    build: scalingSection,
    hasData: () => page.reports.scaling,
    ofAllRuns: true,
  },
  {
    name: 'libraries',
    title: 'Libraries',
    build: librariesSection,
    hasData: () => hasRows(page.reports.libraries),
    ofAllRuns: true,
  },
];

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const tabs = h('nav', { 'aria-label': 'Sections' });
const selection = h('div', { id: 'selection' });
document.getElementById('masthead')?.append(tabs, selection);
document.querySelector('h1')?.toggleAttribute('hidden', page.runs.length > 1);

/** @param {Section} section */
function runMenu(section) {
  const options = page.runs.map((run, value) =>
    h('option', { value, selected: run === currentRun() }, run.label),
  );
  const onchange = () => go({ ...OF_ONE_RUN, run: menu.value });
  const menu = h(
    'select',
    { 'aria-label': 'Run', 'data-key': 'run', disabled: section.ofAllRuns, onchange },
    options,
  );
  return menu;
}

let lastSubject = '';

function showSection() {
  const wasInBar = selection.contains(document.activeElement);
  const run = currentRun();
  const sections = SECTIONS.filter(({ hasData }) => hasData(run));
  const section = sections.find(({ name }) => name === setting('view')) ?? sections[0];
  hideTip();
  useNamesOf(section.ofAllRuns ? null : run);
  refill(tabs, () => [
    page.runs.length > 1 && runMenu(section),
    sections.map(({ name, title }) =>
      link({ view: name }, title, {
        'aria-current': name === section.name && 'page',
        'data-key': `view ${name}`,
      }),
    ),
  ]);
  const scrolled = main.querySelector('[data-scroll]')?.scrollTop ?? 0;
  refill(main, () => section.build(run));
  labelOtherPanels(run, main);
  selection.hidden = !section.selects && !hasSelection(run);
  refill(selection, () => selectionBar(run));
  if (wasInBar && !selection.contains(document.activeElement))
    /** @type {HTMLElement | null} */ (tabs.querySelector('[aria-current]'))?.focus();
  // Another function's code is at the top, and so is another section.
  const subject = `${section.name} ${section.name === 'source' ? [setting('run'), setting('function'), setting('copy'), setting('at')] : ''}`;
  if (subject === lastSubject) main.querySelector('[data-scroll]')?.scrollTo(0, scrolled);
  else {
    scrollTo(0, 0);
    if (['place', 'function', 'span'].some(setting))
      main.querySelector(':is(.scroll, .lane-names) .chosen')?.scrollIntoView({ block: 'nearest' });
  }
  lastSubject = subject;
  main.dataset.view = section.name;
}

new ResizeObserver(([{ target }]) =>
  document.documentElement.style.setProperty('--header', `${target.clientHeight}px`),
).observe(/** @type {Element} */ (document.querySelector('header')));
addEventListener('popstate', showSection);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', showSection);
addEventListener('keydown', (event) => {
  const box = main.querySelector('input');
  if (event.key !== '/' || !box || event.target === box) return;
  event.preventDefault();
  box.select();
});
showSection();
