// The tree that the flame graph and the call tree draw. No DOM here.

import { CLASS_KIND } from './data.js';

/** @typedef {import('./data.js').Slice} Slice */

/** A box of the flame graph or a line of the call tree. Its children are worked out when first asked for. */
export class Branch {
  /** @type {Branch[] | undefined} */
  #children;

  /**
   * @param {Slice} slice
   * @param {boolean} reversed
   * @param {Branch | null} parent
   * @param {number} name
   */
  constructor(slice, reversed, parent, name) {
    this.slice = slice;
    this.reversed = reversed;
    this.parent = parent;
    this.name = name;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.value = 0;
    this.before = 0;
    /** @type {number[]} The amount, by kind of frame. */
    this.kinds = [];
    /** @type {number[]} The nodes merged here. */
    this.nodes = [];
    /** @type {number[]} When reversed, the leaf from which each of those nodes was reached. */
    this.leaves = [];
  }

  /**
   * @param {Slice} slice
   * @param {boolean} reversed
   */
  static root(slice, reversed) {
    const root = new Branch(slice, reversed, null, 0);
    root.value = slice.whole;
    root.before = slice.before.total[0];
    root.nodes = [0];
    return root;
  }

  get text() {
    return this.parent ? this.slice.stacks.names[this.name] : 'all';
  }

  /** What is in no callee. A class that was allocated or waited for is no callee. */
  get self() {
    const rest = this.children.reduce((left, child) => left - child.value + (child.kinds[CLASS_KIND] ?? 0), this.value);
    return Math.max(rest, 0);
  }

  /** In the order of their names. */
  get children() {
    return (this.#children ??= this.#findChildren());
  }

  #findChildren() {
    const { stacks, now, before, shownName } = this.slice;
    /** @type {Map<number, Branch>} */
    const byName = new Map();
    /** @type {(node: number, leaf: number) => void} */
    const add = (node, leaf) => {
      const value = leaf ? now.self[leaf] : now.total[node];
      const earlier = leaf ? before.self[leaf] : before.total[node];
      if (!node || !(value || earlier)) return;
      let child = byName.get(shownName[node]);
      if (!child) byName.set(shownName[node], (child = new Branch(this.slice, this.reversed, this, shownName[node])));
      child.value += value;
      child.before += earlier;
      child.kinds[stacks.kind[node]] = (child.kinds[stacks.kind[node]] ?? 0) + value;
      child.nodes.push(node);
      if (leaf) child.leaves.push(leaf);
    };
    if (!this.reversed) {
      for (const node of this.nodes) {
        for (let child = stacks.firstChild[node]; child; child = stacks.nextSibling[child]) add(child, 0);
      }
    } else if (this.parent) {
      this.nodes.forEach((node, index) => add(stacks.parent[node], this.leaves[index]));
    } else {
      for (let node = 1; node < stacks.size; node++) add(node, node);
    }
    return [...byName.values()].filter((child) => child.value).sort((a, b) => (a.text < b.text ? -1 : 1));
  }

  /** The names from the root down to here. */
  path() {
    const names = [];
    for (let branch = /** @type {Branch} */ (this); branch.parent; branch = branch.parent) names.push(branch.name);
    return names.reverse();
  }

  /**
   * Goes down a path as far as it exists.
   * @param {number[]} path
   */
  follow(path) {
    let branch = /** @type {Branch} */ (this);
    for (const name of path) {
      const child = branch.children.find((candidate) => candidate.name === name);
      if (!child) break;
      branch = child;
    }
    return branch;
  }
}
