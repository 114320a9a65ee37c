// The tables of methods and classes, and the cells that all tables share.

import { element, formatAmount, formatChange, formatShare } from './display.js';

/** @typedef {import('./data.js').Slice} TableSlice */
/** @typedef {import('./methods.js').MethodRow} TableRow */
/** @typedef {'self' | 'total' | 'change' | 'name'} SortKey */
/** @typedef {{sort: (key: SortKey) => void, find: (name: string) => void, calls: (name: string) => void}} TableActions */

const MOST_ROWS = 500;
const HOT_LINES = 3;

/**
 * @param {number} amount
 * @param {TableSlice} slice
 */
export function shareCell(amount, slice) {
  const share = formatShare(amount, slice.whole);
  const cell = element('td', { className: 'number share' }, formatAmount(amount, slice.unit), ' ', element('small', {}, share));
  cell.style.setProperty('--share', share);
  return cell;
}

/**
 * @param {number} change
 * @param {TableSlice} slice
 */
export const changeCells = (change, slice) =>
  slice.compared ? [element('td', { className: 'number narrow' }, formatChange(change, slice.unit))] : [];

/** @param {TableSlice} slice */
export const changeHeadings = (slice) => (slice.compared ? [element('th', { className: 'number narrow' }, 'Change')] : []);

/** @param {string} name */
export const nameLabel = (name) => element('span', { className: 'name', title: name }, element('bdi', { dir: 'ltr' }, name));

/**
 * @param {HTMLElement[]} headings
 * @param {TableRow[]} rows
 * @param {(row: TableRow) => HTMLElement[]} cellsOf
 */
export function tableOf(headings, rows, cellsOf) {
  const shown = rows.slice(0, MOST_ROWS).map((row) => element('tr', {}, ...cellsOf(row)));
  const rest = `${formatAmount(rows.length - MOST_ROWS, '')} more rows are not shown. Search to find them.`;
  if (rows.length > MOST_ROWS) shown.push(element('tr', {}, element('td', { colSpan: headings.length }, rest)));
  return element('table', { className: 'fixed' }, element('tr', {}, ...headings), ...shown);
}

/** @param {TableRow} row */
function hotLines(row) {
  const hottest = [...row.lines].sort((a, b) => b[1] - a[1]).slice(0, HOT_LINES);
  return hottest.map(([line, amount]) => `${line} (${Math.round((100 * amount) / row.self)}%)`).join(', ');
}

/**
 * @param {TableSlice} slice
 * @param {{methods: TableRow[], classes: TableRow[]}} rows
 * @param {SortKey} sortKey
 * @param {TableActions} actions
 */
export function methodTables(slice, { methods, classes }, sortKey, actions) {
  const { names } = slice.stacks;
  const sorted = (/** @type {TableRow[]} */ rows) =>
    [...rows].sort((a, b) =>
      sortKey === 'name' ? names[a.name].localeCompare(names[b.name]) : Math.abs(b[sortKey]) - Math.abs(a[sortKey]),
    );
  /** @type {(key: SortKey, title: string, className?: string) => HTMLElement} */
  const sortHeading = (key, title, className = 'number') => {
    const cell = element('th', { className }, element('button', { id: `sort-${key}`, onclick: () => actions.sort(key) }, title));
    if (key === sortKey) cell.ariaSort = key === 'name' ? 'ascending' : 'descending';
    return cell;
  };
  /** @param {TableRow} row */
  const nameCell = ({ name }) => element('td', {}, element('button', { onclick: () => actions.find(names[name]) }, nameLabel(names[name])));
  /** @param {TableRow} row */
  const callsCell = ({ name }) =>
    element('td', {}, element('button', { className: 'link', onclick: () => actions.calls(names[name]) }, 'callers'));

  const methodTable = tableOf(
    [
      sortHeading('self', 'Self'),
      sortHeading('total', 'Total'),
      ...(slice.compared ? [sortHeading('change', 'Change in self', 'number')] : []),
      sortHeading('name', 'Method', ''),
      element('th', { className: 'lines' }, 'Hot lines'),
      element('th', { className: 'narrow' }),
    ],
    sorted(methods),
    (row) => [
      ...[row.self, row.total].map((amount) => shareCell(amount, slice)),
      ...changeCells(row.change, slice),
      nameCell(row),
      element('td', { title: hotLines(row) }, hotLines(row)),
      callsCell(row),
    ],
  );
  const title = slice.filter.event.classTitle.replace('_', ' ').replace(/^./, (first) => first.toUpperCase());
  const classTable = tableOf(
    [element('th', { className: 'number' }, 'Total'), ...changeHeadings(slice), element('th', {}, title), element('th', { className: 'narrow' })],
    sorted(classes),
    (row) => [shareCell(row.total, slice), ...changeCells(row.change, slice), nameCell(row), callsCell(row)],
  );
  return element(
    'div',
    {},
    element('div', { id: 'classes', hidden: !classes.length, className: methods.length ? 'few' : '' }, classTable),
    element('div', { id: 'methods', hidden: !methods.length }, methodTable),
  );
}
