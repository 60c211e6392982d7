// Allocating and freeing memory objects.

#include "fake/entry_points.h"
#include "fake/resources.h"

namespace pave::fake {
namespace {

constexpr auto flags_type = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO;
constexpr auto dedicated_type = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO;
constexpr auto priority_type = VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT;
constexpr auto export_type = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO;
constexpr auto import_fd_type = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR;
constexpr auto import_pointer_type = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT;

bool check_type_and_size(Gpu& gpu, uint32_t type, uint64_t size) {
  const Profile& profile = gpu.profile;
  if (!gpu.require(type < profile.memory.memoryTypeCount, "V3", "there is no memory type {}", type))
    return false;
  const uint64_t limit = std::min(profile.memory.memoryHeaps[profile.memory.memoryTypes[type].heapIndex].size,
                                  profile.max_memory_allocation_size);
  VkMemoryPropertyFlags special = VK_MEMORY_PROPERTY_PROTECTED_BIT;
  if (!gpu.enabled.device_coherent_memory) special |= VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  return gpu.require(fits(0, size, limit), "V3",
                     "an allocation of {} bytes must be non-empty, and within its heap and "
                     "maxMemoryAllocationSize ({})",
                     size, limit) &&
         gpu.require(gpu.memories.live_count() < profile.max_memory_allocation_count, "V3",
                     "at most {} memory objects may exist at once", profile.max_memory_allocation_count) &&
         gpu.require(!(profile.memory.memoryTypes[type].propertyFlags & special), "V7",
                     "memory type {} is protected or device-coherent, which needs a feature of its own",
                     type);
}

/// Whether the version or an extension provides each struct in the chain. A breach if not.
bool check_chain(Gpu& gpu, const VkMemoryAllocateInfo& info) {
  if (gpu.api_version >= VK_API_VERSION_1_1) return true;
  for (const void* next = info.pNext; next; next = header_of(next).pNext) {
    const VkStructureType type = header_of(next).sType;
    if (!gpu.require_enabled(
            type == priority_type || (type == dedicated_type && gpu.enabled.dedicated_allocation),
            "Vulkan 1.1"))
      return false;
  }
  return true;
}

// Each of these reads its structs from the chain into `memory`, and returns false after a breach.

bool read_flags(Gpu& gpu, const VkMemoryAllocateInfo& info, Memory& memory) {
  const auto* flags = find_next<VkMemoryAllocateFlagsInfo>(&info, flags_type);
  memory.device_address = flags && (flags->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
  return gpu.require(!memory.device_address || gpu.enabled.buffer_device_address, "V4",
                     "memory for device addresses needs the bufferDeviceAddress feature");
}

bool read_priority(Gpu& gpu, const VkMemoryAllocateInfo& info, Memory& memory) {
  const auto* priority = find_next<VkMemoryPriorityAllocateInfoEXT>(&info, priority_type);
  memory.priority = priority ? priority->priority : MemoryInfo{}.priority;
  return gpu.require_enabled(!priority || gpu.enabled.memory_priority, "memoryPriority") &&
         gpu.require(memory.priority >= 0 && memory.priority <= 1, "V10", "a priority must be from 0 to 1");
}

bool read_dedicated(Gpu& gpu, const VkMemoryAllocateInfo& info, Memory& memory) {
  const auto* dedicated = find_next<VkMemoryDedicatedAllocateInfo>(&info, dedicated_type);
  if (!dedicated || (!dedicated->buffer && !dedicated->image)) return true;
  if (!gpu.require(!dedicated->buffer || !dedicated->image, "V5",
                   "memory is dedicated to a buffer or to an image, not to both"))
    return false;
  const Resource* resource = dedicated->buffer
                                 ? static_cast<Resource*>(gpu.find(gpu.buffers, dedicated->buffer))
                                 : gpu.find(gpu.images, dedicated->image);
  memory.dedicated_to = resource;
  return resource &&
         gpu.require(!resource->is_sparse, "S1", "sparse {} cannot have dedicated memory", *resource) &&
         gpu.require(info.allocationSize == resource->requirements.size, "V5",
                     "memory dedicated to {} must have its required size, {}, not {}", *resource,
                     resource->requirements.size, info.allocationSize);
}

bool read_export(Gpu& gpu, const VkMemoryAllocateInfo& info, Memory& memory) {
  const auto* exported = find_next<VkExportMemoryAllocateInfo>(&info, export_type);
  memory.export_types = exported ? exported->handleTypes : 0;
  return gpu.require(memory.dedicated_to || !forces_dedicated(gpu, memory.export_types), "V9",
                     "memory exported as handle types {} must be dedicated", memory.export_types);
}

bool read_fd(Gpu& gpu, const VkMemoryAllocateInfo& info, Memory& memory) {
  const auto* fd = find_next<VkImportMemoryFdInfoKHR>(&info, import_fd_type);
  if (!fd || fd->handleType == 0) return true;
  memory.import_type = fd->handleType;
  return gpu.require(fd->fd >= 0 && (fd->handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT ||
                                     fd->handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT),
                     "V9", "file descriptor {} cannot be imported as handle type {}", fd->fd,
                     memory.import_type);
}

bool read_host_pointer(Gpu& gpu, const VkMemoryAllocateInfo& info, Memory& memory) {
  const auto* pointer = find_next<VkImportMemoryHostPointerInfoEXT>(&info, import_pointer_type);
  if (!pointer || pointer->handleType == 0) return true;
  if (!gpu.require(!memory.import_type, "V9", "an allocation can import only one thing")) return false;
  memory.import_type = pointer->handleType;
  const uint64_t address = reinterpret_cast<uintptr_t>(pointer->pHostPointer);
  const uint64_t alignment = gpu.profile.min_imported_host_pointer_alignment;
  return gpu.require(std::has_single_bit(memory.import_type) && (memory.import_type & host_pointer_types),
                     "V9", "a host pointer cannot be imported as handle type {}", memory.import_type) &&
         gpu.require(!memory.dedicated_to, "V9", "memory imported from a host pointer cannot be dedicated") &&
         gpu.require(address != 0 && address % alignment == 0 && info.allocationSize % alignment == 0, "V9",
                     "an imported host pointer must not be null, and it and its size must be multiples of {}",
                     alignment);
}

VKAPI_ATTR VkResult VKAPI_CALL allocate_memory(VkDevice device, const VkMemoryAllocateInfo* info,
                                               const VkAllocationCallbacks* callbacks, VkDeviceMemory* out) {
  const Call gpu(device, "vkAllocateMemory");
  gpu->check_struct(
      info, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      {flags_type, dedicated_type, priority_type, export_type, import_fd_type, import_pointer_type});
  if (!check_chain(*gpu, *info) || !check_type_and_size(*gpu, info->memoryTypeIndex, info->allocationSize))
    return refused;
  Memory memory;
  for (const auto read : {read_flags, read_priority, read_dedicated, read_export, read_fd, read_host_pointer})
    if (!read(*gpu, *info, memory)) return refused;
  if (const VkResult fault = gpu->fault()) return fault;

  const auto [flags, heap] = gpu->profile.memory.memoryTypes[info->memoryTypeIndex];
  if (gpu->heap_refuses[heap] ||
      !fits(gpu->heap_usage[heap], info->allocationSize, gpu->profile.memory.memoryHeaps[heap].size))
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  gpu->heap_usage[heap] += info->allocationSize;
  memory.size = info->allocationSize;
  memory.type = info->memoryTypeIndex;
  memory.flags = flags;
  memory.host_visible = (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
  memory.coherent = (flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
  *out = handle_of(gpu->memories.create(callbacks, std::move(memory)));
  return VK_SUCCESS;
}

void check_idle(Gpu& gpu, const Memory& memory, const Resource& resource) {
  gpu.require(gpu.is_idle(resource), "O7", "{} is freed before the host has seen the work on {} finish",
              memory, resource);
}

void check_unused(Gpu& gpu, const Memory& memory) {
  gpu.require(memory.pending == 0, "O7", "{} is freed while a pending bind names it", memory);
  memory.owners.visit({0, memory.size}, [&](Range range, const Owner& owner) {
    if (!owner.resource) return;
    if (owner.released)
      gpu.require(gpu.host.covers(*owner.released), "O7",
                  "{} is freed before the host has seen its unbind from {} finish", memory, *owner.resource);
    else if (owner.resource->is_sparse)
      gpu.report("O7", "{} is freed while bound to sparse {} at {}",
                 {memory, *owner.resource, range.begin - owner.shift});
    else
      check_idle(gpu, memory, *owner.resource);
  });
  for (const Resource* resource : memory.aliased)
    if (resource->alive) check_idle(gpu, memory, *resource);
}

VKAPI_ATTR void VKAPI_CALL free_memory(VkDevice device, VkDeviceMemory handle,
                                       const VkAllocationCallbacks* callbacks) {
  const Call gpu(device, "vkFreeMemory");
  Memory* memory = gpu->destroy(gpu->memories, handle, callbacks);
  if (!memory) return;
  if (!gpu->lost) check_unused(*gpu, *memory);
  gpu->heap_usage[gpu->profile.memory.memoryTypes[memory->type].heapIndex] -= memory->size;
  memory->owners = {};
  memory->drop_contents();
}

}  // namespace

std::vector<EntryPoint> memory_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkAllocateMemory, allocate_memory)},
      {PAVE_FAKE_ENTRY(vkFreeMemory, free_memory)},
  };
}

}  // namespace pave::fake
