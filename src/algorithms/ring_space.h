#pragma once

#include <pave/units.h>

#include <algorithm>
#include <array>
#include <optional>

#include "algorithms/queue.h"

namespace pave::core {

/// The arithmetic of a ring: ranges are taken at the head, and given back from the tail a frame at a time.
/// Only `prepare` allocates. Not thread-safe.
class RingSpace {
 public:
  explicit RingSpace(const Host& host) : frames_(host) {}

  /// Forgets all that was taken.
  void reset(uint64_t size) {
    retire(UINT64_MAX);
    size_ = size;
  }

  [[nodiscard]] Result<> prepare() { return frames_.reserve_more(1, "the frames of a ring"); }

  /// Takes `most` bytes in one piece, or as many as there are if that is at least `least`. `frame` is never
  /// lower than in the call before.
  [[nodiscard]] std::optional<ByteRange> take(uint64_t least, uint64_t most, uint64_t frame) {
    if (used_ == 0) head_ = 0;
    // What does not fit before the end starts again at 0, and the end goes unused for this lap.
    const uint64_t skipped = size_ - head_ < least ? size_ - head_ : 0;
    if (least > size_ - used_ || skipped > size_ - used_ - least) return std::nullopt;
    const uint64_t offset = size_ - head_ < least ? 0 : head_;
    const ByteRange range{offset, std::min({most, size_ - offset, size_ - used_ - skipped})};

    if (frames_.empty() || frames_[frames_.tail() - 1].frame != frame) frames_.push({frame, 0});
    frames_[frames_.tail() - 1].bytes += skipped + range.size;
    used_ += skipped + range.size;
    head_ = range.end();
    return range;
  }

  void retire(uint64_t frame) {
    for (; !frames_.empty() && frames_.front().frame <= frame; frames_.pop()) used_ -= frames_.front().bytes;
  }

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] uint64_t used() const { return used_; }
  /// What is used before the head, and what at the end from the lap before. Either may be empty.
  [[nodiscard]] std::array<ByteRange, 2> used_ranges() const {
    const uint64_t this_lap = std::min(used_, head_);
    return {{{head_ - this_lap, this_lap}, {size_ - (used_ - this_lap), used_ - this_lap}}};
  }

 private:
  struct Frame {
    uint64_t frame;
    uint64_t bytes;
  };

  Queue<Frame> frames_;
  uint64_t size_ = 0;
  uint64_t head_ = 0;
  uint64_t used_ = 0;
};

}  // namespace pave::core
