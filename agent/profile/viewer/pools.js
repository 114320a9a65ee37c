// Threads whose names differ only in their last number are a pool. No DOM here.

import { THREAD_KIND } from './data.js';

/** As a choice of threads: all of them, with the frames of each pool's merged. */
export const BY_POOL = 'pools';

/**
 * A pattern that --thread takes too, such as [pool-1-thread-*]. The 2 in "C2 Compiler" numbers nothing.
 * @param {string} thread Such as [pool-1-thread-3 tid=7].
 */
const patternOf = (thread) => `[${thread.replace(/^\[| ?tid=\d+\]$|\]$/g, '').replace(/\b\d+(?=\D*$)|\d+$/, '*') || 'unnamed'}]`;

export class Pools {
  #threads;
  #stacks;
  /** @type {Uint32Array | undefined} */
  #pooledNames;

  /**
   * @param {string[]} threads
   * @param {import('./data.js').Stacks} stacks
   */
  constructor(threads, stacks) {
    this.#threads = threads;
    this.#stacks = stacks;
    const patterns = threads.map((thread) => thread && patternOf(thread));
    /** @type {Map<string, number>} */
    const sizes = new Map();
    for (const pattern of patterns) sizes.set(pattern, (sizes.get(pattern) ?? 0) + 1);
    /** By thread; empty for one that is alone. */
    this.poolOf = patterns.map((pattern) => (sizes.get(pattern) === 1 ? '' : pattern));
    this.canMerge = this.poolOf.some(Boolean) && stacks.kind.includes(THREAD_KIND);
    if (this.canMerge) this.#namePools();
  }

  #namePools() {
    const { names, name, kind } = this.#stacks;
    const ids = new Map([...new Set(this.poolOf)].map((pool) => [pool, pool && names.push(pool) - 1]));
    const idOfThread = new Map(this.#threads.map((thread, index) => [thread, ids.get(this.poolOf[index])]));
    this.#pooledNames = name.map((own, node) => (kind[node] === THREAD_KIND && idOfThread.get(names[own])) || own);
  }

  /**
   * @param {string} choice A thread's number, a pool's pattern, BY_POOL or nothing.
   * @returns {Pick<import('./data.js').Filter, 'threads' | 'pooledNames'>}
   */
  filterFor(choice) {
    if (!choice || choice === BY_POOL) return { threads: [], pooledNames: choice ? this.#pooledNames : undefined };
    return { threads: this.poolOf.map((pool, thread) => pool === choice || `${thread}` === choice) };
  }

  /** @param {string} choice */
  titleOf(choice) {
    return this.#threads[Number(choice)] ?? choice;
  }
}
