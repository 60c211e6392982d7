#pragma once

#include "algorithms/planner/packer.h"

namespace pave::core::planner {

/// Packs a small model from the bottom up. A level rises from the top of one box to that of the next. At
/// each, the boxes that conflict with none that the level cuts are free, and are placed there, first in order
/// first.
///
///                 +-----+
///     level  -----|  a  |------------+---+---    Free: what conflicts with neither a nor c.
///                 |     |  +------+  | c |
///                 +-----+  |  b   |  |   |
///
/// It works on rows of the conflict matrix, 64 boxes at a time, so a pair costs it nothing.
class LevelPacker final : public Packer {
 public:
  explicit LevelPacker(const Model& model) : model_(model) {}

  Result<> prepare(Workspace& workspace) override;
  bool pack(const Order& order, std::span<uint64_t> offsets, Budget& budget) override;

 private:
  struct Cut {
    uint64_t top;
    const uint64_t* conflicts;
  };

  const Model& model_;
  /// The boxes that the level cuts, with the lowest top last.
  std::span<Cut> cut_;
  Bits unplaced_;
  Bits free_;
};

}  // namespace pave::core::planner
