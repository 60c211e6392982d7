#pragma once

#include "algorithms/planner/first_fit_packer.h"
#include "algorithms/planner/level_packer.h"
#include "algorithms/planner/restarts.h"
#include "algorithms/planner/skyline_packer.h"
#include "algorithms/planner/wheel.h"

namespace pave::core::planner {

/// Shares the work on a model between four methods. No one of them is best for every kind of problem, so the
/// one that last lowered the plan gets the greatest share.
///
///     Method                  Is best for
///     Wheel, bottom up        large problems
///     Wheel, first fit        mixed alignments. Its first turn is greedy by size
///     Restarts of a search    tight problems, and proofs. It takes small models only
///     The same, guided        problems whose boxes interlock
class Portfolio {
 public:
  Portfolio(const Model& model, Workspace& workspace, Best& best);

  /// With a quick packer.
  Result<> make_first_plan(size_t pairs);
  /// With the other packer, so that greedy by size has had its turn.
  Result<> make_second_plan(Budget& budget);
  /// Gives a turn to the method that is due.
  Result<> improve(Budget& budget);

 private:
  struct Entrant {
    Method& method;
    /// What a step costs it, unless it made the best plan. The turn goes to the one that has been charged
    /// least.
    uint64_t price;
    uint64_t charged = 0;
    bool is_prepared = false;
  };

  Result<> give_turn(Entrant& entrant, Budget& budget);

  const Model& model_;
  Workspace& workspace_;
  Best& best_;
  LevelPacker level_{model_};
  SkylinePacker skyline_{model_};
  FirstFitPacker first_fit_{model_};
  Wheel bottom_up_{model_, model_.is_small() ? static_cast<Packer&>(level_) : skyline_};
  Wheel lowest_gap_{model_, first_fit_};
  Guide guide_{model_, workspace_.host()};
  Restarts restarts_{model_, workspace_.host()};
  Restarts guided_{model_, workspace_.host(), &guide_};
  /// The search is cheap even when it does not lead, since only it can prove a plan optimal and end the work.
  /// Ties go to the earlier one.
  Entrant entrants_[4] = {{guided_, 1}, {bottom_up_, 8}, {lowest_gap_, 8}, {restarts_, 1}};
  /// Those that suit the model.
  std::span<Entrant> entered_;
  const Entrant* leader_ = nullptr;
};

}  // namespace pave::core::planner
