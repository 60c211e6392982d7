#pragma once

#include <mutex>

#include "techniques/feedback.h"
#include "techniques/granule_commits.h"
#include "techniques/page_cache.h"
#include "techniques/page_stager.h"
#include "techniques/residency_table.h"

namespace pave::core {

struct StreamerSpec {
  PageLayout layout;
  uint64_t budget = 0;
  BufferUse use;
  Placement placement;
  uint64_t upload_limit = 0;
  uint64_t loading_limit = 0;
  uint32_t feedback_capacity = 0;
  uint32_t retry_delay = 0;
  std::optional<Backing> backing;
  uint64_t granule = 0;
  bool safe_stray_access = true;
};

/// See `BasicStreamer` for the contract. `PageCache` decides, and this carries it out, in an order that keeps
/// the table true:
///
///   - A page is committed and copied ahead of the patch that shows it, in a list that waits for its bind.
///   - It is decommitted in the frame whose patch hides it, so it stays until that frame and all earlier ones
///     have retired.
///
/// The lock covers only the cache, and no driver call is made under it.
class Streamer {
 public:
  static constexpr const char* noun = "the streamer";

  [[nodiscard]] static Result<Streamer*> create(Context& context, const StreamerSpec& spec);
  Streamer(Context& context, const StreamerSpec& spec);
  friend void destroy(Streamer* streamer, bool now);

  /// Checks the page, and returns `change(cache)`.
  template <class Change>
  [[nodiscard]] Result<> with_page(uint32_t page, Change change) {
    PAVE_TRY(check_page(page));
    const std::scoped_lock lock(mutex_);
    return change(cache_);
  }
  [[nodiscard]] Result<> set_budget(uint64_t bytes);
  [[nodiscard]] Result<> update(Commands commands);

  [[nodiscard]] std::optional<PageLoad> next_load() {
    const std::scoped_lock lock(mutex_);
    return cache_.take_load();
  }
  [[nodiscard]] bool is_wanted(const PageLoad& load);
  [[nodiscard]] Result<bool> supply(const PageLoad& load, std::span<const std::byte> bytes);
  [[nodiscard]] Result<PageStaging> stage(const PageLoad& load) {
    PAVE_TRY(check_page(load.page));
    return stager_.stage(cache_.range(load.page).size);
  }
  [[nodiscard]] PAVE_ALWAYS_INLINE Result<bool> supply(const PageLoad& load, PageStaging& bytes) {
    PAVE_TRY(check_page(load.page));
    const uint64_t size = PageStager::size_of(bytes);
    if (bytes) PAVE_TRY(stager_.flush(bytes));
    const std::scoped_lock lock(mutex_);
    PageCache::Load* own = cache_.find(load);
    if (!own || own->place.size != size) {
      PAVE_TRY(check_size(load.page, size));
      return false;
    }
    own->bytes = PageStager::take_over(bytes);
    return true;
  }
  void fail(const PageLoad& load);

  [[nodiscard]] bool is_resident(uint32_t page) const;
  [[nodiscard]] Buffer buffer() const {
    return sparse_ && !context_->is_shut_down() ? sparse_->buffer() : plain_.buffer();
  }
  [[nodiscard]] uint64_t size() const { return graph_.size(); }
  [[nodiscard]] const ResidencyTable& table() const { return table_; }
  [[nodiscard]] const Feedback& feedback() const { return feedback_; }
  [[nodiscard]] Backing backing() const { return sparse_ ? Backing::sparse : Backing::fixed; }
  [[nodiscard]] StreamerStatistics statistics() const;

 private:
  Result<> open();
  Result<> open_buffer();
  [[nodiscard]] PAVE_ALWAYS_INLINE Result<> check_page(uint32_t page) const {
    PAVE_TRY(context_.check_open(noun));
    if (page < cache_.page_count()) return {};
    return Error(ErrorCode::out_of_bounds, "there is no page {}: the layout has {}", page,
                 graph_.page_count());
  }
  [[nodiscard]] Result<> check_size(uint32_t page, uint64_t size) const;
  Result<> plan();
  Result<> upload(Commands commands);

  const ContextHold context_;
  const StreamerSpec spec_;
  const PageGraph& graph_;
  Part<SparseBuffer> sparse_;
  PlainBuffer plain_;
  GranuleCommits commits_;
  ResidencyTable table_;
  Feedback feedback_;
  PageStager stager_;
  uint64_t upload_frame_ = 0;
  uint64_t upload_room_ = 0;

  mutable Lock mutex_;
  PageCache cache_;
};

}  // namespace pave::core
