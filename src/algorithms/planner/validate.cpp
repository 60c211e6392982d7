// Checks a plan. It shares nothing with the planner, so that one mistake cannot hide itself.

#include <pave/planner.h>

#include <algorithm>
#include <tuple>

#include "algorithms/vector.h"

namespace pave {
namespace {

using core::Host;
using core::Vector;

constexpr const char* purpose = "checking a plan";

/// An item under a key that it is sorted by.
struct Keyed {
  uint64_t key;
  uint32_t item;

  bool operator<(const Keyed& other) const { return std::tie(key, item) < std::tie(other.key, other.item); }
};

/// Sweeps through time, with the live items in a tree of maxima: its leaves are in order of offset, and hold
/// where each item ends. A newcomer collides if any item that starts below its end ends above its start.
/// O(n log n).
class Sweep {
 public:
  Sweep(std::span<const PlanItem> items, std::span<const uint64_t> offsets, const Host& host)
      : items_(items),
        offsets_(offsets),
        by_offset_(host),
        by_begin_(host),
        by_end_(host),
        leaf_of_(host),
        tree_(host) {}

  Result<> run() {
    PAVE_TRY(prepare());
    const Keyed* ending = by_end_.begin();
    for (const auto [now, item] : by_begin_) {
      for (; ending->key <= now; ++ending) set(ending->item, 0);
      const Keyed* above = std::lower_bound(by_offset_.begin(), by_offset_.end(), Keyed{top(item), 0});
      if (highest_before(static_cast<size_t>(above - by_offset_.begin())) > offsets_[item])
        return collision(item, now);
      set(item, top(item));
    }
    return {};
  }

 private:
  [[nodiscard]] uint64_t top(uint32_t item) const { return offsets_[item] + items_[item].size; }

  Result<> prepare() {
    for (Vector<Keyed>* list : {&by_offset_, &by_begin_, &by_end_})
      PAVE_TRY(list->reserve(items_.size(), purpose));
    PAVE_TRY(leaf_of_.reserve(items_.size(), purpose));
    PAVE_TRY(tree_.reserve(2 * items_.size(), purpose));
    for (uint32_t item = 0; item < items_.size(); ++item) {
      leaf_of_.push_back(0);
      if (items_[item].size == 0 || items_[item].begin == items_[item].end) continue;
      by_offset_.push_back({offsets_[item], item});
      by_begin_.push_back({items_[item].begin, item});
      by_end_.push_back({items_[item].end, item});
    }
    for (Vector<Keyed>* list : {&by_offset_, &by_begin_, &by_end_}) std::sort(list->begin(), list->end());
    while (tree_.size() < 2 * by_offset_.size()) tree_.push_back(0);
    for (size_t rank = 0; rank < by_offset_.size(); ++rank)
      leaf_of_[by_offset_[rank].item] = static_cast<uint32_t>(by_offset_.size() + rank);
    return {};
  }

  void set(uint32_t item, uint64_t value) {
    size_t node = leaf_of_[item];
    for (tree_[node] = value; node > 1; node /= 2) tree_[node / 2] = std::max(tree_[node], tree_[node ^ 1]);
  }

  [[nodiscard]] uint64_t highest_before(size_t rank) const {
    uint64_t highest = 0;
    for (size_t left = by_offset_.size(), right = left + rank; left < right; left /= 2, right /= 2) {
      if (left % 2 != 0) highest = std::max(highest, tree_[left++]);
      if (right % 2 != 0) highest = std::max(highest, tree_[--right]);
    }
    return highest;
  }

  [[nodiscard]] Error collision(uint32_t item, uint64_t now) const {
    const uint32_t other = std::find_if(by_offset_.begin(), by_offset_.end(), [&](const Keyed& entry) {
                             return tree_[leaf_of_[entry.item]] > offsets_[item];
                           })->item;
    return {ErrorCode::invalid_argument,
            "items {} and {} are both live at time {}, and overlap at offset {}",
            std::min(item, other),
            std::max(item, other),
            now,
            std::max(offsets_[item], offsets_[other])};
  }

  std::span<const PlanItem> items_;
  std::span<const uint64_t> offsets_;
  Vector<Keyed> by_offset_;
  Vector<Keyed> by_begin_;
  Vector<Keyed> by_end_;
  Vector<uint32_t> leaf_of_;
  Vector<uint64_t> tree_;
};

/// Checks each item alone, and returns the height.
Result<uint64_t> check_items(std::span<const PlanItem> items, std::span<const uint64_t> offsets) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  if (items.size() > PlanProblem::max_items)
    return Error(invalid, "a plan has {} items, and the limit is {}", items.size(), PlanProblem::max_items);
  if (offsets.size() != items.size())
    return Error(invalid, "there are {} offsets for {} items", offsets.size(), items.size());
  uint64_t height = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    const auto [size, alignment, begin, end] = items[i];
    if (alignment == 0) return Error(invalid, "item {} has an alignment of 0", i);
    if (end < begin) return Error(invalid, "item {} ends at {}, before it begins at {}", i, end, begin);
    if (offsets[i] % alignment != 0)
      return Error(invalid, "item {} is at offset {}, which is no multiple of {}", i, offsets[i], alignment);
    if (size > UINT64_MAX - offsets[i])
      return Error(invalid, "item {} of {size} at offset {} overflows 64 bits", i, size, offsets[i]);
    height = std::max(height, offsets[i] + size);
  }
  return height;
}

Result<> check_pairs(const PlanProblem& problem, std::span<const uint64_t> offsets) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  const auto items = problem.items;
  for (size_t i = 0; i < problem.apart.size(); ++i) {
    const auto [a, b] = problem.apart[i];
    if (std::max(a, b) >= items.size())
      return Error(invalid, "pair {} names item {}, and there are {} items", i, std::max(a, b), items.size());
    if (a == b) return Error(invalid, "pair {} names item {} twice", i, a);
    const uint64_t shared = std::max(offsets[a], offsets[b]);
    if (shared < std::min(offsets[a] + items[a].size, offsets[b] + items[b].size))
      return Error(invalid, "items {} and {} must be apart, and overlap at offset {}", a, b, shared);
  }
  return {};
}

}  // namespace

Result<uint64_t> validate(const PlanProblem& problem, std::span<const uint64_t> offsets,
                          const HostAllocator& host) {
  PAVE_TRY(Host::check(host));
  const Result<uint64_t> height = check_items(problem.items, offsets);
  PAVE_TRY(height);
  PAVE_TRY(check_pairs(problem, offsets));
  PAVE_TRY(Sweep(problem.items, offsets, Host(host)).run());
  return *height;
}

}  // namespace pave
