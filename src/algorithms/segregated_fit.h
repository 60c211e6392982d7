#pragma once

#include <pave/compiler.h>
#include <pave/units.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "algorithms/arithmetic.h"
#include "algorithms/host.h"
#include "algorithms/paged_array.h"

namespace pave::core {

/// Places ranges in any number of regions, each with its own offsets from 0, through one index of holes.
///
/// Only ranges have nodes, and each node also stands for the hole above its range. So padding costs no
/// memory, and a free unlinks one node and gives its space to the one below. A region is a ring of nodes,
/// closed by an anchor that has the lowest hole and no range.
///
///     0                                                             size
///     |  hole  |#### A ####|## B ##|     hole     |### C ###|  hole  |
///     '-anchor-'-----A-----'----------B-----------'---------C--------'
///
/// Holes are listed in bins, newest first, and a bitmap finds the next bin that has any. There are 64 size
/// classes to each power of two. The bins also know the finest and the coarsest alignment so far. A hole's
/// size counts from its first multiple of the finest, so mere padding is in no bin. And each class has two
/// bins: holes that contain a multiple of the coarsest go in the odd one, and such requests look only there.
///
/// Time goes on mispredicted branches and cache misses. Whether a hole is empty is a coin toss, so empty ones
/// sit in a bin that forgets them, and are unlisted like any other. A free touches up to eight scattered
/// nodes, so frees can wait for a batch, whose misses overlap.
///
/// Not thread-safe. The hot paths are in this header so that their callers can inline them.
class SegregatedFit {
 public:
  /// Names a range. `node` is below `node_count()`, so it can index a table of the caller's.
  struct Handle {
    uint32_t node = UINT32_MAX;
    uint32_t stamp = 0;
  };
  struct RegionHandle {
    uint32_t anchor;
  };
  struct Placement {
    uint64_t offset;
    Handle handle;
    uint32_t region;
  };

  /// A stamp also says what alignment its range was asked for at: its logarithm, or `no_tier` if it has none
  /// so small.
  static constexpr uint32_t tier_count = 32;
  static constexpr uint32_t no_tier = tier_count - 1;
  static constexpr uint32_t tier_of(uint64_t alignment) {
    if ((alignment & (alignment - 1)) != 0) [[unlikely]]
      return no_tier;
    return static_cast<uint32_t>(std::countr_zero(alignment | uint64_t{1} << no_tier));
  }
  static constexpr uint32_t tier_of(Handle range) { return range.stamp / 2 % tier_count; }

  /// No region will be larger than `largest_region`, which sets the number of bins. Allocates nothing.
  SegregatedFit(const Host& host, uint64_t largest_region);
  SegregatedFit(const SegregatedFit&) = delete;
  SegregatedFit& operator=(const SegregatedFit&) = delete;
  ~SegregatedFit();

  /// `region` is any number of the caller's, and comes back with each range placed there.
  [[nodiscard]] Result<RegionHandle> add_region(uint64_t size, uint32_t region);
  /// Requires that the region has no live range.
  void remove_region(RegionHandle region);
  /// Nothing is placed in a closed region, and nothing there may be freed or withdrawn until it is open
  /// again.
  void close_region(RegionHandle region);
  void open_region(RegionHandle region);
  /// Calls `visit(node, bounds)` with each live range of a region, in order.
  template <class Visit>
  void for_each_range(RegionHandle region, Visit visit) const {
    for (const Node* node = nodes_[region.anchor].above; node->index != region.anchor; node = node->above) {
      if (stamps_[node->index] % 2 == 1) visit(node->index, bounds({node->index}));
    }
  }

  /// Fails with `out_of_space` only if no hole fits, with `invalid_argument`, or for want of host memory.
  /// With `lowest` it takes the lowest region and offset, and looks at every hole that is large enough.
  [[nodiscard]] Result<Placement> allocate(uint64_t size, uint64_t alignment, bool lowest = false);
  /// Takes these very bytes, if they are free. It walks up to them from `start`: their region's anchor, or a
  /// live range below them. The alignment is one that `allocate` has seen, and no range is withdrawn.
  [[nodiscard]] Result<Placement> allocate_at(uint32_t start, ByteRange bytes, uint64_t alignment);
  /// The usual case of `allocate`, which makes no call and so inlines well. If it gives nothing, ask that.
  [[nodiscard]] std::optional<Placement> try_allocate(uint64_t size, uint64_t alignment);

  /// Takes any handle, a stale one or another allocator's too. The calls below require a live one.
  [[nodiscard]] bool is_live(Handle range) const {
    return range.node < stamps_.size() && stamps_[range.node] == range.stamp;
  }
  [[nodiscard]] uint32_t region_of(uint32_t node) const { return nodes_[node].region; }
  void prefetch(uint32_t node) const { PAVE_PREFETCH(&nodes_[node]); }

  void prefetch_below(uint32_t node) const { PAVE_PREFETCH(nodes_[node].below); }
  [[nodiscard]] ByteRange bounds(Handle range) const {
    const Node& node = nodes_[range.node];
    return {node.below->hole_end, node.range_size()};
  }
  /// For a live or withdrawn range. Frees wait in a batch, which is merged before any refusal. Returns
  /// whether that is now full, so that the caller must call `merge_batch`.
  [[nodiscard]] bool free(Handle range) { return withdraw_or_free(range, 0, 0); }
  void merge_batch();

  /// Ends a handle's life but keeps its range, to be freed or reissued.
  void withdraw(Handle range) {
    prefetch(range.node);
    stamps_[range.node] = no_handle;
  }
  /// `withdraw` if `keeps` is 1 and `free` if it is 0, with no branch. A kept range's stamp holds `link`, a
  /// node's number.
  [[nodiscard]] bool withdraw_or_free(Handle range, uint32_t link, uint32_t keeps) {
    stamps_[range.node] = (2 * link + no_handle) & (0 - keeps);
    Node* node = &nodes_[range.node];
    PAVE_PREFETCH(node);
    batch_[batch_size_] = node;
    batch_size_ += 1 - keeps;
    return batch_size_ >= batch_limit_;
  }
  [[nodiscard]] uint32_t link_of(uint32_t node) const { return (stamps_[node] - no_handle) / 2; }
  /// The old and the new size both round up to `padded` at the finest alignment, so the hole above keeps its
  /// bin.
  [[nodiscard]] Placement reissue(uint32_t index, uint64_t size, uint64_t padded, uint32_t tier) {
    Node& node = nodes_[index];
    const uint64_t offset = ((node.hole_begin - 1) | fine_mask_) + 1 - padded;
    node.hole_begin = offset + size;
    return {offset, issue(index, tier), node.region};
  }

  [[nodiscard]] uint64_t unfreed_ranges() const { return ranges_ - batch_size_; }
  /// One less than the largest power of two that divides every alignment so far.
  [[nodiscard]] uint64_t fine_mask() const { return fine_mask_; }
  [[nodiscard]] uint64_t capacity() const { return capacity_; }
  [[nodiscard]] uint64_t host_bytes() const;
  [[nodiscard]] uint32_t node_count() const { return nodes_.size(); }
  /// How many holes were looked at in vain. All other work is constant for each call.
  [[nodiscard]] uint64_t misses() const { return misses_; }

 private:
  /// Roughly how large a range is: four steps to each doubling.
  enum class Magnitude : uint8_t { edge = 0 };

  /// A range, and the hole above it, in one cache line. The range starts where the hole below ends.
  /// Fields that are written together lie apart, or compilers pack them into vectors, which is slower here.
  struct Node {
    uint64_t hole_begin = 0;
    Node* below = nullptr;
    Node* next_in_bin = nullptr;
    uint32_t index = 0;
    uint16_t bin = 0;
    Magnitude range_below = {};  ///< The node's own.
    Magnitude range_above = {};
    uint64_t hole_end = 0;
    Node* above = nullptr;  ///< In a spare node, the next spare.
    uint32_t epoch = 0;     ///< When the hole was listed.
    uint32_t region = 0;
    Node** link_to_this =
        nullptr;  ///< The bin's head, or the `next_in_bin` of the hole before. Null in a closed region.

    [[nodiscard]] uint64_t range_size() const { return hole_begin - below->hole_end; }
    [[nodiscard]] uint64_t hole_size() const { return hole_end - hole_begin; }
  };

  /// The first hole of a bin, and what a request at its lowest aligned offset leaves below and above.
  struct Fit {
    size_t bin;
    Node* hole;
    uint64_t padding;
    uint64_t slack;
  };

  /// What a long search learnt: no hole listed before `epoch` has room for `size` at `alignment`.
  struct Shortage {
    uint64_t size = 0;
    uint64_t alignment = 0;
    uint32_t epoch = 0;
  };

  static constexpr uint32_t class_bits = 6;
  static constexpr uint64_t classes_per_doubling = uint64_t{1} << class_bits;
  /// Larger holes share the last class. A region has room for at most 4,096 of them.
  static constexpr uint32_t size_bits = 52;
  static constexpr uint32_t max_bins = 2 * classes_per_doubling * (size_bits - class_bits + 1);
  static constexpr uint64_t odd_bins = 0xAAAA'AAAA'AAAA'AAAA;
  static constexpr uint32_t max_tries = 64;
  /// A search with fewer misses is as cheap to repeat as to remember.
  static constexpr uint32_t long_search = 16;
  static constexpr uint32_t max_batch = 16;
  /// Only a search that would otherwise fail sees the batch, so it stays a small part of the whole.
  static constexpr uint32_t ranges_per_batched_free = 32;
  static constexpr uint32_t max_shortages = 8;
  static constexpr uint32_t max_nodes = 1u << 30;
  static constexpr uint32_t no_handle = 2;
  /// Fewer nodes than this stay in the cache, and prefetching them is a waste.
  static constexpr uint32_t cached_nodes = 4096;

  /// The even bin of a size class. A double's exponent and leading fraction bits are that class already, and
  /// the conversion is faster than a bit scan. The bias gives each size under 64 a class of its own.
  static constexpr size_t bin_of(uint64_t size) {
    static_assert(std::numeric_limits<double>::is_iec559);
    constexpr auto leading_bits = [](uint64_t value) {
      constexpr uint32_t fraction_bits = std::numeric_limits<double>::digits - 1;
      const auto exact = static_cast<double>(static_cast<int64_t>(value + classes_per_doubling));
      return static_cast<size_t>(std::bit_cast<uint64_t>(exact) >> (fraction_bits - class_bits));
    };
    if (size >> size_bits != 0) [[unlikely]]
      return 2 * (leading_bits(uint64_t{1} << size_bits) - leading_bits(0));
    return 2 * (leading_bits(size) - leading_bits(0));
  }
  static constexpr Magnitude magnitude_of(uint64_t size) {
    static_assert(max_bins / 32 <= UINT8_MAX);
    return static_cast<Magnitude>(bin_of(size) / 32);
  }
  static constexpr uint64_t smallest_size_in(size_t bin) {
    const size_t size_class = bin / 2;
    const uint64_t fraction = classes_per_doubling + size_class % classes_per_doubling;
    return (fraction << (size_class / classes_per_doubling)) - classes_per_doubling;
  }

  static constexpr uint64_t round_down(uint64_t value, uint64_t unit) {
    return (unit & (unit - 1)) == 0 ? value & (0 - unit) : value - value % unit;
  }

  /// `first` if `mask` is all ones, `second` if it is 0. Compilers turn the plain form into a branch.
  static Node& select(uint64_t mask, Node& first, Node& second) {
    const auto one = reinterpret_cast<uintptr_t>(&first);
    const auto other = reinterpret_cast<uintptr_t>(&second);
    return *reinterpret_cast<Node*>(other ^ ((one ^ other) & static_cast<uintptr_t>(mask)));
  }

  [[nodiscard]] size_t bin_count() const { return end_bin_ + 2; }
  [[nodiscard]] uint64_t wanted_bins(uint64_t alignment) const;
  [[nodiscard]] size_t next_bin(size_t first, uint64_t wanted) const;
  std::optional<Fit> try_bins(uint64_t size, uint64_t alignment);
  std::optional<Fit> search_bins(uint64_t size, uint64_t alignment);
  [[nodiscard]] std::optional<Fit> try_bin(size_t bin, uint64_t size, uint64_t alignment) const;
  void remember(const Shortage& shortage);
  [[nodiscard]] Node* lowest_hole(uint64_t size, uint64_t alignment) const;
  Placement place(const Fit& fit, uint64_t size, uint64_t alignment);
  Placement place_in(Node& hole, ByteRange bytes, uint64_t alignment);
  void link_above(Node& below, Node& node, ByteRange bytes);

  void list_hole(Node& node);
  void list_hole(Node& node, uint64_t begin, uint64_t size);
  void list_no_hole(Node& node);
  void relist_holes_for(uint64_t size);
  void unlist_hole(const Node& node);
  void merge(const Node& node);

  Handle issue(uint32_t node, uint32_t tier) {
    last_stamp_ += 2 * tier_count;
    return {node, stamps_[node] = last_stamp_ + 2 * tier};
  }
  Result<> reserve_node();
  Node& take_node() { return *std::exchange(spare_, spare_->above); }
  void recycle_node(Node& node) { node.above = std::exchange(spare_, &node); }

  PagedArray<Node> nodes_;
  /// Odd for a live range, `no_handle` or more for an anchor or a withdrawn range, or else 0. Kept apart,
  /// since checking a handle cannot be put off and so should seldom leave the cache.
  PagedArray<uint32_t, 1024> stamps_;
  Node** bins_ = nullptr;
  uint64_t largest_region_;
  /// The two bins from here on are empty, yet have their bits set, which ends any scan of the bitmap.
  size_t end_bin_;
  Node* spare_ = nullptr;
  uint32_t batch_size_ = 0;
  uint32_t batch_limit_ = 0;
  uint32_t epoch_ = 0;
  /// The finest and the coarsest alignment so far, less one. Each counts as its largest power-of-two factor.
  uint64_t fine_mask_ = UINT64_MAX;
  uint64_t coarse_mask_ = 0;
  /// Holes that were listed under a coarser `fine_mask_` may hold this much more than their bins say.
  uint64_t underrated_by_ = 0;
  uint32_t last_stamp_;
  uint64_t ranges_ = 0;  ///< With those in the batch.
  uint64_t misses_ = 0;
  uint64_t capacity_ = 0;
  /// Ends every bin's list, so that no link is null.
  Node last_;
  Node* batch_[max_batch] = {};
  uint64_t occupied_[max_bins / 64] = {};
  /// One for each alignment, most recent first.
  Shortage shortages_[max_shortages];
  Host host_;
};

PAVE_ALWAYS_INLINE auto SegregatedFit::try_allocate(uint64_t size, uint64_t alignment)
    -> std::optional<Placement> {
  // A size of zero wraps around, and fails its comparison.
  const bool usual = size - 1 < largest_region_ && alignment > fine_mask_ && alignment - 1 <= coarse_mask_ &&
                     (alignment & (alignment - 1)) == 0 && spare_;
  if (!usual) [[unlikely]]
    return std::nullopt;
  const std::optional<Fit> fit = try_bins(size, alignment);
  if (!fit) [[unlikely]]
    return std::nullopt;
  return place(*fit, size, alignment);
}

/// A mask for the bitmap: a multiple of the coarsest alignment can use the odd bins only.
inline uint64_t SegregatedFit::wanted_bins(uint64_t alignment) const {
  return odd_bins | (0 - uint64_t{(alignment & coarse_mask_) != 0});
}

/// The first bin from `first` on that has a hole and is among `wanted`; if none, `end_bin_` or one more.
inline size_t SegregatedFit::next_bin(size_t first, uint64_t wanted) const {
  uint64_t bits = (occupied_[first / 64] & wanted) >> first % 64;
  while (bits == 0) [[unlikely]] {
    first = (first | 63) + 1;
    bits = occupied_[first / 64] & wanted;
  }
  return first + static_cast<unsigned>(std::countr_zero(bits));
}

PAVE_ALWAYS_INLINE auto SegregatedFit::try_bin(size_t bin, uint64_t size, uint64_t alignment) const
    -> std::optional<Fit> {
  Node* hole = bins_[bin];
  const uint64_t skipped = padding(hole->hole_begin, alignment);
  if (hole->hole_size() < size || hole->hole_size() - size < skipped) [[unlikely]]
    return std::nullopt;
  return Fit{bin, hole, skipped, hole->hole_size() - size - skipped};
}

/// Tries the nearest bins, then one whose holes are sure to fit. The coarsest requests get more tries than
/// one, since for them "sure" means much larger.
PAVE_ALWAYS_INLINE auto SegregatedFit::try_bins(uint64_t size, uint64_t alignment) -> std::optional<Fit> {
  size_t bin = bin_of(size);
  for (uint32_t tries = 1;; ++tries) {
    bin = next_bin(bin, wanted_bins(alignment));
    if (const std::optional<Fit> fit = try_bin(bin, size, alignment)) [[likely]]
      return fit;
    if (bin >= end_bin_) return std::nullopt;
    ++misses_;
    const bool go_on = wanted_bins(alignment) == odd_bins && tries < max_tries;
    bin = go_on ? bin + 1 : std::min(bin_of(saturating_add(size, alignment - 1 - fine_mask_)) + 2, end_bin_);
  }
}

PAVE_ALWAYS_INLINE void SegregatedFit::link_above(Node& below, Node& node, ByteRange bytes) {
  const auto [offset, size] = bytes;
  node.hole_begin = offset + size;
  node.hole_end = std::exchange(below.hole_end, offset);
  node.range_below = magnitude_of(size);
  node.range_above = std::exchange(below.range_above, node.range_below);
  node.below = &below;
  node.above = std::exchange(below.above, &node);
  node.above->below = &node;
  node.region = below.region;
  ++ranges_;
}

PAVE_ALWAYS_INLINE auto SegregatedFit::place(const Fit& fit, uint64_t size, uint64_t alignment) -> Placement {
  Node& below = *fit.hole;
  Node& node = take_node();
  const Handle handle = issue(node.index, tier_of(alignment));

  Node* next = below.next_in_bin;
  bins_[fit.bin] = next;
  next->link_to_this = &bins_[fit.bin];
  occupied_[fit.bin / 64] ^= uint64_t{next == &last_} << fit.bin % 64;

  // The range takes the high end of the hole or the low one, so that what is left over stays beside the
  // smaller neighbour. That packs better than best fit alone.
  const uint64_t high = 0 - uint64_t{below.range_below < below.range_above};
  const uint64_t lowest = below.hole_begin + fit.padding;
  const uint64_t shift = round_down(fit.slack, alignment);
  const uint64_t offset = lowest + (shift & high);

  link_above(below, node, {offset, size});

  // Usually one side is left with mere padding, and the other has all of `shift`.
  const uint64_t tail = (0 - size) & fine_mask_;
  if (fit.padding <= fine_mask_ && fit.slack - shift == tail) [[likely]] {
    list_no_hole(below);
    list_no_hole(node);
    if (shift != 0) list_hole(select(high, below, node), lowest + ((size + tail) & ~high), shift);
  } else {
    list_hole(below);
    list_hole(node);
  }
  return {offset, handle, node.region};
}

PAVE_ALWAYS_INLINE void SegregatedFit::list_hole(Node& node) {
  const uint64_t skipped = std::min((0 - node.hole_begin) & fine_mask_, node.hole_size());
  list_hole(node, node.hole_begin + skipped, node.hole_size() - skipped);
}

/// `begin` and `size` are those of the part that the finest alignment can use.
PAVE_ALWAYS_INLINE void SegregatedFit::list_hole(Node& node, uint64_t begin, uint64_t size) {
  const bool has_boundary = ((0 - begin) & coarse_mask_) < size;
  const size_t bin = bin_of(size) + has_boundary;
  Node** bins = bins_;
  Node* next = bins[bin];
  node.bin = static_cast<uint16_t>(bin);
  node.epoch = epoch_;
  node.next_in_bin = next;
  node.link_to_this = &bins[bin];
  next->link_to_this = &node.next_in_bin;
  bins[bin] = &node;
  bins[0] = &last_;  // Forgets an empty hole.
  occupied_[bin / 64] |= uint64_t{1} << bin % 64;
}

/// A short cut for an empty hole: enough for `unlist_hole` to do no harm.
inline void SegregatedFit::list_no_hole(Node& node) {
  node.next_in_bin = &last_;
  node.link_to_this = bins_;
}

inline void SegregatedFit::unlist_hole(const Node& node) {
  Node* next = node.next_in_bin;
  Node** link = node.link_to_this;
  const size_t bin = node.bin;
  *link = next;
  next->link_to_this = link;
  // Bin 0's bit ends up meaningless, and no search starts that low.
  occupied_[bin / 64] ^= (uint64_t{next == &last_} & uint64_t{link == &bins_[bin]}) << bin % 64;
}

/// Gives the node's range and hole to the node below.
PAVE_ALWAYS_INLINE void SegregatedFit::merge(const Node& node) {
  Node& below = *node.below;
  below.hole_end = node.hole_end;
  below.range_above = node.range_above;
  below.above = node.above;
  below.above->below = &below;
  unlist_hole(node);
  unlist_hole(below);
  list_hole(below);
}

}  // namespace pave::core
