#include "algorithms/planner/level_packer.h"

#include <algorithm>

namespace pave::core::planner {

Result<> LevelPacker::prepare(Workspace& workspace) {
  workspace.take(cut_, model_.count());
  workspace.take(unplaced_, words_for(model_.count()));
  workspace.take(free_, words_for(model_.count()));
  return workspace.check();
}

bool LevelPacker::pack(const Order& order, std::span<uint64_t> offsets, Budget& budget) {
  fill(unplaced_, model_.count());
  size_t cuts = 0;
  uint64_t level = 0;
  for (uint32_t left = model_.count(); left > 0;) {
    for (size_t word = 0; word < free_.size(); ++word) {
      uint64_t blocked = 0;
      for (const Cut& cut : cut_.first(cuts)) blocked |= cut.conflicts[word];
      free_[word] = unplaced_[word] & ~blocked;
    }
    uint64_t steps = steps_per_move + cuts * free_.size() / 2;

    for (;; --left) {
      uint32_t rank = none;
      for_each_in(free_, [&](uint32_t box) {
        rank = std::min(rank, order.rank_of(box));
        ++steps;
      });
      if (rank == none) break;
      const uint32_t box = order[rank];
      offsets[box] = round_up(level, model_[box].alignment);
      const uint64_t top = saturating_add(offsets[box], model_[box].size);
      size_t at = cuts++;
      for (; at > 0 && cut_[at - 1].top < top; --at) cut_[at] = cut_[at - 1];
      cut_[at] = {top, model_.conflicts(box).data()};
      erase(unplaced_, box);
      erase(free_, box);
      subtract(free_, model_.conflicts(box));
      steps += steps_per_move + cuts - at;
    }

    level = cut_[cuts - 1].top;
    while (cuts > 0 && cut_[cuts - 1].top == level) --cuts;
    if (!budget.spend(steps)) return false;
  }
  return true;
}

}  // namespace pave::core::planner
