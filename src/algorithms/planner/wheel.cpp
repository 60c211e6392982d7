#include "algorithms/planner/wheel.h"

#include <utility>

namespace pave::core::planner {

Result<> Wheel::prepare(Workspace& workspace, Budget& /*budget*/) {
  workspace.take(offsets_, model_.count());
  PAVE_TRY(order_.prepare(model_, workspace));
  return packer_.prepare(workspace);
}

bool Wheel::take_turn(Best& best, Budget& budget) {
  if (!budget.spend(steps_per_move * model_.count())) return false;
  if (std::exchange(has_packed_, true)) {
    // A random distance, or the same few boxes would only take turns on top.
    const uint32_t reach = 2 + model_.count() / 3;
    order_.promote([&](uint32_t box) {
      return saturating_add(offsets_[box], model_[box].size) > best.bound() ? random_.below(reach) : 0;
    });
  } else {
    order_.sort_by([&](uint32_t box) { return packer_.urgency(model_[box]); });
  }
  return packer_.pack(order_, offsets_, budget) && best.offer(offsets_);
}

}  // namespace pave::core::planner
