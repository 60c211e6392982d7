#pragma once

#include <pave/vulkan.h>

struct VmaAllocator_T;

/// For programs that reach Pave through VMA's functions.
namespace pave::vma {

/// What VMA's interface was never told. These are as in `vk::AllocatorDesc`.
struct AllocatorDesc {
  vk::Features enabled = {};
  vk::SparseQueue sparse_queue = {};
  /// What is null here comes from the `VmaAllocator`, or else through its `vkGetInstanceProcAddr`, or else
  /// through this one.
  vk::Functions functions = {};
};

/// The Pave allocator behind a `VmaAllocator`, with the same budget and limits. It lives until
/// `vmaDestroyAllocator`, so drop its handles before that.
///
/// No other thread may be using the `VmaAllocator` during the first call that succeeds. Later calls return
/// the same allocator, and do not read `desc`.
[[nodiscard]] Result<vk::Allocator*> allocator_of(VmaAllocator_T* allocator, const AllocatorDesc& desc);

}  // namespace pave::vma
