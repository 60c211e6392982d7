#pragma once

#include "soak/worker.h"

namespace pave::test::soak {

/// External memory and priorities.
Extras vulkan_extras(Worker& worker, const api::AllocatorDesc& desc);
/// The allocator behind a `VmaAllocator`, which the workers also use through VMA's functions.
std::unique_ptr<Origin> open_behind_vma(const api::AllocatorDesc& desc);

}  // namespace pave::test::soak
