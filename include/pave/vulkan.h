#pragma once

#include <pave/allocator.h>
#include <pave/arena.h>
#include <pave/host_allocator.h>
#include <pave/options.h>
#include <pave/ring.h>
#include <pave/sparse_buffer.h>
#include <pave/transfer.h>
#include <pave/units.h>
#include <pave/vulkan/features.h>
#include <pave/vulkan/functions.h>
#include <pave/vulkan/resources.h>
#include <pave/vulkan/transient.h>

#include <optional>
#include <span>

namespace pave::vma {
struct Runtime;
}

/// Pave on Vulkan. This is the one header to include.
namespace pave::vk {

struct Api {
  using Buffer = VkBuffer;
  using Image = VkImage;
  using CommandList = VkCommandBuffer;
  using Timeline = VkSemaphore;
  using Usage = VkBufferUsageFlags;
  using QueueFamilies = std::span<const uint32_t>;
  using OwnedBuffer = vk::Buffer;
  using OwnedImage = vk::Image;
  using OwnedMemory = vk::Memory;
  using ImageState = VkImageLayout;
  using ImageRange = vk::ImageRange;
  using Transient = vk::Transient;
  using Activation = vk::Activation;
  using Alias = vk::Alias;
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

/// Where binds are submitted. A queue runs in order, so one of Pave's own keeps them from waiting behind your
/// work. On a shared queue, nothing that you submit may depend, even indirectly, on work not yet submitted.
struct SparseQueue {
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t family = 0;
  /// Needed if another thread may be using the queue while Pave submits.
  QueueLock lock = {};
};

struct AllocatorDesc {
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  Features enabled = {};
  /// Without one there are no sparse buffers.
  SparseQueue sparse_queue = {};
  Functions functions = {};
  Limits limits = {};
  /// For Pave's own host memory. It must stay usable until the allocator and all its handles are gone.
  HostAllocator host = {};
  /// Passed to the driver with each object that Pave creates. The struct is copied.
  const VkAllocationCallbacks* allocation_callbacks = nullptr;
  Reporter reporter = {};
  PressureListener on_pressure = {};
  Diagnostics diagnostics = {};
};

struct SparseBufferDesc {
  /// The bytes to reserve.
  uint64_t size = 0;
  VkBufferUsageFlags usage = 0;
  /// Two or more families share the buffer concurrently. Otherwise it is exclusive.
  std::span<const uint32_t> queue_families = {};
  /// The unit of backing: a power of two up to 256 MiB, raised to the device's page. Smaller ones waste less
  /// and cost more to bind. 0 picks 2 MiB for 256 MiB or more, 256 KiB for 16 MiB or more, and else 64 KiB.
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
  /// As in `Promises`. Vulkan always keeps it.
  bool safe_stray_access = true;
  /// Fail when the first choice of heap is full, and do not go on to slower memory.
  bool no_spill = true;
  /// Fail at the heap's budget, and do not try past it.
  bool within_budget = false;
};

struct ArenaDesc {
  /// The most that it can ever hold. Only `Backing::fixed` pays for all of it.
  uint64_t capacity = 0;
  VkBufferUsageFlags usage = 0;
  /// Two or more families share the buffers concurrently. Otherwise they are exclusive.
  std::span<const uint32_t> queue_families = {};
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
  VkBufferUsageFlags usage = 0;
  /// What it starts with, and shrinks back to. It is shared by all the frames in flight.
  uint64_t size = 1_MiB;
  /// Never change the buffer, so that one descriptor serves for ever: refuse when full.
  bool one_buffer = false;
  /// A power of two, raised to what descriptors of this usage need and to 16.
  uint64_t min_alignment = 1;
  /// The largest range of the descriptors that take its dynamic offsets. That many bytes of slack end each
  /// buffer. By default 64 KiB for uniform and storage usage, or the device's limit if that is lower.
  std::optional<uint64_t> descriptor_reach = {};
  /// Two or more families share the buffers concurrently. Otherwise they are exclusive.
  std::span<const uint32_t> queue_families = {};
  /// `dynamic` is the device's own memory where the host can map that; `upload` is the host's. The others are
  /// refused.
  Intent intent = Intent::dynamic;
  bool no_spill = false;
  bool within_budget = false;
};

/// Owns the memory, the budget and the frames of one device. See `BasicAllocator` for `advance`, `upload` and
/// the rest.
class Allocator : public BasicAllocator<Api> {
 public:
  Allocator() = default;

  /// Takes no device memory.
  [[nodiscard]] static Result<Allocator> create(const AllocatorDesc& desc);

  /// Creates the resource and binds memory to it. A buffer gains the transfer usages, so that it can be
  /// uploaded to, unless its usage is in a `VkBufferUsageFlags2CreateInfo`. The usual call takes one
  /// uncontended lock and allocates nothing on the host; threads that contend get blocks of their own.
  [[nodiscard]] Result<Buffer> create_buffer(const VkBufferCreateInfo& info, const MemoryDesc& desc = {});
  [[nodiscard]] Result<Image> create_image(const VkImageCreateInfo& info, const MemoryDesc& desc = {});
  /// Memory for resources that the caller binds, aliases or makes sparse, and destroys.
  [[nodiscard]] Result<Memory> allocate(const VkMemoryRequirements& needs, const MemoryDesc& desc = {},
                                        Contents contents = Contents::anything);
  /// The first choice of memory type for a desc. Put a resource's `memoryTypeBits` in its `type_bits`.
  [[nodiscard]] Result<TypeChoice> memory_type_for(const MemoryDesc& desc) const;

  [[nodiscard]] Result<Pool> create_pool(const PoolDesc& desc);
  [[nodiscard]] Result<Ring> create_ring(const RingDesc& desc);
  [[nodiscard]] Result<SparseBuffer> create_sparse_buffer(const SparseBufferDesc& desc);
  [[nodiscard]] Result<Arena> create_arena(const ArenaDesc& desc);

  /// The backing that `create_arena` would pick now, or its refusal. It creates nothing.
  [[nodiscard]] Result<Backing> backing_for(const ArenaDesc& desc) const;

 private:
  friend vma::Runtime;
  explicit Allocator(core::Context* context) : BasicAllocator(context) {}
};

}  // namespace pave::vk
