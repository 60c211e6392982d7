/** The map: one block that zooms, above a list of them all. */
class BlockMap {
  static ROW = 22;
  static ROWS_SHOWN = 12.5; // half a row says that the list scrolls
  static MAX_LANES = 12;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    const held = new Map(model.dump.owners.map(owner => [owner, 0]));
    for (const block of model.blocks) held.set(block.owner, (held.get(block.owner) ?? 0) + block.size);
    this.all = [...model.blocks].sort(
      (a, b) =>
        (held.get(b.owner) ?? 0) - (held.get(a.owner) ?? 0) ||
        a.owner.id - b.owner.id ||
        b.size - a.size ||
        b.used - a.used,
    );
    this.listed = this.all;
    this.block = this.all[0];
    this.chosenRange = -1;
    /** Aliases overlap, so each has a lane. */
    this.lanes = new Uint8Array(model.rangeCount);
    this.laneCounts = new Map(
      this.all.filter(block => block.owner.kind === 'aliases').map(block => [block, this.assignLanes(block)]),
    );

    this.caption = element('span', 'rest');
    this.strip = new Strip('The ranges of the chosen block', () => this.drawChosen());
    explain(this.strip.canvas, (x, y) => this.describe(x, y));
    this.list = new Surface('All blocks; the arrow keys choose one', () => this.drawList());
    this.track = element('div', '', this.list.canvas);
    this.scroller = element('div', 'scroller', this.track);
    this.listen();

    fill(
      'blocks',
      element('div', 'row', this.caption, ...this.strip.controls),
      this.strip.canvas,
      this.legend(),
      this.scroller,
    );
    this.refresh();
    this.choose(this.all.reduce((a, b) => (b.gaps > a.gaps ? b : a)));
  }

  legend() {
    /** @type {Set<string>} */
    const colours = new Set(
      this.all.filter(block => block.gaps > 0).map(block => BlockMap.background(block)),
    );
    for (let range = 0; range < this.model.rangeCount; ++range) colours.add(this.colourOf(range));
    const items = [...BAND_COLOURS, 'spare', 'free'].filter(colour => colours.has(colour));
    return element(
      'div',
      'row',
      ...items.map(colour => legendItem(colour, colour === 'image' ? 'live image' : colour)),
      element('span', 'rest'),
      quiet(STRIP_HINT),
    );
  }

  listen() {
    const {scroller} = this;
    scroller.tabIndex = 0;
    scroller.onscroll = () => this.list.draw();
    this.list.canvas.onclick = event => {
      const block = this.listed[Math.floor((event.offsetY + scroller.scrollTop) / BlockMap.ROW)];
      if (block) this.choose(block);
    };
    scroller.onkeydown = event => {
      const step = {ArrowUp: -1, ArrowDown: 1}[event.key];
      if (!step) return;
      event.preventDefault();
      this.choose(this.listed[this.listed.indexOf(this.block) + step] ?? this.block);
    };
  }

  /** @param {Block} block @returns {number} How many it has. */
  assignLanes(block) {
    const {offset, size} = this.model.ranges;
    const ends = [0];
    for (let range = block.first; range < block.end; ++range) {
      let lane = ends.findIndex(end => end <= offset[range]);
      if (lane < 0) lane = Math.min(ends.length, BlockMap.MAX_LANES - 1);
      ends[lane] = offset[range] + size[range];
      this.lanes[range] = lane;
    }
    return ends.length;
  }

  /** Lists the blocks that have a match, or all of them if there is no search. */
  refresh() {
    const {matches} = this.model;
    this.listed = matches
      ? this.all.filter(block => matches.subarray(block.first, block.end).includes(1))
      : this.all;
    this.track.style.height = `${this.listed.length * BlockMap.ROW}px`;
    const height = Math.min(this.listed.length, BlockMap.ROWS_SHOWN) * BlockMap.ROW;
    this.list.canvas.style.height = `${height}px`;
    this.scroller.style.height = `${height + 1}px`;
    if (this.listed.length > 0 && !this.listed.includes(this.block)) this.choose(this.listed[0]);
    this.strip.surface.draw();
    this.list.draw();
  }

  /** @param {Block} block */
  choose(block, range = -1) {
    this.block = block;
    this.chosenRange = range;
    const {heap, flags} = this.model.dump.types[block.type];
    const facts = [
      `heap ${heap}`,
      [`type ${block.type}`, ...flags].join(', ').replaceAll('_', ' '),
      counted(block.end - block.first, 'range'),
      `${percent(block.used, block.size)} used`,
    ];
    this.caption.replaceChildren(
      element('b', '', `Block ${block.label} of `, named(ownerLabel(block.owner))),
      quiet(` \u00b7 ${facts.join(' \u00b7 ')}`),
    );
    const {offset, size} = this.model.ranges;
    if (range < 0) this.strip.show(0, block.size, block.size);
    else this.strip.show(offset[range] - 2 * size[range], 5 * size[range], block.size);

    const top = this.listed.indexOf(block) * BlockMap.ROW;
    const {scroller} = this;
    scroller.scrollTop = Math.min(
      Math.max(scroller.scrollTop, top + BlockMap.ROW - scroller.clientHeight),
      top,
    );
    this.list.draw();
  }

  /** @param {Block} block */
  static background(block) {
    return block.owner.kind === 'chunks' ? 'spare' : 'free';
  }

  /** @param {number} range */
  colourOf(range) {
    const state = STATES[this.model.ranges.state[range]];
    return state === 'live' && KINDS[this.model.ranges.kind[range]] === 'image' ? 'image' : state;
  }

  /**
   * @param {Surface} surface @param {Block} block @param {Box} box @param {number} start @param {number} end
   * @param {(range: number, box: Box) => void} [decorate] Gets each range that is wide enough to have a box.
   */
  drawBlock(surface, block, box, start, end, decorate) {
    const {
      ranges: {offset, size},
      matches,
    } = this.model;
    surface.use(BlockMap.background(block), matches ? 0.4 : 1).fillRect(box.x, box.y, box.width, box.height);
    const laneCount = box.height > BlockMap.ROW ? (this.laneCounts.get(block) ?? 1) : 1;
    const height = box.height / laneCount;
    const bands = Array.from(
      {length: laneCount},
      (_, lane) =>
        new Band(
          surface,
          {...box, y: box.y + lane * height, height: height - (laneCount > 1 && height > 4 ? 1 : 0)},
          start,
          end,
          !!matches,
        ),
    );
    for (let range = block.first; range < block.end && offset[range] < end; ++range) {
      const drawn = bands[this.lanes[range] % laneCount].add(
        offset[range],
        size[range],
        this.colourOf(range),
        matches?.[range] === 1,
      );
      if (drawn) decorate?.(range, drawn);
    }
    for (const band of bands) band.finish();
  }

  drawChosen() {
    const {surface, start, end} = this.strip;
    const {model} = this;
    const all = {x: 0, y: Strip.RULER, width: surface.width, height: surface.height - Strip.RULER};
    this.drawBlock(surface, this.block, all, start, end, (range, {x, y, width, height}) => {
      if (range === this.chosenRange) {
        surface.use('text').lineWidth = 2;
        surface.pen.strokeRect(x + 1, y + 1, width - 2, height - 2);
      }
      if (width < 56 || height < 13) return;
      const ink = model.matches && !model.matches[range] ? 'quiet' : 'ink';
      const hasTwoLines = height >= 36;
      surface.write(model.nameOf(range), ink, x + 6, y + height / 2 - (hasTwoLines ? 8 : 0), width - 10);
      if (hasTwoLines)
        surface.write(bytes(model.ranges.size[range]), ink, x + 6, y + height / 2 + 8, width - 10);
    });
  }

  drawList() {
    const {
      list,
      scroller: {scrollTop},
    } = this;
    const {ROW} = BlockMap;
    const labels = Math.min(260, list.width / 3);
    const figures = 130;
    const first = Math.floor(scrollTop / ROW);
    this.listed.slice(first, first + BlockMap.ROWS_SHOWN + 2).forEach((block, index) => {
      const y = Math.round((first + index) * ROW - scrollTop);
      const middle = y + ROW / 2 + 1;
      if (block === this.block) {
        list.use('hover').fillRect(0, y, list.width, ROW);
        list.use('text').fillRect(0, y, 2, ROW);
      }
      const isFirstInView = y >= 0 && y < ROW;
      const startsOwner = isFirstInView || (y > 0 && this.listed[first + index - 1].owner !== block.owner);
      if (startsOwner) list.write(ownerLabel(block.owner), 'text', 8, middle, labels - 56);
      list.write(block.label, 'quiet', labels - 8, middle, 44, 'right');
      this.drawBlock(
        list,
        block,
        {x: labels, y: y + 3, width: list.width - labels - figures, height: ROW - 6},
        0,
        block.size,
      );
      list.write(bytes(block.size), 'text', list.width - 56, middle, Infinity, 'right');
      list.write(percent(block.used, block.size), 'quiet', list.width - 8, middle, Infinity, 'right');
    });
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    if (y < Strip.RULER) return [];
    const {block, model, strip} = this;
    const {offset, size, state} = model.ranges;
    const at = strip.offsetAt(x);
    const lane = Math.floor(
      ((y - Strip.RULER) / (strip.surface.height - Strip.RULER)) * (this.laneCounts.get(block) ?? 1),
    );
    let gapStart = 0;
    let range = block.first;
    for (; range < block.end && offset[range] <= at; ++range) {
      const end = offset[range] + size[range];
      gapStart = Math.max(gapStart, end);
      if (at >= end || this.lanes[range] !== lane) continue;
      const facts = [STATES[state[range]], model.kindOf(range), model.categoryName(model.categoryOf(range))];
      return [
        model.nameOf(range),
        `${bytes(size[range])} at ${whole(offset[range])}`,
        facts.filter(Boolean).join(' \u00b7 '),
      ];
    }
    const gapEnd = range < block.end ? offset[range] : block.size;
    return gapStart > at
      ? []
      : [BlockMap.background(block), `${bytes(gapEnd - gapStart)} at ${whole(gapStart)}`];
  }
}
