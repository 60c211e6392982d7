#pragma once

#include <pave/compiler.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "algorithms/host.h"

namespace pave::core {

/// Keeps a few freed ranges of each size class for the next requests of that class. Among thousands of
/// ranges, a split or a merge mostly waits for the neighbours' nodes to be fetched, and this touches no node.
///
/// There are 16 classes to each power of two, so rounding a size up to its class adds 2% on average. Every
/// class has a stack, which holds at most 1/512 of the live bytes. A stack of n serves n requests in n + 1.
///
/// Only `prepare` takes host memory. Not thread-safe.
class RangeCache {
 public:
  struct Range {
    uint32_t offset;
    uint32_t node;
    uint32_t region;
  };

  static constexpr uint64_t largest_size = uint64_t{512} << 10;

  /// For a size from 1 to `largest_size`.
  static constexpr uint64_t class_size(uint64_t size) { return ((size - 1) | (step_of(size) - 1)) + 1; }

  explicit RangeCache(const Host& host) : host_(host) {}
  RangeCache(const RangeCache&) = delete;
  RangeCache& operator=(const RangeCache&) = delete;
  ~RangeCache() { host_.destroy(stacks_); }

  [[nodiscard]] Result<> prepare() {
    if (!stacks_) stacks_ = host_.create<Stacks>();
    return stacks_ ? Result<>() : no_host_memory("a cache of freed ranges", sizeof(Stacks));
  }

  /// It keeps nothing until it has been prepared and sized. `release(range, size)` takes what no longer fits.
  template <class Release>
  void resize(uint64_t live_bytes, Release release) {
    const uint64_t share = stacks_ ? std::bit_floor(live_bytes) / shares : 0;
    if (share == std::exchange(share_, share)) return;
    limit_ = std::min(share, largest_size);
    for_each_class([&](Stack& stack, uint64_t size) {
      stack.capacity = static_cast<uint32_t>(std::min<uint64_t>(share / size, depth));
      shed(stack, size, stack.capacity, release);
    });
  }
  [[nodiscard]] bool is_too_large_for(uint64_t live_bytes) const { return live_bytes / shares < share_; }
  template <class Release>
  void clear(Release release) {
    if (bytes_ > 0) for_each_class([&](Stack& stack, uint64_t size) { shed(stack, size, 0, release); });
  }

  /// Whether it keeps ranges of this size's class.
  [[nodiscard]] bool serves(uint64_t size) const { return size - 1 < limit_; }

  /// Requires that it serves the size, and that the alignment is a power of two. Null, or a range of
  /// `class_size` that can be read until the next call.
  [[nodiscard]] PAVE_ALWAYS_INLINE const Range* take(uint64_t size, uint64_t alignment) {
    Stack& stack = stack_of(size);
    if (stack.count == 0 || (stack.ranges[stack.count - 1].offset & (alignment - 1)) != 0) return nullptr;
    bytes_ -= class_size(size);
    return &stack.ranges[--stack.count];
  }
  /// Returns whether it has kept the range.
  [[nodiscard]] PAVE_ALWAYS_INLINE bool offer(Range range, uint64_t size) {
    if (!serves(size) || size != class_size(size)) return false;
    Stack& stack = stack_of(size);
    if (stack.count == stack.capacity) return false;
    stack.ranges[stack.count++] = range;
    bytes_ += size;
    return true;
  }

  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  /// Calls `visit(range)` with each that it keeps.
  template <class Visit>
  void for_each(Visit visit) const {
    if (!stacks_) return;
    for (const Stack& stack : stacks_->of_class) std::for_each_n(stack.ranges, stack.count, visit);
  }

 private:
  static constexpr uint32_t depth = 15;
  static constexpr uint64_t shares = 512;
  /// Up to 512 bytes the classes are 16 apart. The step then doubles with the size.
  static constexpr int least_shift = 4;
  static constexpr size_t class_count = 192;

  struct alignas(64) Stack {
    uint32_t count = 0;
    uint32_t capacity = 0;
    Range ranges[depth] = {};
  };
  struct Stacks {
    Stack of_class[class_count];
  };

  static constexpr int shift_of(uint64_t size) { return 59 - std::countl_zero((size - 1) | 511); }
  static constexpr uint64_t step_of(uint64_t size) { return uint64_t{1} << shift_of(size); }
  static constexpr size_t class_of(uint64_t size) {
    return static_cast<size_t>((shift_of(size) - least_shift) * 16) +
           static_cast<size_t>((size - 1) >> shift_of(size));
  }
  Stack& stack_of(uint64_t size) {
    static_assert(class_of(1) == 0 && class_of(largest_size) == class_count - 1);
    return stacks_->of_class[class_of(size)];
  }

  template <class Visit>
  void for_each_class(Visit visit) {
    for (uint64_t size = class_size(1); size <= largest_size; size += step_of(size + 1))
      visit(stack_of(size), size);
  }
  template <class Release>
  void shed(Stack& stack, uint64_t size, uint32_t most, Release release) {
    for (; stack.count > most; bytes_ -= size) release(stack.ranges[--stack.count], size);
  }

  uint64_t limit_ = 0;
  Stacks* stacks_ = nullptr;
  uint64_t bytes_ = 0;
  uint64_t share_ = 0;
  Host host_;
};

}  // namespace pave::core
