// Evicting a pool, and bringing it back.

#include "memory/pool.h"
#include "memory/context.h"

namespace pave::core {

/// Calls `change` with each block, and without the lock. Requires the lock and the turn.
template <class Change>
Result<> Pool::page_blocks(Change change) {
  Result<> result;
  uint64_t evicted = 0;
  is_paging_ = true;
  for (PoolBlock* block : blocks_) {
    if (!block) continue;
    const Away away(*this);
    if (result) result = change(block->block);
    if (block->block.evicted) evicted += block->block.size;
  }
  is_paging_ = false;
  evicted_bytes_ = evicted;
  return result;
}

void Pool::evict(Release when) {
  std::unique_lock turn(growth_mutex_, std::defer_lock);
  if (when == Release::now) turn.lock();
  const std::scoped_lock lock(mutex_);
  if (when == Release::now) return evict_blocks();
  residency_ = Residency::leaving;
  leaves_after_ = context_.frames.current();
  wake();
}

// Upkeep must not wait for a thread that is paging or growing, so it comes back later.
void Pool::try_evict() {
  if (const std::unique_lock turn(growth_mutex_, std::try_to_lock); turn) evict_blocks();
}

void Pool::evict_blocks() {
  residency_ = Residency::evicted;
  page_blocks([&](Block& block) { return context_.heaps.evict(block), Result<>(); });
}

Result<> Pool::make_resident() {
  const auto attempt = [&](uint32_t /*type*/, Ceiling ceiling) -> Result<> {
    const std::scoped_lock turn(growth_mutex_);
    const std::scoped_lock lock(mutex_);
    PAVE_TRY(context_.heaps.check_room(spec_.type, evicted_bytes_, ceiling));
    PAVE_TRY(page_blocks([&](Block& block) { return context_.heaps.make_resident(block, ceiling); }));
    residency_ = Residency::resident;
    return {};
  };
  const Result<> resident =
      context_.heaps.escalate({statistics().evicted_bytes, 1u << spec_.type, spec_.placement}, attempt);
  return resident ? resident : context_.explain(resident.error());
}

}  // namespace pave::core
