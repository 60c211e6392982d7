#include "techniques/page_cache.h"

#include <pave/compiler.h>

#include <bit>

#include "algorithms/arithmetic.h"
#include "algorithms/radix_sort.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a streamer";
constexpr uint32_t pinned_priority = PageCache::highest_priority + 1;
constexpr uint8_t oldest_request = 2 + GranuleOrder::grace_rounds;
/// About as many cache lines as a core can fetch at once.
constexpr uint16_t fetch_depth = 24;

}  // namespace

PageCache::PageCache(const Host& host, const PageGraph& graph)
    : graph_(graph),
      pages_(host),
      states_(host),
      places_(host),
      admitted_children_(host),
      pins_(host),
      retry_in_(host),
      granules_(host),
      loads_(host),
      asked_(host),
      evicted_(host),
      vacated_(host),
      stack_(host),
      wanted_(host),
      absent_(host) {}

Result<> PageCache::open(uint64_t granule, uint64_t budget, uint64_t loading_limit) {
  shift_ = std::countr_zero(granule);
  loading_limit_ = loading_limit;
  const uint32_t count = graph_.page_count();
  PAVE_TRY(pages_.assign(count, {}, purpose));
  const auto granule_count = static_cast<size_t>(divide_up(graph_.size(), granule));
  PAVE_TRY(granules_.open(granule_count,
                          static_cast<size_t>(std::min<uint64_t>(budget >> shift_, granule_count))));
  for (Vector<uint32_t>* each : {&asked_, &evicted_, &stack_}) PAVE_TRY(each->reserve(count, purpose));
  PAVE_TRY(wanted_.open(count, purpose));
  PAVE_TRY(absent_.reserve(2 * size_t{count}, purpose));
  PAVE_TRY(states_.assign(count, State::absent, purpose));
  for (Vector<uint32_t>* each : {&admitted_children_, &pins_}) PAVE_TRY(each->assign(count, 0, purpose));
  PAVE_TRY(places_.assign(count, {}, purpose));
  PAVE_TRY(retry_in_.assign(count, 0, purpose));
  PAVE_TRY(vacated_.reserve(granule_count, purpose));

  for (uint32_t rank = 0; const uint32_t page : graph_.by_rank()) {
    const auto [offset, size] = graph_.range(page);
    const std::span<const uint32_t> parents = graph_.parents(page);
    const PagePlace place{offset, static_cast<uint32_t>(size), parents.size() == 1 ? parents[0] : no_page};
    pages_[page] = {
        .place = place, .rank = rank++, .is_plain = parents.size() == 1 && granules_of(place).size() == 1};
    largest_page_ = std::max<uint64_t>(largest_page_, granules_of(place).size());
    if (largest_page_ > budget >> shift_)
      return over_budget("a page", largest_page_, budget).append("that is page {}, of {size}", page, size);
  }
  for (uint32_t at = count; at-- > 0;) {
    places_[at] = pages_[graph_.by_offset()[at]].place;
    for (Granule& each : granules_of(places_[at])) {
      each.first_page = at;
      if (each.page_count < fetch_depth) ++each.page_count;
    }
  }
  return set_budget(budget);
}

// Requests.

/// Several at a time, so that their cache misses overlap.
void PageCache::note_requests() {
  const std::span<const Request> requests(requests_, std::exchange(request_count_, 0));
  for (const Request& request : requests) PAVE_PREFETCH(&pages_[request.page]);
  for (const auto [page, priority] : requests) {
    Page& state = pages_[page];
    const bool is_repeat = std::exchange(state.age, uint8_t{1}) == 1;
    if (!is_repeat || priority > state.asked_priority) state.asked_priority = static_cast<uint16_t>(priority);
    list(page);
  }
}

void PageCache::cancel(uint32_t page) {
  note_requests();
  pages_[page].age = 0;
  if (states_[page] == State::loading && !load_of(page).bytes && pins_[page] == 0) remove(page);
}

Result<> PageCache::pin(uint32_t page) {
  if (pages_[page].is_pinned) return {};
  change_pins(page, +1);
  if (const uint64_t needed = pinned_; needed > budget_) {
    change_pins(page, -1);
    return over_budget("the pinned pages and their ancestors", needed, budget_ << shift_)
        .append("page {} is not pinned", page);
  }
  pages_[page].is_pinned = true;
  if (!pages_[page].is_listed && !is_admitted(page)) pages_[page].age = 0;  // any request was served
  list(page);
  return {};
}

void PageCache::unpin(uint32_t page) {
  if (pages_[page].is_pinned) change_pins(page, -1);
  pages_[page].is_pinned = false;
}

Result<> PageCache::set_budget(uint64_t budget) {
  if (largest_page_ > budget >> shift_) return over_budget("a page", largest_page_, budget);
  if (pinned_ > budget >> shift_) return over_budget("the pinned pages and their ancestors", pinned_, budget);
  budget_ = budget >> shift_;
  return {};
}

void PageCache::list(uint32_t page) {
  if (!pages_[page].is_listed) asked_.push_back(page);
  pages_[page].is_listed = true;
}

void PageCache::change_pins(uint32_t page, int change) {
  const auto flips = [&](uint32_t& count) { return change > 0 ? count++ == 0 : --count == 0; };
  if (flips(pins_[page])) stack_.push_back(page);
  while (!stack_.empty()) {
    const uint32_t next = stack_.pop_back();
    for (Granule& granule : granules_of(pages_[next].place)) {
      if (flips(granule.pins)) change > 0 ? ++pinned_ : --pinned_;
    }
    for_each_parent(next, pages_[next].place.sole_parent, [&](uint32_t parent) {
      if (flips(pins_[parent])) stack_.push_back(parent);
    });
  }
}

Error PageCache::over_budget(const char* what, uint64_t granules, uint64_t budget) const {
  return {ErrorCode::limit_exceeded,
          "the streamer's budget is {size}, and {text} would take {size} in granules of {size}",
          budget,
          what,
          granules << shift_,
          uint64_t{1} << shift_};
}

// A round.

Result<> PageCache::plan(std::span<const Request> feedback) {
  note_requests();
  // A load that nobody has started takes its chances again, so that the queue is always in order of priority.
  for (uint64_t at = loads_.untaken(); at != loads_.tail(); ++at) {
    if (loads_[at].page != no_page) remove(loads_[at].page);
  }
  loads_.tidy([&](uint32_t page, uint32_t at) { pages_[page].load = at; });
  granules_.start_round();
  evicted_.clear();
  fetched_victims_ = 0;
  weigh(feedback);
  if (granules_.used() > budget_) make_room(0, pinned_priority);
  const Result<> admitted = admit_absent();
  unlist_served();
  granules_.end_round(vacated_);
  statistics_.evicted_pages += evicted_.size();
  statistics_.resident_pages -= evicted_.size();
  return admitted;
}

void PageCache::weigh(std::span<const Request> feedback) {
  absent_.clear();
  statistics_.waiting_pages = 0;
  for (size_t i = 0; i < feedback.size(); ++i) {
    if (i + fetch_depth < feedback.size()) PAVE_PREFETCH(&pages_[feedback[i + fetch_depth].page]);
    want(feedback[i].page, feedback[i].priority);
  }
  for (const uint32_t page : asked_) {
    weigh_standing(page);
    uint8_t& age = pages_[page].age;
    if (is_resident(page)) age = 0;
    if (age != 0 && age < oldest_request) ++age;
  }
  end_walk();
}

void PageCache::unlist_served() {
  const auto is_done = [&](uint32_t page) {
    Page& state = pages_[page];
    state.is_listed = !is_admitted(page) && (state.is_pinned || state.age != 0);
    return !state.is_listed;
  };
  asked_.truncate(asked_.size() - std::ranges::remove_if(asked_, is_done).size());
}

/// The requests that are being served stand too, but that matters only once their granules could be evicted.
void PageCache::weigh_loads() {
  loads_weighed_in_ = granules_.round();
  for (uint64_t at = loads_.head(); at != loads_.untaken(); ++at) {
    if (loads_[at].page != no_page) weigh_standing(loads_[at].page);
  }
  end_walk();
}

PAVE_ALWAYS_INLINE void PageCache::weigh_standing(uint32_t page) {
  const Page& state = pages_[page];
  if (state.is_pinned && !is_resident(page)) {
    want(page, pinned_priority);
  } else if (state.age != 0) {
    want(page, state.asked_priority);
  }
}

/// A walk visits each page once.
PAVE_ALWAYS_INLINE void PageCache::want(uint32_t page, uint32_t priority) {
  Page& state = pages_[page];
  if (state.is_wanted) {
    state.priority = std::max(state.priority, priority);
    return;
  }
  state.priority = priority;
  state.is_wanted = true;
  state.is_refused = false;
  wanted_.insert(state.rank);
  PAVE_PREFETCH(&graph_.by_rank()[state.rank]);
  PAVE_PREFETCH(&pages_[parent_to_fetch(state.place)]);
  PAVE_PREFETCH(&granules_[state.place.offset >> shift_]);
}

/// Descendants come first, so each page's priority is final when it passes to its parents, and to its
/// granules if it is admitted.
void PageCache::end_walk() {
  wanted_.drain([&](uint32_t rank) {
    const uint32_t page = graph_.by_rank()[rank];
    Page& state = pages_[page];
    state.is_wanted = false;
    const uint32_t priority = state.priority;
    for_each_parent(page, state.place.sole_parent, [&](uint32_t parent) {
      want(parent, priority);
      PAVE_PREFETCH(&admitted_children_[parent]);
    });
    if (is_admitted(page)) {
      for (Granule& granule : granules_of(state.place)) granules_.touch(granule, priority);
      return;
    }
    if (absent_.empty() || absent_.back().key != priority) absent_.push_back({priority, no_page});
    state.load = std::exchange(absent_.back().first, page);
    ++statistics_.waiting_pages;
  });
}

/// Parents come first: their priority is never lower than a child's, and their rank always is.
Result<> PageCache::admit_absent() {
  radix_sort<Run>(absent_, {absent_.end(), absent_.size()});
  while (!absent_.empty()) {
    uint64_t entered = UINT64_MAX;  // the granule in which the run's last page ended
    for (uint32_t next = absent_.pop_back().first; next != no_page;) {
      Page& state = pages_[next];
      const uint32_t page = std::exchange(next, state.load);
      const PagePlace& place = state.place;
      if (statistics_.loading_bytes + place.size > loading_limit_) return {};
      if (state.has_failed && retry_in_[page] > granules_.round()) continue;
      if (loads_.is_full()) PAVE_TRY(loads_.grow());

      // Most pages join their siblings.
      if (state.is_plain && place.offset >> shift_ == entered && is_admitted(place.sole_parent)) [[likely]] {
        ++granules_[entered].users;
        ++admitted_children_[place.sole_parent];
      } else if (enter(page)) {
        entered = (place.range().end() - 1) >> shift_;
      } else {
        entered = UINT64_MAX;
        continue;
      }
      statistics_.loading_bytes += place.size;
      --statistics_.waiting_pages;
      states_[page] = State::loading;
      state.load = loads_.start({place, {}, page, static_cast<uint32_t>(granules_.round())});
      if (!state.is_listed) state.age = 0;  // it loads only as an ancestor
    }
  }
  return {};
}

/// Counts the page into its granules and its parents, if those are admitted and there is room.
bool PageCache::enter(uint32_t page) {
  Page& state = pages_[page];
  if (!find_room(page)) {
    // A request that cannot be served must not hold its ancestors for ever.
    if (state.is_refused && state.age == oldest_request) state.age = 0;
    return false;
  }
  for_each_parent(page, state.place.sole_parent, [&](uint32_t parent) { ++admitted_children_[parent]; });
  for (Granule& granule : granules_of(state.place)) granules_.add_user(granule, state.priority);
  return true;
}

bool PageCache::find_room(uint32_t page) {
  Page& state = pages_[page];
  const std::span<Granule> own = granules_of(state.place);
  // Its own granules must not be among those that make room for it. They may fall empty all the same.
  for (;;) {
    bool has_parents = true;
    for_each_parent(page, state.place.sole_parent, [&](uint32_t parent) {
      has_parents = has_parents && is_admitted(parent);
      state.is_refused = state.is_refused || pages_[parent].is_refused;
    });
    if (!has_parents) return false;
    const auto fresh = static_cast<uint64_t>(std::ranges::count(own, 0u, &Granule::users));
    if (granules_.used() + fresh <= budget_) break;
    for (Granule& granule : own) granule.is_spared = true;
    state.is_refused = !make_room(fresh, state.priority);
    for (Granule& granule : own) granule.is_spared = false;
    if (state.is_refused) return false;
  }
  return true;
}

/// Evicts enough to let in `count` more granules, if that many are of less use than the request, or else
/// none.
bool PageCache::make_room(uint64_t count, uint32_t priority) {
  const uint64_t excess = granules_.used() + count - budget_;
  if (!line_up(excess, priority)) return false;
  for (const Granule* victim : granules_.victims()) {
    if (granules_.used() + count > budget_) evict(*victim);
  }
  return true;
}

bool PageCache::line_up(uint64_t count, uint32_t priority) {
  // All that the loads need was wanted in that round or later.
  const Load* const oldest = loads_.first();
  const uint64_t served = oldest ? std::max(round_of(*oldest), loads_weighed_in_) : granules_.round();
  if (served <= granules_.first_recent_round()) {
    if (granules_.line_up_old(count, served)) return true;
    weigh_loads();
  }
  return granules_.line_up(count, priority);
}

/// If it has admitted children it is left on the stack.
PAVE_ALWAYS_INLINE void PageCache::take_out(uint32_t page, const PagePlace& place) {
  const State was = std::exchange(states_[page], State::absent);
  if (was == State::absent) return;
  if (was == State::resident) {
    evicted_.push_back(page);
    statistics_.live_bytes -= place.size;
  } else {
    drop_load(page);
  }
  for (Granule& granule : granules_of(place)) granules_.remove_user(granule);
  for_each_parent(page, place.sole_parent, [&](uint32_t parent) { --admitted_children_[parent]; });
  if (admitted_children_[page] > 0) stack_.push_back(page);
}

/// Its request still stands.
void PageCache::drop_load(uint32_t page) {
  Load& load = load_of(page);
  statistics_.loading_bytes -= load.place.size;
  load.bytes.release();
  loads_.end(load);
  if (pages_[page].is_pinned || pages_[page].age != 0) list(page);
}

void PageCache::evict(const Granule& granule) {
  if (fetched_victims_-- == 0) fetch_victims();
  const uint32_t* page = &graph_.by_offset()[granule.first_page];
  for (const PagePlace* place = &places_[granule.first_page]; granule.users > 0;) take_out(*page++, *place++);
  take_out_orphans();
}

/// The way to the pages of the oldest granules is a chain of cache misses. Taking each step for several of
/// them lets those overlap.
void PageCache::fetch_victims() {
  constexpr uint32_t places_per_line = 64 / sizeof(PagePlace);
  const Granule* list[fetch_depth];
  const std::span<const Granule* const> oldest = granules_.oldest(list);
  for (const Granule* granule : oldest) {
    const uint32_t end = granule->first_page + granule->page_count;
    for (const uint32_t at : {granule->first_page, end - 1}) PAVE_PREFETCH(&graph_.by_offset()[at]);
    for (uint32_t at = granule->first_page; at < end; at += places_per_line) PAVE_PREFETCH(&places_[at]);
  }
  for (const Granule* granule : oldest) {
    for (const uint32_t at : {granule->first_page, granule->first_page + granule->page_count - 1}) {
      const uint32_t page = graph_.by_offset()[at];
      PAVE_PREFETCH(&states_[page]);
      PAVE_PREFETCH(&admitted_children_[page]);
      PAVE_PREFETCH(&admitted_children_[parent_to_fetch(places_[at])]);
    }
  }
  fetched_victims_ = fetch_depth - 1;
}

/// Takes out the page and its descendants.
void PageCache::remove(uint32_t page) {
  take_out(page, pages_[page].place);
  take_out_orphans();
}

void PageCache::take_out_orphans() {
  while (!stack_.empty()) {
    for (const uint32_t child : graph_.children(stack_.pop_back())) take_out(child, pages_[child].place);
  }
}

// Loads.

void PageCache::fail(Load* load, uint32_t delay) {
  ++statistics_.failed_loads;
  pages_[load->page].has_failed = true;
  retry_in_[load->page] = granules_.round() + 1 + delay;
  remove(load->page);
}

auto PageCache::start_uploads(uint64_t& at, uint64_t room, std::span<Load*> list) -> std::span<Load* const> {
  size_t count = 0;
  uint64_t next = std::max(at, loads_.head());
  for (const uint64_t end = loads_.untaken(); next != end && count < list.size(); ++next) {
    loads_.fetch_after(next);
    Load& load = loads_[next];
    if (!load.bytes) continue;
    bool has_parents = true;
    for_each_parent(load.page, load.place.sole_parent,
                    [&](uint32_t parent) { has_parents &= states_[parent] >= State::uploading; });
    if (!has_parents) continue;
    if (load.place.size > room) break;
    room -= load.place.size;
    states_[load.page] = State::uploading;
    list[count++] = &load;
  }
  at = next;
  return list.first(count);
}

void PageCache::end_uploads(std::span<Load* const> list, size_t count) {
  uint64_t bytes = 0;
  for (Load* const load : list.first(count)) {
    states_[load->page] = State::resident;
    bytes += load->place.size;
    loads_.end(*load);
  }
  for (const Load* const load : list.subspan(count)) states_[load->page] = State::loading;
  loads_.drop_first_gaps();
  statistics_.resident_pages += count;
  statistics_.loading_bytes -= bytes;
  statistics_.live_bytes += bytes;
  statistics_.uploaded_bytes += bytes;
}

}  // namespace pave::core
