// Text reaches the page only as text nodes. The security policy refuses anything that would parse markup.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {Content[]} children
 */
function element(tag, classes = '', ...children) {
  const result = document.createElement(tag);
  if (classes) result.className = classes;
  result.append(...children);
  return result;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Adds to a section, and shows it.
 * @param {string} id @param {Content[]} children
 */
function fill(id, ...children) {
  byId(id).append(...children);
  byId(id).hidden = false;
}

/**
 * Text from the dump, kept from turning the direction of what is around it.
 * @param {string} text
 */
function named(text) {
  return Object.assign(element('bdi', '', text), {title: text});
}

/** @param {Content[]} children */
function quiet(...children) {
  return element('span', 'quiet', ...children);
}

/** @param {string} label @param {() => void} action */
function button(label, action, title = label) {
  return Object.assign(element('button', '', label), {onclick: action, title});
}

/** @param {string} colour */
function swatch(colour) {
  const result = element('span', 'swatch');
  result.style.background = `var(--${colour})`;
  return result;
}

/** @param {string} colour @param {Content[]} children */
function legendItem(colour, ...children) {
  return element('span', '', swatch(colour), ...children);
}

/** @param {[colour: string, amount: number][]} pieces @param {number} full What the whole width stands for. */
function bar(pieces, full) {
  return element(
    'div',
    'bar',
    ...pieces
      .filter(([, amount]) => amount > 0)
      .map(([colour, amount]) => {
        const piece = element('span');
        piece.style.background = `var(--${colour})`;
        piece.style.width = `${(100 * amount) / full}%`;
        piece.title = `${colour}: ${bytes(amount)}`;
        return piece;
      }),
  );
}

/** @param {Parts} memory @returns {[string, number][]} */
function piecesOf(memory) {
  return PARTS.map(part => [part, memory[part]]);
}

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Content, isNumber?: boolean}} Column
 */

/**
 * A table of the first few rows, with a button for more.
 * @template Row
 * @param {Column<Row>[]} columns @param {Row[]} rows @param {(row: Row) => void} [choose]
 */
function table(columns, rows, choose, step = 10) {
  /** @param {'th' | 'td'} tag @param {(column: Column<Row>) => Content} content */
  const line = (tag, content) =>
    element(
      'tr',
      '',
      ...columns.map(column => element(tag, column.isNumber ? 'number' : '', content(column))),
    );
  const body = element('tbody');
  const extend = (/** @type {number} */ count) => {
    for (const row of rows.slice(body.rows.length, body.rows.length + count)) {
      const added = body.appendChild(line('td', column => column.cell(row)));
      if (!choose) continue;
      added.tabIndex = 0;
      added.onclick = () => choose(row);
      added.onkeydown = event => {
        if (event.key === 'Enter') choose(row);
      };
    }
    more.hidden = body.rows.length === rows.length;
  };
  const more = button('Show more', () => extend(Math.max(body.rows.length, 40)));
  extend(step);
  return element(
    'div',
    '',
    element(
      'table',
      '',
      element(
        'thead',
        '',
        line('th', column => column.title),
      ),
      body,
    ),
    more,
  );
}

/**
 * Shows lines beside the pointer over a canvas.
 * @param {HTMLElement} target @param {(x: number, y: number) => string[]} linesAt
 */
function explain(target, linesAt) {
  const tip = byId('tip');
  target.addEventListener('pointermove', event => {
    const lines = event.buttons ? [] : linesAt(event.offsetX, event.offsetY);
    tip.hidden = lines.length === 0;
    tip.replaceChildren(...lines.map((line, index) => element('div', index ? 'quiet' : '', line)));
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
    const fitsBelow = event.clientY + tip.offsetHeight + 20 < innerHeight;
    tip.style.top = `${event.clientY + (fitsBelow ? 18 : -tip.offsetHeight - 10)}px`;
  });
  for (const type of ['pointerleave', 'wheel'])
    target.addEventListener(
      type,
      () => {
        tip.hidden = true;
      },
      {passive: true},
    );
}

/** A canvas that is drawn in CSS pixels, and again when its size or the colour scheme changes. */
class Surface {
  /** @param {string} label @param {() => void} paint */
  constructor(label, paint) {
    this.canvas = element('canvas');
    this.canvas.setAttribute('role', 'img');
    this.canvas.setAttribute('aria-label', label);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    this.paint = paint;
    this.width = 0;
    this.height = 0;
    /** @type {Map<string, string>} */
    this.colours = new Map();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
      this.colours.clear();
      this.draw();
    });
  }

  draw() {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
    if (this.width === 0) return;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = '12px system-ui, sans-serif';
    this.pen.textBaseline = 'middle';
    this.paint();
  }

  /**
   * Takes up a colour of the style sheet.
   * @param {string} name
   */
  use(name, opacity = 1) {
    const colour = this.colours.get(name) ?? getComputedStyle(this.canvas).getPropertyValue(`--${name}`);
    this.colours.set(name, colour);
    this.pen.fillStyle = this.pen.strokeStyle = colour;
    this.pen.globalAlpha = opacity;
    return this.pen;
  }

  /**
   * Writes as much as fits.
   * @param {string} text @param {string} colour @param {number} x @param {number} y
   */
  write(text, colour, x, y, room = Infinity, /** @type {CanvasTextAlign} */ align = 'left') {
    const pen = this.use(colour);
    for (let length = text.length, width; length > 0 && (width = pen.measureText(text).width) > room;) {
      length = Math.min(length - 1, Math.floor((length * room) / width));
      text = `${text.slice(0, length)}\u2026`;
    }
    pen.textAlign = align;
    pen.fillText(text, x, y);
  }
}
