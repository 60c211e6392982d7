#pragma once

#include <pave/move.h>
#include <pave/options.h>

#include <mutex>

#include "memory/frames.h"
#include "memory/pool.h"

namespace pave::core {

/// Takes moves from the pools that have ever had a movable allocation, a block at a time and the cheapest
/// first, and counts them against the frame's limits. Thread-safe. Its lock comes before any pool's.
class Defragmenter {
 public:
  explicit Defragmenter(const Frames& frames) : frames_(frames) {}

  void add(Pool& pool);
  void remove(Pool& pool);
  /// Empty if there is nothing to move within the limits.
  [[nodiscard]] Result<Offer> next(const MoveLimits& limits);

 private:
  const Frames& frames_;
  std::mutex mutex_;
  List<Pool, &Pool::defragmenter_link_> pools_;
  Pool* current_ = nullptr;
  uint64_t frame_ = 0;
  uint64_t bytes_ = 0;
  uint32_t moves_ = 0;
};

}  // namespace pave::core
