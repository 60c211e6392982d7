#pragma once

#include <pave/planner.h>

#include "algorithms/arithmetic.h"
#include "algorithms/planner/bits.h"
#include "algorithms/planner/workspace.h"

namespace pave::core::planner {

/// An item that has a size, and is live in the sections from `begin` up to `end`.
struct Box {
  uint64_t size;
  uint64_t alignment;
  uint32_t begin;
  uint32_t end;
};

/// The problem as the planner sees it. Time is cut into as few sections as keep the same items apart: a new
/// one starts only where an item begins after another has ended. Building it takes linear time.
///
///     time     0 1 2 3 4 5 6 7 8          section  0 1
///     a        =======                    a        =
///     b          =============     ->     b        ===
///     c                  =======          c          =
///
/// An item with an empty lifetime has a section to itself, and one with no size has no box.
class Model {
 public:
  /// Up to here, conflicts are a matrix of bits, and methods of quadratic cost are used.
  static constexpr uint32_t max_small = 2048;

  /// `problem` is well formed.
  Result<> build(const PlanProblem& problem, Workspace& workspace);

  [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(boxes_.size()); }
  /// In order of `begin`.
  [[nodiscard]] std::span<const Box> boxes() const { return boxes_; }
  [[nodiscard]] const Box& operator[](uint32_t box) const { return boxes_[box]; }
  [[nodiscard]] uint32_t item_of(uint32_t box) const { return item_of_[box]; }
  /// `none` for an item with no size.
  [[nodiscard]] std::span<const uint32_t> box_of_each_item() const { return box_of_; }

  [[nodiscard]] uint32_t sections() const { return sections_; }
  /// The first box that begins in `section` or later.
  [[nodiscard]] uint32_t first_from(uint32_t section) const { return first_from_[section]; }
  /// The bytes that are live in a section. It has none for an item with an empty lifetime.
  [[nodiscard]] uint64_t load(uint32_t section) const { return loads_[section]; }
  /// Whether something ends at the start of `section`, and just as much begins.
  [[nodiscard]] bool is_even(uint32_t section) const {
    return section > 0 && section < sections_ && loads_[section] == loads_[section - 1] &&
           loads_[section] > 0;
  }
  /// The most bytes that are live at once.
  [[nodiscard]] uint64_t peak() const { return peak_; }

  [[nodiscard]] bool has_pairs() const { return has_pairs_; }
  [[nodiscard]] bool is_small() const { return count() <= max_small; }
  /// In a small model, the other boxes that `box` may not overlap, by lifetime or by a pair.
  [[nodiscard]] ConstBits conflicts(uint32_t box) const { return conflicts_[box]; }
  /// In a large one, those that a pair names with `box`.
  [[nodiscard]] std::span<const uint32_t> partners(uint32_t box) const {
    if (most_partners_ == 0) return {};
    return partners_.subspan(partner_starts_[box], partner_starts_[box + 1] - partner_starts_[box]);
  }
  [[nodiscard]] size_t most_partners() const { return most_partners_; }

 private:
  Result<> cut_time(std::span<const PlanItem> items, Workspace& workspace);
  Result<> fill_conflicts(std::span<const PlanPair> pairs, Workspace& workspace);
  Result<> list_partners(std::span<const PlanPair> pairs, Workspace& workspace);
  template <class Visit>
  void for_each_pair(std::span<const PlanPair> pairs, Visit visit) const;

  std::span<Box> boxes_;
  std::span<uint32_t> item_of_;
  std::span<uint32_t> box_of_;
  std::span<uint32_t> first_from_;
  std::span<uint64_t> loads_;
  uint32_t sections_ = 0;
  uint64_t peak_ = 0;
  bool has_pairs_ = false;
  BitRows conflicts_;
  std::span<size_t> partner_starts_;
  std::span<uint32_t> partners_;
  size_t most_partners_ = 0;
};

/// The height of a plan that does not fit in 64 bits, since the packers' arithmetic saturates.
inline constexpr uint64_t overflow = UINT64_MAX;

}  // namespace pave::core::planner
