#pragma once

#include <span>

#include "gpu/vulkan/owned.h"

namespace pave::tool::vulkan {

inline Owned<VkShaderModule> create_shader(const Device& device, std::span<const uint32_t> spirv) {
  Owned<VkShaderModule> shader(device, vkDestroyShaderModule);
  const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      spirv.size_bytes(), spirv.data()};
  check(vkCreateShaderModule(device.handle(), &code, nullptr, shader.out()), "vkCreateShaderModule");
  return shader;
}

}  // namespace pave::tool::vulkan
