#include "algorithms/planner/restarts.h"

#include <algorithm>
#include <bit>

namespace pave::core::planner {
namespace {

/// The stretches that take a run from the bound up to the best plan.
constexpr uint32_t stretches = 8;
/// The shortest runs stretch after so many dead ends, and one more for every so many boxes.
constexpr uint64_t least_patience = 8;
constexpr uint64_t boxes_per_dead_end = 24;
constexpr uint64_t least_trust = 4;

/// Luby's sequence, 1 1 2 1 1 2 4 1 1 2 1 1 2 4 8 ..., which gives each length of run the same share of the
/// time.
uint64_t luby(uint64_t index) {
  uint64_t position = index + 1;
  while (!is_power_of_two(position + 1)) position -= std::bit_floor(position) - 1;
  return (position + 1) / 2;
}

}  // namespace

Result<> Restarts::prepare(Workspace& workspace, Budget& budget) {
  workspace.take(priorities_, model_.count());
  Order order;
  PAVE_TRY(order.prepare(model_, workspace));
  // Long boxes first, since they need a wide level, and there are few of those later.
  order.sort_by([&](uint32_t box) {
    return rough_log(model_[box].end - model_[box].begin) << 16 | rough_log(model_[box].size);
  });
  for (uint32_t box = 0; box < model_.count(); ++box)
    priorities_[box] = Search::priority_range * (model_.count() - order.rank_of(box)) / model_.count();

  PAVE_TRY(cliques_.build(model_, workspace, budget));
  if (guide_) PAVE_TRY(guide_->prepare(workspace, budget));
  return search_.prepare(workspace);
}

bool Restarts::take_turn(Best& best, Budget& budget) {
  best.raise_bound(cliques_.highest());
  if (best.is_optimal()) return false;
  const Search::Limits limits = next_limits(best);
  const Search::Outcome outcome = search_.run(limits, priorities_, budget);
  learn();
  if (outcome == Search::Outcome::impossible) best.raise_bound(limits.capacity + 1);
  return outcome == Search::Outcome::found && best.offer(search_.offsets());
}

Search::Limits Restarts::next_limits(const Best& best) {
  const uint64_t highest = best.height() - 1;
  const uint64_t gap = highest - best.bound();
  const uint64_t stretch = gap / stretches + 1;
  const uint64_t round = guide_ ? runs_++ : runs_ / 3;
  const uint64_t patience = (least_patience + model_.count() / boxes_per_dead_end) * luby(round);
  if (guide_) return {best.bound(), patience / 2, stretch, highest, guide_, least_trust * luby(round)};
  const uint64_t turn = runs_++ % 3;
  if (turn == 0) return {best.bound(), patience, stretch, highest};
  if (turn == 1)
    return {best.bound() + gap / stretches * random_.below(stretches / 2), patience, stretch, highest};
  const uint64_t capacity = round % 2 == 0 ? best.bound() : highest;
  return {capacity, stretches * least_patience * luby(round / 2), 0, capacity};
}

void Restarts::learn() {
  constexpr uint32_t most_gain = Search::priority_range / 6;
  constexpr uint32_t noise = Search::priority_range / 128;
  const uint64_t most_blame = std::max<uint64_t>(std::ranges::max(search_.blame()), 1);
  for (uint32_t box = 0; box < model_.count(); ++box) {
    priorities_[box] += search_.blame()[box] * random_.below(most_gain) / most_blame;
    priorities_[box] += random_.below(noise);
  }
}

}  // namespace pave::core::planner
