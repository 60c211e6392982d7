#pragma once

#include "memory/arena.h"

namespace pave::core {

/// The cheapest backing that keeps the spec's promises on this device, or why there is none. It calls no
/// driver.
[[nodiscard]] Result<Backing> choose_backing(const Context& context, const ArenaSpec& spec);

[[nodiscard]] Result<Arena*> create_arena(Context& context, const ArenaSpec& spec);

}  // namespace pave::core
