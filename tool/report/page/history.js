/** @param {Moment[]} history */
function showHistory(history) {
  if (history.length < 2) return;
  const [left, top, bottom] = [64, 8, 20];
  const first = history[0].frame;
  const last = history[history.length - 1].frame;
  const highest = history.reduce(
    (most, moment) => Math.max(most, moment.held, moment.live + moment.retiring),
    1,
  );
  const xOf = (/** @type {number} */ frame) =>
    left + ((surface.width - left) * (frame - first)) / (last - first);
  const yOf = (/** @type {number} */ amount) =>
    top + (surface.height - top - bottom) * (1 - amount / highest);

  /**
   * Each column of pixels shows its highest frame, so no spike is lost.
   * @param {string} colour @param {(moment: Moment) => number} amount
   */
  const area = (colour, amount) => {
    /** @type {Map<number, number>} */
    const columns = new Map();
    for (const moment of history) {
      const x = Math.round(xOf(moment.frame));
      columns.set(x, Math.max(columns.get(x) ?? 0, amount(moment)));
    }
    const pen = surface.use(colour);
    pen.beginPath();
    pen.moveTo(left, yOf(0));
    for (const [x, most] of columns) pen.lineTo(x, yOf(most));
    pen.lineTo(surface.width, yOf(0));
    pen.fill();
  };

  const surface = new Surface('Held and live memory by frame', () => {
    area('free', moment => moment.held);
    area('retiring', moment => moment.live + moment.retiring);
    area('live', moment => moment.live);
    const step = 2 ** Math.ceil(Math.log2(Math.max(highest / 5, 1)));
    for (let amount = 0; amount <= highest; amount += step) {
      surface.use('text', 0.12).fillRect(left, Math.round(yOf(amount)), surface.width, 1);
      surface.write(bytes(amount), 'quiet', left - 8, yOf(amount), Infinity, 'right');
    }
    surface.write(`frame ${whole(first)}`, 'quiet', left, surface.height - 7);
    surface.write(whole(last), 'quiet', surface.width, surface.height - 7, Infinity, 'right');
  });
  explain(surface.canvas, x => {
    const at = history.reduce((a, b) => (Math.abs(xOf(b.frame) - x) < Math.abs(xOf(a.frame) - x) ? b : a));
    return [
      `Frame ${whole(at.frame)}`,
      `${bytes(at.held)} held`,
      `${bytes(at.live)} live`,
      `${bytes(at.retiring)} retiring`,
    ];
  });
  fill(
    'history',
    element(
      'div',
      'row',
      legendItem('live', 'live'),
      legendItem('retiring', 'retiring'),
      legendItem('free', 'held'),
    ),
    surface.canvas,
  );
}
