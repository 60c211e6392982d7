#include "algorithms/planner/portfolio.h"

#include <algorithm>
#include <utility>

namespace pave::core::planner {

// A guide needs most sections to hold just as much as the one before. With each that does not it is less
// likely to succeed at once, so the other methods get a longer start. Where all are even, the guide gets one.
Portfolio::Portfolio(const Model& model, Workspace& workspace, Best& best)
    : model_(model), workspace_(workspace), best_(best), entered_(std::span(entrants_).subspan(1, 2)) {
  if (!model.is_small()) return;
  constexpr uint64_t start_for_each = 100'000;
  constexpr uint64_t start_for_guide = 700'000;
  uint32_t uneven = 0;
  for (uint32_t section = 1; section < model.sections(); ++section) uneven += !model.is_even(section);
  entrants_[0].charged = uneven * start_for_each;
  const bool is_guided = 2 * uneven + 1 < model.sections() && Ties::can_take(model);
  entered_ = std::span(entrants_).subspan(is_guided ? 0 : 1);
  if (is_guided && uneven == 0) {
    for (Entrant& other : entered_.subspan(1)) other.charged = start_for_guide;
  }
}

Result<> Portfolio::make_first_plan(size_t pairs) {
  // The skyline does badly among many pairs. But then there are so many that a quadratic packer costs no
  // more than reading them.
  const bool is_dense = !model_.is_small() && pairs >= uint64_t{model_.count()} * model_.count() / 256;
  Budget unlimited;
  return give_turn(entrants_[is_dense ? 2 : 1], unlimited);
}

Result<> Portfolio::make_second_plan(Budget& budget) {
  return give_turn(entrants_[entrants_[2].is_prepared ? 1 : 2], budget);
}

Result<> Portfolio::improve(Budget& budget) {
  return give_turn(*std::ranges::min_element(entered_, {}, &Entrant::charged), budget);
}

Result<> Portfolio::give_turn(Entrant& entrant, Budget& budget) {
  const uint64_t before = budget.spent();
  if (!std::exchange(entrant.is_prepared, true)) PAVE_TRY(entrant.method.prepare(workspace_, budget));
  if (entrant.method.take_turn(best_, budget)) leader_ = &entrant;
  entrant.charged += (budget.spent() - before) * (&entrant == leader_ ? 1 : entrant.price);
  return {};
}

}  // namespace pave::core::planner
