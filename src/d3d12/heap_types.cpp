#include "d3d12/heap_types.h"

#include <initializer_list>

#include "d3d12/errors.h"
#include "memory/memory_types.h"

namespace pave::d3d12 {
namespace {

using core::bit_of;

constexpr auto hidden = D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE;
constexpr auto write_combined = D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE;
constexpr auto write_back = D3D12_CPU_PAGE_PROPERTY_WRITE_BACK;
constexpr auto system_memory = D3D12_MEMORY_POOL_L0;
constexpr auto video_memory = D3D12_MEMORY_POOL_L1;

constexpr D3D12_HEAP_PROPERTIES custom(D3D12_CPU_PAGE_PROPERTY page, D3D12_MEMORY_POOL pool) {
  return {D3D12_HEAP_TYPE_CUSTOM, page, pool};
}

/// What `GetCustomHeapProperties` gives, which follows from the architecture.
D3D12_HEAP_PROPERTIES as_custom(const D3D12_HEAP_PROPERTIES& properties, const Features& features) {
  const D3D12_MEMORY_POOL local = features.uma ? system_memory : video_memory;
  const D3D12_CPU_PAGE_PROPERTY written = features.cache_coherent_uma ? write_back : write_combined;
  if (properties.Type == heap_type_gpu_upload) return custom(written, local);
  switch (properties.Type) {
    case D3D12_HEAP_TYPE_DEFAULT: return custom(hidden, local);
    case D3D12_HEAP_TYPE_UPLOAD: return custom(written, system_memory);
    case D3D12_HEAP_TYPE_READBACK: return custom(write_back, system_memory);
    default: return properties;
  }
}

bool is_same_kind(const D3D12_HEAP_PROPERTIES& a, const D3D12_HEAP_PROPERTIES& b) {
  return a.Type == b.Type && a.CPUPageProperty == b.CPUPageProperty &&
         a.MemoryPoolPreference == b.MemoryPoolPreference;
}

}  // namespace

HeapTypes::HeapTypes(const Features& features, core::DeviceTraits& traits) : features_(features) {
  const uint32_t gpu_only = bit_of(Intent::device) | bit_of(Intent::transient);
  const uint32_t written = bit_of(Intent::upload) | bit_of(Intent::dynamic);
  const uint32_t read = bit_of(Intent::readback);

  // Among equals the first is chosen. So a custom heap serves an intent only for what spills, and for buffers
  // that the GPU writes through a view.
  add_kind({D3D12_HEAP_TYPE_DEFAULT}, gpu_only, traits);
  add_kind({D3D12_HEAP_TYPE_UPLOAD}, written, traits);
  add_kind({D3D12_HEAP_TYPE_READBACK}, read, traits);
  if (features.gpu_upload_heaps) add_kind({heap_type_gpu_upload}, bit_of(Intent::dynamic), traits);
  add_kind(custom(hidden, system_memory), gpu_only, traits);
  add_kind(custom(write_combined, system_memory), features.cache_coherent_uma ? 0 : written, traits);
  add_kind(custom(write_back, system_memory), features.cache_coherent_uma ? written | read : read, traits);
  if (!features.uma) add_kind(custom(hidden, video_memory), 0, traits);
  if (!features.uma && features.gpu_upload_heaps) add_kind(custom(write_combined, video_memory), 0, traits);
  traits.type_count = count_;
}

void HeapTypes::add_kind(const D3D12_HEAP_PROPERTIES& properties, uint32_t intents,
                         core::DeviceTraits& traits) {
  const D3D12_HEAP_PROPERTIES physical = as_custom(properties, features_);
  const bool is_local = features_.uma || physical.MemoryPoolPreference == video_memory;
  const bool is_mappable = physical.CPUPageProperty != hidden;
  const bool is_cached = physical.CPUPageProperty == write_back;
  const uint32_t kind = 1u << kind_count_++;

  const auto add = [&](D3D12_HEAP_FLAGS flags, uint64_t alignment, std::initializer_list<Contents> held) {
    const uint32_t heap = is_local ? 0 : 1;
    for (const Contents contents : held) holds_[static_cast<size_t>(contents)] |= 1u << count_;
    if (has_fixed_state(properties.Type)) fixed_state_ |= 1u << count_;
    if (is_local && !is_mappable) like_default_ |= 1u << count_;
    kind_of_[count_] = kind;
    types_[count_] = {properties, flags, alignment, heap};
    traits.types[count_++] = {.heap = heap,
                              .device_local = is_local,
                              .mappable = is_mappable,
                              .coherent = is_mappable && (!is_cached || features_.cache_coherent_uma),
                              .cached = is_cached,
                              .native_flags = kind,
                              .intents = intents,
                              .size_unit = alignment};
  };

  using enum Contents;
  constexpr uint64_t large = D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT;
  constexpr auto any_flags = D3D12_HEAP_FLAG_ALLOW_ALL_BUFFERS_AND_TEXTURES;
  if (has_fixed_state(properties.Type)) {
    add(D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS, tile_size, {anything, buffers});
  } else if (features_.heap_tier == D3D12_RESOURCE_HEAP_TIER_1) {
    add(D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS, tile_size, {buffers});
    add(D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES, tile_size, {images});
    add(D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES, tile_size, {targets});
    if (!is_mappable) add(D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES, large, {targets, multisampled_targets});
  } else if (is_mappable) {
    add(any_flags, tile_size, {anything, buffers, images, targets});
  } else {
    add(any_flags, tile_size, {buffers, images, targets});
    add(any_flags, large, {anything, buffers, images, targets, multisampled_targets});
  }
}

Result<uint32_t> HeapTypes::find(const D3D12_HEAP_PROPERTIES& properties) const {
  if (properties.CreationNodeMask > 1 || properties.VisibleNodeMask > 1)
    return Error(ErrorCode::unsupported, "Pave uses only the first node of a linked adapter");
  for (uint32_t index = 0; index < count_; ++index) {
    if (is_same_kind(types_[index].properties, properties)) return kind_of_[index];
  }
  const D3D12_HEAP_TYPE type = properties.Type;
  const D3D12_CPU_PAGE_PROPERTY page = properties.CPUPageProperty;
  const D3D12_MEMORY_POOL pool = properties.MemoryPoolPreference;
  const bool is_custom = type == D3D12_HEAP_TYPE_CUSTOM;
  const bool is_complete = page != D3D12_CPU_PAGE_PROPERTY_UNKNOWN && pool != D3D12_MEMORY_POOL_UNKNOWN;
  const bool is_blank = page == D3D12_CPU_PAGE_PROPERTY_UNKNOWN && pool == D3D12_MEMORY_POOL_UNKNOWN;
  const auto no_heap = [&](ErrorCode code, const char* why) {
    return refusal(code, "there is no heap of type {}, page property {} and memory pool {}: {text}",
                   static_cast<UINT>(type), static_cast<UINT>(page), static_cast<UINT>(pool), why);
  };
  if (is_custom ? !is_complete : !is_blank)
    return no_heap(ErrorCode::invalid_argument, "a custom heap sets both of those, and any other neither");
  if (pool == video_memory && features_.uma)
    return no_heap(ErrorCode::unsupported, "unified memory has only the pool L0");
  if (pool == video_memory && page == write_back)
    return no_heap(ErrorCode::unsupported, "the pool L1 is never write-back");
  if (type == heap_type_gpu_upload || (pool == video_memory && page == write_combined))
    return no_heap(ErrorCode::unsupported, "the device has no GPU upload heaps");
  return no_heap(ErrorCode::invalid_argument, "one of them is not of its enumeration");
}

Intent intent_for(const D3D12_HEAP_PROPERTIES& properties) {
  if (properties.Type == D3D12_HEAP_TYPE_UPLOAD) return Intent::upload;
  if (properties.Type == D3D12_HEAP_TYPE_READBACK || properties.CPUPageProperty == write_back)
    return Intent::readback;
  if (properties.Type == heap_type_gpu_upload || properties.CPUPageProperty == write_combined)
    return Intent::dynamic;
  return Intent::device;
}

}  // namespace pave::d3d12
