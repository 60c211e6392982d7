#include "fake/buffers.h"

#include "fake/entry_points.h"
#include "fake/resources.h"

namespace pave::fake {
namespace {

/// Keeps rounded sizes and addresses from overflowing, on profiles that have no limit.
constexpr uint64_t max_modelled_size = uint64_t{1} << 50;
/// Addresses start above 32 bits, so that truncating one shows, and buffers are never neighbours.
constexpr VkDeviceAddress address_spacing = uint64_t{1} << 32;

VkMemoryRequirements requirements_of(const Gpu& gpu, const Buffer& buffer) {
  const Profile& profile = gpu.profile;
  const uint64_t alignment = buffer.is_sparse ? profile.sparse_page_size : profile.buffer_alignment;
  return {
      round_up(buffer.size, alignment), alignment,
      usable_types(gpu, false) & (buffer.is_sparse ? profile.sparse_type_bits : profile.buffer_type_bits)};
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

/// The buffer that this would create. Empty, and a breach, if it is invalid.
std::optional<Buffer> describe(Gpu& gpu, const VkBufferCreateInfo& info) {
  constexpr auto external_type = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO;
  gpu.check_struct(&info, VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, {external_type});
  const auto* external = find_next<VkExternalMemoryBufferCreateInfo>(&info, external_type);
  if (!gpu.require_enabled(!external || gpu.api_version >= VK_API_VERSION_1_1, "Vulkan 1.1") ||
      !check_flags(gpu, info.flags) ||
      !check_size(gpu, info.size, info.flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) ||
      !check_sharing(gpu, info.sharingMode, info.queueFamilyIndexCount, info.pQueueFamilyIndices) ||
      // Vulkan refuses this only when a structure is created in it, which is not modelled.
      !gpu.require(!(info.usage & VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR) ||
                       !(info.flags & VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT),
                   "usage", "acceleration structures cannot lie in a buffer with sparse residency") ||
      !gpu.require(info.usage != 0, "usage", "a buffer needs some usage") ||
      !gpu.require_enabled(
          !(info.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) || gpu.enabled.buffer_device_address,
          "bufferDeviceAddress"))
    return std::nullopt;

  Buffer buffer;
  buffer.size = info.size;
  buffer.usage = info.usage;
  buffer.is_sparse = info.flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
  buffer.is_partly_backed = info.flags & VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT;
  buffer.has_address = info.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  buffer.external_types = external ? external->handleTypes : 0;
  buffer.requirements = requirements_of(gpu, buffer);
  return buffer;
}

VKAPI_ATTR VkResult VKAPI_CALL create_buffer(VkDevice device, const VkBufferCreateInfo* info,
                                             const VkAllocationCallbacks* callbacks, VkBuffer* out) {
  const Call gpu(device, "vkCreateBuffer");
  std::optional<Buffer> buffer = describe(*gpu, *info);
  if (!buffer) return refused;
  if (const VkResult fault = gpu->fault()) return fault;
  if (info->size > max_modelled_size) return VK_ERROR_OUT_OF_DEVICE_MEMORY;

  if (buffer->is_sparse) gpu->sparse_bytes += buffer->size;
  *out = handle_of(gpu->buffers.create(callbacks, std::move(*buffer)));
  return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL destroy_buffer(VkDevice device, VkBuffer handle,
                                          const VkAllocationCallbacks* callbacks) {
  const Call gpu(device, "vkDestroyBuffer");
  Buffer* buffer = gpu->destroy(gpu->buffers, handle, callbacks);
  if (!buffer) return;
  release_resource(*gpu, *buffer);
  if (buffer->is_sparse) gpu->sparse_bytes -= buffer->size;
}

VKAPI_ATTR void VKAPI_CALL get_requirements(VkDevice device, VkBuffer handle, VkMemoryRequirements* out) {
  const Call gpu(device, "vkGetBufferMemoryRequirements");
  if (const Buffer* buffer = gpu->find(gpu->buffers, handle)) *out = buffer->requirements;
}

VKAPI_ATTR void VKAPI_CALL get_requirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                                             VkMemoryRequirements2* out) {
  const Call gpu(device, "vkGetBufferMemoryRequirements2");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2);
  write_requirements(*gpu, gpu->find(gpu->buffers, info->buffer), out);
}

VKAPI_ATTR VkResult VKAPI_CALL bind_buffer_memory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                                                  VkDeviceSize offset) {
  const Call gpu(device, "vkBindBufferMemory");
  return bind_memory(*gpu, gpu->find(gpu->buffers, buffer), memory, offset);
}

VKAPI_ATTR void VKAPI_CALL predict_requirements(VkDevice device, const VkDeviceBufferMemoryRequirements* info,
                                                VkMemoryRequirements2* out) {
  const Call gpu(device, "vkGetDeviceBufferMemoryRequirements");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_DEVICE_BUFFER_MEMORY_REQUIREMENTS);
  const std::optional<Buffer> buffer = describe(*gpu, *info->pCreateInfo);
  write_requirements(*gpu, buffer ? &*buffer : nullptr, out);
}

VKAPI_ATTR VkResult VKAPI_CALL bind_buffer_memory2(VkDevice device, uint32_t count,
                                                   const VkBindBufferMemoryInfo* infos) {
  const Call gpu(device, "vkBindBufferMemory2");
  if (!gpu->require(count == 1, "unmodelled", "only one bind to a call is modelled")) return refused;
  gpu->check_struct(infos, VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO,
                    {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_DEVICE_GROUP_INFO});
  return bind_memory(*gpu, gpu->find(gpu->buffers, infos->buffer), infos->memory, infos->memoryOffset);
}

VKAPI_ATTR VkDeviceAddress VKAPI_CALL get_address(VkDevice device, const VkBufferDeviceAddressInfo* info) {
  const Call gpu(device, "vkGetBufferDeviceAddress");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO);
  Buffer* buffer = gpu->find(gpu->buffers, info->buffer);
  if (!buffer || !gpu->require_enabled(gpu->enabled.buffer_device_address, "bufferDeviceAddress") ||
      !gpu->require(buffer->has_address, "usage", "{} has no device address usage", *buffer) ||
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
      {PAVE_FAKE_ENTRY(vkGetBufferMemoryRequirements2, get_requirements2), VK_API_VERSION_1_1,
       &Features::dedicated_allocation},
      {PAVE_FAKE_ENTRY(vkBindBufferMemory, bind_buffer_memory)},
      {PAVE_FAKE_ENTRY(vkGetDeviceBufferMemoryRequirements, predict_requirements), VK_API_VERSION_1_3,
       &Features::maintenance4},
      {PAVE_FAKE_ENTRY(vkBindBufferMemory2, bind_buffer_memory2), VK_API_VERSION_1_1,
       &Features::bind_memory2},
      {PAVE_FAKE_ENTRY(vkGetBufferDeviceAddress, get_address), VK_API_VERSION_1_2,
       &Features::buffer_device_address},
  };
}

}  // namespace pave::fake
