#include "algorithms/planner/guide.h"

#include <numeric>

namespace pave::core::planner {
namespace {

/// A balance is followed at each change, so with more claims open than this it is not worth the time.
constexpr size_t max_open = 10;

}  // namespace

Result<> Guide::prepare(Workspace& workspace, Budget& budget) {
  PAVE_TRY(ties_.build(workspace, budget));
  const std::span<const Balance> balances = ties_.balances();
  size_t terms = 0;
  for (const Balance& balance : balances) terms += balance.terms.size();
  workspace.take(causes_, ties_.claim_count());
  workspace.take(use_starts_, ties_.claim_count() / 2 + 1);
  workspace.take(uses_, terms);
  PAVE_TRY(workspace.check());
  std::ranges::fill(causes_, none);

  for (const Balance& balance : balances) {
    for (const Balance::Term& term : balance.terms) ++use_starts_[term.claim / 2];
  }
  std::partial_sum(use_starts_.begin(), use_starts_.end(), use_starts_.begin());
  for (uint32_t index = 0; index < balances.size(); ++index) {
    for (const Balance::Term& term : balances[index].terms) uses_[--use_starts_[term.claim / 2]] = index;
  }
  return settled_.reserve(ties_.claim_count() / 2, "a plan");
}

std::optional<Guide::Objection> Guide::accept(uint32_t box, ConstBits unplaced, uint64_t& steps) {
  const uint32_t before = mark();
  const uint32_t blocker = find_in_both(model_.conflicts(box), unplaced, [&](uint32_t other) {
    const Claim claim = ties_.under(box, other);
    steps += 3;
    if (holds(claim ^ 1)) return true;
    if (!holds(claim)) settle(claim, other);
    return false;
  });
  if (blocker != none) {
    const Objection objection{blocker, causes_[ties_.under(blocker, box)]};
    return undo_to(before), objection;
  }
  for (size_t next = before; next < settled_.size(); ++next) {
    const Claim claim = settled_[next];
    for (uint32_t use = use_starts_[claim / 2]; use < use_starts_[claim / 2 + 1]; ++use) {
      if (!follow(ties_.balances()[uses_[use]], causes_[claim], steps)) return undo_to(before), Objection{};
    }
  }
  return std::nullopt;
}

/// Settles the claims that are the same in every way that is left to balance it. Returns whether there is
/// any.
bool Guide::follow(const Balance& balance, uint32_t cause, uint64_t& steps) {
  steps += steps_per_move + 3 * balance.terms.size();
  Balance::Term open[max_open];
  size_t count = 0;
  int64_t total = 0;
  for (const Balance::Term& term : balance.terms) {
    if (holds(term.claim)) {
      total += term.size;
    } else if (!holds(term.claim ^ 1)) {
      if (count == std::size(open)) return true;
      open[count++] = term;
    }
  }
  uint32_t always = UINT32_MAX, ever = 0;
  steps += Balance{{open, count}, balance.least - total, balance.most - total}.solve([&](uint32_t holding) {
    always &= holding;
    ever |= holding;
  });
  if (always == UINT32_MAX) return false;
  for (size_t term = 0; term < count; ++term) {
    if ((always | ~ever) >> term & 1) settle(open[term].claim ^ (~ever >> term & 1), cause);
  }
  return true;
}

}  // namespace pave::core::planner
