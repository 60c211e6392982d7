#pragma once

#include "algorithms/planner/budget.h"
#include "algorithms/planner/order.h"

namespace pave::core::planner {

/// Groups of a small model's boxes that all conflict with each other, and so must be stacked. Each section is
/// one. Pairs let a section's group grow, and make others that no section shows; those are found greedily, so
/// the list is not complete, and need not be.
class Cliques {
 public:
  /// O(n) for each clique.
  Result<> build(const Model& model, Workspace& workspace, Budget& budget);

  [[nodiscard]] uint32_t count() const { return count_; }
  [[nodiscard]] ConstBits members(uint32_t clique) const { return members_[clique]; }
  [[nodiscard]] ConstBits containing(uint32_t box) const { return containing_[box]; }

  /// What a box takes of a stack when another lies on it: its size, up to the unit that divides all
  /// alignments.
  [[nodiscard]] uint64_t footprint(uint32_t box) const { return footprints_[box]; }
  /// No stack of these members is lower.
  [[nodiscard]] uint64_t height(uint32_t clique) const { return heights_[clique]; }
  [[nodiscard]] uint64_t highest() const { return highest_; }

 private:
  void grow(Bits members, const Model& model, const Order& by_size);
  void keep_if_new(const Model& model);

  uint32_t count_ = 0;
  BitRows members_;
  BitRows containing_;
  std::span<uint64_t> footprints_;
  std::span<uint64_t> heights_;
  uint64_t highest_ = 0;
  Bits candidates_;
};

}  // namespace pave::core::planner
