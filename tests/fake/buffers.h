// Buffers, and what binding means for plain and sparse ones alike.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

/// Whether `size` bytes of `memory` at `offset` may back the buffer. A breach if not.
bool check_backing(Gpu& gpu, const Buffer& buffer, const Memory& memory, uint64_t offset, uint64_t size);

/// Carries out a bind or unbind as the event `stamp`, which comes after `clock`.
void rebind(Gpu& gpu, const Bind& bind, Stamp stamp, const Clock& clock);

/// The range that a command names. Empty, and a breach, unless it is inside a buffer that can be used.
std::optional<Slice> find_slice(Gpu& gpu, Target target, uint64_t size);

}  // namespace pave::fake
