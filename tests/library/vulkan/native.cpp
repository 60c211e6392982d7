#include "library/native.h"

namespace pave::test {

std::vector<fake::Profile> profiles() { return {fake::discrete(), fake::phone()}; }

std::vector<fake::Profile> reported_profiles() { return fake::reported_profiles(); }

fake::Profile unified(uint64_t size) {
  fake::Profile profile = fake::phone();
  profile.memory.memoryHeaps[0].size = size;
  return profile;
}

fake::Profile with_address_space(uint64_t size) {
  fake::Profile profile = fake::discrete();
  profile.sparse_address_space_size = size;
  return profile;
}

fake::Profile with_page_size(fake::Profile profile, uint64_t page) {
  profile.sparse_page_size = page;
  return profile;
}

bool has_sparse_buffers(const fake::Profile& profile) {
  return profile.sparse_binding && profile.sparse_residency_buffer && profile.timeline_semaphore;
}

bool allows_stray_access(const fake::Profile& /*profile*/) { return true; }

uint64_t uniform_alignment(const fake::Profile& profile) {
  return profile.min_uniform_buffer_offset_alignment;
}

uint64_t uniform_reach(const fake::Profile& profile) { return profile.max_uniform_buffer_range; }

RigSetup oldest() { return {.options = {.api_version = VK_API_VERSION_1_0}}; }

fake::Options options_for(const RigSetup& setup) {
  fake::Options options = setup.options;
  if (!setup.has_budgets) options.disabled.memory_budget = true;
  return options;
}

api::AllocatorDesc describe(const fake::Device& gpu, const RigSetup& /*setup*/) {
  const fake::Features& enabled = gpu.enabled();
  api::AllocatorDesc desc{
      .instance = gpu.instance(),
      .physical_device = gpu.physical_device(),
      .device = gpu.device(),
      .enabled = {.api_version = gpu.api_version(),
                  .sparse_buffers = enabled.sparse_binding && enabled.sparse_residency_buffer,
                  .timeline_semaphore = enabled.timeline_semaphore,
                  .buffer_device_address = enabled.buffer_device_address,
                  .memory_budget = enabled.memory_budget,
                  .memory_priority = enabled.memory_priority},
      .functions = {.vkGetInstanceProcAddr = fake::Device::get_instance_proc_addr}};
  const auto advice = vk::recommend(desc.instance, desc.physical_device, desc.enabled.api_version,
                                    fake::Device::get_instance_proc_addr);
  if (const auto family = advice.value().sparse_family) desc.sparse_queue = {gpu.queue(*family, 1), *family};
  return desc;
}

bool has_timelines(const fake::Device& gpu) { return gpu.enabled().timeline_semaphore; }

Usage usual_usage(const fake::Device& gpu) {
  return gpu.enabled().buffer_device_address ? addressed : storage;
}

BufferInfo buffer_info(uint64_t size, Usage usage) {
  return {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, usage};
}

ImageInfo image_info(VkExtent3D extent, uint32_t mips, uint32_t layers, VkFormat format) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .imageType = extent.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
          .format = format,
          .extent = extent,
          .mipLevels = mips,
          .arrayLayers = layers,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .usage =
              VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

ImageInfo texture_info(uint32_t width, uint32_t height, uint32_t mips) {
  return image_info({width, height, 1}, mips);
}

ImageInfo attachment_info(uint32_t width, uint32_t height) {
  ImageInfo info = texture_info(width, height);
  info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
  return info;
}

api::ImageRange first_range(const api::Image& image) {
  return image.range(VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
}

api::ImageRange later_range(const api::Image& image) {
  return image.range(VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL);
}

Result<api::Pool> create_pool(api::Allocator& allocator, api::PoolDesc desc) {
  return allocator.create_pool(desc);
}

Result<api::Memory> allocate_raw(api::Allocator& allocator, uint64_t size, uint64_t alignment,
                                 const api::MemoryDesc& desc) {
  return allocator.allocate({size, alignment, UINT32_MAX}, desc);
}

bool lies_in_type(const fake::Device& gpu, const api::Allocator& /*allocator*/, BufferHandle buffer,
                  uint32_t type) {
  return gpu.memory_type(buffer, 0) == type;
}

void record_copy(const fake::Device& gpu, Commands commands, BufferHandle source, const api::Slice& target) {
  const VkBufferCopy region{0, target.offset, target.size};
  reinterpret_cast<PFN_vkCmdCopyBuffer>(fake::Device::get_instance_proc_addr(
      gpu.instance(), "vkCmdCopyBuffer"))(commands, source, target.buffer, 1, &region);
}

void barrier_to_host(const fake::Device& gpu, Commands commands) {
  const auto record = reinterpret_cast<PFN_vkCmdPipelineBarrier>(
      fake::Device::get_instance_proc_addr(gpu.instance(), "vkCmdPipelineBarrier"));
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_HOST_READ_BIT};
  record(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr,
         0, nullptr);
}

std::vector<std::string_view> names_of(Call call) {
  switch (call) {
    case Call::allocate: return {"vkAllocateMemory"};
    case Call::create_buffer: return {"vkCreateBuffer"};
    case Call::bind_batch: return {"vkQueueBindSparse"};
    case Call::copy: return {"vkCmdCopyBuffer"};
    case Call::barrier: return {"vkCmdPipelineBarrier"};
    case Call::flush: return {"vkFlushMappedMemoryRanges"};
    case Call::invalidate: return {"vkInvalidateMappedMemoryRanges"};
  }
  return {};
}

}  // namespace pave::test
