#pragma once

#include <pave/arena.h>
#include <pave/holder.h>
#include <pave/result.h>

#include <optional>
#include <span>

namespace pave {

namespace core {
class Bins;
void destroy(Bins* bins, bool now);
}  // namespace core

inline constexpr uint32_t max_bins = 1U << 20;

template <class Api>
struct BasicBinsDesc {
  uint32_t bin_count = 0;
  /// In bytes. Shaders see the buffer as one array of items.
  uint32_t item_size = 0;
  /// The most items that a bin may hold, which is what it reserves. Give one for all, or one for each.
  uint32_t max_items = 0;
  std::span<const uint32_t> max_items_by_bin = {};
  /// The items that a bin has room for from the start and through any lull, up to the most that it may hold.
  uint32_t min_items = 0;

  /// Of the items and the table. Pave adds what shaders need to write them.
  typename Api::Usage usage = {};
  typename Api::QueueFamilies queue_families = {};
  /// The most bytes that your shaders can index, and so that the buffer may span. By default, what one
  /// descriptor covers. Through a GPU address it is 4 GiB, or `whole` with `pave_item_address` in GLSL.
  std::optional<uint64_t> reach = {};

  /// For how many passes a bin keeps room that it does not need.
  uint32_t lull_passes = 60;
  /// Whether sparse bins move to fresh memory once shrinking has left theirs full of holes. It doubles what
  /// they reserve. Without it, each starts at the same item for life.
  bool repack = true;
  /// How many unread reports are kept apart. Older ones are merged, but never if you read all in each frame.
  uint32_t max_reports = 16;

  /// Names `sparse`, `relocating` or `fixed` outright. By default it is the first, or else the second.
  std::optional<Backing> backing = {};
  /// What a bin grows and shrinks by: a power of two, 64 KiB by default.
  uint64_t granule = 0;
  /// As in `Promises`. Shaders that keep to Pave's include files can do without it.
  bool safe_stray_access = true;
  bool no_spill = true;
  bool within_budget = false;
  /// For the allocator's `breakdown`.
  Category category = 0;
};

/// What became of a pass. Its spans have a figure for each bin, and last until the next report is taken.
struct BinsReport {
  /// As `update` returned it.
  uint64_t pass = 0;
  /// More than 1 if earlier reports went unread and were merged into this one. It then has each bin's highest
  /// count, and the sum of what it dropped.
  uint64_t pass_count = 1;
  /// The items that were appended, kept or not.
  std::span<const uint64_t> counts = {};
  std::span<const uint64_t> dropped = {};
  uint64_t total_dropped = 0;
};

/// One buffer in which each kind of item has a range of its own, so that a shader can append to it in one
/// pass, with pave/shaders/bins.glsl or bins.hlsli. Each API names it `Bins`.
///
/// A table on the GPU has each bin's place, capacity and count. A count goes on past the capacity, so the
/// host learns both the demand and exactly what was dropped. Capacities follow the demand, a little ahead.
///
/// Use it from one thread at a time. No call waits for the GPU, and each takes time in proportion to the
/// number of bins. One that fails records nothing, and leaves the pass and its items as they were.
template <class Api>
class BasicBins : public core::Holder<core::Bins> {
 public:
  using Slice = BasicSlice<Api>;

  BasicBins() = default;

  /// Starts a pass with every bin empty, and returns its number, from 1. It finishes the last pass if need
  /// be, commits and decommits by the counts that have come back, and records the new table between
  /// barriers. Call it outside a render pass, after all uses of the last pass's items. The submission waits
  /// on a `ready` point obtained after it.
  ///
  /// A shortage of memory for the items is no failure: the bins grow less, and the `Reporter` hears why.
  [[nodiscard]] Result<uint64_t> update(typename Api::CommandList commands);

  /// Records the readback of the counts, after the pass's last append. The items stay. Without this call the
  /// next `update` does it, and the report comes a frame later.
  [[nodiscard]] Result<> finish(typename Api::CommandList commands);

  /// The oldest report that is unread, if any. A pass has one once the frame that finished it has retired.
  /// An overflow that is unread when it is merged, or when the bins are dropped, goes to the `Reporter`.
  [[nodiscard]] Result<std::optional<BinsReport>> next_report();

  /// Makes sure that the next pass has room for so many items in each bin, such as a report's `counts`, or
  /// says why it cannot. It takes the memory now, all of it or none. Relocating bins that are short of room
  /// give up what they have beyond these counts.
  [[nodiscard]] Result<> commit(std::span<const uint64_t> counts);

  /// What shaders are given, from the first `update` on: until then the table is undefined. Only
  /// `Backing::relocating` ever changes the first, and only in `update`.
  [[nodiscard]] Slice items() const;
  [[nodiscard]] Slice table() const;
  /// The room that a bin has in this pass. A descriptor can start there. Null if there is no such bin.
  [[nodiscard]] Slice bin(uint32_t index) const;

  [[nodiscard]] uint32_t bin_count() const;
  [[nodiscard]] Backing backing() const;
  /// Live bytes are those committed to the bins, and the table counts as padding. A replaced buffer counts
  /// only at the allocator.
  [[nodiscard]] Statistics statistics() const;

 private:
  friend BasicAllocator<Api>;
  explicit BasicBins(core::Bins* bins) : Holder(bins) {}
  static Result<BasicBins> create(core::Context* context, const BasicBinsDesc<Api>& desc);
};

}  // namespace pave
