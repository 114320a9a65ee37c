// Numbers, colours and elements, as every view shows them.

/** By ShownKind in views/stack_tree.h. */
export const KINDS = [
  { name: 'interpreted', hue: 165 },
  { name: 'compiled', hue: 115 },
  { name: 'inlined', hue: 195 },
  { name: 'native', hue: 8 },
  { name: 'C++', hue: 50 },
  { name: 'kernel', hue: 28 },
  { name: 'C1', hue: 80 },
  { name: 'Java', hue: 115 },
  { name: 'class', hue: 225 },
  { name: 'thread', hue: 260 },
  { name: 'broken or no stack', hue: -1 },
];
export const MATCH_HUE = 305;

export const isDark = () => document.documentElement.dataset.theme === 'dark';

/**
 * @param {number} hue Negative for grey.
 * @param {number} [shade] From 0 to 1, to tell neighbours apart.
 * @param {number} [strength] From 0 to 1.
 */
export function colour(hue, shade = 0.5, strength = 1) {
  const saturation = hue < 0 ? 0 : strength * (isDark() ? 45 : 65);
  return `hsl(${hue} ${saturation}% ${(isDark() ? 27 : 68) + 9 * shade}%)`;
}

/**
 * Red for growth and blue for decline.
 * @param {number} before
 * @param {number} after
 */
export function changeColour(before, after) {
  const change = (after - before) / Math.max(before, after);
  return colour(change > 0 ? 5 : 215, 0.5, 1.4 * Math.sqrt(Math.abs(change)));
}

/** @param {string} name A CSS variable. */
export const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/**
 * @param {number} amount
 * @param {string} unit "ns" or "bytes"; anything else is a count.
 * @param {'auto' | 'exceptZero'} [signDisplay]
 */
export function formatAmount(amount, unit, signDisplay = 'auto') {
  if (unit !== 'ns' && unit !== 'bytes') return amount.toLocaleString('en', { maximumFractionDigits: 0, signDisplay });
  const [step, names] = unit === 'ns' ? [1000, ['ns', 'us', 'ms', 's']] : [1024, ['B', 'KB', 'MB', 'GB', 'TB']];
  let index = 0;
  for (; Math.abs(amount) >= step && index + 1 < names.length; index++) amount /= step;
  return `${amount.toLocaleString('en', { maximumFractionDigits: 1, signDisplay })} ${names[index]}`;
}

/**
 * What rounds to zero has no sign.
 * @param {number} change
 * @param {string} unit
 */
export const formatChange = (change, unit) => formatAmount(change, unit, 'exceptZero');

/**
 * @param {number} part
 * @param {number} whole
 */
export const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

/**
 * Drops the package first, since the class and the method say more.
 * @param {string} text
 * @param {number} room In characters.
 */
export function shorten(text, room) {
  if (text.length <= room) return text;
  const short = [...text.replace(/^([a-z][\w$]*[/.])+(?=[A-Z])/, '')];
  return short.length <= room ? short.join('') : short.slice(0, room - 1).join('') + '\u2026';
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Strings become text nodes, so no name is ever read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Clears a canvas and gives a context that measures in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
