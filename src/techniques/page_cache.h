#pragma once

#include <pave/streamer.h>

#include "algorithms/descending_set.h"
#include "algorithms/page_graph.h"
#include "techniques/granule_order.h"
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
  static constexpr uint32_t highest_priority = GranuleOrder::highest_priority;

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
  /// Null unless it is still waiting for its bytes.
  [[nodiscard]] Load* find(const PageLoad& load) {
    if (load.page >= pages_.size()) return nullptr;
    Load* own = loads_.find(load, static_cast<uint32_t>(load.ticket));
    if (!own) own = loads_.find(load, pages_[load.page].load);
    return own && !own->bytes ? own : nullptr;
  }
  void fail(Load* load, uint32_t delay);

  /// Fills `list` with the next loads from position `at` that have their bytes and whose parents come before
  /// them, up to `room` bytes. Only `plan` could take those away, so they may be read without a lock.
  [[nodiscard]] std::span<Load* const> start_uploads(uint64_t& at, uint64_t room, std::span<Load*> list);
  /// The first `count` are resident, and their bytes released. The others go on waiting.
  void end_uploads(std::span<Load* const> list, size_t count);

  /// These two never change, so any thread may ask.
  [[nodiscard]] size_t page_count() const { return pages_.size(); }
  [[nodiscard]] ByteRange range(uint32_t page) const { return pages_[page].place.range(); }
  [[nodiscard]] bool is_resident(uint32_t page) const { return states_[page] == State::resident; }
  [[nodiscard]] const StreamerStatistics& statistics() const { return statistics_; }

 private:
  using Granule = GranuleOrder::Granule;

  enum class State : uint8_t { absent, loading, uploading, resident };
  /// Half a cache line. Eviction does without it.
  struct alignas(32) Page {
    PagePlace place;
    uint32_t priority;  // in the last walk that came to it
    uint32_t rank;
    /// While it is loading, its position in `loads_`. While it is in `absent_`, the next page of its run.
    uint32_t load;
    uint16_t asked_priority;
    /// Of its own request: 0 if none stands, 1 when it is made, and one more for each round that weighs it.
    /// It counts only while the page is listed or loading.
    uint8_t age;
    bool has_failed : 1;  // ever, so that `retry_in_` says when
    bool is_pinned : 1;
    bool is_listed : 1;   // in `asked_`
    bool is_wanted : 1;   // in `wanted_`
    bool is_refused : 1;  // since that walk, for want of room
    bool is_plain : 1;    // it has one parent, and lies in one granule
  };
  /// Absent pages of one priority that the walk came to in turn.
  struct Run {
    uint32_t key;
    uint32_t first;
  };

  [[nodiscard]] std::span<Granule> granules_of(const PagePlace& place) {
    return {&granules_[place.offset >> shift_], &granules_[(place.range().end() - 1) >> shift_] + 1};
  }
  template <class Visit>
  PAVE_ALWAYS_INLINE void for_each_parent(uint32_t page, uint32_t sole_parent, Visit visit) const {
    if (sole_parent != no_page) return visit(sole_parent);
    for (const uint32_t parent : graph_.parents(page)) visit(parent);
  }
  [[nodiscard]] bool is_admitted(uint32_t page) const { return states_[page] != State::absent; }
  [[nodiscard]] Load& load_of(uint32_t page) { return loads_[pages_[page].load]; }
  /// Any page will do for one that has no sole parent.
  [[nodiscard]] size_t parent_to_fetch(const PagePlace& place) const {
    return std::min<size_t>(place.sole_parent, pages_.size() - 1);
  }
  [[nodiscard]] uint64_t round_of(const Load& load) const {
    return granules_.round() - (static_cast<uint32_t>(granules_.round()) - load.started_in);
  }
  void note_requests();
  void list(uint32_t page);
  void change_pins(uint32_t page, int change);
  [[nodiscard]] Error over_budget(const char* what, uint64_t granules, uint64_t budget) const;

  void weigh(std::span<const Request> feedback);
  void unlist_served();
  void weigh_loads();
  void weigh_standing(uint32_t page);
  void want(uint32_t page, uint32_t priority);
  void end_walk();
  Result<> admit_absent();
  bool enter(uint32_t page);
  bool find_room(uint32_t page);
  bool make_room(uint64_t count, uint32_t priority);
  bool line_up(uint64_t count, uint32_t priority);
  void take_out(uint32_t page, const PagePlace& place);
  void drop_load(uint32_t page);
  void take_out_orphans();
  void evict(const Granule& granule);
  void fetch_victims();
  void remove(uint32_t page);

  const PageGraph& graph_;
  int shift_ = 0;
  uint64_t budget_ = 0;  // in granules, as are the next two
  uint64_t largest_page_ = 0;
  uint64_t pinned_ = 0;
  uint64_t loading_limit_ = 0;
  uint64_t loads_weighed_in_ = 0;

  Vector<Page> pages_;
  Vector<State> states_;
  Vector<PagePlace> places_;  // in order of offset
  Vector<uint32_t> admitted_children_;
  Vector<uint32_t> pins_;  // its own, and one for each child that has any
  Vector<uint64_t> retry_in_;
  GranuleOrder granules_;       // its users are the admitted pages
  LoadQueue loads_;             // parents first
  Request requests_[256] = {};  // not yet noted in their pages
  size_t request_count_ = 0;
  Vector<uint32_t> asked_;  // the pages to weigh in the next round
  Vector<uint32_t> evicted_;
  Vector<uint32_t> vacated_;
  StreamerStatistics statistics_;

  // Scratch.
  Vector<uint32_t> stack_;
  DescendingSet wanted_;          // ranks
  Vector<Run> absent_;            // by priority, with as much room again for sorting
  uint32_t fetched_victims_ = 0;  // that have yet to be evicted
};

}  // namespace pave::core
