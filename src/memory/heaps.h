#pragma once

#include <pave/diagnostics.h>
#include <pave/options.h>
#include <pave/statistics.h>

#include <atomic>
#include <mutex>

#include "algorithms/host.h"
#include "memory/backend.h"
#include "memory/memory_types.h"

namespace pave::core {

/// One allocation from the driver.
struct Block {
  Memory memory;
  uint64_t size = 0;
  uint32_t type = 0;
  bool evicted = false;
  uint64_t id = 0;
};

struct BlockRequest {
  uint64_t size = 0;
  uint32_t type_bits = 0;
  Placement placement;
  Object sole_user;
  Particulars particulars;
};

/// How far an attempt may go for new memory.
enum class Ceiling {
  none,     ///< It takes none.
  trusted,  ///< Within the budget, and short of where the driver last refused.
  budget,
  limit,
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
  Heaps(Backend& backend, const DeviceTraits& device, Pressure& pressure, const Limits& limits,
        const PressureListener& listener, const MemoryListener& events);

  /// The order in which all memory is sought. It calls `attempt(type, ceiling)`, which returns a Result,
  /// until that succeeds or fails for another reason than a shortage:
  ///
  ///   1. the best type; then what has spilled before, with no new memory
  ///   2. the best type after a trim, and again after the caller's listener has been told
  ///   3. the other heaps that the placement permits, within their budgets
  ///   4. each past its budget, unless the placement forbids that
  ///
  /// The error is the best type's, since that is where the caller wanted the memory. The caller holds no
  /// lock.
  template <class Attempt>
  [[nodiscard]] std::invoke_result_t<Attempt, uint32_t, Ceiling> escalate(const BlockRequest& request,
                                                                          Attempt attempt) {
    PAVE_TRY(check_allocation_size(request.size));
    const TypeOrder order = types.order(request.type_bits, request.placement);
    if (order.count == 0) return MemoryTypes::refusal(request.type_bits, request.placement);
    const uint32_t best = order.types[0];
    const std::span others(order.begin() + 1, order.end());

    auto result = attempt(best, Ceiling::trusted);
    const auto is_settled = [&] { return result || !is_shortage(result.error()); };
    const auto try_others = [&](Ceiling ceiling) {
      for (const uint8_t type : others) {
        if (is_settled()) return;
        if (auto spilled = attempt(type, ceiling); spilled || !is_shortage(spilled.error())) result = spilled;
      }
    };
    try_others(Ceiling::none);
    if (!is_settled() && request.size <= limit_of(best)) {
      relieve();
      result = attempt(best, Ceiling::budget);
      if (!is_settled() && warn(best, request.size)) result = attempt(best, Ceiling::budget);
    }
    try_others(Ceiling::budget);
    if (!is_settled() && !others.empty() && request.size > limit_of(best)) {
      relieve();
      try_others(Ceiling::budget);
    }
    if (!is_settled() && !request.placement.within_budget) {
      if (result.error().native() == 0) result = attempt(best, Ceiling::limit);
      try_others(Ceiling::limit);
    }
    return result;
  }

  /// A block, by way of `escalate`.
  [[nodiscard]] Result<Block> allocate(const BlockRequest& request);
  /// One attempt.
  [[nodiscard]] Result<Block> allocate_from(uint32_t type, const BlockRequest& request, Ceiling ceiling);
  void free(const Block& block);
  /// An evicted block is still held, but counts against no budget or limit. One that the driver will not
  /// evict stays as it is. The caller serialises these for each block.
  void evict(Block& block);
  [[nodiscard]] Result<> make_resident(Block& block, Ceiling ceiling);

  [[nodiscard]] Result<> check_allocation_size(uint64_t size) const;
  [[nodiscard]] uint64_t limit_of(uint32_t type) const { return heaps_[device_.types[type].heap].limit; }
  [[nodiscard]] uint64_t room_for(uint32_t type, Ceiling ceiling) const;
  [[nodiscard]] Result<> check_room(uint32_t type, uint64_t size, Ceiling ceiling) const;
  /// Refuses, with no driver call, a total that is more than the permitted heaps have left.
  [[nodiscard]] Result<> check_room(const BlockRequest& request) const;
  /// The same, after step 2 of `escalate` if need be. The caller holds no lock.
  [[nodiscard]] Result<> make_room(const BlockRequest& request);
  /// Whether a block for one resource would leave enough of the device's allocation count.
  [[nodiscard]] bool has_allocations_to_spare() const;
  /// From now on every allocation fails, since nothing can use it.
  void lose_device(int32_t native) {
    loss_ = native;
    lost_ = true;
  }
  [[nodiscard]] bool is_lost() const { return lost_; }

  /// The block size at which `expected` more bytes would fit in the allocations that are left, or 0 while
  /// there are plenty of those.
  [[nodiscard]] uint64_t size_to_spare_allocations(const BlockRequest& request, uint64_t expected) const;

  /// The driver's budgets may have changed since they were read.
  void expire_budgets();
  [[nodiscard]] Budgets budgets();
  void add_to(AllocatorStatistics& statistics) const;
  /// Fills in all but the parts.
  void describe(uint32_t heap_index, HeapStatistics& statistics) const;

  const MemoryTypes types;

 private:
  struct Heap {
    uint64_t limit = 0;
    uint64_t held = 0;    // allocated from the driver, and resident
    uint64_t booked = 0;  // that, and what is being allocated
    uint64_t evicted = 0;
    uint64_t peak_held = 0;
    uint64_t budget = 0;
    uint64_t trusted =
        UINT64_MAX;        // the driver refused to go past this, since the last free or read of budgets
    uint64_t foreign = 0;  // what the rest of the process used when the budget was read

    [[nodiscard]] uint64_t usage() const { return booked + foreign; }
    [[nodiscard]] uint64_t reported_budget() const { return std::min(budget, limit + foreign); }
    void give_back(uint64_t size) {
      held -= size;
      booked -= size;
      trusted = UINT64_MAX;
    }
  };

  /// Has all that can be freed given back, and reads the budgets afresh.
  void relieve();
  /// Tells the caller's listener, if there is one, and then gives back what that has released.
  bool warn(uint32_t type, uint64_t size);
  [[nodiscard]] uint64_t room_in(uint32_t heap_index, Ceiling ceiling) const;
  [[nodiscard]] Error no_room(uint32_t heap_index, uint64_t size) const;
  Result<> book(uint32_t heap_index, uint64_t size, Ceiling ceiling, uint32_t blocks);
  void read_budgets();
  [[nodiscard]] MemoryEvent event_of(const Block& block) const {
    return {MemoryEvent::Kind::block,       block.id,   block.size,
            device_.types[block.type].heap, block.type, block.memory.handle};
  }

  Backend& backend_;
  const DeviceTraits& device_;
  Pressure& pressure_;
  const PressureListener listener_;
  const MemoryListener events_;
  const uint32_t max_count_;

  std::atomic<bool> lost_ = false;
  std::atomic<int32_t> loss_ = 0;  // the native result that told of it
  std::atomic<uint32_t> budget_age_ = 0;

  mutable std::mutex mutex_;
  Heap heaps_[Budgets::max_heaps];
  uint32_t count_ = 0;
  uint64_t held_ = 0;
  uint64_t peak_held_ = 0;
  uint64_t allocate_calls_ = 0;
  uint64_t free_calls_ = 0;
};

}  // namespace pave::core
