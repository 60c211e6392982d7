#pragma once

#include <atomic>
#include <mutex>

#include "memory/supplier.h"

namespace pave::core {

class Dedicated;
class Pool;
struct PoolSpec;

/// Finds the memory for each buffer, image and raw allocation.
///
/// Allocations that can share blocks form a family: one for each memory type, priority and so on. A family
/// has a pool for each lane, made on demand. All threads start in lane 0, so a program that allocates from
/// one thread at a time has one set of blocks. A thread that has to wait for another's allocation moves on to
/// the next lane, so busy threads soon have a lock and blocks of their own. Memory is returned to the pool
/// that it came from.
///
/// Thread-safe. The usual allocation takes its pool's lock, and no other.
class Pools {
 public:
  /// Larger buffers are not worth sharing.
  static constexpr uint64_t largest_shared = 1_MiB;

  explicit Pools(Context& context) : context_(context) {}
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;
  ~Pools();

  /// Fills in the lease. With `users`, it comes from that pool.
  [[nodiscard]] Result<> allocate(const Request& request, Pool* users, Lease& lease);
  /// A slice of a shared buffer. The request needs no `type_bits` of the buffer's.
  [[nodiscard]] Result<> allocate_shared(Request& request, Lease& lease);

  [[nodiscard]] Result<Pool*> create_users_pool(const PoolSpec& spec);

  /// Calls `visit` with each of Pave's own suppliers.
  void for_each(void (*visit)(Resource*)) const;

 private:
  static constexpr uint32_t lane_count = 32;
  static constexpr uint32_t thread_slots = 4096;

  struct Family {
    uint64_t key = 0;
    Family* next = nullptr;
    std::atomic<Pool*> lanes[lane_count] = {};
  };
  /// The memory types that buffers of one usage accept.
  struct SharedKind {
    uint64_t usage;
    uint32_t type_bits;
    SharedKind* next;
  };

  [[nodiscard]] uint64_t key_of(uint32_t type, const Request& request, bool spilled) const;
  [[nodiscard]] Family* find(uint32_t type, uint64_t key) const;
  [[nodiscard]] bool wants_own_block(uint32_t type, const Request& request) const;
  Result<> allocate_slowly(uint32_t best, const Request& request, Lease& lease);
  Result<Lease> allocate_pooled(uint32_t type, bool spilled, const Request& request, Ceiling ceiling);
  Result<Lease> allocate_dedicated(const Request& request);
  Result<Lease> allocate_from_users(Pool& pool, const Request& request);
  Result<Pool*> pool_for(uint32_t type, bool spilled, const Request& request);
  Result<uint32_t> probe(const BufferUse& use);

  Context& context_;
  // Lists only ever gain a new head, so they are read with no lock.
  std::atomic<Family*> families_[DeviceTraits::max_types] = {};
  std::atomic<SharedKind*> shared_kinds_ = nullptr;
  std::atomic<Dedicated*> dedicated_ = nullptr;
  std::mutex creation_mutex_;
  std::atomic<uint8_t> lane_of_[thread_slots] = {};
  std::atomic<uint32_t> last_lane_ = 0;
};

}  // namespace pave::core
