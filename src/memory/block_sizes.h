#pragma once

// How large a pool's blocks are. Allocation time follows size, so they start small and grow with what it
// holds.

#include "memory/pool.h"

namespace pave::core {

inline constexpr uint64_t first_block = 2_MiB;
inline constexpr uint64_t smallest_block = 64_KiB;
inline constexpr uint64_t largest_usual_block = 64_MiB;

/// What the blocks of a pool of this type are like once it is well used.
[[nodiscard]] uint64_t usual_block_size(const Context& context, uint32_t type);

/// For a pool that holds so much, and has no room for `needed`.
[[nodiscard]] uint64_t next_block_size(const Context& context, const PoolSpec& spec, uint64_t needed,
                                       uint64_t held);

}  // namespace pave::core
