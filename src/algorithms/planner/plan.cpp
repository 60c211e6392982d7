#include <pave/planner.h>

#include <algorithm>

#include "algorithms/planner/bundles.h"
#include "algorithms/planner/portfolio.h"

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

/// Works on the model's bundles first, since that is quicker, and then on both in turn.
Result<> improve_with_bundles(const Model& model, Portfolio& whole, Best& best, Workspace& workspace,
                              Budget& budget) {
  // Less than the default effort, in case a join was a bad one.
  constexpr uint64_t head_start = 700'000;
  Bundles bundles(model);
  PAVE_TRY(bundles.build(workspace, budget));
  const bool is_worth_it = model.count() - bundles.items().size() > model.count() / 8;
  if (!is_worth_it || budget.is_spent()) return {};
  std::span<uint64_t> offsets;
  workspace.take(offsets, bundles.items().size());
  Model smaller;
  PAVE_TRY(smaller.build({bundles.items()}, workspace));
  Best lowest(smaller, offsets);
  Portfolio bundled(smaller, workspace, lowest);
  PAVE_TRY(bundled.make_first_plan(0));
  best.offer(bundles.unpack(offsets));

  for (uint64_t bundled_steps = 0; !best.is_optimal() && !lowest.is_optimal() && budget.spend(0);) {
    const uint64_t before = budget.spent();
    if (2 * bundled_steps > head_start + before) {
      PAVE_TRY(whole.improve(budget));
      continue;
    }
    PAVE_TRY(bundled.improve(budget));
    if (lowest.height() < best.height()) best.offer(bundles.unpack(offsets));
    bundled_steps += budget.spent() - before;
  }
  return {};
}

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

  Portfolio whole(model, workspace, best);
  PAVE_TRY(whole.make_first_plan(problem.apart.size()));
  if (best.height() == overflow) return too_high(problem.items, offsets);
  const auto goes_on = [&] { return !best.is_optimal() && budget.spend(0); };
  if (goes_on()) PAVE_TRY(whole.make_second_plan(budget));
  if (goes_on() && Bundles::can_take(model))
    PAVE_TRY(improve_with_bundles(model, whole, best, workspace, budget));
  while (goes_on()) PAVE_TRY(whole.improve(budget));
  return Plan{best.height(), model.peak(), best.is_optimal()};
}

}  // namespace pave
