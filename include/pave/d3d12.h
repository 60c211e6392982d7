#pragma once

#include <pave/allocator.h>
#include <pave/arena.h>
#include <pave/d3d12/resources.h>
#include <pave/d3d12/transient.h>
#include <pave/host_allocator.h>
#include <pave/options.h>
#include <pave/ring.h>
#include <pave/sparse_buffer.h>
#include <pave/transfer.h>
#include <pave/units.h>

#include <optional>

/// Pave on Direct3D 12. This is the one header to include.
namespace pave::d3d12 {

/// Where Pave records copies, and the state that the buffer concerned is in at that place: `{list, state}`.
/// Pave leaves the buffer in that state. A list alone stands for the common state, which every buffer is in
/// when `ExecuteCommandLists` begins, until its first use.
struct CommandList {
  CommandList(ID3D12GraphicsCommandList* commands = nullptr,
              D3D12_RESOURCE_STATES state = D3D12_RESOURCE_STATE_COMMON)
      : list(commands), buffer_state(state) {}

  ID3D12GraphicsCommandList* list;
  D3D12_RESOURCE_STATES buffer_state;
};

struct Api {
  using Buffer = ID3D12Resource*;
  using Image = ID3D12Resource*;
  using CommandList = d3d12::CommandList;
  using Timeline = ID3D12Fence*;
  using Usage = D3D12_RESOURCE_FLAGS;
  /// Every queue can use every buffer here.
  struct QueueFamilies {};
  using OwnedBuffer = d3d12::Buffer;
  using OwnedImage = d3d12::Image;
  using OwnedMemory = d3d12::Memory;
  using ImageState = d3d12::ImageState;
  using ImageRange = d3d12::ImageRange;
  using Transient = d3d12::Transient;
  using Activation = d3d12::Activation;
  using Alias = d3d12::Alias;
};

using Point = BasicPoint<Api>;
using Recording = BasicRecording<Api>;
using SparseBuffer = BasicSparseBuffer<Api>;
using Arena = BasicArena<Api>;
using Slice = BasicSlice<Api>;
using SliceMove = BasicSliceMove<Api>;
using Compaction = BasicCompaction<Api>;
using Ring = BasicRing<Api>;
using RingCursor = BasicRingCursor<Api>;
using RingSlice = BasicRingSlice<Api>;
using Transfer = BasicTransfer<Api>;
using Move = BasicMove<Api>;
using TransientSet = BasicTransientSet<Api>;
using Aliases = BasicAliases<Api>;
template <class T>
using Array = BasicArray<Api, T>;
using ArrayDesc = BasicArrayDesc<Api>;
using Bins = BasicBins<Api>;
using BinsDesc = BasicBinsDesc<Api>;
using Streamer = BasicStreamer<Api>;
using StreamerDesc = BasicStreamerDesc<Api>;
using pave::Pool;

/// The sizes of DXGI's two memory segment groups, which are heaps 0 and 1 of `budgets()` and `Limits`.
struct MemorySizes {
  uint64_t local = 0;
  /// There is none on a device with unified memory.
  uint64_t non_local = 0;
};

struct AllocatorDesc {
  /// The allocator holds a reference to each of these.
  ID3D12Device* device = nullptr;
  /// The device's `IDXGIAdapter3`, for its memory's sizes and budgets.
  IUnknown* adapter = nullptr;
  /// Needed where there is no such adapter. The budgets are then 80% of these.
  MemorySizes memory = {};
  Limits limits = {};
  /// For Pave's own host memory. It must stay usable until the allocator and all its handles are gone.
  HostAllocator host = {};
  Reporter reporter = {};
  PressureListener on_pressure = {};
  Diagnostics diagnostics = {};
};

/// What the device offers, of all that Pave looks at.
struct Features {
  D3D12_RESOURCE_HEAP_TIER heap_tier = D3D12_RESOURCE_HEAP_TIER_1;
  D3D12_TILED_RESOURCES_TIER tiled_tier = D3D12_TILED_RESOURCES_TIER_NOT_SUPPORTED;
  bool uma = false;
  bool cache_coherent_uma = false;
  bool gpu_upload_heaps = false;
  bool tight_alignment = false;
  bool small_multisampled_alignment = false;
  bool unzeroed_heaps = false;
  bool residency_priority = false;
  bool enhanced_barriers = false;
  bool castable_formats = false;
  /// Whether the budgets are DXGI's.
  bool memory_budget = false;
  /// The GPU address space of one resource, and of the process.
  uint32_t resource_address_bits = 0;
  uint32_t process_address_bits = 0;
};

/// What Pave gives `CreateHeap` for one memory type: a kind of heap, and what that may hold.
struct MemoryType {
  D3D12_HEAP_PROPERTIES properties = {};
  D3D12_HEAP_FLAGS flags = D3D12_HEAP_FLAG_NONE;
  uint64_t alignment = 0;
  /// Its index in `budgets()`.
  uint32_t heap = 0;
};

struct SparseBufferDesc {
  /// The bytes to reserve.
  uint64_t size = 0;
  D3D12_RESOURCE_FLAGS usage = D3D12_RESOURCE_FLAG_NONE;
  /// The unit of backing: a power of two up to 256 MiB, raised to a tile of 64 KiB. Smaller ones waste less
  /// and cost more to map. 0 picks 2 MiB for 256 MiB or more, 256 KiB for 16 MiB or more, and else 64 KiB.
  uint64_t granule = 0;
  /// The most device memory that it may hold, or 0 for no limit of its own. It then shares no chunk. A commit
  /// that would pass this fails at once: with `ErrorCode::busy` if it will fit once what was decommitted has
  /// been unbound, and otherwise with `limit_exceeded`.
  uint64_t max_held_bytes = 0;
  /// An empty granule stays bound for four frames, in case it is committed again. Turn this off if the memory
  /// is wanted elsewhere sooner, as it is when a cache fills its `max_held_bytes`.
  bool lingers = true;
  /// Fresh bytes are to read zero; see `record_clears`. Bytes whose decommit has not retired then cannot be
  /// committed, since the GPU may still be using what the clear would overwrite.
  bool zeroed = false;
  /// As in `Promises`. With it, tiled tier 1 refuses.
  bool safe_stray_access = true;
  /// Fail when the first choice of heap is full, and do not go on to slower memory.
  bool no_spill = true;
  /// Fail at the heap's budget, and do not try past it.
  bool within_budget = false;
};

struct ArenaDesc {
  /// The most that it can ever hold. Only `Backing::fixed` pays for all of it.
  uint64_t capacity = 0;
  D3D12_RESOURCE_FLAGS usage = D3D12_RESOURCE_FLAG_NONE;
  /// Mappable memory rules out `sparse` and `relocating`.
  Intent intent = Intent::device;
  Promises promises = {};
  /// Names a backing outright, in place of `promises`.
  std::optional<Backing> backing = {};
  /// The largest capacity that falls back to `fixed` where `sparse` is not to be had.
  uint64_t fixed_limit = 256_MiB;
  /// These three are as in `SparseBufferDesc`.
  uint64_t granule = 0;
  bool no_spill = true;
  bool within_budget = false;
};

struct RingDesc {
  D3D12_RESOURCE_FLAGS usage = D3D12_RESOURCE_FLAG_NONE;
  /// What it starts with, and shrinks back to. It is shared by all the frames in flight.
  uint64_t size = 1_MiB;
  /// Never change the buffer, so that one descriptor serves for ever: refuse when full.
  bool one_buffer = false;
  /// A power of two, raised to 256.
  uint64_t min_alignment = 1;
  /// A root view checks no bounds, so this many bytes of slack end each buffer. By default it is 64 KiB, the
  /// most that a shader can declare as one constant buffer.
  std::optional<uint64_t> descriptor_reach = {};
  /// `dynamic` is a GPU upload heap where the device has those; `upload` is always an upload heap. The
  /// others are refused.
  Intent intent = Intent::dynamic;
  bool no_spill = false;
  bool within_budget = false;
};

/// The desc for `CreateConstantBufferView`, with the size rounded up to 256. It fails for an address that is
/// not a multiple of 256, such as a later slice of `pack`, and for more than 64 KiB. The view must lie in its
/// resource, as it does for any slice; a `Buffer` that is not shared needs a width that is a multiple of 256.
[[nodiscard]] Result<D3D12_CONSTANT_BUFFER_VIEW_DESC> constant_view(uint64_t address, uint64_t size);
[[nodiscard]] inline Result<D3D12_CONSTANT_BUFFER_VIEW_DESC> constant_view(const RingSlice& slice) {
  return constant_view(slice.address, slice.size);
}

/// Owns the memory, the budget and the frames of one device. See `BasicAllocator` for `advance`, `upload` and
/// the rest. `ready` is a fence of Pave's: `queue->Wait(ready.timeline, ready.value)`.
class Allocator : public BasicAllocator<Api> {
 public:
  Allocator() = default;

  /// Takes no device memory. The queue for tile mappings comes with the first sparse buffer.
  [[nodiscard]] static Result<Allocator> create(const AllocatorDesc& desc);

  /// Creates a placed resource, or a committed one where that is better or asked for. Its contents are
  /// undefined. Leave the desc's `Alignment` 0, and it gets the smallest that the device allows. The usual
  /// call takes one uncontended lock; threads that contend get heaps of their own.
  ///
  /// `D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE`, here and in every `usage`, gives a buffer that
  /// state for life, also where the device has no enhanced barriers.
  [[nodiscard]] Result<Buffer> create_buffer(const D3D12_RESOURCE_DESC& info, const MemoryDesc& desc = {});
  [[nodiscard]] Result<Buffer> create_buffer(const D3D12_RESOURCE_DESC1& info, const MemoryDesc& desc = {});
  [[nodiscard]] Result<Image> create_image(const D3D12_RESOURCE_DESC& info, const MemoryDesc& desc = {},
                                           const ImageOptions& options = {});
  [[nodiscard]] Result<Image> create_image(const D3D12_RESOURCE_DESC1& info, const MemoryDesc& desc = {},
                                           const ImageOptions& options = {});
  /// Memory for resources that the caller places, aliases or tiles, and releases.
  [[nodiscard]] Result<Memory> allocate(const D3D12_RESOURCE_ALLOCATION_INFO& needs,
                                        const MemoryDesc& desc = {}, Contents contents = Contents::anything);

  [[nodiscard]] Features features() const;
  /// What an allocation's `memory_type()` indexes. It lasts as long as the allocator.
  [[nodiscard]] std::span<const MemoryType> memory_types() const;
  /// The first choice of memory type for a desc.
  [[nodiscard]] Result<TypeChoice> memory_type_for(const MemoryDesc& desc,
                                                   Contents contents = Contents::buffers) const;

  [[nodiscard]] Result<Pool> create_pool(const PoolDesc& desc);
  [[nodiscard]] Result<Ring> create_ring(const RingDesc& desc = {});
  [[nodiscard]] Result<SparseBuffer> create_sparse_buffer(const SparseBufferDesc& desc);
  [[nodiscard]] Result<Arena> create_arena(const ArenaDesc& desc);

  /// The backing that `create_arena` would pick now, or its refusal. It creates nothing.
  [[nodiscard]] Result<Backing> backing_for(const ArenaDesc& desc) const;

  /// Evicts the pool's heaps once the current frame has retired, after which they count against no budget.
  /// Their contents are kept. Until `make_resident`, later frames must not use them and the pool refuses to
  /// allocate.
  [[nodiscard]] Result<> evict(const Pool& pool);
  /// The same at once. The GPU must have finished with them.
  [[nodiscard]] Result<> evict_now(const Pool& pool);
  /// Undoes either, and waits while the system pages them in. After a failure the pool is still evicted.
  [[nodiscard]] Result<> make_resident(const Pool& pool);

 private:
  explicit Allocator(core::Context* context) : BasicAllocator(context) {}
};

}  // namespace pave::d3d12
