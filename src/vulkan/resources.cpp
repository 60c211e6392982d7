// Buffers, images, raw memory and pools: the translation of their descs, and the driver calls around an
// allocation.

#include <pave/vulkan.h>

#include <bit>

#include "memory/placing.h"
#include "vulkan/backend.h"

namespace pave::vk {
namespace {

using core::ObjectKind;
using core::Request;
using core::to_handle;

/// `VkBufferUsageFlags2CreateInfo`, which older headers lack. It takes the place of a buffer's `usage`.
struct Usage2 {
  static constexpr int32_t type = 1000470006;
  VkBaseInStructure header;
  uint64_t usage;
};

bool is_external(const MemoryDesc& desc) { return desc.external.export_types != 0 || desc.external.next; }

PAVE_ALWAYS_INLINE Result<> check_desc(const core::Context* context, const MemoryDesc& desc) {
  PAVE_TRY(core::check_memory_desc(context, desc));
  if (desc.priority >= 0 && desc.priority <= 1) [[likely]]
    return {};
  return Error(ErrorCode::invalid_argument, "a priority is from 0 to 1");
}

core::Placement placement_of(const MemoryDesc& desc) {
  return {.intent = desc.intent,
          .no_spill = desc.no_spill,
          .within_budget = desc.within_budget,
          .maps = ((desc.required | desc.preferred) & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0,
          .required = desc.required,
          .preferred = desc.preferred,
          .priority = desc.priority};
}

/// What a resource needs of its memory.
struct Needs {
  core::Demand demand;
  uint32_t type_bits = UINT32_MAX;
  Request::Dedication dedication = Request::Dedication::none;
  VkMemoryPropertyFlags required = 0;
  /// Not 0 for a shared buffer.
  VkBufferUsageFlags shared_usage = 0;
};

/// A key for all that decides which pool serves a usual desc, or 0 for a desc that is not usual.
PAVE_ALWAYS_INLINE uint64_t route_of(const Needs& needs, const MemoryDesc& desc) {
  const auto unusual = needs.required | desc.required | desc.preferred | desc.external.export_types |
                       ~desc.type_bits | reinterpret_cast<uintptr_t>(desc.pool) |
                       reinterpret_cast<uintptr_t>(desc.external.next) |
                       static_cast<uint32_t>(needs.dedication) |
                       (std::bit_cast<uint32_t>(desc.priority) ^ std::bit_cast<uint32_t>(0.5F));
  if (unusual != 0 || desc.dedicated || desc.intent >= Intent::transient) [[unlikely]]
    return 0;
  const bool is_shared = needs.shared_usage != 0;
  return core::route_key(is_shared ? needs.shared_usage : needs.type_bits, is_shared, desc.intent,
                         needs.demand.tiling);
}

Request request_for(const core::Context& context, const Needs& needs, const MemoryDesc& desc) {
  const auto& [size, needed_size, alignment, tiling, object] = needs.demand;
  Request request{
      .requirements = {needed_size, std::max(alignment, desc.min_alignment),
                       needs.type_bits & desc.type_bits},
      .size = size,
      .placement = placement_of(desc),
      .tiling = tiling,
      .dedication = desc.dedicated || is_external(desc) ? Request::Dedication::required : needs.dedication,
      .object = object};
  request.placement.required |= needs.required;
  if (needs.shared_usage != 0) {
    const core::BufferUse& use = request.shared.emplace(device_of(context).exclusive_use(needs.shared_usage));
    request.requirements.alignment = std::max(request.requirements.alignment, use.descriptor_alignment);
  }
  return request;
}

/// The object is destroyed if this fails.
PAVE_NEVER_INLINE Result<core::Lease> place_slowly(core::Context& context, const Needs& needs,
                                                   const MemoryDesc& desc) {
  const External& external = desc.external;
  Request request = request_for(context, needs, desc);
  if (is_external(desc)) request.particulars = {&external, external.size};
  const bool is_too_large =
      needs.dedication == Request::Dedication::required && external.size > needs.demand.needed_size;
  Result<core::Lease> lease =
      is_too_large
          ? Error(ErrorCode::invalid_argument,
                  "the driver requires dedicated memory of exactly {size}, so the external size cannot be "
                  "{size}",
                  needs.demand.needed_size, external.size)
          : context.pools.allocate(request, desc.pool ? desc.pool->get() : nullptr, route_of(needs, desc));
  if (!lease && request.object.handle != 0) context.backend.destroy(request.object);
  return lease;
}

/// Returns `make(lease)`. The object is destroyed if there is no lease for it.
template <class Make>
PAVE_ALWAYS_INLINE auto place(core::Context& context, const Needs& needs, const MemoryDesc& desc, Make make)
    -> decltype(make(core::Lease())) {
  core::Demand demand = needs.demand;
  demand.alignment = std::max(demand.alignment, desc.min_alignment);
  return core::lease_for(
      context, route_of(needs, desc), demand, [&] { return place_slowly(context, Needs(needs), desc); },
      [&](core::Lease lease) -> decltype(make(lease)) {
        PAVE_TRY(core::label(lease, desc));
        return make(lease);
      });
}

template <class Declaration>
PAVE_ALWAYS_INLINE Result<> check_declared(const void* chain_head, VkStructureType type,
                                           const MemoryDesc& desc) {
  if (!is_external(desc)) [[likely]]
    return {};
  const auto* declared = find_in_chain<Declaration>(chain_head, type);
  const VkExternalMemoryHandleTypeFlags types = declared ? declared->handleTypes : 0;
  if (types != 0 && (types & desc.external.export_types) == desc.external.export_types) return {};
  return Error(
      ErrorCode::invalid_argument,
      "external memory needs its handle types ({x}) in the create info's pNext too, which declares {x}",
      desc.external.export_types, types);
}

/// Queries through Vulkan 1.1 where that is there, to learn whether the driver wants dedicated memory.
template <class Info, class Native, class Query, class Query2>
PAVE_ALWAYS_INLINE Needs needs_of(const Device& device, const Info& info, Native object, ObjectKind kind,
                                  Query query, Query2 query2) {
  VkMemoryDedicatedRequirements dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
  VkMemoryRequirements2 reply{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
  if (device.features.api_version >= VK_API_VERSION_1_1) {
    query2(device.handle, &info, &reply);
  } else {
    query(device.handle, object, &reply.memoryRequirements);
  }
  const auto [size, alignment, type_bits] = reply.memoryRequirements;
  return {.demand = {size, size, alignment, Request::Tiling::linear, {to_handle(object), kind}},
          .type_bits = type_bits,
          .dedication = dedicated.requiresDedicatedAllocation  ? Request::Dedication::required
                        : dedicated.prefersDedicatedAllocation ? Request::Dedication::preferred
                                                               : Request::Dedication::none};
}

PAVE_ALWAYS_INLINE Result<> check_buffer(const core::Context& context, const VkBufferCreateInfo& info,
                                         uint64_t usage, const MemoryDesc& desc) {
  PAVE_TRY(core::check_buffer_desc(context, info.size, desc, is_external(desc)));
  if (info.flags & (VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT |
                    VK_BUFFER_CREATE_SPARSE_ALIASED_BIT)) {
    return Error(ErrorCode::invalid_argument,
                 "create_buffer cannot bind a sparse buffer: use create_sparse_buffer, or allocate");
  }
  PAVE_TRY(device_of(context).check_usage(usage));
  return check_declared<VkExternalMemoryBufferCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, desc);
}

Result<> check_image(const Device& device, const VkImageCreateInfo& info, const MemoryDesc& desc) {
  const auto [width, height, depth] = info.extent;
  const uint32_t longest = std::max({width, height, depth});
  if (std::min({width, height, depth, info.mipLevels, info.arrayLayers}) == 0 || info.usage == 0) {
    return Error(ErrorCode::invalid_argument,
                 "an image of {} x {} x {} with {} mip(s), {} layer(s) and usage {x}: none may be 0", width,
                 height, depth, info.mipLevels, info.arrayLayers, info.usage);
  }
  if (info.mipLevels > static_cast<uint32_t>(std::bit_width(longest))) {
    return Error(ErrorCode::invalid_argument, "an image whose longest side is {} cannot have {} mips",
                 longest, info.mipLevels);
  }
  const bool is_volume = info.imageType == VK_IMAGE_TYPE_3D;
  if ((info.imageType == VK_IMAGE_TYPE_1D && height > 1) || (is_volume ? info.arrayLayers : depth) > 1) {
    return Error(ErrorCode::invalid_argument, "a {}D image cannot be {} x {} x {} with {} layer(s)",
                 info.imageType + 1, width, height, depth, info.arrayLayers);
  }
  // An external format comes through `pNext`.
  if (!core::is_power_of_two(info.samples) || (info.format == VK_FORMAT_UNDEFINED && !info.pNext)) {
    return Error(ErrorCode::invalid_argument, "an image needs a format and one sample count, not {} and {}",
                 static_cast<uint32_t>(info.format), static_cast<uint32_t>(info.samples));
  }
  const VkPhysicalDeviceLimits& limits = device.limits;
  const uint32_t side = info.imageType == VK_IMAGE_TYPE_1D                 ? limits.maxImageDimension1D
                        : info.imageType == VK_IMAGE_TYPE_3D               ? limits.maxImageDimension3D
                        : info.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT ? limits.maxImageDimensionCube
                                                                           : limits.maxImageDimension2D;
  if (longest > side || info.arrayLayers > limits.maxImageArrayLayers) {
    return Error(ErrorCode::limit_exceeded,
                 "an image with a side of {} and {} layer(s) is past the device's limits, {} and {}", longest,
                 info.arrayLayers, side, limits.maxImageArrayLayers);
  }
  if (info.flags & (VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT |
                    VK_IMAGE_CREATE_SPARSE_ALIASED_BIT | VK_IMAGE_CREATE_DISJOINT_BIT)) {
    return Error(ErrorCode::invalid_argument,
                 "create_image cannot bind a sparse or disjoint image: use allocate, and bind it yourself");
  }
  if (desc.shared) return Error(ErrorCode::invalid_argument, "only a buffer can be shared");
  if (core::is_for_host(desc.intent) && info.tiling == VK_IMAGE_TILING_OPTIMAL) {
    return Error(ErrorCode::invalid_argument,
                 "the host cannot interpret an optimal image, so its intent cannot be {text}: use upload or "
                 "readback on a device image",
                 to_string(desc.intent));
  }
  return check_declared<VkExternalMemoryImageCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, desc);
}

Result<Buffer> create_shared(core::Context& context, const VkBufferCreateInfo& info, const MemoryDesc& desc) {
  const Needs needs{.demand = {info.size, info.size, 16}, .shared_usage = info.usage};
  return place(context, needs, desc, [&](const core::Lease& lease) -> Result<Buffer> {
    const core::Buffer& block = lease.block->buffer;
    return Buffer(lease, core::from_handle<VkBuffer>(block.handle),
                  block.address != 0 ? block.address + lease.offset : 0, info.usage | copy_usage,
                  desc.intent);
  });
}

VkDeviceMemory memory_of(const core::Lease& lease) {
  return core::from_handle<VkDeviceMemory>(lease.block->block.memory.handle);
}

}  // namespace

Result<Buffer> Allocator::create_buffer(const VkBufferCreateInfo& info, const MemoryDesc& desc) {
  PAVE_TRY(check_desc(context(), desc));
  const auto* usage2 = find_in_chain<Usage2>(info.pNext, Usage2::type);
  const uint64_t usage = usage2 ? usage2->usage : info.usage;
  PAVE_TRY(check_buffer(*context(), info, usage, desc));
  const bool is_plain = !info.pNext && info.flags == 0 && info.sharingMode == VK_SHARING_MODE_EXCLUSIVE;
  if (desc.shared && is_plain && info.size <= core::Pools::largest_shared)
    return create_shared(*context(), info, desc);

  const Backend& backend = backend_of(*context());
  const Device& device = backend.device();
  VkBufferCreateInfo copyable = info;
  copyable.usage |= copy_usage;
  VkBuffer handle = VK_NULL_HANDLE;
  PAVE_TRY(check("vkCreateBuffer",
                 device.vk.vkCreateBuffer(device.handle, &copyable, backend.callbacks(), &handle)));

  const VkBufferMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                              handle};
  Needs needs = needs_of(device, query, handle, ObjectKind::buffer, device.vk.vkGetBufferMemoryRequirements,
                         device.vk.vkGetBufferMemoryRequirements2);
  needs.demand.size = info.size;
  if (info.flags & VK_BUFFER_CREATE_PROTECTED_BIT) needs.required = VK_MEMORY_PROPERTY_PROTECTED_BIT;
  return place(*context(), needs, desc, [&](const core::Lease& lease) -> Result<Buffer> {
    const VkResult bound =
        device.vk.vkBindBufferMemory(device.handle, handle, memory_of(lease), lease.offset);
    if (bound != VK_SUCCESS) return core::abandon(lease, driver_error("vkBindBufferMemory", bound));
    return Buffer(lease, handle, device.address_of(handle, usage),
                  usage2 ? static_cast<VkBufferUsageFlags>(usage) : copyable.usage,
                  desc.pool ? desc.pool->get()->spec().placement.intent : desc.intent);
  });
}

Result<Image> Allocator::create_image(const VkImageCreateInfo& info, const MemoryDesc& desc) {
  PAVE_TRY(check_desc(context(), desc));
  const Backend& backend = backend_of(*context());
  const Device& device = backend.device();
  PAVE_TRY(check_image(device, info, desc));
  VkImage handle = VK_NULL_HANDLE;
  PAVE_TRY(
      check("vkCreateImage", device.vk.vkCreateImage(device.handle, &info, backend.callbacks(), &handle)));

  const VkImageMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                             handle};
  Needs needs = needs_of(device, query, handle, ObjectKind::image, device.vk.vkGetImageMemoryRequirements,
                         device.vk.vkGetImageMemoryRequirements2);
  needs.demand.tiling = info.tiling == VK_IMAGE_TILING_OPTIMAL  ? Request::Tiling::optimal
                        : info.tiling == VK_IMAGE_TILING_LINEAR ? Request::Tiling::linear
                                                                : Request::Tiling::unknown;
  if (info.flags & VK_IMAGE_CREATE_PROTECTED_BIT) needs.required = VK_MEMORY_PROPERTY_PROTECTED_BIT;
  return place(*context(), needs, desc, [&](const core::Lease& lease) -> Result<Image> {
    const VkResult bound = device.vk.vkBindImageMemory(device.handle, handle, memory_of(lease), lease.offset);
    if (bound != VK_SUCCESS) return core::abandon(lease, driver_error("vkBindImageMemory", bound));
    return Image(lease, info);
  });
}

Result<Memory> Allocator::allocate(const VkMemoryRequirements& needs, const MemoryDesc& desc,
                                   Contents contents) {
  PAVE_TRY(check_desc(context(), desc));
  PAVE_TRY(core::check_raw_desc(needs.size, needs.alignment, desc));
  const Request::Tiling tiling = contents == Contents::anything         ? Request::Tiling::unknown
                                 : contents == Contents::optimal_images ? Request::Tiling::optimal
                                                                        : Request::Tiling::linear;
  return place(*context(), {{needs.size, needs.size, needs.alignment, tiling}, needs.memoryTypeBits}, desc,
               [](const core::Lease& lease) -> Result<Memory> { return Memory(lease); });
}

Result<TypeChoice> Allocator::memory_type_for(const MemoryDesc& desc) const {
  PAVE_TRY(check_desc(context(), desc));
  return context()->heaps.types.choose(desc.type_bits, placement_of(desc));
}

Result<Pool> Allocator::create_pool(const PoolDesc& desc) {
  MemoryDesc memory{.intent = desc.intent, .within_budget = desc.within_budget, .priority = desc.priority};
  PAVE_TRY(check_desc(context(), memory));
  if (desc.memory_type) {
    const core::DeviceTraits& device = context()->device;
    if (*desc.memory_type >= device.type_count) {
      return Error(ErrorCode::invalid_argument, "there is no memory type {}: the device has {}",
                   *desc.memory_type, device.type_count);
    }
    // Naming a type is asking for its flags.
    memory.type_bits = 1u << *desc.memory_type;
    memory.required = device.types[*desc.memory_type].native_flags;
  }
  const Result<TypeChoice> choice = memory_type_for(memory);
  PAVE_TRY(choice);
  return core::create_pool(*context(), desc, choice->type, placement_of(memory));
}

}  // namespace pave::vk
