#include "algorithms/page_table.h"

#include <functional>

#include "algorithms/radix_sort.h"

namespace pave::core {

PageTable::~PageTable() {
  for (Leaf* leaf : leaves_) host_.destroy(leaf);
}

void PageTable::prefetch(std::span<const ByteRange> ranges) const {
  for (const ByteRange& range : ranges) {
    for (const uint64_t index : {range.offset >> shift_, (range.end() - 1) >> shift_}) {
      const auto leaf = static_cast<size_t>(index / leaf_size);
      if (leaf >= leaves_.size() || !leaves_[leaf]) continue;
      const Granule& granule = leaves_[leaf]->granules[index % leaf_size];
      PAVE_PREFETCH(&granule.slot);
      PAVE_PREFETCH(&granule.state);
    }
  }
}

uint64_t PageTable::missing(ByteRange range) const {
  const uint64_t first = range.offset >> shift_;
  const uint64_t end = ((range.end() - 1) >> shift_) + 1;
  const uint64_t known_end = std::min(end, uint64_t{leaves_.size()} * leaf_size);
  uint64_t count = end - first;
  for (uint64_t index = first; index < known_end; ++index) {
    if (const Leaf* leaf = leaves_[static_cast<size_t>(index / leaf_size)]) {
      count -= leaf->granules[index % leaf_size].state != State::absent;
    } else {
      index |= leaf_size - 1;
    }
  }
  return count;
}

Result<> PageTable::prepare(ByteRange range) {
  constexpr const char* purpose = "a page table";
  const auto first = static_cast<size_t>((range.offset >> shift_) / leaf_size);
  const auto last = static_cast<size_t>(((range.end() - 1) >> shift_) / leaf_size);
  if (last >= leaves_.size()) {
    PAVE_TRY(leaves_.reserve(last + 1, purpose));
    while (last >= leaves_.size()) leaves_.push_back(nullptr);
  }
  for (size_t i = first; i <= last; ++i) {
    if (leaves_[i]) continue;
    PAVE_TRY(changed_.reserve(2 * (leaf_count_ + 1) * leaf_size, purpose));
    leaves_[i] = host_.create<Leaf>();
    if (!leaves_[i]) return no_host_memory(purpose, sizeof(Leaf));
    ++leaf_count_;
  }
  return {};
}

void PageTable::remove(ByteRange range, uint64_t frame) {
  for_each_granule(range, [&](uint32_t index, uint64_t bytes) {
    Granule& granule = at(index);
    granule.bytes -= bytes;
    if (granule.bytes > 0) return;
    ++idle_count_;
    if (frame == 0) return mark_expired(index);
    granule.state = State::lingering;
    granule.linger_until = frame;
    granule.older = newest_;
    granule.newer = none;
    (newest_ == none ? oldest_ : at(newest_).newer) = index;
    newest_ = index;
  });
}

void PageTable::expire(uint64_t frame) {
  while (oldest_ != none && at(oldest_).linger_until <= frame) {
    const uint32_t index = oldest_;
    stop_lingering(index);
    mark_expired(index);
  }
}

Slot* PageTable::replace(uint32_t index, Slot* slot) {
  at(index).replaced = true;
  mark_changed(index);
  return std::exchange(at(index).slot, slot);
}

void PageTable::revive(uint32_t index, Slot* slot) {
  Granule& granule = at(index);
  if (granule.state == State::absent) {
    ++backed_count_;
    mark_changed(index);
  } else {
    --idle_count_;
    if (granule.state == State::lingering) stop_lingering(index);
  }
  granule.slot = slot;
  granule.state = State::live;
}

void PageTable::stop_lingering(uint32_t index) {
  const Granule& granule = at(index);
  (granule.older == none ? oldest_ : at(granule.older).newer) = granule.newer;
  (granule.newer == none ? newest_ : at(granule.newer).older) = granule.older;
}

void PageTable::mark_expired(uint32_t index) {
  at(index).state = State::expired;
  mark_changed(index);
}

void PageTable::mark_changed(uint32_t index) {
  Granule& granule = at(index);
  if (std::exchange(granule.changed, true)) return;
  changed_.push_back(index);
}

/// It also fetches their entries, and then their slots.
void PageTable::sort_changes() {
  for (const uint32_t index : changed_) PAVE_PREFETCH(&at(index).state);
  radix_sort<uint32_t>(changed_, {changed_.end(), changed_.size()}, std::identity{});
  for (const uint32_t index : changed_) PAVE_PREFETCH(at(index).slot);
}

}  // namespace pave::core
