// The profile that writers/html.cc writes, and the sums that the views draw. No DOM here.

/**
 * @typedef {object} EventData
 * @property {string} name
 * @property {string} unit Of weights, as in schema/metrics.h, or "" if there are only counts.
 * @property {boolean} timer Each sample stands for one interval, so that counts mean as much as weights.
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
 * @property {number} inverted
 * @property {string[]} quality
 * @property {string[]} warnings
 * @property {EventData[]} events
 * @property {import('./spans.js').SpanData} [spans]
 * @property {boolean} [onlySlow] The samples were selected by the length of their spans.
 * @property {string[]} names
 * @property {string[]} threads
 * @property {string[][]} labelSets Each label is key=value.
 * @property {number[]} frames Two numbers each: name, kind.
 * @property {number[]} nodes Two numbers each: how far back the parent is, frame. Node zero is the root.
 */

/**
 * @typedef {object} Filter
 * @property {EventData} event
 * @property {boolean} weighted
 * @property {number} thread Zero for all.
 * @property {boolean[]} labelSets Those that pass; empty for all.
 * @property {number} from The first bucket; zero for all.
 * @property {number} to The last bucket.
 */

/**
 * @typedef {object} MethodRow
 * @property {number} name
 * @property {number} self
 * @property {number} total
 * @property {number} change Of self, against the baseline.
 * @property {Map<number, number>} lines Self, by line.
 */

/** @typedef {Record<'node' | 'thread' | 'labelSet' | 'line' | 'bucket' | 'value', number>} Row */

const CLASS_KIND = 8;

/** The prefix tree of all stacks. A parent's index is lower than its children's. */
export class Stacks {
  /** @param {Data} data */
  constructor(data) {
    this.names = data.names;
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
 * @param {number[]} rows
 * @param {Filter} filter
 * @param {(row: Row) => void} visit
 */
export function forEachRow(rows, filter, visit) {
  for (let i = 0; i < rows.length; i += 7) {
    const value = rows[i + (filter.weighted ? 6 : 5)];
    const row = { node: rows[i], thread: rows[i + 1], labelSet: rows[i + 2], line: rows[i + 3], bucket: rows[i + 4], value };
    if (filter.thread && row.thread !== filter.thread) continue;
    if (filter.labelSets.length && !filter.labelSets[row.labelSet]) continue;
    if (filter.from && (row.bucket < filter.from || row.bucket > filter.to)) continue;
    visit(row);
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
    this.compared = baselineRows !== undefined;
    this.now = new Sums(stacks, rows, filter, scale ?? 1);
    this.before = baselineRows ? new Sums(stacks, baselineRows, filter, baselineScale ?? 1) : this.now;
    this.whole = this.now.total[0];
  }

  /**
   * The amount in stacks that have a matching frame, each stack counted once.
   * @param {boolean[]} matches By name.
   */
  matched(matches) {
    const { size, parent, name } = this.stacks;
    const covered = new Uint8Array(size);
    let sum = 0;
    for (let node = 1; node < size; node++) {
      covered[node] = covered[parent[node]] || Number(matches[name[node]]);
      if (covered[node]) sum += this.now.self[node];
    }
    return sum;
  }

  /** An allocated or locked class has a row of its own, and its amount is also the self of its site. */
  methods() {
    const { parent, name, kind, firstChild, nextSibling, names } = this.stacks;
    /** @type {MethodRow[]} */
    const rows = names.map((_, index) => ({ name: index, self: 0, total: 0, change: 0, lines: new Map() }));
    const onPath = new Uint32Array(names.length);
    // A negative entry marks leaving that node. Stacks can be deeper than JavaScript's own.
    for (let pending = [0], node; (node = pending.pop()) !== undefined; ) {
      if (node < 0) {
        onPath[name[-node]]--;
        continue;
      }
      if (node > 0) {
        if (onPath[name[node]]++ === 0) rows[name[node]].total += this.now.total[node];
        for (const owner of kind[node] === CLASS_KIND ? [node, parent[node]] : [node]) {
          rows[name[owner]].self += this.now.self[node];
          rows[name[owner]].change += this.now.self[node] - this.before.self[node];
        }
        pending.push(-node);
      }
      for (let child = firstChild[node]; child; child = nextSibling[child]) {
        if (this.now.total[child] || this.before.total[child]) pending.push(child);
      }
    }
    forEachRow(this.filter.event.rows, this.filter, ({ value, node, line }) => {
      const { lines } = rows[name[kind[node] === CLASS_KIND ? parent[node] : node]];
      if (line) lines.set(line, (lines.get(line) ?? 0) + value * (this.filter.event.scale ?? 1));
    });
    return rows.filter((row) => row.total || row.change);
  }
}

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

  get self() {
    const rest = this.children.reduce((left, child) => left - child.value, this.value);
    return Math.max(rest, 0);
  }

  /** In the order of their names. */
  get children() {
    return (this.#children ??= this.#findChildren());
  }

  #findChildren() {
    const { stacks, now, before } = this.slice;
    /** @type {Map<number, Branch>} */
    const byName = new Map();
    /** @type {(node: number, leaf: number) => void} */
    const add = (node, leaf) => {
      const value = leaf ? now.self[leaf] : now.total[node];
      const earlier = leaf ? before.self[leaf] : before.total[node];
      if (!node || !(value || earlier)) return;
      let child = byName.get(stacks.name[node]);
      if (!child) byName.set(stacks.name[node], (child = new Branch(this.slice, this.reversed, this, stacks.name[node])));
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
