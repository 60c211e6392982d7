#pragma once

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "fake/device.h"

/// Calls an entry point of the enclosing `Rig`'s device.
#define VK(name) this->proc<PFN_##name>(#name)

namespace pave::fake {

constexpr uint64_t page = 65536;
constexpr uint64_t gib = uint64_t{1} << 30;
constexpr uint32_t host_type = 1;
constexpr uint32_t bar_type = 3;
constexpr VkBufferUsageFlags transfers = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkBufferUsageFlags addressed = transfers | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
constexpr VkBufferCreateFlags resident =
    VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT;
constexpr VkMemoryAllocateFlagsInfo address_flag{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                 .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};

constexpr VkImageAspectFlags color = VK_IMAGE_ASPECT_COLOR_BIT;
constexpr VkPipelineStageFlags transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;

/// A 2D optimal image for transfers and sampling.
inline VkImageCreateInfo image_info(VkFormat format = VK_FORMAT_R8G8B8A8_UNORM, uint32_t width = 16,
                                    uint32_t height = 16, uint32_t mips = 1, uint32_t layers = 1) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .imageType = VK_IMAGE_TYPE_2D,
          .format = format,
          .extent = {width, height, 1},
          .mipLevels = mips,
          .arrayLayers = layers,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .usage =
              VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT};
}

inline std::vector<std::byte> random_bytes(uint64_t size, uint32_t seed = 1) {
  std::mt19937 random(seed);
  std::vector<std::byte> bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// A buffer that fills its memory, and the mapping of that.
struct Mapped {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  std::byte* data = nullptr;

  void write(const std::vector<std::byte>& bytes, uint64_t offset = 0) const {
    std::copy(bytes.begin(), bytes.end(), data + offset);
  }
  [[nodiscard]] std::vector<std::byte> read(uint64_t size, uint64_t offset = 0) const {
    return {data + offset, data + offset + size};
  }
};

/// A device that collects its breaches, with short forms of the Vulkan calls. A test must claim every breach.
class Rig : public testing::Test {
 protected:
  Rig() { restart(discrete()); }
  void TearDown() override { EXPECT_EQ(broken(), ""); }

  void restart(const Profile& profile, Options options = {}) {
    options.collect_breaches = true;
    options.patience = patience;
    gpu = std::make_unique<Device>(profile, options);
    claimed_ = 0;
    graphics = gpu->queue(0);
    binds = gpu->queue(0, 1);
    if (gpu->enabled().timeline_semaphore) {
      frames = gpu->create_timeline();
      bound = gpu->create_timeline();
    }
  }

  /// Finishes the work, and lists the rules broken since the last call: sorted, each once.
  std::string broken() {
    gpu->idle();
    const std::vector<Breach> breaches = gpu->breaches();
    std::set<std::string> rules;
    for (; claimed_ < breaches.size(); ++claimed_) rules.insert(breaches[claimed_].rule);
    std::string list;
    for (const std::string& rule : rules) list += (list.empty() ? "" : " ") + rule;
    return list;
  }

  template <class Function>
  Function proc(const char* name) {
    return reinterpret_cast<Function>(Device::get_instance_proc_addr(gpu->instance(), name));
  }

  VkDeviceMemory allocate(uint64_t size, uint32_t type = 0, const void* next = nullptr) {
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, size, type};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    result = VK(vkAllocateMemory)(gpu->device(), &info, nullptr, &memory);
    return memory;
  }

  VkDeviceMemory allocate_for(VkBuffer buffer, uint64_t size) {
    const VkMemoryDedicatedAllocateInfo dedicated{.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                  .buffer = buffer};
    return allocate(size, 0, &dedicated);
  }

  void* map(VkDeviceMemory memory, uint64_t offset = 0) {
    void* pointer = nullptr;
    result = VK(vkMapMemory)(gpu->device(), memory, offset, VK_WHOLE_SIZE, 0, &pointer);
    return pointer;
  }

  VkBuffer create(uint64_t size, VkBufferCreateFlags flags = 0, VkBufferUsageFlags usage = transfers) {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, flags, size, usage};
    VkBuffer buffer = VK_NULL_HANDLE;
    result = VK(vkCreateBuffer)(gpu->device(), &info, nullptr, &buffer);
    return buffer;
  }

  VkBuffer attach(VkBuffer buffer, VkDeviceMemory memory, uint64_t offset = 0) {
    result = VK(vkBindBufferMemory)(gpu->device(), buffer, memory, offset);
    return buffer;
  }

  VkBuffer plain(uint64_t size = page) { return attach(create(size), allocate(size)); }
  VkBuffer sparse(uint64_t size = 4 * page) { return create(size, resident); }
  void destroy(VkBuffer buffer) { VK(vkDestroyBuffer)(gpu->device(), buffer, nullptr); }
  void release(VkDeviceMemory memory) { VK(vkFreeMemory)(gpu->device(), memory, nullptr); }

  Mapped mapped(uint64_t size = page, uint32_t type = host_type) {
    VkDeviceMemory memory = allocate(size, type);
    return {attach(create(size), memory), memory, static_cast<std::byte*>(map(memory))};
  }

  VkImage create_image(const VkImageCreateInfo& info) {
    VkImage image = VK_NULL_HANDLE;
    result = VK(vkCreateImage)(gpu->device(), &info, nullptr, &image);
    return image;
  }

  VkMemoryRequirements requirements_of(VkImage image) {
    VkMemoryRequirements requirements{};
    VK(vkGetImageMemoryRequirements)(gpu->device(), image, &requirements);
    return requirements;
  }

  VkImage attach_image(VkImage image, VkDeviceMemory memory, uint64_t offset = 0) {
    result = VK(vkBindImageMemory)(gpu->device(), image, memory, offset);
    return image;
  }

  VkImage bound_image(const VkImageCreateInfo& info = image_info()) {
    VkImage image = create_image(info);
    return attach_image(image, allocate(requirements_of(image).size));
  }

  void destroy_image(VkImage image) { VK(vkDestroyImage)(gpu->device(), image, nullptr); }

  VkDeviceAddress address_of(VkBuffer buffer) {
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
    return VK(vkGetBufferDeviceAddress)(gpu->device(), &info);
  }

  void bind(VkBuffer buffer, const std::vector<VkSparseMemoryBind>& ranges, Wait wait = {},
            Wait signal = {}) {
    const uint32_t waits = wait.semaphore ? 1 : 0;
    const uint32_t signals = signal.semaphore ? 1 : 0;
    const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               nullptr,
                                               waits,
                                               &wait.value,
                                               signals,
                                               &signal.value};
    const VkSparseBufferMemoryBindInfo buffer_binds{buffer, static_cast<uint32_t>(ranges.size()),
                                                    ranges.data()};
    const VkBindSparseInfo info{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                .pNext = &values,
                                .waitSemaphoreCount = waits,
                                .pWaitSemaphores = &wait.semaphore,
                                .bufferBindCount = 1,
                                .pBufferBinds = &buffer_binds,
                                .signalSemaphoreCount = signals,
                                .pSignalSemaphores = &signal.semaphore};
    result = VK(vkQueueBindSparse)(binds, 1, &info, VK_NULL_HANDLE);
  }

  VkResult wait(Wait point, uint64_t timeout_ns = UINT64_MAX) {
    const VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
    return VK(vkWaitSemaphores)(gpu->device(), &info, timeout_ns);
  }

  void copy(VkCommandBuffer cmd, VkBuffer from, VkBuffer to, VkBufferCopy region) {
    VK(vkCmdCopyBuffer)(cmd, from, to, 1, &region);
  }

  void barrier(VkCommandBuffer cmd, VkPipelineStageFlags from, VkAccessFlags flush, VkPipelineStageFlags to,
               VkAccessFlags see) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, flush, see};
    VK(vkCmdPipelineBarrier)(cmd, from, to, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

  void barrier_to_host(VkCommandBuffer cmd) {
    barrier(cmd, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_HOST_READ_BIT);
  }

  VkCommandBuffer writing(Target target, uint64_t tag = 1, uint64_t size = 16) {
    VkCommandBuffer cmd = gpu->begin();
    gpu->cmd_write(cmd, target, size, tag);
    return cmd;
  }

  VkCommandBuffer expecting(Target target, uint64_t tag = 1, uint64_t size = 16) {
    VkCommandBuffer cmd = gpu->begin();
    gpu->cmd_expect(cmd, target, size, tag);
    return cmd;
  }

  std::chrono::milliseconds patience{0};
  std::unique_ptr<Device> gpu;
  VkQueue graphics = VK_NULL_HANDLE;
  VkQueue binds = VK_NULL_HANDLE;
  VkSemaphore frames = VK_NULL_HANDLE;
  VkSemaphore bound = VK_NULL_HANDLE;
  VkResult result = VK_SUCCESS;  ///< Of the last call that has one.

 private:
  size_t claimed_ = 0;
};

}  // namespace pave::fake
