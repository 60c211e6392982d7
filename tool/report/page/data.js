'use strict';

// What page.cpp writes: the members of docs/dump-format.md, where what is absent is -1 or ''.
/**
 * @typedef {'live' | 'retiring' | 'lingering' | 'padding' | 'spare' | 'free'} Part
 * @typedef {Record<Part | 'held', number>} Parts
 * @typedef {{size: number, budget: number, usage: number, peakHeld: number, deviceLocal: boolean,
 *            memory: Parts}} Heap
 * @typedef {{id: number, name: string, count: number, live: number, retiring: number}} Category
 * @typedef {{offset: number, size: number, block: number, blockOffset: number, used: number,
 *            state: number}} Run
 * @typedef {{id: number, kind: string, name: string, category: number, backing: string, size: number,
 *            granule: number, memory: Parts, pages: Run[]}} Owner
 * @typedef {{id: number, label: string, owner: number, type: number, size: number, count: number}} BlockData
 * @typedef {{frame: number, live: number, retiring: number, held: number}} Moment
 *
 * @typedef {object} Dump
 * @property {string} title
 * @property {boolean} fromVma
 * @property {string} remark
 * @property {string} api
 * @property {string} device
 * @property {number} frame
 * @property {Parts} memory
 * @property {Record<'peakHeld' | 'reserved' | 'allocateCalls' | 'freeCalls' | 'bindBatches' |
 *                   'bindRanges', number>} totals
 * @property {Heap[]} heaps
 * @property {{heap: number, flags: string[]}[]} types
 * @property {Category[]} categories
 * @property {Owner[]} owners
 * @property {BlockData[]} blocks
 * @property {Moment[]} history
 * @property {Record<'offset' | 'size' | 'count' | 'category' | 'owner' | 'state' | 'kind', number[]> &
 *            {name: string[]}} ranges
 *   A list for each member. The first `count` entries are the first block's, and so on.
 */

/**
 * @typedef {object} Block Its ranges are those from `first` up to `end`.
 * @property {number} id
 * @property {string} label What its allocator calls it.
 * @property {Owner} owner
 * @property {number} type
 * @property {number} size
 * @property {number} first
 * @property {number} end
 * @property {number} used The bytes that any range covers.
 * @property {number} gaps
 * @property {number} largestGap
 */

/** @type {Part[]} */
const PARTS = ['live', 'retiring', 'lingering', 'padding', 'spare', 'free'];
/** @type {Part[]} */
const STATES = ['live', 'retiring', 'lingering'];
const KINDS = ['', 'buffer', 'image'];

/** A dump with its references resolved. A range is known by its index. */
class Model {
  /** @param {Dump} dump */
  constructor(dump) {
    this.dump = dump;
    this.ranges = dump.ranges;
    this.rangeCount = dump.ranges.size.length;
    this.owners = new Map(dump.owners.map(owner => [owner.id, owner]));
    this.categories = new Map(dump.categories.map(category => [category.id, category]));
    this.blockIndices = new Uint32Array(this.rangeCount);
    let end = 0;
    this.blocks = dump.blocks.map((data, index) => {
      const first = end;
      end += data.count;
      this.blockIndices.fill(index, first, end);
      return this.measure(data, first);
    });
    this.blocksById = new Map(this.blocks.map(block => [block.id, block]));
    /**
     * For each range, whether the search finds it.
     * @type {Uint8Array | null}
     */
    this.matches = null;
  }

  /** @param {BlockData} data @param {number} first @returns {Block} */
  measure({id, label, owner, type, size, count}, first) {
    const block = {
      id,
      label: label || String(id),
      owner: /** @type {Owner} */ (this.owners.get(owner)),
      type,
      size,
      first,
      end: first + count,
      used: size,
      gaps: 0,
      largestGap: 0,
    };
    let covered = 0;
    for (let range = first; range <= block.end; ++range) {
      const gap = (range < block.end ? this.ranges.offset[range] : size) - covered;
      if (gap > 0) {
        block.used -= gap;
        block.gaps += 1;
        block.largestGap = Math.max(block.largestGap, gap);
      }
      if (range < block.end) covered = Math.max(covered, this.ranges.offset[range] + this.ranges.size[range]);
    }
    return block;
  }

  /** @param {number} range */
  blockOf(range) {
    return this.blocks[this.blockIndices[range]];
  }

  /**
   * In a chunk, this is the buffer that the range backs.
   * @param {number} range
   */
  ownerOf(range) {
    return this.owners.get(this.ranges.owner[range]) ?? this.blockOf(range).owner;
  }

  /** @param {number} range */
  nameOf(range) {
    if (this.ranges.name[range]) return this.ranges.name[range];
    const owner = this.ownerOf(range);
    if (hasAllocations(owner) || (owner.kind === 'aliases' && !owner.name))
      return `unnamed ${KINDS[this.ranges.kind[range]] || 'allocation'}`;
    if (owner.kind === 'chunks') return 'pages being unbound';
    return owner.name || `unnamed ${owner.kind}`;
  }

  /** @param {number} range */
  categoryOf(range) {
    const id = this.ranges.category[range];
    return id < 0 ? this.ownerOf(range).category : id;
  }

  /** @param {number} id */
  categoryName(id) {
    return id < 0 ? '' : this.categories.get(id)?.name || `category ${id}`;
  }

  /** @param {number} range */
  kindOf(range) {
    if (this.ranges.owner[range] >= 0) return 'pages';
    return this.ranges.count[range] > 1
      ? counted(this.ranges.count[range], 'slice')
      : KINDS[this.ranges.kind[range]];
  }

  /**
   * Finds the ranges that have some text in their own name, their owner's or their category's.
   * @param {string} text
   */
  search(text) {
    this.matches = null;
    if (!text) return;
    const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i');
    const owners = new Set(this.dump.owners.filter(owner => pattern.test(owner.name)));
    const categories = new Set(
      this.dump.categories.filter(each => pattern.test(each.name)).map(each => each.id),
    );
    this.matches = new Uint8Array(this.rangeCount);
    for (let range = 0; range < this.rangeCount; ++range) {
      if (
        pattern.test(this.nameOf(range)) ||
        owners.has(this.ownerOf(range)) ||
        categories.has(this.categoryOf(range))
      )
        this.matches[range] = 1;
    }
  }
}

/**
 * Whether each of its ranges is an allocation of the caller's.
 * @param {Owner} owner
 */
function hasAllocations(owner) {
  return /pool|dedicated/.test(owner.kind);
}

/** @param {Owner} owner */
function ownerLabel(owner) {
  if (owner.name) return `${owner.name} (${owner.kind})`;
  return owner.kind === 'chunks' ? 'sparse backing' : `${owner.kind} ${owner.id}`;
}

/** @template T @param {T[]} all @param {(each: T) => number} amount */
function sum(all, amount) {
  return all.reduce((total, each) => total + amount(each), 0);
}

/** @template T @param {T[]} all @param {(each: T) => number} amount */
function largestFirst(all, amount) {
  return [...all].sort((a, b) => amount(b) - amount(a));
}

/**
 * "512 B", "20.1 MiB", "2 GiB".
 * @param {number} count
 */
function bytes(count, digits = 3) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  let unit = 0;
  for (; count >= 1024 && unit + 1 < units.length; ++unit) count /= 1024;
  return `${Number(count.toPrecision(count >= 999.5 ? Math.max(digits, 4) : digits))} ${units[unit]}`;
}

/** @param {number} count */
function whole(count) {
  return count.toLocaleString('en');
}

/** @param {number} count @param {string} noun */
function counted(count, noun, plural = `${noun}s`) {
  return `${whole(count)} ${count === 1 ? noun : plural}`;
}

/**
 * Never 0% for something, nor 100% for less than all.
 * @param {number} part @param {number} all
 */
function percent(part, all) {
  const rounded = all > 0 ? Math.round((100 * part) / all) : 0;
  if (rounded === 0 && part > 0) return '<1%';
  return rounded === 100 && part < all ? '>99%' : `${rounded}%`;
}
