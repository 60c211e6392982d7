#pragma once

#include <span>

#include "gpu/owned.h"

namespace pave::tool {

/// A compute shader that takes its arguments as push constants, and can have one storage buffer at binding 0.
class Kernel {
 public:
  Kernel(const Device& device, std::span<const uint32_t> spirv);

  /// No work that uses the earlier binding may be in flight.
  void bind(VkBuffer buffer, uint64_t offset, uint64_t size);

  /// Records a barrier, and then the dispatch.
  template <class Arguments>
  void dispatch(VkCommandBuffer commands, uint32_t groups, const Arguments& arguments) const {
    static_assert(sizeof(Arguments) <= max_argument_bytes);
    dispatch(commands, groups, &arguments, sizeof(Arguments));
  }

 private:
  static constexpr uint32_t max_argument_bytes = 128;

  void dispatch(VkCommandBuffer commands, uint32_t groups, const void* arguments, uint32_t size) const;

  VkDevice device_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  Owned<VkDescriptorPool> pool_;
  VkDescriptorSet set_ = VK_NULL_HANDLE;
};

}  // namespace pave::tool
