#pragma once

#include "algorithms/planner/method.h"
#include "algorithms/planner/search.h"

namespace pave::core::planner {

/// Runs the search of a small model again and again, briefly. An early mistake costs a depth-first search
/// more than it can ever repay, so it does better to start over, with the boxes that caused most dead ends
/// placed sooner.
///
/// Most runs start from a capacity that is too low and stretch it when they are stuck. They waste little at
/// the bottom, where that is easy, and often end with a plan. The others hold to the bound, or to just below
/// the best plan. Their patience grows without limit, so that one of them finds the optimum and one proves
/// it. With a guide, every run starts from the bound.
class Restarts final : public Method {
 public:
  Restarts(const Model& model, const Host& host, Guide* guide = nullptr)
      : model_(model), guide_(guide), search_(model, cliques_, host) {}

  Result<> prepare(Workspace& workspace, Budget& budget) override;
  bool take_turn(Best& best, Budget& budget) override;

 private:
  [[nodiscard]] Search::Limits next_limits(const Best& best);
  void learn();

  const Model& model_;
  Guide* const guide_;
  Cliques cliques_;
  Search search_;
  std::span<uint64_t> priorities_;
  uint64_t runs_ = 0;
  Random random_;
};

}  // namespace pave::core::planner
