// The life of a `VmaAllocator`, and the way from it to the Pave allocator.

#include "vma/runtime.h"

#include "vma/callback_host.h"
#include "vulkan/backend.h"

namespace pave::vma {
namespace {

/// Fills in those of Pave's functions that are null, and that VMA's table has too.
vk::Functions merged(vk::Functions table, const Functions& own) {
  const auto take = []<class Function>(Function& function, auto other) {
    if (!function) function = reinterpret_cast<Function>(other);
  };
  if (own.get_instance_proc_addr) table.vkGetInstanceProcAddr = own.get_instance_proc_addr;
  take(table.vkGetPhysicalDeviceProperties, own.get_properties);
  take(table.vkGetPhysicalDeviceMemoryProperties, own.get_memory_properties);
  take(table.vkGetPhysicalDeviceMemoryProperties2, own.get_budget);
  take(table.vkAllocateMemory, own.allocate_memory);
  take(table.vkFreeMemory, own.free_memory);
  take(table.vkMapMemory, own.map_memory);
  take(table.vkFlushMappedMemoryRanges, own.flush);
  take(table.vkInvalidateMappedMemoryRanges, own.invalidate);
  take(table.vkCreateBuffer, own.create_buffer);
  take(table.vkDestroyBuffer, own.destroy_buffer);
  take(table.vkGetBufferMemoryRequirements, own.buffer_needs);
  take(table.vkGetBufferMemoryRequirements2, own.buffer_needs2);
  take(table.vkBindBufferMemory, own.bind_buffer);
  take(table.vkCreateImage, own.create_image);
  take(table.vkDestroyImage, own.destroy_image);
  take(table.vkGetImageMemoryRequirements, own.image_needs);
  take(table.vkGetImageMemoryRequirements2, own.image_needs2);
  take(table.vkBindImageMemory, own.bind_image);
  return table;
}

vk::AllocatorDesc desc_of(const Runtime& runtime, const AllocatorDesc& more) {
  const Setup& setup = runtime.setup;
  vk::Features enabled = more.enabled;
  enabled.api_version = vk::without_patch(std::max(enabled.api_version, setup.api_version));
  enabled.buffer_device_address |= setup.has_device_addresses;
  enabled.memory_budget |= setup.functions.get_budget != nullptr;
  enabled.memory_priority |= setup.has_priorities;
  return {.instance = setup.instance,
          .physical_device = setup.physical_device,
          .device = setup.device,
          .enabled = enabled,
          .sparse_queue = more.sparse_queue,
          .functions = merged(more.functions, setup.functions),
          .host = runtime.host.hooks(),
          .allocation_callbacks = setup.driver_callbacks};
}

void apply_setup(const Runtime& runtime, vk::Device& device) {
  device.can_dedicate |= runtime.setup.functions.buffer_needs2 != nullptr;
  device.traits.granularity = std::max(device.traits.granularity, runtime.setup.min_granularity);
  for (uint32_t heap = 0; heap < device.traits.heap_count; ++heap)
    device.traits.heaps[heap].size = runtime.memory.memoryHeaps[heap].size;
}

void tell(Runtime& runtime, BlockListener listener, const MemoryEvent& block) {
  if (!listener) return;
  listener(handle_of(runtime), block.memory_type, core::from_handle<VkDeviceMemory>(block.memory), block.size,
           runtime.setup.listener_user);
}

void on_allocated(void* user, const MemoryEvent& block) {
  Runtime& runtime = *static_cast<Runtime*>(user);
  tell(runtime, runtime.setup.on_allocate, block);
}

void on_freed(void* user, const MemoryEvent& block) {
  Runtime& runtime = *static_cast<Runtime*>(user);
  tell(runtime, runtime.setup.on_free, block);
  const std::scoped_lock lock(runtime.shared_mutex);
  auto& handles = runtime.shared_handles;
  auto* const shared = std::ranges::find(handles, block.memory, &Runtime::SharedHandle::memory);
  if (shared == handles.end()) return;
  runtime.setup.close_shared_handle(shared->handle);
  *shared = handles.pop_back();
}

}  // namespace

VkResult to_result(const Error& error) {
  if (error.native() != 0) return static_cast<VkResult>(error.native());
  switch (error.code()) {
    case ErrorCode::out_of_host_memory: return VK_ERROR_OUT_OF_HOST_MEMORY;
    case ErrorCode::limit_exceeded: return VK_ERROR_TOO_MANY_OBJECTS;
    case ErrorCode::unsupported: return VK_ERROR_FEATURE_NOT_PRESENT;
    default: return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
}

uint64_t Runtime::nominal_block(uint32_t type) const {
  return core::round_up(has_small_heap(type) ? heap_size(type) / 8 : setup.large_block, 32);
}

Result<> Runtime::open() {
  setup.functions.get_properties(setup.physical_device, &properties);
  setup.functions.get_memory_properties(setup.physical_device, &memory);
  for (uint32_t heap = 0; setup.heap_limits && heap < memory.memoryHeapCount; ++heap)
    memory.memoryHeaps[heap].size = std::min(memory.memoryHeaps[heap].size, setup.heap_limits[heap]);
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type)
    rules[type].set(setup, nominal_block(type), has_small_heap(type),
                    {setup.export_types ? setup.export_types[type] : 0});
  is_debugging = setup.fills || setup.checks_margins || setup.always_dedicated;

  const vk::AllocatorDesc desc = desc_of(*this, {});
  vk::Device device = vk::Device::describe_memory(desc);
  apply_setup(*this, device);
  types.read(device.traits, setup.has_amd_coherent_memory);
  const Result<vk::Backend*> backend = vk::Backend::create(device, desc);
  PAVE_TRY(backend);
  driver_callbacks = (*backend)->callbacks();
  const Result<core::Context*> created = core::Context::create(
      host, **backend, {.diagnostics = {.listener = {on_allocated, on_freed, this, true}}});
  PAVE_TRY(created);
  allocator = vk::Allocator(context = *created);
  return {};
}

VkResult create_allocator(const Setup& setup, AllocatorHandle* allocator) {
  auto* runtime = CallbackHost::create<Runtime>(setup.host_callbacks, setup);
  if (!runtime) return VK_ERROR_OUT_OF_HOST_MEMORY;
  if (const Result<> opened = runtime->open(); !opened) {
    runtime->host.destroy(runtime);
    return to_result(opened.error());
  }
  *allocator = handle_of(*runtime);
  return VK_SUCCESS;
}

size_t destroy_allocator(AllocatorHandle allocator, void (*leaked)(const Info&)) {
  Runtime& runtime = runtime_of(allocator);
  size_t leaks = 0;
  const auto empty = [&](core::Supplier& supplier) {
    // No other thread is left, so they can be walked with no lock.
    supplier.with_records([](core::Records& records) { return &records; })->for_each([&](Record& record) {
      leaked(info_of(record));
      ++leaks;
      record.map_count = 0;
      record.is_moving = false;
      release(runtime, record);
    });
  };
  runtime.for_each_default_pool([&](core::Pool& pool) { empty(pool), pool.free_all(); });
  for (const CustomPool* pool = runtime.pools.front(); pool; pool = pool->link.next)
    empty(*pool->blocks.get());
  if (core::Supplier* dedicated = runtime.context->pools.dedicated()) empty(*dedicated);

  const bool had_pools = !runtime.pools.empty();
  while (CustomPool* pool = runtime.pools.front()) {
    pool->defragmentations = 0;
    destroy_pool(allocator, reinterpret_cast<PoolHandle>(pool));
  }
  runtime.is_closing = true;
  runtime.allocator = {};
  const MisuseListener on_misuse = runtime.setup.on_misuse;
  runtime.host.destroy(&runtime);
  if (had_pools) on_misuse(Misuse::pool_in_use);
  return leaks;
}

void refresh_budgets(AllocatorHandle allocator) {
  Runtime& runtime = runtime_of(allocator);
  runtime.budget_age = 0;
  (void)runtime.context->heaps.budgets();
}

VkResult shared_handle(AllocatorHandle allocator, AllocationHandle allocation,
                       VkResult (*create)(const Device&, VkDeviceMemory, void**), void** handle) {
  Runtime& runtime = runtime_of(allocator);
  const Record* record = find(runtime, allocation);
  if (!record) return VK_ERROR_INITIALIZATION_FAILED;
  const std::scoped_lock lock(runtime.shared_mutex, runtime.mutex_of(*record->block));
  auto& handles = runtime.shared_handles;
  const core::Handle memory = record->block->block.memory.handle;
  if (auto* known = std::ranges::find(handles, memory, &Runtime::SharedHandle::memory);
      known != handles.end())
    return *handle = known->handle, VK_SUCCESS;
  if (!handles.reserve(handles.size() + 1, "a shared handle")) return VK_ERROR_OUT_OF_HOST_MEMORY;
  const VkResult result = create(runtime, memory_of(*record), handle);
  if (result == VK_SUCCESS) handles.push_back({memory, *handle});
  return result;
}

Result<vk::Allocator*> allocator_of(VmaAllocator_T* allocator, const AllocatorDesc& desc) {
  if (!allocator) return core::empty_handle("the VmaAllocator");
  Runtime& runtime = runtime_of(allocator);
  if (runtime.is_complete) return &runtime.allocator;

  Result<vk::Device> device = vk::Device::describe(desc_of(runtime, desc));
  PAVE_TRY(device);
  apply_setup(runtime, *device);
  PAVE_TRY(static_cast<vk::Backend&>(runtime.context->backend).adopt(*device));
  runtime.context->device = device->traits;
  runtime.is_complete = true;
  refresh_budgets(allocator);
  return &runtime.allocator;
}

}  // namespace pave::vma
