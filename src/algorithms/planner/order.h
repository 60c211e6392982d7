#pragma once

#include "algorithms/planner/model.h"
#include "algorithms/radix_sort.h"

namespace pave::core::planner {

/// 64 times the base-2 logarithm of a number above 0, roughly. It makes short keys, which sort quickly.
constexpr uint64_t rough_log(uint64_t value) {
  const int zeros = std::countl_zero(value);
  return static_cast<uint64_t>(63 - zeros) * 64 + ((value << zeros) >> 57 & 63);
}

/// The boxes in the order in which a packer prefers them. Each change is a sort in linear time.
class Order {
 public:
  /// Starts in the order of the caller's items.
  Result<> prepare(const Model& model, Workspace& workspace) {
    workspace.take(entries_, model.count());
    workspace.take(spare_, model.count());
    workspace.take(ranks_, model.count());
    PAVE_TRY(workspace.check());
    Keyed* entry = entries_.data();
    for (const uint32_t box : model.box_of_each_item()) {
      if (box != none) (entry++)->value = box;
    }
    return {};
  }

  /// Puts the greatest `key(box)` first. Ties keep their order.
  template <class Key>
  void sort_by(Key key) {
    for (Keyed& entry : entries_) entry.key = ~uint64_t{key(static_cast<uint32_t>(entry.value))};
    radix_sort(entries_, spare_);
    for (uint32_t rank = 0; rank < count(); ++rank) ranks_[entries_[rank].value] = rank;
  }

  /// Moves each box forward by about `places(box)`.
  template <class Places>
  void promote(Places places) {
    sort_by([&](uint32_t box) { return count() - ranks_[box] + places(box); });
  }

  [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(entries_.size()); }
  [[nodiscard]] uint32_t operator[](uint32_t rank) const {
    return static_cast<uint32_t>(entries_[rank].value);
  }
  [[nodiscard]] uint32_t rank_of(uint32_t box) const { return ranks_[box]; }

 private:
  std::span<Keyed> entries_;
  std::span<Keyed> spare_;
  std::span<uint32_t> ranks_;
};

}  // namespace pave::core::planner
