#include "techniques/page_cache.h"

#include <bit>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a streamer";
constexpr uint32_t pinned_priority = PageCache::highest_priority + 1;
/// For so many rounds after it was last asked for, a page yields only to a higher priority.
constexpr uint64_t grace_rounds = 3;

}  // namespace

PageCache::PageCache(const Host& host, const PageGraph& graph)
    : host_(host),
      graph_(graph),
      pages_(host),
      granules_(host),
      asked_(host),
      evicted_(host),
      stack_(host),
      visits_(host),
      wanted_(host),
      candidates_(host),
      victims_(host),
      by_priority_(host) {}

PageCache::~PageCache() {
  for (List<Load>* each : {&loads_, &spare_loads_}) {
    while (Load* load = each->pop_front()) host_.destroy(load);
  }
}

Result<> PageCache::open(uint64_t granule, uint64_t budget, uint64_t loading_limit) {
  shift_ = std::countr_zero(granule);
  loading_limit_ = loading_limit;
  const uint32_t count = graph_.page_count();
  PAVE_TRY(pages_.assign(count, {}, purpose));
  PAVE_TRY(granules_.assign(static_cast<size_t>(divide_up(graph_.size(), granule)), {}, purpose));
  for (Vector<uint32_t>* each : {&asked_, &evicted_, &stack_, &wanted_})
    PAVE_TRY(each->reserve(count, purpose));
  PAVE_TRY(visits_.reserve(count, purpose));
  PAVE_TRY(candidates_.reserve(count, purpose));
  const auto most = static_cast<size_t>(std::min<uint64_t>(budget >> shift_, granules_.size()));
  PAVE_TRY(victims_.reserve(most, purpose));
  PAVE_TRY(by_priority_.reserve(most, purpose));

  for (uint32_t rank = 0; const uint32_t page : graph_.by_rank()) {
    pages_[page].rank = rank++;
    largest_page_ = std::max<uint64_t>(largest_page_, granules_of(page).size());
    if (largest_page_ > budget >> shift_)
      return over_budget("a page", largest_page_, budget)
          .append("that is page {}, of {size}", page, graph_.range(page).size);
  }
  return set_budget(budget);
}

// Requests.

void PageCache::request(uint32_t page, uint16_t priority) {
  Page& state = pages_[page];
  const bool is_repeat = std::exchange(state.asked_in, round_ + 1) == round_ + 1;
  state.asked_priority = is_repeat ? std::max(priority, state.asked_priority) : priority;
  list(page);
}

void PageCache::cancel(uint32_t page) {
  Page& state = pages_[page];
  state.asked_in = 0;
  if (state.load && !state.load->bytes && state.pins == 0) remove(page);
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
  if (flips(pages_[page].pins)) stack_.push_back(page);
  while (!stack_.empty()) {
    const uint32_t next = stack_.pop_back();
    for (Granule& granule : granules_of(next)) {
      if (flips(granule.pins)) change > 0 ? ++pinned_ : --pinned_;
    }
    for (const uint32_t parent : graph_.parents(next)) {
      if (flips(pages_[parent].pins)) stack_.push_back(parent);
    }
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
  // A load that nobody has started takes its chances again, so that the queue is always in order of priority.
  while (first_untaken_) remove(first_untaken_->page);
  ++round_;
  older_.splice(newest_);
  has_priorities_ = false;
  weigh(feedback);
  if (used_ > budget_) make_room(0, pinned_priority);

  std::ranges::make_heap(candidates_);
  statistics_.waiting_pages = candidates_.size();
  while (!candidates_.empty()) {
    std::ranges::pop_heap(candidates_);
    const uint32_t page = graph_.by_rank()[~static_cast<uint32_t>(candidates_.pop_back())];
    if (statistics_.loading_bytes + graph_.range(page).size > loading_limit_) break;
    PAVE_TRY(admit(page));
  }
  return {};
}

void PageCache::weigh(std::span<const Request> feedback) {
  wanted_.clear();
  for (const Request& request : feedback) want(request.page, request.priority);
  const auto is_done = [&](uint32_t page) {
    weigh_standing(page);
    Page& state = pages_[page];
    if (state.is_resident) state.asked_in = 0;
    state.is_listed = !state.is_admitted() && (state.is_pinned || state.asked_in != 0);
    return !state.is_listed;
  };
  asked_.truncate(asked_.size() - std::ranges::remove_if(asked_, is_done).size());
  // A request that is being served needs weighing only often enough not to grow old.
  for (Load* load = loads_.front(); load; load = load->link.next) {
    if (load->weighed_in + grace_rounds > round_) continue;
    load->weighed_in = round_;
    weigh_standing(load->page);
  }

  // So parents come first among the candidates: their priority is never lower than a child's, and their rank
  // always is.
  candidates_.clear();
  while (!wanted_.empty()) {
    const uint32_t page = wanted_.pop_back();
    const Page& state = pages_[page];
    for (const uint32_t parent : graph_.parents(page))
      pages_[parent].priority = std::max(pages_[parent].priority, state.priority);
    if (!state.is_admitted()) {
      candidates_.push_back(uint64_t{state.priority} << 32 | ~state.rank);
      continue;
    }
    for (Granule& granule : granules_of(page)) touch(granule, state.priority);
  }
}

void PageCache::weigh_standing(uint32_t page) {
  const Page& state = pages_[page];
  if (state.is_pinned && !state.is_resident) {
    want(page, pinned_priority);
  } else if (state.asked_in != 0) {
    want(page, state.asked_priority);
  }
}

/// Adds it to `wanted_`, after its ancestors. Each is visited once a round.
void PageCache::want(uint32_t page, uint32_t priority) {
  const auto visit = [&](uint32_t each) {
    Page& state = pages_[each];
    if (std::exchange(state.wanted_in, round_) == round_) return;
    state.priority = 0;
    state.is_refused = false;
    visits_.push_back({each, 0});
  };
  for (visit(page); !visits_.empty();) {
    Visit& top = visits_.back();
    const std::span<const uint32_t> parents = graph_.parents(top.page);
    top.next_parent < parents.size() ? visit(parents[top.next_parent++])
                                     : void(wanted_.push_back(visits_.pop_back().page));
  }
  pages_[page].priority = std::max(pages_[page].priority, priority);
}

void PageCache::touch(Granule& granule, uint32_t priority) {
  // What a pin lends to a page is not the granule's to keep.
  priority = std::min(priority, highest_priority);
  if (priority >= granule.priority || granule.priority_in + grace_rounds < round_) {
    granule.priority = priority;
    granule.priority_in = round_;
  }
  if (&granule == newest_.back()) return;
  list_of(granule).remove(&granule);
  granule.wanted_in = round_;
  newest_.push_back(&granule);
}

Result<> PageCache::admit(uint32_t page) {
  Page& state = pages_[page];
  if (state.retry_in > round_) return {};
  if (!find_room(page)) {
    // A request that cannot be served must not hold its ancestors for ever.
    if (state.is_refused && state.asked_in + grace_rounds <= round_) state.asked_in = 0;
    return {};
  }

  state.load = spare_loads_.empty() ? host_.create<Load>() : spare_loads_.pop_front();
  if (!state.load) return no_host_memory("a page's load", sizeof(Load));
  *state.load = {page, ++last_ticket_, round_};
  loads_.push_back(state.load);
  if (!first_untaken_) first_untaken_ = state.load;
  statistics_.loading_bytes += graph_.range(page).size;
  --statistics_.waiting_pages;
  for (Granule& granule : granules_of(page)) {
    if (granule.users++ > 0) continue;
    ++used_;
    granule.wanted_in = granule.priority_in = round_;
    granule.priority = std::min(state.priority, highest_priority);
    newest_.push_front(&granule);
  }
  return {};
}

bool PageCache::find_room(uint32_t page) {
  Page& state = pages_[page];
  const std::span<Granule> own = granules_of(page);
  // Its own granules must not be among those that make room for it. They may fall empty all the same.
  for (;;) {
    bool has_parents = true;
    for (const uint32_t parent : graph_.parents(page)) {
      has_parents = has_parents && pages_[parent].is_admitted();
      state.is_refused = state.is_refused || pages_[parent].is_refused;
    }
    if (!has_parents) return false;
    const auto fresh = static_cast<uint64_t>(std::ranges::count(own, 0u, &Granule::users));
    if (used_ + fresh <= budget_) break;
    for (Granule& granule : own) granule.is_spared = true;
    state.is_refused = !make_room(fresh, state.priority);
    for (Granule& granule : own) granule.is_spared = false;
    if (state.is_refused) return false;
  }
  for (Granule& granule : own) {
    if (granule.users > 0) touch(granule, state.priority);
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
  const auto is_old = [&](const Granule* granule) { return granule->wanted_in + grace_rounds < round_; };
  victims_.clear();
  for (Granule* next = older_.front(); next && is_old(next);) {
    Granule* const granule = std::exchange(next, next->link.next);
    if (granule->pins > 0) {
      touch(*granule, 0);  // out of the way of the next search
    } else if (!granule->is_spared) {
      victims_.push_back(granule);
    }
    if (victims_.size() == count) return;
  }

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

void PageCache::evict(const Granule& granule) {
  const auto index = static_cast<uint64_t>(&granule - granules_.begin());
  for (const uint32_t page : graph_.pages_in({index << shift_, uint64_t{1} << shift_})) remove(page);
}

/// Takes out the page and its descendants.
void PageCache::remove(uint32_t page) {
  const auto take_out = [&](uint32_t each) {
    Page& state = pages_[each];
    if (!state.is_admitted()) return;
    if (state.load) end(state.load);
    if (state.is_pinned || state.asked_in != 0) list(each);
    if (state.is_resident) {
      state.is_resident = false;
      evicted_.push_back(each);
      ++statistics_.evicted_pages;
      --statistics_.resident_pages;
      statistics_.live_bytes -= graph_.range(each).size;
    }
    for (Granule& granule : granules_of(each)) {
      if (--granule.users > 0) continue;
      --used_;
      list_of(granule).remove(&granule);
    }
    stack_.push_back(each);
  };
  for (take_out(page); !stack_.empty();) {
    for (const uint32_t child : graph_.children(stack_.pop_back())) take_out(child);
  }
}

// Loads.

PageCache::Load* PageCache::take_load() {
  if (!first_untaken_) return nullptr;
  first_untaken_->is_taken = true;
  return std::exchange(first_untaken_, first_untaken_->link.next);
}

PageCache::Load* PageCache::find(const PageLoad& load) const {
  Load* own = load.page < pages_.size() ? pages_[load.page].load : nullptr;
  return own && own->ticket == load.ticket && own->is_taken && !own->bytes ? own : nullptr;
}

void PageCache::fail(Load* load, uint32_t delay) {
  ++statistics_.failed_loads;
  pages_[load->page].retry_in = round_ + 1 + delay;
  remove(load->page);
}

PageCache::Load* PageCache::next_complete(const Load* after) const {
  const auto has_come = [&](uint32_t parent) { return is_resident(parent); };
  for (Load* load = after ? after->link.next : loads_.front(); load != first_untaken_;
       load = load->link.next) {
    if (load->bytes && std::ranges::all_of(graph_.parents(load->page), has_come)) return load;
  }
  return nullptr;
}

PageCache::Load* PageCache::finish(Load* load) {
  const uint64_t size = graph_.range(load->page).size;
  Page& state = pages_[load->page];
  state.is_resident = true;
  if (!state.is_listed) state.asked_in = 0;
  ++statistics_.resident_pages;
  statistics_.live_bytes += size;
  statistics_.uploaded_bytes += size;
  Load* const next = next_complete(load);
  end(load);
  return next;
}

void PageCache::end(Load* load) {
  if (first_untaken_ == load) first_untaken_ = load->link.next;
  loads_.remove(load);
  statistics_.loading_bytes -= graph_.range(load->page).size;
  pages_[load->page].load = nullptr;
  load->bytes = {};
  spare_loads_.push_back(load);
}

std::span<PageCache::Granule> PageCache::granules_of(uint32_t page) {
  const ByteRange range = graph_.range(page);
  return {granules_.begin() + (range.offset >> shift_),
          granules_.begin() + ((range.end() - 1) >> shift_) + 1};
}

}  // namespace pave::core
