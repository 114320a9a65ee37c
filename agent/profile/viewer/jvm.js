// The JVM's pauses, safepoints and heap use, in a strip under the timeline's samples.

import { byId, element, formatAmount, freshContext, themeColour } from './display.js';

/**
 * Each list has four numbers for each bucket in which something is known, and the first is the bucket.
 * @typedef {object} JvmData
 * @property {number[]} pauses Then how many began in it, the nanoseconds of it that they took, and the longest.
 * @property {number[]} safepoints Likewise. They include the pauses.
 * @property {number[]} heap Then the bytes committed, and the fewest and the most in use.
 */

/** @param {number[]} numbers */
const inFours = (numbers) => Array.from({ length: numbers.length / 4 }, (_, i) => numbers.slice(4 * i, 4 * i + 4));

export class JvmStrip {
  #canvas = /** @type {HTMLCanvasElement} */ (byId('jvm'));
  #buckets;
  #bucketNs;
  #pauses;
  #safepoints;
  #heap;

  /** @param {import('./data.js').Data} data */
  constructor({ jvm, buckets, durationNs }) {
    this.#buckets = buckets;
    this.#bucketNs = durationNs / buckets;
    this.#pauses = inFours(jvm?.pauses ?? []);
    this.#safepoints = inFours(jvm?.safepoints ?? []);
    this.#heap = inFours(jvm?.heap ?? []);
    this.#canvas.hidden = byId('jvm-totals').hidden = !jvm;
  }

  /**
   * @param {number} from The first bucket; zero for all.
   * @param {number} to
   */
  paint(from, to) {
    if (this.#canvas.hidden) return;
    /** @type {(row: number[]) => boolean} */
    const selected = ([bucket]) => !from || (bucket >= from && bucket <= to);
    const context = freshContext(this.#canvas);
    this.#paintHeap(context);
    this.#paintStops(context, selected);
    this.#describe(selected);
  }

  /**
   * A band from the fewest bytes in use to the most.
   * @param {CanvasRenderingContext2D} context
   */
  #paintHeap(context) {
    const { clientWidth, clientHeight } = this.#canvas;
    const scale = (clientHeight - 3) / Math.max(...this.#heap.map(([, , , most]) => most));
    /** @type {(bucket: number, bytes: number) => void} */
    const lineTo = (bucket, bytes) => context.lineTo(((bucket - 0.5) * clientWidth) / this.#buckets, clientHeight - 1 - bytes * scale);
    context.beginPath();
    for (const [bucket, , , most] of this.#heap) lineTo(bucket, most);
    for (const [bucket, , least] of [...this.#heap].reverse()) lineTo(bucket, least);
    context.fillStyle = context.strokeStyle = themeColour('--heap');
    context.stroke();
    context.globalAlpha = 0.25;
    context.fill();
  }

  /**
   * The scale is that of the tallest bar, unless the JVM was hardly ever stopped.
   * @param {CanvasRenderingContext2D} context
   * @param {(row: number[]) => boolean} selected
   */
  #paintStops(context, selected) {
    const { clientWidth, clientHeight } = this.#canvas;
    const width = clientWidth / this.#buckets;
    const tallest = Math.max(this.#bucketNs / 20, ...[...this.#safepoints, ...this.#pauses].map(([, , ns]) => ns));
    for (const [rows, colourName] of /** @type {const} */ ([[this.#safepoints, '--faint'], [this.#pauses, '--pause']])) {
      context.fillStyle = themeColour(colourName);
      for (const row of rows) {
        context.globalAlpha = selected(row) ? 1 : 0.3;
        context.fillRect((row[0] - 1) * width, clientHeight, Math.max(width - 1, 1), -Math.max((row[2] / tallest) * clientHeight, 2));
      }
    }
  }

  /** @param {(row: number[]) => boolean} selected */
  #describe(selected) {
    /** @type {(rows: number[][], column: number) => number} */
    const sum = (rows, column) => rows.reduce((total, row) => total + row[column], 0);
    /** @type {(rows: number[][], column: number) => number} */
    const most = (rows, column) => Math.max(...rows.map((row) => row[column]));
    const parts = [];
    for (const [all, className, title] of /** @type {const} */ ([[this.#pauses, 'pauses', 'GC pauses'], [this.#safepoints, 'safepoints', 'Safepoints']])) {
      const rows = all.filter(selected);
      const times = rows.length ? ` in ${formatAmount(sum(rows, 2), 'ns')}, longest ${formatAmount(most(rows, 3), 'ns')}` : '';
      if (all.length) parts.push(element('span', { className }, `${title}: ${formatAmount(sum(rows, 1), '')}${times}`));
    }
    const heap = this.#heap.filter(selected);
    if (heap.length) {
      const range = `${formatAmount(Math.min(...heap.map(([, , least]) => least)), 'bytes')} to ${formatAmount(most(heap, 3), 'bytes')}`;
      const committed = most(heap, 1) ? ` of ${formatAmount(most(heap, 1), 'bytes')}` : '';
      parts.push(element('span', { className: 'heap' }, `Heap: ${range}${committed}`));
    }
    byId('jvm-totals').replaceChildren(...parts);
  }
}
