#include "library/rig.h"

#include <random>

namespace pave::test {

VkBufferCreateInfo buffer_info(uint64_t size, VkBufferUsageFlags usage) {
  return {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, usage};
}

VkImageCreateInfo image_info(VkExtent3D extent, uint32_t mips, uint32_t layers, VkFormat format) {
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

std::vector<std::byte> noise(uint64_t size, uint64_t seed) {
  std::minstd_rand random(static_cast<uint32_t>(seed + 1));
  std::vector<std::byte> bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

Rig::Rig(const Setup& setup) : gpu(setup.profile, setup.options), graphics(gpu.queue(0)) {
  const fake::Features& enabled = gpu.enabled();
  desc = {.instance = gpu.instance(),
          .physical_device = gpu.physical_device(),
          .device = gpu.device(),
          .enabled = {.api_version = gpu.api_version(),
                      .sparse_buffers = enabled.sparse_binding && enabled.sparse_residency_buffer,
                      .timeline_semaphore = enabled.timeline_semaphore,
                      .buffer_device_address = enabled.buffer_device_address,
                      .memory_budget = enabled.memory_budget,
                      .memory_priority = enabled.memory_priority},
          .functions = {.vkGetInstanceProcAddr = fake::Device::get_instance_proc_addr},
          .host = host.hooks()};
  desc.reporter = {[](void* user, const Error& error) {
                     auto& self = *static_cast<Rig*>(user);
                     const std::scoped_lock lock(self.reports_mutex_);
                     self.reports_.push_back(error.message());
                   },
                   this};
  const auto advice = vk::recommend(desc.instance, desc.physical_device, desc.enabled.api_version,
                                    fake::Device::get_instance_proc_addr);
  if (const auto family = advice.value().sparse_family) desc.sparse_queue = {gpu.queue(*family, 1), *family};
  if (setup.adjust) setup.adjust(desc);
  if (setup.creates_allocator) pave = vk::Allocator::create(desc).value();
  if (enabled.timeline_semaphore) timeline = gpu.create_timeline();
}

Rig::~Rig() {
  gpu.idle();
  pave = {};
  EXPECT_THAT(reports_, testing::IsEmpty());
  EXPECT_EQ(host.bytes(), 0u) << "host memory has leaked";
}

VkCommandBuffer Rig::cmd() {
  if (!cmd_) {
    cmd_ = gpu.begin();
    gpu.cmd_barrier(cmd_);
  }
  return cmd_;
}

void Rig::submit(const vk::Point& ready) {
  submissions_.push_back(
      gpu.submit(graphics, std::exchange(cmd_, {}), {{ready.timeline, ready.value}}, {{timeline, frame}}));
  if (++frame > 2) wait_for_frame(frame - 2);
}

void Rig::wait_for_frame(uint64_t number) {
  gpu.wait(submissions_.at(number - 1));
  if (!timeline) EXPECT_OK(pave.report_completed(number));
}

void Rig::end_frame(int count) {
  while (count-- > 0) submit(pave.advance(point()).value());
}

void Rig::settle() {
  end_frame(12);
  for (uint64_t before = UINT64_MAX; std::exchange(before, gpu.allocated_bytes()) != gpu.allocated_bytes();)
    end_frame(3);
}

void Rig::barrier_to_host() {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_HOST_READ_BIT};
  reinterpret_cast<PFN_vkCmdPipelineBarrier>(fake::Device::get_instance_proc_addr(
      gpu.instance(), "vkCmdPipelineBarrier"))(cmd(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                               VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0,
                                               nullptr);
}

vk::Buffer Rig::buffer(uint64_t size, const vk::MemoryDesc& memory) {
  return pave
      .create_buffer(buffer_info(size, gpu.enabled().buffer_device_address ? addressed : storage), memory)
      .value();
}

vk::Image Rig::image(const VkImageCreateInfo& info, const vk::MemoryDesc& memory) {
  return pave.create_image(info, memory).value();
}

vk::SparseBuffer Rig::sparse_buffer(uint64_t size, uint64_t granule) {
  return pave.create_sparse_buffer({.size = size, .usage = storage, .granule = granule}).value();
}

vk::Arena Rig::arena(Backing backing, uint64_t capacity) {
  return pave.create_arena({.capacity = capacity, .usage = addressed, .backing = backing}).value();
}

Result<vk::Slice> Rig::allocate(vk::Arena& arena, uint64_t size, uint64_t alignment) {
  Result<vk::Slice> slice = arena.allocate(size, alignment);
  if (slice || slice.error().code() != ErrorCode::resize_needed) return slice;
  if (const Result<bool> moved = arena.resize(cmd()); !moved) return moved.error();
  return arena.allocate(size, alignment);
}

void Rig::write(const vk::Slice& slice, uint64_t tag) {
  gpu.cmd_write(cmd(), {slice.buffer, slice.offset}, slice.size, tag);
}

void Rig::expect(const vk::Slice& slice, uint64_t tag) {
  gpu.cmd_expect(cmd(), {slice.buffer, slice.offset}, slice.size, tag);
}

void Rig::write(const vk::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag) {
  gpu.cmd_write(cmd(), {buffer.buffer(), offset}, size, tag);
}

void Rig::expect(const vk::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag) {
  gpu.cmd_expect(cmd(), {buffer.buffer(), offset}, size, tag);
}

std::vector<std::string> Rig::take_reports() {
  const std::scoped_lock lock(reports_mutex_);
  return std::exchange(reports_, {});
}

}  // namespace pave::test
