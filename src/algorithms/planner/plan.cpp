#include <pave/planner.h>

#include <algorithm>
#include <utility>

#include "algorithms/planner/first_fit_packer.h"
#include "algorithms/planner/level_packer.h"
#include "algorithms/planner/restarts.h"
#include "algorithms/planner/skyline_packer.h"
#include "algorithms/planner/wheel.h"

namespace pave {
namespace {

using namespace core;
using namespace core::planner;

constexpr ErrorCode invalid = ErrorCode::invalid_argument;

Result<> check(const PlanProblem& problem, size_t offset_count) {
  const auto items = problem.items;
  if (items.size() > PlanProblem::max_items)
    return Error(invalid, "a plan has {} items, and the limit is {}", items.size(), PlanProblem::max_items);
  if (offset_count != items.size())
    return Error(invalid, "there are {} offsets for {} items", offset_count, items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].alignment == 0) return Error(invalid, "item {} has an alignment of 0", i);
    if (items[i].end < items[i].begin)
      return Error(invalid, "item {} ends at {}, before it begins at {}", i, items[i].end, items[i].begin);
  }
  for (size_t i = 0; i < problem.apart.size(); ++i) {
    const auto [a, b] = problem.apart[i];
    if (std::max(a, b) >= items.size())
      return Error(invalid, "pair {} names item {}, and there are {} items", i, std::max(a, b), items.size());
    if (a == b) return Error(invalid, "pair {} names item {} twice", i, a);
  }
  return {};
}

/// Makes a first plan with a quick packer, and then shares the budget between four methods. No one of them
/// is best for every kind of problem, so the one that last lowered the plan gets the greatest share.
///
///     Method                  Is best for
///     Wheel, bottom up        large problems
///     Wheel, first fit        mixed alignments. Its first turn is greedy by size
///     Restarts of a search    tight problems, and proofs. It takes small models only
///     The same, guided        problems whose boxes interlock
class Planner {
 public:
  Planner(const Model& model, Workspace& workspace, Best& best)
      : model_(model),
        workspace_(workspace),
        best_(best),
        guide_(model, workspace.host()),
        restarts_(model, workspace.host()),
        guided_(model, workspace.host(), &guide_) {}

  Result<> make_first_plan(size_t pairs) {
    // The skyline does badly among many pairs. But then there are so many that a quadratic packer costs no
    // more than reading them.
    const bool is_dense = !model_.is_small() && pairs >= uint64_t{model_.count()} * model_.count() / 256;
    Budget unlimited;
    return give_turn(entrants_[is_dense ? 2 : 1], unlimited);
  }

  Result<> improve(Budget& budget) {
    const size_t first = model_.is_small() && enter_guided() ? 0 : 1;
    const auto entrants = std::span(entrants_).first(model_.is_small() ? 4 : 3).subspan(first);
    while (!best_.is_optimal() && budget.spend(0))
      PAVE_TRY(give_turn(*std::ranges::min_element(entrants, {}, &Entrant::charged), budget));
    return {};
  }

 private:
  struct Entrant {
    Method& method;
    /// What a step costs it, unless it made the best plan. The turn goes to the one that has been charged
    /// least.
    uint64_t price;
    uint64_t charged = 0;
    bool is_prepared = false;
  };

  /// A guide needs most sections to hold just as much as the one before. With each that does not it is less
  /// likely to succeed at once, so the other methods get a longer start.
  bool enter_guided() {
    constexpr uint64_t start_for_each = 200'000;
    uint32_t uneven = 0;
    for (uint32_t section = 1; section < model_.sections(); ++section)
      uneven += model_.load(section) != model_.load(section - 1);
    entrants_[0].charged = uneven * start_for_each;
    return 2 * uneven + 1 < model_.sections() && Ties::can_take(model_);
  }

  Result<> give_turn(Entrant& entrant, Budget& budget) {
    const uint64_t before = budget.spent();
    if (!std::exchange(entrant.is_prepared, true)) PAVE_TRY(entrant.method.prepare(workspace_, budget));
    if (entrant.method.take_turn(best_, budget)) leader_ = &entrant;
    entrant.charged += (budget.spent() - before) * (&entrant == leader_ ? 1 : entrant.price);
    return {};
  }

  const Model& model_;
  Workspace& workspace_;
  Best& best_;
  LevelPacker level_{model_};
  SkylinePacker skyline_{model_};
  FirstFitPacker first_fit_{model_};
  Wheel bottom_up_{model_, model_.is_small() ? static_cast<Packer&>(level_) : skyline_};
  Wheel lowest_gap_{model_, first_fit_};
  Guide guide_;
  Restarts restarts_;
  Restarts guided_;
  /// The search is cheap even when it does not lead, since only it can prove a plan optimal and end the work.
  /// Ties go to the earlier one.
  Entrant entrants_[4] = {{guided_, 1}, {bottom_up_, 8}, {lowest_gap_, 8}, {restarts_, 1}};
  const Entrant* leader_ = nullptr;
};

Error too_high(std::span<const PlanItem> items, std::span<const uint64_t> offsets) {
  size_t item = 0;
  while (saturating_add(offsets[item], items[item].size) != overflow) ++item;
  return {invalid, "the plan's height overflows 64 bits at item {}, of {size}", item, items[item].size};
}

}  // namespace

Result<Plan> plan(const PlanProblem& problem, std::span<uint64_t> offsets, const PlanEffort& effort,
                  const HostAllocator& host) {
  Budget budget(effort);
  PAVE_TRY(Host::check(host));
  PAVE_TRY(check(problem, offsets.size()));
  Workspace workspace{Host(host)};
  Model model;
  PAVE_TRY(model.build(problem, workspace));
  Best best(model, offsets);
  if (model.count() == 0) return Plan{.is_optimal = true};

  Planner planner(model, workspace, best);
  PAVE_TRY(planner.make_first_plan(problem.apart.size()));
  if (best.height() == overflow) return too_high(problem.items, offsets);
  PAVE_TRY(planner.improve(budget));
  return Plan{best.height(), model.peak(), best.is_optimal()};
}

}  // namespace pave
