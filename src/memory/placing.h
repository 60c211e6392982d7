#pragma once

// From an API's `MemoryDesc` to a lease: the steps that are the same on each.

#include <pave/pool.h>

#include "memory/context.h"
#include "memory/lease.h"
#include "memory/movable.h"

namespace pave::core {

template <class Desc>
PAVE_ALWAYS_INLINE Result<> check_memory_desc(const Context* context, const Desc& desc) {
  if (!context) return empty_handle("the allocator");
  if (!is_power_of_two(desc.min_alignment)) {
    return Error(ErrorCode::invalid_argument, "a min_alignment of {} is not a power of two",
                 desc.min_alignment);
  }
  if (desc.intent > Intent::transient)
    return Error(ErrorCode::invalid_argument, "there is no intent {}", static_cast<int>(desc.intent));
  if (desc.pool && !*desc.pool) return empty_handle("the pool");
  return check_category(desc.category);
}

template <class Desc>
PAVE_ALWAYS_INLINE Result<> check_buffer_desc(const Context& context, uint64_t size, const Desc& desc,
                                              bool is_external) {
  if (size == 0) return Error(ErrorCode::invalid_argument, "a buffer's size cannot be 0");
  if (size > context.device.max_buffer_size) return context.check_buffer_size(size);
  if (desc.intent == Intent::transient)
    return Error(ErrorCode::invalid_argument, "the intent transient is only for images");
  if (desc.shared && (desc.dedicated || desc.pool || is_external))
    return Error(ErrorCode::invalid_argument, "a shared buffer cannot be dedicated, external or from a pool");
  return {};
}

template <class Desc>
PAVE_ALWAYS_INLINE Result<> check_raw_desc(uint64_t size, uint64_t alignment, const Desc& desc) {
  if (size == 0 || !is_power_of_two(alignment)) {
    return Error(ErrorCode::invalid_argument,
                 "memory needs a size above 0 and an alignment that is a power of two, not {} and {}", size,
                 alignment);
  }
  if (desc.shared) return Error(ErrorCode::invalid_argument, "only a buffer can be shared");
  return {};
}

/// A route for `Pools`. `kind` tells apart all else that decides which pool serves a request: the usage of a
/// shared buffer, and otherwise the types that it accepts.
constexpr uint64_t route_key(uint32_t kind, bool is_shared, Intent intent, Request::Tiling tiling) {
  return (uint64_t{kind} << 1 | uint64_t{is_shared}) << 16 | static_cast<uint64_t>(intent) << 8 |
         static_cast<uint64_t>(tiling) << 1 | 1;
}

/// Returns `make(lease)`, with a lease from the route or else from `slowly()`.
template <class Slowly, class Make>
PAVE_ALWAYS_INLINE auto lease_for(Context& context, uint64_t route, const Demand& demand, Slowly slowly,
                                  Make make) -> decltype(make(Lease())) {
  std::optional<Lease> lease = context.pools.try_route(route, demand);
  if (!lease) [[unlikely]] {
    const Result<Lease> placed = slowly();
    PAVE_TRY(placed);
    lease = *placed;
  }
  return make(*lease);
}

/// Nothing has used the allocation yet, so it can go at once.
inline Error abandon(const Lease& lease, const Error& error) {
  Allocation(lease).reset_now();
  return error;
}

/// It takes a copy, so that a caller's lease can stay in registers.
PAVE_NEVER_INLINE inline Result<Label*> label_or_abandon(Lease lease, const LabelSpec& spec) {
  const Result<> labelled = add_label(lease, spec);
  return labelled ? Result<Label*>(lease.label) : abandon(lease, labelled.error());
}

/// Gives a new lease its label, if it needs one, or abandons it.
template <class Desc>
PAVE_ALWAYS_INLINE Result<> label(const Context& context, Lease& lease, const Desc& desc,
                                  std::byte* data = nullptr, bool is_external = false) {
  if (!desc.name && !desc.user && !data && !desc.movable && !context.is_watched) [[likely]]
    return {};
  const Result<Label*> created = label_or_abandon(lease, {desc.name, desc.user, data, true, is_external});
  PAVE_TRY(created);
  lease.label = *created;
  return {};
}

/// For a new lease that has its label. It abandons the lease if it fails.
PAVE_NEVER_INLINE inline Result<> keep_movable(Lease lease, Demand demand,
                                               std::span<const std::byte> recipe = {}) {
  const Result<> kept = make_movable(lease, demand, recipe);
  return kept ? kept : abandon(lease, kept.error());
}

template <class Recipe>
std::span<const std::byte> bytes_of(const Recipe& recipe) {
  static_assert(std::is_trivially_copyable_v<Recipe>);
  return std::as_bytes(std::span(&recipe, 1));
}

template <class Desc>
Result<pave::Pool> create_pool(Context& context, const Desc& desc, uint32_t type,
                               const Placement& placement) {
  return context.pools
      .create_users_pool({.type = type,
                          .placement = placement,
                          .block_size = desc.block_size,
                          .min_blocks = desc.min_blocks,
                          .max_blocks = desc.max_blocks,
                          .linear = desc.linear,
                          .is_users = true})
      .transform([](Pool* pool) { return pave::Pool(pool); });
}

}  // namespace pave::core
