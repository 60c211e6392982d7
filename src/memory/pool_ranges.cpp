#include "memory/pool_ranges.h"

namespace pave::core {
namespace {

/// With fewer ranges their nodes stay in the processor's cache, and a class seldom comes round again.
constexpr uint64_t least_for_cache = 1024;

}  // namespace

Result<uint32_t> PoolRanges::add_region(uint64_t size, uint32_t region) {
  if (!is_linear_) return fit_.add_region(size, region).transform([](auto handle) { return handle.anchor; });
  PAVE_TRY(linear_.add_region(size, region));
  return region;
}

void PoolRanges::remove_region(uint32_t anchor) {
  if (is_linear_) return linear_.remove_region(anchor);
  empty_cache();
  fit_.remove_region({anchor});
}

void PoolRanges::close_region(uint32_t anchor) {
  empty_cache();
  fit_.close_region({anchor});
}

auto PoolRanges::try_split(uint64_t size, uint64_t alignment) -> Placement {
  const auto placed = fit_.try_allocate(size, alignment);  // which has no regions in a linear pool
  if (!placed) return {};
  placed_bytes_ += size;
  return {placed->offset, placed->handle.node, placed->region};
}

auto PoolRanges::allocate(uint64_t size, uint64_t alignment, Spot spot) -> Result<std::optional<Placement>> {
  if (is_linear_) {
    PAVE_TRY(linear_.prepare());
    return linear_.allocate(size, alignment, spot == Spot::from_end);
  }
  // This comes round at least once for every page of nodes.
  if (may_cache_ && fit_.unfreed_ranges() >= least_for_cache / 2) PAVE_TRY(cache_.prepare());
  if (spot == Spot::lowest) empty_cache();
  Result<std::optional<Placement>> placed = count(fit_.allocate(size, alignment, spot == Spot::lowest), size);
  if (!placed || *placed || cache_.bytes() == 0) return placed;
  empty_cache();
  return count(fit_.allocate(size, alignment), size);
}

auto PoolRanges::allocate_at(uint32_t start, ByteRange bytes, uint64_t alignment)
    -> Result<std::optional<Placement>> {
  empty_cache();
  return count(fit_.allocate_at(start, bytes, alignment), bytes.size);
}

auto PoolRanges::count(const Result<SegregatedFit::Placement>& placed, uint64_t size)
    -> Result<std::optional<Placement>> {
  if (!placed && placed.error().code() == ErrorCode::out_of_space) return std::optional<Placement>();
  PAVE_TRY(placed);
  placed_bytes_ += size;
  return std::optional(Placement{placed->offset, placed->handle.node, placed->region});
}

void PoolRanges::free_past_cache(uint32_t node, uint64_t size) {
  if (is_linear_) return linear_.free(node);
  merge(node, size);
  if (++frees_ != 0 && !cache_.is_too_large_for(used_bytes())) return;
  cache_.resize(fit_.unfreed_ranges() >= least_for_cache ? used_bytes() : 0,
                [&](RangeCache::Range range, uint64_t bytes) { merge(range.node, bytes); });
}

void PoolRanges::merge(uint32_t node, uint64_t size) {
  placed_bytes_ -= size;
  if (fit_.free({node})) fit_.merge_batch();
}

void PoolRanges::empty_cache() {
  cache_.clear([&](RangeCache::Range range, uint64_t size) { merge(range.node, size); });
}

}  // namespace pave::core
