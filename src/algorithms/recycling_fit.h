#pragma once

#include <array>

#include "algorithms/segregated_fit.h"

namespace pave::core {

/// A `SegregatedFit` of one region that, while it has room to spare, parks freed ranges without merging them,
/// and hands each to the next request of its size and alignment. That skips the merge and the split, and
/// every cache miss on a neighbour.
///
/// Sizes match in units of the finest alignment, so nothing is rounded. Parked ranges may take half of what
/// is free beyond a quarter of the capacity, so that it packs at its best when it fills up. That room goes to
/// the smallest sizes. Those that are no longer asked for trickle back, and all is merged before any refusal
/// and when the last range goes.
///
/// Only `open` and `allocate` take host memory. Not thread-safe.
class RecyclingFit {
 public:
  using Handle = SegregatedFit::Handle;
  using Placement = SegregatedFit::Placement;

  RecyclingFit(const Host& host, uint64_t capacity)
      : fit_(host, capacity), capacity_(capacity), host_(host) {}
  ~RecyclingFit();
  [[nodiscard]] Result<> open();

  /// Fails with `out_of_space` only if no hole fits, with `invalid_argument`, or for want of host memory.
  [[nodiscard]] Result<Placement> allocate(uint64_t size, uint64_t alignment, bool lowest = false);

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
    if (!placed) return placed;
    live_bytes_ += size;
    size_bits_[SegregatedFit::tier_of(placed->handle)] |= size;
    return placed;
  }

  /// Takes any handle, a stale one or another allocator's too.
  [[nodiscard]] bool is_live(Handle range) const { return fit_.is_live(range); }

  /// Ends a handle's life ahead of its `free`.
  void withdraw(Handle range) { fit_.withdraw(range); }
  /// Requires a live or withdrawn range, with its offset and size.
  PAVE_ALWAYS_INLINE void free(Handle range, ByteRange bounds) {
    live_bytes_ -= bounds.size;
    const Row& row = rows_[SegregatedFit::tier_of(range)];
    const uint64_t unit = (bounds.size - 1) >> unit_shift_;
    const uint64_t padded = ((bounds.size - 1) | unit_mask_) + 1;
    // Whether it is parked can be a coin toss, so nothing branches on that.
    const uint32_t parks = uint32_t{unit < row.limit} & uint32_t{parked_ranges_ < max_parked} &
                           uint32_t{live_bytes_ + 2 * (parked_bytes_ + padded) <= ceiling_} &
                           uint32_t{bounds.end() <= last_whole_unit_};
    uint32_t& head = row.heads[std::min<uint64_t>(unit, row.limit)];
    const uint32_t link = head;
    head ^= (link ^ range.node) & (0 - parks);
    parked_bytes_ += padded & (0 - uint64_t{parks});
    parked_ranges_ += parks;
    if (fit_.withdraw_or_free(range, link, parks) || live_bytes_ == 0) [[unlikely]]
      merge();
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

  /// It bounds the merging that one call can meet.
  static constexpr uint32_t max_parked = 32'768;

  Result<> reserve_row(uint64_t alignment);
  void merge();
  void review();
  void evict(uint32_t lists, uint32_t most);
  void merge_parked() { evict(UINT32_MAX, UINT32_MAX); }

  int unit_shift_ = 0;
  uint32_t parked_ranges_ = 0;
  uint64_t unit_mask_ = 0;
  uint64_t ceiling_ = 0;  // for the live bytes and twice the parked ones
  uint64_t parked_bytes_ = 0;
  uint64_t live_bytes_ = 0;
  /// A range is parked as whole units, which may not pass the end of the region.
  uint64_t last_whole_unit_ = 0;
  uint32_t no_list_ = 0;
  std::array<Row, SegregatedFit::tier_count> rows_ = [&] {
    std::array<Row, SegregatedFit::tier_count> rows;
    rows.fill({&no_list_});
    return rows;
  }();
  SegregatedFit fit_;

  /// For each alignment, the bits that its sizes have had.
  uint64_t size_bits_[SegregatedFit::tier_count] = {};
  uint32_t batches_ = 0;
  uint32_t next_tier_ = 0;
  uint32_t next_unit_ = 0;
  const uint64_t capacity_;
  Host host_;
};

}  // namespace pave::core
