#pragma once

// What the manual's code for VMA's users takes for granted.

#include <vk_mem_alloc.h>

#include "vulkan_prelude.h"

#if __has_include(<pave/vma.h>)
#include <pave/vma.h>
#endif

extern VmaAllocator allocator;
extern VmaAllocation allocation;
