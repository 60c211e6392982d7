// Buffers and images. Unlike Pave's own, they are created exactly as given, and their owner may destroy them.

#include "memory/lease.h"
#include "vma/placing.h"
#include "vulkan/creation.h"

namespace pave::vma {
namespace {

// What differs between the two, so that the rest is written once.

struct Buffers {
  using Info = VkBufferCreateInfo;
  using Native = VkBuffer;
  static constexpr auto kind = core::ObjectKind::buffer;
  static constexpr auto create = &Functions::create_buffer;
  static constexpr auto destroy = &Functions::destroy_buffer;
  static constexpr auto needs = &Functions::buffer_needs;
  static constexpr auto bind = &Functions::bind_buffer;
  static auto needs2(const Functions& vk) {
    return reinterpret_cast<PFN_vkGetBufferMemoryRequirements2>(vk.buffer_needs2);
  }
  static auto info_needs(const Functions& vk) {
    return reinterpret_cast<PFN_vkGetDeviceBufferMemoryRequirements>(vk.buffer_info_needs);
  }
  static auto bind2(const Functions& vk) {
    return reinterpret_cast<PFN_vkBindBufferMemory2>(vk.bind_buffer2);
  }
  static constexpr VkBufferMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2};
  static constexpr VkDeviceBufferMemoryRequirements info_query{
      VK_STRUCTURE_TYPE_DEVICE_BUFFER_MEMORY_REQUIREMENTS};
  static constexpr VkBindBufferMemoryInfo binding{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO};

  static uint64_t usage(const Info& info) { return vk::usage_of(info); }
  static Record::Holds holds(const Info* /*info*/) { return Record::Holds::buffer; }
  static VkResult check(const Runtime& runtime, const Info& info) {
    if (info.size == 0) return VK_ERROR_INITIALIZATION_FAILED;
    if (usage(info) & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT && !runtime.setup.has_device_addresses)
      return runtime.refuse(Misuse::no_device_address);
    return VK_SUCCESS;
  }
};

struct Images {
  using Info = VkImageCreateInfo;
  using Native = VkImage;
  static constexpr auto kind = core::ObjectKind::image;
  static constexpr auto create = &Functions::create_image;
  static constexpr auto destroy = &Functions::destroy_image;
  static constexpr auto needs = &Functions::image_needs;
  static constexpr auto bind = &Functions::bind_image;
  static auto needs2(const Functions& vk) {
    return reinterpret_cast<PFN_vkGetImageMemoryRequirements2>(vk.image_needs2);
  }
  static auto info_needs(const Functions& vk) {
    return reinterpret_cast<PFN_vkGetDeviceImageMemoryRequirements>(vk.image_info_needs);
  }
  static auto bind2(const Functions& vk) { return reinterpret_cast<PFN_vkBindImageMemory2>(vk.bind_image2); }
  static constexpr VkImageMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2};
  static constexpr VkDeviceImageMemoryRequirements info_query{
      VK_STRUCTURE_TYPE_DEVICE_IMAGE_MEMORY_REQUIREMENTS};
  static constexpr VkBindImageMemoryInfo binding{VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO};

  static uint64_t usage(const Info& info) { return info.usage; }
  static Record::Holds holds(const Info* info) {
    if (info && info->tiling == VK_IMAGE_TILING_OPTIMAL) return Record::Holds::optimal_image;
    return info && info->tiling == VK_IMAGE_TILING_LINEAR ? Record::Holds::linear_image
                                                          : Record::Holds::image;
  }
  static VkResult check(const Runtime& /*runtime*/, const Info& info) {
    const auto [width, height, depth] = info.extent;
    const bool is_empty = std::min({width, height, depth, info.mipLevels, info.arrayLayers}) == 0;
    return is_empty ? VK_ERROR_INITIALIZATION_FAILED : VK_SUCCESS;
  }
};

template <class Kind>
PAVE_ALWAYS_INLINE Needs needs_of(const Runtime& runtime, typename Kind::Native object,
                                  const typename Kind::Info* info) {
  const Functions& vk = runtime.setup.functions;
  const decltype(Kind::query) query{Kind::query.sType, nullptr, object};
  const vk::Needs own =
      vk::needs_of(runtime.setup.device, query, object, Kind::kind, vk.*Kind::needs, Kind::needs2(vk));
  return {own.demand.size, own.demand.alignment,          own.type_bits,    Kind::holds(info),
          own.dedication,  info ? Kind::usage(*info) : 0, own.demand.object};
}

template <class Kind>
PAVE_ALWAYS_INLINE VkResult bind(Runtime& runtime, const Record& record, uint64_t offset,
                                 typename Kind::Native object, const void* next) {
  const Functions& vk = runtime.setup.functions;
  std::unique_lock<std::mutex> lock;
  if (runtime.type_of(record).mappable && !record.block->late_data.load(std::memory_order_acquire))
    lock = std::unique_lock(runtime.mutex_of(*record.block));
  if (!next) [[likely]]
    return (vk.*Kind::bind)(runtime.setup.device, object, memory_of(record), record.offset + offset);
  if (!Kind::bind2(vk)) return VK_ERROR_EXTENSION_NOT_PRESENT;
  const decltype(Kind::binding) info{Kind::binding.sType, next, object, memory_of(record),
                                     record.offset + offset};
  return Kind::bind2(vk)(runtime.setup.device, 1, &info);
}

template <class Kind>
VkResult bind(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset,
              typename Kind::Native object, const void* next) {
  Runtime& runtime = runtime_of(allocator);
  const Record* record = find(runtime, allocation);
  if (!record) return VK_ERROR_INITIALIZATION_FAILED;
  if (offset >= core::size_of(record->lease())) return runtime.refuse(Misuse::out_of_bounds);
  return bind<Kind>(runtime, *record, offset, object, next);
}

/// Creates an object, and keeps it if `use(object)` succeeds.
template <class Kind, class Use>
PAVE_ALWAYS_INLINE VkResult create_for(const Runtime& runtime, const typename Kind::Info& info,
                                       typename Kind::Native* kept, Use use) {
  const Functions& vk = runtime.setup.functions;
  typename Kind::Native object = VK_NULL_HANDLE;
  VkResult result = (vk.*Kind::create)(runtime.setup.device, &info, runtime.driver_callbacks, &object);
  if (result != VK_SUCCESS) return result;
  result = use(object);
  if (result == VK_SUCCESS && kept) return *kept = object, result;
  (vk.*Kind::destroy)(runtime.setup.device, object, runtime.driver_callbacks);
  return result;
}

template <class Kind>
PAVE_ALWAYS_INLINE VkResult create_bound(Runtime& runtime, const typename Kind::Info& info, const Wish& wish,
                                         uint64_t alignment, typename Kind::Native* created,
                                         AllocationHandle* allocation) {
  if (!core::is_power_of_two(alignment)) return runtime.refuse(Misuse::bad_alignment);
  if (const VkResult checked = Kind::check(runtime, info); checked != VK_SUCCESS) return checked;
  return create_for<Kind>(runtime, info, created, [&](typename Kind::Native object) {
    Needs needs = needs_of<Kind>(runtime, object, &info);
    needs.alignment = std::max(needs.alignment, alignment);
    VkResult result = place(runtime, needs, wish, allocation);
    if (result != VK_SUCCESS || wish.flags & flag::do_not_bind) return result;
    result = bind<Kind>(runtime, record_at(*allocation), 0, object, nullptr);
    if (result != VK_SUCCESS) release(runtime, record_at(std::exchange(*allocation, nullptr)));
    return result;
  });
}

template <class Kind>
VkResult alias(Runtime& runtime, const Record& record, uint64_t offset, const typename Kind::Info& info,
               typename Kind::Native* created) {
  if (const VkResult checked = Kind::check(runtime, info); checked != VK_SUCCESS) return checked;
  return create_for<Kind>(runtime, info, created, [&](typename Kind::Native object) {
    VkMemoryRequirements needs;
    (runtime.setup.functions.*Kind::needs)(runtime.setup.device, object, &needs);
    // An image that passed the end would lie over a neighbour. A buffer's own size is all that it can reach.
    const uint64_t reach = Kind::kind == core::ObjectKind::image ? needs.size : 1;
    if (reach > core::saturating_sub(core::size_of(record.lease()), offset))
      return runtime.refuse(Misuse::out_of_bounds);
    return bind<Kind>(runtime, record, offset, object, nullptr);
  });
}

template <class Kind>
VkResult find_type_for(AllocatorHandle allocator, const typename Kind::Info& info, const Wish& wish,
                       uint32_t* type) {
  const Runtime& runtime = runtime_of(allocator);
  const Functions& vk = runtime.setup.functions;
  VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
  if (Kind::info_needs(vk)) {
    const decltype(Kind::info_query) query{Kind::info_query.sType, nullptr, &info};
    Kind::info_needs(vk)(runtime.setup.device, &query, &needs);
  } else {
    const VkResult result = create_for<Kind>(runtime, info, nullptr, [&](typename Kind::Native object) {
      return (vk.*Kind::needs)(runtime.setup.device, object, &needs.memoryRequirements), VK_SUCCESS;
    });
    if (result != VK_SUCCESS) return result;
  }
  return find_type(allocator, needs.memoryRequirements.memoryTypeBits, wish, type);
}

template <class Kind>
void destroy(AllocatorHandle allocator, typename Kind::Native object, AllocationHandle allocation) {
  Runtime& runtime = runtime_of(allocator);
  // After a second call with the same handles, the object has gone too.
  Record* record = allocation ? find(runtime, allocation) : nullptr;
  if (allocation && !record) return;
  if (object)
    (runtime.setup.functions.*Kind::destroy)(runtime.setup.device, object, runtime.driver_callbacks);
  if (record) release(runtime, *record);
}

}  // namespace

uint64_t usage_of(const VkBufferCreateInfo& info) { return vk::usage_of(info); }

VkResult find_type(AllocatorHandle allocator, const VkBufferCreateInfo& info, const Wish& wish,
                   uint32_t* type) {
  return find_type_for<Buffers>(allocator, info, wish, type);
}

VkResult find_type(AllocatorHandle allocator, const VkImageCreateInfo& info, const Wish& wish,
                   uint32_t* type) {
  if (info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) return runtime_of(allocator).refuse(Misuse::cannot_bind);
  return find_type_for<Images>(allocator, info, wish, type);
}

VkResult allocate_for_buffer(AllocatorHandle allocator, VkBuffer buffer, const Wish& wish,
                             AllocationHandle* allocation) {
  Runtime& runtime = runtime_of(allocator);
  return place(runtime, needs_of<Buffers>(runtime, buffer, nullptr), wish, allocation);
}

VkResult allocate_for_image(AllocatorHandle allocator, VkImage image, const Wish& wish,
                            AllocationHandle* allocation) {
  Runtime& runtime = runtime_of(allocator);
  return place(runtime, needs_of<Images>(runtime, image, nullptr), wish, allocation);
}

VkResult create(AllocatorHandle allocator, const VkBufferCreateInfo& info, const Wish& wish,
                uint64_t alignment, VkBuffer* buffer, AllocationHandle* allocation) {
  return create_bound<Buffers>(runtime_of(allocator), info, wish, alignment, buffer, allocation);
}

VkResult create(AllocatorHandle allocator, const VkImageCreateInfo& info, const Wish& wish,
                uint64_t alignment, VkImage* image, AllocationHandle* allocation) {
  if (info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) return runtime_of(allocator).refuse(Misuse::cannot_bind);
  return create_bound<Images>(runtime_of(allocator), info, wish, alignment, image, allocation);
}

VkResult create_alias(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset,
                      const VkBufferCreateInfo& info, VkBuffer* buffer) {
  Runtime& runtime = runtime_of(allocator);
  const Record* record = find(runtime, allocation);
  if (!record) return VK_ERROR_INITIALIZATION_FAILED;
  if (info.size > core::saturating_sub(core::size_of(record->lease()), offset))
    return runtime.refuse(Misuse::out_of_bounds);
  return alias<Buffers>(runtime, *record, offset, info, buffer);
}

VkResult create_alias(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset,
                      const VkImageCreateInfo& info, VkImage* image) {
  Runtime& runtime = runtime_of(allocator);
  const Record* record = find(runtime, allocation);
  if (!record) return VK_ERROR_INITIALIZATION_FAILED;
  if (info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) return runtime.refuse(Misuse::cannot_bind);
  return alias<Images>(runtime, *record, offset, info, image);
}

VkResult bind_buffer(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, VkBuffer buffer,
                     const void* next) {
  return bind<Buffers>(allocator, allocation, offset, buffer, next);
}

VkResult bind_image(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, VkImage image,
                    const void* next) {
  return bind<Images>(allocator, allocation, offset, image, next);
}

void destroy_buffer(AllocatorHandle allocator, VkBuffer buffer, AllocationHandle allocation) {
  destroy<Buffers>(allocator, buffer, allocation);
}

void destroy_image(AllocatorHandle allocator, VkImage image, AllocationHandle allocation) {
  destroy<Images>(allocator, image, allocation);
}

}  // namespace pave::vma
