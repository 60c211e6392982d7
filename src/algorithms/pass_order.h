#pragma once

#include <pave/transient.h>

#include "algorithms/vector.h"

namespace pave::core {

/// Which passes are sure to come before which, by queue order and the caller's waits.
///
/// It lays two frames end to end, and gives each pass a clock: the latest pass of each queue that is behind
/// it.
///
///     queue 0   0 --> 1 ------> 4  |  0 --> 1 ------> 4
///                     |         ^  |        |         ^       2 is not ordered against a pass 3 of queue 0,
///     queue 1         +--> 2 ---+  |        +--> 2 ---+       so what they use cannot share memory
class PassOrder {
 public:
  explicit PassOrder(const Host& host) : host_(host), clocks_(host) {}

  /// The options must outlive it.
  [[nodiscard]] Result<> open(const TransientOptions& options);
  /// The rest require passes that this accepts.
  [[nodiscard]] Result<> check(const Passes& passes) const;

  [[nodiscard]] bool has_one_queue() const { return queue_count_ <= 1; }
  [[nodiscard]] uint32_t queue_of(uint32_t pass) const { return queues_.empty() ? 0 : queues_[pass]; }
  /// Whether they all run on the queue of the first.
  [[nodiscard]] bool stays_on_one_queue(const Passes& passes) const;

  /// Whether all of `early` come before `late` begins, and all of `late` before the next frame's `early`.
  [[nodiscard]] bool alternates(const Passes& early, const Passes& late) const;

 private:
  /// A time counts passes from 0, over both frames.
  [[nodiscard]] bool all_precede(const Passes& passes, size_t time) const;
  void join(size_t time, size_t earlier);

  Host host_;
  std::span<const uint32_t> queues_;
  uint32_t queue_count_ = 0;
  Vector<uint32_t> clocks_;  // by time and queue: one more than the latest time that is behind
};

}  // namespace pave::core
