#pragma once

#include <pave/streamer.h>

#include "algorithms/list.h"
#include "algorithms/paged_array.h"

namespace pave::core {

/// A streamer's loads in the order of their start, and the tickets by which loaders name them. The first ones
/// have been taken by a loader, and the rest wait for one. Not thread-safe.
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
  [[nodiscard]] Result<> prepare() { return spare_.empty() ? grow() : Result<>(); }
  /// The caller fills in what comes before its `index`.
  [[nodiscard]] Load& start() {
    Load* const load = spare_.pop_front();
    fetch_later(load->index);
    started_.push_back(load);
    if (!first_untaken_) first_untaken_ = load;
    return *load;
  }
  void end(Load& load);

  [[nodiscard]] std::optional<PageLoad> take();
  /// Null unless it is still waiting for its bytes.
  [[nodiscard]] const Load* find(const PageLoad& load) const;
  [[nodiscard]] Load* find(const PageLoad& load) {
    return const_cast<Load*>(std::as_const(*this).find(load));
  }

  [[nodiscard]] Load* first() const { return started_.front(); }
  [[nodiscard]] Load* first_untaken() const { return first_untaken_; }
  [[nodiscard]] Load& operator[](uint32_t index) { return all_[index]; }

 private:
  Result<> grow();
  /// Loads mostly end in the order in which they start, so they are used in that of their indices.
  PAVE_ALWAYS_INLINE void fetch_later(uint32_t index) const {
    constexpr uint32_t ahead = 12;
    PAVE_PREFETCH(&all_[std::min(index + ahead, all_.size() - 1)]);
  }

  PagedArray<Load, 64> all_;
  List<Load> started_;
  List<Load> spare_;
  Load* first_untaken_ = nullptr;
};

}  // namespace pave::core
