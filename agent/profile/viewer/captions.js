// The text around a view: the heading, the status line and the legend.

import { KINDS, byId, changeColour, colour, element, formatAmount, formatChange, formatShare, shorten } from './display.js';

const STATUS_LINES = 2;
// Wider than most, so that the numbers always fit.
const STATUS_CHARACTER_PIXELS = 8;
const LEAST_NAME_CHARACTERS = 20;

/** @param {import('./data.js').Data} data */
export function showHeading(data) {
  document.title = byId('title').textContent = data.title;
  const started = data.startMs && !data.events[0].baselineRows ? new Date(data.startMs).toLocaleString() : '';
  byId('subject').textContent = [data.subject, started].filter(Boolean).join(', ');
  const { length } = data.warnings;
  byId('quality').classList.toggle('warned', length > 0);
  byId('quality-summary').textContent = `Quality: ${length || 'no'} warning${length === 1 ? '' : 's'}`;
  for (const line of [...data.quality, data.profiler].filter(Boolean)) {
    byId('quality-lines').append(element('li', { className: data.warnings.includes(line) ? 'warned' : '' }, line));
  }
}

/** @param {import('./branch.js').Branch} branch */
export function showStatus(branch) {
  const { unit, whole, compared } = branch.slice;
  const amount = formatAmount(branch.value, unit) + (unit ? '' : ' samples');
  const parts = [`${amount}, ${formatShare(branch.value, whole)}`];
  // A reversed graph leads to callers, so what is left over there is not a method's own.
  if (branch.parent && !branch.reversed) parts.push(`self ${formatAmount(branch.self, unit)}`);
  if (compared) parts.push(`change ${formatChange(branch.value - branch.before, unit)}`);
  const tiers = branch.kinds.flatMap((part, kind) => `${KINDS[kind].name} ${Math.round((100 * part) / branch.value)}%`);
  if (tiers.length > 1) parts.push(tiers.join(', '));
  const numbers = ` (${parts.join('; ')})`;
  const room = Math.floor((STATUS_LINES * byId('status').clientWidth) / STATUS_CHARACTER_PIXELS) - numbers.length;
  byId('status').textContent = shorten(branch.text, Math.max(room, LEAST_NAME_CHARACTERS)) + numbers;
}

/** @param {import('./data.js').Slice} slice */
export function showLegend({ compared, kinds }) {
  const entries = compared
    ? [['less', changeColour(1, 0)], ['same', changeColour(1, 1)], ['more', changeColour(0, 1)]]
    : KINDS.filter((_, kind) => kinds[kind]).map(({ name, hue }) => [name, colour(hue)]);
  byId('legend').replaceChildren(
    ...entries.map(([name, background]) => {
      const swatch = element('i', {});
      swatch.style.background = background;
      return element('span', {}, swatch, name);
    }),
  );
}
