#include "algorithms/planner/first_fit_packer.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace pave::core::planner {

Result<> FirstFitPacker::prepare(Workspace& workspace) {
  uint64_t lifetimes = 0;
  for (const Box& box : model_.boxes()) lifetimes += box.end - box.begin;
  // The matrix does not tell a pair from a shared lifetime, and a pair can reach into any era.
  const bool one_era = model_.is_small() && model_.has_pairs();
  era_shift_ = static_cast<int>(std::bit_width(one_era ? model_.sections() : lifetimes / model_.count()));
  workspace.take(eras_, ((model_.sections() - 1) >> era_shift_) + 1);
  workspace.take(partners_, model_.most_partners());
  workspace.take(spare_, model_.most_partners());
  Workspace temporary(workspace.host());
  std::span<uint32_t> counts;
  temporary.take(counts, eras_.size());
  PAVE_TRY(workspace.check());
  PAVE_TRY(temporary.check());

  size_t total = 0;
  for (const Box& box : model_.boxes()) {
    for (uint32_t era = box.begin >> era_shift_; era <= (box.end - 1) >> era_shift_; ++era, ++total)
      ++counts[era];
  }
  workspace.take(placed_, total);
  PAVE_TRY(workspace.check());
  Placed* room = placed_.data();
  for (size_t era = 0; era < eras_.size(); room += counts[era++]) eras_[era].begin = room;
  return {};
}

std::span<FirstFitPacker::List> FirstFitPacker::eras_of(const Box& box) const {
  return eras_.first(((box.end - 1) >> era_shift_) + 1).subspan(box.begin >> era_shift_);
}

bool FirstFitPacker::pack(const Order& order, std::span<uint64_t> offsets, Budget& budget) {
  for (List& era : eras_) era.end = era.begin;
  for (uint32_t rank = 0; rank < order.count(); ++rank) {
    const uint32_t box = order[rank];
    const uint64_t offset = offsets[box] = lowest_free(box, offsets, order, budget);
    for (List& era : eras_of(model_[box])) {
      Placed* at = era.next;
      while (at != era.begin && at[-1].offset > offset) --at;
      std::copy_backward(at, era.end, era.end + 1);
      *at = {offset, saturating_add(offset, model_[box].size), box, model_[box].begin, model_[box].end};
      if (!budget.spend(steps_per_move + static_cast<uint64_t>(++era.end - at) / 2)) return false;
    }
  }
  return true;
}

// Each list in turn pushes the box up to a gap of its own, until one offset suits them all. If the budget
// runs out first, the result is not free, and `pack` abandons the plan.
uint64_t FirstFitPacker::lowest_free(uint32_t index, std::span<const uint64_t> offsets, const Order& order,
                                     Budget& budget) {
  const Box box = model_[index];
  uint64_t offset = 0;
  uint64_t steps = 0;
  const auto climb = [&](List& era, auto conflicts) {
    const Placed* start = era.next;
    Placed* next = era.next;
    for (; next != era.end && next->offset < saturating_add(offset, box.size); ++next) {
      // Written to need no branch on the conflict, which cannot be predicted.
      const uint64_t top = conflicts(*next) ? next->top : 0;
      if (top > offset) offset = round_up(top, box.alignment);
    }
    era.next = next;
    steps += steps_per_move + 3 * static_cast<uint64_t>(next - start);
  };

  size_t found = 0;
  for (const uint32_t partner : model_.partners(index)) {
    if (order.rank_of(partner) < order.rank_of(index))
      partners_[found++] = {offsets[partner], saturating_add(offsets[partner], model_[partner].size)};
  }
  steps += 8 * model_.partners(index).size();
  radix_sort(partners_.first(found), spare_);

  for (List& era : eras_of(box)) era.next = era.begin;
  size_t partner = 0;
  for (uint64_t before = overflow; offset != before;) {
    before = offset;
    for (; partner < found && partners_[partner].key < saturating_add(offset, box.size); ++partner)
      offset = std::max(offset, round_up(partners_[partner].value, box.alignment));
    for (List& era : eras_of(box)) {
      if (model_.is_small()) {
        climb(era, [row = model_.conflicts(index)](const Placed& other) { return contains(row, other.box); });
      } else {
        climb(era, [&](const Placed& other) {
          return std::max(other.begin, box.begin) < std::min(other.end, box.end);
        });
      }
    }
    if (!budget.spend(std::exchange(steps, 0))) break;
  }
  return offset;
}

}  // namespace pave::core::planner
