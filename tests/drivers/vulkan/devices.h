#pragma once

#include <functional>

#include "drivers/needs.h"
#include "gpu/vulkan/harness.h"

namespace pave::test::on_drivers {

using tool::vulkan::buffer_info;
using tool::vulkan::Device;
using tool::vulkan::Harness;
using tool::vulkan::image_info;
using Commands = VkCommandBuffer;

constexpr VkFormat rgba = VK_FORMAT_R8G8B8A8_UNORM;

struct Setting {
  uint32_t api_version = VK_API_VERSION_1_3;
  uint64_t staging_bytes = Limits{}.staging_bytes;
};

inline std::string name_of(const testing::TestParamInfo<Setting>& info) {
  return "Vulkan1_" + std::to_string(VK_API_VERSION_MINOR(info.param.api_version)) +
         (info.param.staging_bytes < Limits{}.staging_bytes ? "_InParts" : "");
}

constexpr Setting whole_at_each_version[] = {
    {VK_API_VERSION_1_1}, {VK_API_VERSION_1_2}, {VK_API_VERSION_1_3}};

/// Runs `body` on each device that can, under the validation layer, which must stay silent unless messages
/// are expected. With no such device the test is skipped, or fails if PAVE_REQUIRE_DRIVERS is set.
void on_each_device(Needs needs, const std::function<void(const Harness&)>& body, const Setting& setting = {},
                    bool expects_messages = false);

inline bool has_sparse_buffers(const Device& device) {
  return device.adapter().advice.features.sparse_buffers;
}
inline bool can_be_copied(Intent /*intent*/) { return true; }
inline void record_copy(Commands commands, VkBuffer target, VkBuffer source, uint64_t offset, uint64_t size) {
  const VkBufferCopy region{offset, 0, size};
  vkCmdCopyBuffer(commands, source, target, 1, &region);
}

}  // namespace pave::test::on_drivers
