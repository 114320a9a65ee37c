// Sums by method over all stacks. The writer chose each row's site, so they agree with the summary. No DOM here.

import { CLASS_KIND, THREAD_KIND, forEachRow } from './data.js';

/** @typedef {import('./data.js').Slice} SummedSlice */

/**
 * @typedef {object} MethodRow
 * @property {number} name
 * @property {number} self
 * @property {number} total
 * @property {number} change Against the baseline: of self, or of total among callers and callees.
 * @property {Map<number, number>} lines Self, by line.
 */

class RowsByName {
  /** @type {Map<number, MethodRow>} */
  #rows = new Map();

  /** @param {number} name */
  at(name) {
    let row = this.#rows.get(name);
    if (!row) this.#rows.set(name, (row = { name, self: 0, total: 0, change: 0, lines: new Map() }));
    return row;
  }

  list() {
    return [...this.#rows.values()];
  }
}

/**
 * Visits each node whose key no node on the way to it has, so that recursion counts once.
 * @param {SummedSlice} slice
 * @param {(node: number) => number} keyOf A name, or zero to pass over the node.
 * @param {(key: number, node: number) => void} visit
 */
function forEachOutermost({ stacks, now, before }, keyOf, visit) {
  const onPath = new Uint32Array(stacks.names.length);
  // A negative entry marks leaving a node with that key. Stacks can be deeper than JavaScript's own.
  for (let pending = [0], node; (node = pending.pop()) !== undefined; ) {
    if (node < 0) {
      onPath[-node]--;
      continue;
    }
    const key = node && keyOf(node);
    if (key && onPath[key]++ === 0) visit(key, node);
    if (key) pending.push(-key);
    for (let child = stacks.firstChild[node]; child; child = stacks.nextSibling[child]) {
      if (now.total[child] || before.total[child]) pending.push(child);
    }
  }
}

/** @type {(stacks: import('./data.js').Stacks, node: number) => number} Zero if the node is no method's. */
const methodAt = ({ kind, name, listedAs }, node) =>
  kind[node] === CLASS_KIND || kind[node] === THREAD_KIND ? 0 : listedAs[name[node]];

/** @param {SummedSlice} slice */
export function sumMethods(slice) {
  const { stacks, filter } = slice;
  const methods = new RowsByName();
  const classes = new RowsByName();
  forEachOutermost(slice, (node) => methodAt(stacks, node), (name, node) => (methods.at(name).total += slice.now.total[node]));
  /** @param {import('./data.js').Row} row */
  const chargedBy = ({ site, node }) => [
    ...(site ? [methods.at(methodAt(stacks, site))] : []),
    ...(stacks.kind[node] === CLASS_KIND ? [classes.at(stacks.listedAs[stacks.name[node]])] : []),
  ];
  const { rows, scale = 1, baselineRows, baselineScale = 1 } = filter.event;
  forEachRow(rows, filter, (row) => {
    const amount = row.value * scale;
    for (const charged of chargedBy(row)) {
      charged.self += amount;
      charged.total = Math.max(charged.total, charged.self);
      if (baselineRows) charged.change += amount;
      if (row.line) charged.lines.set(row.line, (charged.lines.get(row.line) ?? 0) + amount);
    }
  });
  forEachRow(baselineRows ?? [], filter, (row) => {
    for (const charged of chargedBy(row)) charged.change -= row.value * baselineScale;
  });
  return { methods: methods.list(), classes: classes.list() };
}

/**
 * The methods that call one directly, and those that it calls. Each has the stacks with such a call as its total.
 * @param {SummedSlice} slice
 * @param {number} name Of a method or a class.
 */
export function sumCalls(slice, name) {
  const { stacks, now, before } = slice;
  const isIt = (/** @type {number} */ node) => stacks.listedAs[stacks.name[node]] === name;
  /** @param {(node: number) => number} keyOf */
  const sum = (keyOf) => {
    const rows = new RowsByName();
    forEachOutermost(slice, keyOf, (key, node) => {
      rows.at(key).total += now.total[node];
      rows.at(key).change += now.total[node] - before.total[node];
    });
    return rows.list().sort((a, b) => b.total - a.total);
  };
  return {
    callers: sum((node) => (isIt(node) ? methodAt(stacks, stacks.parent[node]) : 0)),
    callees: sum((node) => (isIt(stacks.parent[node]) ? methodAt(stacks, node) : 0)),
  };
}
