#include "algorithms/segregated_fit.h"

#include <chrono>
#include <span>

namespace pave::core {
namespace {

/// Differs between allocators, even two that lived at one address, so that their handles do too.
uint32_t first_stamp(const void* owner) {
  const auto now = static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  return static_cast<uint32_t>(scramble(scramble(reinterpret_cast<uintptr_t>(owner)) + now)) * 2 *
             SegregatedFit::tier_count +
         1;
}

}  // namespace

SegregatedFit::SegregatedFit(const Host& host, uint64_t largest_region)
    : nodes_(host),
      stamps_(host),
      largest_region_(largest_region),
      end_bin_(bin_of(largest_region) + 2),
      last_stamp_(first_stamp(this)),
      host_(host) {
  occupied_[end_bin_ / 64] = uint64_t{0b11} << end_bin_ % 64;
}

SegregatedFit::~SegregatedFit() { host_.free_array(bins_, bin_count()); }

Result<SegregatedFit::RegionHandle> SegregatedFit::add_region(uint64_t size, uint32_t region) {
  assert(size != 0 && size <= largest_region_);
  if (!bins_) {
    bins_ = host_.allocate_array<Node*>(bin_count());
    if (!bins_) return no_host_memory("the bins of holes", bin_count() * sizeof(void*));
    std::uninitialized_fill_n(bins_, bin_count(), &last_);
  }
  PAVE_TRY(reserve_node());

  Node& anchor = take_node();
  stamps_[anchor.index] = no_handle;
  anchor.region = region;
  anchor.hole_begin = 0;
  anchor.hole_end = size;
  // The edges pass for the smallest of neighbours, so that a new region fills from 0 upwards.
  anchor.range_below = anchor.range_above = Magnitude::edge;
  anchor.below = anchor.above = &anchor;
  list_hole(anchor);
  capacity_ += size;
  return RegionHandle{anchor.index};
}

void SegregatedFit::remove_region(RegionHandle region) {
  merge_batch();
  Node& anchor = nodes_[region.anchor];
  assert(anchor.above == &anchor);
  capacity_ -= anchor.hole_size();
  unlist_hole(anchor);
  stamps_[anchor.index] = 0;
  recycle_node(anchor);
}

void SegregatedFit::close_region(RegionHandle region) {
  merge_batch();
  Node* node = &nodes_[region.anchor];
  do {
    unlist_hole(*node);
    node->link_to_this = nullptr;
    node = node->above;
  } while (node->index != region.anchor);
}

void SegregatedFit::open_region(RegionHandle region) {
  Node* node = &nodes_[region.anchor];
  do {
    list_hole(*node);
    node = node->above;
  } while (node->index != region.anchor);
}

Result<SegregatedFit::Placement> SegregatedFit::allocate(uint64_t size, uint64_t alignment, bool lowest) {
  if (size == 0 || alignment == 0) {
    return Error(ErrorCode::invalid_argument, "a range of size {} at alignment {}: neither may be 0", size,
                 alignment);
  }
  const uint64_t mask = ~alignment & (alignment - 1);
  if (mask < fine_mask_) {
    if (ranges_ != 0) underrated_by_ |= fine_mask_;
    fine_mask_ = mask;
  }
  // Each step costs more than the last. Merging the batch also yields spare nodes.
  std::optional<Fit> fit;
  if (size <= largest_region_ && bins_) {
    if (spare_) fit = try_bins(size, alignment);
    if (!fit) {
      merge_batch();
      fit = try_bins(size, alignment);
    }
    if (!fit) {
      relist_holes_for(size);
      fit = search_bins(size, alignment);
    }
  }
  if (!fit) {
    return Error(ErrorCode::out_of_space, "no hole holds {size} at alignment {}", size, alignment);
  }
  PAVE_TRY(reserve_node());
  coarse_mask_ |= mask;
  if (!lowest) return place(*fit, size, alignment);
  merge_batch();
  relist_holes_for(size);
  Node& hole = *lowest_hole(size, alignment);
  return place_in(hole, {round_up(hole.hole_begin, alignment), size}, alignment);
}

Result<SegregatedFit::Placement> SegregatedFit::allocate_at(uint32_t start, ByteRange bytes,
                                                            uint64_t alignment) {
  merge_batch();
  Node* hole = &nodes_[start];
  while (hole->hole_end < bytes.end() && stamps_[hole->above->index] != no_handle) hole = hole->above;
  if (hole->hole_begin > bytes.offset || hole->hole_end < bytes.end())
    return Error(ErrorCode::out_of_space, "the {size} at {} are not free", bytes.size, bytes.offset);
  PAVE_TRY(reserve_node());
  return place_in(*hole, bytes, alignment);
}

SegregatedFit::Node* SegregatedFit::lowest_hole(uint64_t size, uint64_t alignment) const {
  const auto position = [](const Node* hole) { return std::pair(hole->region, hole->hole_begin); };
  Node* lowest = nullptr;
  for (size_t bin = next_bin(bin_of(size), UINT64_MAX); bin < end_bin_; bin = next_bin(bin + 1, UINT64_MAX)) {
    for (Node* hole = bins_[bin]; hole != &last_; hole = hole->next_in_bin) {
      const bool fits = saturating_sub(hole->hole_size(), padding(hole->hole_begin, alignment)) >= size;
      if (fits && (!lowest || position(hole) < position(lowest))) lowest = hole;
    }
  }
  return lowest;
}

SegregatedFit::Placement SegregatedFit::place_in(Node& hole, ByteRange bytes, uint64_t alignment) {
  Node& node = take_node();
  unlist_hole(hole);
  link_above(hole, node, bytes);
  list_hole(hole);
  list_hole(node);
  return {bytes.offset, issue(node.index, tier_of(alignment)), node.region};
}

uint64_t SegregatedFit::host_bytes() const {
  return uint64_t{nodes_.size()} * sizeof(Node) + uint64_t{stamps_.size()} * sizeof(uint32_t) +
         (bins_ ? bin_count() * sizeof(void*) : 0);
}

/// The last resort, when no hole is sure to fit: walks the bins whose holes might. Two things keep a run of
/// such requests from walking the same holes again and again. Holes that fit move to the front of their bin,
/// about one for each miss; and after a long walk to the end, later ones stop at the holes that it saw.
std::optional<SegregatedFit::Fit> SegregatedFit::search_bins(uint64_t size, uint64_t alignment) {
  if (++epoch_ == 0) std::ranges::fill(shortages_, Shortage{});
  Shortage known;
  for (const Shortage& shortage : shortages_) {
    if (shortage.alignment == alignment && shortage.size <= size) known = shortage;
  }
  // Holes in lower bins go unseen, so nothing is learnt about the sizes that they could hold.
  uint64_t too_large = std::max(known.size, smallest_size_in(bin_of(size)));
  uint64_t misses = 0;
  uint64_t fits = 0;
  size_t found = end_bin_;

  const uint64_t wanted = wanted_bins(alignment);
  for (size_t bin = next_bin(bin_of(size), wanted); bin < end_bin_; bin = next_bin(bin + 1, wanted)) {
    for (Node* next = bins_[bin]; next != &last_ && next->epoch >= known.epoch;) {
      Node& hole = *std::exchange(next, next->next_in_bin);
      const uint64_t room = saturating_sub(hole.hole_size(), padding(hole.hole_begin, alignment));
      if (room < size) {
        too_large = std::max(too_large, room + 1);
        ++misses;
        ++misses_;
        continue;
      }
      unlist_hole(hole);
      list_hole(hole);
      found = std::min<size_t>(found, hole.bin);
      if (++fits > misses) return try_bin(found, size, alignment);
    }
  }
  if (misses >= long_search) remember({too_large, alignment, epoch_});
  return fits != 0 ? try_bin(found, size, alignment) : std::nullopt;
}

/// Corrects the bins of all holes if an underrated one might hold `size`: at most once for each power of two.
void SegregatedFit::relist_holes_for(uint64_t size) {
  if (underrated_by_ == 0) return;
  if (size > underrated_by_ && next_bin(bin_of(size - underrated_by_), UINT64_MAX) >= end_bin_) return;
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    if (stamps_[index] == 0 || !nodes_[index].link_to_this) continue;
    ++misses_;
    unlist_hole(nodes_[index]);
    list_hole(nodes_[index]);
  }
  underrated_by_ = 0;
}

void SegregatedFit::remember(const Shortage& shortage) {
  Shortage* replaced = std::find_if(shortages_, shortages_ + max_shortages - 1,
                                    [&](const Shortage& old) { return old.alignment == shortage.alignment; });
  std::copy_backward(shortages_, replaced, replaced + 1);
  shortages_[0] = shortage;
}

PAVE_NEVER_INLINE void SegregatedFit::merge_batch() {
  const std::span batch(batch_, std::exchange(batch_size_, 0));
  if (ranges_ > cached_nodes) {
    for (const Node* node : batch) {
      PAVE_PREFETCH(node->below);
      PAVE_PREFETCH(node->above);
      PAVE_PREFETCH(node->next_in_bin);
      PAVE_PREFETCH(node->link_to_this);
    }
  }
  Node* spare = spare_;
  for (Node* node : batch) {
    merge(*node);
    node->above = std::exchange(spare, node);
  }
  spare_ = spare;
  ranges_ -= batch.size();
  batch_limit_ = static_cast<uint32_t>(std::min<uint64_t>(ranges_ / ranges_per_batched_free, max_batch));
}

Result<> SegregatedFit::reserve_node() {
  if (spare_) return {};
  const uint32_t first = nodes_.size();
  if (first >= max_nodes)
    return Error(ErrorCode::limit_exceeded, "ranges cannot number more than {}", max_nodes);
  if (stamps_.size() == first) PAVE_TRY(stamps_.grow("the records of ranges"));
  PAVE_TRY(nodes_.grow("the records of ranges"));
  for (uint32_t end = nodes_.size(); end != std::max(first, 1u); --end) {
    Node& node = nodes_[end - 1];
    node.index = end - 1;
    recycle_node(node);
  }
  return {};
}

}  // namespace pave::core
