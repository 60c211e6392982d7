#pragma once

#include <pave/host_allocator.h>
#include <pave/result.h>
#include <pave/units.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

namespace pave {

/// Bytes that are live from `begin` up to, but not including, `end`. Those are pass numbers, or any other
/// clock. With a size of 0 or an empty lifetime it collides with nothing that is not named in a pair.
struct PlanItem {
  uint64_t size = 0;
  /// Any number but 0.
  uint64_t alignment = 1;
  uint64_t begin = 0;
  uint64_t end = 0;
};

/// Two items, by index, that may not overlap in memory even if their lifetimes do not.
struct PlanPair {
  uint32_t first = 0;
  uint32_t second = 0;
};

struct PlanProblem {
  static constexpr uint32_t max_items = 1u << 22;

  std::span<const PlanItem> items = {};
  std::span<const PlanPair> apart = {};
};

/// How long the planner may go on improving its first plan. It stops at whichever comes first, and at once
/// when it reaches the lower bound or has proved that nothing is lower.
struct PlanEffort {
  /// A step is a look at one item, or about a nanosecond's work. With no time limit, the same steps give the
  /// same plan on every machine, and more never give a higher one. 0 gives the first plan.
  uint64_t steps = 1'000'000;
  /// Counted from the start of the call. The first plan is made even if that takes longer.
  std::optional<std::chrono::nanoseconds> time = {};

  [[nodiscard]] static PlanEffort within(std::chrono::nanoseconds limit) { return {UINT64_MAX, limit}; }
};

struct Plan {
  /// The bytes that the plan needs: the end of its highest item.
  uint64_t height = 0;
  /// The most bytes that are live at once. No plan is lower, and alignment or pairs can put the best one
  /// above.
  uint64_t lower_bound = 0;
  /// Whether no plan is lower than this one.
  bool is_optimal = false;
};

/// Gives each item an offset, such that no two that are live at once, or named in a pair, overlap. `offsets`
/// has one element for each item. It uses one thread, keeps no state, and needs no graphics API.
///
/// The first plan takes O(n log n), and time to read the pairs. The second is that of greedy by size. With up
/// to 2,048 items it also searches, and given enough effort that finds the optimum and proves it. A height
/// must be below `UINT64_MAX`. After a failure `offsets` holds nothing of use.
[[nodiscard]] Result<Plan> plan(const PlanProblem& problem, std::span<uint64_t> offsets,
                                const PlanEffort& effort = {}, const HostAllocator& host = {});

/// Returns the height of a plan from anywhere, or names an item that is misaligned or two that collide. It
/// shares no code with the planner, and takes O(n log n).
[[nodiscard]] Result<uint64_t> validate(const PlanProblem& problem, std::span<const uint64_t> offsets,
                                        const HostAllocator& host = {});

}  // namespace pave
