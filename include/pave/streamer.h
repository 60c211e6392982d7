#pragma once

#include <pave/arena.h>
#include <pave/holder.h>
#include <pave/page_layout.h>

#include <optional>

namespace pave {

namespace core {
class PageStager;
struct StagingPiece;
class Streamer;
void destroy(Streamer* streamer, bool now);
}  // namespace core

template <class Api>
struct BasicStreamerDesc {
  PageLayout layout = {};
  /// The most device memory that it holds for pages. The table and the feedback come on top.
  uint64_t budget = 0;
  /// Of its three buffers, beside what shaders need to read and write them.
  typename Api::Usage usage = {};
  typename Api::QueueFamilies queue_families = {};
  /// The most page bytes that one frame uploads.
  uint64_t upload_limit = 8_MiB;
  /// The most that are being loaded or are waiting in staging memory. 0 is four frames' uploads.
  uint64_t loading_limit = 0;
  /// The most requests that shaders can make in one frame. With 0 there is no feedback buffer.
  uint32_t feedback_capacity = 16384;
  /// How many updates pass before a load that failed is tried again.
  uint32_t retry_delay = 30;
  /// `sparse` or `fixed`. By default it is `sparse` where that is to be had.
  std::optional<Backing> backing = {};
  /// As in `SparseBufferDesc`, except that 0 is the layout's.
  uint64_t granule = 0;
  /// These three are as in `SparseBufferDesc`.
  bool safe_stray_access = true;
  bool no_spill = true;
  bool within_budget = false;
  /// For the allocator's `breakdown`.
  Category category = 0;
};

/// A page whose bytes the streamer wants. A plain value: answer it once, with `supply` or `fail`.
struct PageLoad {
  uint32_t page = 0;
  uint64_t size = 0;
  /// Tells it from an earlier load of the same page.
  uint64_t ticket = 0;
};

/// Staging memory for one page.
class PageStaging {
 public:
  PageStaging() = default;
  PageStaging(PageStaging&& other) noexcept
      : piece_(std::exchange(other.piece_, nullptr)), range_(other.range_) {}
  PageStaging& operator=(PageStaging&& other) noexcept {
    PageStaging old(std::move(other));
    std::swap(piece_, old.piece_);
    range_ = old.range_;
    return *this;
  }
  ~PageStaging() {
    if (piece_) release();
  }

  explicit operator bool() const { return piece_ != nullptr; }
  /// Fill them in order, and never read them: they may be write-combined.
  [[nodiscard]] std::span<std::byte> bytes() const;

 private:
  friend core::PageStager;
  PageStaging(core::StagingPiece* piece, uint64_t offset, uint64_t size)
      : piece_(piece), range_(offset << 32 | size) {}
  [[nodiscard]] ByteRange range() const { return {range_ >> 32, range_ & UINT32_MAX}; }
  void release();

  core::StagingPiece* piece_ = nullptr;
  uint64_t range_ = 0;  // one word, since a move just after two stores would stall
};

/// `live_bytes` are those of the resident pages, and `held_bytes` what counts against the budget.
struct StreamerStatistics : Statistics {
  uint64_t resident_pages = 0;
  /// Wanted at the last update, and not being loaded: the budget or the loading limit had no room.
  uint64_t waiting_pages = 0;
  uint64_t loading_bytes = 0;
  /// These four are totals so far.
  uint64_t uploaded_bytes = 0;
  uint64_t evicted_pages = 0;
  uint64_t failed_loads = 0;
  uint64_t dropped_requests = 0;  ///< By shaders, past the feedback's capacity.
};

/// Keeps the most useful pages of a layout resident in one buffer, each at its fixed offset. Only a table of
/// one bit a page is ever patched. Each API names it `Streamer`.
///
///     absent --update--> wanted --next_load--> loading --supply--> staged --update--> resident
///
/// Every method may be called from any thread, `update` from one at a time. A call that fails changes
/// nothing, unless it says otherwise.
template <class Api>
class BasicStreamer : public core::Holder<core::Streamer> {
 public:
  using Slice = BasicSlice<Api>;

  BasicStreamer() = default;

  /// Asks for a page, and with it its ancestors. Higher priorities load first, and displace lower ones. The
  /// request stands until the page is resident, unless the budget still has no room for it three updates
  /// later. Go on asking while you use a page: what has not been asked for in that time yields to anything.
  [[nodiscard]] Result<> request(uint32_t page, uint16_t priority = 0);
  /// Withdraws the request. Unless the page is pinned or its bytes have come, that also cancels its load and
  /// those of its descendants, which start again if they are still asked for.
  [[nodiscard]] Result<> cancel(uint32_t page);

  /// A pinned page and its ancestors load ahead of all others, and are never evicted. It fails if all that
  /// would then be pinned does not fit in the budget. Pins are not counted.
  [[nodiscard]] Result<> pin(uint32_t page);
  [[nodiscard]] Result<> unpin(uint32_t page);

  /// Lowers the budget, or raises it again as far as the desc's. The next update evicts down to it, and
  /// memory goes back as whole chunks fall empty, so only the desc's budget is a hard limit.
  [[nodiscard]] Result<> set_budget(uint64_t bytes);

  /// Call it once a frame, outside a render pass and ahead of all the shaders that use the streamer. It reads
  /// the feedback that has arrived, evicts, starts loads, and records the uploads and the table's changes
  /// between barriers. Its time follows the number of requests, and it does not wait.
  ///
  /// If the feedback names an unknown page, or a page cannot be committed, it does all the rest and then
  /// fails. Once one has succeeded, no failure makes the table show a page that is not there.
  [[nodiscard]] Result<> update(typename Api::CommandList commands);

  /// The next page to load, parents first and then by priority, until the last update's are used up.
  [[nodiscard]] std::optional<PageLoad> next_load();
  /// False once it has been cancelled, displaced or answered.
  [[nodiscard]] bool is_wanted(const PageLoad& load) const;
  /// Copies a page's bytes to staging memory, however late. Returns whether it was still wanted.
  [[nodiscard]] Result<bool> supply(const PageLoad& load, std::span<const std::byte> bytes);
  /// The same with no copy, for a loader that reads or unpacks straight into staging memory. `supply` takes
  /// that over if it returns true.
  [[nodiscard]] Result<PageStaging> stage(const PageLoad& load);
  [[nodiscard]] Result<bool> supply(const PageLoad& load, PageStaging&& bytes);
  /// Says that there are no bytes. While the page is asked for, it is tried again after the `retry_delay`.
  void fail(const PageLoad& load);

  /// Whether work that follows the last update sees the page as resident.
  [[nodiscard]] bool is_resident(uint32_t page) const;

  /// The buffers to bind; see pave/shaders/streaming.glsl. They never change, and are ready once an update
  /// has succeeded.
  [[nodiscard]] Slice pages() const;
  [[nodiscard]] Slice table() const;
  [[nodiscard]] Slice feedback() const;

  [[nodiscard]] Backing backing() const;
  [[nodiscard]] StreamerStatistics statistics() const;

 private:
  friend BasicAllocator<Api>;
  explicit BasicStreamer(core::Streamer* streamer) : Holder(streamer) {}
  [[nodiscard]] static Result<BasicStreamer> create(core::Context* context,
                                                    const BasicStreamerDesc<Api>& desc);
};

}  // namespace pave
