#pragma once

#include "algorithms/planner/best.h"
#include "algorithms/planner/budget.h"

namespace pave::core::planner {

/// A way of looking for lower plans, in short turns, so that several can share a budget.
class Method {
 public:
  /// Takes all the memory that its turns need.
  virtual Result<> prepare(Workspace& workspace, Budget& budget) = 0;
  /// Makes one attempt, which the budget may cut short. Returns whether it lowered the best plan.
  virtual bool take_turn(Best& best, Budget& budget) = 0;

 protected:
  ~Method() = default;
};

}  // namespace pave::core::planner
