#pragma once

#include "memory/arena.h"

namespace pave::core {

/// What a backing is for. An array is one buffer, whatever was promised.
enum class Backed { arena, array };

/// The cheapest backing that keeps the spec's promises on this device, or why there is none. It calls no
/// driver.
[[nodiscard]] Result<Backing> choose_backing(const Context& context, const ArenaSpec& spec,
                                             Backed backed = Backed::arena);
[[nodiscard]] Result<Backing> choose_without_sparse(const Context& context, const ArenaSpec& spec,
                                                    Backed backed, Error why_not);

/// Chooses one, and returns `create(backing)`.
template <class Create>
[[nodiscard]] auto create_on_backing(const Context& context, const ArenaSpec& spec, Backed backed,
                                     Create create) -> std::invoke_result_t<Create, Backing> {
  Result<Backing> backing = choose_backing(context, spec, backed);
  PAVE_TRY(backing);
  auto created = create(*backing);
  if (created || spec.backing || *backing != Backing::sparse ||
      created.error().code() != ErrorCode::limit_exceeded) {
    return created;
  }
  // The address space went to another thread, or the device pads more than was foreseen.
  backing = choose_without_sparse(context, spec, backed, created.error());
  PAVE_TRY(backing);
  return create(*backing);
}

[[nodiscard]] Result<Arena*> create_arena(Context& context, const ArenaSpec& spec);

}  // namespace pave::core
