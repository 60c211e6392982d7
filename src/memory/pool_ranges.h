#pragma once

#include <optional>

#include "algorithms/linear_fit.h"
#include "algorithms/recycling_fit.h"

namespace pave::core {

/// Which hole a range takes. The last is for a linear pool, which ignores the second.
enum class Spot : uint8_t { best, lowest, from_end };

/// The ranges of a pool, in one index across its blocks: by best fit, or in order for a linear pool.
class PoolRanges {
 public:
  using Placement = LinearFit::Placement;

  PoolRanges(const Host& host, uint64_t largest_block) : general_(host, largest_block, 16), linear_(host) {}
  void make_linear() { is_linear_ = true; }

  /// Returns what `remove_region` needs.
  [[nodiscard]] Result<uint32_t> add_region(uint64_t size, uint32_t region) {
    if (!is_linear_)
      return general_.add_region(size, region).transform([](auto handle) { return handle.anchor; });
    PAVE_TRY(linear_.add_region(size, region));
    return region;
  }
  void remove_region(uint32_t anchor) {
    is_linear_ ? linear_.remove_region(anchor) : general_.remove_region({anchor});
  }

  /// The usual case of `allocate`.
  [[nodiscard]] PAVE_ALWAYS_INLINE std::optional<Placement> try_allocate(uint64_t size, uint64_t alignment) {
    auto placed = general_.try_reuse(size, alignment);  // which has no regions in a linear pool
    if (!placed) placed = general_.try_split(size, alignment);
    if (!placed) return std::nullopt;
    return Placement{placed->offset, placed->handle.node, placed->region};
  }

  /// Empty if nothing fits.
  [[nodiscard]] Result<std::optional<Placement>> allocate(uint64_t size, uint64_t alignment, Spot spot) {
    if (!is_linear_) return found(general_.allocate(size, alignment, spot == Spot::lowest));
    PAVE_TRY(linear_.prepare());
    return linear_.allocate(size, alignment, spot == Spot::from_end);
  }
  /// As in `SegregatedFit`, and not for a linear pool.
  [[nodiscard]] Result<std::optional<Placement>> allocate_at(uint32_t start, ByteRange bytes,
                                                             uint64_t alignment) {
    return found(general_.allocate_at(start, bytes, alignment));
  }

  PAVE_ALWAYS_INLINE void free(uint32_t node, ByteRange bounds) {
    if (is_linear_) [[unlikely]]
      return linear_.free(node);
    general_.free(node, bounds);
  }

  /// The same by its node alone, which takes two reads that the prefetches can start early.
  void free(uint32_t node) { free(node, bounds(node)); }
  [[nodiscard]] uint32_t region_of(uint32_t node) const {
    return is_linear_ ? linear_.region_of(node) : general_.fit().region_of(node);
  }
  [[nodiscard]] ByteRange bounds(uint32_t node) const {
    return is_linear_ ? linear_.bounds(node) : general_.fit().bounds(general_.fit().handle_of(node));
  }
  void prefetch(uint32_t node) const {
    if (!is_linear_) general_.fit().prefetch(node);
  }
  void prefetch_more(uint32_t node) const {
    if (!is_linear_) general_.fit().prefetch_below(node);
  }

  /// Calls `visit(node, bounds)` with each range of a region that has not been freed.
  template <class Visit>
  void for_each_range(uint32_t anchor, Visit visit) const {
    is_linear_ ? linear_.for_each_range(anchor, visit) : general_.fit().for_each_range({anchor}, visit);
  }

  /// Neither is for a linear pool.
  void close_region(uint32_t anchor) { general_.close_region({anchor}); }
  void open_region(uint32_t anchor) { general_.open_region({anchor}); }

  [[nodiscard]] uint64_t used_bytes() const { return linear_.live_bytes() + general_.live_bytes(); }

 private:
  static Result<std::optional<Placement>> found(const Result<RecyclingFit::Placement>& placed) {
    if (placed) return std::optional(Placement{placed->offset, placed->handle.node, placed->region});
    if (placed.error().code() == ErrorCode::out_of_space) return std::optional<Placement>();
    return placed.error();
  }

  bool is_linear_ = false;
  RecyclingFit general_;
  LinearFit linear_;
};

}  // namespace pave::core
