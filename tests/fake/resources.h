// What requirements and binding mean for images, plain buffers and sparse buffers alike.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

constexpr VkExternalMemoryHandleTypeFlags host_pointer_types =
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT |
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_MAPPED_FOREIGN_MEMORY_BIT_EXT;

/// For either kind of create info.
bool check_sharing(Gpu& gpu, VkSharingMode mode, uint32_t count, const uint32_t* families);

/// The memory types that a resource can use at all, as bits.
uint32_t usable_types(const Gpu& gpu, bool is_transient);

/// Whether memory of these external handle types must be dedicated.
bool forces_dedicated(const Gpu& gpu, VkExternalMemoryHandleTypeFlags types);

/// Answers either `vkGet...MemoryRequirements2`. The resource is null after a breach.
void write_requirements(Gpu& gpu, const Resource* resource, VkMemoryRequirements2* out);

/// Whether a command may name the resource. A breach if not.
bool check_usable(Gpu& gpu, const Resource& resource);

/// Whether `size` bytes of `memory` at `offset` may back the resource. A breach if not.
bool check_backing(Gpu& gpu, const Resource& resource, const Memory& memory, uint64_t offset, uint64_t size);

/// Either `vkBind...Memory`. The resource is null after a breach.
VkResult bind_memory(Gpu& gpu, Resource* resource, VkDeviceMemory handle, uint64_t offset);

/// Carries out a bind or unbind as the event `stamp`, which comes after `clock`.
void rebind(Gpu& gpu, const Bind& bind, Stamp stamp, const Clock& clock);

/// Takes its memory from a resource that is being destroyed.
void release_resource(Gpu& gpu, Resource& resource);

}  // namespace pave::fake
