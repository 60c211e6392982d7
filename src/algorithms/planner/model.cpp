#include "algorithms/planner/model.h"

#include <algorithm>

#include "algorithms/radix_sort.h"

namespace pave::core::planner {

Result<> Model::build(const PlanProblem& problem, Workspace& workspace) {
  has_pairs_ = !problem.apart.empty();
  PAVE_TRY(cut_time(problem.items, workspace));
  return is_small() ? fill_conflicts(problem.apart, workspace) : list_partners(problem.apart, workspace);
}

Result<> Model::cut_time(std::span<const PlanItem> items, Workspace& workspace) {
  workspace.take(boxes_, items.size());
  workspace.take(item_of_, items.size());
  workspace.take(box_of_, items.size());
  workspace.take(first_from_, items.size() + 1);
  workspace.take(loads_, items.size());
  PAVE_TRY(workspace.check());
  Workspace temporary(workspace.host());
  std::span<Keyed> entries;
  temporary.take(entries, 3 * items.size());
  PAVE_TRY(temporary.check());

  std::span<Keyed> begins = entries.first(items.size());
  std::span<Keyed> ends = entries.subspan(items.size(), items.size());
  size_t lasting = 0;
  for (uint32_t item = 0; item < items.size(); ++item) {
    box_of_[item] = none;
    if (items[item].size == 0 || items[item].begin == items[item].end) continue;
    begins[lasting] = {items[item].begin, item};
    ends[lasting++] = {items[item].end, item};
  }
  begins = begins.first(lasting);
  ends = ends.first(lasting);
  radix_sort(begins, entries.last(items.size()));
  radix_sort(ends, entries.last(items.size()));

  uint32_t added = 0;
  const auto add = [&](uint64_t item) {
    boxes_[added] = {items[item].size, items[item].alignment, sections_, sections_ + 1};
    item_of_[added] = static_cast<uint32_t>(item);
    box_of_[item] = added++;
  };
  uint64_t live = 0;
  for (const auto [time, ending] : ends) {
    const uint32_t before = added;
    while (added < lasting && begins[added].key < time) {
      const uint64_t item = begins[added].value;
      add(item);
      // Once this saturates, so does every plan's height, and the peak is never used.
      live = saturating_add(live, items[item].size);
    }
    if (added != before) {
      loads_[sections_] = live;
      first_from_[++sections_] = added;
    }
    peak_ = std::max(peak_, live);
    live -= items[ending].size;
    boxes_[box_of_[ending]].end = sections_;
  }
  for (uint32_t item = 0; item < items.size(); ++item) {
    if (items[item].size == 0 || box_of_[item] != none) continue;
    add(item);
    first_from_[++sections_] = added;
  }
  boxes_ = boxes_.first(added);
  return {};
}

template <class Visit>
void Model::for_each_pair(std::span<const PlanPair> pairs, Visit visit) const {
  for (const PlanPair& pair : pairs) {
    const uint32_t a = box_of_[pair.first];
    const uint32_t b = box_of_[pair.second];
    if (a == none || b == none) continue;
    visit(a, b);
    visit(b, a);
  }
}

Result<> Model::fill_conflicts(std::span<const PlanPair> pairs, Workspace& workspace) {
  conflicts_.width = words_for(count());
  workspace.take(conflicts_.words, conflicts_.width * count());
  BitRows ended{.width = conflicts_.width};
  workspace.take(ended.words, ended.width * (sections_ + 1));
  PAVE_TRY(workspace.check());

  // A box meets those that begin before it ends, less those that have ended when it begins.
  for (uint32_t box = 0; box < count(); ++box) insert(ended[boxes_[box].end], box);
  for (uint32_t section = 1; section < sections_; ++section) unite(ended[section], ended[section - 1]);
  for (uint32_t box = 0; box < count(); ++box) {
    const uint32_t begun = first_from_[boxes_[box].end];
    fill(conflicts_[box].first(words_for(begun)), begun);
    subtract(conflicts_[box], ended[boxes_[box].begin]);
    erase(conflicts_[box], box);
  }
  for_each_pair(pairs, [rows = conflicts_](uint32_t box, uint32_t partner) { insert(rows[box], partner); });
  return {};
}

Result<> Model::list_partners(std::span<const PlanPair> pairs, Workspace& workspace) {
  if (!has_pairs_) return {};
  workspace.take(partner_starts_, count() + 1);
  workspace.take(partners_, 2 * pairs.size());
  PAVE_TRY(workspace.check());

  // Each list fills from its end, which leaves the cursor at its start.
  for_each_pair(pairs, [&](uint32_t box, uint32_t) { ++partner_starts_[box]; });
  most_partners_ = std::ranges::max(partner_starts_);
  for (uint32_t box = 0; box < count(); ++box) partner_starts_[box + 1] += partner_starts_[box];
  for_each_pair(pairs, [&](uint32_t box, uint32_t partner) { partners_[--partner_starts_[box]] = partner; });
  return {};
}

}  // namespace pave::core::planner
