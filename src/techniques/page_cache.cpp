#include "techniques/page_cache.h"

#include <pave/compiler.h>

#include <bit>

#include "algorithms/arithmetic.h"
#include "algorithms/radix_sort.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a streamer";
constexpr uint32_t pinned_priority = PageCache::highest_priority + 1;
/// For so many rounds after it was last asked for, a page yields only to a higher priority.
constexpr uint64_t grace_rounds = 3;
constexpr uint8_t oldest_request = 2 + grace_rounds;
/// About as many cache lines as a core can fetch at once.
constexpr uint16_t fetch_depth = 24;

}  // namespace

PageCache::PageCache(const Host& host, const PageGraph& graph)
    : graph_(graph),
      pages_(host),
      states_(host),
      load_indices_(host),
      pins_(host),
      retry_in_(host),
      granules_(host),
      loads_(host),
      asked_(host),
      evicted_(host),
      emptied_(host),
      vacated_(host),
      stack_(host),
      wanted_(host),
      entered_(host),
      absent_(host),
      victims_(host),
      by_priority_(host) {}

Result<> PageCache::open(uint64_t granule, uint64_t budget, uint64_t loading_limit) {
  shift_ = std::countr_zero(granule);
  loading_limit_ = loading_limit;
  const uint32_t count = graph_.page_count();
  PAVE_TRY(pages_.assign(count, {}, purpose));
  PAVE_TRY(granules_.assign(static_cast<size_t>(divide_up(graph_.size(), granule)), {}, purpose));
  for (Vector<uint32_t>* each : {&asked_, &evicted_, &stack_}) PAVE_TRY(each->reserve(count, purpose));
  PAVE_TRY(wanted_.open(count, purpose));
  PAVE_TRY(absent_.reserve(2 * size_t{count}, purpose));
  PAVE_TRY(states_.assign(count, State::absent, purpose));
  for (Vector<uint32_t>* each : {&load_indices_, &pins_}) PAVE_TRY(each->assign(count, 0, purpose));
  PAVE_TRY(retry_in_.assign(count, 0, purpose));
  PAVE_TRY(vacated_.reserve(granules_.size(), purpose));
  for (DescendingSet* each : {&emptied_, &entered_}) PAVE_TRY(each->open(granules_.size(), purpose));
  const auto most = static_cast<size_t>(std::min<uint64_t>(budget >> shift_, granules_.size()));
  PAVE_TRY(victims_.reserve(most, purpose));
  PAVE_TRY(by_priority_.reserve(most, purpose));

  for (uint32_t rank = 0; const uint32_t page : graph_.by_rank()) {
    const auto [offset, size] = graph_.range(page);
    const std::span<const uint32_t> parents = graph_.parents(page);
    pages_[page] = {.offset = offset,
                    .size = static_cast<uint32_t>(size),
                    .sole_parent = parents.size() == 1 ? parents[0] : no_page,
                    .rank = rank++};
    largest_page_ = std::max<uint64_t>(largest_page_, granules_of(page).size());
    if (largest_page_ > budget >> shift_)
      return over_budget("a page", largest_page_, budget).append("that is page {}, of {size}", page, size);
  }
  for (uint32_t at = count; at-- > 0;) {
    for (Granule& each : granules_of(graph_.by_offset()[at])) {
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
    for (Granule& granule : granules_of(next)) {
      if (flips(granule.pins)) change > 0 ? ++pinned_ : --pinned_;
    }
    for_each_parent(next, pages_[next].sole_parent, [&](uint32_t parent) {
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
  while (loads_.first_untaken() != loads_.first_spare()) remove(loads_.first_untaken()->page);
  ++round_;
  evicted_.clear();
  older_.splice(newest_);
  has_priorities_ = false;
  weigh(feedback);
  if (used_ > budget_) make_room(0, pinned_priority);
  const Result<> admitted = admit_absent();
  unlist_served();
  order_entered();
  emptied_.drain([&](uint32_t index) {
    if (granules_[index].users == 0) vacated_.push_back(index);
  });
  return admitted;
}

void PageCache::weigh(std::span<const Request> feedback) {
  absent_.clear();
  absent_bytes_ = 0;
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

/// Pages are admitted by priority, but descendants must go first, and they mostly lie higher.
void PageCache::order_entered() {
  List<Granule> ordered;
  entered_.drain([&](uint32_t index) {
    if (granules_[index].users == 0) return;
    newest_.remove(&granules_[index]);
    ordered.push_back(&granules_[index]);
  });
  ordered.splice(newest_);
  newest_.splice(ordered);
}

/// The requests that are being served stand too, but that matters only once their granules could be evicted.
void PageCache::weigh_loads() {
  loads_weighed_in_ = round_;
  for (const Load* load = loads_.first(); load != loads_.first_spare() && round_of(*load) < round_;
       load = load->link.next)
    weigh_standing(load->page);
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
  fetch_parent(state);
  PAVE_PREFETCH(&granules_[static_cast<size_t>(state.offset >> shift_)]);
}

/// Descendants come first, so each page's priority is final when it passes to its parents, and to its
/// granules if it is admitted.
void PageCache::end_walk() {
  wanted_.drain([&](uint32_t rank) {
    const uint32_t page = graph_.by_rank()[rank];
    Page& state = pages_[page];
    state.is_wanted = false;
    for_each_parent(page, state.sole_parent, [&](uint32_t parent) { want(parent, state.priority); });
    if (is_admitted(page)) {
      for (Granule& granule : granules_of(page)) touch(granule, state.priority);
    } else {
      absent_.push_back({state.priority, page});
      absent_bytes_ += state.size;
    }
  });
}

/// A granule has the highest priority that its pages have had lately.
void PageCache::lend(Granule& granule, uint32_t priority) const {
  // What a pin lends to a page is not the granule's to keep.
  priority = std::min(priority, highest_priority);
  if (priority >= granule.priority || granule.priority_in + grace_rounds < round_) {
    granule.priority = priority;
    granule.priority_in = round_;
  }
}

void PageCache::touch(Granule& granule, uint32_t priority) {
  lend(granule, priority);
  if (&granule == newest_.back()) return;
  list_of(granule).remove(&granule);
  granule.wanted_in = round_;
  newest_.push_back(&granule);
}

/// Parents come first: their priority is never lower than a child's, and their rank always is.
Result<> PageCache::admit_absent() {
  statistics_.waiting_pages = absent_.size();
  radix_sort<Sortable>(absent_, {absent_.end(), absent_.size()});
  // Pages fill about four fifths of their granules.
  const uint64_t coming = std::min(absent_bytes_, loading_limit_ - statistics_.loading_bytes) >> shift_;
  fetch_victims(saturating_sub(used_ + coming + coming / 4, budget_));
  while (!absent_.empty()) {
    const uint32_t page = absent_.pop_back().page;
    if (statistics_.loading_bytes + pages_[page].size > loading_limit_) break;
    PAVE_TRY(admit(page));
  }
  return {};
}

PAVE_ALWAYS_INLINE Result<> PageCache::admit(uint32_t page) {
  Page& state = pages_[page];
  if (state.has_failed && retry_in_[page] > round_) return {};
  // Most pages join their siblings.
  const std::span<Granule> own = granules_of(page);
  const bool has_room =
      own.size() == 1 && own[0].users > 0 && state.sole_parent != no_page && is_admitted(state.sole_parent);
  if (!has_room && !find_room(page)) {
    // A request that cannot be served must not hold its ancestors for ever.
    if (state.is_refused && state.age == oldest_request) state.age = 0;
    return {};
  }

  PAVE_TRY(loads_.prepare());
  Load& load = loads_.start();
  load.offset = state.offset;
  load.page = page;
  load.size = state.size;
  load.sole_parent = state.sole_parent;
  load.started_in = static_cast<uint32_t>(round_);
  states_[page] = State::loading;
  load_indices_[page] = load.index;
  statistics_.loading_bytes += state.size;
  --statistics_.waiting_pages;
  for_each_parent(page, state.sole_parent, [&](uint32_t parent) { ++pages_[parent].admitted_children; });
  for (Granule& granule : own) {
    if (granule.users++ == 0) {
      ++used_;
      granule.priority = 0;
      granule.wanted_in = 0;
      older_.push_back(&granule);
    }
    if (granule.wanted_in == round_) {
      lend(granule, state.priority);
    } else {
      touch(granule, state.priority);
      entered_.insert(index_of(granule));
    }
  }
  return {};
}

bool PageCache::find_room(uint32_t page) {
  Page& state = pages_[page];
  const std::span<Granule> own = granules_of(page);
  // Its own granules must not be among those that make room for it. They may fall empty all the same.
  for (;;) {
    bool has_parents = true;
    for_each_parent(page, state.sole_parent, [&](uint32_t parent) {
      has_parents = has_parents && is_admitted(parent);
      state.is_refused = state.is_refused || pages_[parent].is_refused;
    });
    if (!has_parents) return false;
    const auto fresh = static_cast<uint64_t>(std::ranges::count(own, 0u, &Granule::users));
    if (used_ + fresh <= budget_) break;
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
  const uint64_t excess = used_ + count - budget_;
  line_up(excess, priority);
  if (victims_.size() < excess) return false;
  for (const Granule* victim : victims_) {
    if (used_ + count > budget_) evict(*victim);
  }
  return true;
}

void PageCache::line_up(uint64_t count, uint32_t priority) {
  const uint64_t recent = saturating_sub(round_, grace_rounds);
  const auto is_old = [&](const Granule* granule) { return granule->wanted_in < recent; };
  // All that the loads need was wanted in that round or later.
  const bool has_loads = loads_.first() != loads_.first_spare();
  const uint64_t served = has_loads ? std::max(round_of(*loads_.first()), loads_weighed_in_) : round_;
  if (served <= recent) {
    if (line_up_old(count, served)) return;
    weigh_loads();
  }
  if (line_up_old(count, recent)) return;

  // Among equals the highest offset goes first, as descendants mostly lie higher.
  const auto key_of = [&](const Granule* granule) {
    return uint64_t{granule->priority} << 32 | static_cast<uint32_t>(granules_.end() - granule);
  };
  if (!std::exchange(has_priorities_, true)) {
    by_priority_.clear();
    for (const List<Granule>* each : {&older_, &newest_}) {
      for (const Granule* granule = each->front(); granule; granule = granule->link.next) {
        if (granule->pins == 0) by_priority_.push_back(key_of(granule));
      }
    }
    std::ranges::make_heap(by_priority_, std::greater{});
  }
  const size_t old_count = victims_.size();
  while (victims_.size() < count && !by_priority_.empty() && by_priority_[0] >> 32 < priority) {
    std::ranges::pop_heap(by_priority_, std::greater{});
    Granule* granule = granules_.end() - static_cast<uint32_t>(by_priority_.pop_back());
    // It may have gone, or been admitted to, since the heap was built.
    if (granule->users > 0 && granule->priority < priority && !granule->is_spared && !is_old(granule))
      victims_.push_back(granule);
  }
  if (victims_.size() == count) return;
  for (const Granule* granule : std::span(victims_).subspan(old_count)) {
    by_priority_.push_back(key_of(granule));
    std::ranges::push_heap(by_priority_, std::greater{});
  }
}

/// Returns whether there were enough.
bool PageCache::line_up_old(uint64_t count, uint64_t wanted_before) {
  victims_.clear();
  for (Granule* next = older_.front(); next && next->wanted_in < wanted_before;) {
    Granule* const granule = std::exchange(next, next->link.next);
    if (granule->pins > 0) {
      touch(*granule, 0);  // out of the way of the next search
    } else if (!granule->is_spared) {
      victims_.push_back(granule);
    }
    if (victims_.size() == count) return true;
  }
  return false;
}

/// If it has admitted children it is left on the stack.
PAVE_ALWAYS_INLINE void PageCache::take_out(uint32_t page) {
  const State was = std::exchange(states_[page], State::absent);
  if (was == State::absent) return;
  Page& state = pages_[page];
  if (was == State::loading) {
    end(load_of(page));
  } else {
    if (!state.is_listed) state.age = 0;  // that request was served
    evicted_.push_back(page);
    ++statistics_.evicted_pages;
    --statistics_.resident_pages;
    statistics_.live_bytes -= state.size;
  }
  if (state.is_pinned || state.age != 0) list(page);
  for (Granule& granule : granules_of(page)) {
    if (--granule.users > 0) continue;
    --used_;
    list_of(granule).remove(&granule);
    emptied_.insert(index_of(granule));
  }
  for_each_parent(page, state.sole_parent, [&](uint32_t parent) { --pages_[parent].admitted_children; });
  if (state.admitted_children > 0) stack_.push_back(page);
}

void PageCache::evict(const Granule& granule) {
  for (const uint32_t* page = &graph_.by_offset()[granule.first_page]; granule.users > 0; ++page)
    take_out(*page);
  take_out_orphans();
}

/// The way to the pages of the oldest granules, and then to their parents, is a chain of cache misses. Taking
/// each step for all of them lets those overlap.
void PageCache::fetch_victims(uint64_t count) {
  victims_.clear();
  for (Granule* next = older_.front(); next && victims_.size() < count; next = next->link.next) {
    // Those that came in together follow each other downwards.
    for (const ptrdiff_t below : {1, 2, 3}) PAVE_PREFETCH(next - std::min(below, next - granules_.begin()));
    PAVE_PREFETCH(&graph_.by_offset()[victims_.push_back(next)->first_page]);
  }
  for (const Granule* granule : victims_) {
    for (const uint32_t page : graph_.by_offset().subspan(granule->first_page, granule->page_count)) {
      PAVE_PREFETCH(&pages_[page]);
      PAVE_PREFETCH(&states_[page]);
    }
  }
  for (const Granule* granule : victims_) {
    for (const uint32_t page : graph_.by_offset().subspan(granule->first_page, granule->page_count))
      fetch_parent(pages_[page]);
  }
}

/// Takes out the page and its descendants.
void PageCache::remove(uint32_t page) {
  take_out(page);
  take_out_orphans();
}

void PageCache::take_out_orphans() {
  while (!stack_.empty()) {
    for (const uint32_t child : graph_.children(stack_.pop_back())) take_out(child);
  }
}

// Loads.

void PageCache::fail(Load* load, uint32_t delay) {
  ++statistics_.failed_loads;
  pages_[load->page].has_failed = true;
  retry_in_[load->page] = round_ + 1 + delay;
  remove(load->page);
}

ByteRange PageCache::run_from(const Load& load, uint64_t most) const {
  ByteRange run{load.offset, load.size};
  for (const Load* next = load.link.next; next->bytes; next = next->link.next) {
    loads_.fetch_later(next->index);
    const uint64_t size = next->offset + next->size - run.offset;
    if (next->offset < run.end() || (next->offset - run.end()) >> shift_ != 0 || size > most) break;
    run.size = size;
  }
  return run;
}

std::span<PageCache::Granule> PageCache::granules_of(uint32_t page) {
  const ByteRange bytes = range(page);
  return {granules_.begin() + (bytes.offset >> shift_),
          granules_.begin() + ((bytes.end() - 1) >> shift_) + 1};
}

}  // namespace pave::core
