#include "vma/request.h"

#include <algorithm>
#include <utility>

namespace pave::test {
namespace {

VmaAllocationCreateInfo random_intent(Dice& dice, const Request& request) {
  VmaAllocationCreateInfo create{};
  const bool knows_resource = request.call < Request::for_buffer;
  create.usage = static_cast<VmaMemoryUsage>(knows_resource && !dice.one_in(3)
                                                 ? VMA_MEMORY_USAGE_AUTO + dice.below(3)
                                                 : dice.below(VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED));
  if (request.has_image() && request.image_info.usage == transient && dice.one_in(2))
    create.usage = VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED;
  create.flags = dice.pick(
      {0U, 0U, 0U, sequential, random_access, sequential | or_transfer, random_access | or_transfer});
  if ((create.flags || create.usage < VMA_MEMORY_USAGE_AUTO) && dice.one_in(3)) create.flags |= mapped;
  if (dice.one_in(12)) create.flags |= dedicated;
  if (dice.one_in(12)) create.flags |= can_alias;
  if (dice.one_in(3)) create.flags |= VkFlags{VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT} << dice.below(3);
  if (dice.one_in(8))
    create.requiredFlags = dice.pick({local, visible, visible | coherent, cached, local | visible});
  if (dice.one_in(8)) create.preferredFlags = dice.pick({local, visible, coherent, cached, local | cached});
  if (dice.one_in(10)) create.memoryTypeBits = ~(1U << dice.below(4));
  create.priority = dice.pick({0.0F, 0.5F, 1.0F});
  return create;
}

}  // namespace

Request random_request(VmaRig& rig, Dice& dice, bool has_addresses) {
  Request request{.call = dice.pick({Request::buffer, Request::buffer, Request::buffer,
                                     Request::aligned_buffer, Request::image, Request::image,
                                     Request::for_buffer, Request::for_image, Request::memory})};
  if (request.has_image()) {
    const VkImageTiling tiling = dice.one_in(4) ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL;
    const VkImageUsageFlags usage =
        dice.pick<VkImageUsageFlags>({sampled, sampled, transient, VK_IMAGE_USAGE_TRANSFER_SRC_BIT});
    const uint32_t width = dice.size(3, 10);
    request.image_info = image_info(width, dice.size(0, 9), usage, tiling);
    request.needs = rig.requirements(request.image_info);
  } else {
    VkBufferUsageFlags usage =
        dice.pick({transfers, storage, transfers | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT});
    if (has_addresses && dice.one_in(4)) usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    request.buffer_info = buffer_info(dice.one_in(40) ? dice.size(22, 25) : dice.size(5, 22), usage);
    request.needs = rig.requirements(request.buffer_info);
  }
  if (request.call == Request::memory) {
    request.needs.size = request.buffer_info.size;
    request.needs.alignment = 1U << dice.below(17);
  }
  if (request.call == Request::aligned_buffer)
    request.needs.alignment = std::max<VkDeviceSize>(request.needs.alignment, 1U << dice.below(17));
  request.create = random_intent(dice, request);
  return request;
}

uint32_t suitable_types(const VmaRig& rig, const Request& request) {
  const VmaAllocationCreateInfo& create = request.create;
  VkMemoryPropertyFlags required = create.requiredFlags;
  if (create.usage == VMA_MEMORY_USAGE_CPU_ONLY) required |= visible | coherent;
  if (create.usage == VMA_MEMORY_USAGE_CPU_TO_GPU || create.usage == VMA_MEMORY_USAGE_GPU_TO_CPU)
    required |= visible;
  if (create.usage == VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED) required |= lazy;
  if (request.is_automatic() && request.may_map() && !(create.flags & or_transfer)) required |= visible;
  uint32_t types = 0;
  for (uint32_t type = 0; type < rig.gpu.profile().memory.memoryTypeCount; ++type)
    if ((rig.flags_of(type) & (required | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD)) == required)
      types |= 1U << type;
  return types & request.needs.memoryTypeBits & (create.memoryTypeBits ? create.memoryTypeBits : UINT32_MAX);
}

Made make(VmaRig& rig, const Request& request) {
  Made made;
  switch (request.call) {
    case Request::buffer: return rig.buffer(request.buffer_info, request.create);
    case Request::aligned_buffer:
      return rig.aligned_buffer(request.buffer_info, request.create, request.needs.alignment);
    case Request::image: return rig.image(request.image_info, request.create);
    case Request::for_buffer:
      made.buffer = rig.unbound(request.buffer_info);
      made.result =
          vmaAllocateMemoryForBuffer(rig, made.buffer, &request.create, &made.allocation, &made.info);
      if (made.result == VK_SUCCESS)
        EXPECT_EQ(vmaBindBufferMemory(rig, made.allocation, made.buffer), VK_SUCCESS);
      else
        vmaDestroyBuffer(rig, std::exchange(made.buffer, {}), nullptr);
      break;
    case Request::for_image:
      made.image = rig.unbound(request.image_info);
      made.result = vmaAllocateMemoryForImage(rig, made.image, &request.create, &made.allocation, &made.info);
      if (made.result == VK_SUCCESS)
        EXPECT_EQ(vmaBindImageMemory(rig, made.allocation, made.image), VK_SUCCESS);
      else
        vmaDestroyImage(rig, std::exchange(made.image, {}), nullptr);
      break;
    case Request::memory:
      made.result = vmaAllocateMemory(rig, &request.needs, &request.create, &made.allocation, &made.info);
      break;
  }
  return rig.keep(made);
}

}  // namespace pave::test
