#pragma once

#include <pave/statistics.h>

#include <mutex>
#include <span>

#include "algorithms/queue.h"

namespace pave::core {

class Context;

/// Adds the six parts, and what they add up to.
void add_parts(Statistics& total, const Statistics& part);

/// Sums up the resources of an allocator, and remembers what only shows over time. Nothing here is on the
/// path of an allocation. Thread-safe; the caller holds no lock.
class Accounts {
 public:
  Accounts(Context& context, const Host& host) : context_(context), history_(host) {}
  [[nodiscard]] Result<> open(uint32_t history_frames);

  [[nodiscard]] AllocatorStatistics totals() const;
  [[nodiscard]] Breakdown breakdown();

  void end_frame(uint64_t frame);
  /// Fills the span with the latest frames, oldest first, and returns how many.
  [[nodiscard]] size_t history(std::span<FrameMemory> frames);
  [[nodiscard]] uint32_t history_frames() const { return history_frames_; }

 private:
  Context& context_;
  uint32_t history_frames_ = 0;
  std::mutex mutex_;
  Queue<FrameMemory> history_;
  uint64_t category_peaks_[max_categories] = {};
};

}  // namespace pave::core
