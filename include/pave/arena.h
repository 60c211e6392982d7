#pragma once

#include <pave/compaction.h>
#include <pave/options.h>
#include <pave/owner.h>
#include <pave/result.h>
#include <pave/statistics.h>

#include <cstddef>
#include <utility>

namespace pave {

namespace core {
class Arena;
class ArenaMover;
struct Commands;
}  // namespace core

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
  /// The first byte in host memory, or null for `Intent::device`. Writes need no flush; before a read, call
  /// `invalidate`.
  std::byte* data = nullptr;
  SliceId id = {};

  /// Whether it has a buffer. That stays so after `free`.
  explicit operator bool() const { return buffer != typename Api::Buffer{}; }

  /// Makes what the GPU has finished writing show through `data`. Direct3D 12 lets the CPU's caches keep
  /// stale bytes of readback memory until then. On Vulkan the memory is coherent, and it only checks the
  /// slice.
  [[nodiscard]] Result<> invalidate() const;
};

/// An arena's proposal to move a slice to a lower hole. Dropping it declines the move, and that slice is then
/// left alone for a while. Each API names it `SliceMove`.
template <class Api>
class BasicSliceMove {
 public:
  using Slice = BasicSlice<Api>;

  BasicSliceMove() = default;
  BasicSliceMove(BasicSliceMove&& other) noexcept { swap(other); }
  BasicSliceMove& operator=(BasicSliceMove&& other) noexcept {
    BasicSliceMove old(std::move(other));
    return swap(old), *this;
  }
  ~BasicSliceMove();

  /// False if there was no move to propose, and once it has been taken.
  explicit operator bool() const { return mover_ != nullptr; }

  /// What `allocate_movable` was given.
  [[nodiscard]] void* user() const { return user_; }
  [[nodiscard]] const Slice& from() const { return from_; }
  /// It has the same size and alignment, is movable too, and never overlaps the other.
  [[nodiscard]] const Slice& to() const { return to_; }

  /// Records the copy, between barriers and outside a render pass, frees the old slice as `free` does, and
  /// overwrites `slice`, which must be that one, with the new. Work ordered after `commands` uses the new
  /// slice. Work that is not may go on reading the old one in this frame, but may not write it.
  ///
  /// It refuses mapped arenas and those of acceleration structures. If it fails, the move stays open.
  [[nodiscard]] Result<> apply(typename Api::CommandList commands, Slice& slice);

  /// The same with no copy, in any arena: the caller fills the new slice, in this frame if from the old one.
  [[nodiscard]] Result<> replace(Slice& slice);

 private:
  friend BasicArena<Api>;
  BasicSliceMove(core::ArenaMover* mover, const Slice& from, const Slice& to, void* user)
      : mover_(mover), from_(from), to_(to), user_(user) {}
  Result<> answer(const core::Commands* commands, Slice& slice);
  void swap(BasicSliceMove& other) noexcept {
    std::swap(mover_, other.mover_);
    std::swap(from_, other.from_);
    std::swap(to_, other.to_);
    std::swap(user_, other.user_);
  }

  core::ArenaMover* mover_ = nullptr;
  Slice from_;
  Slice to_;
  void* user_ = nullptr;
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
  using SliceMove = BasicSliceMove<Api>;
  using Compaction = BasicCompaction<Api>;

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

  /// The same two, for a slice that `next_move` may propose to move, and then names by `user`.
  [[nodiscard]] Result<Slice> allocate_movable(uint64_t size, uint64_t alignment, void* user);
  [[nodiscard]] Result<Slice> allocate_movable(uint64_t size, void* user);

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

  /// Proposes to move a slice down, as part of emptying a granule or a block, or of letting a relocating
  /// arena shrink. The move is empty once this frame's proposals have reached the limits, or no more are
  /// found in it: ask again in later frames. It takes no new device memory. One move at a time can be open.
  [[nodiscard]] Result<SliceMove> next_move(const MoveLimits& limits = {});

  /// As `BasicSparseBuffer::begin_compaction`: no slice moves. The step is empty unless the arena is sparse.
  [[nodiscard]] Result<Compaction> begin_compaction(typename Api::CommandList commands,
                                                    const MoveLimits& limits = {});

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
