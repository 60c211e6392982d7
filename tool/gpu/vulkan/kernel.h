#pragma once

#include <span>

#include "gpu/operands.h"
#include "gpu/shader.h"
#include "gpu/vulkan/owned.h"

namespace pave::tool::vulkan {

/// A compute shader. Beside its operands and arguments, it can have one storage buffer at binding 0.
class Kernel {
 public:
  using Operands = tool::Operands<vk::Api>;
  static constexpr uint32_t max_bindings = 64;

  Kernel(const Device& device, const Shader& shader);

  /// Writes a descriptor for later dispatches. Work in flight may use only the last `max_bindings` of them.
  void bind(VkBuffer buffer, uint64_t offset, uint64_t size);

  /// Records a barrier, and then the dispatch.
  template <class Arguments>
  void dispatch(VkCommandBuffer commands, uint32_t groups, const Arguments& arguments,
                const Operands& operands = {}) const {
    static_assert(sizeof(Arguments) <= Operands::max_argument_bytes);
    record(commands, groups, std::as_bytes(std::span(&arguments, 1)), operands);
  }

 private:
  void record(VkCommandBuffer commands, uint32_t groups, std::span<const std::byte> arguments,
              const Operands& operands) const;

  VkDevice device_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  Owned<VkDescriptorPool> pool_;
  VkDescriptorSet sets_[max_bindings] = {};
  uint32_t current_ = 0;
};

}  // namespace pave::tool::vulkan
