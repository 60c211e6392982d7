#pragma once

#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>
#include <thread>

#include "algorithms/arithmetic.h"
#include "memory/dedicated.h"
#include "memory/pool.h"

namespace pave::core {

/// One of 4,096 numbers. Threads that happen to share one also share a lane, which costs only time.
inline uint32_t thread_slot() {
  const std::thread::id id = std::this_thread::get_id();
  uint64_t bits = 0;
  static_assert(sizeof id <= sizeof bits && std::is_trivially_copyable_v<std::thread::id>);
  std::memcpy(&bits, &id, sizeof id);
  return hash_to_bits(bits, 12);
}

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
  static constexpr uint64_t largest_pooled = 1_GiB;
  /// Nothing smaller is large enough for a block of its own, on any device.
  static constexpr uint64_t always_pooled = 512_KiB;

  explicit Pools(Context& context) : context_(context) {}
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;
  ~Pools();

  /// With `users`, it comes from that pool. A request for a shared buffer needs no `type_bits` of the
  /// buffer's.
  ///
  /// A `route` other than 0 is the caller's key for all requests that differ from this one only in their
  /// `Demand`.
  [[nodiscard]] Result<Lease> allocate(Request request, Pool* users = nullptr, uint64_t route = 0);

  /// The usual case of `allocate`, which skips the choice of type and pool that an earlier request on this
  /// route has made. If it gives nothing, ask that.
  [[nodiscard]] PAVE_ALWAYS_INLINE std::optional<Lease> try_route(uint64_t key, Demand demand) {
    const Route* route = find_route(key);
    if (!route || demand.needed_size - 1 >= always_pooled - 1) [[unlikely]]
      return std::nullopt;
    demand.alignment = std::max(demand.alignment, route->alignment);
    return try_family(*route->family, demand);
  }

  /// The pool to try first for a record, whose caller has chosen the type. It may give null.
  [[nodiscard]] PAVE_ALWAYS_INLINE Pool* route_for_record(uint32_t type, Request::Tiling tiling,
                                                          uint64_t size, uint32_t thread) const {
    if (type >= DeviceTraits::max_types || size - 1 >= always_pooled - 1) [[unlikely]]
      return nullptr;
    const Family* family =
        record_families_[type][tiling == Request::Tiling::optimal].load(std::memory_order_acquire);
    return family ? lane_in(*family, thread) : nullptr;
  }

  void change_lane(uint32_t thread) { lane_of_[thread] = static_cast<uint8_t>(++last_lane_ % lane_count); }

  [[nodiscard]] Result<Pool*> create_users_pool(const PoolSpec& spec);

  /// Calls `visit` with each pool of Pave's own.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& head : families_) {
      for (const Family* family = head; family; family = family->next) {
        for (Pool* pool : family->lanes) {
          if (pool) visit(*pool);
        }
      }
    }
  }
  /// Null until there has been a dedicated allocation.
  [[nodiscard]] Dedicated* dedicated() const { return dedicated_; }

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

  struct Route {
    uint64_t key;
    const Family* family;
    uint64_t alignment;
    Route* next;
  };

  static constexpr size_t bucket_of(uint64_t key) { return hash_to_bits(key, 6); }
  [[nodiscard]] const Route* find_route(uint64_t key) const {
    const Route* route = routes_[bucket_of(key)].load(std::memory_order_acquire);
    while (route && route->key != key) route = route->next;
    return route;
  }

  [[nodiscard]] Pool* lane_in(const Family& family, uint32_t thread) const {
    return family.lanes[lane_of_[thread].load(std::memory_order_relaxed)].load(std::memory_order_acquire);
  }
  PAVE_ALWAYS_INLINE std::optional<Lease> try_family(const Family& family, const Demand& demand) {
    const uint32_t thread = thread_slot();
    Pool* pool = lane_in(family, thread);
    if (!pool) [[unlikely]]
      return std::nullopt;
    return pool->try_allocate(demand, thread);
  }

  Result<> remember(uint64_t key, const Family& family, const Request& request);
  [[nodiscard]] uint64_t key_of(uint32_t type, const Request& request, bool spilled) const;
  [[nodiscard]] Family* find(uint32_t type, uint64_t key) const;
  [[nodiscard]] bool wants_own_block(uint32_t type, const Request& request) const;
  [[nodiscard]] bool may_take_room(uint32_t type, const Request& request) const;
  [[nodiscard]] const SharedKind* find_kind(const BufferUse& use) const;
  Result<Lease> allocate_pooled(uint32_t type, bool spilled, const Request& request, Ceiling ceiling);
  Result<Lease> allocate_dedicated(uint32_t type, bool spilled, const Request& request, Ceiling ceiling);
  Result<Lease> allocate_from_users(Pool& pool, const Request& request);
  Result<Pool*> pool_for(uint32_t type, bool spilled, const Request& request);
  Result<uint32_t> probe(const BufferUse& use);

  Context& context_;
  // Lists only ever gain a new head, so they are read with no lock.
  std::atomic<Family*> families_[DeviceTraits::max_types] = {};
  std::atomic<Route*> routes_[64] = {};
  std::atomic<const Family*> record_families_[DeviceTraits::max_types][2] = {};  // by whether it is optimal
  std::atomic<SharedKind*> shared_kinds_ = nullptr;
  std::atomic<Dedicated*> dedicated_ = nullptr;
  std::mutex creation_mutex_;
  std::atomic<uint8_t> lane_of_[thread_slots] = {};
  std::atomic<uint32_t> last_lane_ = 0;
};

}  // namespace pave::core
