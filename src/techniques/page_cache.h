#pragma once

#include <pave/streamer.h>

#include "algorithms/descending_set.h"
#include "algorithms/list.h"
#include "algorithms/page_graph.h"
#include "techniques/load_queue.h"

namespace pave::core {

/// Decides which pages of a layout to load and which to evict. A page is *admitted* from the start of its
/// load, and only if its parents are. The granules under the admitted pages are never more than the budget.
///
/// Evicting one page frees nothing, so it evicts a granule at a time: its pages, and all their descendants.
/// That is safe to judge by the granule alone, since asking for a page also asks for its ancestors, so that
/// none is ever less useful than a descendant.
///
/// Not thread-safe.
class PageCache {
 public:
  using Load = LoadQueue::Load;
  struct Request {
    uint32_t page;
    uint32_t priority;
  };
  static constexpr uint32_t highest_priority = UINT16_MAX;

  PageCache(const Host& host, const PageGraph& graph);
  [[nodiscard]] Result<> open(uint64_t granule, uint64_t budget, uint64_t loading_limit);

  // Pages are in range.
  void request(uint32_t page, uint16_t priority) {
    requests_[request_count_++] = {page, priority};
    if (request_count_ == std::size(requests_)) note_requests();
  }
  void cancel(uint32_t page);
  [[nodiscard]] Result<> pin(uint32_t page);
  void unpin(uint32_t page);
  [[nodiscard]] Result<> set_budget(uint64_t budget);

  /// Starts a round: weighs these requests with the standing ones, evicts, and admits. A failure only admits
  /// fewer. It needs `vacated` to be empty.
  [[nodiscard]] Result<> plan(std::span<const Request> feedback);
  /// The resident pages that the last round evicted.
  [[nodiscard]] std::span<const uint32_t> evicted() const { return evicted_; }
  /// The granules that it left with no admitted page, highest first, for the caller to take. Only `plan`
  /// touches them, so its caller needs no lock.
  [[nodiscard]] Vector<uint32_t>& vacated() { return vacated_; }

  [[nodiscard]] std::optional<PageLoad> take_load() { return loads_.take(); }
  [[nodiscard]] const Load* find(const PageLoad& load) const { return loads_.find(load); }
  [[nodiscard]] Load* find(const PageLoad& load) { return loads_.find(load); }
  void fail(Load* load, uint32_t delay);

  /// The first load that has its bytes and resident parents. Only `plan` can take such a one away.
  [[nodiscard]] Load* first_complete() const { return complete_from(loads_.first()); }
  /// Its range, extended over the next loads for as long as their bytes have come and no granule is left out,
  /// up to `most`. Their parents need not be resident.
  [[nodiscard]] ByteRange run_from(const Load& load, uint64_t most) const;
  /// Makes its page resident and ends the load. Returns the next complete one.
  PAVE_ALWAYS_INLINE Load* finish(Load* load) {
    states_[load->page] = State::resident;
    ++statistics_.resident_pages;
    statistics_.live_bytes += load->size;
    statistics_.uploaded_bytes += load->size;
    Load* const next = load->link.next;
    end(*load);
    return complete_from(next);
  }

  /// It never changes, so any thread may ask.
  [[nodiscard]] ByteRange range(uint32_t page) const { return {pages_[page].offset, pages_[page].size}; }
  [[nodiscard]] bool is_resident(uint32_t page) const { return states_[page] == State::resident; }
  [[nodiscard]] const StreamerStatistics& statistics() const { return statistics_; }

 private:
  static constexpr uint32_t no_page = UINT32_MAX;

  enum class State : uint8_t { absent, loading, resident };
  /// A round's time goes on fetching these, so each is half a cache line and repeats what it needs of the
  /// graph.
  struct alignas(32) Page {
    uint64_t offset;
    uint32_t size;
    uint32_t sole_parent;  // or `no_page`
    uint32_t priority;     // in the last walk that came to it
    uint32_t rank;
    uint32_t admitted_children;
    uint16_t asked_priority;
    /// Of its own request: 0 if none stands, 1 when it is made, and one more for each round that weighs it.
    uint8_t age;
    bool has_failed : 1;  // ever, so that `retry_in_` says when
    bool is_pinned : 1;
    bool is_listed : 1;   // in `asked_`
    bool is_wanted : 1;   // in `wanted_`
    bool is_refused : 1;  // since that walk, for want of room
  };
  struct Granule {
    uint64_t wanted_in;
    /// The highest of the last few rounds, and the last that had it.
    uint64_t priority_in;
    uint32_t priority;
    uint32_t users;  // admitted pages
    uint32_t pins;
    uint32_t first_page;  // in order of offset
    uint16_t page_count;  // to fetch ahead, so it may be too few
    bool is_spared;
    Link<Granule> link;
  };
  struct Sortable {
    uint32_t key;
    uint32_t page;
  };

  [[nodiscard]] std::span<Granule> granules_of(uint32_t page);
  template <class Visit>
  PAVE_ALWAYS_INLINE void for_each_parent(uint32_t page, uint32_t sole_parent, Visit visit) const {
    if (sole_parent != no_page) return visit(sole_parent);
    for (const uint32_t parent : graph_.parents(page)) visit(parent);
  }
  [[nodiscard]] uint32_t index_of(const Granule& granule) const {
    return static_cast<uint32_t>(&granule - granules_.begin());
  }
  [[nodiscard]] bool is_admitted(uint32_t page) const { return states_[page] != State::absent; }
  [[nodiscard]] Load& load_of(uint32_t page) { return loads_[load_indices_[page]]; }
  PAVE_ALWAYS_INLINE void fetch_parent(const Page& page) const {
    PAVE_PREFETCH(&pages_[std::min<size_t>(page.sole_parent, pages_.size() - 1)]);
  }
  [[nodiscard]] uint64_t round_of(const Load& load) const {
    return round_ - (static_cast<uint32_t>(round_) - load.started_in);
  }
  void note_requests();
  void list(uint32_t page);
  void change_pins(uint32_t page, int change);
  [[nodiscard]] Error over_budget(const char* what, uint64_t granules, uint64_t budget) const;

  void weigh(std::span<const Request> feedback);
  void unlist_served();
  void order_entered();
  void weigh_loads();
  void weigh_standing(uint32_t page);
  void want(uint32_t page, uint32_t priority);
  void end_walk();
  void lend(Granule& granule, uint32_t priority) const;
  void touch(Granule& granule, uint32_t priority);
  [[nodiscard]] List<Granule>& list_of(const Granule& granule) {
    return granule.wanted_in == round_ ? newest_ : older_;
  }
  Result<> admit_absent();
  Result<> admit(uint32_t page);
  bool find_room(uint32_t page);
  bool make_room(uint64_t count, uint32_t priority);
  void line_up(uint64_t count, uint32_t priority);
  bool line_up_old(uint64_t count, uint64_t wanted_before);
  void take_out(uint32_t page);
  void take_out_orphans();
  void evict(const Granule& granule);
  void fetch_victims(uint64_t count);
  void remove(uint32_t page);
  [[nodiscard]] PAVE_ALWAYS_INLINE Load* complete_from(Load* load) const {
    for (; load != loads_.first_untaken(); load = load->link.next) {
      if (!load->bytes) continue;
      bool has_parents = true;
      for_each_parent(load->page, load->sole_parent,
                      [&](uint32_t parent) { has_parents &= is_resident(parent); });
      if (has_parents) return load;
    }
    return nullptr;
  }
  void end(Load& load) {
    statistics_.loading_bytes -= load.size;
    loads_.end(load);
  }

  const PageGraph& graph_;
  int shift_ = 0;
  uint64_t budget_ = 0;  // in granules, as are the next three
  uint64_t largest_page_ = 0;
  uint64_t used_ = 0;
  uint64_t pinned_ = 0;
  uint64_t loading_limit_ = 0;
  uint64_t round_ = 0;
  uint64_t loads_weighed_in_ = 0;

  Vector<Page> pages_;
  Vector<State> states_;
  Vector<uint32_t> load_indices_;  // while it is loading
  Vector<uint32_t> pins_;          // its own, and one for each child that has any
  Vector<uint64_t> retry_in_;
  Vector<Granule> granules_;
  /// The granules in use, in the order in which age evicts them: by round, and within one descendants first.
  List<Granule> older_;
  List<Granule> newest_;
  LoadQueue loads_;             // parents first
  Request requests_[256] = {};  // not yet noted in their pages
  size_t request_count_ = 0;
  Vector<uint32_t> asked_;  // the pages to weigh in the next round
  Vector<uint32_t> evicted_;
  DescendingSet emptied_;  // granules, which may be in use again before the round ends
  Vector<uint32_t> vacated_;
  StreamerStatistics statistics_;

  // Scratch.
  Vector<uint32_t> stack_;
  DescendingSet wanted_;     // ranks
  DescendingSet entered_;    // the granules that only an admission wanted in this round
  Vector<Sortable> absent_;  // by priority, with as much room again for sorting
  uint64_t absent_bytes_ = 0;
  Vector<Granule*> victims_;
  Vector<uint64_t> by_priority_;  // a heap, built in a round that runs out of old granules
  bool has_priorities_ = false;
};

}  // namespace pave::core
