#pragma once

#include <pave/allocator.h>
#include <pave/arena.h>
#include <pave/host_allocator.h>
#include <pave/options.h>
#include <pave/sparse_buffer.h>
#include <pave/units.h>
#include <pave/vulkan/features.h>
#include <pave/vulkan/functions.h>

#include <optional>
#include <span>

/// Pave on Vulkan. This is the one header to include.
namespace pave::vk {

struct Api {
  using Buffer = VkBuffer;
  using CommandList = VkCommandBuffer;
  using Timeline = VkSemaphore;
};

using Point = BasicPoint<Api>;
using Recording = BasicRecording<Api>;
using SparseBuffer = BasicSparseBuffer<Api>;
using Arena = BasicArena<Api>;
using Slice = BasicSlice<Api>;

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
  /// Fresh bytes are to read zero; see `record_clears`. Bytes whose decommit has not retired then cannot be
  /// committed, since the GPU may still be using what the clear would overwrite.
  bool zeroed = false;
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

/// Owns the memory, the budget and the frames of one device. See `BasicAllocator` for `advance` and the rest.
class Allocator : public BasicAllocator<Api> {
 public:
  Allocator() = default;

  /// Takes no device memory.
  [[nodiscard]] static Result<Allocator> create(const AllocatorDesc& desc);

  [[nodiscard]] Result<SparseBuffer> create_sparse_buffer(const SparseBufferDesc& desc);
  [[nodiscard]] Result<Arena> create_arena(const ArenaDesc& desc);

  /// The backing that `create_arena` would pick now, or its refusal. It creates nothing.
  [[nodiscard]] Result<Backing> backing_for(const ArenaDesc& desc) const;

 private:
  explicit Allocator(core::Context* context) : BasicAllocator(context) {}
};

}  // namespace pave::vk
