#pragma once

#include "algorithms/planner/budget.h"
#include "algorithms/planner/order.h"

namespace pave::core::planner {

/// Turns an order into a valid plan, in one pass that never moves a box again.
class Packer {
 public:
  /// Takes all the memory that `pack` needs.
  virtual Result<> prepare(Workspace& workspace) = 0;
  /// The key of its first order. From the bottom up, long boxes are the hard ones: they need a wide level.
  [[nodiscard]] virtual uint64_t urgency(const Box& box) const {
    return 2 * rough_log(box.end - box.begin) + rough_log(box.size);
  }
  /// Gives each box an offset, or returns false if the budget runs out first.
  virtual bool pack(const Order& order, std::span<uint64_t> offsets, Budget& budget) = 0;

 protected:
  ~Packer() = default;
};

}  // namespace pave::core::planner
