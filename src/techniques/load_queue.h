#pragma once

#include "algorithms/queue.h"
#include "techniques/page_stager.h"

namespace pave::core {

inline constexpr uint32_t no_page = UINT32_MAX;

/// What a page's load and its eviction need of the graph. Each keeps a copy where it looks anyway, since a
/// round's time goes on cache misses.
struct PagePlace {
  uint64_t offset;
  uint32_t size;
  uint32_t sole_parent;  // or `no_page`

  [[nodiscard]] ByteRange range() const { return {offset, size}; }
};

/// A streamer's loads in the order of their start: those that a loader has taken, and then those that wait
/// for one. A load that ends leaves a gap. Only `grow` and `tidy` move any. Not thread-safe.
class LoadQueue {
 public:
  struct Load {
    PagePlace place;
    StagedPage bytes;
    uint32_t page;        // `no_page` in a gap
    uint32_t started_in;  // the low bits of a round, in which a page starts one load at most
  };

  explicit LoadQueue(const Host& host) : loads_(host) {}
  ~LoadQueue() {
    for (uint64_t at = head(); at != tail(); ++at) loads_[at].bytes.release();
  }

  [[nodiscard]] bool is_full() const { return loads_.is_full(); }
  [[nodiscard]] Result<> grow() { return loads_.reserve_more(1, "the loads of pages"); }
  /// Returns the low bits of its position, which are enough to find it by.
  uint32_t start(const Load& load) {
    fetch_after(tail());
    return static_cast<uint32_t>(loads_.push(load));
  }
  /// Its bytes have been released.
  void end(Load& load) {
    load.bytes = {};
    load.page = no_page;
    ++gaps_;
  }

  void drop_first_gaps() {
    const uint64_t first = head();
    while (!loads_.empty() && loads_.front().page == no_page) loads_.pop();
    gaps_ -= static_cast<size_t>(head() - first);
    untaken_ = std::max(untaken_, head());
  }
  /// Drops those that no loader has taken, which have ended. If the rest is mostly gaps, it closes those, and
  /// calls `moved(page, position)`.
  template <class Moved>
  void tidy(Moved moved) {
    for (; tail() != untaken_; loads_.pop_back()) --gaps_;
    drop_first_gaps();
    if (gaps_ <= loads_.size() / 2) return;
    uint64_t kept = tail();
    for (uint64_t at = tail(); at-- != head();) {
      if (loads_[at].page == no_page || --kept == at) continue;
      loads_[kept] = loads_[at];
      moved(loads_[kept].page, static_cast<uint32_t>(kept));
    }
    for (; head() != kept; loads_.pop()) --gaps_;
  }

  [[nodiscard]] std::optional<PageLoad> take() {
    while (untaken_ != tail()) {
      const auto at = static_cast<uint32_t>(untaken_++);
      if (const Load& load = loads_[at]; load.page != no_page)
        return PageLoad{load.page, load.place.size, uint64_t{load.started_in} << 32 | at};
    }
    return std::nullopt;
  }
  /// Null unless a loader's load is at this position. A ticket's low bits say where it was at first.
  [[nodiscard]] Load* find(const PageLoad& load, uint32_t at) {
    if (at - static_cast<uint32_t>(head()) >= untaken_ - head()) return nullptr;
    fetch_after(at);
    Load& own = loads_[at];
    return own.page == load.page && own.started_in == load.ticket >> 32 ? &own : nullptr;
  }

  /// The oldest, or null.
  [[nodiscard]] const Load* first() {
    drop_first_gaps();
    return loads_.empty() ? nullptr : &loads_.front();
  }
  [[nodiscard]] uint64_t head() const { return loads_.head(); }
  [[nodiscard]] uint64_t untaken() const { return untaken_; }
  [[nodiscard]] uint64_t tail() const { return loads_.tail(); }
  [[nodiscard]] Load& operator[](uint64_t at) { return loads_[at]; }
  /// Loads are mostly answered and uploaded in order.
  void fetch_after(uint64_t at) const {
    constexpr uint64_t ahead = 32;
    PAVE_PREFETCH(&loads_[at + ahead]);
  }

 private:
  Queue<Load> loads_;
  uint64_t untaken_ = 0;
  size_t gaps_ = 0;
};

}  // namespace pave::core
