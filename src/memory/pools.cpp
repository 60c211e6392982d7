#include "memory/pools.h"

#include "memory/block_sizes.h"
#include "memory/context.h"

namespace pave::core {
namespace {

/// Up to here, padding an image to the granularity costs less than blocks of their own for images would.
constexpr uint64_t largest_padded_granularity = 1_KiB;
constexpr float priority_steps = 4;
constexpr uint64_t optimal_in_key = 2;

uint32_t priority_step(const DeviceTraits& device, const Request& request) {
  if (!device.has_priorities || request.records) return 2;
  return static_cast<uint32_t>(request.placement.priority * priority_steps * 2 + 1) / 2;
}

bool goes_with_optimal(const DeviceTraits& device, const Request& request) {
  return request.tiling == Request::Tiling::optimal && device.granularity > largest_padded_granularity;
}

}  // namespace

Pools::~Pools() {
  for (const auto& head : families_) {
    for (Family* family = head; family;) context_.host.destroy(std::exchange(family, family->next));
  }
  for (const auto& head : routes_) {
    for (Route* route = head; route;) context_.host.destroy(std::exchange(route, route->next));
  }
  for (SharedKind* kind = shared_kinds_; kind;) context_.host.destroy(std::exchange(kind, kind->next));
}

uint64_t Pools::key_of(uint32_t type, const Request& request, bool spilled) const {
  const uint64_t usage =
      request.shared ? request.shared->native_usage << 2 | (request.shared->native_sharing != 0 ? 3 : 1) : 0;
  return usage << 8 | uint64_t{request.records != nullptr} << 6 |
         priority_step(context_.device, request) << 3 |
         uint64_t{context_.heaps.types.is_mapped(type, request.placement)} << 2 |
         (goes_with_optimal(context_.device, request) ? optimal_in_key : 0) | uint64_t{spilled};
}

Pools::Family* Pools::find(uint32_t type, uint64_t key) const {
  Family* family = families_[type].load(std::memory_order_acquire);
  while (family && family->key != key) family = family->next;
  return family;
}

bool Pools::wants_own_block(uint32_t type, const Request& request) const {
  if (request.dedication != Request::Dedication::none || context_.device.types[type].lazy) return true;
  const uint64_t size = request.requirements.size;
  return size >= always_pooled && !request.shared && size >= usual_block_size(context_, type) / 4;
}

/// One that is alone only for its size had better use a hole, unless it could pin a far larger block there.
bool Pools::may_take_room(uint32_t type, const Request& request) const {
  return request.dedication == Request::Dedication::none && !context_.device.types[type].lazy &&
         !context_.device.blocks_cost_time &&
         request.requirements.size <= usual_block_size(context_, type) / 2;
}

const Pools::SharedKind* Pools::find_kind(const BufferUse& use) const {
  const SharedKind* kind = shared_kinds_.load(std::memory_order_acquire);
  while (kind && kind->usage != use.native_usage) kind = kind->next;
  return kind;
}

Result<Lease> Pools::allocate(Request request, Pool* users, uint64_t route) {
  if (users) return allocate_from_users(*users, request);
  if (request.shared) {
    const SharedKind* kind = find_kind(*request.shared);
    const Result<uint32_t> type_bits = kind ? kind->type_bits : probe(*request.shared);
    PAVE_TRY(type_bits);
    request.requirements.type_bits &= *type_bits;
  }
  const uint32_t best = context_.heaps.types.best(request.requirements.type_bits, request.placement);
  if (best == MemoryTypes::none)
    return MemoryTypes::refusal(request.requirements.type_bits, request.placement);

  if (!request.may_grow) return allocate_pooled(best, false, request, Ceiling::none);
  if (!wants_own_block(best, request) && request.spot == Spot::best) {
    if (const Family* family = find(best, key_of(best, request, false))) {
      if (route != 0) PAVE_TRY(remember(route, *family, request));
      auto& for_records = record_families_[best][request.tiling == Request::Tiling::optimal];
      if (request.records && !for_records) for_records = family;
      if (const std::optional<Lease> lease = try_family(*family, demand_of(request))) return *lease;
    }
  }

  const Requirements& needs = request.requirements;
  const bool must_be_alone =
      request.dedication == Request::Dedication::required || needs.size > largest_pooled;
  if (must_be_alone && request.shared)
    return Error(ErrorCode::limit_exceeded, "{size} is too much for a slice of a shared buffer", needs.size);
  const bool alone =
      must_be_alone || (wants_own_block(best, request) && context_.heaps.has_allocations_to_spare());
  const auto attempt = [&](uint32_t type, Ceiling ceiling) -> Result<Lease> {
    if (!alone) return allocate_pooled(type, type != best, request, ceiling);
    const bool room_first = may_take_room(type, request);
    if (room_first) {
      Result<Lease> pooled = allocate_pooled(type, type != best, request, Ceiling::none);
      if (pooled || !is_shortage(pooled.error())) return pooled;
    }
    Result<Lease> own = allocate_dedicated(type, type != best, request, ceiling);
    if (own || must_be_alone || room_first || !is_shortage(own.error())) return own;
    // There is no room for a block of its own, but there may be in one that is here.
    const Result<Lease> pooled = allocate_pooled(type, type != best, request, Ceiling::none);
    return pooled || !is_shortage(pooled.error()) ? pooled : own;
  };
  const Result<Lease> leased =
      context_.heaps.escalate({dedicated_size(request), needs.type_bits, request.placement}, attempt);
  return leased ? leased : context_.explain(leased.error());
}

Result<Lease> Pools::allocate_pooled(uint32_t type, bool spilled, const Request& request, Ceiling ceiling) {
  const Result<Pool*> own = pool_for(type, spilled, request);
  PAVE_TRY(own);
  Result<Lease> leased = (*own)->allocate(request, Ceiling::none);
  if (leased || !is_shortage(leased.error())) return leased;

  // A thread that has changed lanes leaves holes behind. Under pressure any hole will do, even among the
  // other tiling.
  const uint64_t key = key_of(type, request, spilled);
  const bool is_pressed = ceiling != Ceiling::trusted;
  for (const Family* family : {find(type, key), is_pressed ? find(type, key ^ optimal_in_key) : nullptr}) {
    if (!family) continue;
    for (Pool* other : family->lanes) {
      if (!other || other == *own || !(is_pressed || other->is_mostly_free())) continue;
      if (Result<Lease> borrowed = other->allocate(request, Ceiling::none)) return borrowed;
    }
  }
  return ceiling == Ceiling::none ? leased : (*own)->allocate(request, ceiling);
}

Result<Lease> Pools::allocate_dedicated(uint32_t type, bool spilled, const Request& request,
                                        Ceiling ceiling) {
  if (!dedicated_) {
    const std::scoped_lock lock(creation_mutex_);
    if (!dedicated_) {
      const Result<Dedicated*> created = context_.create_resource<Dedicated>();
      PAVE_TRY(created);
      dedicated_ = *created;
    }
  }
  return dedicated_.load()->allocate(type, spilled, request, ceiling);
}

Result<Lease> Pools::allocate_from_users(Pool& pool, const Request& request) {
  const PoolSpec& spec = pool.spec();
  const Requirements& needs = request.requirements;
  if (&pool.context() != &context_)
    return Error(ErrorCode::invalid_argument, "the pool is another allocator's");
  if (pool.is_evicted()) return Error(ErrorCode::busy, "the pool is evicted: call make_resident first");
  if (request.dedication == Request::Dedication::required || request.shared) {
    return Error(ErrorCode::invalid_argument,
                 "an allocation from a pool cannot be dedicated, external or shared");
  }
  const uint32_t required = request.placement.required;
  if (!(needs.type_bits >> spec.type & 1) ||
      (context_.device.types[spec.type].native_flags & required) != required) {
    return Error(ErrorCode::unsupported,
                 "the pool's memory type, {}, is not in the mask {x} with the required flags {x}", spec.type,
                 needs.type_bits, required);
  }
  if (const uint64_t largest = spec.block_size != 0 ? spec.block_size : largest_pooled;
      pool.padded_size(request) > largest) {
    return Error(ErrorCode::out_of_space, "{size} is more than a block of the pool holds, {size}",
                 pool.padded_size(request), largest);
  }

  if (request.spot == Spot::best) {
    if (const std::optional<Lease> lease = pool.try_allocate(demand_of(request), 0)) return *lease;
  }
  if (Result<Lease> leased = pool.allocate(request, Ceiling::none);
      leased || !is_shortage(leased.error()) || !request.may_grow)
    return leased;
  if (pool.block_count() >= spec.max_blocks) {
    // A full pool is no shortage of the heap's, so only its own frames and empty blocks can help.
    PAVE_TRY(context_.frames.poll());
    pool.retire_now();
    Result<Lease> leased = pool.allocate(request, Ceiling::none);
    if (leased || !is_shortage(leased.error())) return leased;
    pool.trim();
    if (pool.block_count() >= spec.max_blocks) {
      Error error = Error(leased.error()).with_code(ErrorCode::out_of_space);
      context_.frames.explain(error, pool.statistics().retiring_bytes);
      return error;
    }
  }
  const auto attempt = [&](uint32_t /*type*/, Ceiling ceiling) { return pool.allocate(request, ceiling); };
  Placement placement = spec.placement;
  if (request.records) placement.within_budget = request.placement.within_budget;
  const Result<Lease> leased = context_.heaps.escalate({needs.size, 1u << spec.type, placement}, attempt);
  return leased ? leased : context_.explain(leased.error());
}

Result<Pool*> Pools::pool_for(uint32_t type, bool spilled, const Request& request) {
  const uint64_t key = key_of(type, request, spilled);
  // Large requests are too rare to contend, and would leave a large block in every lane.
  const uint8_t lane = request.requirements.size >= always_pooled ? 0 : lane_of_[thread_slot()].load();
  Family* family = find(type, key);
  if (Pool* pool = family ? family->lanes[lane].load() : nullptr) return pool;

  const std::scoped_lock lock(creation_mutex_);
  family = find(type, key);
  if (!family) {
    family = context_.host.create<Family>();
    if (!family) return no_host_memory("a family of pools", sizeof(Family));
    family->key = key;
    family->next = families_[type];
    families_[type] = family;
  }
  if (Pool* pool = family->lanes[lane]) return pool;

  const Placement placement{
      .maps = context_.heaps.types.is_mapped(type, request.placement),
      .required = context_.device.types[type].native_flags,
      .priority = static_cast<float>(priority_step(context_.device, request)) / priority_steps};
  Result<Pool*> pool = context_.create_resource<Pool>(
      PoolSpec{.type = type,
               .placement = placement,
               .bare_tiling = key & optimal_in_key ? Request::Tiling::optimal : Request::Tiling::linear,
               .spilled = spilled,
               .shared = request.shared,
               .kept_bytes = request.is_staging ? context_.staging_limit : 0,
               .is_side_lane = lane != 0,
               .records = request.records});
  if (pool) family->lanes[lane] = *pool;
  return pool;
}

Result<> Pools::remember(uint64_t key, const Family& family, const Request& request) {
  if (find_route(key)) return {};
  const std::scoped_lock lock(creation_mutex_);
  std::atomic<Route*>& head = routes_[bucket_of(key)];
  auto* route = context_.host.create<Route>(
      Route{key, &family, request.shared ? request.shared->descriptor_alignment : 1, head});
  if (!route) return no_host_memory("a route to a pool", sizeof(Route));
  head = route;
  return {};
}

Result<Pool*> Pools::create_users_pool(const PoolSpec& spec) {
  if (spec.max_blocks == 0 || spec.min_blocks > spec.max_blocks) {
    return Error(ErrorCode::invalid_argument, "a pool cannot have at least {} and at most {} blocks",
                 spec.min_blocks, spec.max_blocks);
  }
  if (spec.min_blocks > 0 && spec.block_size == 0)
    return Error(ErrorCode::invalid_argument, "a pool with min_blocks needs a block_size");
  if (spec.block_size > Pool::largest_block) {
    return Error(ErrorCode::limit_exceeded, "a pool's blocks are at most {size}, not {size}",
                 Pool::largest_block, spec.block_size);
  }
  PAVE_TRY(context_.heaps.check_allocation_size(spec.block_size));
  return context_.create_resource<Pool>(spec);
}

Result<uint32_t> Pools::probe(const BufferUse& use) {
  const Result<Buffer> buffer = context_.backend.prepare_buffer(use, 1);
  PAVE_TRY(buffer);
  if (buffer->handle != 0) context_.backend.destroy({buffer->handle, ObjectKind::buffer});
  const std::scoped_lock lock(creation_mutex_);
  auto* kind = context_.host.create<SharedKind>(
      SharedKind{use.native_usage, buffer->requirements.type_bits, shared_kinds_});
  if (!kind) return no_host_memory("a kind of shared buffer", sizeof(SharedKind));
  shared_kinds_ = kind;
  return kind->type_bits;
}

}  // namespace pave::core
