// The call tree and the table of methods.

import { element, formatAmount, formatChange, formatShare } from './display.js';

/** @typedef {import('./data.js').Branch} TreeBranch */
/** @typedef {import('./data.js').Slice} TableSlice */
/** @typedef {'self' | 'total' | 'change' | 'name'} SortKey */

const MOST_ROWS = 500;
const HOT_LINES = 3;
// At first the tree is open along every branch that has this share of the whole.
const OPEN_SHARE = 0.1;

/**
 * @param {number} amount
 * @param {TableSlice} slice
 */
function shareCell(amount, slice) {
  const share = formatShare(amount, slice.whole);
  const cell = element('td', { className: 'number share' }, formatAmount(amount, slice.unit), ' ', element('small', {}, share));
  cell.style.setProperty('--share', share);
  return cell;
}

/**
 * @param {number} change
 * @param {TableSlice} slice
 */
const changeCells = (change, slice) =>
  slice.compared ? [element('td', { className: 'number' }, formatChange(change, slice.unit))] : [];

/** @param {number} count */
const moreRow = (count) =>
  element('tr', {}, element('td', { colSpan: 5 }, `${count} smaller rows are not shown. Search to find them.`));

/**
 * @param {TreeBranch} branch
 * @param {boolean[]} matches
 * @param {HTMLElement} after The row below which it goes.
 */
function insertTreeRow(branch, matches, after) {
  const { slice } = branch;
  const button = element('button', { className: matches[branch.name] ? 'branch match' : 'branch' }, branch.text);
  button.style.marginLeft = `${branch.depth * 10}px`;
  const cells = [shareCell(branch.value, slice), shareCell(branch.self, slice)];
  const row = element('tr', {}, ...cells, ...changeCells(branch.value - branch.before, slice), element('td', {}, button));
  row.dataset.depth = String(branch.depth);
  after.after(row);
  if (!branch.children.length) return { branch, row, button };
  button.ariaExpanded = 'false';
  button.onclick = () => {
    if (button.ariaExpanded === 'false') return openTreeRow({ branch, row, button }, matches, branch.value / 2);
    button.ariaExpanded = 'false';
    for (let next; (next = /** @type {HTMLElement} */ (row.nextSibling)) && Number(next.dataset.depth) > branch.depth; ) {
      next.remove();
    }
  };
  return { branch, row, button };
}

/**
 * Shows a row's children, and theirs in turn where they are larger than `openAbove`.
 * @param {{branch: TreeBranch, row: HTMLElement, button: HTMLElement}} first
 * @param {boolean[]} matches
 * @param {number} openAbove
 */
function openTreeRow(first, matches, openAbove) {
  for (let pending = [first], next; (next = pending.pop()); ) {
    if (next.branch.children.length) next.button.ariaExpanded = 'true';
    for (const child of [...next.branch.children].sort((a, b) => a.value - b.value)) {
      const inserted = insertTreeRow(child, matches, next.row);
      if (child.value > openAbove) pending.push(inserted);
    }
  }
}

/**
 * @param {TreeBranch} root
 * @param {boolean[]} matches By name.
 */
export function callTree(root, matches) {
  const numbers = ['Total', 'Self', ...(root.slice.compared ? ['Change'] : [])];
  const heading = element('tr', {}, ...numbers.map((name) => element('th', { className: 'number' }, name)));
  heading.append(element('th', {}, 'Method'));
  const table = element('table', {}, heading);
  openTreeRow(insertTreeRow(root, matches, heading), matches, root.value * OPEN_SHARE);
  return table;
}

/** @param {import('./data.js').MethodRow} row */
function hotLines(row) {
  const hottest = [...row.lines].sort((a, b) => b[1] - a[1]).slice(0, HOT_LINES);
  return hottest.map(([line, amount]) => `${line} (${Math.round((100 * amount) / row.self)}%)`).join(', ');
}

/**
 * @param {TableSlice} slice
 * @param {boolean[]} matches By name. Unless it is empty, only these are listed.
 * @param {SortKey} sortKey
 * @param {{sort: (key: SortKey) => void, pick: (name: string) => void}} actions
 */
export function methodTable(slice, matches, sortKey, actions) {
  const { names } = slice.stacks;
  const rows = slice.methods().filter((row) => !matches.length || matches[row.name]);
  rows.sort((a, b) =>
    sortKey === 'name' ? names[a.name].localeCompare(names[b.name]) : Math.abs(b[sortKey]) - Math.abs(a[sortKey]),
  );
  /** @type {(key: SortKey, title: string) => HTMLElement} */
  const heading = (key, title) => {
    const cell = element('th', { className: key === 'name' ? '' : 'number' });
    cell.append(element('button', { onclick: () => actions.sort(key) }, title));
    if (key === sortKey) cell.ariaSort = key === 'name' ? 'ascending' : 'descending';
    return cell;
  };
  const headings = [heading('self', 'Self'), heading('total', 'Total')];
  if (slice.compared) headings.push(heading('change', 'Change in self'));
  const table = element('table', {}, element('tr', {}, ...headings, heading('name', 'Method'), element('th', {}, 'Hot lines')));
  for (const row of rows.slice(0, MOST_ROWS)) {
    const name = names[row.name];
    const link = element('button', { title: `Find ${name} in the flame graph`, onclick: () => actions.pick(name) }, name);
    const numbers = [shareCell(row.self, slice), shareCell(row.total, slice), ...changeCells(row.change, slice)];
    table.append(element('tr', {}, ...numbers, element('td', {}, link), element('td', {}, hotLines(row))));
  }
  if (rows.length > MOST_ROWS) table.append(moreRow(rows.length - MOST_ROWS));
  return table;
}
