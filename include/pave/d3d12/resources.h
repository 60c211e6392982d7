#pragma once

#include <pave/allocation.h>
#include <pave/d3d12/native.h>
#include <pave/native_handle.h>
#include <pave/options.h>
#include <pave/pool.h>

#include <optional>
#include <span>
#include <variant>

namespace pave::d3d12 {

/// `D3D12_HEAP_TYPE_GPU_UPLOAD`, which older headers lack.
inline constexpr auto heap_type_gpu_upload = static_cast<D3D12_HEAP_TYPE>(5);

/// How to choose the memory of a buffer, an image or a raw allocation.
struct MemoryDesc {
  Intent intent = Intent::device;
  /// Names a kind of heap outright, in place of the intent: `{D3D12_HEAP_TYPE_CUSTOM, page_property, pool}`,
  /// or any other type alone. It never spills. A buffer in a heap that the host can see is mapped.
  D3D12_HEAP_PROPERTIES heap_properties = {};
  /// Such as `D3D12_HEAP_FLAG_SHARED`. With any, it is dedicated. The flags that say what a heap holds are
  /// Pave's to choose.
  D3D12_HEAP_FLAGS heap_flags = D3D12_HEAP_FLAG_NONE;
  /// A power of two, on top of what the device requires, of its offset in the heap or the shared buffer.
  uint64_t min_alignment = 1;

  /// For a buffer of up to 1 MiB: make it a slice of a buffer that others share, with no driver call, aligned
  /// to 256 bytes in place of 64 KiB. Always add its `offset()`. All slices of a buffer share its state.
  bool shared = false;
  /// Insist on a committed resource or, for raw memory, a heap of its own. Most large ones get that anyway.
  bool dedicated = false;
  /// Let `next_move` offer to move it, and find it by its `user`.
  bool movable = false;
  /// Fail when the first choice of heap is full, and do not go on to slower memory.
  bool no_spill = false;
  /// Fail when every heap is at its budget, and do not try past it.
  bool within_budget = false;
  /// Rounded to the nearest of the five named levels. It needs `ID3D12Device1`, and is ignored without.
  D3D12_RESIDENCY_PRIORITY priority = D3D12_RESIDENCY_PRIORITY_NORMAL;

  /// Takes the memory from this pool, whose own desc replaces the intent, the budget rules and the priority.
  const Pool* pool = nullptr;

  /// The name is copied, and is also given to the resource, unless that is shared.
  const char* name = nullptr;
  void* user = nullptr;
  Category category = 0;
};

/// What raw memory or a pool will hold. On heap tier 1 a heap holds only one of the kinds after `anything`,
/// except that one for multisampled targets also takes other targets.
enum class Contents : uint8_t {
  anything,  ///< All that the type of heap allows, which for upload and readback heaps is buffers.
  buffers,
  images,   ///< Textures that are neither render targets nor depth-stencils.
  targets,  ///< Render targets and depth-stencils with one sample.
  multisampled_targets,
};

struct PoolDesc {
  /// These three are as in `MemoryDesc`.
  Intent intent = Intent::device;
  D3D12_HEAP_PROPERTIES heap_properties = {};
  D3D12_HEAP_FLAGS heap_flags = D3D12_HEAP_FLAG_NONE;
  Contents contents = Contents::anything;
  /// Up to 2 GiB, and rounded up to the heap's alignment: 4 MiB if it can hold multisampled targets, and else
  /// 64 KiB. With 0, blocks start small and grow.
  uint64_t block_size = 0;
  /// So many blocks are allocated at once, and kept. It needs a `block_size`.
  uint32_t min_blocks = 0;
  uint32_t max_blocks = UINT32_MAX;
  /// Places each allocation after the one before, and wraps round when the oldest have gone. That suits a
  /// stack, a queue, or freeing all at once.
  bool linear = false;
  bool within_budget = false;
  D3D12_RESIDENCY_PRIORITY priority = D3D12_RESIDENCY_PRIORITY_NORMAL;
};

/// What an image is ready for: a state of the legacy barriers, or a layout of the enhanced ones.
using ImageState = std::variant<D3D12_RESOURCE_STATES, D3D12_BARRIER_LAYOUT>;

/// What Direct3D takes beside a texture's desc.
struct ImageOptions {
  /// A layout needs enhanced barriers.
  ImageState initial = D3D12_RESOURCE_STATE_COMMON;
  const D3D12_CLEAR_VALUE* clear_value = nullptr;
  /// They need relaxed format casting, and an `initial` that is a layout or the common state.
  std::span<const DXGI_FORMAT> castable_formats = {};
};

/// Memory in which the caller places resources: from `memory_offset()` of `heap()`. Direct3D maps resources
/// and not heaps, so it has no pointer.
class Memory : public Allocation {
 public:
  using Allocation::Allocation;

  [[nodiscard]] ID3D12Heap* heap() const { return core::from_handle<ID3D12Heap*>(memory_handle()); }
};

/// A resource and its memory. The pointers that it gives hold no reference of their own.
class Resource : public Allocation {
 public:
  using Allocation::Allocation;

  [[nodiscard]] ID3D12Resource* resource() const {
    return core::from_handle<ID3D12Resource*>(object_handle());
  }
  /// Null for a committed resource, which is one that `is_dedicated`.
  [[nodiscard]] ID3D12Heap* heap() const {
    return core::from_handle<ID3D12Heap*>(is_dedicated() ? 0 : memory_handle());
  }
};

/// A buffer. It starts in the state that its heap or its flags fix, and otherwise in the common one.
class Buffer : public Resource {
 public:
  Buffer() = default;
  Buffer(const core::Lease& lease, uint64_t address, D3D12_RESOURCE_FLAGS usage, Intent intent)
      : Resource(lease), address_(address), usage_(usage), intent_(intent) {}

  [[nodiscard]] ID3D12Resource* buffer() const { return resource(); }
  /// Where it starts in `buffer()`: 0 unless it is shared.
  [[nodiscard]] uint64_t offset() const {
    return lease().kind() == core::ObjectKind::none ? memory_offset() : 0;
  }
  /// The GPU address of its first byte, which is a multiple of 256.
  [[nodiscard]] D3D12_GPU_VIRTUAL_ADDRESS address() const { return *this ? address_ : 0; }
  [[nodiscard]] D3D12_RESOURCE_FLAGS usage() const { return usage_; }
  [[nodiscard]] Intent intent() const { return intent_; }

 private:
  uint64_t address_ = 0;
  D3D12_RESOURCE_FLAGS usage_ = D3D12_RESOURCE_FLAG_NONE;
  Intent intent_ = Intent::device;
};

/// The texels of an upload or readback. On the host they are tightly packed: each mip in turn, within it each
/// layer or depth slice, and within that each row of texel blocks. The image need not be Pave's.
struct ImageRange {
  ID3D12Resource* image = nullptr;
  /// What these subresources are in, and what to leave them in: two states, or two layouts.
  ImageState old_state = D3D12_RESOURCE_STATE_COMMON;
  ImageState new_state = D3D12_RESOURCE_STATE_COMMON;

  /// 1 for the stencil of a format that has both depth and stencil.
  uint32_t plane = 0;
  uint32_t first_mip = 0;
  uint32_t mip_count = UINT32_MAX;  ///< All the rest.
  uint32_t first_layer = 0;
  uint32_t layer_count = UINT32_MAX;
  /// Part of one mip, in texels, on the edges of blocks or of the mip. A depth-stencil moves only whole.
  std::optional<D3D12_BOX> box = {};

  /// The bytes that it takes on the host, or what is wrong with it.
  [[nodiscard]] Result<uint64_t> size() const;
};

/// A texture.
class Image : public Resource {
 public:
  Image() = default;
  Image(const core::Lease& lease, bool needs_discard) : Resource(lease), needs_discard_(needs_discard) {}

  [[nodiscard]] ID3D12Resource* image() const { return resource(); }

  /// Whether each subresource must be cleared, discarded or wholly copied over before any other use. That
  /// holds for a render target or depth-stencil that is placed, and never for a committed one.
  [[nodiscard]] bool needs_discard() const { return *this && needs_discard_; }
  /// Records a discard of it all, if it still needs one. It must be in the render-target or depth-write
  /// state.
  void record_discard(ID3D12GraphicsCommandList* commands) {
    if (needs_discard()) commands->DiscardResource(resource(), nullptr);
    mark_initialized();
  }
  /// Says that you have recorded its first clear, discard or copy yourself.
  void mark_initialized() { needs_discard_ = false; }

  /// All its mips and layers.
  [[nodiscard]] ImageRange range(ImageState old_state, ImageState new_state) const {
    return {resource(), old_state, new_state};
  }

 private:
  bool needs_discard_ = false;
};

}  // namespace pave::d3d12
