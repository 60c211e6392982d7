#include "fake/buffers.h"

#include <set>

#include "fake/entry_points.h"
#include "fake/memory.h"

namespace pave::fake {
namespace {

/// Keeps rounded sizes and addresses from overflowing, on profiles that have no limit.
constexpr uint64_t max_modelled_size = uint64_t{1} << 50;
/// Addresses start above 32 bits, so that truncating one shows, and buffers are never neighbours.
constexpr VkDeviceAddress address_spacing = uint64_t{1} << 32;

bool has_address(const Buffer& buffer) {
  return (buffer.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
}

bool needs_dedicated(const Gpu& gpu, const Buffer& buffer) {
  return gpu.profile.requires_dedicated && !buffer.is_sparse();
}

bool check_usable(Gpu& gpu, const Buffer& buffer) {
  return gpu.require(buffer.is_sparse() || buffer.bindings.at(0).memory, "V1",
                     "{} is used before it is bound", buffer);
}

VkMemoryRequirements requirements_of(const Gpu& gpu, const Buffer& buffer) {
  const Profile& profile = gpu.profile;
  uint32_t types = 0;
  for (uint32_t type = 0; type < profile.memory.memoryTypeCount; ++type)
    if (!(type_flags(gpu, type) &
          (VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT)))
      types |= 1U << type;
  const uint64_t alignment = buffer.is_sparse() ? profile.sparse_page_size : profile.buffer_alignment;
  return {round_up(buffer.size, alignment), alignment,
          types & (buffer.is_sparse() ? profile.sparse_type_bits : profile.buffer_type_bits)};
}

bool check_flags(Gpu& gpu, VkBufferCreateFlags flags) {
  const bool binding = flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
  const bool residency = flags & VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT;
  return gpu.require(!binding || gpu.enabled.sparse_binding, "S1",
                     "a sparse buffer needs the sparseBinding feature") &&
         gpu.require(
             !residency || (binding && gpu.enabled.sparse_residency_buffer), "S1",
             "a partly backed buffer needs both sparse flags and the sparseResidencyBuffer feature") &&
         gpu.require(!(flags & VK_BUFFER_CREATE_PROTECTED_BIT), "V7",
                     "a protected buffer needs a feature of its own") &&
         gpu.require_enabled(!(flags & VK_BUFFER_CREATE_SPARSE_ALIASED_BIT), "sparseResidencyAliased");
}

bool check_size(Gpu& gpu, uint64_t size, bool sparse) {
  const Profile& profile = gpu.profile;
  if (!gpu.require(fits(0, size, profile.max_buffer_size), "S4",
                   "a buffer of {} bytes must be non-empty and within maxBufferSize ({})", size,
                   profile.max_buffer_size))
    return false;
  if (!sparse) return true;
  return gpu.require(fits(gpu.sparse_bytes, size, profile.sparse_address_space_size), "S4",
                     "reserving {} bytes beside {} passes sparseAddressSpaceSize ({})", size,
                     gpu.sparse_bytes, profile.sparse_address_space_size);
}

bool check_sharing(Gpu& gpu, const VkBufferCreateInfo& info) {
  if (info.sharingMode == VK_SHARING_MODE_EXCLUSIVE) return true;
  const std::set families(info.pQueueFamilyIndices, info.pQueueFamilyIndices + info.queueFamilyIndexCount);
  return gpu.require(families.size() > 1 && families.size() == info.queueFamilyIndexCount &&
                         *families.rbegin() < gpu.profile.queue_families.size(),
                     "usage", "a concurrent buffer must name two or more of the queue families, each once");
}

/// Takes the memory behind `slice` from it.
void release_memory(const Slice& slice, Stamp stamp) {
  slice.buffer->bindings.visit(slice.range, [&](Range range, const Binding& binding) {
    if (binding.memory && binding.memory->alive)
      binding.memory->owners.assign(range.shifted(binding.shift), {slice.buffer, binding.shift, stamp});
  });
}

Stamp host_event(Gpu& gpu) { return gpu.host.advance(Gpu::host_lane); }

VKAPI_ATTR VkResult VKAPI_CALL create_buffer(VkDevice device, const VkBufferCreateInfo* info,
                                             const VkAllocationCallbacks* callbacks, VkBuffer* out) {
  const Call gpu(device, "vkCreateBuffer");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  if (!check_flags(*gpu, info->flags) ||
      !check_size(*gpu, info->size, info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) ||
      !check_sharing(*gpu, *info) || !gpu->require(info->usage != 0, "usage", "a buffer needs some usage") ||
      !gpu->require_enabled(
          !(info->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) || gpu->enabled.buffer_device_address,
          "bufferDeviceAddress"))
    return refused;
  if (const VkResult fault = gpu->faults.next()) return fault;
  if (info->size > max_modelled_size) return VK_ERROR_OUT_OF_DEVICE_MEMORY;

  Buffer& buffer = gpu->buffers.create(callbacks);
  buffer.size = info->size;
  buffer.flags = info->flags;
  buffer.usage = info->usage;
  buffer.requirements = requirements_of(*gpu, buffer);
  if (buffer.is_sparse()) gpu->sparse_bytes += buffer.size;
  *out = handle_of(buffer);
  return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL destroy_buffer(VkDevice device, VkBuffer handle,
                                          const VkAllocationCallbacks* callbacks) {
  const Call gpu(device, "vkDestroyBuffer");
  Buffer* buffer = gpu->destroy(gpu->buffers, handle, callbacks);
  if (!buffer) return;
  gpu->require(gpu->is_idle(*buffer), "lifetime",
               "{} is destroyed before the host has seen the commands and binds that name it finish",
               *buffer);
  release_memory({buffer, {0, buffer->requirements.size}}, host_event(*gpu));
  buffer->bindings = {};
  if (buffer->is_sparse()) gpu->sparse_bytes -= buffer->size;
}

VKAPI_ATTR void VKAPI_CALL get_requirements(VkDevice device, VkBuffer handle, VkMemoryRequirements* out) {
  const Call gpu(device, "vkGetBufferMemoryRequirements");
  if (const Buffer* buffer = gpu->find(gpu->buffers, handle)) *out = buffer->requirements;
}

VKAPI_ATTR void VKAPI_CALL get_requirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                                             VkMemoryRequirements2* out) {
  constexpr auto dedicated = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS;
  const Call gpu(device, "vkGetBufferMemoryRequirements2");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2);
  gpu->check_struct(out, VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, {dedicated});
  const Buffer* buffer = gpu->find(gpu->buffers, info->buffer);
  if (!buffer) return;
  out->memoryRequirements = buffer->requirements;
  if (auto* next = find_next<VkMemoryDedicatedRequirements>(out, dedicated))
    next->prefersDedicatedAllocation = next->requiresDedicatedAllocation = needs_dedicated(*gpu, *buffer);
}

VKAPI_ATTR VkResult VKAPI_CALL bind_buffer_memory(VkDevice device, VkBuffer buffer_handle,
                                                  VkDeviceMemory memory_handle, VkDeviceSize offset) {
  const Call gpu(device, "vkBindBufferMemory");
  Buffer* buffer = gpu->find(gpu->buffers, buffer_handle);
  Memory* memory = gpu->find(gpu->memories, memory_handle);
  if (!buffer || !memory ||
      !gpu->require(!buffer->is_sparse(), "S7",
                    "sparse {} is bound only through a queue, never as one mappable range", *buffer) ||
      !gpu->require(!buffer->bindings.at(0).memory, "V1", "{} can be bound only once", *buffer) ||
      !gpu->require(offset % buffer->requirements.alignment == 0, "V1",
                    "{} needs an offset aligned to {}, not {}", *buffer, buffer->requirements.alignment,
                    offset) ||
      !gpu->require(memory->dedicated_to ? memory->dedicated_to == buffer : !needs_dedicated(*gpu, *buffer),
                    "V5", "{} is not dedicated to {}, as one of the two requires", *memory, *buffer) ||
      !check_backing(*gpu, *buffer, *memory, offset, buffer->requirements.size))
    return refused;
  if (const VkResult fault = gpu->faults.next()) return fault;
  rebind(*gpu, {{buffer, {0, buffer->requirements.size}}, memory, offset}, host_event(*gpu), gpu->host);
  return VK_SUCCESS;
}

VKAPI_ATTR VkDeviceAddress VKAPI_CALL get_address(VkDevice device, const VkBufferDeviceAddressInfo* info) {
  const Call gpu(device, "vkGetBufferDeviceAddress");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO);
  Buffer* buffer = gpu->find(gpu->buffers, info->buffer);
  if (!buffer || !gpu->require_enabled(gpu->enabled.buffer_device_address, "bufferDeviceAddress") ||
      !gpu->require(has_address(*buffer), "usage", "{} has no device address usage", *buffer) ||
      !check_usable(*gpu, *buffer))
    return 0;
  if (buffer->address == 0) {
    const Buffer* last = gpu->addresses.empty() ? nullptr : gpu->addresses.rbegin()->second;
    buffer->address = round_up(last ? last->address + last->size : 0, address_spacing) + address_spacing;
    gpu->addresses.emplace(buffer->address, buffer);
  }
  return buffer->address;
}

}  // namespace

bool check_backing(Gpu& gpu, const Buffer& buffer, const Memory& memory, uint64_t offset, uint64_t size) {
  return gpu.require(!(type_flags(gpu, memory.type) & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT), "V8",
                     "lazily allocated {} cannot back {}", memory, buffer) &&
         gpu.require((buffer.requirements.memoryTypeBits >> memory.type) & 1U, "V1",
                     "memory type {} is not among those that {} requires", memory.type, buffer) &&
         gpu.require(fits(offset, size, memory.size), "V1", "{} needs {} bytes at {} of {}, which has {}",
                     buffer, size, offset, memory, memory.size) &&
         gpu.require(!has_address(buffer) || memory.device_address, "V4",
                     "{} must be allocated with the device address flag to back {}", memory, buffer);
}

void rebind(Gpu& gpu, const Bind& bind, Stamp stamp, const Clock& clock) {
  const auto& [buffer, range] = bind.slice;
  const uint64_t shift = bind.memory_offset - range.begin;
  release_memory(bind.slice, stamp);
  buffer->bindings.assign(range, {bind.memory, shift, stamp});
  if (!bind.memory || !bind.memory->alive) return;

  bind.memory->owners.visit(range.shifted(shift), [&](Range part, const Owner& owner) {
    if (!owner.buffer || (owner.buffer == bind.slice.buffer && owner.shift == shift)) return;
    gpu.require(owner.released && clock.covers(*owner.released), "O9",
                "{} at {} is bound to {} at {} while it may still be bound to {} at {}", *bind.memory,
                part.begin, *bind.slice.buffer, part.begin - shift, *owner.buffer, part.begin - owner.shift);
  });
  bind.memory->owners.assign(range.shifted(shift), {buffer, shift});
}

std::optional<Slice> find_slice(Gpu& gpu, Target target, uint64_t size) {
  Buffer* buffer = nullptr;
  if (target.buffer) {
    buffer = gpu.find(gpu.buffers, target.buffer);
  } else if (const auto next = gpu.addresses.upper_bound(target.offset);
             next != gpu.addresses.begin() && std::prev(next)->second->alive) {
    buffer = std::prev(next)->second;
    target.offset -= buffer->address;
  } else {
    gpu.report("handle", "address {} is in no live buffer", {target.offset});
  }
  if (!buffer || !check_usable(gpu, *buffer) ||
      !gpu.require(fits(target.offset, size, buffer->size), "bounds",
                   "a range of {} bytes at {} must be non-empty and inside {}, which has {}", size,
                   target.offset, *buffer, buffer->size))
    return std::nullopt;
  return Slice{buffer, {target.offset, target.offset + size}};
}

std::vector<EntryPoint> buffer_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkCreateBuffer, create_buffer)},
      {PAVE_FAKE_ENTRY(vkDestroyBuffer, destroy_buffer)},
      {PAVE_FAKE_ENTRY(vkGetBufferMemoryRequirements, get_requirements)},
      {PAVE_FAKE_ENTRY(vkGetBufferMemoryRequirements2, get_requirements2), VK_API_VERSION_1_1},
      {PAVE_FAKE_ENTRY(vkBindBufferMemory, bind_buffer_memory)},
      {PAVE_FAKE_ENTRY(vkGetBufferDeviceAddress, get_address), VK_API_VERSION_1_2,
       &Features::buffer_device_address},
  };
}

}  // namespace pave::fake
