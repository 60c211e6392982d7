/** @typedef {{part: Part, amount: number, what: Content[], advice: string}} Cause */

/**
 * The blocks that perfect packing would empty, starting with the least full.
 * @param {Model} model @param {Block[]} blocks @param {number} room The bytes in their gaps.
 */
function blocksToEmpty(model, blocks, room) {
  const inUse = blocks.filter(
    block => block.used > 0 && STATES[model.ranges.state[block.first]] !== 'lingering',
  );
  return largestFirst(inUse, block => -block.used / block.size).filter(block => {
    const fits = block.size <= room;
    if (fits) room -= block.size;
    return fits;
  });
}

/** @param {Model} model @param {Owner} owner @param {Block[]} blocks Its own. @returns {Cause[]} */
function causesOfFree(model, owner, blocks) {
  const name = () => element('b', '', named(ownerLabel(owner)));
  const amount = owner.memory.free;
  /** @type {(what: Content[], advice: string, size?: number) => Cause} */
  const cause = (what, advice, size = amount) => ({part: 'free', amount: size, what, advice});

  if (owner.pages.length > 0) {
    return [
      cause(
        ['Pages of ', name(), ' are only partly used.'],
        'A page stays while any byte of it is live. Compacting moves slices together.',
      ),
    ];
  }
  if (owner.kind === 'ring')
    return [
      cause([name(), ' has room that this frame does not use.'], 'A ring is sized by its busiest frames.'),
    ];
  if (owner.backing === 'fixed' || owner.backing === 'relocating') {
    return [
      cause(
        [name(), ` uses ${percent(owner.memory.live, owner.memory.held)} of its ${owner.backing} buffer.`],
        'A sparse backing holds only the pages that are in use.',
      ),
    ];
  }
  if (blocks.length === 0) return [cause(['The blocks of ', name(), ' have room.'], '')];

  const empty = blocks.filter(block => block.used === 0);
  const unused = sum(empty, block => block.size);
  const partial = blocks.filter(block => block.used > 0 && block.gaps > 0);
  const largestGap = partial.reduce((most, block) => Math.max(most, block.largestGap), 0);
  const gaps = sum(partial, block => block.gaps);
  const spread = `${counted(gaps, 'gap')} in ${counted(partial.length, 'block')}`;
  const surplus = blocksToEmpty(model, blocks, amount - unused);
  const freed = bytes(sum(surplus, block => block.size));
  const moved = bytes(sum(surplus, block => block.used));
  const remedy = owner.kind === 'arena' ? 'Moving its slices' : 'Defragmenting';
  const advice =
    surplus.length === 0
      ? 'Packing them tightly would not empty a block.'
      : `${remedy} could give back ${counted(surplus.length, 'block')}, ${freed}, by moving ${moved}.`;
  return [
    cause(
      [name(), ` keeps ${counted(empty.length, 'empty block')}.`],
      model.dump.fromVma
        ? "VMA keeps one for reuse, and more up to a pool's minBlockCount."
        : 'A pool keeps its min_blocks.',
      unused,
    ),
    cause([name(), ` has ${spread}; the largest is ${bytes(largestGap)}.`], advice, amount - unused),
  ];
}

/**
 * Between them, the causes cover every held byte that is not live.
 * @param {Model} model @returns {Cause[]}
 */
function causesOfWaste(model) {
  const {owners, memory} = model.dump;
  /** @type {Map<Owner, Block[]>} */
  const blocksOf = new Map(owners.map(owner => [owner, []]));
  for (const block of model.blocks) blocksOf.get(block.owner)?.push(block);
  const causes = owners
    .filter(owner => owner.memory.free > 0)
    .flatMap(owner => causesOfFree(model, owner, blocksOf.get(owner) ?? []));

  /** @type {[Part, string, string][]} */
  const general = [
    [
      'retiring',
      'Released memory is waiting for the GPU',
      'It comes back when the frames in flight complete.',
    ],
    [
      'lingering',
      'Empty blocks and pages are kept for reuse',
      'They go back to the driver after a few frames.',
    ],
    ['padding', 'Sizes are rounded up and aligned', 'Small buffers lose less as slices of an arena.'],
    [
      'spare',
      'Chunks of sparse backing are partly unused',
      'A chunk goes back only when it backs no page. Compacting empties them.',
    ],
  ];
  for (const [part, what, advice] of general) {
    if (memory[part] === 0) continue;
    const most = owners.reduce((a, b) => (b.memory[part] > a.memory[part] ? b : a));
    const share = [
      `, ${percent(most.memory[part], memory[part])} of it in `,
      element('b', '', named(ownerLabel(most))),
    ];
    causes.push({
      part,
      amount: memory[part],
      what: [what, ...(most.kind === 'chunks' ? [] : share), '.'],
      advice,
    });
  }
  return largestFirst(
    causes.filter(cause => cause.amount > 0),
    cause => cause.amount,
  );
}

/** @param {Model} model */
function showWaste(model) {
  const shown = 5;
  const causes = causesOfWaste(model);
  fill(
    'waste',
    element(
      'ol',
      '',
      ...causes
        .slice(0, shown)
        .map(({part, amount, what, advice}) =>
          element(
            'li',
            '',
            element('b', '', swatch(part), bytes(amount)),
            element('div', '', ...what, element('p', 'quiet', advice)),
          ),
        ),
    ),
  );
  const rest = causes.slice(shown);
  if (causes.length === 0) fill('waste', quiet('Every held byte is live.'));
  if (rest.length > 0)
    fill(
      'waste',
      quiet(`And ${bytes(sum(rest, cause => cause.amount))} from ${counted(rest.length, 'smaller cause')}.`),
    );
}
