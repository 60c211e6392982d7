/** The largest of the ranges that the search finds, or of them all. */
class AllocationList {
  static MAX_ROWS = 1000;

  /** @param {Model} model @param {(range: number) => void} choose */
  constructor(model, choose) {
    this.model = model;
    this.choose = choose;
    /** @type {number[]} */
    this.largest = [];
    this.holder = element('div');
    fill('allocations', this.holder);
    this.refresh();
  }

  /** Sorts only those that may still be among the largest, which keeps a search through millions quick. */
  select() {
    const {
      ranges: {size, state},
      matches,
      rangeCount,
    } = this.model;
    /** @type {number[]} */
    let kept = [];
    const trim = () => {
      kept = largestFirst(kept, range => size[range]).slice(0, AllocationList.MAX_ROWS);
    };
    let [count, total, smallest] = [0, 0, -1];
    for (let range = 0; range < rangeCount; ++range) {
      if (matches ? !matches[range] : STATES[state[range]] === 'lingering') continue;
      count += 1;
      total += size[range];
      if (size[range] <= smallest || kept.push(range) < 2 * AllocationList.MAX_ROWS) continue;
      trim();
      smallest = size[kept[kept.length - 1]];
    }
    trim();
    this.largest = kept;
    return {count, total};
  }

  refresh() {
    const {model} = this;
    const {size, offset, state} = model.ranges;
    const {count, total} = this.select();
    byId('found').textContent = model.matches ? `${counted(count, 'match', 'matches')}, ${bytes(total)}` : '';
    this.holder.replaceChildren(
      count === 0
        ? quiet(model.matches ? 'No name has that text.' : 'There are none.')
        : table(
            [
              {title: model.matches ? 'Names that match' : 'Name', cell: range => named(model.nameOf(range))},
              {title: 'Size', isNumber: true, cell: range => bytes(size[range])},
              {title: '', cell: range => bar([[STATES[state[range]], size[range]]], size[this.largest[0]])},
              {
                title: 'Kind',
                cell: range => [state[range] ? STATES[state[range]] : '', model.kindOf(range)].join(' '),
              },
              {title: 'Category', cell: range => named(model.categoryName(model.categoryOf(range)))},
              {title: 'Owner', cell: range => named(ownerLabel(model.ownerOf(range)))},
              {title: 'Block', isNumber: true, cell: range => String(model.blockOf(range).id)},
              {title: 'Offset', isNumber: true, cell: range => whole(offset[range])},
            ],
            this.largest,
            this.choose,
          ),
    );
  }
}
