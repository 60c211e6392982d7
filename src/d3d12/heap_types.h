#pragma once

#include <pave/d3d12.h>

#include "memory/backend.h"

namespace pave::d3d12 {

inline constexpr uint64_t tile_size = D3D12_TILED_RESOURCE_TILE_SIZE_IN_BYTES;

/// Direct3D has no table of memory types, so this makes one: a type for each kind of heap that the device
/// has, and within that for each set of contents that needs heaps of its own. On heap tier 2 only
/// multisampled targets do, so that other heaps need not be aligned to 4 MiB. Immutable.
///
/// The native flags of a type are one bit for its kind of heap.
class HeapTypes {
 public:
  /// Fills in the types of `traits`.
  HeapTypes(const Features& features, core::DeviceTraits& traits);

  [[nodiscard]] std::span<const MemoryType> all() const { return {types_, count_}; }
  [[nodiscard]] const MemoryType& operator[](uint32_t type) const { return types_[type]; }

  /// The types that can hold it.
  [[nodiscard]] uint32_t bits_for(Contents contents) const { return holds_[static_cast<size_t>(contents)]; }
  [[nodiscard]] uint32_t bits_for_buffer(D3D12_RESOURCE_FLAGS usage) const {
    if (usage & D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE)
      return bits_for(Contents::buffers) & like_default_;
    return bits_for(Contents::buffers) &
           (usage & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS ? ~fixed_state_ : UINT32_MAX);
  }

  /// The native flag of the kind of heap that has these properties, or why the device has none.
  [[nodiscard]] Result<uint32_t> find(const D3D12_HEAP_PROPERTIES& properties) const;

 private:
  void add_kind(const D3D12_HEAP_PROPERTIES& properties, uint32_t intents, core::DeviceTraits& traits);

  Features features_;
  MemoryType types_[core::DeviceTraits::max_types];
  uint32_t kind_of_[core::DeviceTraits::max_types] = {};
  uint32_t count_ = 0;
  uint32_t kind_count_ = 0;
  uint32_t holds_[static_cast<size_t>(Contents::multisampled_targets) + 1] = {};
  uint32_t fixed_state_ = 0;
  uint32_t like_default_ = 0;
};

/// Whether buffers in such a heap have one state for life, and nothing else is allowed in it.
constexpr bool has_fixed_state(D3D12_HEAP_TYPE type) {
  return type == D3D12_HEAP_TYPE_UPLOAD || type == D3D12_HEAP_TYPE_READBACK;
}

/// What the host does with a buffer in a heap that was named outright.
[[nodiscard]] Intent intent_for(const D3D12_HEAP_PROPERTIES& properties);

}  // namespace pave::d3d12
