#pragma once

#include <pave/host_allocator.h>
#include <pave/result.h>
#include <pave/units.h>

#include <cstdint>
#include <utility>

namespace pave {

/// A range that a `RangeAllocator` gave out. It is a plain value of 24 bytes that owns nothing: copy it
/// freely, and pass one copy to `free`. A default one names no range.
class Range {
 public:
  Range() = default;

  [[nodiscard]] uint64_t offset() const { return offset_; }
  [[nodiscard]] uint64_t size() const { return size_; }

 private:
  friend class RangeAllocator;

  Range(uint64_t offset, uint64_t size, uint32_t node, uint32_t stamp)
      : offset_(offset), size_(size), node_(node), stamp_(stamp) {}

  uint64_t offset_ = 0;
  uint64_t size_ = 0;
  uint32_t node_ = UINT32_MAX;
  uint32_t stamp_ = 0;
};

struct RangeAllocatorDesc {
  /// Ranges lie between 0 and this, which is any number from 1 to `UINT64_MAX`.
  uint64_t capacity = 0;
  HostAllocator host = {};
};

struct RangeStatistics {
  uint64_t capacity = 0;
  /// The sum of the sizes asked for. Nothing is rounded up, and padding stays free.
  uint64_t live_bytes = 0;
  uint64_t live_ranges = 0;
  /// What the allocator has taken from its `HostAllocator`, to within 0.2%.
  uint64_t host_bytes = 0;
};

/// Hands out disjoint ranges of something that it never touches: the bytes of a buffer, the slots of a
/// descriptor heap, the vertices of a mesh pool.
///
///     auto ranges = pave::RangeAllocator::create({.capacity = 256_MiB}).value();
///     pave::Range mesh = ranges.allocate(vertex_count * 20, 20).value();
///     upload(buffer, mesh.offset(), vertices);
///     ranges.free(mesh);
///
/// It picks nearly the smallest hole that fits, and free neighbours merge. While over a quarter is free, a
/// freed range is first offered to the next request of its size. The same calls always give the same offsets.
/// A call that fails leaves every range as it was.
///
/// Host memory is 68 bytes for each range of the most that were ever live or parked at once, taken 16 KiB at
/// a time, 1 KiB for each doubling of the capacity, and up to 16 KiB for each alignment. It is returned on
/// destruction, at which ranges may be live.
///
/// Use an allocator from one thread at a time. Different allocators share nothing.
class RangeAllocator {
 public:
  /// Fails with `invalid_argument` or `out_of_host_memory`.
  [[nodiscard]] static Result<RangeAllocator> create(const RangeAllocatorDesc& desc);

  /// Ranges follow the move. What is left behind has no capacity, and refuses every call.
  RangeAllocator(RangeAllocator&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  RangeAllocator& operator=(RangeAllocator&& other) noexcept;
  ~RangeAllocator();

  /// A range of exactly `size` whose offset is a multiple of `alignment`, which need not be a power of two.
  ///
  /// Fails with `out_of_space` only if no hole can hold it, with `invalid_argument` if either number is zero,
  /// or with `out_of_host_memory`.
  ///
  /// Takes constant time whenever some hole is clearly large enough: 2% over `size + alignment`. Otherwise it
  /// searches the holes of about that size rather than refuse, and a repeat skips those that it has seen. The
  /// first such search after a finer alignment than any before may visit every range.
  [[nodiscard]] Result<Range> allocate(uint64_t size, uint64_t alignment = 1);

  /// Takes constant time and no host memory. The space is there for the very next `allocate`.
  ///
  /// Fails with `not_allocated`, in every build, if `range` is a default one, already freed or another
  /// allocator's. Such a range could pass only by matching a 26-bit serial number.
  Result<> free(const Range& range);

  /// Takes constant time.
  [[nodiscard]] RangeStatistics statistics() const;

 private:
  struct State;
  struct Spot {
    uint64_t offset;
    uint32_t node;
    uint32_t stamp;  // 0 for a refusal
  };

  explicit RangeAllocator(State* state) : state_(state) {}

  // These answer in registers, which a Result is too large for.
  Spot try_allocate(uint64_t size, uint64_t alignment);
  bool try_free(const Range& range);

  Spot split(uint64_t size, uint64_t alignment);
  Spot allocate_slowly(uint64_t size, uint64_t alignment);
  [[nodiscard]] Error last_refusal() const;
  static Error not_live(const Range& range);

  State* state_;
};

inline Result<Range> RangeAllocator::allocate(uint64_t size, uint64_t alignment) {
  const Spot spot = try_allocate(size, alignment);
  if (spot.stamp != 0) [[likely]]
    return Range(spot.offset, size, spot.node, spot.stamp);
  return last_refusal();
}

inline Result<> RangeAllocator::free(const Range& range) {
  if (try_free(range)) [[likely]]
    return {};
  return not_live(range);
}

}  // namespace pave
