// Memory objects, and the real bytes behind a mapping.
//
// The device works on tags, and the one thing that it can learn from the host's bytes is that they are zero.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

VkMemoryPropertyFlags type_flags(const Gpu& gpu, uint32_t type);

/// Whether the host has zeroed this range since the device wrote `tag` there.
bool host_zeroed(const Memory& memory, Range range, const Tag& tag);

/// Makes a write by the device show in the host's bytes.
void show_to_host(Memory& memory, Range range, const Tag& tag);

}  // namespace pave::fake
