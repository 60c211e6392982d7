#pragma once

#include <span>

#include "gpu/shader.h"
#include "gpu/vulkan/owned.h"

namespace pave::tool::vulkan {

/// Builds acceleration structures where the caller says, and traces them with a pipeline of three shaders.
/// Its own buffers come from the allocator, and retire with their frames.
class RayTracer {
 public:
  struct Shaders {
    Shader generation, miss, closest_hit;
  };
  struct Vertex {
    float x, y, z;
  };
  /// What a structure is built from, in memory that the GPU can read.
  struct Input {
    VkAccelerationStructureTypeKHR type;
    VkAccelerationStructureGeometryKHR geometry;
    uint32_t count;
    VkAccelerationStructureBuildSizesInfoKHR sizes;
    vk::Buffer data;
  };
  struct Structure {
    Owned<VkAccelerationStructureKHR> handle;
    uint64_t address;
  };

  /// Succeeds if the adapter can take `extras()`, which the device needs, and otherwise says what it lacks.
  [[nodiscard]] static Result<> support(const Adapter& adapter);
  [[nodiscard]] static DeviceExtras extras();

  RayTracer(const Device& device, vk::Allocator& allocator, const Shaders& shaders);

  /// Three vertices for each opaque triangle.
  [[nodiscard]] Input describe(std::span<const Vertex> vertices);
  [[nodiscard]] Input describe(std::span<const VkAccelerationStructureInstanceKHR> instances);

  // Both record a barrier first.

  /// `slice` has at least `input.sizes.accelerationStructureSize` bytes, at a multiple of 256.
  [[nodiscard]] Structure build(VkCommandBuffer commands, const Input& input, const vk::Slice& slice);
  /// Launches a square of rays. The generation shader's push constants are these two addresses.
  void trace(VkCommandBuffer commands, uint64_t scene, uint64_t results, uint32_t side) const;

 private:
  /// Part of a buffer, at an address with an alignment that its memory requirements need not give it.
  struct Aligned {
    vk::Buffer buffer;
    uint64_t offset;

    [[nodiscard]] uint64_t address() const { return buffer.address() + offset; }
  };

  Aligned allocate(uint64_t size, uint64_t alignment, VkBufferUsageFlags usage, Intent intent);
  Aligned store_input(std::span<const std::byte> bytes);
  [[nodiscard]] Input measured(Input input) const;
  void create_pipeline(const Shaders& shaders);
  void create_binding_table(const VkPhysicalDeviceRayTracingPipelinePropertiesKHR& limits);

  const Device& device_;
  vk::Allocator& allocator_;
  uint64_t scratch_alignment_ = 0;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  vk::Buffer binding_table_;
  /// In the order of `Shaders`.
  VkStridedDeviceAddressRegionKHR records_[3] = {};
};

}  // namespace pave::tool::vulkan
