// Makes up the dump of a game that has been streaming for a while.

const KiB = 1024,
  MiB = 1024 * KiB,
  GiB = 1024 * MiB;
const PARTS = ['live', 'padding', 'free', 'lingering', 'retiring', 'spare', 'held'];
const noParts = () => Object.fromEntries(PARTS.map(part => [part, 0]));

/** It has `count` allocations in its pool, and the same first ones whatever the count. */
export function gameDump(count, frame = 5400) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const heaps = [8 * GiB, 16 * GiB].map((size, index) => ({
    size,
    device_local: index === 0,
    memory: noParts(),
  }));
  const categories = ['Textures', 'Meshes', 'Render targets', 'Instances', 'Constants'].map((name, id) => ({
    id,
    name,
    count: 0,
    live: 0,
    retiring: 0,
  }));
  const memory = noParts(),
    owners = [],
    blocks = [];

  const addOwner = members => owners[owners.push({id: owners.length, ...members, memory: noParts()}) - 1];
  const addBlock = (owner, type, size) =>
    blocks[blocks.push({id: blocks.length, owner: owner.id, type, size, ranges: []}) - 1];
  const hold = (owner, type, part, size, category) => {
    for (const parts of [memory, owner.memory, heaps[type].memory])
      ((parts[part] += size), (parts.held += size));
    if (category !== undefined) ((categories[category][part] += size), (categories[category].count += 1));
  };
  const addWhole = (owner, type, size, ranges) => {
    addBlock(owner, type, size).ranges = ranges;
    hold(owner, type, 'live', size, ranges[0].category);
  };

  const aliases = addOwner({kind: 'aliases', name: 'frame graph'});
  addWhole(
    aliases,
    0,
    96 * MiB,
    [
      ['gbuffer', 0, 64],
      ['bloom', 0, 22],
      ['motion blur', 22, 32],
      ['depth', 64, 32],
      ['tonemapped', 64, 16],
    ].map(([name, offset, size]) => ({
      offset: offset * MiB,
      size: size * MiB,
      kind: 'image',
      name,
      category: 2,
    })),
  );
  addWhole(addOwner({kind: 'dedicated'}), 0, 128 * MiB, [
    {offset: 0, size: 128 * MiB, kind: 'image', name: 'shadow atlas', category: 2},
  ]);
  const ring = addOwner({kind: 'ring', name: 'constants', category: 4});
  addBlock(ring, 1, 32 * MiB).ranges = [{offset: 4 * MiB, size: 18 * MiB, state: 'retiring'}];
  (hold(ring, 1, 'retiring', 18 * MiB, 4), hold(ring, 1, 'free', 14 * MiB));

  const chunks = addOwner({kind: 'chunks'});
  const arena = addOwner({
    kind: 'arena',
    name: 'instances',
    category: 3,
    backing: 'sparse',
    size: 2 * GiB,
    granule: MiB,
    pages: [],
  });
  const open = Array.from({length: 6}, () => ({block: addBlock(chunks, 0, 64 * MiB), end: 0}));
  for (let offset = 0; offset < 420 * MiB;) {
    const size = Math.ceil(random() * 14) * MiB;
    const chunk = open[Math.min(Math.floor(offset / (90 * MiB) + random() * 2), 5)];
    if (random() < 0.8 && chunk.end + size <= 64 * MiB) {
      const state = random() < 0.1 ? 'lingering' : 'live';
      const used = state === 'live' ? Math.round(size * Math.min(0.5 + random(), 1)) : 0;
      arena.pages.push({offset, size, block: chunk.block.id, block_offset: chunk.end, used, state});
      chunk.block.ranges.push({offset: chunk.end, size, state, owner: arena.id});
      (hold(arena, 0, 'live', used, 3), hold(arena, 0, state === 'live' ? 'free' : state, size - used));
      chunk.end += size;
    }
    offset += size;
  }
  for (const {end} of open) hold(chunks, 0, 'spare', 64 * MiB - end);

  const pool = addOwner({kind: 'pool'});
  const places = ['forest', 'harbour', 'castle', 'caves'];
  for (let made = 0; made < count;) {
    const block = addBlock(pool, 0, 256 * MiB);
    const density = 0.25 + random();
    let covered = 0;
    for (let offset = 0; made < count;) {
      const isImage = random() < 0.4;
      const size = Math.ceil(2 ** (random() * (isImage ? 8 : 6))) * 64 * KiB;
      if (offset + size > block.size) break;
      if (random() < density) {
        const state = random() < 0.04 ? 'retiring' : 'live';
        const name = `${places[Math.floor(random() * 4)]}/${isImage ? 'albedo' : 'mesh'}_${made++}`;
        block.ranges.push({
          offset,
          size,
          state,
          kind: isImage ? 'image' : 'buffer',
          name,
          category: isImage ? 0 : 1,
        });
        (hold(pool, 0, state, size - 8 * KiB, isImage ? 0 : 1), hold(pool, 0, 'padding', 8 * KiB));
        covered += size;
      }
      offset += size;
    }
    hold(pool, 0, 'free', block.size - covered);
  }

  const history = Array.from({length: 600}, (_, index) => {
    const held = memory.held * Math.min(0.4 + Math.ceil(index / 60) / 10, 1);
    const live = memory.live * (0.55 + (0.45 * index) / 599 + 0.3 * Math.sin((Math.PI * index) / 599) ** 4);
    return {
      frame: frame - 600 + index,
      live: Math.round(live),
      retiring: Math.round(memory.retiring * (0.5 + random())),
      held: Math.round(held),
    };
  });
  for (const heap of heaps)
    Object.assign(heap, {
      budget: heap.size * 0.75,
      usage: heap.memory.held + 200 * MiB,
      peak_held: heap.memory.held,
    });
  const totals = {
    peak_held: memory.held,
    reserved: arena.size,
    allocate_calls: blocks.length + 31,
    free_calls: 31,
    bind_batches: 412,
    bind_ranges: 2890,
  };
  const types = [
    {heap: 0, flags: ['device_local']},
    {heap: 1, flags: ['mappable', 'coherent']},
  ];
  return {
    format: 'pave-dump',
    version: 1,
    api: 'vulkan',
    frame,
    memory,
    totals,
    heaps,
    types,
    categories,
    owners,
    blocks,
    history,
  };
}
