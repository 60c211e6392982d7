#pragma once

#include "algorithms/planner/ties.h"

namespace pave::core::planner {

/// Follows a search for a plan at the bound. Each box that is placed settles some claims, and through
/// their `Ties` and balances the order of boxes far above it. So a mistake shows at once, not near the top.
class Guide {
 public:
  /// Why a box may not go under all that are left. Both are `none` if no one claim forbids it.
  struct Objection {
    /// It must lie under the box,
    uint32_t blocker = none;
    /// and that followed from placing something under this one.
    uint32_t cause = none;
  };

  Guide(const Model& model, const Host& host) : model_(model), ties_(model, host), settled_(host) {}
  Result<> prepare(Workspace& workspace, Budget& budget);

  /// Settles that `box` is under the unplaced boxes that it meets, and all that follows; or else nothing.
  [[nodiscard]] std::optional<Objection> accept(uint32_t box, ConstBits unplaced, uint64_t& steps);

  [[nodiscard]] uint32_t mark() const { return static_cast<uint32_t>(settled_.size()); }
  void undo_to(uint32_t mark) {
    while (settled_.size() > mark) causes_[settled_.pop_back()] = none;
  }

 private:
  [[nodiscard]] bool holds(Claim claim) const { return causes_[claim] != none; }
  void settle(Claim claim, uint32_t cause) { causes_[settled_.push_back(claim)] = cause; }
  [[nodiscard]] bool follow(const Balance& balance, uint32_t cause, uint64_t& steps);

  const Model& model_;
  Ties ties_;
  /// For each claim, the box that it is known by, or `none`.
  std::span<uint32_t> causes_;
  Vector<Claim> settled_;
  /// The balances that each claim and its opposite are in.
  std::span<uint32_t> use_starts_;
  std::span<uint32_t> uses_;
};

}  // namespace pave::core::planner
