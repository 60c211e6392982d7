#pragma once

#include <algorithm>

#include "algorithms/arithmetic.h"

namespace pave::core {

/// How many items one bin should have room for, from the counts that come back a few passes late.
class BinDemand {
 public:
  /// `lag` is the number of passes from the one that was counted to the next.
  void observe(uint64_t count, uint64_t lag) {
    const uint64_t rise = saturating_sub(count, last_count_);
    // Only a rise that repeats is a trend: after one jump, the next pass is most likely the same.
    forecast_ = count + std::min(rise, last_rise_) * std::min(lag, longest_forecast);
    last_count_ = count;
    last_rise_ = rise;
    expect(forecast_);
  }
  void expect(uint64_t count) { need_ = std::max(need_, count); }

  /// For the next pass.
  [[nodiscard]] uint64_t need() const { return need_; }
  /// For that and every pass of the lull so far.
  [[nodiscard]] uint64_t peak() const { return std::max(peak_, need_); }
  [[nodiscard]] uint32_t quiet_passes() const { return quiet_passes_; }

  void start_pass(bool is_quiet) {
    peak_ = is_quiet ? peak() : 0;
    quiet_passes_ = is_quiet ? quiet_passes_ + 1 : 0;
    need_ = forecast_;
  }

 private:
  static constexpr uint64_t longest_forecast = 8;

  uint64_t last_count_ = 0;
  uint64_t last_rise_ = 0;
  uint64_t forecast_ = 0;
  uint64_t need_ = 0;
  uint64_t peak_ = 0;
  uint32_t quiet_passes_ = 0;
};

}  // namespace pave::core
