#pragma once

#include <pave/vulkan.h>

#include "fake/device.h"

namespace pave::test {

namespace api = vk;

using Commands = VkCommandBuffer;
using Queue = VkQueue;
using Usage = VkBufferUsageFlags;
using BufferInfo = VkBufferCreateInfo;
using ImageInfo = VkImageCreateInfo;
using DriverResult = VkResult;

inline constexpr Usage storage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
inline constexpr Usage addressed = storage | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
inline constexpr Usage uniform = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
inline constexpr Usage shader_writes = storage;
inline constexpr Usage acceleration_structures = VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;

/// What `first_range` and `later_range` leave an image in.
inline constexpr VkImageLayout resting_state = VK_IMAGE_LAYOUT_GENERAL;

/// As near to readback memory as dynamic data can get.
inline constexpr api::MemoryDesc cached_dynamic{.intent = Intent::dynamic,
                                                .preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT};

inline constexpr uint64_t page_sizes[] = {4_KiB, 64_KiB, 1_MiB};
/// On the discrete card: what a buffer's own memory is rounded up to, and the heap for `Intent::dynamic`.
inline constexpr uint64_t memory_multiple = 256;
inline constexpr uint64_t customary_block = 256_MiB;  // VMA's
inline constexpr uint32_t dynamic_heap = 2;

inline constexpr DriverResult out_of_memory_result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
inline constexpr DriverResult device_lost_result = VK_ERROR_DEVICE_LOST;
/// A failure that is neither of those, and Pave's code for it.
inline constexpr DriverResult other_result = VK_ERROR_OUT_OF_HOST_MEMORY;
inline constexpr ErrorCode other_error = ErrorCode::out_of_host_memory;

/// The slow calls in the life of a large buffer that the fake device can hold up.
inline constexpr const char* slow_calls[] = {"vkAllocateMemory", "vkFreeMemory", "vkDestroyBuffer"};
/// What the refusal of a sparse buffer names on `fake::no_sparse()`.
inline constexpr const char* sparse_feature = "sparseResidencyBuffer";

/// For Vulkan's own tests: an optimal image that can be sampled and copied both ways. It is 3D if it has
/// depth.
ImageInfo image_info(VkExtent3D extent, uint32_t mips = 1, uint32_t layers = 1,
                     VkFormat format = VK_FORMAT_R8G8B8A8_UNORM);

}  // namespace pave::test
