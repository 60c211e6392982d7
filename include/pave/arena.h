#pragma once

#include <pave/options.h>
#include <pave/owner.h>
#include <pave/result.h>
#include <pave/statistics.h>

#include <cstddef>

namespace pave {

namespace core {
class Arena;
}

/// Which allocation of which arena a slice is. Opaque.
struct SliceId {
  uint64_t arena : 61 = 0;
  uint64_t may_move : 1 = 0;
  uint64_t is_readback : 1 = 0;
  uint64_t forbids_copies : 1 = 0;
  uint32_t index = 0;
  uint32_t stamp = 0;
};

/// A range of a buffer. A plain value: copy it freely, and free it once.
template <class Api>
struct BasicSlice {
  typename Api::Buffer buffer = {};
  uint64_t offset = 0;
  uint64_t size = 0;
  /// The GPU address of the first byte, or 0 unless the usage asks for one.
  uint64_t address = 0;
  /// The first byte in coherent host memory, or null for `Intent::device`. See `d3d12::invalidate` too.
  std::byte* data = nullptr;
  SliceId id = {};
};

/// Hands out slices of any size from one of four backings, lowest offset first, so that churn empties the
/// high end and its memory can go back. Each API names it `Arena`.
///
/// Every method may be called from any thread. A call that fails changes nothing. `allocate` and `free` take
/// time logarithmic in the number of holes.
template <class Api>
class BasicArena : public core::Owner {
 public:
  using Slice = BasicSlice<Api>;

  BasicArena() = default;
  explicit BasicArena(core::Arena* arena);

  /// A slice whose offset is a multiple of `alignment`, which may be any number, such as a vertex stride. Its
  /// contents are undefined. Work that uses it waits on a `ready` point obtained after this call. It calls
  /// the driver only when the arena needs more memory, and only threads that need more too wait for that.
  ///
  /// A relocating arena that has no room yet fails with `ErrorCode::resize_needed`.
  [[nodiscard]] Result<Slice> allocate(uint64_t size, uint64_t alignment);

  /// The same, aligned so that a descriptor can start at the slice, and to at least 16 bytes.
  [[nodiscard]] Result<Slice> allocate(uint64_t size);

  /// The slice's bytes stay as they are until the current frame retires. It fails only for a slice that is
  /// not live in this arena, and that also goes to the `Reporter`.
  Result<> free(const Slice& slice);

  /// The same, when the GPU has finished with the slice: its bytes can be allocated again at once.
  Result<> free_now(const Slice& slice);

  /// Lets a relocating arena grow to fit what `allocate` refused, or shrink when its top three quarters are
  /// free. Returns whether it moved: then `commands` holds the copy, between barriers, and all work from
  /// there on must use the new buffer. Offsets stay. Other backings never move, and record nothing.
  ///
  /// The copy covers the holes too. So all other work on the arena, also on slices allocated later, must be
  /// ordered before or after `commands`, which takes a semaphore on another queue.
  [[nodiscard]] Result<bool> resize(typename Api::CommandList commands);

  /// A live slice with the buffer and address that it has now.
  [[nodiscard]] Result<Slice> locate(const Slice& slice) const;

  [[nodiscard]] Backing backing() const;
  [[nodiscard]] uint64_t capacity() const;
  /// The one buffer and its GPU address; null and 0 for `Backing::blocks`.
  [[nodiscard]] typename Api::Buffer buffer() const;
  [[nodiscard]] uint64_t address() const;
  /// The most bytes that one descriptor can cover. Past it, use several descriptors or GPU addresses.
  /// It is never more than the buffer's size, so it changes when a relocating arena moves.
  [[nodiscard]] uint64_t descriptor_reach() const;

 private:
  [[nodiscard]] core::Arena* get() const;
};

}  // namespace pave
