#pragma once

#include <pave/allocation.h>
#include <pave/native_handle.h>
#include <pave/result.h>
#include <pave/statistics.h>
#include <pave/units.h>

#include <cstddef>
#include <span>

#include "algorithms/texel_layout.h"

namespace pave::core {

struct Object {
  Handle handle = 0;
  ObjectKind kind = ObjectKind::none;
};

struct MemoryType {
  uint32_t heap = 0;
  bool device_local = false;
  bool mappable = false;
  bool coherent = false;
  bool cached = false;
  bool lazy = false;
  uint32_t native_flags = 0;
  /// Those of its flags that need a feature of their own, so that it is chosen only where they are required.
  uint32_t special_flags = 0;
  /// A bit for each intent that it serves when no flags are required.
  uint32_t intents = UINT32_MAX;
  /// Its blocks are multiples of this, unless they have `Particulars`.
  uint64_t size_unit = 1;
};

struct MemoryHeap {
  uint64_t size = 0;
  bool device_local = false;
};

/// The facts about a device that policy depends on. A limit that the device does not state is the type's
/// maximum.
struct DeviceTraits {
  static constexpr uint32_t max_types = 32;

  MemoryType types[max_types];
  uint32_t type_count = 0;
  MemoryHeap heaps[Budgets::max_heaps];
  uint32_t heap_count = 0;

  uint32_t max_allocation_count = UINT32_MAX;
  uint64_t max_allocation_size = UINT64_MAX;
  uint64_t max_buffer_size = UINT64_MAX;
  uint64_t sparse_address_space = 0;

  /// Powers of two: what a buffer and an optimal image may not share, and what a flush covers.
  uint64_t granularity = 1;
  uint64_t atom = 1;
  /// Blocks that have `Particulars` take multiples of this.
  uint64_t particular_unit = 1;

  bool has_priorities = false;
  bool has_timelines = false;
  /// Whether each block may slow other calls: NVIDIA's `vkDestroyBuffer` takes about 14 ns more for each.
  bool blocks_cost_time = false;
  /// As a dump names it.
  const char* api = "";
  /// Whether there is a command that clears a buffer. Otherwise zeros are copied.
  bool has_clears = true;
  /// Whether one buffer can be both the source and the target of a copy.
  bool copies_within_buffer = true;
  /// Whether the host maps buffers, and not the memory under them.
  bool maps_objects = false;
  /// Why there are no sparse buffers, as a sentence; null if there are.
  const char* no_sparse_reason = nullptr;
  /// Whether touching an unbound page can lose the device.
  bool stray_access_is_fatal = false;
  /// Whether a batch of binds whose submission failed can execute all the same, but for its signal.
  bool failed_binds_may_run = false;
  /// Destroys an object that has outlived the back end, where the API allows that.
  void (*destroy_orphan)(Handle object) = nullptr;
};

/// What a buffer is for, translated by the back end from the user's desc. A buffer can be copied to and
/// from, unless it holds acceleration structures on an API that forbids that.
struct BufferUse {
  static constexpr uint64_t every_queue = UINT64_MAX;

  uint64_t native_usage = 0;
  uint64_t native_sharing = 0;
  uint64_t descriptor_reach = 0;
  uint64_t descriptor_alignment = 1;
  bool holds_acceleration_structures = false;
  bool forbids_copies = false;
  /// As a sparse buffer, it may be used only while every one of its pages is bound to some memory.
  bool needs_every_page = false;
  /// For the buffers of an array, bins or a streamer: their name in a dump, and their category.
  const char* part_of = nullptr;
  Category category = 0;
};

inline Error cannot_copy_structures() {
  return {ErrorCode::invalid_argument,
          "a buffer of acceleration structures cannot be copied or cleared as bytes"};
}

struct Requirements {
  uint64_t size = 0;
  /// For a sparse buffer, also its page size.
  uint64_t alignment = 1;
  uint32_t type_bits = 0;
};

struct Buffer {
  Handle handle = 0;
  uint64_t size = 0;
  uint64_t address = 0;
  std::byte* data = nullptr;
  Requirements requirements;
};

/// What a block needs besides, if it is made for one allocation.
struct Particulars {
  /// For the back end: how to share it with another process, or the resource that it is created as.
  const void* native = nullptr;
  /// The size of what is imported.
  uint64_t size = 0;
};

struct MemoryDesc {
  uint32_t type = 0;
  uint64_t size = 0;
  bool mapped = false;
  float priority = 0.5F;
  uint32_t native_flags = 0;
  /// The one resource that the memory is for, if any.
  Object sole_user;
  Particulars particulars;
};

struct Memory {
  Handle handle = 0;
  /// Null where the API maps objects, unless the memory is one.
  std::byte* data = nullptr;
};

/// Points a range of a sparse buffer at memory, or at nothing if `memory` is 0.
struct Bind {
  Handle buffer;
  ByteRange range;
  Handle memory;
  uint64_t memory_offset;
};

/// A value on one of the caller's timelines, which a batch of binds waits for.
struct Wait {
  Handle timeline;
  uint64_t value;
};

/// Where the API maps objects, `memory` is the object, and the range counts from its start.
struct MemoryRange {
  Handle memory;
  ByteRange range;
};

enum class Sync { flush, invalidate };
enum class Direction { to_device, to_host };

/// A command list, and the native state that the caller has a buffer in there, where buffers have states.
struct Commands {
  Handle list = 0;
  uint32_t buffer_state = 0;
};

/// The caller's buffers that a group of copies and clears reads and writes, or 0.
struct Copies {
  Handle source = 0;
  Handle target = 0;
  bool source_is_mapped = false;
  /// The target has yet to be used, and is to take over the source's state.
  bool target_is_new = false;
  /// That buffer is Pave's own, and rests in the common state, not the caller's.
  bool source_is_scratch = false;
  bool target_is_scratch = false;
};

struct CopyRegion {
  uint64_t source_offset = 0;
  uint64_t target_offset = 0;
  uint64_t size = 0;
};

/// The texels of an image that a transfer moves, and the native state that it needs.
struct ImageUse {
  Handle image = 0;
  TexelLayout texels;
  uint32_t copied_aspect = 0;
  uint32_t all_aspects = 0;
  uint32_t state_before = 0;
  uint32_t state_after = 0;
  /// Which kind of state those are, where the API has two.
  bool has_layouts = true;
};

struct HeapReport {
  uint64_t budget = 0;
  uint64_t usage = 0;
};

/// The primitives of one graphics API. All are slow paths, and none decides anything. A call that fails
/// leaves nothing behind. Any thread may call any of them, except that `submit_binds` is called by one at a
/// time.
class Backend {
 public:
  /// Destroys and frees the back end. The last call.
  virtual void shut_down() = 0;

  [[nodiscard]] virtual const DeviceTraits& traits() const = 0;
  /// Fills in one report for each heap, or returns false if the driver gives none.
  virtual bool query_budget(std::span<HeapReport> heaps) = 0;

  virtual Result<Memory> allocate_memory(const MemoryDesc& desc) = 0;
  virtual void free_memory(Handle memory) = 0;
  /// Evicts memory that the GPU has finished with, or brings it back and waits for that.
  virtual Result<> set_resident(Handle memory, bool resident) = 0;
  /// The ranges are whole atoms, or end where their memory does.
  static constexpr size_t max_sync_ranges = 64;
  virtual Result<> sync(std::span<const MemoryRange> ranges, Sync direction) = 0;

  /// A plain buffer is made in two steps: the first gives its requirements, and the second its address and
  /// pointer. The native object may come from either. After a failed `place_buffer` the caller destroys it.
  virtual Result<Buffer> prepare_buffer(const BufferUse& use, uint64_t size) = 0;
  virtual Result<> place_buffer(Buffer& buffer, const BufferUse& use, const Memory& memory,
                                uint64_t offset) = 0;
  /// A sparse buffer with nothing bound.
  virtual Result<Buffer> reserve_buffer(const BufferUse& use, uint64_t size) = 0;
  virtual void destroy(const Object& object) = 0;
  /// Tells debuggers the name of an object or of dedicated memory, where the API needs no extension for that.
  virtual void set_name(Handle object, const char* name) = 0;
  /// For a buffer that is only copied to and from, on any queue. `writer` is the list that will write it, or
  /// 0.
  [[nodiscard]] virtual BufferUse staging_use(Handle writer) const = 0;

  /// The back end's own timeline, which counts completed batches of binds. 0 without timelines.
  [[nodiscard]] virtual Handle bind_timeline() const = 0;
  /// Submits binds that wait for `batch - 1` on that timeline, and for `waits`, and signal `batch`. Those of
  /// one buffer are adjacent, and no two overlap.
  virtual Result<> submit_binds(std::span<const Bind> binds, uint64_t batch, std::span<const Wait> waits) = 0;
  virtual Result<uint64_t> read_timeline(Handle timeline) = 0;
  virtual Result<> wait_timeline(Handle timeline, uint64_t value) = 0;

  /// Refuses a list whose queue cannot take the caller's states: that of its buffer, or those of an image.
  [[nodiscard]] virtual Result<> check_states(Commands commands, const ImageUse* image) const = 0;
  /// The barriers order a group of copies and clears after all earlier work, and before all later work.
  virtual void record_barrier_before_copies(Commands commands, const Copies& copies) = 0;
  virtual void record_barrier_after_copies(Commands commands, const Copies& copies) = 0;
  /// No two regions overlap in the target.
  virtual void record_copies(Handle commands, Handle source, Handle target,
                             std::span<const CopyRegion> regions) = 0;
  void record_copy(Handle commands, Handle source, uint64_t source_offset, Handle target, ByteRange to) {
    const CopyRegion region{source_offset, to.offset, to.size};
    record_copies(commands, source, target, {&region, 1});
  }
  /// Requires `has_clears`. Both ends of `range` are multiples of 4.
  virtual void record_clear(Handle commands, Handle buffer, ByteRange range) = 0;
  /// Lets the host read what all earlier work wrote.
  virtual void record_barrier_to_host(Handle commands) = 0;

  /// These go around each part of an image's transfer. The first takes it from the caller's state, and the
  /// last on to the caller's.
  virtual void record_image_before_copies(Handle commands, const ImageUse& image, Direction direction,
                                          bool is_first) = 0;
  virtual void record_image_after_copies(Handle commands, const ImageUse& image, Direction direction,
                                         bool is_last) = 0;
  /// The buffer has the pitches of `image.texels`.
  virtual void record_image_copy(Handle commands, const ImageUse& image, const TexelBox& box, Handle buffer,
                                 uint64_t offset, Direction direction) = 0;

 protected:
  ~Backend() = default;
};

/// What the public templates need to know of an API's own types. Each back end specialises it, with:
///
///     Commands commands(Api::CommandList);
///     Result<BufferUse> buffer_use(const Context*, Api::Usage, Api::QueueFamilies);
///     Api::Usage for_shaders(Api::Usage);  // with what they need to read and write the buffer
///     Result<> invalidate(const BasicSlice<Api>& mapped);
///     Result<> check_copy(const Api::OwnedBuffer&, Direction);
///     Result<ImageUse> image_use(const Context&, const Api::ImageRange&, Direction);
template <class Api>
struct Translation;

}  // namespace pave::core
