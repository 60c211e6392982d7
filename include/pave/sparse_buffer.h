#pragma once

#include <pave/compaction.h>
#include <pave/host_allocator.h>
#include <pave/options.h>
#include <pave/owner.h>
#include <pave/result.h>
#include <pave/statistics.h>
#include <pave/units.h>

#include <span>

namespace pave {

namespace core {
class SparseBuffer;
}

/// What one `commit` added.
class Commit {
 public:
  Commit(Commit&& other) noexcept { swap(other); }
  Commit& operator=(Commit&& other) noexcept { return swap(other), *this; }
  ~Commit();

  /// The bytes that were not committed before, in order. Their contents are undefined.
  [[nodiscard]] std::span<const ByteRange> fresh() const& { return {many_ ? many_ : &one_, count_}; }
  /// The span would outlive a temporary: keep the commit in a variable.
  void fresh() const&& = delete;

 private:
  friend core::SparseBuffer;
  Commit() = default;
  void swap(Commit& other) noexcept;

  ByteRange one_;
  ByteRange* many_ = nullptr;
  size_t count_ = 0;
  HostAllocator host_;
  uint64_t buffer_ = 0;
};

/// A buffer that reserves address space and pays only for the bytes that are committed. Its handle and its
/// GPU address never change. Each API names it `SparseBuffer`.
///
/// Commits are counted per byte. A granule is backed while any byte of it is committed. Page tables change in
/// `advance` and `submit_binds`, so work that uses a commit waits on a `ready` point obtained after it.
///
/// Every method may be called from any thread. A call that fails changes nothing.
template <class Api>
class BasicSparseBuffer : public core::Owner {
 public:
  using Compaction = BasicCompaction<Api>;

  BasicSparseBuffer() = default;
  explicit BasicSparseBuffer(core::SparseBuffer* buffer);

  /// Backs the range, all of it or none, and takes the memory now. It calls the driver only when it needs a
  /// new chunk, and only threads that need one too wait for that.
  [[nodiscard]] Result<Commit> commit(uint64_t offset, uint64_t size);

  /// Takes the memory for a commit of `size` fresh bytes now, so that the driver's two costs, to allocate and
  /// to bind, fall in different frames. It lingers until commits use it, a `trim` or a shortage.
  [[nodiscard]] Result<> prepare(uint64_t size);

  /// Undoes one commit of each byte in the range, which need not match a range that was committed. The pages
  /// stay as they are until the current frame retires. A failure also goes to the `Reporter`.
  Result<> decommit(uint64_t offset, uint64_t size);

  /// The same, when the GPU has finished with the range: emptied granules are unbound by the next batch.
  Result<> decommit_now(uint64_t offset, uint64_t size);

  /// Whether every byte of the range is committed. An empty range, or one out of bounds, is not.
  [[nodiscard]] bool is_committed(uint64_t offset, uint64_t size) const;

  /// Records, between barriers, the clears that make a commit's fresh bytes read zero. Call it for each
  /// commit of a `zeroed` buffer, ahead of the first use of those bytes and outside a render pass.
  [[nodiscard]] Result<> record_clears(typename Api::CommandList commands, const Commit& commit) const;

  /// Starts to empty the chunks that are cheapest to empty, so that they can go back to the driver. It
  /// records the copy out, between barriers and outside a render pass, after which no work may use the buffer
  /// until the step is finished or dropped. The limits are for this step, and a move is one granule. The step
  /// is empty, and nothing is recorded, if no chunk can be emptied.
  ///
  /// It takes time linear in the backed granules, and calls the driver for scratch memory.
  [[nodiscard]] Result<Compaction> begin_compaction(typename Api::CommandList commands,
                                                    const MoveLimits& limits = {});

  [[nodiscard]] typename Api::Buffer buffer() const;
  /// 0 unless the usage asks for a device address.
  [[nodiscard]] uint64_t address() const;
  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] uint64_t granule() const;
  /// The most bytes that one descriptor can cover. Past it, use several descriptors or the GPU address.
  [[nodiscard]] uint64_t descriptor_reach() const;

  /// For Pave's own use.
  [[nodiscard]] core::SparseBuffer* get() const;
};

}  // namespace pave
