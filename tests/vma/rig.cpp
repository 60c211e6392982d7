#include "vma/rig.h"

namespace pave::test {
namespace {

/// Each under its core name, or else under its extension's.
VmaVulkanFunctions functions_of(const fake::Device& gpu) {
  const auto find = [&](const std::string& name) {
    const auto core = fake::Device::get_instance_proc_addr(gpu.instance(), name.c_str());
    return core ? core : fake::Device::get_instance_proc_addr(gpu.instance(), (name + "KHR").c_str());
  };
#define PAVE_FIND(name, suffix) .name##suffix = reinterpret_cast<PFN_##name>(find(#name))
  return {.vkGetInstanceProcAddr = fake::Device::get_instance_proc_addr,
          PAVE_FIND(vkGetDeviceProcAddr, ),
          PAVE_FIND(vkGetPhysicalDeviceProperties, ),
          PAVE_FIND(vkGetPhysicalDeviceMemoryProperties, ),
          PAVE_FIND(vkAllocateMemory, ),
          PAVE_FIND(vkFreeMemory, ),
          PAVE_FIND(vkMapMemory, ),
          PAVE_FIND(vkUnmapMemory, ),
          PAVE_FIND(vkFlushMappedMemoryRanges, ),
          PAVE_FIND(vkInvalidateMappedMemoryRanges, ),
          PAVE_FIND(vkBindBufferMemory, ),
          PAVE_FIND(vkBindImageMemory, ),
          PAVE_FIND(vkGetBufferMemoryRequirements, ),
          PAVE_FIND(vkGetImageMemoryRequirements, ),
          PAVE_FIND(vkCreateBuffer, ),
          PAVE_FIND(vkDestroyBuffer, ),
          PAVE_FIND(vkCreateImage, ),
          PAVE_FIND(vkDestroyImage, ),
          PAVE_FIND(vkCmdCopyBuffer, ),
          PAVE_FIND(vkGetBufferMemoryRequirements2, KHR),
          PAVE_FIND(vkGetImageMemoryRequirements2, KHR),
          PAVE_FIND(vkBindBufferMemory2, KHR),
          PAVE_FIND(vkBindImageMemory2, KHR),
          PAVE_FIND(vkGetPhysicalDeviceMemoryProperties2, KHR),
          PAVE_FIND(vkGetDeviceBufferMemoryRequirements, ),
          PAVE_FIND(vkGetDeviceImageMemoryRequirements, )};
#undef PAVE_FIND
}

/// VMA takes no version that is newer than the Vulkan headers.
fake::Options within_headers(fake::Options options) {
  if (options.api_version == 0)
    options.api_version = VK_HEADER_VERSION_COMPLETE - VK_API_VERSION_PATCH(VK_HEADER_VERSION_COMPLETE);
  return options;
}

}  // namespace

fake::Profile with_amd_coherent_memory() {
  fake::Profile profile = fake::discrete();
  profile.id = "amd-coherent";
  profile.memory.memoryTypes[profile.memory.memoryTypeCount++] = {local | amd_coherent, 0};
  return profile;
}

VkBufferCreateInfo buffer_info(VkDeviceSize size, VkBufferUsageFlags usage) {
  return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
}

VkImageCreateInfo image_info(uint32_t width, uint32_t height, VkImageUsageFlags usage, VkImageTiling tiling) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .imageType = VK_IMAGE_TYPE_2D,
          .format = VK_FORMAT_R8G8B8A8_UNORM,
          .extent = {width, height, 1},
          .mipLevels = 1,
          .arrayLayers = 1,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .tiling = tiling,
          .usage = usage};
}

VmaRig::VmaRig(const VmaSetup& setup) : gpu(setup.profile, within_headers(setup.options)) {
  // All of these end with this call, so the allocator has to copy them.
  VmaVulkanFunctions functions = functions_of(gpu);
  const VmaDeviceMemoryCallbacks watchers{on_allocate, on_free, this};
  const VkAllocationCallbacks callbacks = host.callbacks;
  std::vector<VkDeviceSize> limits = setup.heap_limits;
  limits.resize(setup.profile.memory.memoryHeapCount, VK_WHOLE_SIZE);
  VmaAllocatorCreateInfo create{.flags = setup.flags,
                                .physicalDevice = gpu.physical_device(),
                                .device = gpu.device(),
                                .pAllocationCallbacks = &callbacks,
                                .pDeviceMemoryCallbacks = &watchers,
                                .pHeapSizeLimit = setup.heap_limits.empty() ? nullptr : limits.data(),
                                .pVulkanFunctions = &functions,
                                .instance = gpu.instance(),
                                .vulkanApiVersion = gpu.api_version()};
  if (setup.adjust) setup.adjust(create, functions);
  callbacks_ = create.pAllocationCallbacks == &callbacks ? &host.callbacks : create.pAllocationCallbacks;
  is_watching_ = create.pDeviceMemoryCallbacks == &watchers;
  created = vmaCreateAllocator(&create, &allocator);
  if (!setup.adjust) EXPECT_EQ(created, VK_SUCCESS);
}

VmaRig::~VmaRig() {
  while (!live_.empty()) destroy(Made(live_.begin()->second));
  while (!pools_.empty()) destroy(pools_.back());
  if (is_watching_) EXPECT_EQ(blocks().size(), gpu.live_memory_count());
  vmaDestroyAllocator(allocator);
  EXPECT_EQ(blocks_.size(), 0U) << "memory was freed without its callback";
}

void VmaRig::on_allocate(VmaAllocator from, uint32_t type, VkDeviceMemory memory, VkDeviceSize size,
                         void* user) {
  auto& rig = *static_cast<VmaRig*>(user);
  const auto actual = rig.gpu.memory_info(memory);
  const std::lock_guard lock(rig.mutex_);
  EXPECT_EQ(from, rig.allocator);
  EXPECT_TRUE(actual && actual->type == type && actual->size == size);
  EXPECT_TRUE(rig.blocks_.emplace(memory, Block{type, size}).second);
}

void VmaRig::on_free(VmaAllocator from, uint32_t type, VkDeviceMemory memory, VkDeviceSize size, void* user) {
  auto& rig = *static_cast<VmaRig*>(user);
  const auto actual = rig.gpu.memory_info(memory);
  const std::lock_guard lock(rig.mutex_);
  EXPECT_EQ(from, rig.allocator);
  EXPECT_TRUE(actual && actual->type == type && actual->size == size);
  EXPECT_EQ(rig.blocks_.erase(memory), 1U);
}

Made VmaRig::buffer(VkDeviceSize size, const VmaAllocationCreateInfo& create, VkBufferUsageFlags usage) {
  return buffer(buffer_info(size, usage), create);
}

Made VmaRig::buffer(const VkBufferCreateInfo& info, const VmaAllocationCreateInfo& create) {
  Made made;
  made.result = vmaCreateBuffer(allocator, &info, &create, &made.buffer, &made.allocation, &made.info);
  return keep(made);
}

Made VmaRig::aligned_buffer(const VkBufferCreateInfo& info, const VmaAllocationCreateInfo& create,
                            VkDeviceSize alignment) {
  Made made;
  made.result = vmaCreateBufferWithAlignment(allocator, &info, &create, alignment, &made.buffer,
                                             &made.allocation, &made.info);
  return keep(made);
}

Made VmaRig::image(const VkImageCreateInfo& info, const VmaAllocationCreateInfo& create) {
  Made made;
  made.result = vmaCreateImage(allocator, &info, &create, &made.image, &made.allocation, &made.info);
  return keep(made);
}

Made VmaRig::memory(VkDeviceSize size, const VmaAllocationCreateInfo& create, VkDeviceSize alignment) {
  const VkMemoryRequirements needs{size, alignment, UINT32_MAX};
  Made made;
  made.result = vmaAllocateMemory(allocator, &needs, &create, &made.allocation, &made.info);
  return keep(made);
}

Made VmaRig::keep(const Made& made) {
  if (made.result == VK_SUCCESS)
    live_[made.allocation] = made;
  else
    EXPECT_TRUE(!made.allocation && !made.buffer && !made.image) << "a failure must leave null handles";
  return made;
}

void VmaRig::destroy(const Made& made) {
  if (made.buffer)
    vmaDestroyBuffer(allocator, made.buffer, made.allocation);
  else if (made.image)
    vmaDestroyImage(allocator, made.image, made.allocation);
  else
    vmaFreeMemory(allocator, made.allocation);
  forget(made.allocation);
}

VmaPool VmaRig::pool(const VmaPoolCreateInfo& info) {
  VmaPool pool = nullptr;
  EXPECT_EQ(vmaCreatePool(allocator, &info, &pool), VK_SUCCESS);
  if (pool) pools_.push_back(pool);
  return pool;
}

void VmaRig::destroy(VmaPool pool) {
  vmaDestroyPool(allocator, pool);
  std::erase(pools_, pool);
}

VkBuffer VmaRig::unbound(const VkBufferCreateInfo& info) {
  VkBuffer buffer = VK_NULL_HANDLE;
  EXPECT_EQ(PAVE_VK(gpu, vkCreateBuffer)(gpu.device(), &info, callbacks_, &buffer), VK_SUCCESS);
  return buffer;
}

VkImage VmaRig::unbound(const VkImageCreateInfo& info) {
  VkImage image = VK_NULL_HANDLE;
  EXPECT_EQ(PAVE_VK(gpu, vkCreateImage)(gpu.device(), &info, callbacks_, &image), VK_SUCCESS);
  return image;
}

VkMemoryRequirements VmaRig::requirements(const VkBufferCreateInfo& info) {
  VkMemoryRequirements needs{};
  VkBuffer buffer = unbound(info);
  PAVE_VK(gpu, vkGetBufferMemoryRequirements)(gpu.device(), buffer, &needs);
  PAVE_VK(gpu, vkDestroyBuffer)(gpu.device(), buffer, callbacks_);
  return needs;
}

VkMemoryRequirements VmaRig::requirements(const VkImageCreateInfo& info) {
  VkMemoryRequirements needs{};
  VkImage image = unbound(info);
  PAVE_VK(gpu, vkGetImageMemoryRequirements)(gpu.device(), image, &needs);
  PAVE_VK(gpu, vkDestroyImage)(gpu.device(), image, callbacks_);
  return needs;
}

VmaAllocationInfo VmaRig::info(VmaAllocation allocation) const {
  VmaAllocationInfo info{};
  vmaGetAllocationInfo(allocator, allocation, &info);
  return info;
}

VmaAllocationInfo2 VmaRig::info2(VmaAllocation allocation) const {
  VmaAllocationInfo2 info{};
  vmaGetAllocationInfo2(allocator, allocation, &info);
  return info;
}

VmaBudget VmaRig::budget(uint32_t heap) const {
  // No longer than it must be, so that a sanitizer sees a write past its end.
  std::vector<VmaBudget> budgets(gpu.profile().memory.memoryHeapCount);
  vmaGetHeapBudgets(allocator, budgets.data());
  return budgets.at(heap);
}

VmaStatistics VmaRig::statistics(VmaPool pool) const {
  VmaStatistics statistics{1, 1, 1, 1};
  vmaGetPoolStatistics(allocator, pool, &statistics);
  return statistics;
}

VkMemoryPropertyFlags VmaRig::flags_of(uint32_t type) const {
  return gpu.profile().memory.memoryTypes[type].propertyFlags;
}

std::map<VkDeviceMemory, Block> VmaRig::blocks() const {
  const std::lock_guard lock(mutex_);
  return blocks_;
}

void VmaRig::run(VkCommandBuffer cmd) {
  const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_HOST_READ_BIT};
  const auto barrier = PAVE_VK(gpu, vkCmdPipelineBarrier);
  barrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0,
          nullptr);
  gpu.wait(gpu.submit(gpu.queue(0), cmd));
}

}  // namespace pave::test
