// Buffers, images, raw memory and pools: the translation of their descs, and the driver calls around an
// allocation.

#include <pave/vulkan.h>

#include <bit>

#include "memory/placing.h"
#include "vulkan/creation.h"
#include "vulkan/moving.h"

namespace pave::vk {
namespace {

using core::Request;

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

/// A key for all that decides which pool serves a usual desc, or 0 for a desc that is not usual.
PAVE_ALWAYS_INLINE uint64_t route_of(const Needs& needs, const MemoryDesc& desc) {
  const auto unusual = needs.required | desc.required | desc.preferred | ~desc.type_bits |
                       reinterpret_cast<uintptr_t>(desc.pool) | reinterpret_cast<uintptr_t>(desc.external) |
                       static_cast<uint32_t>(needs.dedication) |
                       (std::bit_cast<uint32_t>(desc.priority) ^ std::bit_cast<uint32_t>(0.5F));
  if (unusual != 0 || desc.dedicated || desc.intent >= Intent::transient) [[unlikely]]
    return 0;
  const bool is_shared = needs.shared_usage != 0;
  return core::route_key(is_shared ? needs.shared_usage : needs.type_bits, is_shared, desc.intent,
                         needs.demand.tiling);
}

Request request_for(const core::Context& context, const Needs& needs, const MemoryDesc& desc) {
  const auto& [size, needed_size, alignment, tiling, object, category] = needs.demand;
  Request request{
      .requirements = {needed_size, std::max(alignment, desc.min_alignment),
                       needs.type_bits & desc.type_bits},
      .size = size,
      .placement = placement_of(desc),
      .tiling = tiling,
      .dedication = desc.dedicated || desc.external ? Request::Dedication::required : needs.dedication,
      .object = object,
      .category = desc.category};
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
  const uint64_t imported_size = desc.external ? desc.external->size : 0;
  Request request = request_for(context, needs, desc);
  request.particulars = {desc.external, imported_size};
  const bool is_too_large =
      needs.dedication == Request::Dedication::required && imported_size > needs.demand.needed_size;
  Result<core::Lease> lease =
      is_too_large
          ? Error(ErrorCode::invalid_argument,
                  "the driver requires dedicated memory of exactly {size}, so the external size cannot be "
                  "{size}",
                  needs.demand.needed_size, imported_size)
          : context.pools.allocate(request, desc.pool ? desc.pool->get() : nullptr, route_of(needs, desc));
  if (!lease && request.object.handle != 0) context.backend.destroy(request.object);
  return lease;
}

PAVE_ALWAYS_INLINE core::Demand for_moves(const core::Context& context, const Needs& needs,
                                          core::Demand demand) {
  if (needs.shared_usage == 0) return demand;
  const uint64_t least = device_of(context).exclusive_use(needs.shared_usage).descriptor_alignment;
  demand.alignment = std::max(demand.alignment, least);
  return demand;
}

/// Returns `make(lease)`. The object is destroyed if there is no lease for it.
template <class Make>
PAVE_ALWAYS_INLINE auto place(core::Context& context, const Needs& needs, const MemoryDesc& desc,
                              std::span<const std::byte> recipe, Make make) -> decltype(make(core::Lease())) {
  core::Demand demand = needs.demand;
  demand.alignment = std::max(demand.alignment, desc.min_alignment);
  demand.category = desc.category;
  return core::lease_for(
      context, route_of(needs, desc), demand, [&] { return place_slowly(context, Needs(needs), desc); },
      [&](core::Lease lease) -> decltype(make(lease)) {
        PAVE_TRY(core::label(context, lease, desc, nullptr, desc.external != nullptr));
        if (desc.movable) [[unlikely]]
          PAVE_TRY(core::keep_movable(lease, for_moves(context, needs, demand), recipe));
        return make(lease);
      });
}

bool is_plain(const VkBufferCreateInfo& info) {
  return !info.pNext && info.flags == 0 && info.sharingMode == VK_SHARING_MODE_EXCLUSIVE;
}

PAVE_ALWAYS_INLINE Result<Buffer> create_shared(core::Context& context, const VkBufferCreateInfo& info,
                                                const MemoryDesc& desc) {
  const Needs needs{.demand = {info.size, info.size, 16}, .shared_usage = info.usage};
  return place(context, needs, desc, {}, [&](const core::Lease& lease) {
    const core::Buffer& block = lease.block->buffer;
    return Result<Buffer>(std::in_place, lease, core::from_handle<VkBuffer>(block.handle),
                          block.address != 0 ? block.address + lease.offset : 0, info.usage | copy_usage,
                          desc.intent);
  });
}

VkDeviceMemory memory_of(const core::Lease& lease) {
  return core::from_handle<VkDeviceMemory>(lease.block->block.memory.handle);
}

PAVE_NEVER_INLINE Result<Buffer> create_own(core::Context& context, const VkBufferCreateInfo& info,
                                            uint64_t usage, const MemoryDesc& desc,
                                            std::span<const std::byte> recipe) {
  const Device& device = device_of(context);
  const Result<Needs> needs = create_unbound(context, info);
  PAVE_TRY(needs);
  const auto handle = core::from_handle<VkBuffer>(needs->demand.object.handle);
  return place(context, *needs, desc, recipe, [&](const core::Lease& lease) -> Result<Buffer> {
    const VkResult bound =
        device.vk.vkBindBufferMemory(device.handle, handle, memory_of(lease), lease.offset);
    if (bound != VK_SUCCESS) return core::abandon(lease, driver_error("vkBindBufferMemory", bound));
    return Result<Buffer>(std::in_place, lease, handle, device.address_of(handle, usage),
                          static_cast<VkBufferUsageFlags>(has_usage2(info) ? usage : usage | copy_usage),
                          desc.pool ? desc.pool->get()->spec().placement.intent : desc.intent);
  });
}

PAVE_NEVER_INLINE Result<Buffer> create_movable(core::Context& context, const VkBufferCreateInfo& info,
                                                const MemoryDesc& desc) {
  const Result<Recipe<VkBufferCreateInfo>> recipe = recipe_of(info);
  PAVE_TRY(recipe);
  return create_own(context, info, usage_of(info), desc, core::bytes_of(*recipe));
}

Result<Image> create_own(core::Context& context, const VkImageCreateInfo& info, const MemoryDesc& desc,
                         std::span<const std::byte> recipe) {
  const Device& device = device_of(context);
  const Result<Needs> needs = create_unbound(context, info);
  PAVE_TRY(needs);
  const auto handle = core::from_handle<VkImage>(needs->demand.object.handle);
  return place(context, *needs, desc, recipe, [&](const core::Lease& lease) -> Result<Image> {
    const VkResult bound = device.vk.vkBindImageMemory(device.handle, handle, memory_of(lease), lease.offset);
    if (bound != VK_SUCCESS) return core::abandon(lease, driver_error("vkBindImageMemory", bound));
    return Image(lease, info);
  });
}

}  // namespace

Result<Buffer> Allocator::create_buffer(const VkBufferCreateInfo& info, const MemoryDesc& desc) {
  PAVE_TRY(check_desc(context(), desc));
  if (desc.shared && is_plain(info) && info.size <= core::Pools::largest_shared) {
    PAVE_TRY(check_buffer(*context(), info, info.usage, desc));
    return create_shared(*context(), info, desc);
  }
  const uint64_t usage = usage_of(info);
  PAVE_TRY(check_buffer(*context(), info, usage, desc));
  if (!desc.movable) [[likely]]
    return create_own(*context(), info, usage, desc, {});
  return create_movable(*context(), info, desc);
}

Result<Image> Allocator::create_image(const VkImageCreateInfo& info, const MemoryDesc& desc) {
  PAVE_TRY(check_desc(context(), desc));
  PAVE_TRY(check_image(device_of(*context()), info, desc));
  if (!desc.movable) return create_own(*context(), info, desc, {});
  const Result<Recipe<VkImageCreateInfo>> recipe = recipe_of(info);
  PAVE_TRY(recipe);
  VkImageCreateInfo copyable = info;
  copyable.usage = recipe->info.usage;
  return create_own(*context(), copyable, desc, core::bytes_of(*recipe));
}

Result<Memory> Allocator::allocate(const VkMemoryRequirements& needs, const MemoryDesc& desc,
                                   Contents contents) {
  PAVE_TRY(check_desc(context(), desc));
  PAVE_TRY(core::check_raw_desc(needs.size, needs.alignment, desc));
  const Request::Tiling tiling = contents == Contents::anything         ? Request::Tiling::unknown
                                 : contents == Contents::optimal_images ? Request::Tiling::optimal
                                                                        : Request::Tiling::linear;
  return place(*context(), {{needs.size, needs.size, needs.alignment, tiling}, needs.memoryTypeBits}, desc,
               {}, [](const core::Lease& lease) { return Result<Memory>(std::in_place, lease); });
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
