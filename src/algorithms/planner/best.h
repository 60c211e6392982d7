#pragma once

#include <utility>

#include "algorithms/planner/model.h"

namespace pave::core::planner {

/// The lowest plan so far, kept in the caller's offsets, and the height below which there is known to be
/// none.
class Best {
 public:
  Best(const Model& model, std::span<uint64_t> item_offsets)
      : model_(model), item_offsets_(item_offsets), bound_(model.peak()) {
    std::ranges::fill(item_offsets, 0);
    for (const Box& box : model.boxes()) bound_ = std::max(bound_, box.size);
  }

  /// Keeps a plan, given by box, unless it has a lower one. Returns whether it is lower than any before.
  bool offer(std::span<const uint64_t> offsets) {
    uint64_t height = 0;
    for (uint32_t box = 0; box < model_.count(); ++box)
      height = std::max(height, saturating_add(offsets[box], model_[box].size));
    if (height > height_) return false;
    for (uint32_t box = 0; box < model_.count(); ++box) item_offsets_[model_.item_of(box)] = offsets[box];
    return height < std::exchange(height_, height);
  }

  void raise_bound(uint64_t bound) { bound_ = std::max(bound_, bound); }

  [[nodiscard]] uint64_t height() const { return height_; }
  [[nodiscard]] uint64_t bound() const { return bound_; }
  [[nodiscard]] bool is_optimal() const { return height_ <= bound_; }

 private:
  const Model& model_;
  std::span<uint64_t> item_offsets_;
  uint64_t height_ = overflow;
  uint64_t bound_;
};

}  // namespace pave::core::planner
