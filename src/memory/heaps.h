#pragma once

#include <pave/options.h>
#include <pave/statistics.h>

#include <atomic>
#include <mutex>

#include "memory/backend.h"
#include "memory/memory_types.h"

namespace pave::core {

/// One allocation from the driver.
struct Block {
  Memory memory;
  uint64_t size = 0;
  uint32_t type = 0;
};

struct BlockRequest {
  uint64_t size = 0;
  uint32_t type_bits = 0;
  Placement placement;
  Handle dedicated_buffer = 0;
};

/// Whether a smaller request, or the same one after memory has been freed, might succeed.
inline bool is_shortage(const Error& error) {
  return error.code() == ErrorCode::out_of_device_memory || error.code() == ErrorCode::limit_exceeded;
}

/// Whoever can free memory when a heap runs short. It is called with no lock held.
class Pressure {
 public:
  virtual void relieve() = 0;

 protected:
  ~Pressure() = default;
};

/// The one source of device memory: it picks the heap, keeps the budget and counts the device's limits.
///
/// Thread-safe. Bytes are booked under the lock and allocated outside it, so no thread waits for another's
/// driver call.
class Heaps {
 public:
  Heaps(Backend& backend, Pressure& pressure, const Limits& limits);

  /// Tries the best heap; relieves pressure; tries each permitted heap within its budget; and last, unless
  /// the placement forbids it, each past its budget. The caller holds no lock.
  [[nodiscard]] Result<Block> allocate(const BlockRequest& request);
  void free(const Block& block);

  [[nodiscard]] Result<> check_allocation_size(uint64_t size) const;
  /// Refuses, with no driver call, a total that is more than the permitted heaps have left.
  [[nodiscard]] Result<> check_room(const BlockRequest& request) const;
  /// Has all that can be freed given back, and reads the budgets afresh. The caller holds no lock.
  void relieve();
  /// From now on every allocation fails, since nothing can use it.
  void lose_device() { lost_ = true; }
  [[nodiscard]] bool is_lost() const { return lost_; }

  /// The block size at which `expected` more bytes would fit in the allocations that are left, or 0 while
  /// there are plenty of those.
  [[nodiscard]] uint64_t size_to_spare_allocations(const BlockRequest& request, uint64_t expected) const;

  /// The driver's budgets may have changed since they were read.
  void expire_budgets();
  [[nodiscard]] Budgets budgets();
  void add_to(AllocatorStatistics& statistics) const;

 private:
  struct Heap {
    uint64_t limit = 0;
    uint64_t held = 0;    // allocated from the driver
    uint64_t booked = 0;  // that, and what is being allocated
    uint64_t budget = 0;
    uint64_t foreign = 0;  // what the rest of the process used when the budget was read

    [[nodiscard]] uint64_t usage() const { return booked + foreign; }
  };
  enum class Ceiling { budget, limit };

  Result<Block> allocate_from(uint32_t type, const BlockRequest& request, Ceiling ceiling);
  [[nodiscard]] uint64_t room_in(uint32_t heap_index, Ceiling ceiling) const;
  [[nodiscard]] Error no_room(uint32_t heap_index, uint64_t size) const;
  Result<> book(uint32_t heap_index, uint64_t size, Ceiling ceiling);
  void read_budgets();

  Backend& backend_;
  const DeviceTraits& device_;
  Pressure& pressure_;
  const uint32_t max_count_;

  std::atomic<bool> lost_ = false;

  mutable std::mutex mutex_;
  Heap heaps_[Budgets::max_heaps];
  uint32_t count_ = 0;
  uint64_t held_ = 0;
  uint64_t peak_held_ = 0;
  uint32_t budget_age_ = 0;
};

}  // namespace pave::core
