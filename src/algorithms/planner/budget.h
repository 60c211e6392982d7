#pragma once

#include <pave/planner.h>

#include "algorithms/arithmetic.h"

namespace pave::core::planner {

/// A step is about a nanosecond's work, such as a look at one box in a tight loop. A move is what lies
/// between two such loops, and mostly pays for a mispredicted branch.
inline constexpr uint64_t steps_per_move = 25;

/// Counts work in steps, and says when to stop. Nothing else may depend on the effort: a greater one then
/// only runs further along the same path, and can never end at a higher plan.
class Budget {
 public:
  /// With no limit.
  Budget() = default;
  explicit Budget(const PlanEffort& effort) : limit_(effort.steps), time_(effort.time) {
    if (time_) start_ = Clock::now();
  }

  /// Returns whether there is any left.
  bool spend(uint64_t steps) {
    spent_ += steps;
    if (time_ && spent_ >= next_reading_) {
      next_reading_ = spent_ + steps_per_reading;
      if (Clock::now() - start_ >= *time_) limit_ = 0;
    }
    return !is_spent();
  }

  [[nodiscard]] bool is_spent() const { return spent_ >= limit_; }
  [[nodiscard]] uint64_t spent() const { return spent_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// Reading the clock costs as much as some tens of steps.
  static constexpr uint64_t steps_per_reading = 4096;

  uint64_t limit_ = UINT64_MAX;
  uint64_t spent_ = 0;
  uint64_t next_reading_ = 0;
  std::optional<std::chrono::nanoseconds> time_;
  Clock::time_point start_;
};

/// The same numbers on every platform.
class Random {
 public:
  /// From 0 to `count - 1`.
  uint32_t below(uint32_t count) {
    return static_cast<uint32_t>(((scramble(++counter_) >> 32) * count) >> 32);
  }

 private:
  uint64_t counter_ = 0;
};

}  // namespace pave::core::planner
