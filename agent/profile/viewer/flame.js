// The flame graph. The canvas is only as large as the window; deep graphs scroll under it.

import { KINDS, MATCH_HUE, byId, changeColour, colour, freshContext, shorten, themeColour } from './display.js';

/** @typedef {import('./branch.js').Branch} Box */
/** @typedef {{branch: Box, x: number, width: number}} Placed */

/**
 * @typedef {object} FlameOptions
 * @property {Box} zoom The branch that fills the width.
 * @property {boolean} rootOnTop
 * @property {number} minwidth Percent of the zoomed branch.
 * @property {boolean[]} matches By name.
 */

const ROW_HEIGHT = 18;
const NARROWEST_PIXELS = 0.5;
const CHARACTER_PIXELS = 6.7;

export class FlameGraph {
  #scroller = byId('flame');
  #canvas = /** @type {HTMLCanvasElement} */ (byId('flame-canvas'));
  /** @type {Placed[][]} By depth. */
  #rows = [];
  /** @type {FlameOptions | undefined} */
  #options;
  /** @type {Box | undefined} Under the pointer, or reached with the keyboard. */
  #cursor;
  #height = 0;
  #onPoint;

  /**
   * @param {(branch: Box) => void} onZoom
   * @param {(branch: Box) => void} onPoint
   */
  constructor(onZoom, onPoint) {
    this.#onPoint = onPoint;
    this.#scroller.onscroll = () => this.#paint();
    this.#canvas.onmousemove = (event) => this.#point(this.#branchAt(event));
    this.#canvas.onmouseleave = () => this.#point(undefined);
    this.#canvas.onclick = (event) => {
      const branch = this.#branchAt(event);
      if (branch) onZoom(branch);
    };
    this.#scroller.onkeydown = (event) => {
      const from = this.current;
      if (from && event.key === 'Enter') onZoom(from);
      if (!from || !event.key.startsWith('Arrow') || event.altKey || event.metaKey) return;
      event.preventDefault();
      const next = this.#neighbour(from, event.key) ?? from;
      this.#point(next);
      this.#reveal(next);
    };
  }

  /** The frame that the status line describes. */
  get current() {
    return this.#cursor ?? this.#options?.zoom;
  }

  /** @param {FlameOptions} options */
  show(options) {
    const moved = options.zoom !== this.#options?.zoom || options.rootOnTop !== this.#options.rootOnTop;
    if (options.zoom !== this.#options?.zoom) this.#cursor = undefined;
    this.#options = options;
    this.#canvas.style.height = `${this.#scroller.clientHeight}px`;
    this.#place(options);
    this.#height = Math.max(this.#rows.length * ROW_HEIGHT, this.#scroller.clientHeight);
    byId('flame-extent').style.height = `${this.#height}px`;
    if (moved) {
      // A few callers stay in sight, and the rest of the window goes to the callees.
      const top = this.#top(Math.max(options.zoom.depth - 3, 0));
      this.#scroller.scrollTop = options.rootOnTop ? top : top + ROW_HEIGHT - this.#scroller.clientHeight;
    }
    this.#paint();
  }

  /** @param {FlameOptions} options */
  #place({ zoom, minwidth }) {
    const full = this.#canvas.clientWidth;
    const narrowest = Math.max(NARROWEST_PIXELS, (full * minwidth) / 100);
    this.#rows = [];
    for (let branch = zoom.parent; branch; branch = branch.parent) {
      this.#rows[branch.depth] = [{ branch, x: 0, width: full }];
    }
    for (let row = [{ branch: zoom, x: 0, width: full }]; row.length; ) {
      this.#rows[row[0].branch.depth] = row;
      const next = [];
      for (const placed of row) {
        let x = placed.x;
        for (const branch of placed.branch.children) {
          const width = (full * branch.value) / zoom.value;
          if (width >= narrowest) next.push({ branch, x, width });
          x += width;
        }
      }
      row = next;
    }
  }

  /** @param {number} depth */
  #top(depth) {
    return this.#options?.rootOnTop ? depth * ROW_HEIGHT : this.#height - (depth + 1) * ROW_HEIGHT;
  }

  /** @param {Box} branch */
  #fill(branch) {
    if (this.#options?.matches[branch.name] && branch.parent) return colour(MATCH_HUE, 0.5, 1.3);
    if (branch.slice.compared) return changeColour(branch.before, branch.value);
    const main = branch.kinds.indexOf(branch.kinds.reduce((a, b) => Math.max(a, b), 0));
    return colour(KINDS[main]?.hue ?? -1, (branch.name * 0.618) % 1);
  }

  #paint() {
    const context = freshContext(this.#canvas);
    const ink = themeColour('--text');
    context.font = '11px ui-monospace, monospace';
    context.strokeStyle = ink;
    this.#rows.forEach((row, depth) => {
      const y = this.#top(depth) - this.#scroller.scrollTop;
      if (y < -ROW_HEIGHT || y > this.#canvas.clientHeight) return;
      context.globalAlpha = depth < (this.#options?.zoom.depth ?? 0) ? 0.55 : 1;
      for (const { branch, x, width } of row) {
        context.fillStyle = this.#fill(branch);
        context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
        if (branch === this.#cursor) context.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW_HEIGHT - 2);
        const room = Math.floor((width - 6) / CHARACTER_PIXELS);
        context.fillStyle = ink;
        if (room >= 3) context.fillText(shorten(branch.text, room), x + 3, y + 12.5, width - 6);
      }
    });
  }

  /** @param {MouseEvent} event */
  #branchAt({ offsetX, offsetY }) {
    const y = offsetY + this.#scroller.scrollTop;
    const depth = Math.floor((this.#options?.rootOnTop ? y : this.#height - y) / ROW_HEIGHT);
    return this.#rows[depth]?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.branch;
  }

  /**
   * @param {Box} from
   * @param {string} key
   */
  #neighbour(from, key) {
    const branches = (/** @type {number} */ depth) => (this.#rows[depth] ?? []).map((placed) => placed.branch);
    if (key === 'ArrowLeft' || key === 'ArrowRight') {
      const row = branches(from.depth);
      return row[row.indexOf(from) + (key === 'ArrowLeft' ? -1 : 1)];
    }
    if ((key === 'ArrowUp') === this.#options?.rootOnTop) return from.parent;
    const children = branches(from.depth + 1).filter((branch) => branch.parent === from);
    return children.sort((a, b) => b.value - a.value)[0];
  }

  /** @param {Box} branch */
  #reveal(branch) {
    const top = this.#top(branch.depth);
    const { scrollTop, clientHeight } = this.#scroller;
    this.#scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
  }

  /** @param {Box | undefined} branch */
  #point(branch) {
    if (branch === this.#cursor || !this.#options) return;
    this.#cursor = branch;
    this.#canvas.style.cursor = branch ? 'pointer' : '';
    this.#canvas.title = branch?.text ?? '';
    this.#onPoint(branch ?? this.#options.zoom);
    this.#paint();
  }
}
