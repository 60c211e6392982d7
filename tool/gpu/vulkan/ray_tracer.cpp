#include "gpu/vulkan/ray_tracer.h"

#include <algorithm>

#include "gpu/vulkan/frame_loop.h"
#include "gpu/vulkan/infos.h"
#include "gpu/vulkan/shader_module.h"

/// The loader exports no function of an extension.
#define PAVE_LOAD(device, name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr((device).handle(), #name))

namespace pave::tool::vulkan {
namespace {

constexpr const char* extensions[] = {VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                                      VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME,
                                      VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME};
constexpr uint32_t group_count = 3;
/// That of instances, which is more than vertices need.
constexpr uint64_t input_alignment = 16;

uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

VkAccelerationStructureBuildGeometryInfoKHR build_info(const RayTracer::Input& input) {
  return {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
          .type = input.type,
          .flags = VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR,
          .mode = VK_BUILD_ACCELERATION_STRUCTURE_MODE_BUILD_KHR,
          .geometryCount = 1,
          .pGeometries = &input.geometry};
}

}  // namespace

// Each extension brings its main feature, and the first brings device addresses too.
Result<> RayTracer::support(const Adapter& adapter) {
  if (std::min(adapter.advice.features.api_version, adapter.properties.apiVersion) < VK_API_VERSION_1_2)
    return Error(ErrorCode::unsupported, "there is no ray tracing: the device lacks Vulkan 1.2");
  for (const char* name : extensions) {
    if (!adapter.offers(name))
      return Error(ErrorCode::unsupported, "there is no ray tracing: the device lacks {text}", name);
  }
  return {};
}

DeviceExtras RayTracer::extras() {
  static VkPhysicalDeviceAccelerationStructureFeaturesKHR structures{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR, nullptr, VK_TRUE};
  static const VkPhysicalDeviceRayTracingPipelineFeaturesKHR pipelines{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR, &structures, VK_TRUE};
  return {extensions, &pipelines};
}

RayTracer::RayTracer(const Device& device, vk::Allocator& allocator, const Shaders& shaders)
    : device_(device),
      allocator_(allocator),
      layout_(device, vkDestroyPipelineLayout),
      pipeline_(device, vkDestroyPipeline) {
  VkPhysicalDeviceAccelerationStructurePropertiesKHR structures{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR};
  VkPhysicalDeviceRayTracingPipelinePropertiesKHR pipelines{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR, &structures};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &pipelines};
  vkGetPhysicalDeviceProperties2(device.adapter().handle, &properties);
  scratch_alignment_ = structures.minAccelerationStructureScratchOffsetAlignment;
  create_pipeline(shaders);
  create_binding_table(pipelines);
}

void RayTracer::create_pipeline(const Shaders& shaders) {
  const VkPushConstantRange constants{VK_SHADER_STAGE_RAYGEN_BIT_KHR, 0, 2 * sizeof(uint64_t)};
  const VkPipelineLayoutCreateInfo layout{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &constants};
  check(vkCreatePipelineLayout(device_.handle(), &layout, nullptr, layout_.out()), "vkCreatePipelineLayout");

  const Owned<VkShaderModule> code[group_count] = {create_shader(device_, shaders.generation.spirv),
                                                   create_shader(device_, shaders.miss.spirv),
                                                   create_shader(device_, shaders.closest_hit.spirv)};
  constexpr VkShaderStageFlagBits kinds[group_count] = {
      VK_SHADER_STAGE_RAYGEN_BIT_KHR, VK_SHADER_STAGE_MISS_BIT_KHR, VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR};
  VkPipelineShaderStageCreateInfo stages[group_count];
  VkRayTracingShaderGroupCreateInfoKHR groups[group_count];
  for (uint32_t i = 0; i < group_count; ++i) {
    const bool is_hit = kinds[i] == VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR;
    stages[i] = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, kinds[i], code[i].get(), "main"};
    groups[i] = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
                 .type = is_hit ? VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR
                                : VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
                 .generalShader = is_hit ? VK_SHADER_UNUSED_KHR : i,
                 .closestHitShader = is_hit ? i : VK_SHADER_UNUSED_KHR,
                 .anyHitShader = VK_SHADER_UNUSED_KHR,
                 .intersectionShader = VK_SHADER_UNUSED_KHR};
  }
  const VkRayTracingPipelineCreateInfoKHR pipeline{
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
      .stageCount = group_count,
      .pStages = stages,
      .groupCount = group_count,
      .pGroups = groups,
      .maxPipelineRayRecursionDepth = 1,
      .layout = layout_.get()};
  check(PAVE_LOAD(device_, vkCreateRayTracingPipelinesKHR)(device_.handle(), VK_NULL_HANDLE, VK_NULL_HANDLE,
                                                           1, &pipeline, nullptr, pipeline_.out()),
        "vkCreateRayTracingPipelinesKHR");
}

// Each group has a region of one record to itself, which starts at the base alignment.
void RayTracer::create_binding_table(const VkPhysicalDeviceRayTracingPipelinePropertiesKHR& limits) {
  const uint64_t stride = round_up(limits.shaderGroupHandleSize, limits.shaderGroupHandleAlignment);
  const uint64_t pitch = round_up(stride, limits.shaderGroupBaseAlignment);
  Aligned table = allocate(group_count * pitch, limits.shaderGroupBaseAlignment,
                           VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR, Intent::dynamic);
  std::vector<std::byte> handle(limits.shaderGroupHandleSize);
  for (uint32_t i = 0; i < group_count; ++i) {
    check(PAVE_LOAD(device_, vkGetRayTracingShaderGroupHandlesKHR)(device_.handle(), pipeline_.get(), i, 1,
                                                                   handle.size(), handle.data()),
          "vkGetRayTracingShaderGroupHandlesKHR");
    unwrap(table.buffer.write(table.offset + i * pitch, handle));
    records_[i] = {table.address() + i * pitch, stride, stride};
  }
  binding_table_ = std::move(table.buffer);
}

auto RayTracer::describe(std::span<const Vertex> vertices) -> Input {
  Aligned data = store_input(std::as_bytes(vertices));
  const auto count = static_cast<uint32_t>(vertices.size());
  const VkAccelerationStructureGeometryTrianglesDataKHR triangles{
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
      .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
      .vertexData = {data.address()},
      .vertexStride = sizeof(Vertex),
      .maxVertex = count - 1,
      .indexType = VK_INDEX_TYPE_NONE_KHR};
  return measured({.type = VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
                   .geometry = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
                                nullptr,
                                VK_GEOMETRY_TYPE_TRIANGLES_KHR,
                                {.triangles = triangles},
                                VK_GEOMETRY_OPAQUE_BIT_KHR},
                   .count = count / 3,
                   .data = std::move(data.buffer)});
}

auto RayTracer::describe(std::span<const VkAccelerationStructureInstanceKHR> instances) -> Input {
  Aligned data = store_input(std::as_bytes(instances));
  const VkAccelerationStructureGeometryInstancesDataKHR list{
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR,
      .data = {data.address()}};
  return measured({.type = VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR,
                   .geometry = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
                                nullptr,
                                VK_GEOMETRY_TYPE_INSTANCES_KHR,
                                {.instances = list}},
                   .count = static_cast<uint32_t>(instances.size()),
                   .data = std::move(data.buffer)});
}

auto RayTracer::measured(Input input) const -> Input {
  const VkAccelerationStructureBuildGeometryInfoKHR info = build_info(input);
  input.sizes.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR;
  PAVE_LOAD(device_, vkGetAccelerationStructureBuildSizesKHR)(
      device_.handle(), VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &info, &input.count, &input.sizes);
  return input;
}

auto RayTracer::build(VkCommandBuffer commands, const Input& input, const vk::Slice& slice) -> Structure {
  Structure structure{{device_, PAVE_LOAD(device_, vkDestroyAccelerationStructureKHR)}, 0};
  const VkAccelerationStructureCreateInfoKHR place{VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
                                                   nullptr,
                                                   0,
                                                   slice.buffer,
                                                   slice.offset,
                                                   slice.size,
                                                   input.type};
  check(PAVE_LOAD(device_, vkCreateAccelerationStructureKHR)(device_.handle(), &place, nullptr,
                                                             structure.handle.out()),
        "vkCreateAccelerationStructureKHR");
  const VkAccelerationStructureDeviceAddressInfoKHR which{
      VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, nullptr, structure.handle.get()};
  structure.address =
      PAVE_LOAD(device_, vkGetAccelerationStructureDeviceAddressKHR)(device_.handle(), &which);

  const Aligned scratch = allocate(input.sizes.buildScratchSize, scratch_alignment_,
                                   VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Intent::device);
  VkAccelerationStructureBuildGeometryInfoKHR info = build_info(input);
  info.dstAccelerationStructure = structure.handle.get();
  info.scratchData.deviceAddress = scratch.address();
  const VkAccelerationStructureBuildRangeInfoKHR range{input.count};
  const auto* const ranges = &range;
  full_barrier(commands);
  PAVE_LOAD(device_, vkCmdBuildAccelerationStructuresKHR)(commands, 1, &info, &ranges);
  return structure;
}

void RayTracer::trace(VkCommandBuffer commands, uint64_t scene, uint64_t results, uint32_t side) const {
  const uint64_t addresses[] = {scene, results};
  const VkStridedDeviceAddressRegionKHR no_callables{};
  full_barrier(commands);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline_.get());
  vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_RAYGEN_BIT_KHR, 0, sizeof addresses, addresses);
  PAVE_LOAD(device_, vkCmdTraceRaysKHR)(commands, &records_[0], &records_[1], &records_[2], &no_callables,
                                        side, side, 1);
}

auto RayTracer::allocate(uint64_t size, uint64_t alignment, VkBufferUsageFlags usage, Intent intent)
    -> Aligned {
  vk::Buffer buffer = unwrap(allocator_.create_buffer(
      buffer_info(size + alignment, usage | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT), {.intent = intent}));
  const uint64_t offset = round_up(buffer.address(), alignment) - buffer.address();
  return {std::move(buffer), offset};
}

auto RayTracer::store_input(std::span<const std::byte> bytes) -> Aligned {
  Aligned data =
      allocate(bytes.size(), input_alignment,
               VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR, Intent::upload);
  unwrap(data.buffer.write(data.offset, bytes));
  return data;
}

}  // namespace pave::tool::vulkan
