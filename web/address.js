// What is on show lives in the address, so that a link opens the same place and Back undoes a step.
// Settings name what they mean, and never give its position on the screen.
import { page } from './data.js';

/** @typedef {Record<string, string | number | null>} Changes null removes a setting */

const settings = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} name */
export const setting = (name) => settings().get(name);

/** @param {string} name */
export const settingList = (name) => setting(name)?.split(',') ?? [];

/** Removes the settings that mean nothing in another run. */
export const OF_ONE_RUN = {
  place: null,
  time: null,
  opened: null,
  closed: null,
  copy: null,
  at: null,
};

export const currentRun = () => page.runs[Number(setting('run'))] ?? page.runs[0];

/** @param {Changes} changes */
export function addressWith(changes) {
  const all = settings();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === '') all.delete(name);
    else all.set(name, String(value));
  }
  return `#${all.toString().replaceAll('%2C', ',')}`;
}

/** For what the caller has already shown.
 * @param {Changes} changes @param {{isStep?: boolean}} [options] a step is what Back undoes */
export function remember(changes, { isStep = false } = {}) {
  history[isStep ? 'pushState' : 'replaceState'](null, '', addressWith(changes));
  dispatchEvent(new Event('remembered'));
}

/** Takes a step, and has the page drawn anew. @param {Changes} changes */
export function go(changes) {
  history.pushState(null, '', addressWith(changes));
  dispatchEvent(new PopStateEvent('popstate'));
}
