#pragma once

#include <optional>

#include "algorithms/linear_fit.h"
#include "algorithms/segregated_fit.h"

namespace pave::core {

/// The ranges of a pool, in one index across its blocks: by best fit, or in order for a linear pool.
class PoolRanges {
 public:
  using Placement = LinearFit::Placement;

  PoolRanges(const Host& host, uint64_t largest_block) : general_(host, largest_block), linear_(host) {}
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
    const auto placed = general_.try_allocate(size, alignment);  // which has no regions in a linear pool
    if (!placed) return std::nullopt;
    return Placement{placed->offset, placed->handle.node, placed->region};
  }

  /// Empty if nothing fits.
  [[nodiscard]] Result<std::optional<Placement>> allocate(uint64_t size, uint64_t alignment) {
    if (is_linear_) {
      PAVE_TRY(linear_.prepare());
      return linear_.allocate(size, alignment);
    }
    const auto placed = general_.allocate(size, alignment);
    if (placed) return std::optional(Placement{placed->offset, placed->handle.node, placed->region});
    if (placed.error().code() == ErrorCode::out_of_space) return std::optional<Placement>();
    return placed.error();
  }

  void free(uint32_t node) {
    is_linear_ ? linear_.free(node) : general_.free_batched(general_.handle_of(node));
  }

  void prefetch(uint32_t node) const {
    if (!is_linear_) general_.prefetch(node);
  }
  [[nodiscard]] uint32_t region_of(uint32_t node) const {
    return is_linear_ ? linear_.region_of(node) : general_.region_of(node);
  }
  [[nodiscard]] uint64_t used_bytes() const { return linear_.live_bytes() + general_.live_bytes(); }

 private:
  bool is_linear_ = false;
  SegregatedFit general_;
  LinearFit linear_;
};

}  // namespace pave::core
