#pragma once

#include <array>

#include "algorithms/segregated_fit.h"

namespace pave::core {

/// A `SegregatedFit` that, while it has room to spare, parks freed ranges without merging them, and hands
/// each to the next request of its size and alignment. That skips the merge and the split, and every cache
/// miss on a neighbour.
///
/// Sizes match in units of the finest alignment, so nothing is rounded. What is parked takes a bounded share
/// of the free bytes, sizes that are no longer asked for trickle back, and all is merged before any refusal.
///
/// Only `allocate` and `add_region` take host memory. Not thread-safe.
class RecyclingFit {
 public:
  using Handle = SegregatedFit::Handle;
  using Placement = SegregatedFit::Placement;

  /// Parked ranges may take half of what is free beyond a `1 / reserve_divisor` part of the capacity. A fixed
  /// capacity wants a large reserve, so that it packs at its best when it fills up.
  RecyclingFit(const Host& host, uint64_t largest_region, uint64_t reserve_divisor)
      : fit_(host, largest_region), host_(host), reserve_divisor_(reserve_divisor) {}
  ~RecyclingFit();

  [[nodiscard]] Result<SegregatedFit::RegionHandle> add_region(uint64_t size, uint32_t region);
  /// Requires that the region has no live range.
  void remove_region(SegregatedFit::RegionHandle region);
  void close_region(SegregatedFit::RegionHandle region) {
    merge_parked();
    fit_.close_region(region);
  }
  void open_region(SegregatedFit::RegionHandle region) { fit_.open_region(region); }

  /// Fails with `out_of_space` only if no hole fits, with `invalid_argument`, or for want of host memory.
  [[nodiscard]] Result<Placement> allocate(uint64_t size, uint64_t alignment, bool lowest = false);
  [[nodiscard]] Result<Placement> allocate_at(uint32_t start, ByteRange bytes, uint64_t alignment);

  /// The two usual cases of `allocate`, which make no call and so inline well. If neither gives anything, ask
  /// that.
  [[nodiscard]] PAVE_ALWAYS_INLINE std::optional<Placement> try_reuse(uint64_t size, uint64_t alignment) {
    const uint32_t tier = SegregatedFit::tier_of(alignment);
    const Row& row = rows_[tier];
    const uint64_t unit = (size - 1) >> unit_shift_;
    uint32_t& head = row.heads[unit < row.limit ? unit : row.size];
    if (head == 0) return std::nullopt;
    const uint32_t node = head;
    head = fit_.link_of(node);
    const uint64_t padded = ((size - 1) | unit_mask_) + 1;
    parked_bytes_ -= padded;
    --parked_ranges_;
    live_bytes_ += size;
    return fit_.reissue(node, size, padded, tier);
  }
  [[nodiscard]] PAVE_ALWAYS_INLINE std::optional<Placement> try_split(uint64_t size, uint64_t alignment) {
    const std::optional<Placement> placed = fit_.try_allocate(size, alignment);
    if (placed) live_bytes_ += size;
    return placed;
  }

  /// Makes holes of all that has been freed.
  void merge_all() {
    merge_parked();
    fit_.merge_batch();
  }

  /// Takes any handle, a stale one or another allocator's too.
  [[nodiscard]] bool is_live(Handle range) const { return fit_.is_live(range); }

  /// Ends a handle's life ahead of its `free`.
  void withdraw(Handle range) { fit_.withdraw(range, 0); }
  /// Requires a live or withdrawn range, with its offset and size.
  PAVE_ALWAYS_INLINE void free(Handle range, ByteRange bounds) {
    park(range.node, SegregatedFit::tier_of(range), bounds);
  }
  /// The same by its node. While all have one alignment, that saves waiting for its stamp.
  PAVE_ALWAYS_INLINE void free(uint32_t node, ByteRange bounds) {
    park(node, sole_tier_ != several_tiers ? sole_tier_ : SegregatedFit::tier_of(fit_.handle_of(node)),
         bounds);
  }

  [[nodiscard]] const SegregatedFit& fit() const { return fit_; }
  [[nodiscard]] uint64_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] uint64_t live_ranges() const { return fit_.unfreed_ranges() - parked_ranges_; }
  [[nodiscard]] uint64_t parked_bytes() const { return parked_bytes_; }
  [[nodiscard]] uint64_t host_bytes() const;

 private:
  /// The lists of one alignment, by size in units, and after them one that is always empty. They are linked
  /// through the ranges' stamps. Node 0, which is never used, ends a list.
  struct Row {
    uint32_t* heads;
    uint32_t limit = 0;  // sizes from here on are not parked just now
    uint32_t size = 0;
  };

  /// It bounds the merging before a refusal.
  static constexpr uint32_t max_parked = 32'768;

  static constexpr uint32_t several_tiers = SegregatedFit::tier_count;

  PAVE_ALWAYS_INLINE void park(uint32_t node, uint32_t tier, ByteRange bounds) {
    live_bytes_ -= bounds.size;
    const Row& row = rows_[tier];
    const uint64_t unit = (bounds.size - 1) >> unit_shift_;
    const uint64_t parked = parked_bytes_ + ((bounds.size - 1) | unit_mask_) + 1;
    if (unit < row.limit && live_bytes_ + 2 * parked <= ceiling_ && parked_ranges_ < max_parked &&
        bounds.end() <= last_whole_unit_) {
      fit_.withdraw({node}, std::exchange(row.heads[unit], node));
      parked_bytes_ = parked;
      ++parked_ranges_;
      return;
    }
    merge(node);
  }

  Result<> reserve_row(uint64_t alignment);
  void merge(uint32_t node);
  void review();
  void evict(uint32_t lists, uint32_t most);
  void merge_parked() { evict(UINT32_MAX, UINT32_MAX); }

  int unit_shift_ = 0;
  uint32_t parked_ranges_ = 0;
  uint64_t unit_mask_ = 0;
  uint64_t ceiling_ = 0;  // the capacity less the reserve
  uint64_t parked_bytes_ = 0;
  uint64_t live_bytes_ = 0;
  /// A range is parked as whole units, which may not pass the end of a region that is not whole units itself.
  uint64_t last_whole_unit_ = 0;
  uint32_t sole_tier_ = several_tiers;
  uint32_t no_list_ = 0;
  std::array<Row, SegregatedFit::tier_count> rows_ = [&] {
    std::array<Row, SegregatedFit::tier_count> rows;
    rows.fill({&no_list_});
    return rows;
  }();
  SegregatedFit fit_;

  uint32_t batches_ = 0;
  uint32_t next_tier_ = 0;
  uint32_t next_unit_ = 0;
  uint64_t region_size_bits_ = 0;
  uint64_t smallest_region_ = UINT64_MAX;
  Host host_;
  const uint64_t reserve_divisor_;
};

}  // namespace pave::core
