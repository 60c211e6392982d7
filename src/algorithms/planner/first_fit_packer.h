#pragma once

#include "algorithms/planner/packer.h"

namespace pave::core::planner {

/// Puts each box in turn at the lowest offset that is free. It leaves more holes than packing from the bottom
/// up, but it also fills them, which wins when alignments are mixed.
///
/// Time is cut into eras about as long as a mean lifetime, and each lists its placed boxes by offset. So a
/// box costs a look at those below it in its eras: O(n) times the number that are live at once.
class FirstFitPacker final : public Packer {
 public:
  explicit FirstFitPacker(const Model& model) : model_(model) {}

  Result<> prepare(Workspace& workspace) override;
  [[nodiscard]] uint64_t urgency(const Box& box) const override { return box.size; }
  bool pack(const Order& order, std::span<uint64_t> offsets, Budget& budget) override;

 private:
  struct Placed {
    uint64_t offset;
    uint64_t top;
    uint32_t box;
    /// Copied from the box, to save a cache miss.
    uint32_t begin;
    uint32_t end;
  };

  /// Sorted by offset. Those before `next` are below the box that is being placed, or do not conflict with
  /// it.
  struct List {
    Placed* begin;
    Placed* next;
    Placed* end;
  };

  [[nodiscard]] std::span<List> eras_of(const Box& box) const;
  [[nodiscard]] uint64_t lowest_free(uint32_t index, std::span<const uint64_t> offsets, const Order& order,
                                     Budget& budget);

  const Model& model_;
  /// An era is 2 to this power sections.
  int era_shift_ = 0;
  std::span<List> eras_;
  std::span<Placed> placed_;
  std::span<Keyed> partners_;
  std::span<Keyed> spare_;
};

}  // namespace pave::core::planner
