#pragma once

// The user's own vk_mem_alloc.h, and VMA's macros with their defaults.

#ifdef VMA_IMPLEMENTATION
#error "Remove VMA_IMPLEMENTATION: Pave takes its place."
#endif

#ifndef AMD_VULKAN_MEMORY_ALLOCATOR_H
#if __has_include("vk_mem_alloc.h")
#include "vk_mem_alloc.h"
#elif __has_include(<vma/vk_mem_alloc.h>)
#include <vma/vk_mem_alloc.h>
#else
#error "pave::vma needs your own vk_mem_alloc.h, version 3.3.0, on this target's include path."
#endif
#endif

#ifdef VMA_CONFIGURATION_USER_INCLUDES_H
#include VMA_CONFIGURATION_USER_INCLUDES_H
#endif

#include <pave/vma/runtime.h>

#include <cassert>
#include <cstdlib>

#ifndef VMA_ASSERT
#define VMA_ASSERT(expression) assert(expression)
#endif
#ifndef VMA_ASSERT_LEAK
#define VMA_ASSERT_LEAK(expression) VMA_ASSERT(expression)
#endif
#if !defined(VMA_LEAK_LOG_FORMAT) && defined(VMA_DEBUG_LOG_FORMAT)
#define VMA_LEAK_LOG_FORMAT(...) VMA_DEBUG_LOG_FORMAT(__VA_ARGS__)
#endif

#ifndef VMA_STATIC_VULKAN_FUNCTIONS
#ifdef VK_NO_PROTOTYPES
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#else
#define VMA_STATIC_VULKAN_FUNCTIONS 1
#endif
#endif
#ifndef VMA_DYNAMIC_VULKAN_FUNCTIONS
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#endif

#ifndef VMA_DEFAULT_LARGE_HEAP_BLOCK_SIZE
#define VMA_DEFAULT_LARGE_HEAP_BLOCK_SIZE (uint64_t{256} << 20)
#endif
#ifndef VMA_SMALL_HEAP_MAX_SIZE
#define VMA_SMALL_HEAP_MAX_SIZE (uint64_t{1} << 30)
#endif
#ifndef VMA_MIN_ALIGNMENT
#ifdef VMA_DEBUG_ALIGNMENT
#define VMA_MIN_ALIGNMENT VMA_DEBUG_ALIGNMENT
#else
#define VMA_MIN_ALIGNMENT 1
#endif
#endif
#ifndef VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY
#define VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY 1
#endif
#ifndef VMA_DEBUG_MARGIN
#define VMA_DEBUG_MARGIN 0
#endif
#ifndef VMA_DEBUG_DETECT_CORRUPTION
#define VMA_DEBUG_DETECT_CORRUPTION 0
#endif
#ifndef VMA_DEBUG_INITIALIZE_ALLOCATIONS
#define VMA_DEBUG_INITIALIZE_ALLOCATIONS 0
#endif
#ifndef VMA_DEBUG_ALWAYS_DEDICATED_MEMORY
#define VMA_DEBUG_ALWAYS_DEDICATED_MEMORY 0
#endif

/// Reports a misuse, and returns the rest of the arguments, unless the condition holds.
#define PAVE_VMA_REQUIRE(condition, ...) \
  do {                                   \
    if (!(condition)) {                  \
      VMA_ASSERT(condition);             \
      return __VA_ARGS__;                \
    }                                    \
  } while (false)

namespace pave {
namespace vma {
namespace {

/// Whether none is null. A plain test draws a warning, where VMA's header declares that it never is.
template <class Pointer>
inline bool given(Pointer pointer) {
  return pointer != Pointer();
}
template <class First, class... Rest>
inline bool given(First first, Rest... rest) {
  return given(first) && given(rest...);
}

/// Each has an assertion of its own, since the text is all that most of those show.
inline void report(Misuse misuse) {
#define PAVE_VMA_CASE(name, assertion, text) \
  case Misuse::name: {                       \
    assertion(false && (text));              \
  } break
  // NOLINTBEGIN(bugprone-branch-clone,readability-simplify-boolean-expr)
  switch (misuse) {
    PAVE_VMA_CASE(not_live, VMA_ASSERT, "The handle is null, has been freed, or is another allocator's.");
    PAVE_VMA_CASE(not_mapped, VMA_ASSERT, "vmaUnmapMemory has no vmaMapMemory to match.");
    PAVE_VMA_CASE(mapped_too_often, VMA_ASSERT, "An allocation can be mapped 255 times at once.");
    PAVE_VMA_CASE(mapped_without_host_access, VMA_ASSERT,
                  "To be mapped, a usage of AUTO needs a HOST_ACCESS flag.");
    PAVE_VMA_CASE(still_mapped, VMA_ASSERT_LEAK, "An allocation was freed before it was unmapped.");
    PAVE_VMA_CASE(freed_while_moving, VMA_ASSERT, "An allocation was freed during the pass that moves it.");
    PAVE_VMA_CASE(out_of_bounds, VMA_ASSERT, "The range is empty, or passes the end of its allocation.");
    PAVE_VMA_CASE(bad_alignment, VMA_ASSERT, "An alignment is not a power of two.");
    PAVE_VMA_CASE(bad_priority, VMA_ASSERT, "A priority is not from 0 to 1.");
    PAVE_VMA_CASE(contradictory_flags, VMA_ASSERT, "The flags contradict each other, the usage or the pool.");
    PAVE_VMA_CASE(wrong_pool, VMA_ASSERT, "The pool's memory type is not one that the resource can use.");
    PAVE_VMA_CASE(no_device_address, VMA_ASSERT,
                  "Device addresses need the allocator's BUFFER_DEVICE_ADDRESS flag.");
    PAVE_VMA_CASE(cannot_bind, VMA_ASSERT, "A disjoint image needs vmaAllocateMemory for each plane.");
    PAVE_VMA_CASE(overrun, VMA_ASSERT, "The margin after an allocation has been overwritten.");
    PAVE_VMA_CASE(pool_in_use, VMA_ASSERT_LEAK,
                  "A pool must go after its allocations and its defragmentation, and before its allocator.");
    PAVE_VMA_CASE(pass_out_of_order, VMA_ASSERT, "A defragmentation pass has not been ended.");
    PAVE_VMA_CASE(no_host_memory, VMA_ASSERT, "There is no host memory for a name.");
  }
  // NOLINTEND(bugprone-branch-clone,readability-simplify-boolean-expr)
#undef PAVE_VMA_CASE
}

/// The caller's callbacks, or else those of the macros, or else null.
inline const VkAllocationCallbacks* host_callbacks(const VkAllocationCallbacks* own) {
  if (own && own->pfnAllocation && own->pfnFree) return own;
#if defined(VMA_SYSTEM_ALIGNED_MALLOC)
  struct System {
    static VKAPI_ATTR void* VKAPI_CALL allocate(void*, size_t size, size_t alignment,
                                                VkSystemAllocationScope) {
      return VMA_SYSTEM_ALIGNED_MALLOC(size, alignment);
    }
#ifdef VMA_SYSTEM_ALIGNED_FREE
    static VKAPI_ATTR void VKAPI_CALL release(void*, void* memory) { VMA_SYSTEM_ALIGNED_FREE(memory); }
#elif defined(VMA_SYSTEM_FREE)
    static VKAPI_ATTR void VKAPI_CALL release(void*, void* memory) { VMA_SYSTEM_FREE(memory); }
#elif defined(_WIN32)
    static VKAPI_ATTR void VKAPI_CALL release(void*, void* memory) { _aligned_free(memory); }
#else
    static VKAPI_ATTR void VKAPI_CALL release(void*, void* memory) { std::free(memory); }
#endif
  };
  static const VkAllocationCallbacks system{nullptr,         System::allocate, nullptr,
                                            System::release, nullptr,          nullptr};
  return &system;
#else
  return nullptr;
#endif
}

}  // namespace
}  // namespace vma
}  // namespace pave
