#pragma once

// What the manual's code for VMA's users takes for granted.

#include <pave/vma.h>
#include <vk_mem_alloc.h>

#include "vulkan_prelude.h"

extern VmaAllocator allocator;
