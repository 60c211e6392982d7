#include "techniques/page_cache.h"

#include <bit>

namespace pave::core {
namespace {

constexpr const char* purpose = "a streamer";
constexpr uint32_t pinned_priority = PageCache::highest_priority + 1;
/// For so many rounds after it was last asked for, a page yields only to a higher priority.
constexpr uint64_t grace_rounds = 3;

constexpr uint64_t round_mask = (uint64_t{1} << 47) - 1;
constexpr uint32_t priority_mask = (1u << 17) - 1;

}  // namespace

PageCache::PageCache(const Host& host, const PageGraph& graph)
    : host_(host),
      graph_(graph),
      pages_(host),
      granules_(host),
      standing_(host),
      evicted_(host),
      stack_(host),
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
  for (Vector<uint32_t>* each : {&standing_, &evicted_, &stack_}) PAVE_TRY(each->reserve(count, purpose));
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

void PageCache::request(uint32_t page, uint32_t priority) {
  Use& standing = pages_[page].standing;
  if (standing.round == round_ + 1) priority = std::max<uint32_t>(priority, standing.priority);
  standing = {(round_ + 1) & round_mask, priority & priority_mask};
  list(page);
}

void PageCache::cancel(uint32_t page) {
  Page& state = pages_[page];
  state.standing = {};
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
  if (std::exchange(pages_[page].is_pinned, false)) change_pins(page, -1);
}

Result<> PageCache::set_budget(uint64_t budget) {
  if (largest_page_ > budget >> shift_) return over_budget("a page", largest_page_, budget);
  if (pinned_ > budget >> shift_) return over_budget("the pinned pages and their ancestors", pinned_, budget);
  budget_ = budget >> shift_;
  return {};
}

void PageCache::list(uint32_t page) {
  if (!std::exchange(pages_[page].is_listed, true)) standing_.push_back(page);
}

void PageCache::change_pins(uint32_t page, int change) {
  const auto flips = [&](uint32_t& count) { return change > 0 ? count++ == 0 : --count == 0; };
  if (flips(pages_[page].pins)) stack_.push_back(page);
  while (!stack_.empty()) {
    const uint32_t next = stack_.pop_back();
    for (Granule& granule : granules_of(next)) {
      if (!flips(granule.pins)) continue;
      change > 0 ? ++pinned_ : --pinned_;
      if (granule.users == 0) continue;
      granule.use = {round_ & round_mask, granule.use.priority};
      change > 0 ? by_age_.remove(&granule) : by_age_.push_back(&granule);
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
  ++round_;
  has_priorities_ = false;
  candidates_.clear();
  weigh(feedback);

  // A load that nobody has started is worth nothing once nobody wants it.
  for (Load* load = loads_.back(); load && !load->is_taken;) {
    const uint32_t page = std::exchange(load, load->link.previous)->page;
    if (pages_[page].use.round != round_) remove(page);
  }
  if (used_ > budget_) make_room(0, round_, pinned_priority);

  // Parents come first: their priority is never lower than a child's, and their rank always is.
  for (uint64_t& key : candidates_) key = uint64_t{pages_[key].use.priority} << 32 | ~pages_[key].rank;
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
  for (const Request& request : feedback) want(request.page, request.priority, round_);
  // A request whose load has started is listed again if that comes to nothing.
  const auto is_served = [&](uint32_t page) {
    Page& state = pages_[page];
    const bool waits = !state.is_resident && !(state.load && state.load->is_taken);
    if (state.is_pinned && waits) want(page, pinned_priority, round_);
    if (state.standing.round == round_ || (state.standing.round != 0 && waits))
      want(page, state.standing.priority, state.standing.round);
    if (state.is_resident) state.standing = {};
    state.is_listed = waits && (state.is_pinned || state.standing.round != 0);
    return !state.is_listed;
  };
  standing_.truncate(standing_.size() - std::ranges::remove_if(standing_, is_served).size());
}

void PageCache::want(uint32_t page, uint32_t priority, uint64_t asked_in) {
  const auto raise = [&](uint32_t each) {
    Page& state = pages_[each];
    if (state.use.round != round_) {
      if (!state.is_admitted()) candidates_.push_back(each);
      state.use = {round_ & round_mask, 0};
      state.asked_in = 0;
    }
    if (priority <= state.use.priority && asked_in <= state.asked_in) return;
    state.use.priority = std::max<uint32_t>(state.use.priority, priority) & priority_mask;
    state.asked_in = std::max(state.asked_in, asked_in);
    stack_.push_back(each);
  };
  for (raise(page); !stack_.empty();) {
    const uint32_t next = stack_.pop_back();
    if (pages_[next].is_admitted()) {
      for (Granule& granule : granules_of(next)) touch(granule, priority);
    }
    for (const uint32_t parent : graph_.parents(next)) raise(parent);
  }
}

void PageCache::touch(Granule& granule, uint32_t priority) {
  // What a pin lends to a page is not the granule's to keep.
  priority = std::min(priority, highest_priority);
  if (granule.use.round == round_) {
    priority = std::max<uint32_t>(priority, granule.use.priority);
  } else if (granule.pins == 0) {
    by_age_.remove(&granule);
    by_age_.push_back(&granule);
  }
  granule.use = {round_ & round_mask, priority & priority_mask};
}

Result<> PageCache::admit(uint32_t page) {
  Page& state = pages_[page];
  const uint32_t priority = state.use.priority;
  const auto is_admitted = [&](uint32_t parent) { return pages_[parent].is_admitted(); };
  if (state.retry_in > round_ || !std::ranges::all_of(graph_.parents(page), is_admitted)) return {};

  // Its own granules must not be among those that make room for it. They may fall empty all the same.
  const std::span<Granule> own = granules_of(page);
  for (;;) {
    uint64_t fresh = 0;
    for (Granule& granule : own) granule.users == 0 ? void(++fresh) : touch(granule, priority);
    if (used_ + fresh <= budget_) break;
    for (Granule& granule : own) granule.is_spared = true;
    const bool made = make_room(fresh, state.asked_in, priority);
    for (Granule& granule : own) granule.is_spared = false;
    if (!made || !std::ranges::all_of(graph_.parents(page), is_admitted)) return {};
  }

  state.load = spare_loads_.empty() ? host_.create<Load>() : spare_loads_.pop_front();
  if (!state.load) return no_host_memory("a page's load", sizeof(Load));
  *state.load = {page, ++last_ticket_};
  loads_.push_back(state.load);
  if (!first_untaken_) first_untaken_ = state.load;
  statistics_.loading_bytes += graph_.range(page).size;
  --statistics_.waiting_pages;
  for (Granule& granule : own) {
    if (granule.users++ > 0) continue;
    ++used_;
    granule.use = {round_ & round_mask, std::min(priority, highest_priority) & priority_mask};
    if (granule.pins == 0) by_age_.push_back(&granule);
  }
  return {};
}

/// Evicts enough to let in `count` more granules, if that many are of less use than the request, or else
/// none.
bool PageCache::make_room(uint64_t count, uint64_t asked_in, uint32_t priority) {
  const uint64_t excess = used_ + count - budget_;
  line_up(excess, asked_in, priority);
  if (victims_.size() < excess) return false;
  for (const Granule* victim : victims_) evict(*victim);
  return true;
}

void PageCache::line_up(uint64_t count, uint64_t asked_in, uint32_t priority) {
  const auto is_old = [&](const Granule* granule) { return granule->use.round + grace_rounds < asked_in; };
  victims_.clear();
  for (Granule* granule = by_age_.front(); granule && is_old(granule); granule = granule->link.next) {
    if (!granule->is_spared) victims_.push_back(granule);
    if (victims_.size() == count) return;
  }

  const auto key_of = [&](const Granule* granule) {
    return uint64_t{granule->use.priority} << 32 | static_cast<uint32_t>(granules_.end() - granule);
  };
  if (!std::exchange(has_priorities_, true)) {
    by_priority_.clear();
    for (Granule* granule = by_age_.front(); granule; granule = granule->link.next)
      by_priority_.push_back(key_of(granule));
    std::ranges::make_heap(by_priority_, std::greater{});
  }
  const size_t old_count = victims_.size();
  while (victims_.size() < count && !by_priority_.empty() && by_priority_[0] >> 32 < priority) {
    std::ranges::pop_heap(by_priority_, std::greater{});
    Granule* granule = granules_.end() - static_cast<uint32_t>(by_priority_.pop_back());
    // It may have gone, or been admitted to, since the heap was built.
    if (granule->users > 0 && granule->use.priority < priority && !granule->is_spared && !is_old(granule))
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
    if (state.is_pinned || state.standing.round != 0) list(each);
    if (std::exchange(state.is_resident, false)) {
      evicted_.push_back(each);
      ++statistics_.evicted_pages;
      --statistics_.resident_pages;
      statistics_.live_bytes -= graph_.range(each).size;
    }
    for (Granule& granule : granules_of(each)) {
      if (--granule.users > 0) continue;
      --used_;
      if (granule.pins == 0) by_age_.remove(&granule);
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
  if (!state.is_listed) state.standing = {};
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
  load->bytes.reset();
  spare_loads_.push_back(load);
}

std::span<PageCache::Granule> PageCache::granules_of(uint32_t page) {
  const ByteRange range = graph_.range(page);
  return {granules_.begin() + (range.offset >> shift_),
          granules_.begin() + ((range.end() - 1) >> shift_) + 1};
}

}  // namespace pave::core
