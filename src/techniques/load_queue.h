#pragma once

#include <pave/streamer.h>

#include "algorithms/list.h"
#include "algorithms/paged_array.h"

namespace pave::core {

/// A streamer's loads in the order of their start, and the tickets by which loaders name them. One list has
/// those that a loader has taken, then those that wait for one, and then spare records. Not thread-safe.
class LoadQueue {
 public:
  /// It has all that its upload needs, as its page's record has left the cache by then.
  struct alignas(64) Load {
    uint64_t offset = 0;
    uint32_t page = 0;
    uint32_t size = 0;
    uint32_t sole_parent = 0;
    uint32_t started_in = 0;  // the low bits of a round
    uint32_t index = 0;
    /// Odd from when it is taken until it ends. Its ticket is this above the index.
    uint32_t serial = 0;
    PageStaging bytes = {};
    Link<Load> link = {};
  };

  explicit LoadQueue(const Host& host) : all_(host) {}

  /// Secures the memory for one `start`.
  [[nodiscard]] Result<> prepare() { return first_spare_ == list_.back() ? grow() : Result<>(); }
  /// The caller fills in what comes before its `index`.
  [[nodiscard]] Load& start() {
    fetch_later(first_spare_->index);
    return *std::exchange(first_spare_, first_spare_->link.next);
  }
  void end(Load& load) {
    fetch_later(load.index);
    if (first_untaken_ == &load) first_untaken_ = load.link.next;
    load.serial += load.serial % 2;
    if (load.bytes) load.bytes = {};
    list_.remove(&load);
    list_.push_back(&load);
  }

  [[nodiscard]] std::optional<PageLoad> take() {
    if (first_untaken_ == first_spare_) return std::nullopt;
    Load& load = *std::exchange(first_untaken_, first_untaken_->link.next);
    return PageLoad{load.page, load.size, uint64_t{++load.serial} << 32 | load.index};
  }
  /// Null unless it is still waiting for its bytes.
  [[nodiscard]] const Load* find(const PageLoad& load) const {
    const auto index = static_cast<uint32_t>(load.ticket);
    const uint64_t serial = load.ticket >> 32;
    if (index >= all_.size() || serial % 2 == 0) return nullptr;
    fetch_later(index);
    const Load& own = all_[index];
    return own.serial == serial && own.page == load.page && !own.bytes ? &own : nullptr;
  }
  [[nodiscard]] Load* find(const PageLoad& load) {
    return const_cast<Load*>(std::as_const(*this).find(load));
  }

  /// Each part is linked to the next, and an empty one starts where that does.
  [[nodiscard]] Load* first() const { return list_.front(); }
  [[nodiscard]] const Load* first_untaken() const { return first_untaken_; }
  [[nodiscard]] const Load* first_spare() const { return first_spare_; }
  [[nodiscard]] Load& operator[](uint32_t index) { return all_[index]; }
  /// Loads mostly end in the order in which they start, so they are used in that of their indices.
  PAVE_ALWAYS_INLINE void fetch_later(uint32_t index) const {
    constexpr uint32_t ahead = 12;
    if (index + ahead < all_.size()) PAVE_PREFETCH(&all_[index + ahead]);
  }

 private:
  Result<> grow() {
    const uint32_t first = all_.size();
    PAVE_TRY(all_.grow("the loads of pages"));
    for (uint32_t index = first; index < all_.size(); ++index) {
      all_[index].index = index;
      list_.push_back(&all_[index]);
    }
    if (first == 0) first_untaken_ = first_spare_ = list_.front();
    return {};
  }

  PagedArray<Load, 64> all_;
  /// Unless it is empty, it ends with a spare.
  List<Load> list_;
  Load* first_untaken_ = nullptr;
  Load* first_spare_ = nullptr;
};

}  // namespace pave::core
