#pragma once

#include "algorithms/planner/balance.h"
#include "algorithms/planner/budget.h"
#include "algorithms/planner/model.h"
#include "algorithms/vector.h"

namespace pave::core::planner {

/// Finds the pairs of boxes that lie in the same order, in a plan whose gaps stay as they are between
/// sections that hold as much. Where the sections are full that is every plan at the bound, and elsewhere it
/// is a guess.
///
///     +-----------+
///     |     c     |      c lives on, so the boxes that end under it must balance those that begin under it.
///     +-----+-----+      Here that leaves two ways: a, b and d are all under c, or none is. So those three
///     |     |  b  |      claims are tied, and count as one.
///     |  a  +-----+
///     |     |  d  |
///     +-----+-----+
///
/// Two boxes have one order for as long as both live, so a tie leaves fewer unknowns in the balances of other
/// sections, which then give more ties. Thousands of claims come down to hundreds, and a few dozen balances.
class Ties {
 public:
  /// For a small model. Memory goes by the pairs of boxes that meet, so those must be few.
  [[nodiscard]] static bool can_take(const Model& model);

  Ties(const Model& model, const Host& host) : model_(model), terms_(host), balances_(host) {}
  Result<> build(Workspace& workspace, Budget& budget);

  [[nodiscard]] uint32_t claim_count() const { return claim_count_; }
  /// For boxes that are live together.
  [[nodiscard]] Claim under(uint32_t low, uint32_t high) const {
    return claims_[2 * (rows_[std::min(low, high)] + std::max(low, high)) + (low > high)];
  }
  /// Those that say more than the ties do.
  [[nodiscard]] std::span<const Balance> balances() const { return {balances_.begin(), balances_.size()}; }

 private:
  struct Numbers {
    int64_t least = 0;
    int64_t most = 0;
    int64_t sizes[Balance::max_solved] = {};

    friend bool operator==(const Numbers&, const Numbers&) = default;
  };
  /// The terms that have agreed with one in some solution, and that have differed.
  struct Relation {
    uint32_t agreed = 0;
    uint32_t differed = 0;
  };

  void add_balances(uint32_t section, std::span<uint32_t> scratch);
  void keep(Balance balance, bool is_unsolved);
  void merge_terms(Balance& balance);
  void deduce(const Balance& balance);
  [[nodiscard]] Claim find(Claim claim);
  void tie(Claim one, Claim other);
  void renumber();

  const Model& model_;
  /// A box's claims about the later ones that it meets start at twice this plus the other's number.
  std::span<uint32_t> rows_;
  /// While building, a forest in which each claim leads to a lower one that it is tied to.
  std::span<Claim> claims_;
  uint32_t claim_count_ = 0;
  Vector<Balance::Term> terms_;
  Vector<Balance> balances_;
  Numbers solved_;
  Relation relations_[Balance::max_solved];
  uint64_t steps_ = 0;
};

}  // namespace pave::core::planner
