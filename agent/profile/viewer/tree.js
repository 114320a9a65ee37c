// The call tree. Only the rows in sight are elements, so that its size does not matter.

import { byId, element } from './display.js';
import { changeCells, changeHeadings, nameLabel, shareCell } from './tables.js';

/** @typedef {import('./branch.js').Branch} TreeBranch */

// As in style.css.
const LINE_HEIGHT = 22;
const INDENT_PIXELS = 12;
// Of the tree's width.
const MOST_INDENT = 0.2;
// At first the tree is open along every branch that has this share of the whole.
const OPEN_SHARE = 0.1;

export class CallTree {
  #scroller = byId('tree');
  /** @type {TreeBranch[]} Every row that is not inside a closed one. */
  #lines = [];
  /** @type {boolean[]} */
  #matches = [];
  #cursor = 0;
  #onPoint;

  /** @param {(branch: TreeBranch) => void} onPoint */
  constructor(onPoint) {
    this.#onPoint = onPoint;
    this.#scroller.onscroll = () => this.#draw();
    this.#scroller.onkeydown = (event) => {
      if (event.altKey || event.metaKey) return;
      const next = this.#press(event.key);
      if (next === undefined) return;
      event.preventDefault();
      this.#moveTo(next);
    };
  }

  /** The row that the status line describes. */
  get current() {
    return this.#lines[this.#cursor];
  }

  /**
   * @param {TreeBranch} root
   * @param {boolean[]} matches By name.
   */
  show(root, matches) {
    this.#matches = matches;
    if (root !== this.#lines[0]) {
      this.#lines = [root];
      this.#cursor = this.#scroller.scrollTop = 0;
      this.#open(0, root.value * OPEN_SHARE);
    }
    this.#draw();
  }

  /** @param {number} index */
  #isOpen(index) {
    return this.#lines[index + 1]?.parent === this.#lines[index];
  }

  /**
   * Shows a row's children, and theirs in turn where they are larger than `openAbove`.
   * @param {number} index
   * @param {number} openAbove
   */
  #open(index, openAbove) {
    const lines = this.#lines.slice(0, index);
    for (let pending = [this.#lines[index]], branch; (branch = pending.pop()); ) {
      if (lines.push(branch) > index + 1 && branch.value <= openAbove) continue;
      for (const child of [...branch.children].sort((a, b) => b.value - a.value).reverse()) pending.push(child);
    }
    this.#lines = lines.concat(this.#lines.slice(index + 1));
  }

  /** @param {number} index */
  #toggle(index) {
    const { depth, value } = this.#lines[index];
    if (!this.#isOpen(index)) {
      this.#open(index, value / 2);
    } else {
      let end = index + 1;
      while (this.#lines[end]?.depth > depth) end++;
      this.#lines.splice(index + 1, end - index - 1);
    }
    return index;
  }

  /**
   * Gives the row to go to, if the key means anything here.
   * @param {string} key
   */
  #press(key) {
    const at = this.#cursor;
    const page = Math.floor(this.#scroller.clientHeight / LINE_HEIGHT) - 2;
    if (key === 'Enter' || key === ' ' || key === (this.#isOpen(at) ? 'ArrowLeft' : 'ArrowRight')) return this.#toggle(at);
    if (key === 'ArrowLeft') return this.#lines.indexOf(this.current.parent ?? this.current);
    /** @type {Record<string, number | undefined>} */
    const rows = { ArrowUp: at - 1, ArrowDown: at + 1, ArrowRight: at + 1, PageUp: at - page, PageDown: at + page, Home: 0, End: Infinity };
    return rows[key];
  }

  /** @param {number} index */
  #moveTo(index) {
    this.#cursor = Math.max(Math.min(index, this.#lines.length - 1), 0);
    const top = this.#cursor * LINE_HEIGHT;
    const { scrollTop, clientHeight } = this.#scroller;
    // The heading covers one row.
    this.#scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + 2 * LINE_HEIGHT - clientHeight));
    this.#draw();
    this.#onPoint(this.current);
  }

  /**
   * @param {number} index
   * @param {number} indent In pixels.
   */
  #row(index, indent) {
    const branch = this.#lines[index];
    const { slice } = branch;
    const label = element('div', { className: this.#matches[branch.name] ? 'branch match' : 'branch' }, nameLabel(branch.text));
    label.style.marginLeft = `${indent}px`;
    const row = element(
      'tr',
      { id: `line-${index}`, ariaLevel: `${branch.depth + 1}`, ariaSelected: `${index === this.#cursor}` },
      ...[branch.value, branch.self].map((amount) => shareCell(amount, slice)),
      ...changeCells(branch.value - branch.before, slice),
      element('td', { className: 'number depth' }, `${branch.depth}`),
      element('td', {}, label),
    );
    if (branch.children.length) row.ariaExpanded = `${this.#isOpen(index)}`;
    // Dragging over a name selects it for copying.
    row.onclick = () => getSelection()?.type === 'Range' || this.#moveTo(this.#toggle(index));
    return row;
  }

  #draw() {
    const { scrollTop, clientHeight, clientWidth } = this.#scroller;
    const first = Math.min(Math.floor(scrollTop / LINE_HEIGHT), this.#lines.length - 1);
    const inSight = this.#lines.slice(first, first + Math.ceil(clientHeight / LINE_HEIGHT) + 1);
    // Only the depths in sight take room, so that no name is pushed off the screen.
    const depths = [...new Set(inSight.map(({ depth }) => depth))].sort((a, b) => a - b);
    const step = Math.min(INDENT_PIXELS, (clientWidth * MOST_INDENT) / depths.length);
    const headings = [
      ...['Total', 'Self'].map((title) => element('th', { className: 'number' }, title)),
      ...changeHeadings(this.#lines[0].slice),
      element('th', { className: 'number depth' }, 'Depth'),
      element('th', {}, 'Method'),
    ];
    const rows = inSight.map(({ depth }, offset) => this.#row(first + offset, depths.indexOf(depth) * step));
    const extent = element('div', {}, element('table', { className: 'fixed' }, element('tr', {}, ...headings), ...rows));
    extent.style.height = `${(this.#lines.length + 1) * LINE_HEIGHT}px`;
    extent.style.paddingTop = `${first * LINE_HEIGHT}px`;
    this.#scroller.replaceChildren(extent);
    this.#scroller.setAttribute('aria-activedescendant', `line-${this.#cursor}`);
  }
}
