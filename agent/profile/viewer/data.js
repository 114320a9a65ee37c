// The profile that writers/html.cc writes, and the sums that the views draw. No DOM here.

/**
 * Each list of rows may have a second one, such as rowsDetails, with four more numbers for each row: how many
 * frames are above the one that is charged, the line in that one, and in hundredths of a bucket how far into its
 * bucket the row starts and how long it lasts. Without it, the top frame is charged and nothing lasts.
 * @typedef {object} EventData
 * @property {string} name
 * @property {string} unit Of weights, as in schema/metrics.h, or "" if there are only counts.
 * @property {boolean} timer Each sample stands for one interval, so that counts mean as much as weights.
 * @property {string} classTitle What the extra leaf of a stack is.
 * @property {string} whyEmpty
 * @property {number[]} rows Seven numbers each: node, thread, label set, line, time bucket, count, weight.
 * @property {number[]} [baselineRows] The earlier profile of a comparison.
 * @property {number} [baselineScale]
 * @property {number} [scale] Of the rows.
 * @property {number[]} [slowRows] Those in slow spans, unless all are.
 * @property {number[]} [typicalRows] Those in the other spans.
 * @property {number[]} [spanRows] In place of the bucket they have their span's place among the slowest, from one.
 */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {string} subject
 * @property {string} profiler
 * @property {string} event The one to show first.
 * @property {number} minwidth Percent.
 * @property {number} startMs
 * @property {number} durationNs
 * @property {number} buckets They count from one; bucket zero is for samples with no time.
 * @property {number} total
 * @property {number} reverse
 * @property {number} tree
 * @property {number} inverted
 * @property {string[]} quality
 * @property {string[]} warnings
 * @property {EventData[]} events
 * @property {import('./spans.js').SpanData} [spans]
 * @property {import('./jvm.js').JvmData} [jvm]
 * @property {boolean} [onlySlow] The samples were selected by the length of their spans.
 * @property {string[]} names
 * @property {number[]} stableNames Two numbers each: the name of a hidden class or its method, and that without the address.
 * @property {string[]} threads
 * @property {string[][]} labelSets Each label is key=value.
 * @property {number[]} frames Two numbers each: name, kind.
 * @property {number[]} nodes Two numbers each: how far back the parent is, frame. Node zero is the root.
 */

/**
 * @typedef {object} Filter
 * @property {EventData} event
 * @property {boolean} weighted
 * @property {boolean[]} threads Those that pass; empty for all.
 * @property {Uint32Array} [pooledNames] By node, if threads' frames are to be merged by pool.
 * @property {boolean[]} labelSets Those that pass; empty for all.
 * @property {number} from The first bucket; zero for all.
 * @property {number} to The last bucket.
 */

/**
 * @typedef {object} Row
 * @property {number} node
 * @property {number} site The node whose self it is, as in the summary. Zero for a span.
 * @property {number} line In the site.
 * @property {number} thread
 * @property {number} labelSet
 * @property {number} start In buckets, so that the first is from 1 to 2. Zero if unknown.
 * @property {number} length In buckets. Zero if all of it is in the one where it starts.
 * @property {number} value
 */

export const CLASS_KIND = 8;
export const THREAD_KIND = 9;
/** How many numbers a row has once it is joined with its details. */
export const ROW_SIZE = 9;
export const ROW_START = 4;
const ROW_LISTS = /** @type {const} */ (['rows', 'baselineRows', 'slowRows', 'typicalRows', 'spanRows']);

/** The prefix tree of all stacks. A parent's index is lower than its children's. */
export class Stacks {
  /** @param {Data} data */
  constructor(data) {
    this.names = data.names;
    /** By name: the name under which tables list it. */
    this.listedAs = Uint32Array.from(data.names.keys());
    for (let i = 0; i < data.stableNames.length; i += 2) this.listedAs[data.stableNames[i]] = data.stableNames[i + 1];
    this.size = data.nodes.length / 2;
    this.parent = new Uint32Array(this.size);
    this.name = new Uint32Array(this.size);
    this.kind = new Uint8Array(this.size);
    this.firstChild = new Uint32Array(this.size);
    this.nextSibling = new Uint32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      const parent = node - data.nodes[2 * node];
      const frame = data.nodes[2 * node + 1];
      this.parent[node] = parent;
      this.name[node] = data.frames[2 * frame];
      this.kind[node] = data.frames[2 * frame + 1];
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
  }
}

/**
 * Joins each of an event's lists of rows with its details, into the form that forEachRow reads.
 * @param {EventData} event
 * @param {Stacks} stacks
 */
export function joinDetails(event, { parent, kind }) {
  for (const list of ROW_LISTS) {
    const rows = event[list];
    if (!rows) continue;
    /** @type {number[] | undefined} */
    const details = Reflect.get(event, `${list}Details`);
    const joined = [];
    for (let row = 0; 7 * row < rows.length; row++) {
      const [node, thread, labelSet, topLine, bucket, count, weight] = rows.slice(7 * row, 7 * row + 7);
      const [above, line, offset, length] = details?.slice(4 * row, 4 * row + 4) ?? [0, topLine, 0, 0];
      let site = kind[node] === CLASS_KIND ? parent[node] : node;
      for (let step = 0; step < above; step++) site = parent[site];
      if (kind[site] === THREAD_KIND) site = 0;
      joined.push(node, thread, labelSet, line, bucket + offset / 100, count, weight, site, length / 100);
    }
    event[list] = joined;
  }
}

/**
 * Whether all samples weigh the same, so that counts give the same shares as the summary has.
 * @param {EventData} event
 */
export function weighsEvenly({ timer, rows, baselineRows }) {
  const each = rows[6] / rows[5];
  const isEven = (/** @type {number[]} */ list) =>
    list.every((count, i) => i % ROW_SIZE !== 5 || Math.abs(list[i + 1] / count - each) <= each / 1000);
  return timer && isEven(rows) && isEven(baselineRows ?? []);
}

/**
 * The share of a row that lies in some buckets.
 * @param {Row} row
 * @param {number} from
 * @param {number} to
 */
export function shareWithin({ start, length }, from, to) {
  if (!length) return Number(start >= from && start < to + 1);
  const overlap = Math.min(start + length, to + 1) - Math.max(start, from);
  return overlap < 0.005 ? 0 : overlap / length;
}

/**
 * A period gets its part of what lasts beyond it, but a wait still counts as one.
 * @param {number[]} rows
 * @param {Filter} filter
 * @param {(row: Row) => void} visit
 */
export function forEachRow(rows, { event, weighted, threads, labelSets, from, to }, visit) {
  for (let i = 0; i < rows.length; i += ROW_SIZE) {
    const row = {
      node: rows[i],
      thread: rows[i + 1],
      labelSet: rows[i + 2],
      line: rows[i + 3],
      start: rows[i + ROW_START],
      value: rows[i + (weighted ? 6 : 5)],
      site: rows[i + 7],
      length: rows[i + 8],
    };
    if (threads.length && !threads[row.thread]) continue;
    if (labelSets.length && !labelSets[row.labelSet]) continue;
    const share = from ? shareWithin(row, from, to) : 1;
    if (weighted || event.timer) row.value *= share;
    if (share) visit(row);
  }
}

/** How much of a set of rows ends at each node, and how much passes through it. */
class Sums {
  /**
   * @param {Stacks} stacks
   * @param {number[]} rows
   * @param {Filter} filter
   * @param {number} scale
   */
  constructor(stacks, rows, filter, scale) {
    this.self = new Float64Array(stacks.size);
    forEachRow(rows, filter, ({ value, node }) => (this.self[node] += value * scale));
    this.total = this.self.slice();
    for (let node = stacks.size - 1; node > 0; node--) this.total[stacks.parent[node]] += this.total[node];
  }
}

/** The samples that pass a filter. */
export class Slice {
  /**
   * @param {Stacks} stacks
   * @param {Filter} filter
   */
  constructor(stacks, filter) {
    const { rows, scale, baselineRows, baselineScale } = filter.event;
    this.stacks = stacks;
    this.filter = filter;
    this.unit = filter.weighted ? filter.event.unit : '';
    this.shownName = filter.pooledNames ?? stacks.name;
    this.compared = baselineRows !== undefined;
    this.now = new Sums(stacks, rows, filter, scale ?? 1);
    this.before = baselineRows ? new Sums(stacks, baselineRows, filter, baselineScale ?? 1) : this.now;
    this.whole = this.now.total[0];
    /** @type {boolean[]} Whether there are frames of each kind. */
    this.kinds = [];
    for (let node = 1; node < stacks.size; node++) if (this.now.total[node]) this.kinds[stacks.kind[node]] = true;
  }

  /**
   * The amount in stacks that have a matching frame, each stack counted once.
   * @param {boolean[]} matches By name.
   */
  matched(matches) {
    const { size, parent } = this.stacks;
    const covered = new Uint8Array(size);
    let sum = 0;
    for (let node = 1; node < size; node++) {
      covered[node] = covered[parent[node]] || Number(matches[this.shownName[node]] ?? false);
      if (covered[node]) sum += this.now.self[node];
    }
    return sum;
  }
}
