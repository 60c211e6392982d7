#pragma once

#include "algorithms/planner/packer.h"

namespace pave::core::planner {

/// Packs a large model from the bottom up, in O(n log n). It keeps only the outline of what is placed. Into a
/// valley of that outline goes the first box in order that fits between its walls; a valley that none fits is
/// given up, and filled to its lower wall.
///
///     ____                                ____
///         |          ______                   |   ____   ______
///         |         |            ->           |  | a  | |
///         |_________|                         |__|____|_|
///
/// One valley cannot affect another, so it takes them from left to right, and needs no heap. The outline
/// knows nothing of pairs: a box that would overlap a partner is lifted over it.
class SkylinePacker final : public Packer {
 public:
  explicit SkylinePacker(const Model& model) : model_(model) {}

  Result<> prepare(Workspace& workspace) override;
  bool pack(const Order& order, std::span<uint64_t> offsets, Budget& budget) override;

 private:
  /// A level part of the outline.
  struct Ledge {
    uint64_t height;
    uint32_t begin;
    uint32_t end;
  };

  /// Sums up the unplaced boxes under a node of the tree, whose leaves are all the boxes.
  struct Node {
    /// The first in order, and its end.
    uint32_t rank = none;
    uint32_t end = none;
    uint32_t earliest_end = none;
  };

  void summarise(size_t node);
  void remove(uint32_t box);
  [[nodiscard]] uint32_t first_rank_within(const Ledge& valley);
  [[nodiscard]] uint64_t clear_partners(uint32_t box, uint64_t floor, std::span<const uint64_t> offsets);

  const Model& model_;
  /// Two stacks that grow towards each other: the ledges to the left of the current one, and to its right.
  std::span<Ledge> ledges_;
  std::span<Node> tree_;
  std::span<Keyed> partners_;
  std::span<Keyed> spare_;
  uint64_t steps_ = 0;
};

}  // namespace pave::core::planner
