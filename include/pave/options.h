#pragma once

#include <pave/result.h>
#include <pave/statistics.h>

#include <cstdint>
#include <span>

namespace pave {

/// What memory is for. Pave picks the memory type.
// It is a whole word, or GCC fills a `MemoryDesc` with misaligned stores, which stall the loads that follow.
enum class Intent : uint32_t {
  device,     ///< Only the GPU touches it.
  upload,     ///< The host writes it once, in order, for the GPU to copy. Never read it: it may be
              ///< write-combined.
  readback,   ///< The GPU writes it and the host reads it.
  dynamic,    ///< The host updates it frequently, as for `upload`, and shaders read it in place.
  transient,  ///< An attachment whose contents never leave its render pass.
};

/// The enumerator's name.
[[nodiscard]] const char* to_string(Intent intent);

/// A memory type, and why it was chosen.
struct TypeChoice {
  uint32_t type = 0;
  uint32_t heap = 0;
  const char* reason = "";
};

/// What an arena is made of.
enum class Backing : uint8_t {
  sparse,      ///< One buffer, stable addresses. Pays for live granules.
  fixed,       ///< One buffer, stable addresses. Pays for its capacity.
  relocating,  ///< One buffer, stable offsets. Grows and shrinks by copy, inside `resize`.
  blocks,      ///< Many buffers, stable addresses. Pays for live blocks.
};

/// The enumerator's name.
[[nodiscard]] const char* to_string(Backing backing);

/// What the caller relies on. Pave picks the cheapest backing that keeps these promises, or fails.
struct Promises {
  /// Every slice lies in the same buffer, so one binding serves them all.
  bool one_buffer = true;
  /// A slice keeps its buffer and GPU address for life.
  bool stable_addresses = true;
  /// A shader may touch the buffer outside every live slice, at no worse cost than a wrong value. That holds
  /// everywhere but in a sparse buffer on Direct3D 12's tiled tier 1, where it can remove the device.
  bool safe_stray_access = true;
};

/// Hard caps below the device's own, to leave room for memory that is not Pave's.
struct Limits {
  /// The most to hold in each heap, by heap index. Heaps past the end, and a figure of 0, mean no cap.
  std::span<const uint64_t> heap_bytes = {};
  /// The most blocks, which are driver allocations, at one time. The device's limit is shared by all its
  /// users.
  uint32_t block_count = UINT32_MAX;
  /// The most sparse address space to reserve. Subtract the sparse resources that you create yourself.
  uint64_t reserved_bytes = UINT64_MAX;
  /// The most staging memory that one upload or readback has in flight. Larger ones go in parts.
  uint64_t staging_bytes = uint64_t{64} << 20;
};

/// The most that defragmentation moves in one frame, or compaction in one step.
struct MoveLimits {
  uint64_t max_bytes = uint64_t{32} << 20;
  uint32_t max_moves = 256;
};

struct Shortage {
  uint32_t heap = 0;
  uint64_t wanted_bytes = 0;
  HeapBudget state;
};

/// Hears that a heap is full even after a trim, before Pave spills, goes past the budget or fails. It runs on
/// the thread that is allocating, and may release anything, but may not allocate, commit or call `advance`.
/// Pave tries the heap again afterwards, so what is released with a `_now` call serves this very allocation.
struct PressureListener {
  void (*notify)(void* user, const Shortage& shortage) = nullptr;
  void* user = nullptr;
};

/// A lock of the caller's, for a queue that the caller also uses. Pave takes it only while it submits binds,
/// so do not hold it across `advance`, `submit_binds`, `wait_for_binds` or the allocator's `trim`.
struct QueueLock {
  void (*lock)(void* user) = nullptr;
  void (*unlock)(void* user) = nullptr;
  void* user = nullptr;

  template <class Mutex>
  [[nodiscard]] static QueueLock of(Mutex& mutex) {
    return {[](void* self) { static_cast<Mutex*>(self)->lock(); },
            [](void* self) { static_cast<Mutex*>(self)->unlock(); }, &mutex};
  }
};

/// Hears of faults that a return value might not reveal: a failed free or decommit, whose result is seldom
/// read, and a handle that outlives its allocator. By default they go to standard error. It may be called
/// from any thread that calls Pave, and must not call back into it. An error may point to a name, so
/// keep its message and not the error.
struct Reporter {
  void (*report)(void* user, const Error& error) = nullptr;
  void* user = nullptr;
};

}  // namespace pave
