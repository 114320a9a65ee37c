// The menus of threads and labels. Each lists the choices that have samples, largest first.

import { forEachRow } from './data.js';
import { byId, element, formatShare } from './display.js';
import { BY_POOL } from './pools.js';

/**
 * @param {import('./data.js').Filter} filter Without this menu's own choice.
 * @param {string} chosen It is listed even if it has no samples.
 * @param {(row: import('./data.js').Row) => string[]} choicesOf
 * @returns {[string, string][]} Each with its share.
 */
function rankChoices(filter, chosen, choicesOf) {
  const amounts = new Map(chosen ? [[chosen, 0]] : []);
  let whole = 0;
  forEachRow(filter.event.rows, filter, (row) => {
    whole += row.value;
    for (const choice of choicesOf(row)) amounts.set(choice, (amounts.get(choice) ?? 0) + row.value);
  });
  return [...amounts].sort((a, b) => b[1] - a[1]).map(([choice, amount]) => [choice, formatShare(amount, whole)]);
}

/**
 * @param {'thread' | 'label'} id
 * @param {HTMLElement[]} options
 * @param {string} chosen
 * @param {import('./data.js').Filter} filter
 */
function fillMenu(id, options, chosen, filter) {
  const menu = /** @type {HTMLSelectElement} */ (byId(id));
  menu.replaceChildren(new Option(`All ${id}s`, ''));
  for (const option of options) menu.append(option);
  menu.value = chosen;
  menu.hidden = !options.length || 'baselineRows' in filter.event;
}

/**
 * Pools and lone threads come first, then the threads of each pool.
 * @param {import('./pools.js').Pools} pools
 * @param {import('./data.js').Filter} filter
 * @param {string} chosen
 */
export function showThreadMenu(pools, filter, chosen) {
  const choicesOf = (/** @type {import('./data.js').Row} */ { thread }) => (thread ? [`${thread}`, pools.poolOf[thread]].filter(Boolean) : []);
  const ranked = rankChoices({ ...filter, threads: [] }, chosen === BY_POOL ? '' : chosen, choicesOf);
  const first = pools.canMerge ? [new Option('All threads, by pool', BY_POOL)] : [];
  /** @type {Map<string, HTMLOptGroupElement>} */
  const groups = new Map();
  for (const [choice, share] of ranked) {
    const option = new Option(`${share} ${pools.titleOf(choice)}`, choice);
    const pool = pools.poolOf[Number(choice)];
    if (pool && !groups.has(pool)) groups.set(pool, element('optgroup', { label: pool }));
    if (pool) groups.get(pool)?.append(option);
    else first.push(option);
  }
  for (const option of first) {
    const size = groups.get(option.value)?.childElementCount;
    if (size) option.text += `, ${size} thread${size === 1 ? '' : 's'}`;
  }
  fillMenu('thread', [...first, ...groups.values()], chosen, filter);
}

/**
 * @param {string[][]} labelSets
 * @param {import('./data.js').Filter} filter
 * @param {string} chosen
 */
export function showLabelMenu(labelSets, filter, chosen) {
  const ranked = rankChoices({ ...filter, labelSets: [] }, chosen, (row) => labelSets[row.labelSet]);
  fillMenu('label', ranked.map(([label, share]) => new Option(`${share} ${label}`, label)), chosen, filter);
}
