/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** In the order in which they stack, from the bottom. */
const BAND_COLOURS = ['live', 'image', 'retiring', 'lingering'];

/**
 * Draws spans of bytes across a box. Those too thin to see share their column of pixels, each colour
 * as high as its share, so the ink stays true to the bytes at any zoom.
 */
class Band {
  /**
   * @param {Surface} surface @param {Box} box
   * @param {number} start @param {number} end The bytes at its two edges.
   */
  constructor(surface, box, start, end, isDimmed = false) {
    this.surface = surface;
    this.box = box;
    this.start = start;
    this.scale = box.width / (end - start);
    this.opacity = isDimmed ? 0.3 : 1;
    const columns = Math.max(Math.ceil(box.width), 0);
    this.shares = BAND_COLOURS.map(() => new Float32Array(columns));
    this.matches = new Uint8Array(columns);
  }

  /**
   * From the left of the box, and within it.
   * @param {number} offset
   */
  place(offset) {
    return Math.min(Math.max((offset - this.start) * this.scale, 0), this.box.width);
  }

  /**
   * @param {number} offset @param {number} size @param {string} colour
   * @returns {Box | null} Its box, if it has its own.
   */
  add(offset, size, colour, isMatch = false, share = 1) {
    const left = this.place(offset);
    const right = this.place(offset + size);
    if (!(right > left)) return null;
    if (right - left >= 4) {
      const height = this.box.height * share;
      const box = {
        x: this.box.x + Math.round(left),
        y: this.box.y + this.box.height - height,
        width: Math.round(right) - Math.round(left) - 1,
        height,
      };
      this.surface
        .use(isMatch ? 'match' : colour, isMatch ? 1 : this.opacity)
        .fillRect(box.x, box.y, box.width + 1, height);
      this.surface.use('card', 0.7).fillRect(box.x + box.width, box.y, 1, height);
      return box;
    }
    const shares = this.shares[BAND_COLOURS.indexOf(colour)];
    for (let column = Math.floor(left); column < right; ++column) {
      shares[column] += share * (Math.min(right, column + 1) - Math.max(left, column));
      if (isMatch) this.matches[column] = 1;
    }
    return null;
  }

  finish() {
    const {x, y, height} = this.box;
    const stacked = new Float32Array(this.matches.length);
    this.shares.forEach((shares, index) => {
      const pen = this.surface.use(BAND_COLOURS[index], this.opacity);
      shares.forEach((share, column) => {
        if (share === 0) return;
        const drawn = Math.min(Math.max(share * height, 1), height - stacked[column]);
        stacked[column] += drawn;
        pen.fillRect(x + column, y + height - stacked[column], 1, drawn);
      });
    });
    const pen = this.surface.use('match');
    this.matches.forEach((isMatch, column) => {
      if (isMatch) pen.fillRect(x + column, y, 1, height);
    });
  }
}

/** A canvas that shows the bytes from `start` to `end` of something, under a ruler, and that zooms and pans. */
class Strip {
  static RULER = 22;

  /** @param {string} label @param {() => void} paint */
  constructor(label, paint) {
    this.size = this.end = 1;
    this.start = 0;
    this.extent = element('output', 'quiet');
    this.surface = new Surface(label, () => {
      this.drawRuler();
      paint();
    });
    this.canvas = this.surface.canvas;
    this.canvas.className = 'strip';
    this.canvas.tabIndex = 0;
    const controls = element(
      'span',
      'zoom',
      button('\u2212', () => this.zoom(0.5), 'Zoom out'),
      button('+', () => this.zoom(2), 'Zoom in'),
      button('All', () => this.show(0, this.size), 'Show all'),
    );
    this.controls = [this.extent, controls];
    this.listen();
  }

  listen() {
    const {canvas, surface} = this;
    // A wheel that is only passing over on its way down the page must not be caught.
    canvas.addEventListener(
      'wheel',
      event => {
        if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
        event.preventDefault();
        this.zoom(2 ** (-event.deltaY / (event.deltaMode ? 6 : 200)), event.offsetX / surface.width);
        this.pan(event.deltaX / surface.width);
      },
      {passive: false},
    );
    canvas.ondblclick = event => this.zoom(event.shiftKey ? 1 / 4 : 4, event.offsetX / surface.width);
    canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = event => {
      if (canvas.hasPointerCapture(event.pointerId)) this.pan(-event.movementX / surface.width);
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      '+': () => this.zoom(2),
      '=': () => this.zoom(2),
      '-': () => this.zoom(0.5),
      0: () => this.show(0, this.size),
      ArrowLeft: () => this.pan(-0.2),
      ArrowRight: () => this.pan(0.2),
    };
    canvas.onkeydown = event => {
      const action = keys[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
  }

  /** @param {number} start @param {number} span */
  show(start, span, size = this.size) {
    this.size = Math.max(size, 1);
    span = this.allowed(span);
    this.start = Math.min(Math.max(start, 0), this.size - span);
    this.end = this.start + span;
    this.extent.value =
      span < this.size ? `${bytes(span)} of ${bytes(this.size)}` : `all ${bytes(this.size)}`;
    this.surface.draw();
  }

  /** @param {number} span */
  allowed(span) {
    return Math.min(Math.max(span, 64, this.size / 2 ** 40), this.size);
  }

  /** @param {number} factor @param {number} pivot The fraction of the width that stays in place. */
  zoom(factor, pivot = 0.5) {
    const span = this.end - this.start;
    const next = this.allowed(span / factor);
    this.show(this.start + (span - next) * pivot, next);
  }

  /** @param {number} widths */
  pan(widths) {
    if (widths) this.show(this.start + (this.end - this.start) * widths, this.end - this.start);
  }

  /** @param {number} x */
  offsetAt(x) {
    return this.start + ((this.end - this.start) * x) / this.surface.width;
  }

  drawRuler() {
    const {surface, start, end} = this;
    const step = 2 ** Math.ceil(Math.log2(Math.max(((end - start) * 110) / surface.width, 1)));
    for (let offset = Math.ceil(start / step) * step; offset < end; offset += step) {
      const x = Math.round(((offset - start) / (end - start)) * surface.width);
      surface.use('spare').fillRect(x, 4, 1, Strip.RULER - 4);
      if (x + 60 > surface.width) break;
      // Far into a block, units would make neighbouring marks read the same.
      surface.write(offset / step < 1000 ? bytes(offset, 4) : whole(offset), 'quiet', x + 5, 10);
    }
  }
}

const STRIP_HINT = 'Click and scroll to zoom, drag to pan';
