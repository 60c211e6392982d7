#pragma once

#include "algorithms/descending_set.h"
#include "algorithms/list.h"

namespace pave::core {

/// Counts the pages in each of a streamer's granules, and knows which granules are of least use: first those
/// that no round has wanted lately, the oldest first, and then those of the lowest priority. Not thread-safe.
class GranuleOrder {
 public:
  /// For so many rounds after it was last wanted, a granule yields only to a higher priority.
  static constexpr uint64_t grace_rounds = 3;
  static constexpr uint32_t highest_priority = UINT16_MAX;

  struct alignas(64) Granule {
    uint64_t wanted_in;
    /// The highest of the last few rounds, and the last that had it.
    uint64_t priority_in;
    uint32_t priority;
    uint32_t users;
    uint32_t pins;
    uint32_t first_page;  // in order of offset
    uint16_t page_count;  // to fetch ahead, so it may be too few
    bool is_spared;
    Link<Granule> link;
  };

  explicit GranuleOrder(const Host& host)
      : granules_(host), entered_(host), emptied_(host), victims_(host), by_priority_(host) {}
  /// No more than `most_used` will have users at once.
  [[nodiscard]] Result<> open(size_t count, size_t most_used);

  [[nodiscard]] Granule& operator[](uint64_t index) { return granules_[static_cast<size_t>(index)]; }
  [[nodiscard]] uint64_t used() const { return used_; }
  [[nodiscard]] uint64_t round() const { return round_; }
  /// What was last wanted before this round is old.
  [[nodiscard]] uint64_t first_recent_round() const;

  void start_round();
  /// Adds the granules that have fallen empty since the last, highest first.
  void end_round(Vector<uint32_t>& vacated);

  /// One of its users is wanted. Descendants come before their ancestors.
  void touch(Granule& granule, uint32_t priority);
  void add_user(Granule& granule, uint32_t priority);
  PAVE_ALWAYS_INLINE void remove_user(Granule& granule) {
    if (--granule.users > 0) return;
    --used_;
    list_of(granule).remove(&granule);
    emptied_.insert(index_of(granule));
  }

  /// Makes the victims `count` granules that are neither pinned nor spared, and were last wanted before that
  /// round. Returns whether there were enough.
  [[nodiscard]] bool line_up_old(uint64_t count, uint64_t wanted_before);
  /// The same, from those that are old and then from those of a lower priority.
  [[nodiscard]] bool line_up(uint64_t count, uint32_t priority);
  [[nodiscard]] std::span<Granule* const> victims() const { return victims_; }
  /// Fills `list` with the likeliest of the next victims.
  [[nodiscard]] std::span<const Granule* const> oldest(std::span<const Granule*> list) const;

 private:
  [[nodiscard]] uint32_t index_of(const Granule& granule) const {
    return static_cast<uint32_t>(&granule - granules_.begin());
  }
  [[nodiscard]] List<Granule>& list_of(const Granule& granule) {
    return granule.wanted_in == round_ ? newest_ : older_;
  }
  void lend(Granule& granule, uint32_t priority) const;

  Vector<Granule> granules_;
  uint64_t used_ = 0;
  uint64_t round_ = 0;
  /// Those in use, in the order in which age evicts them: by round, and within one descendants first.
  List<Granule> older_;
  List<Granule> newest_;
  DescendingSet entered_;  // those that only a new user wanted in this round
  DescendingSet emptied_;  // they may be in use again before the round ends
  Vector<Granule*> victims_;
  Vector<uint64_t> by_priority_;  // a heap, built in a round that runs out of old granules
  bool has_priorities_ = false;
};

}  // namespace pave::core
