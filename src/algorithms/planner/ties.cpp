#include "algorithms/planner/ties.h"

#include <numeric>

#include "algorithms/radix_sort.h"

namespace pave::core::planner {
namespace {

/// Where more boxes than this end or begin, their balances are left out.
constexpr size_t max_changes = 48;
/// Of the latest balances, which are mostly of the same section.
constexpr size_t compared = 8;
/// A balance with some room is solved by trying every set of its terms.
constexpr size_t max_inexact = 12;
constexpr uint32_t max_pairs = 1 << 17;

uint32_t later_ones_met(const Model& model, uint32_t box) {
  return model.first_from(model[box].end) - box - 1;
}

}  // namespace

bool Ties::can_take(const Model& model) {
  uint32_t pairs = 0;
  for (uint32_t box = 0; box < model.count(); ++box) pairs += later_ones_met(model, box);
  return pairs <= max_pairs && !model.has_pairs() && model.peak() <= Balance::max_peak;
}

Result<> Ties::build(Workspace& workspace, Budget& budget) {
  std::span<uint32_t> scratch;
  std::span<Keyed> sections;
  workspace.take(rows_, model_.count());
  workspace.take(scratch, 2 * size_t{model_.count()});
  workspace.take(sections, 2 * size_t{model_.sections()});
  PAVE_TRY(workspace.check());
  uint32_t pairs = 0;
  size_t crossings = 0;
  for (uint32_t box = 0; box < model_.count(); ++box) {
    rows_[box] = pairs - box - 1;
    pairs += later_ones_met(model_, box);
    crossings += model_[box].end - model_[box].begin - 1;
    ++sections[model_[box].begin].key;
    if (model_[box].end < model_.sections()) ++sections[model_[box].end].key;
  }
  workspace.take(claims_, claim_count_ = 2 * pairs);
  PAVE_TRY(workspace.check());
  PAVE_TRY(terms_.reserve(2 * size_t{pairs}, "a plan"));
  PAVE_TRY(balances_.reserve(crossings, "a plan"));
  std::iota(claims_.begin(), claims_.end(), 0);
  steps_ = pairs;

  // Where few boxes change, most follows, and that shortens the other balances before they are first solved.
  const std::span<Keyed> by_changes = sections.first(model_.sections());
  for (uint32_t section = 0; section < model_.sections(); ++section) by_changes[section].value = section;
  radix_sort(by_changes, sections.last(model_.sections()));
  for (const auto [changes, section] : by_changes) {
    if (changes > max_changes || !budget.spend(std::exchange(steps_, 0))) break;
    if (section > 0) add_balances(static_cast<uint32_t>(section), scratch);
  }
  for (uint32_t before = 0; before != claim_count_;) {
    before = claim_count_;
    const std::span<const Balance> old = balances();
    balances_.clear();
    for (const Balance& balance : old) {
      steps_ += 2 * balance.terms.size();
      bool is_stale = false;
      for (const Balance::Term& term : balance.terms) is_stale |= claims_[term.claim] != term.claim;
      if (!is_stale) {
        balances_.push_back(balance);
      } else if (budget.spend(std::exchange(steps_, 0))) {
        keep(balance, false);
      }
    }
  }
  renumber();
  return {};
}

/// One for each box that lives on into the section.
void Ties::add_balances(uint32_t section, std::span<uint32_t> scratch) {
  const uint32_t first = model_.first_from(section);
  const std::span<uint32_t> changing = scratch.first(model_.count()), crossing = scratch.last(model_.count());
  size_t changes = 0, crossings = 0;
  for (uint32_t box = 0; box < first; ++box) {
    changing[changes] = crossing[crossings] = box;
    changes += model_[box].end == section;
    crossings += model_[box].end > section;
  }
  for (uint32_t box = first; box < model_.first_from(section + 1); ++box) changing[changes++] = box;
  steps_ += first;

  // If the load changes then so do the gaps, and any of them may.
  const auto room = [&](uint32_t each) {
    return model_.is_even(section) ? 0 : static_cast<int64_t>(model_.peak() - model_.load(each));
  };
  // What follows from the sizes alone is the same for all of them, and mostly leaves nothing to balance.
  Balance::Term groups[max_changes];
  uint32_t kin[max_changes];
  for (uint32_t term = 0; term < changes; ++term) {
    const auto size = static_cast<int64_t>(model_[changing[term]].size);
    groups[term].size = changing[term] < first ? size : -size;
    kin[term] = term;
  }
  const bool has_kin = model_.is_even(section) && changes <= Balance::max_solved;
  if (has_kin) steps_ += Balance{{groups, changes}, 0, 0}.find_kin(kin);
  for (uint32_t term = 0; term < changes; ++term) {
    if (kin[term] != term) groups[kin[term]].size += std::exchange(groups[term].size, 0);
  }

  steps_ += 6 * changes * crossings;
  for (const uint32_t above : crossing.first(crossings)) {
    const size_t start = terms_.size();
    for (uint32_t term = 0; term < changes; ++term) {
      groups[term].claim = under(changing[term], above);
      if (kin[term] != term) tie(groups[term].claim, groups[kin[term]].claim);
      if (groups[term].size != 0) terms_.push_back(groups[term]);
    }
    if (terms_.size() == start) continue;
    const size_t count = balances_.size();
    keep({{&terms_[start], terms_.end()}, -room(section - 1), room(section)}, !has_kin);
    terms_.truncate(start + (balances_.size() > count ? balances_.back().terms.size() : 0));
  }
}

/// Draws ties from the balance, and lists it unless they say all that it does, or another does.
void Ties::keep(Balance balance, bool is_unsolved) {
  const size_t before = balance.terms.size();
  merge_terms(balance);
  if (balance.terms.size() < 2) return;
  for (const Balance& other : balances().last(std::min(compared, balances_.size()))) {
    if (other.least == balance.least && other.most == balance.most &&
        std::ranges::equal(other.terms, balance.terms))
      return;
  }
  const size_t most = balance.is_exact() ? Balance::max_solved : max_inexact;
  if ((is_unsolved || balance.terms.size() < before) && balance.terms.size() <= most) {
    const uint32_t claims = claim_count_;
    deduce(balance);
    if (claim_count_ != claims) merge_terms(balance);
  }
  if (balance.terms.size() >= 2) balances_.push_back(balance);
}

/// Makes one term of those whose claims are tied, and drops any that then has no size.
void Ties::merge_terms(Balance& balance) {
  steps_ += steps_per_move + 6 * balance.terms.size();
  auto end = balance.terms.begin();
  for (auto [claim, size] : balance.terms) {
    claim = find(claim);
    auto same = end;
    for (auto each = balance.terms.begin(); each != end; ++each)
      same = (each->claim ^ claim) < 2 ? each : same;
    if (same == end) {
      *end++ = {claim, size};
    } else if (same->claim == claim) {
      same->size += size;
    } else {
      same->size -= size;
      balance.least -= size;
      balance.most -= size;
    }
  }
  end = std::remove_if(balance.terms.begin(), end, [](const Balance::Term& term) { return term.size == 0; });
  balance.terms = {balance.terms.begin(), end};
}

/// Ties the claims that agree in every solution, or differ in every one. The boxes that cross one boundary
/// often have balances of the same numbers.
void Ties::deduce(const Balance& balance) {
  const size_t count = balance.terms.size();
  Numbers numbers{balance.least, balance.most};
  std::ranges::transform(balance.terms, numbers.sizes, &Balance::Term::size);
  if (numbers != solved_) {
    solved_ = numbers;
    std::ranges::fill(relations_, Relation{});
    // Upside down, an exact solution is another that shows the same ties, so one claim need never hold.
    const Balance half{balance.terms.first(count - balance.is_exact()), balance.least, balance.most};
    steps_ += half.solve([&](uint32_t holding) {
      for (size_t term = 0; term < count; ++term) {
        const uint32_t agreeing = holding ^ ((holding >> term & 1) - 1);
        relations_[term].agreed |= agreeing;
        relations_[term].differed |= ~agreeing;
      }
    });
  }
  for (size_t term = 1; term < count; ++term) {
    const auto [agreed, differed] = relations_[term];
    const auto other = static_cast<size_t>(std::countr_one(agreed & differed));
    if (other < term) tie(balance.terms[term].claim, balance.terms[other].claim ^ (differed >> other & 1));
  }
}

Claim Ties::find(Claim claim) {
  while (claims_[claim] != claim) claim = claims_[claim] = claims_[claims_[claim]];
  return claim;
}

/// A claim is never tied to its opposite: that only shows that some balance was a wrong guess.
void Ties::tie(Claim one, Claim other) {
  const auto [low, high] = std::minmax({find(one), find(other)});
  if (low / 2 == high / 2) return;
  claims_[high] = low;
  claims_[high ^ 1] = low ^ 1;
  claim_count_ -= 2;
}

void Ties::renumber() {
  for (Claim claim = 0, next = 0; claim < claims_.size(); ++claim)
    claims_[claim] = claims_[claim] == claim ? next++ : claims_[claims_[claim]];
  for (const Balance& balance : balances_) {
    for (Balance::Term& term : balance.terms) term.claim = claims_[term.claim];
  }
}

}  // namespace pave::core::planner
