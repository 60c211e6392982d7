#include "algorithms/planner/cliques.h"

#include <algorithm>
#include <numeric>

namespace pave::core::planner {

Result<> Cliques::build(const Model& model, Workspace& workspace, Budget& budget) {
  // A clique grows from each section and, if there are pairs, from each box.
  const uint32_t seeds = model.sections() + (model.has_pairs() ? model.count() : 0);
  members_.width = words_for(model.count());
  containing_.width = words_for(seeds);
  workspace.take(members_.words, members_.width * seeds);
  workspace.take(containing_.words, containing_.width * model.count());
  workspace.take(footprints_, model.count());
  workspace.take(heights_, seeds);
  workspace.take(candidates_, members_.width);
  Order by_size;
  PAVE_TRY(by_size.prepare(model, workspace));
  by_size.sort_by([&](uint32_t box) { return model[box].size; });

  uint64_t unit = 0;
  for (const Box& box : model.boxes()) unit = std::gcd(unit, box.alignment);
  for (uint32_t box = 0; box < model.count(); ++box) footprints_[box] = round_up(model[box].size, unit);

  const uint64_t steps_each = uint64_t{model.count()} * (model.has_pairs() ? 5 : 1);
  for (uint32_t seed = 0; seed < seeds && budget.spend(steps_each); ++seed) {
    const Bits members = members_[count_];
    clear(members);
    if (seed < model.sections()) {
      for (uint32_t box = 0; box < model.first_from(seed + 1); ++box) {
        if (model[box].end > seed) insert(members, box);
      }
    } else {
      insert(members, seed - model.sections());
    }
    if (model.has_pairs()) grow(members, model, by_size);
    keep_if_new(model);
  }
  return {};
}

void Cliques::grow(Bits members, const Model& model, const Order& by_size) {
  fill(candidates_, model.count());
  for_each_in(members, [&](uint32_t box) { intersect(candidates_, model.conflicts(box)); });
  for (uint32_t rank = 0; rank < model.count(); ++rank) {
    if (!contains(candidates_, by_size[rank])) continue;
    insert(members, by_size[rank]);
    intersect(candidates_, model.conflicts(by_size[rank]));
  }
}

void Cliques::keep_if_new(const Model& model) {
  const Bits members = members_[count_];
  // The box on top needs no padding, and it could be the one that has most.
  uint64_t total = 0;
  uint64_t most_padding = 0;
  for_each_in(members, [&](uint32_t box) {
    total += footprints_[box];
    most_padding = std::max(most_padding, footprints_[box] - model[box].size);
  });
  const uint64_t height = total - most_padding;
  for (uint32_t other = 0; other < count_; ++other) {
    if (heights_[other] == height && std::ranges::equal(members_[other], members)) return;
  }
  for_each_in(members, [&](uint32_t box) { insert(containing_[box], count_); });
  heights_[count_++] = height;
  highest_ = std::max(highest_, height);
}

}  // namespace pave::core::planner
