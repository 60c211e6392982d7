#include "techniques/granule_order.h"

#include "algorithms/arithmetic.h"

namespace pave::core {

Result<> GranuleOrder::open(size_t count, size_t most_used) {
  constexpr const char* purpose = "a streamer";
  PAVE_TRY(granules_.assign(count, {}, purpose));
  for (DescendingSet* each : {&emptied_, &entered_}) PAVE_TRY(each->open(count, purpose));
  PAVE_TRY(victims_.reserve(most_used, purpose));
  return by_priority_.reserve(most_used, purpose);
}

uint64_t GranuleOrder::first_recent_round() const { return saturating_sub(round_, grace_rounds); }

void GranuleOrder::start_round() {
  ++round_;
  older_.splice(newest_);
  has_priorities_ = false;
}

void GranuleOrder::end_round(Vector<uint32_t>& vacated) {
  // Users are added by priority, but descendants must go first, and they mostly lie higher.
  List<Granule> ordered;
  entered_.drain([&](uint32_t index) {
    if (granules_[index].users == 0) return;
    newest_.remove(&granules_[index]);
    ordered.push_back(&granules_[index]);
  });
  ordered.splice(newest_);
  newest_.splice(ordered);
  emptied_.drain([&](uint32_t index) {
    if (granules_[index].users == 0) vacated.push_back(index);
  });
}

/// A granule has the highest priority that its pages have had lately.
void GranuleOrder::lend(Granule& granule, uint32_t priority) const {
  // What a pin lends to a page is not the granule's to keep.
  priority = std::min(priority, highest_priority);
  if (priority >= granule.priority || granule.priority_in + grace_rounds < round_) {
    granule.priority = priority;
    granule.priority_in = round_;
  }
}

void GranuleOrder::touch(Granule& granule, uint32_t priority) {
  lend(granule, priority);
  if (&granule == newest_.back()) return;
  list_of(granule).remove(&granule);
  granule.wanted_in = round_;
  newest_.push_back(&granule);
}

void GranuleOrder::add_user(Granule& granule, uint32_t priority) {
  if (granule.users++ == 0) {
    ++used_;
    granule.priority = 0;
    granule.wanted_in = 0;
    older_.push_back(&granule);
  }
  if (granule.wanted_in == round_) return lend(granule, priority);
  touch(granule, priority);
  entered_.insert(index_of(granule));
}

bool GranuleOrder::line_up_old(uint64_t count, uint64_t wanted_before) {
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

bool GranuleOrder::line_up(uint64_t count, uint32_t priority) {
  const uint64_t recent = first_recent_round();
  if (line_up_old(count, recent)) return true;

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
    if (granule->users > 0 && granule->priority < priority && !granule->is_spared &&
        granule->wanted_in >= recent)
      victims_.push_back(granule);
  }
  if (victims_.size() == count) return true;
  for (const Granule* granule : std::span(victims_).subspan(old_count)) {
    by_priority_.push_back(key_of(granule));
    std::ranges::push_heap(by_priority_, std::greater{});
  }
  return false;
}

auto GranuleOrder::oldest(std::span<const Granule*> list) const -> std::span<const Granule* const> {
  size_t count = 0;
  for (const Granule* next = older_.front(); next && count < list.size(); next = next->link.next) {
    // Those that came in together follow each other downwards.
    for (const ptrdiff_t below : {1, 2, 3}) PAVE_PREFETCH(next - std::min(below, next - granules_.begin()));
    list[count++] = next;
  }
  return list.first(count);
}

}  // namespace pave::core
