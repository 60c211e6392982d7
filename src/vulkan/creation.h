#pragma once

// A buffer or an image up to where it needs memory: the checks of its info, its creation and its
// requirements.

#include <pave/vulkan.h>

#include "memory/placing.h"
#include "vulkan/backend.h"

namespace pave::vk {

/// `VkBufferUsageFlags2CreateInfo`, which older headers lack. It takes the place of a buffer's `usage`.
struct Usage2 {
  static constexpr int32_t type = 1000470006;
  VkBaseInStructure header;
  uint64_t usage;
};

inline bool has_usage2(const VkBufferCreateInfo& info) {
  return find_in_chain<Usage2>(info.pNext, Usage2::type);
}

inline uint64_t usage_of(const VkBufferCreateInfo& info) {
  const auto* usage2 = find_in_chain<Usage2>(info.pNext, Usage2::type);
  return usage2 ? usage2->usage : info.usage;
}

/// What a resource needs of its memory.
struct Needs {
  core::Demand demand;
  uint32_t type_bits = UINT32_MAX;
  core::Request::Dedication dedication = core::Request::Dedication::none;
  VkMemoryPropertyFlags required = 0;
  /// Not 0 for a shared buffer.
  VkBufferUsageFlags shared_usage = 0;
};

template <class Declaration>
PAVE_ALWAYS_INLINE Result<> check_declared(const void* chain_head, VkStructureType type,
                                           const MemoryDesc& desc) {
  if (!desc.external) [[likely]]
    return {};
  const auto* declared = find_in_chain<Declaration>(chain_head, type);
  const VkExternalMemoryHandleTypeFlags types = declared ? declared->handleTypes : 0;
  if (types != 0 && (types & desc.external->export_types) == desc.external->export_types) return {};
  return Error(
      ErrorCode::invalid_argument,
      "external memory needs its handle types ({x}) in the create info's pNext too, which declares {x}",
      desc.external->export_types, types);
}

/// Uses `query2` unless that is null, to learn whether the driver wants dedicated memory.
template <class Info, class Native, class Query, class Query2>
PAVE_ALWAYS_INLINE Needs needs_of(VkDevice device, const Info& info, Native object, core::ObjectKind kind,
                                  Query query, Query2 query2) {
  VkMemoryDedicatedRequirements dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
  VkMemoryRequirements2 reply{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
  if (query2) {
    query2(device, &info, &reply);
  } else {
    query(device, object, &reply.memoryRequirements);
  }
  const auto [size, alignment, type_bits] = reply.memoryRequirements;
  return {.demand = {size, size, alignment, core::Request::Tiling::linear, {core::to_handle(object), kind}},
          .type_bits = type_bits,
          .dedication = dedicated.requiresDedicatedAllocation  ? core::Request::Dedication::required
                        : dedicated.prefersDedicatedAllocation ? core::Request::Dedication::preferred
                                                               : core::Request::Dedication::none};
}

PAVE_ALWAYS_INLINE Result<> check_buffer(const core::Context& context, const VkBufferCreateInfo& info,
                                         uint64_t usage, const MemoryDesc& desc) {
  PAVE_TRY(core::check_buffer_desc(context, info.size, desc, desc.external != nullptr));
  if (info.flags & (VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT |
                    VK_BUFFER_CREATE_SPARSE_ALIASED_BIT)) {
    return Error(ErrorCode::invalid_argument,
                 "create_buffer cannot bind a sparse buffer: use create_sparse_buffer, or allocate");
  }
  PAVE_TRY(device_of(context).check_usage(usage));
  return check_declared<VkExternalMemoryBufferCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, desc);
}

[[nodiscard]] Result<> check_image(const Device& device, const VkImageCreateInfo& info,
                                   const MemoryDesc& desc);

/// The info has been checked. The caller takes over the object.
PAVE_ALWAYS_INLINE Result<Needs> create_unbound(const core::Context& context,
                                                const VkBufferCreateInfo& info) {
  const Backend& backend = backend_of(context);
  const Device& device = backend.device();
  VkBufferCreateInfo copyable = info;
  copyable.usage |= copy_usage;
  VkBuffer handle = VK_NULL_HANDLE;
  PAVE_TRY(check("vkCreateBuffer",
                 device.vk.vkCreateBuffer(device.handle, &copyable, backend.callbacks(), &handle)));

  const VkBufferMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                              handle};
  Needs needs = needs_of(device.handle, query, handle, core::ObjectKind::buffer,
                         device.vk.vkGetBufferMemoryRequirements, device.vk.vkGetBufferMemoryRequirements2);
  needs.demand.size = info.size;
  if (info.flags & VK_BUFFER_CREATE_PROTECTED_BIT) needs.required = VK_MEMORY_PROPERTY_PROTECTED_BIT;
  return needs;
}
[[nodiscard]] Result<Needs> create_unbound(const core::Context& context, const VkImageCreateInfo& info);

}  // namespace pave::vk
