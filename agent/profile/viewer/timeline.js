// Samples over time. Dragging or the arrow keys select a period, and a click selects all again.

import { forEachRow, shareWithin } from './data.js';
import { byId, element, formatShare, freshContext, themeColour } from './display.js';
import { JvmStrip } from './jvm.js';

const SECOND = 1e9;
const LEAST_TICK_PIXELS = 80;
// In seconds. Beyond the last, ticks are whole days apart.
const TICK_STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60))
  .concat([1, 2, 3, 6, 12].map((hours) => hours * 3600));
const DAY_SECONDS = 86400;
// The first period that a key selects.
const KEY_BUCKETS = 10;

/** @param {number} seconds Since the start of the recording. */
function formatElapsed(seconds) {
  if (seconds < 59.995) return `${Number(seconds.toFixed(seconds < 1 ? 4 : 2))} s`;
  const whole = Math.round(seconds);
  const parts = { d: whole / DAY_SECONDS, h: (whole / 3600) % 24, min: (whole / 60) % 60, s: whole % 60 };
  return Object.entries(parts).flatMap(([unit, count]) => (count >= 1 ? `${Math.floor(count)} ${unit}` : [])).join(' ');
}

export class Timeline {
  #canvas = /** @type {HTMLCanvasElement} */ (byId('timeline'));
  #data;
  #amounts;
  #jvm;
  #from = 0;
  #to = 0;

  /**
   * @param {import('./data.js').Data} data
   * @param {(from: number, to: number, byKey?: boolean) => void} onSelect
   */
  constructor(data, onSelect) {
    const { buckets } = (this.#data = data);
    this.#amounts = new Float64Array(buckets + 1);
    this.#jvm = new JvmStrip(data);
    let anchor = 0;
    /** @param {PointerEvent} event */
    const bucketAt = (event) =>
      Math.min(Math.max(Math.ceil((event.offsetX / this.#canvas.clientWidth) * buckets), 1), buckets);
    /** @type {(event: PointerEvent) => [number, number]} */
    const dragged = (event) => [Math.min(anchor, bucketAt(event)), Math.max(anchor, bucketAt(event))];
    this.#canvas.onpointerdown = byId('jvm').onpointerdown = (event) => {
      anchor = bucketAt(event);
      if (event.isTrusted) this.#canvas.setPointerCapture(event.pointerId);
    };
    this.#canvas.onpointermove = (event) => anchor && this.#paint(...dragged(event));
    this.#canvas.onpointerup = (event) => {
      if (!anchor) return;
      const [from, to] = dragged(event);
      anchor = 0;
      if (from === to) onSelect(0, 0);
      else onSelect(from, to);
    };
    this.#canvas.onkeydown = (event) => {
      const period = event.altKey || event.metaKey ? undefined : this.#periodAfter(event);
      if (!period) return;
      event.preventDefault();
      onSelect(...period, true);
    };
  }

  /** @param {import('./data.js').Filter} filter */
  sum(filter) {
    this.#amounts.fill(0);
    forEachRow(filter.event.rows, { ...filter, from: 0 }, (row) => {
      const last = Math.min(row.start + row.length, this.#data.buckets);
      for (let bucket = Math.floor(row.start); bucket <= last; bucket++) {
        this.#amounts[bucket] += row.value * shareWithin(row, bucket, bucket);
      }
    });
    [this.#from, this.#to] = [filter.from, filter.to];
  }

  /**
   * Hides itself if no sample has a time.
   * @param {boolean} wanted
   */
  show(wanted) {
    byId('timeline-row').hidden = !wanted || !this.#amounts.subarray(1).some(Boolean);
    this.#paint(this.#from, this.#to);
    this.#drawAxis();
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  describe(from, to) {
    return `${formatElapsed(this.#secondsAt(from - 1))} to ${formatElapsed(this.#secondsAt(to))}`;
  }

  /** @param {number} buckets */
  #secondsAt(buckets) {
    return (this.#data.durationNs * buckets) / this.#data.buckets / SECOND;
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {[number, number] | undefined}
   */
  #periodAfter({ key, shiftKey }) {
    const { buckets } = this.#data;
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -buckets, End: buckets }[key];
    if (!step) return undefined;
    if (!this.#from) return key === 'ArrowRight' || key === 'Home' ? [1, KEY_BUCKETS] : [buckets - KEY_BUCKETS + 1, buckets];
    if (shiftKey) return [this.#from, Math.min(Math.max(this.#to + step, this.#from), buckets)];
    const length = this.#to - this.#from + 1;
    const from = Math.max(Math.min(this.#from + step * length, buckets - length + 1), 1);
    return [from, from + length - 1];
  }

  #drawAxis() {
    const seconds = this.#secondsAt(this.#data.buckets);
    const least = (seconds * LEAST_TICK_PIXELS) / this.#canvas.clientWidth;
    const step = TICK_STEPS.find((candidate) => candidate >= least) ?? Math.ceil(least / DAY_SECONDS) * DAY_SECONDS;
    const ticks = [];
    for (let at = 0; at + least / 2 < seconds; at += step) {
      ticks.push(element('span', {}, formatElapsed(at)));
      ticks[ticks.length - 1].style.left = formatShare(at, seconds);
    }
    byId('axis').replaceChildren(...ticks);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #paint(from, to) {
    const { startMs } = this.#data;
    const clock = from && startMs ? `, from ${new Date(startMs + 1000 * this.#secondsAt(from - 1)).toLocaleTimeString()}` : '';
    const period = from ? this.describe(from, to) + clock : 'Drag to select a period';
    byId('period').textContent = period + (this.#amounts[0] ? '; some samples have no time' : '');
    this.#jvm.paint(from, to);
    const context = freshContext(this.#canvas);
    const timed = this.#amounts.subarray(1);
    const { clientWidth, clientHeight } = this.#canvas;
    const width = clientWidth / timed.length;
    const scale = (clientHeight - 2) / Math.max(...timed);
    context.fillStyle = themeColour('--accent');
    timed.forEach((amount, index) => {
      context.globalAlpha = !from || (index + 1 >= from && index + 1 <= to) ? 0.8 : 0.25;
      context.fillRect(index * width, clientHeight, Math.max(width - 1, 1), -Math.max(amount * scale, Math.sign(amount)));
    });
    context.globalAlpha = 1;
    context.strokeStyle = themeColour('--text');
    if (from) context.strokeRect((from - 1) * width + 0.5, 0.5, (to - from + 1) * width - 1, clientHeight - 1);
  }
}
