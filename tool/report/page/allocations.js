/** The largest of the ranges that the search finds, or of them all. */
class AllocationList {
  static MAX_ROWS = 1000;

  /** @param {Model} model @param {(range: number) => void} choose */
  constructor(model, choose) {
    this.model = model;
    this.choose = choose;
    /** @type {number[]} */
    this.largest = [];
    /**
     * A sparse buffer is one allocation, however scattered. The first of its ranges stands for them all.
     * @type {Map<number, number>}
     */
    this.sizes = new Map();
    const {owner, size} = model.ranges;
    const firsts = new Map();
    for (let range = 0; range < model.rangeCount; ++range) {
      if (owner[range] < 0) continue;
      if (!firsts.has(owner[range])) firsts.set(owner[range], range);
      const first = firsts.get(owner[range]);
      this.sizes.set(first, (this.sizes.get(first) ?? 0) + size[range]);
    }
    this.holder = element('div');
    fill('allocations', this.holder);
    this.refresh();
  }

  /** @param {number} range */
  sizeOf(range) {
    return this.model.ranges.owner[range] < 0 ? this.model.ranges.size[range] : (this.sizes.get(range) ?? 0);
  }

  /** Sorts only those that may still be among the largest, which keeps a search through millions quick. */
  select() {
    const {
      ranges: {owner, state},
      matches,
      rangeCount,
    } = this.model;
    /** @type {number[]} */
    let kept = [];
    const trim = () => {
      kept = largestFirst(kept, range => this.sizeOf(range)).slice(0, AllocationList.MAX_ROWS);
    };
    let [count, total, smallest] = [0, 0, -1];
    for (let range = 0; range < rangeCount; ++range) {
      if (owner[range] >= 0 ? !this.sizes.has(range) : STATES[state[range]] === 'lingering') continue;
      if (matches && !matches[range]) continue;
      count += 1;
      total += this.sizeOf(range);
      if (this.sizeOf(range) <= smallest || kept.push(range) < 2 * AllocationList.MAX_ROWS) continue;
      trim();
      smallest = this.sizeOf(kept[kept.length - 1]);
    }
    trim();
    this.largest = kept;
    return {count, total};
  }

  refresh() {
    const {model} = this;
    const {offset, state} = model.ranges;
    const stateOf = (/** @type {number} */ range) => (this.sizes.has(range) ? 'live' : STATES[state[range]]);
    const {count, total} = this.select();
    byId('found').textContent = model.matches ? `${counted(count, 'match', 'matches')}, ${bytes(total)}` : '';
    this.holder.replaceChildren(
      count === 0
        ? quiet(model.matches ? 'No name has that text.' : 'There are none.')
        : table(
            [
              {title: model.matches ? 'Names that match' : 'Name', cell: range => named(model.nameOf(range))},
              {title: 'Size', isNumber: true, cell: range => bytes(this.sizeOf(range))},
              {
                title: '',
                cell: range => bar([[stateOf(range), this.sizeOf(range)]], this.sizeOf(this.largest[0])),
              },
              {
                title: 'Kind',
                cell: range => `${stateOf(range) === 'live' ? '' : stateOf(range)} ${model.kindOf(range)}`,
              },
              {title: 'Category', cell: range => named(model.categoryName(model.categoryOf(range)))},
              {title: 'Owner', cell: range => named(ownerLabel(model.ownerOf(range)))},
              {title: 'Block', isNumber: true, cell: range => model.blockOf(range).label},
              {title: 'Offset', isNumber: true, cell: range => whole(offset[range])},
            ],
            this.largest,
            this.choose,
          ),
    );
  }
}
