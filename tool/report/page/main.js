/** @param {Model} model @param {BlockMap} map */
function offerSearch(model, map) {
  const box = /** @type {HTMLInputElement} */ (byId('search'));
  const reveal = (/** @type {number} */ range) => {
    map.choose(model.blockOf(range), range);
    byId('blocks').scrollIntoView({block: 'nearest'});
  };
  const list = new AllocationList(model, reveal);
  let next = 0;
  box.oninput = () => {
    model.search(box.value.trim());
    next = 0;
    list.refresh();
    map.refresh();
    if (model.matches) byId('blocks').scrollIntoView();
  };
  box.onkeydown = event => {
    if (event.key === 'Enter' && list.largest.length > 0) reveal(list.largest[next++ % list.largest.length]);
  };
  addEventListener('keydown', event => {
    if (event.key !== '/' || event.target === box) return;
    event.preventDefault();
    box.select();
  });
}

function main() {
  /** @type {Dump[]} */
  const dumps = JSON.parse(byId('dumps').textContent ?? '');
  byId('dumps').remove();
  const models = dumps.map(dump => new Model(dump));
  const model = models[models.length - 1];
  const {dump} = model;

  showSummary(model);
  if (models.length > 1) showGrowth(models[0], model);
  showWaste(model);
  showHeaps(dump);
  showHistory(dump.history);
  showCategories(model);

  const blockMap = model.blocks.length > 0 ? new BlockMap(model) : null;
  if (blockMap) offerSearch(model, blockMap);
  else byId('search').hidden = true;
  const buffers = largestFirst(
    dump.owners.filter(owner => owner.size >= 0 && owner.granule >= 0),
    owner => owner.memory.held,
  );
  const pageMap = buffers.length > 0 ? new PageMap(model, buffers) : null;

  showOwners(dump, owner => {
    const block = blockMap?.all.find(each => each.owner === owner);
    if (buffers.includes(owner)) {
      pageMap?.choose(owner);
      byId('pages').scrollIntoView({block: 'nearest'});
    } else if (block) {
      blockMap?.choose(block);
      byId('blocks').scrollIntoView({block: 'nearest'});
    }
  });
}

main();
