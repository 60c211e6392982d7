/** @type {Record<Part, string>} */
const MEANINGS = {
  live: 'In use by the program',
  retiring: 'Released, and waiting for the GPU to finish with it',
  lingering: 'Empty, and kept a few frames for reuse',
  padding: 'Lost to alignment and rounding',
  spare: 'In a chunk of sparse backing, behind no page',
  free: 'In a block, and ready to be allocated',
};

/** @param {Model} model */
function showSummary({dump, blocks}) {
  const {memory, totals} = dump;
  const api = {vulkan: 'Vulkan', d3d12: 'Direct3D 12'}[dump.api] ?? dump.api;
  document.title = `${dump.title}: GPU memory`;
  byId('source').append(
    named(dump.title),
    ' \u00b7 ',
    named(api),
    ' \u00b7 ',
    named(dump.fromVma ? `VMA on ${dump.device}` : `frame ${whole(dump.frame)}`),
  );

  const facts = [
    totals.peakHeld > 0 && `peak ${bytes(totals.peakHeld)}`,
    blocks.length > 0 && counted(blocks.length, 'block'),
    totals.reserved > 0 && `${bytes(totals.reserved)} reserved`,
    totals.allocateCalls > 0 &&
      `driver: ${whole(totals.allocateCalls)} allocated, ${whole(totals.freeCalls)} freed`,
    totals.bindBatches > 0 &&
      `${counted(totals.bindRanges, 'bind')} in ${counted(totals.bindBatches, 'batch', 'batches')}`,
  ];
  const legend = PARTS.filter(part => memory[part] > 0).map(part =>
    Object.assign(
      legendItem(
        part,
        `${part} `,
        element('b', '', bytes(memory[part])),
        quiet(` ${percent(memory[part], memory.held)}`),
      ),
      {title: `${MEANINGS[part]}: ${counted(memory[part], 'byte')}`},
    ),
  );
  fill(
    'summary',
    element(
      'div',
      'row',
      element('h1', '', bytes(memory.held), quiet(' held for '), bytes(memory.live), quiet(' live')),
      element('span', 'rest'),
      quiet(facts.filter(Boolean).join(' \u00b7 ')),
    ),
    bar(piecesOf(memory), memory.held),
    element('div', 'row', ...legend),
  );
  if (dump.remark) fill('summary', element('p', 'remark', dump.remark));
}

/** @param {Heap} heap @param {number} index */
function heapLabel(heap, index) {
  return `Heap ${index}, ${heap.deviceLocal ? 'device' : 'host'}`;
}

/** @param {Dump} dump */
function showHeaps(dump) {
  fill(
    'heaps',
    ...dump.heaps.map((heap, index) => {
      const {held} = heap.memory;
      const other = Math.max(heap.usage - held, 0);
      const used = held + other;
      const full = Math.max(heap.budget, used, 1);
      const gauge = bar([...piecesOf(heap.memory), ['other', other]], full);
      gauge.appendChild(element('span', 'mark')).style.left = `${(100 * heap.budget) / full}%`;
      const verdict =
        used > heap.budget
          ? element('b', 'alarm', `${bytes(used - heap.budget)} over its budget of ${bytes(heap.budget)}`)
          : `${percent(used, heap.budget)} of its budget of ${bytes(heap.budget)}`;
      const facts = [
        `${bytes(held)} held`,
        other > 0 && `${bytes(other)} used by the rest of the process`,
        heap.peakHeld > 0 && `peak ${bytes(heap.peakHeld)}`,
        `size ${bytes(heap.size)}`,
      ];
      return element(
        'div',
        '',
        element('div', 'row', element('b', 'rest', heapLabel(heap, index)), verdict),
        gauge,
        quiet(facts.filter(Boolean).join(' \u00b7 ')),
      );
    }),
  );
}

/** @param {Dump} dump @param {(owner: Owner) => void} choose */
function showOwners(dump, choose) {
  const owners = largestFirst(
    dump.owners.filter(owner => owner.memory.held > 0),
    owner => owner.memory.held,
  );
  fill(
    'owners',
    table(
      [
        {title: 'Owner', cell: owner => named(ownerLabel(owner))},
        {title: 'Held', isNumber: true, cell: owner => bytes(owner.memory.held)},
        {title: 'Live', isNumber: true, cell: owner => bytes(owner.memory.live)},
        {title: '', cell: owner => bar(piecesOf(owner.memory), owners[0].memory.held)},
      ],
      owners,
      dump.blocks.length > 0 ? choose : undefined,
    ),
  );
}

/** @param {Model} model */
function showCategories(model) {
  const total = (/** @type {Category} */ category) => category.live + category.retiring;
  const categories = largestFirst(model.dump.categories, total);
  if (categories.every(category => category.id === 0 && !category.name)) return;
  fill(
    'categories',
    table(
      [
        {title: 'Category', cell: category => named(model.categoryName(category.id))},
        {title: 'Count', isNumber: true, cell: category => whole(category.count)},
        {title: 'Live', isNumber: true, cell: category => bytes(category.live)},
        {
          title: '',
          cell: category =>
            bar(
              [
                ['live', category.live],
                ['retiring', category.retiring],
              ],
              total(categories[0]),
            ),
        },
      ],
      categories,
    ),
  );
}
