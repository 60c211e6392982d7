#pragma once

#include "algorithms/planner/budget.h"
#include "algorithms/planner/model.h"

namespace pave::core::planner {

/// Makes a smaller problem of a model, by joining boxes that together are a box again:
///
///     +---+-------+           +-----------+
///     | a |   b   |    ->     |    a b    |      A chain: one size, and b begins as a ends.
///     +---+-------+           +-----------+
///     +-----------+           +-----------+
///     |     d     |    ->     |     d     |      A stack: one lifetime.
///     +-----------+           |           |
///     |     c     |           |     c     |
///     +-----------+           +-----------+
///
/// Each join can allow others, so that two thirds of a tight problem may go. A plan for the bundles is one
/// for the boxes, and the bound stays the same, but a bad join can put it out of reach. So only *kin* are
/// joined. Where as many bytes begin as end, a group of those boxes may balance by itself, and two are kin if
/// every such group has both or neither. In a plan with no waste, nothing that lives on lies between kin.
class Bundles {
 public:
  /// Alignments must be unable to leave a gap, since small boxes that are joined could no longer fill one.
  [[nodiscard]] static bool can_take(const Model& model);

  explicit Bundles(const Model& model) : model_(model) {}
  Result<> build(Workspace& workspace, Budget& budget);

  [[nodiscard]] std::span<const PlanItem> items() const { return items_; }
  /// Turns a plan for `items` into one by box.
  [[nodiscard]] std::span<const uint64_t> unpack(std::span<const uint64_t> item_offsets);

 private:
  /// It goes by the number of a box that begins with it.
  struct Bundle : Box {
    /// Is the same for those that are kin as they begin, and as they end.
    uint32_t first_kin;
    uint32_t last_kin;
    /// The next that ends at the same boundary.
    uint32_t next;
    bool is_joined;
  };
  /// What changes between one section and the next.
  struct Boundary {
    uint32_t first_ending = none;
    bool is_settled = false;
  };
  struct Join {
    uint32_t part;
    uint32_t whole;
    uint64_t offset;
  };

  void settle(uint32_t boundary);
  void find_kin(uint32_t boundary, std::span<const uint32_t> ending, std::span<const uint32_t> beginning);
  void stack(std::span<const uint32_t> side, uint32_t Bundle::* kin);
  void chain(std::span<const uint32_t> ending, std::span<const uint32_t> beginning);
  void join(uint32_t part, uint32_t whole, uint64_t offset);
  void list_as_ending(uint32_t bundle);

  const Model& model_;
  std::span<Bundle> bundles_;
  std::span<Boundary> boundaries_;
  std::span<Join> joins_;
  uint32_t join_count_ = 0;
  std::span<uint32_t> changing_;
  std::span<PlanItem> items_;
  std::span<uint64_t> offsets_;
  uint64_t steps_ = 0;
};

}  // namespace pave::core::planner
