#include "vulkan/backend.h"

#include "memory/native_handle.h"

namespace pave::vk {

using core::from_handle;
using core::Handle;
using core::to_handle;

Result<Backend*> Backend::create(const AllocatorDesc& desc) {
  PAVE_TRY(core::Host::check(desc.host));
  const Result<Device> device = Device::describe(desc);
  PAVE_TRY(device);
  auto* backend = core::Host(desc.host).create<Backend>(*device, desc);
  if (!backend) return core::no_host_memory("an allocator", sizeof(Backend));
  if (!device->features.timeline_semaphore) return backend;

  // Made even without sparse buffers, so that callers can always wait on `ready`.
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  VkSemaphore timeline = VK_NULL_HANDLE;
  const VkResult result =
      device->vk.vkCreateSemaphore(device->handle, &info, backend->callbacks(), &timeline);
  if (result != VK_SUCCESS) {
    backend->destroy();
    return driver_error("vkCreateSemaphore", result);
  }
  backend->timeline_ = timeline;
  return backend;
}

Backend::Backend(const Device& device, const AllocatorDesc& desc)
    : host_(desc.host), device_(device), ranges_(host_), buffers_(host_) {
  if (desc.allocation_callbacks) callbacks_ = *desc.allocation_callbacks;
}

void Backend::destroy() {
  if (timeline_) vk_.vkDestroySemaphore(device_.handle, timeline_, callbacks());
  host_.destroy(this);
}

// Memory

bool Backend::query_budget(std::span<core::HeapReport> heaps) {
  if (!device_.features.memory_budget) return false;
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                               &budget};
  vk_.vkGetPhysicalDeviceMemoryProperties2(device_.physical, &properties);
  for (size_t i = 0; i < heaps.size(); ++i) heaps[i] = {budget.heapBudget[i], budget.heapUsage[i]};
  return true;
}

Result<core::Memory> Backend::allocate_memory(const core::MemoryDesc& desc) {
  VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, desc.size, desc.type};
  VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                  VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  if (device_.features.buffer_device_address) chain(info, flags);
  VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO};
  dedicated.buffer = from_handle<VkBuffer>(desc.dedicated_buffer);
  if (dedicated.buffer && device_.features.api_version >= VK_API_VERSION_1_1) chain(info, dedicated);

  VkDeviceMemory memory = VK_NULL_HANDLE;
  PAVE_TRY(check("vkAllocateMemory", vk_.vkAllocateMemory(device_.handle, &info, callbacks(), &memory)));
  void* data = nullptr;
  const VkResult mapped =
      desc.mapped ? vk_.vkMapMemory(device_.handle, memory, 0, VK_WHOLE_SIZE, 0, &data) : VK_SUCCESS;
  if (mapped != VK_SUCCESS) {
    free_memory(to_handle(memory));
    return driver_error("vkMapMemory", mapped);
  }
  return core::Memory{to_handle(memory), static_cast<std::byte*>(data)};
}

void Backend::free_memory(Handle memory) {
  vk_.vkFreeMemory(device_.handle, from_handle<VkDeviceMemory>(memory), callbacks());
}

// Buffers

Result<core::Buffer> Backend::prepare_buffer(const core::BufferUse& use, uint64_t size) {
  return create_buffer(use, size, 0);
}

Result<> Backend::place_buffer(core::Buffer& buffer, const core::BufferUse& use, const core::Memory& memory,
                               uint64_t offset) {
  PAVE_TRY(check("vkBindBufferMemory",
                 vk_.vkBindBufferMemory(device_.handle, from_handle<VkBuffer>(buffer.handle),
                                        from_handle<VkDeviceMemory>(memory.handle), offset)));
  buffer.address = address_of(buffer.handle, use);
  buffer.data = memory.data ? memory.data + offset : nullptr;
  return {};
}

Result<core::Buffer> Backend::reserve_buffer(const core::BufferUse& use, uint64_t size) {
  Result<core::Buffer> buffer =
      create_buffer(use, size, VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT);
  if (buffer) buffer->address = address_of(buffer->handle, use);
  return buffer;
}

void Backend::destroy_buffer(Handle buffer) {
  vk_.vkDestroyBuffer(device_.handle, from_handle<VkBuffer>(buffer), callbacks());
}

Result<core::Buffer> Backend::create_buffer(const core::BufferUse& use, uint64_t size,
                                            VkBufferCreateFlags flags) {
  VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, flags, size};
  info.usage = static_cast<VkBufferUsageFlags>(use.native_usage);
  if (use.copy_source) info.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  if (use.copy_target) info.usage |= VK_BUFFER_USAGE_TRANSFER_DST_BIT;

  uint32_t families[max_queue_families];
  uint32_t family_count = 0;
  for (uint32_t family = 0; family < device_.family_count; ++family) {
    if (use.native_sharing >> family & 1) families[family_count++] = family;
  }
  if (family_count > 1) {
    info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    info.queueFamilyIndexCount = family_count;
    info.pQueueFamilyIndices = families;
  }

  VkBuffer buffer = VK_NULL_HANDLE;
  if (const VkResult result = vk_.vkCreateBuffer(device_.handle, &info, callbacks(), &buffer);
      result != VK_SUCCESS) {
    return driver_error("vkCreateBuffer", result).append("the buffer's size is {size}", size);
  }
  VkMemoryRequirements needs;
  vk_.vkGetBufferMemoryRequirements(device_.handle, buffer, &needs);
  return core::Buffer{.handle = to_handle(buffer),
                      .size = size,
                      .requirements = {needs.size, needs.alignment, needs.memoryTypeBits}};
}

uint64_t Backend::address_of(Handle buffer, const core::BufferUse& use) const {
  if (!(use.native_usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)) return 0;
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                       from_handle<VkBuffer>(buffer)};
  return vk_.vkGetBufferDeviceAddress(device_.handle, &info);
}

// Binds and timelines

Handle Backend::bind_timeline() const { return to_handle(timeline_); }

Result<> Backend::submit_binds(std::span<const core::Bind> binds, uint64_t batch) {
  ranges_.clear();
  buffers_.clear();
  PAVE_TRY(ranges_.reserve(binds.size(), "a batch of binds"));
  PAVE_TRY(buffers_.reserve(binds.size(), "a batch of binds"));
  for (const core::Bind& bind : binds) {
    auto* const range = &ranges_.push_back({bind.range.offset, bind.range.size,
                                            from_handle<VkDeviceMemory>(bind.memory), bind.memory_offset, 0});
    const auto buffer = from_handle<VkBuffer>(bind.buffer);
    if (buffers_.empty() || buffers_.back().buffer != buffer) buffers_.push_back({buffer, 0, range});
    ++buffers_.back().bindCount;
  }

  // Batches may finish in any order unless each waits for the one before.
  const uint64_t previous = batch - 1;
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &previous, 1, &batch};
  const VkBindSparseInfo info{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                              .pNext = &values,
                              .waitSemaphoreCount = 1,
                              .pWaitSemaphores = &timeline_,
                              .bufferBindCount = static_cast<uint32_t>(buffers_.size()),
                              .pBufferBinds = buffers_.begin(),
                              .signalSemaphoreCount = 1,
                              .pSignalSemaphores = &timeline_};
  const auto& [queue, family, lock] = device_.sparse_queue;
  if (lock.lock) lock.lock(lock.user);
  const VkResult result = vk_.vkQueueBindSparse(queue, 1, &info, VK_NULL_HANDLE);
  if (lock.unlock) lock.unlock(lock.user);
  if (result == VK_SUCCESS) return {};
  return driver_error("vkQueueBindSparse", result).append("batch {} has {} range(s)", batch, binds.size());
}

Result<uint64_t> Backend::read_timeline(Handle timeline) {
  uint64_t value = 0;
  PAVE_TRY(check("vkGetSemaphoreCounterValue",
                 vk_.vkGetSemaphoreCounterValue(device_.handle, from_handle<VkSemaphore>(timeline), &value)));
  return value;
}

Result<> Backend::wait_timeline(Handle timeline, uint64_t value) {
  const auto semaphore = from_handle<VkSemaphore>(timeline);
  const VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &value};
  return check("vkWaitSemaphores", vk_.vkWaitSemaphores(device_.handle, &info, UINT64_MAX));
}

// Commands

void Backend::record_barrier_before_copies(Handle commands) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
  vk_.vkCmdPipelineBarrier(from_handle<VkCommandBuffer>(commands), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

void Backend::record_barrier_after_copies(Handle commands) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vk_.vkCmdPipelineBarrier(from_handle<VkCommandBuffer>(commands), VK_PIPELINE_STAGE_TRANSFER_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

void Backend::record_copy(Handle commands, Handle source, uint64_t source_offset, Handle target,
                          ByteRange to) {
  const VkBufferCopy region{source_offset, to.offset, to.size};
  vk_.vkCmdCopyBuffer(from_handle<VkCommandBuffer>(commands), from_handle<VkBuffer>(source),
                      from_handle<VkBuffer>(target), 1, &region);
}

void Backend::record_clear(Handle commands, Handle buffer, ByteRange range) {
  vk_.vkCmdFillBuffer(from_handle<VkCommandBuffer>(commands), from_handle<VkBuffer>(buffer), range.offset,
                      range.size, 0);
}

}  // namespace pave::vk
