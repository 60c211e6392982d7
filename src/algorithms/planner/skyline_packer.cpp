#include "algorithms/planner/skyline_packer.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace pave::core::planner {

Result<> SkylinePacker::prepare(Workspace& workspace) {
  workspace.take(ledges_, model_.sections() + 2);
  workspace.take(tree_, size_t{2} * model_.count());
  workspace.take(partners_, model_.most_partners());
  workspace.take(spare_, model_.most_partners());
  return workspace.check();
}

bool SkylinePacker::pack(const Order& order, std::span<uint64_t> offsets, Budget& budget) {
  const uint32_t count = model_.count();
  for (uint32_t box = 0; box < count; ++box)
    tree_[count + box] = {order.rank_of(box), model_[box].end, model_[box].end};
  for (size_t node = count - 1; node > 0; --node) summarise(node);

  // The left stack only descends, so the current ledge is a valley as soon as the next is higher. An empty
  // ledge at the bottom of each stack is the outermost wall.
  Ledge* left = &ledges_.front();
  Ledge* right = &ledges_.back();
  *left = *right = {overflow, 0, 0};
  const auto is_wall = [](const Ledge* ledge) { return ledge->begin == ledge->end; };
  Ledge current{0, 0, model_.sections()};
  while (tree_[1].rank != none) {
    if (!is_wall(left) && left->height == current.height) {
      current.begin = (left--)->begin;
    } else if (!is_wall(right) && right->height == current.height) {
      current.end = (right++)->end;
    } else if (left->height < current.height) {
      *--right = std::exchange(current, *left--);
    } else if (right->height < current.height) {
      *++left = std::exchange(current, *right++);
    } else if (const uint32_t rank = first_rank_within(current); rank == none) {
      current.height = std::min(left->height, right->height);
    } else {
      const uint32_t index = order[rank];
      const Box& box = model_[index];
      offsets[index] = clear_partners(index, current.height, offsets);
      remove(index);
      if (current.begin < box.begin) *++left = {current.height, current.begin, box.begin};
      if (box.end < current.end) *--right = {current.height, box.end, current.end};
      current = {saturating_add(offsets[index], box.size), box.begin, box.end};
      if (!budget.spend(std::exchange(steps_, 0))) return false;
    }
  }
  return true;
}

void SkylinePacker::summarise(size_t node) {
  const Node& a = tree_[2 * node];
  const Node& b = tree_[2 * node + 1];
  const Node& first = a.rank < b.rank ? a : b;
  tree_[node] = {first.rank, first.end, std::min(a.earliest_end, b.earliest_end)};
}

void SkylinePacker::remove(uint32_t box) {
  size_t node = model_.count() + box;
  tree_[node] = {};
  for (node /= 2; node > 0; node /= 2) {
    summarise(node);
    steps_ += 8;
  }
}

// The boxes that begin in the valley are a range of leaves. Of those it wants the first in order that also
// ends there, which no tree finds in logarithmic time. But `earliest_end` leads straight to one that fits, so
// the search can stop with the best so far when it has looked at enough.
uint32_t SkylinePacker::first_rank_within(const Ledge& valley) {
  constexpr uint32_t enough = 256;
  // Two nodes a level cover the range, and a descent leaves one more a level behind.
  uint32_t pending[3 * std::bit_width(PlanProblem::max_items) + 1];
  size_t size = 0;
  uint32_t low = model_.count() + model_.first_from(valley.begin);
  uint32_t high = model_.count() + model_.first_from(valley.end);
  for (; low < high; low /= 2, high /= 2) {
    if (low % 2 != 0) pending[size++] = low++;
    if (high % 2 != 0) pending[size++] = --high;
  }

  uint32_t best = none;
  uint32_t visits = 0;
  for (; size > 0 && (best == none || visits < enough); ++visits) {
    const uint32_t index = pending[--size];
    const Node& node = tree_[index];
    if (node.earliest_end > valley.end || node.rank >= best) continue;
    if (node.end <= valley.end) {
      best = node.rank;
    } else {
      pending[size++] = 2 * index + 1;
      pending[size++] = 2 * index;
    }
  }
  steps_ += steps_per_move + 8 * uint64_t{visits};
  return best;
}

uint64_t SkylinePacker::clear_partners(uint32_t box, uint64_t floor, std::span<const uint64_t> offsets) {
  size_t found = 0;
  for (const uint32_t partner : model_.partners(box)) {
    if (tree_[model_.count() + partner].rank != none) continue;
    const uint64_t top = saturating_add(offsets[partner], model_[partner].size);
    if (top > floor) partners_[found++] = {offsets[partner], top};
  }
  steps_ += 4 * model_.partners(box).size();
  radix_sort(partners_.first(found), spare_);

  uint64_t offset = round_up(floor, model_[box].alignment);
  for (const auto [bottom, top] : partners_.first(found)) {
    if (bottom >= saturating_add(offset, model_[box].size)) break;
    offset = std::max(offset, round_up(top, model_[box].alignment));
  }
  return offset;
}

}  // namespace pave::core::planner
