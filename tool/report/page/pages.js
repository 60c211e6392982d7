/** A sparse buffer's pages above the blocks that back them, with a ribbon from each run to its memory. */
class PageMap {
  static BAND = 44;
  static MAX_RIBBONS = 1500;

  /** @param {Model} model @param {Owner[]} buffers */
  constructor(model, buffers) {
    this.model = model;
    this.buffers = buffers;
    this.owner = buffers[0];
    /**
     * Where each of its blocks starts, when they are laid end to end.
     * @type {Map<number, number>}
     */
    this.starts = new Map();
    this.backingSize = 0;

    this.menu = element('select');
    this.menu.setAttribute('aria-label', 'Sparse buffer');
    for (const owner of buffers) this.menu.append(element('option', '', ownerLabel(owner)));
    this.menu.onchange = () => this.choose(buffers[this.menu.selectedIndex]);
    this.caption = element('span', 'rest quiet');
    this.strip = new Strip('The pages of the chosen buffer, and the blocks behind them', () => this.draw());
    explain(this.strip.canvas, (x, y) => this.describe(x, y));
    fill(
      'pages',
      element('div', 'row', this.menu, this.caption, ...this.strip.controls),
      this.strip.canvas,
      element(
        'div',
        'row',
        legendItem('live', 'used'),
        legendItem('free', 'backed, not used'),
        legendItem('lingering', 'lingering'),
        legendItem('retiring', 'unbinding'),
        legendItem('image', 'other buffers'),
        legendItem('spare', 'spare'),
        element('span', 'rest'),
        quiet(STRIP_HINT),
      ),
    );
    this.choose(buffers[0]);
  }

  /** @param {Owner} owner */
  choose(owner) {
    this.owner = owner;
    this.menu.selectedIndex = this.buffers.indexOf(owner);
    this.starts.clear();
    this.backingSize = 0;
    for (const run of owner.pages) {
      const block = this.model.blocksById.get(run.block);
      if (!block || this.starts.has(block.id)) continue;
      this.starts.set(block.id, this.backingSize);
      this.backingSize += block.size;
    }
    this.caption.textContent =
      `${bytes(sum(owner.pages, run => run.size))} backed of ${bytes(owner.size)} reserved \u00b7 ` +
      `${bytes(sum(owner.pages, run => run.used))} used \u00b7 ` +
      `pages of ${bytes(owner.granule)} in ${counted(this.starts.size, 'block')}`;
    // Most of a reservation is usually empty.
    const last = owner.pages.at(-1);
    this.strip.show(0, last ? 1.05 * (last.offset + last.size) : owner.size, owner.size);
  }

  draw() {
    const {surface, start, end} = this.strip;
    const {BAND} = PageMap;
    const above = {x: 0, y: Strip.RULER, width: surface.width, height: BAND};
    const below = {...above, y: surface.height - BAND - 18};
    const pages = new Band(surface, above, start, end);
    const backing = new Band(surface, below, 0, Math.max(this.backingSize, 1));
    const visible = this.owner.pages.filter(run => run.offset < end && run.offset + run.size > start);

    surface.use('page').fillRect(0, above.y, surface.width, BAND);
    for (const run of visible) {
      const left = Math.round(pages.place(run.offset));
      surface
        .use('free')
        .fillRect(left, above.y, Math.max(Math.round(pages.place(run.offset + run.size)) - left, 1), BAND);
    }
    for (const run of visible) {
      const state = STATES[run.state];
      pages.add(run.offset, run.size, state, false, state === 'live' ? run.used / run.size : 1);
    }
    pages.finish();
    this.drawBacking(backing);
    this.drawRibbons(visible, pages, backing);
  }

  /** @param {Band} band */
  drawBacking(band) {
    const {surface, box} = band;
    const {ranges} = this.model;
    if (this.starts.size > 0) surface.use('spare').fillRect(0, box.y, box.width, box.height);
    const blocks = [...this.starts].map(([id, start]) => ({
      block: /** @type {Block} */ (this.model.blocksById.get(id)),
      start,
    }));
    for (const {block, start} of blocks) {
      for (let range = block.first; range < block.end; ++range) {
        const isAnothers = ranges.owner[range] >= 0 && ranges.owner[range] !== this.owner.id;
        const colour = isAnothers ? 'image' : STATES[ranges.state[range]];
        band.add(start + ranges.offset[range], ranges.size[range], colour);
      }
    }
    band.finish();
    for (const {block, start} of blocks) {
      const x = Math.round(band.place(start));
      const width = block.size * band.scale;
      if (width >= 8 && start > 0) surface.use('card').fillRect(x - 2, box.y, 3, box.height);
      if (width >= 28)
        surface.write(
          width >= 90 ? `block ${block.id}` : String(block.id),
          'quiet',
          x + 2,
          box.y + box.height + 10,
          width - 4,
        );
    }
  }

  /** @param {Run[]} runs @param {Band} pages @param {Band} backing */
  drawRibbons(runs, pages, backing) {
    const top = pages.box.y + pages.box.height;
    const bottom = backing.box.y;
    const middle = (top + bottom) / 2;
    const stride = Math.ceil(runs.length / PageMap.MAX_RIBBONS);
    for (let index = 0; index < runs.length; index += stride) {
      const run = runs[index];
      const blockStart = this.starts.get(run.block);
      if (blockStart === undefined) continue;
      const ends = [Math.max(run.offset, this.strip.start), Math.min(run.offset + run.size, this.strip.end)];
      const [a, b] = ends.map(offset => pages.place(offset));
      const [c, d] = ends.map(offset => backing.place(blockStart + run.blockOffset + offset - run.offset));
      const pen = pages.surface.use(STATES[run.state], 0.25);
      pen.beginPath();
      pen.moveTo(a, top);
      pen.bezierCurveTo(a, middle, c, middle, c, bottom);
      const [right, lowerRight] = [Math.max(b - 1, a + 0.7), Math.max(d - 1, c + 0.7)];
      pen.lineTo(lowerRight, bottom);
      pen.bezierCurveTo(lowerRight, middle, right, middle, right, top);
      pen.fill();
    }
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const {surface} = this.strip;
    const isAbove = y < surface.height / 2;
    const at = isAbove ? this.strip.offsetAt(x) : (x / surface.width) * this.backingSize;
    const run = this.owner.pages.find(each => {
      const start = isAbove ? each.offset : (this.starts.get(each.block) ?? NaN) + each.blockOffset;
      return start <= at && at < start + each.size;
    });
    if (!run) return isAbove ? ['Reserved, with no memory behind it'] : [];
    return [
      `${bytes(run.size)} at ${whole(run.offset)}`,
      `${STATES[run.state]}, ${percent(run.used, run.size)} used`,
      `in block ${run.block} at ${whole(run.blockOffset)}`,
    ];
  }
}
