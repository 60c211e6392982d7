// Buffers, plain and sparse.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

/// The range that a command names. Empty, and a breach, unless it is inside a buffer that can be used.
std::optional<Slice> find_slice(Gpu& gpu, Target target, uint64_t size);

}  // namespace pave::fake
