#pragma once

#include <optional>

#include "algorithms/linear_fit.h"
#include "algorithms/range_cache.h"
#include "algorithms/segregated_fit.h"

namespace pave::core {

/// Which hole a range takes. The last is for a linear pool, which ignores the second.
enum class Spot : uint8_t { best, lowest, from_end };

/// The ranges of a pool, in one index across its blocks: by best fit, or in order for a linear pool.
///
/// Once it has many ranges and they come and go, a cache stands before the index. That is emptied before any
/// refusal, and a pool that is only ever filled does not use it.
class PoolRanges {
 public:
  using Placement = LinearFit::Placement;

  PoolRanges(const Host& host, uint64_t largest_block)
      : cache_(host), fit_(host, largest_block), linear_(host) {}
  void make_linear() { is_linear_ = true; }
  /// For a pool whose size the caller has set: it must hold as many ranges as they have counted on.
  void forgo_cache() { may_cache_ = false; }

  /// Returns what `remove_region` needs.
  [[nodiscard]] Result<uint32_t> add_region(uint64_t size, uint32_t region);
  void remove_region(uint32_t anchor);

  /// The usual case of `allocate`, which gives node 0 for nothing. It may round the size up, even then.
  [[nodiscard]] PAVE_ALWAYS_INLINE Placement try_allocate(uint64_t& size, uint64_t alignment) {
    if (cache_.serves(size) && is_power_of_two(alignment)) [[likely]] {
      const RangeCache::Range* kept = cache_.take(size, alignment);
      size = RangeCache::class_size(size);
      if (kept) [[likely]]
        return {kept->offset, kept->node, kept->region};
    }
    return try_split(size, alignment);
  }

  /// Empty if nothing fits.
  [[nodiscard]] Result<std::optional<Placement>> allocate(uint64_t size, uint64_t alignment, Spot spot);
  /// As in `SegregatedFit`, and not for a linear pool.
  [[nodiscard]] Result<std::optional<Placement>> allocate_at(uint32_t start, ByteRange bytes,
                                                             uint64_t alignment);

  PAVE_ALWAYS_INLINE void free(const Placement& range, uint64_t size) {
    if (!cache_.offer({static_cast<uint32_t>(range.offset), range.node, range.region}, size))
      free_past_cache(range.node, size);
  }
  /// The same by its node alone, which takes two reads that the prefetches can start early.
  void free(uint32_t node) { free_past_cache(node, bounds(node).size); }
  [[nodiscard]] uint32_t region_of(uint32_t node) const {
    return is_linear_ ? linear_.region_of(node) : fit_.region_of(node);
  }
  [[nodiscard]] ByteRange bounds(uint32_t node) const {
    return is_linear_ ? linear_.bounds(node) : fit_.bounds({node});
  }
  void prefetch(uint32_t node) const {
    if (!is_linear_) fit_.prefetch(node);
  }
  void prefetch_more(uint32_t node) const {
    if (!is_linear_) fit_.prefetch_below(node);
  }

  /// Calls `visit(node, bounds)` with each range of a region that has not been freed, or is in the cache.
  template <class Visit>
  void for_each_range(uint32_t anchor, Visit visit) const {
    is_linear_ ? linear_.for_each_range(anchor, visit) : fit_.for_each_range({anchor}, visit);
  }
  [[nodiscard]] const RangeCache& cache() const { return cache_; }

  /// Neither is for a linear pool.
  void close_region(uint32_t anchor);
  void open_region(uint32_t anchor) { fit_.open_region({anchor}); }

  [[nodiscard]] uint64_t used_bytes() const { return linear_.live_bytes() + placed_bytes_ - cache_.bytes(); }

 private:
  Result<std::optional<Placement>> count(const Result<SegregatedFit::Placement>& placed, uint64_t size);
  Placement try_split(uint64_t size, uint64_t alignment);
  void free_past_cache(uint32_t node, uint64_t size);
  void merge(uint32_t node, uint64_t size);
  void empty_cache();

  bool is_linear_ = false;
  bool may_cache_ = true;
  uint8_t frees_ = 0;
  uint64_t placed_bytes_ = 0;  // in `fit_`
  RangeCache cache_;
  SegregatedFit fit_;
  LinearFit linear_;
};

}  // namespace pave::core
