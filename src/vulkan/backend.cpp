#include "vulkan/backend.h"

namespace pave::vk {

using core::from_handle;
using core::Handle;
using core::to_handle;

Result<Backend*> Backend::create(const Device& device, const AllocatorDesc& desc) {
  auto* backend = core::Host(desc.host).create<Backend>(device, desc);
  if (!backend) return core::no_host_memory("an allocator", sizeof(Backend));
  const Result<> adopted = backend->adopt(device);
  if (adopted) return backend;
  backend->shut_down();
  return adopted.error();
}

Result<> Backend::adopt(const Device& device) {
  // Made even without sparse buffers, so that callers can always wait on `ready`.
  if (device.features.timeline_semaphore) {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    VkSemaphore timeline = VK_NULL_HANDLE;
    PAVE_TRY(check("vkCreateSemaphore",
                   device.vk.vkCreateSemaphore(device.handle, &info, callbacks(), &timeline)));
    timeline_ = timeline;
  }
  device_ = device;
  return {};
}

Backend::Backend(const Device& device, const AllocatorDesc& desc)
    : host_(desc.host), device_(device), ranges_(host_), buffers_(host_), semaphores_(host_), values_(host_) {
  if (desc.allocation_callbacks) callbacks_ = *desc.allocation_callbacks;
}

void Backend::shut_down() {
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
  const auto* external = static_cast<const External*>(desc.particulars.native);
  const void* const next = external ? external->next : nullptr;
  VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, desc.size, desc.type};
  VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                  VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  if (device_.features.buffer_device_address && !find_in_chain<void>(next, flags.sType)) chain(info, flags);
  VkMemoryPriorityAllocateInfoEXT priority{VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT, nullptr,
                                           desc.priority};
  if (device_.features.memory_priority && !find_in_chain<void>(next, priority.sType)) chain(info, priority);
  VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr,
                                      external ? external->export_types : 0};
  if (exported.handleTypes != 0 && !find_in_chain<void>(next, exported.sType)) chain(info, exported);

  const auto [user, kind] = desc.sole_user;
  VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, nullptr,
                                          from_handle<VkImage>(kind == core::ObjectKind::image ? user : 0),
                                          from_handle<VkBuffer>(kind == core::ObjectKind::buffer ? user : 0)};
  // Imported host memory may not be dedicated, and the caller's chain may already say whom the memory is for.
  const bool may_dedicate =
      device_.can_dedicate &&
      !find_in_chain<void>(next, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT) &&
      !find_in_chain<void>(next, dedicated.sType);
  if (user != 0 && may_dedicate) chain(info, dedicated);

  VkDeviceMemory memory = VK_NULL_HANDLE;
  PAVE_TRY(check("vkAllocateMemory", vk_.vkAllocateMemory(device_.handle, &info, callbacks(), &memory)));
  void* data = nullptr;
  const VkResult mapped =
      desc.mapped ? vk_.vkMapMemory(device_.handle, memory, 0, VK_WHOLE_SIZE, 0, &data) : VK_SUCCESS;
  if (mapped != VK_SUCCESS) {
    free_memory(to_handle(memory));
    Error error = driver_error("vkMapMemory", mapped);
    // No shortage, which would be tried again with a handle that is no longer the caller's.
    return next ? error.with_code(ErrorCode::driver_failure).append("an imported fd has been consumed")
                : error;
  }
  return core::Memory{to_handle(memory), static_cast<std::byte*>(data)};
}

void Backend::free_memory(Handle memory) {
  vk_.vkFreeMemory(device_.handle, from_handle<VkDeviceMemory>(memory), callbacks());
}

Result<> Backend::set_resident(Handle /*memory*/, bool /*resident*/) {
  return Error(ErrorCode::unsupported, "Vulkan leaves residency to the driver");
}

Result<> Backend::sync(std::span<const core::MemoryRange> ranges, core::Sync direction) {
  VkMappedMemoryRange native[max_sync_ranges];
  uint32_t count = 0;
  for (const auto& [memory, range] : ranges) {
    native[count++] = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, from_handle<VkDeviceMemory>(memory),
                       range.offset, range.size};
  }
  if (direction == core::Sync::flush)
    return check("vkFlushMappedMemoryRanges", vk_.vkFlushMappedMemoryRanges(device_.handle, count, native));
  return check("vkInvalidateMappedMemoryRanges",
               vk_.vkInvalidateMappedMemoryRanges(device_.handle, count, native));
}

// Buffers and images

Result<core::Buffer> Backend::prepare_buffer(const core::BufferUse& use, uint64_t size) {
  return create_buffer(use, size, 0);
}

Result<> Backend::place_buffer(core::Buffer& buffer, const core::BufferUse& use, const core::Memory& memory,
                               uint64_t offset) {
  PAVE_TRY(check("vkBindBufferMemory",
                 vk_.vkBindBufferMemory(device_.handle, from_handle<VkBuffer>(buffer.handle),
                                        from_handle<VkDeviceMemory>(memory.handle), offset)));
  buffer.address = device_.address_of(from_handle<VkBuffer>(buffer.handle), use.native_usage);
  buffer.data = memory.data ? memory.data + offset : nullptr;
  return {};
}

Result<core::Buffer> Backend::reserve_buffer(const core::BufferUse& use, uint64_t size) {
  VkBufferCreateFlags flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
  if (!use.needs_every_page) flags |= VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT;
  Result<core::Buffer> buffer = create_buffer(use, size, flags);
  if (buffer) buffer->address = device_.address_of(from_handle<VkBuffer>(buffer->handle), use.native_usage);
  return buffer;
}

void Backend::destroy(const core::Object& object) {
  if (object.kind == core::ObjectKind::image)
    return vk_.vkDestroyImage(device_.handle, from_handle<VkImage>(object.handle), callbacks());
  vk_.vkDestroyBuffer(device_.handle, from_handle<VkBuffer>(object.handle), callbacks());
}

// Its slices pass from one queue family to another with no transfer of ownership.
core::BufferUse Backend::staging_use(Handle /*writer*/) const {
  return {.native_usage = copy_usage, .native_sharing = core::BufferUse::every_queue};
}

Result<core::Buffer> Backend::create_buffer(const core::BufferUse& use, uint64_t size,
                                            VkBufferCreateFlags flags) {
  VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, flags, size};
  info.usage = static_cast<VkBufferUsageFlags>(use.native_usage);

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

// Binds and timelines

Handle Backend::bind_timeline() const { return to_handle(timeline_); }

Result<> Backend::submit_binds(std::span<const core::Bind> binds, uint64_t batch,
                               std::span<const core::Wait> waits) {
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
  PAVE_TRY(semaphores_.assign(waits.size() + 1, timeline_, "a batch of binds"));
  PAVE_TRY(values_.assign(waits.size() + 1, batch - 1, "a batch of binds"));
  for (size_t i = 0; i < waits.size(); ++i) {
    semaphores_[i + 1] = from_handle<VkSemaphore>(waits[i].timeline);
    values_[i + 1] = waits[i].value;
  }
  const auto wait_count = static_cast<uint32_t>(values_.size());
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, wait_count, values_.begin(), 1, &batch};
  const VkBindSparseInfo info{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                              .pNext = &values,
                              .waitSemaphoreCount = wait_count,
                              .pWaitSemaphores = semaphores_.begin(),
                              .bufferBindCount = static_cast<uint32_t>(buffers_.size()),
                              .pBufferBinds = buffers_.begin(),
                              .signalSemaphoreCount = 1,
                              .pSignalSemaphores = &timeline_};
  auto [queue, family, lock] = device_.sparse_queue;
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

}  // namespace pave::vk
