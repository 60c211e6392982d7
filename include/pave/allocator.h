#pragma once

#include <pave/arena.h>
#include <pave/array.h>
#include <pave/bins.h>
#include <pave/diagnostics.h>
#include <pave/move.h>
#include <pave/result.h>
#include <pave/sparse_buffer.h>
#include <pave/statistics.h>
#include <pave/streamer.h>
#include <pave/transfer.h>
#include <pave/transient.h>

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace pave {

namespace core {
class Context;
}

/// The most points that one `advance` takes, and the number of counters.
inline constexpr uint32_t max_points = 32;

/// A value on a timeline: `{semaphore, value}` on Vulkan, and `{fence, value}` on Direct3D 12.
///
/// A program that uses plain fences leaves the timeline null. The point is then a value of a counter, which
/// the program raises itself with `report_completed`. Use one counter for each sequence of fences.
template <class Api>
struct BasicPoint {
  typename Api::Timeline timeline = {};
  uint64_t value = 0;
  uint32_t counter = 0;
};

/// Stands for work that may still be unsubmitted at the next `advance`, such as a loader thread's command
/// list. Nothing that is released while it is open retires before the point that closes it has completed.
template <class Api>
class BasicRecording {
 public:
  BasicRecording() = default;
  BasicRecording(core::Context* context, uint64_t ticket) : context_(context), ticket_(ticket) {}
  BasicRecording(BasicRecording&& other) noexcept
      : context_(std::exchange(other.context_, nullptr)), ticket_(other.ticket_) {}
  BasicRecording& operator=(BasicRecording&& other) noexcept {
    BasicRecording old(std::move(other));
    std::swap(context_, old.context_);
    std::swap(ticket_, old.ticket_);
    return *this;
  }
  /// Closes it with no point, which says that the work was never submitted.
  ~BasicRecording();

  /// Whether it is open.
  explicit operator bool() const { return context_ != nullptr; }

  /// Names the point that the work signals. It fails only for a bad point, and then stays open.
  [[nodiscard]] Result<> close(const BasicPoint<Api>& point);

 private:
  core::Context* context_ = nullptr;
  uint64_t ticket_ = 0;
};

/// The part of an allocator that is the same on every API: frames, binds, transfers and statistics. Users
/// hold a `pave::vk::Allocator` or a `pave::d3d12::Allocator`.
///
/// Every method may be called from any thread. Only `wait_for_binds` and the destructor wait for the GPU.
template <class Api>
class BasicAllocator {
 public:
  using Point = BasicPoint<Api>;
  using Recording = BasicRecording<Api>;
  using Transfer = BasicTransfer<Api>;
  using Slice = BasicSlice<Api>;
  using SparseBuffer = BasicSparseBuffer<Api>;
  using CommandList = typename Api::CommandList;
  using OwnedBuffer = typename Api::OwnedBuffer;
  using ImageRange = typename Api::ImageRange;

  BasicAllocator(BasicAllocator&& other) noexcept : context_(std::exchange(other.context_, nullptr)) {}
  BasicAllocator& operator=(BasicAllocator&& other) noexcept {
    BasicAllocator old(std::move(other));
    std::swap(context_, old.context_);
    return *this;
  }

  /// Idle the GPU first. This reads none of your timelines, drops unsubmitted binds, waits for submitted ones
  /// and frees all device memory. Handles that outlive it are reported, and can still be dropped safely.
  ~BasicAllocator();

  explicit operator bool() const { return context_ != nullptr; }

  /// Ends a frame. `points` are the values that the work recorded so far will signal, one for each queue in
  /// use; a timeline left out keeps its last value. What was released in this frame retires once they
  /// complete. Then it does all that `submit_binds` does, and returns its point.
  ///
  /// After a failure nothing is lost: call it again with the same points before you submit.
  [[nodiscard]] Result<Point> advance(std::span<const Point> points);
  [[nodiscard]] Result<Point> advance(std::initializer_list<Point> points) {
    return advance(std::span(points.begin(), points.size()));
  }
  [[nodiscard]] Result<Point> advance(const Point& point) { return advance(std::span(&point, 1)); }

  /// Retires what has completed, and submits the pending page-table changes as one batch. It ends no frame.
  /// Returns the `ready` point, which covers every commit so far, by any thread. Each submission, on each
  /// queue, waits on one obtained after the last commit that it uses. Without timelines it is null: nothing
  /// to wait for.
  [[nodiscard]] Result<Point> submit_binds();

  /// `submit_binds`, and then a wait on the host until `ready` has completed.
  [[nodiscard]] Result<> wait_for_binds();

  [[nodiscard]] Result<Recording> open_recording();

  /// For plain fences: says that a counter has reached `value`. It takes effect in the next `advance`.
  [[nodiscard]] Result<> report_completed(uint64_t value, uint32_t counter = 0);

  /// Stops reading a timeline, so that you can destroy it. Fails with `ErrorCode::busy` until the last value
  /// named for it has completed, and any rebind of a compaction that waits on it.
  [[nodiscard]] Result<> forget(typename Api::Timeline timeline);

  /// Gives back all the memory that it can without waiting, and submits the unbinds of lingering granules.
  /// Follow it with `wait_for_binds` to have their memory back too.
  [[nodiscard]] Result<> trim();

  /// Defragments: offers the next move that helps to empty a block, or an empty one if there is none within
  /// this frame's limits. Call it in a loop, in as many frames as you like. With nothing to do, it takes one
  /// look at each pool that has movable allocations.
  [[nodiscard]] Result<BasicMove<Api>> next_move(const MoveLimits& limits = {});

  template <class T>
  [[nodiscard]] Result<BasicArray<Api, T>> create_array(const BasicArrayDesc<Api>& desc) {
    return BasicArray<Api, T>::create(context_, desc);
  }
  [[nodiscard]] Result<BasicBins<Api>> create_bins(const BasicBinsDesc<Api>& desc) {
    return BasicBins<Api>::create(context_, desc);
  }
  [[nodiscard]] Result<BasicStreamer<Api>> create_streamer(const BasicStreamerDesc<Api>& desc) {
    return BasicStreamer<Api>::create(context_, desc);
  }

  /// It is empty, and takes no memory, until its first `declare`.
  [[nodiscard]] Result<BasicTransientSet<Api>> create_transient_set(const TransientSetDesc& desc = {});

  /// Aliasing by hand: resources at offsets of your choice in one block of device memory that suits them all.
  /// It refuses a misaligned offset, resources that no one memory type holds, and two that share no byte and
  /// would disturb each other all the same. The barriers between them are yours to record.
  [[nodiscard]] Result<BasicAliases<Api>> create_aliases(std::span<const typename Api::Alias> aliases,
                                                         const AliasesDesc& desc = {});
  /// The size and the alignment that one of those would have, by which to choose the offsets.
  [[nodiscard]] Result<AliasNeeds> needs_of(const typename Api::Alias& alias) const;

  /// Copies bytes to the device; see `BasicTransfer`. A target that has a pointer is written at once, so the
  /// GPU must not be using those bytes. Any other goes through staging memory, with the copies recorded in
  /// order into `commands`, outside a render pass. For a buffer that is not Pave's, make a `Slice` of it.
  [[nodiscard]] Result<Transfer> upload(CommandList commands, const OwnedBuffer& target, uint64_t offset,
                                        std::span<const std::byte> bytes, TransferOptions options = {});
  [[nodiscard]] Result<Transfer> upload(CommandList commands, const Slice& target, uint64_t offset,
                                        std::span<const std::byte> bytes, TransferOptions options = {});
  [[nodiscard]] Result<Transfer> upload(CommandList commands, const SparseBuffer& target, uint64_t offset,
                                        std::span<const std::byte> bytes, TransferOptions options = {});
  [[nodiscard]] Result<Transfer> upload(CommandList commands, const ImageRange& target,
                                        std::span<const std::byte> bytes);

  /// Copies bytes to the host, where they are once `poll` returns true. A source with `Intent::readback` is
  /// read in place at that time, so nothing may overwrite it until then.
  [[nodiscard]] Result<Transfer> readback(CommandList commands, const OwnedBuffer& source, uint64_t offset,
                                          std::span<std::byte> bytes, TransferOptions options = {});
  [[nodiscard]] Result<Transfer> readback(CommandList commands, const Slice& source, uint64_t offset,
                                          std::span<std::byte> bytes, TransferOptions options = {});
  [[nodiscard]] Result<Transfer> readback(CommandList commands, const SparseBuffer& source, uint64_t offset,
                                          std::span<std::byte> bytes, TransferOptions options = {});
  [[nodiscard]] Result<Transfer> readback(CommandList commands, const ImageRange& source,
                                          std::span<std::byte> bytes);

  /// Succeeds if this allocator can create sparse buffers, and otherwise says what is missing.
  [[nodiscard]] Result<> sparse_support() const;

  /// These two call no driver, and take time in proportion to the number of pools and arenas, and of blocks
  /// and of granules that may spill.
  /// The parts add up exactly unless another thread is inside a call.
  [[nodiscard]] AllocatorStatistics statistics() const;
  [[nodiscard]] Breakdown breakdown() const;
  /// Fills the span with the latest of the `history_frames`, oldest first, and returns the part that it
  /// filled.
  [[nodiscard]] std::span<FrameMemory> history(std::span<FrameMemory> frames) const;

  /// Passes `write` one JSON text of all the memory, for `pave report`. Allocations wait while it is made.
  [[nodiscard]] Result<> dump(void (*write)(void* user, std::string_view json), void* user) const;
  [[nodiscard]] Result<std::string> dump() const {
    std::string text;
    const Result<> dumped =
        dump([](void* to, std::string_view json) { *static_cast<std::string*>(to) = json; }, &text);
    if (!dumped) return dumped.error();
    return text;
  }
  /// Fails if the host has overrun a live allocation's `guard_bytes`. The `Reporter` hears of each.
  [[nodiscard]] Result<> check_guards() const;

  /// Asks the driver, where it reports budgets.
  [[nodiscard]] Budgets budgets() const;

 protected:
  explicit BasicAllocator(core::Context* context = nullptr) : context_(context) {}
  [[nodiscard]] core::Context* context() const { return context_; }

 private:
  core::Context* context_;
};

}  // namespace pave
