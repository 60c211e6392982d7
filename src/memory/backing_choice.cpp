#include "memory/backing_choice.h"

#include "memory/reservation.h"

namespace pave {

const char* to_string(Backing backing) {
  switch (backing) {
    case Backing::sparse: return "sparse";
    case Backing::fixed: return "fixed";
    case Backing::relocating: return "relocating";
    case Backing::blocks: return "blocks";
  }
  return "unknown";
}

namespace core {
namespace {

/// Up to here, any other backing would soon hold about as much.
constexpr uint64_t small_capacity = 4_MiB;

Result<> check_plain_buffer(const Context& context, uint64_t size) {
  PAVE_TRY(context.check_buffer_size(size));
  return context.heaps.check_allocation_size(size);
}

/// Whether the device and the spec allow a backing, whatever was promised.
Result<> check(const Context& context, const ArenaSpec& spec, Backing backing) {
  const bool mappable = is_for_host(spec.placement.intent);
  switch (backing) {
    case Backing::sparse:
      if (mappable)
        return Error(ErrorCode::unsupported, "a sparse buffer cannot be mapped, as this intent needs");
      return Reservation::check(context, spec.capacity);
    case Backing::fixed: return check_plain_buffer(context, spec.capacity);
    case Backing::relocating:
      if (mappable)
        return Error(ErrorCode::unsupported,
                     "a relocating arena cannot be mapped: its copy would race the host");
      if (spec.use.holds_acceleration_structures) {
        return Error(ErrorCode::unsupported,
                     "a relocating arena cannot hold acceleration structures: a copy breaks them");
      }
      return check_plain_buffer(context, spec.capacity);
    case Backing::blocks: return {};
  }
  return Error(ErrorCode::invalid_argument, "there is no backing {}", static_cast<int>(backing));
}

Result<Arena*> create(Context& context, const ArenaSpec& spec, Backing backing) {
  switch (backing) {
    case Backing::sparse: return create_sparse_arena(context, spec);
    case Backing::fixed: return create_fixed_arena(context, spec);
    case Backing::relocating: return create_relocating_arena(context, spec);
    case Backing::blocks: break;
  }
  return create_blocks_arena(context, spec);
}

}  // namespace

Result<Backing> choose_without_sparse(const Context& context, const ArenaSpec& spec, Backed backed,
                                      Error why_not) {
  const bool is_array = backed == Backed::array;
  if (!spec.promises.one_buffer && !is_array) return Backing::blocks;
  const bool can_relocate = check(context, spec, Backing::relocating).has_value();
  if (!spec.promises.stable_addresses && can_relocate) return Backing::relocating;

  if (!check(context, spec, Backing::fixed)) {
    return why_not.append("and {size} is too large for one plain buffer: {text}", spec.capacity,
                          is_array ? "lower the capacity" : "relax the promise one_buffer");
  }
  if (spec.capacity <= spec.fixed_limit) return Backing::fixed;
  const char* const for_arena = can_relocate ? "one_buffer or stable_addresses" : "one_buffer";
  return why_not.append(
      "a fixed {text} would hold all {size}, past its fixed_limit of {size}: raise that, or relax the "
      "promise "
      "{text}",
      is_array ? "array" : "arena", spec.capacity, spec.fixed_limit,
      is_array ? "stable_addresses" : for_arena);
}

Result<Backing> choose_backing(const Context& context, const ArenaSpec& spec, Backed backed) {
  if (spec.capacity == 0) return Error(ErrorCode::invalid_argument, "an arena's capacity cannot be 0");
  if (spec.placement.intent == Intent::transient)
    return Error(ErrorCode::invalid_argument, "the intent transient is only for images");
  PAVE_TRY(Reservation::check_granule(spec.granule));
  if (spec.backing) {
    PAVE_TRY(check(context, spec, *spec.backing));
    return *spec.backing;
  }
  if (spec.capacity <= std::min(small_capacity, spec.fixed_limit)) return Backing::fixed;
  Result<> sparse = check(context, spec, Backing::sparse);
  if (sparse && spec.promises.safe_stray_access) sparse = Reservation::check_stray_access(context);
  return sparse ? Backing::sparse : choose_without_sparse(context, spec, backed, sparse.error());
}

Result<Arena*> create_arena(Context& context, const ArenaSpec& spec) {
  return create_on_backing(context, spec, Backed::arena,
                           [&](Backing backing) { return create(context, spec, backing); });
}

}  // namespace core
}  // namespace pave
