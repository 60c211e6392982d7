#include "vulkan/creation.h"

#include <bit>

namespace pave::vk {

Result<> check_image(const Device& device, const VkImageCreateInfo& info, const MemoryDesc& desc) {
  const auto [width, height, depth] = info.extent;
  const uint32_t longest = std::max({width, height, depth});
  if (std::min({width, height, depth, info.mipLevels, info.arrayLayers}) == 0 || info.usage == 0) {
    return Error(ErrorCode::invalid_argument,
                 "an image of {} x {} x {} with {} mip(s), {} layer(s) and usage {x}: none may be 0", width,
                 height, depth, info.mipLevels, info.arrayLayers, info.usage);
  }
  if (info.mipLevels > static_cast<uint32_t>(std::bit_width(longest))) {
    return Error(ErrorCode::invalid_argument, "an image whose longest side is {} cannot have {} mips",
                 longest, info.mipLevels);
  }
  const bool is_volume = info.imageType == VK_IMAGE_TYPE_3D;
  if ((info.imageType == VK_IMAGE_TYPE_1D && height > 1) || (is_volume ? info.arrayLayers : depth) > 1) {
    return Error(ErrorCode::invalid_argument, "a {}D image cannot be {} x {} x {} with {} layer(s)",
                 info.imageType + 1, width, height, depth, info.arrayLayers);
  }
  // An external format comes through `pNext`.
  if (!core::is_power_of_two(info.samples) || (info.format == VK_FORMAT_UNDEFINED && !info.pNext)) {
    return Error(ErrorCode::invalid_argument, "an image needs a format and one sample count, not {} and {}",
                 static_cast<uint32_t>(info.format), static_cast<uint32_t>(info.samples));
  }
  const VkPhysicalDeviceLimits& limits = device.limits;
  const uint32_t side = info.imageType == VK_IMAGE_TYPE_1D                 ? limits.maxImageDimension1D
                        : info.imageType == VK_IMAGE_TYPE_3D               ? limits.maxImageDimension3D
                        : info.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT ? limits.maxImageDimensionCube
                                                                           : limits.maxImageDimension2D;
  if (longest > side || info.arrayLayers > limits.maxImageArrayLayers) {
    return Error(ErrorCode::limit_exceeded,
                 "an image with a side of {} and {} layer(s) is past the device's limits, {} and {}", longest,
                 info.arrayLayers, side, limits.maxImageArrayLayers);
  }
  if (info.flags & (VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT |
                    VK_IMAGE_CREATE_SPARSE_ALIASED_BIT | VK_IMAGE_CREATE_DISJOINT_BIT)) {
    return Error(ErrorCode::invalid_argument,
                 "create_image cannot bind a sparse or disjoint image: use allocate, and bind it yourself");
  }
  if (desc.shared) return Error(ErrorCode::invalid_argument, "only a buffer can be shared");
  if (core::is_for_host(desc.intent) && info.tiling == VK_IMAGE_TILING_OPTIMAL) {
    return Error(ErrorCode::invalid_argument,
                 "the host cannot interpret an optimal image, so its intent cannot be {text}: use upload or "
                 "readback on a device image",
                 to_string(desc.intent));
  }
  return check_declared<VkExternalMemoryImageCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, desc);
}

Result<Needs> create_unbound(const core::Context& context, const VkImageCreateInfo& info) {
  const Backend& backend = backend_of(context);
  const Device& device = backend.device();
  VkImage handle = VK_NULL_HANDLE;
  PAVE_TRY(
      check("vkCreateImage", device.vk.vkCreateImage(device.handle, &info, backend.callbacks(), &handle)));

  const VkImageMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                             handle};
  Needs needs = needs_of(device.handle, query, handle, core::ObjectKind::image,
                         device.vk.vkGetImageMemoryRequirements, device.vk.vkGetImageMemoryRequirements2);
  needs.demand.tiling = info.tiling == VK_IMAGE_TILING_OPTIMAL  ? core::Request::Tiling::optimal
                        : info.tiling == VK_IMAGE_TILING_LINEAR ? core::Request::Tiling::linear
                                                                : core::Request::Tiling::unknown;
  if (info.flags & VK_IMAGE_CREATE_PROTECTED_BIT) needs.required = VK_MEMORY_PROPERTY_PROTECTED_BIT;
  return needs;
}

}  // namespace pave::vk
