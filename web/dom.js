// Building elements. Strings always become text, never markup.
import { addressWith, go, remember, setting } from './address.js';
import { page } from './data.js';

/** @typedef {Node | string | false | null | undefined} Child */

const CONTROLS = 'a, button:enabled, select:enabled, input, [tabindex]';

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, any>} attributes a function under the name onEVENT is a listener
 * @param {(Child | Child[])[]} children
 */
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== null && value !== undefined)
      element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, any>} [attributes] @param {(Child | Child[])[]} children
 */
export const h = (tag, attributes = {}, ...children) =>
  fillElement(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Record<string, any>} attributes @param {(Child | Child[])[]} children */
export const svg = (tag, attributes, ...children) =>
  fillElement(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** Replaces an element's children. The focus stays with the control of the same data-key, or else
 * goes to the first link of the nearest part with a data-key that was around it.
 * @param {Element} element @param {() => (Child | Child[])[]} build */
export function refill(element, build) {
  const selectors = [];
  const hadFocus = element.contains(document.activeElement);
  for (let at = document.activeElement; hadFocus && at && at !== element; at = at.parentElement)
    if (at.hasAttribute('data-key'))
      selectors.unshift(`[data-key="${CSS.escape(at.getAttribute('data-key') ?? '')}"]`);
  element.replaceChildren(fillElement(h('div'), { class: 'contents' }, build()));
  if (!hadFocus) return;
  const twin = selectors.reduce(
    (around, selector) => around.querySelector(selector) ?? around,
    element,
  );
  const control = twin.matches(CONTROLS)
    ? twin
    : (twin.querySelector('tbody a') ?? twin.querySelector(CONTROLS));
  /** @type {HTMLElement | null} */ (
    control ?? document.querySelector('main a, main button')
  )?.focus({ preventScroll: true });
}

/** @param {Child} title @param {(Child | Child[])[]} children */
export const card = (title, ...children) =>
  h('section', { class: 'card' }, title && h('h2', {}, title), ...children);

/** @param {(Child | Child[])[]} children */
export const note = (...children) => h('p', { class: 'note' }, ...children);

/** @param {string} text */
export const warning = (text) => h('p', { class: 'warning' }, h('b', {}, 'Warning: '), text);

/** @param {(Child | Child[])[]} children */
export const toolbar = (...children) => h('div', { class: 'toolbar' }, ...children);

/** @type {WeakMap<Element, import('./address.js').Changes>} */
const linkChanges = new WeakMap();

// A link that is copied, or opened in another tab, must hold the latest search, order and zoom.
addEventListener('remembered', () => {
  for (const anchor of document.querySelectorAll('a')) {
    const changes = linkChanges.get(anchor);
    if (changes) anchor.href = addressWith(changes);
  }
});

/** @param {import('./address.js').Changes} changes @param {Child} text @param {Record<string, any>} [attributes] */
export function link(changes, text, attributes = {}) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  const anchor = h('a', { href: addressWith(changes), onclick, ...attributes }, text);
  linkChanges.set(anchor, changes);
  return anchor;
}

/** The value of a setting if it is among `values`, else `usual`.
 * @param {string} name @param {string[]} values @param {string} [usual] */
export function chosenAmong(name, values, usual = values[0]) {
  return values.find((value) => value === setting(name)) ?? usual;
}

/**
 * A choice that is a setting of the address: buttons if there are few values, else a menu.
 * @param {string} label @param {string} name @param {string[]} values @param {string} current
 * @param {import('./address.js').Changes} [also]
 */
export function choice(label, name, values, current, also = {}) {
  if (values.length < 2) return null;
  /** @param {string} value */
  const choose = (value) => go({ ...also, [name]: value });
  if (values.length > 4) {
    const options = values.map((value) =>
      h('option', { value, selected: value === current }, value),
    );
    const menu = h('select', { 'data-key': name, onchange: () => choose(menu.value) }, options);
    return h('label', { class: 'choice' }, h('span', {}, label), menu);
  }
  const buttons = values.map((value) =>
    h(
      'button',
      {
        'aria-pressed': String(value === current),
        'data-key': `${name} ${value}`,
        onclick: () => choose(value),
      },
      value,
    ),
  );
  return h(
    'div',
    { class: 'choice', role: 'group', 'aria-label': label },
    h('span', {}, label),
    h('div', { class: 'segments' }, buttons),
  );
}

/** @param {string} name of the setting @param {string} label @param {() => void} update */
export function searchBox(name, label, update) {
  const oninput = () => {
    remember({ [name]: input.value });
    update();
  };
  const input = h('input', {
    type: 'search',
    placeholder: `${label}  ( / )`,
    'aria-label': label,
    value: setting(name),
    spellcheck: 'false',
    'data-key': name,
    oninput,
  });
  return input;
}

/** @param {string} name of a variable in the style sheet */
export const themeColor = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {number} category */
export const categoryColor = (category) => `var(--${page.categories[category].color})`;

/** @param {string} background */
export const swatch = (background) =>
  h('i', { class: 'swatch', style: `background:${background}` });

/** @param {[string, string][]} entries each a background and what it means */
export const legend = (entries) =>
  h(
    'ul',
    { class: 'legend' },
    entries.map(([background, text]) => h('li', {}, swatch(background), text)),
  );

/** @param {number[]} categories @returns {[string, string][]} */
export const categoryEntries = (categories) =>
  categories.map((category) => [categoryColor(category), page.categories[category].name]);

const tip = document.body.appendChild(h('div', { class: 'tip', hidden: true }));

export function hideTip() {
  tip.hidden = true;
}

/** Shows lines of text beside the pointer, the first as a title.
 * @param {Element} element @param {(event: MouseEvent) => string[] | undefined} describe */
export function addTip(element, describe) {
  element.addEventListener('pointerleave', hideTip);
  element.addEventListener('pointermove', (event) => {
    if (!(event instanceof MouseEvent)) return;
    const lines = describe(event);
    tip.hidden = !lines;
    if (!lines) return;
    tip.replaceChildren(...lines.map((line) => h('div', {}, line)));
    const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24);
    const fitsBelow = event.clientY + tip.offsetHeight + 24 < innerHeight;
    const top = fitsBelow ? event.clientY + 16 : event.clientY - tip.offsetHeight - 8;
    tip.style.transform = `translate(${left}px, ${top}px)`;
  });
}

/** How far across an element the pointer is, from 0 to 1. @param {Element} element @param {MouseEvent} event */
export function fractionAcross(element, event) {
  const { left, width } = element.getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 1);
}

/** @param {HTMLCanvasElement} canvas */
export const contextOf = (canvas) =>
  /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
