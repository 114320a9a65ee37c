// One method's callers and callees, summed over all stacks.

import { element, formatAmount, formatShare } from './display.js';
import { sumCalls } from './methods.js';
import { changeCells, changeHeadings, nameLabel, shareCell, tableOf } from './tables.js';

/**
 * @param {import('./data.js').Slice} slice
 * @param {import('./methods.js').MethodRow} method
 * @param {boolean[]} matches By name. Unless it is empty, only these are listed.
 * @param {(name: string) => void} choose
 */
export function callTables(slice, method, matches, choose) {
  const { names } = slice.stacks;
  /** @type {(id: string, title: string, rows: import('./methods.js').MethodRow[]) => HTMLElement} */
  const side = (id, title, rows) => {
    const listed = rows.filter((row) => !matches.length || matches[row.name]);
    const heading = listed.length ? title : `${title}: none${rows.length ? ' that match the search' : ''}`;
    const headings = [element('th', { className: 'number' }, 'Total'), ...changeHeadings(slice), element('th', {}, heading)];
    const table = tableOf(headings, listed, ({ name, total, change }) => [
      shareCell(total, slice),
      ...changeCells(change, slice),
      element('td', {}, element('button', { onclick: () => choose(names[name]) }, nameLabel(names[name]))),
    ]);
    return Object.assign(table, { id });
  };
  const amount = (/** @type {number} */ value) => `${formatAmount(value, slice.unit)} (${formatShare(value, slice.whole)})`;
  const { callers, callees } = sumCalls(slice, method.name);
  return element(
    'div',
    {},
    element('h2', {}, names[method.name]),
    element('p', {}, `Total ${amount(method.total)}, self ${amount(method.self)}`),
    element('div', { className: 'beside' }, side('callers', 'Callers', callers), side('callees', 'Callees', callees)),
  );
}
