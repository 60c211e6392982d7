#include "fake/memory.h"

#include <cstring>
#include <new>

#include "fake/entry_points.h"

namespace pave::fake {
namespace {

/// So much of the start of a mapping is kept non-zero until someone zeroes it. The rest is never written, and
/// so costs nothing; there a tag from the device always wins, and an untouched byte may pass for a zero.
constexpr uint64_t watched_bytes = uint64_t{1} << 20;
constexpr int garbage = 0xCD;

unsigned char* host_bytes(const Memory& memory) {
  return reinterpret_cast<unsigned char*>(memory.host_lines.get());
}

bool check_type_and_size(Gpu& gpu, uint32_t type, uint64_t size) {
  const Profile& profile = gpu.profile;
  if (!gpu.require(type < profile.memory.memoryTypeCount, "V3", "there is no memory type {}", type))
    return false;
  const uint64_t limit = std::min(profile.memory.memoryHeaps[profile.memory.memoryTypes[type].heapIndex].size,
                                  profile.max_memory_allocation_size);
  constexpr VkMemoryPropertyFlags special =
      VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  return gpu.require(fits(0, size, limit), "V3",
                     "an allocation of {} bytes must be non-empty, and within its heap and "
                     "maxMemoryAllocationSize ({})",
                     size, limit) &&
         gpu.require(gpu.memories.live_count() < profile.max_memory_allocation_count, "V3",
                     "at most {} memory objects may exist at once", profile.max_memory_allocation_count) &&
         gpu.require(!(type_flags(gpu, type) & special), "V7",
                     "memory type {} is protected or device-coherent, which needs a feature of its own",
                     type);
}

bool check_dedicated(Gpu& gpu, const Buffer* buffer, uint64_t size) {
  return buffer &&
         gpu.require(!buffer->is_sparse(), "S1", "sparse {} cannot have dedicated memory", *buffer) &&
         gpu.require(size == buffer->requirements.size, "V5",
                     "memory dedicated to {} must have its required size, {}, not {}", *buffer,
                     buffer->requirements.size, size);
}

VKAPI_ATTR VkResult VKAPI_CALL allocate_memory(VkDevice device, const VkMemoryAllocateInfo* info,
                                               const VkAllocationCallbacks* callbacks, VkDeviceMemory* out) {
  constexpr auto flags_type = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO;
  constexpr auto dedicated_type = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO;
  const Call gpu(device, "vkAllocateMemory");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, {flags_type, dedicated_type});
  const auto* flags = find_next<VkMemoryAllocateFlagsInfo>(info, flags_type);
  const auto* dedicated = find_next<VkMemoryDedicatedAllocateInfo>(info, dedicated_type);
  const bool device_address = flags && (flags->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
  if (!gpu->require_enabled(!info->pNext || gpu->api_version >= VK_API_VERSION_1_1, "Vulkan 1.1") ||
      !check_type_and_size(*gpu, info->memoryTypeIndex, info->allocationSize) ||
      !gpu->require(!device_address || gpu->enabled.buffer_device_address, "V4",
                    "memory for device addresses needs the bufferDeviceAddress feature"))
    return refused;
  const Buffer* dedicated_to = nullptr;
  if (dedicated && dedicated->buffer) {
    dedicated_to = gpu->find(gpu->buffers, dedicated->buffer);
    if (!check_dedicated(*gpu, dedicated_to, info->allocationSize)) return refused;
  }
  if (const VkResult fault = gpu->faults.next()) return fault;

  const uint32_t heap = gpu->profile.memory.memoryTypes[info->memoryTypeIndex].heapIndex;
  if (!fits(gpu->heap_usage[heap], info->allocationSize, gpu->profile.memory.memoryHeaps[heap].size))
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  gpu->heap_usage[heap] += info->allocationSize;
  Memory& memory = gpu->memories.create(callbacks);
  memory.size = info->allocationSize;
  memory.type = info->memoryTypeIndex;
  memory.device_address = device_address;
  memory.dedicated_to = dedicated_to;
  *out = handle_of(memory);
  return VK_SUCCESS;
}

void check_unused(Gpu& gpu, const Memory& memory) {
  gpu.require(memory.pending == 0, "O7", "{} is freed while a pending bind names it", memory);
  memory.owners.visit({0, memory.size}, [&](Range range, const Owner& owner) {
    if (!owner.buffer) return;
    if (owner.released)
      gpu.require(gpu.host.covers(*owner.released), "O7",
                  "{} is freed before the host has seen its unbind from {} finish", memory, *owner.buffer);
    else if (owner.buffer->is_sparse())
      gpu.report("O7", "{} is freed while bound to sparse {} at {}",
                 {memory, *owner.buffer, range.begin - owner.shift});
    else
      gpu.require(gpu.is_idle(*owner.buffer), "O7",
                  "{} is freed before the host has seen the work on {} finish", memory, *owner.buffer);
  });
}

VKAPI_ATTR void VKAPI_CALL free_memory(VkDevice device, VkDeviceMemory handle,
                                       const VkAllocationCallbacks* callbacks) {
  const Call gpu(device, "vkFreeMemory");
  Memory* memory = gpu->destroy(gpu->memories, handle, callbacks);
  if (!memory) return;
  if (!gpu->lost) check_unused(*gpu, *memory);
  gpu->heap_usage[gpu->profile.memory.memoryTypes[memory->type].heapIndex] -= memory->size;
  memory->owners = {};
  memory->cells = {};
  memory->host_lines.reset();
}

VKAPI_ATTR VkResult VKAPI_CALL map_memory(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset,
                                          VkDeviceSize size, VkMemoryMapFlags /*flags*/, void** out) {
  const Call gpu(device, "vkMapMemory");
  Memory* memory = gpu->find(gpu->memories, handle);
  if (!memory ||
      !gpu->require(type_flags(*gpu, memory->type) & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, "H1",
                    "{} is mapped, but is not host-visible", *memory) ||
      !gpu->require(!memory->mapped, "H1", "{} can have only one mapping at a time", *memory) ||
      !gpu->require(fits(offset, size == VK_WHOLE_SIZE ? 1 : size, memory->size), "bounds",
                    "a mapping of {} bytes at {} must lie inside {}", size, offset, *memory))
    return refused;
  if (const VkResult fault = gpu->faults.next(VK_ERROR_MEMORY_MAP_FAILED)) return fault;

  if (!memory->host_lines) {
    constexpr size_t line = sizeof(Memory::Line);
    memory->host_lines.reset(new (std::nothrow) Memory::Line[round_up(memory->size, line) / line]);
    if (!memory->host_lines) return VK_ERROR_MEMORY_MAP_FAILED;
    show_to_host(*memory, {0, memory->size}, std::nullopt);
  }
  memory->mapped = true;
  *out = host_bytes(*memory) + offset;
  return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL unmap_memory(VkDevice device, VkDeviceMemory handle) {
  const Call gpu(device, "vkUnmapMemory");
  Memory* memory = gpu->find(gpu->memories, handle);
  if (memory && gpu->require(memory->mapped, "H1", "{} is unmapped without being mapped", *memory))
    memory->mapped = false;
}

}  // namespace

VkMemoryPropertyFlags type_flags(const Gpu& gpu, uint32_t type) {
  return gpu.profile.memory.memoryTypes[type].propertyFlags;
}

bool host_zeroed(const Memory& memory, Range range, const Tag& tag) {
  if (!memory.host_lines || (tag ? range.end : range.size()) > watched_bytes) return false;
  const unsigned char* bytes = host_bytes(memory) + range.begin;
  return bytes[0] == 0 && std::memcmp(bytes, bytes + 1, range.size() - 1) == 0;
}

void show_to_host(Memory& memory, Range range, const Tag& tag) {
  if (memory.host_lines && range.begin < watched_bytes)
    std::memset(host_bytes(memory) + range.begin, tag == 0U ? 0 : garbage,
                std::min(range.end, watched_bytes) - range.begin);
}

std::vector<EntryPoint> memory_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkAllocateMemory, allocate_memory)},
      {PAVE_FAKE_ENTRY(vkFreeMemory, free_memory)},
      {PAVE_FAKE_ENTRY(vkMapMemory, map_memory)},
      {PAVE_FAKE_ENTRY(vkUnmapMemory, unmap_memory)},
  };
}

}  // namespace pave::fake
