#include "algorithms/lowest_fit.h"

#include <pave/compiler.h>

#include <algorithm>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr uint32_t misaligned_tries = 8;
constexpr const char* purpose = "an arena's ranges";

constexpr uint32_t saturated(uint64_t size) {
  return static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX));
}

}  // namespace

void LowestFit::add_region(uint32_t region, uint64_t size) {
  const Id id = new_node();
  Node& node = nodes_[id];
  node = {.size = size};
  node.region = region & (max_regions - 1);
  insert(id);
}

void LowestFit::remove_region(uint32_t region) {
  Id id = root_;
  while (nodes_[id].region != region)
    id = region < nodes_[id].region ? nodes_[id].hole.left : nodes_[id].hole.right;
  erase(id);
  recycle(id);
}

PAVE_ALWAYS_INLINE LowestFit::Id LowestFit::carve(Id hole, uint64_t gap, uint64_t size) {
  // The hole's node keeps the tail, so it stays where it is in the tree.
  const Id front = gap > 0 ? split_front(hole, gap) : none;
  Id id = hole;
  if (nodes_[hole].size == size) {
    erase(hole);
  } else {
    id = split_front(hole, size);
    refresh_upwards(hole);
  }
  if (front != none) insert(front);

  nodes_[id].state = live;
  nodes_[id].taken = {.stamp = ++last_stamp_};
  return id;
}

LowestFit::Id LowestFit::allocate(uint64_t size, uint64_t alignment) {
  const Id hole = find(size, alignment);
  return hole == none ? none : carve(hole, padding(nodes_[hole].offset, alignment), size);
}

LowestFit::Id LowestFit::allocate_in(Id hole, uint64_t offset, uint64_t size) {
  return carve(hole, offset - nodes_[hole].offset, size);
}

void LowestFit::free(Id id) {
  const Id before = nodes_[id].before;
  const Id after = nodes_[id].after;
  const bool before_is_hole = nodes_[before].state == vacant;
  const bool after_is_hole = nodes_[after].state == vacant;
  if (!before_is_hole && !after_is_hole) return insert(id);

  const Id hole = before_is_hole ? before : after;
  const bool bridges = before_is_hole && after_is_hole;
  if (bridges) erase(after);
  absorb(hole, id);
  if (bridges) absorb(hole, after);
  if (tracked_count_ > 0) return refresh_upwards(hole);
  const uint64_t size = nodes_[hole].size;
  for (Id up = hole; up != none && nodes_[up].hole.largest < size; up = nodes_[up].parent)
    nodes_[up].hole.largest = size;
}

void LowestFit::free_after(Id id, uint64_t frame) {
  nodes_[id].state = retiring;
  nodes_[id].taken.frame = frame;
  (oldest_retiring_ == none ? oldest_retiring_ : nodes_[newest_retiring_].taken.next_retiring) = id;
  newest_retiring_ = id;
}

LowestFit::Id LowestFit::next_retired(uint64_t frame) {
  const Id id = oldest_retiring_;
  if (id == none || nodes_[id].taken.frame > frame) return none;
  oldest_retiring_ = nodes_[id].taken.next_retiring;
  return id;
}

uint64_t LowestFit::trailing_hole() const {
  if (root_ == none) return 0;
  Id id = root_;
  while (nodes_[id].hole.right != none) id = nodes_[id].hole.right;
  return nodes_[id].after == none ? nodes_[id].size : 0;
}

// Nodes and their neighbours.

Result<> LowestFit::grow() {
  const Id lowest = std::max(nodes_.size(), Id{1});
  if (tracked_count_ > 0 && fits_.size() == nodes_.size()) PAVE_TRY(fits_.grow(purpose));
  PAVE_TRY(nodes_.grow(purpose));
  for (Id id = nodes_.size(); id-- > lowest;) recycle(id);
  return {};
}

LowestFit::Id LowestFit::new_node() {
  --spare_count_;
  return std::exchange(spare_, nodes_[spare_].after);
}

void LowestFit::recycle(Id id) {
  nodes_[id].state = unused;
  nodes_[id].after = std::exchange(spare_, id);
  ++spare_count_;
}

LowestFit::Id LowestFit::split_front(Id id, uint64_t size) {
  const Id front = new_node();
  Node& node = nodes_[id];
  nodes_[front] = {
      .offset = node.offset, .size = size, .before = node.before, .after = id, .region = node.region};
  nodes_[node.before].after = front;
  node.before = front;
  node.offset += size;
  node.size -= size;
  return front;
}

void LowestFit::absorb(Id id, Id neighbour) {
  const Node& gone = nodes_[neighbour];
  nodes_[id].offset = std::min(nodes_[id].offset, gone.offset);
  nodes_[id].size += gone.size;
  nodes_[gone.before].after = gone.after;
  nodes_[gone.after].before = gone.before;
  recycle(neighbour);
}

// Searching.

LowestFit::Id LowestFit::find(uint64_t size, uint64_t alignment) {
  const auto is_large = [&](Id subtree) { return nodes_[subtree].hole.largest >= size; };
  const auto slot = static_cast<size_t>(std::find(tracked_, tracked_ + tracked_count_, alignment) - tracked_);
  if (slot < tracked_count_) {
    const auto has_fit = [&](Id subtree) {
      return fits_[subtree][slot] >= saturated(size) && is_large(subtree);
    };
    Id id = first(root_, size, has_fit);
    while (id != none && usable(id, alignment) < size) id = next(id, size, has_fit);
    return id;
  }

  uint32_t tries = 0;
  for (Id id = first(root_, size, is_large); id != none; id = next(id, size, is_large)) {
    if (usable(id, alignment) >= size) return id;
    if (++tries != misaligned_tries) continue;
    if (track(alignment)) return find(size, alignment);
    if (alignment - 1 <= UINT64_MAX - size && largest_hole() >= size + alignment - 1)
      return find(size + alignment - 1, 1);
  }
  return none;
}

LowestFit::Id LowestFit::first_hole(uint64_t size) const {
  if (root_ == none) return none;
  return first(root_, size, [&](Id subtree) { return nodes_[subtree].hole.largest >= size; });
}

LowestFit::Id LowestFit::next_hole(Id hole, uint64_t size) const {
  return next(hole, size, [&](Id subtree) { return nodes_[subtree].hole.largest >= size; });
}

LowestFit::Id LowestFit::hole_below(uint32_t region, uint64_t offset) const {
  Id found = none;
  for (Id id = root_; id != none;) {
    const Node& node = nodes_[id];
    const bool is_below = node.region != region ? node.region < region : node.offset < offset;
    if (is_below) found = id;
    id = is_below ? node.hole.right : node.hole.left;
  }
  return found;
}

uint64_t LowestFit::usable(Id id, uint64_t alignment) const {
  return saturating_sub(nodes_[id].size, padding(nodes_[id].offset, alignment));
}

/// The lowest hole of a subtree that could hold `size`, skipping the parts that `may_fit` rules out.
template <class MayFit>
LowestFit::Id LowestFit::first(Id subtree, uint64_t size, MayFit may_fit) const {
  if (!may_fit(subtree)) return none;
  for (Id id = subtree;;) {
    const Node& node = nodes_[id];
    if (may_fit(node.hole.left)) {
      id = node.hole.left;
    } else if (node.size >= size || !may_fit(node.hole.right)) {
      return id;
    } else {
      id = node.hole.right;
    }
  }
}

template <class MayFit>
LowestFit::Id LowestFit::next(Id id, uint64_t size, MayFit may_fit) const {
  for (;;) {
    if (const Id right = first(nodes_[id].hole.right, size, may_fit); right != none) return right;
    while (nodes_[id].parent != none && nodes_[nodes_[id].parent].hole.right == id) id = nodes_[id].parent;
    id = nodes_[id].parent;
    if (id == none || nodes_[id].size >= size) return id;
  }
}

bool LowestFit::track(uint64_t alignment) {
  if (tracked_count_ == max_tracked) return false;
  while (fits_.size() < nodes_.size()) {
    if (!fits_.grow(purpose)) return false;
  }
  tracked_[tracked_count_++] = alignment;
  refresh_subtree(root_);
  return true;
}

// The treap.

// Growth is served from the hole at a region's end, so that one is kept near the root.
uint64_t LowestFit::priority(Id id) const {
  return uint64_t{nodes_[id].after == none} << 63 | scramble(id) >> 1;
}

void LowestFit::insert(Id id) {
  Node& node = nodes_[id];
  node.state = vacant;
  node.hole = {};
  node.parent = none;
  Id* link = &root_;
  while (*link != none) {
    node.parent = *link;
    Node& above = nodes_[*link];
    const bool lower = node.region != above.region ? node.region < above.region : node.offset < above.offset;
    link = lower ? &above.hole.left : &above.hole.right;
  }
  *link = id;
  refresh(id);
  refresh_upwards(node.parent);
  while (node.parent != none && priority(id) > priority(node.parent)) rotate_up(id);
}

void LowestFit::erase(Id id) {
  Node& node = nodes_[id];
  // As a hole of no size it leaves every `largest` right while it sinks.
  const uint64_t size = std::exchange(node.size, 0);
  refresh_upwards(id);
  while (node.hole.left != none && node.hole.right != none) {
    rotate_up(priority(node.hole.left) > priority(node.hole.right) ? node.hole.left : node.hole.right);
  }
  const Id child = node.hole.left != none ? node.hole.left : node.hole.right;
  link_to(id) = child;
  nodes_[child].parent = node.parent;
  node.size = size;
}

void LowestFit::rotate_up(Id id) {
  Node& node = nodes_[id];
  const Id parent = node.parent;
  Node& above = nodes_[parent];
  const bool is_left = above.hole.left == id;
  Id& inner = is_left ? node.hole.right : node.hole.left;

  link_to(parent) = id;
  (is_left ? above.hole.left : above.hole.right) = inner;
  nodes_[inner].parent = parent;
  inner = parent;
  node.parent = std::exchange(above.parent, id);
  refresh(parent);
  refresh(id);
}

LowestFit::Id& LowestFit::link_to(Id id) {
  const Id parent = nodes_[id].parent;
  if (parent == none) return root_;
  Hole& above = nodes_[parent].hole;
  return above.left == id ? above.left : above.right;
}

inline bool LowestFit::refresh(Id id) {
  Node& node = nodes_[id];
  const uint64_t largest =
      std::max({node.size, nodes_[node.hole.left].hole.largest, nodes_[node.hole.right].hole.largest});
  const bool fits_changed = tracked_count_ > 0 && refresh_fits(id);
  return std::exchange(node.hole.largest, largest) != largest || fits_changed;
}

bool LowestFit::refresh_fits(Id id) {
  const auto before = fits_[id];
  const auto& left = fits_[nodes_[id].hole.left];
  const auto& right = fits_[nodes_[id].hole.right];
  for (uint32_t slot = 0; slot < tracked_count_; ++slot) {
    fits_[id][slot] = std::max({saturated(usable(id, tracked_[slot])), left[slot], right[slot]});
  }
  return fits_[id] != before;
}

void LowestFit::refresh_subtree(Id id) {
  if (id == none) return;
  refresh_subtree(nodes_[id].hole.left);
  refresh_subtree(nodes_[id].hole.right);
  refresh(id);
}

void LowestFit::refresh_upwards(Id id) {
  while (id != none && refresh(id)) id = nodes_[id].parent;
}

}  // namespace pave::core
