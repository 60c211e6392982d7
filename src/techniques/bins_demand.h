#pragma once

#include <algorithm>
#include <utility>

#include "algorithms/arithmetic.h"

namespace pave::core {

/// How many items one bin should have room for, from the counts that come back a few frames late. A frame's
/// passes may have nothing in common, so it goes by the highest count of each frame.
class BinDemand {
 public:
  /// The counts that follow are those of another frame.
  void start_frame() {
    last_rise_ = saturating_sub(count_, last_count_);
    last_count_ = std::exchange(count_, 0);
  }
  /// `lag` is the number of frames from the one that was counted to the next.
  void observe(uint64_t count, uint64_t lag) {
    count_ = std::max(count_, count);
    // Only a rise that repeats is a trend: after one jump, the next frame is most likely the same.
    const uint64_t trend = std::min(saturating_sub(count_, last_count_), last_rise_);
    forecast_ = count_ + trend * std::min(lag, longest_forecast);
    need_ = std::max(need_, forecast_);
  }
  void promise(uint64_t count) { promised_ = std::max(promised_, count); }

  /// For the next pass: what the caller has been promised, and that or what is foreseen.
  [[nodiscard]] uint64_t promised() const { return promised_; }
  [[nodiscard]] uint64_t need() const { return std::max(need_, promised_); }
  /// For that and every pass of the lull so far.
  [[nodiscard]] uint64_t peak() const { return std::max(peak_, need()); }
  [[nodiscard]] uint32_t quiet_passes() const { return quiet_passes_; }

  void start_pass(bool is_quiet) {
    peak_ = is_quiet ? peak() : 0;
    quiet_passes_ = is_quiet ? quiet_passes_ + 1 : 0;
    need_ = forecast_;
    promised_ = 0;
  }

 private:
  static constexpr uint64_t longest_forecast = 8;

  uint64_t count_ = 0;
  uint64_t last_count_ = 0;
  uint64_t last_rise_ = 0;
  uint64_t forecast_ = 0;
  uint64_t need_ = 0;
  uint64_t promised_ = 0;
  uint64_t peak_ = 0;
  uint32_t quiet_passes_ = 0;
};

}  // namespace pave::core
