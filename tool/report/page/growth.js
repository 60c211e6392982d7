/** @typedef {Map<string, number>} Amounts */

/** @param {Amounts} amounts @param {string} key @param {number} amount */
function addTo(amounts, key, amount) {
  amounts.set(key, (amounts.get(key) ?? 0) + amount);
}

/** @template T @param {T[]} all @param {(each: T, index: number) => [string, number]} entry */
function amountsOf(all, entry) {
  /** @type {Amounts} */
  const amounts = new Map();
  all.forEach((each, index) => addTo(amounts, ...entry(each, index)));
  return amounts;
}

/**
 * Names that differ only in their numbers count as one, since a leak is usually many of a kind. The ranges of
 * other owners are whole pages, or overlap, so each of those owners counts as one allocation.
 * @param {Model} model
 */
function liveByName(model) {
  /** @type {Amounts} */
  const amounts = new Map();
  /** @param {string} name @param {number} amount */
  const add = (name, amount) => addTo(amounts, name.replace(/\d+/g, '#'), amount);
  for (let range = 0; range < model.rangeCount; ++range) {
    if (STATES[model.ranges.state[range]] === 'live' && hasAllocations(model.ownerOf(range)))
      add(model.nameOf(range), model.ranges.size[range]);
  }
  for (const owner of model.dump.owners) {
    if (!hasAllocations(owner)) add(owner.name || `unnamed ${owner.kind}`, owner.memory.live);
  }
  return amounts;
}

/** @param {number} change */
function signedBytes(change) {
  return `${change < 0 ? '\u2212' : '+'}${bytes(Math.abs(change))}`;
}

/** @param {Model} earlier @param {Model} later */
function showGrowth(earlier, later) {
  /** @param {string} title @param {(model: Model) => Amounts} measure */
  const compare = (title, measure) => {
    const before = measure(earlier);
    const after = measure(later);
    const changes = [...new Set([...after.keys(), ...before.keys()])]
      .map(key => ({key, now: after.get(key) ?? 0, change: (after.get(key) ?? 0) - (before.get(key) ?? 0)}))
      .filter(row => row.change !== 0);
    if (changes.length === 0) return [];
    return [
      table(
        [
          {title, cell: row => named(row.key)},
          {title: 'Before', isNumber: true, cell: row => quiet(bytes(row.now - row.change))},
          {title: 'After', isNumber: true, cell: row => bytes(row.now)},
          {
            title: 'Change',
            isNumber: true,
            cell: row => element('b', row.change > 0 ? 'alarm' : 'quiet', signedBytes(row.change)),
          },
        ],
        largestFirst(changes, row => row.change),
        undefined,
        6,
      ),
    ];
  };

  const [before, after] = [earlier.dump, later.dump];
  const change = (/** @type {keyof Parts} */ part) =>
    after.memory[part] === before.memory[part]
      ? 'unchanged'
      : element('b', '', signedBytes(after.memory[part] - before.memory[part]));
  const haveMaps = [earlier, later].every(model => model.blocks.length > 0 || model.dump.memory.held === 0);
  fill(
    'growth',
    element(
      'p',
      '',
      'Since ',
      named(before.title),
      before.frame ? `, at frame ${whole(before.frame)}` : '',
      ': held ',
      change('held'),
      ', live ',
      change('live'),
      '.',
    ),
    element(
      'div',
      'columns',
      ...(haveMaps ? compare('Live, by name', liveByName) : []),
      // An owner's id holds only within its dump.
      ...compare('Held, by owner', ({dump}) =>
        amountsOf(dump.owners, owner => [
          owner.name || owner.kind === 'chunks' ? ownerLabel(owner) : `unnamed (${owner.kind})`,
          owner.memory.held,
        ]),
      ),
      ...compare('Live, by category', model =>
        amountsOf(model.dump.categories, each => [model.categoryName(each.id), each.live]),
      ),
      ...compare('By part', ({dump}) => amountsOf(PARTS, part => [part, dump.memory[part]])),
      ...compare('Held, by heap', ({dump}) =>
        amountsOf(dump.heaps, (heap, index) => [heapLabel(heap, index), heap.memory.held]),
      ),
    ),
  );
  if (after.frame > 0 && after.frame < before.frame)
    fill(
      'growth',
      element(
        'p',
        'remark',
        'The second dump is of an earlier frame than the first. Are they in the right order?',
      ),
    );
}
