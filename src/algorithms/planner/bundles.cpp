#include "algorithms/planner/bundles.h"

#include <numeric>
#include <ranges>

#include "algorithms/planner/balance.h"

namespace pave::core::planner {
namespace {

/// Where more change, some group would balance by chance and part nearly any two.
constexpr uint32_t max_weighed = 9;
/// Each is compared with each, so where more change they are left alone.
constexpr size_t max_changes = 48;

/// What every size is a multiple of.
uint64_t unit_of(const Model& model) {
  uint64_t unit = 0;
  for (const Box& box : model.boxes()) {
    if (unit == 0 || box.size % unit != 0) unit = std::gcd(unit, box.size);
  }
  return unit;
}

}  // namespace

bool Bundles::can_take(const Model& model) {
  if (!model.is_small() || model.has_pairs() || model.peak() > Balance::max_peak) return false;
  const uint64_t unit = unit_of(model);
  return std::ranges::all_of(model.boxes(), [&](const Box& box) { return unit % box.alignment == 0; });
}

Result<> Bundles::build(Workspace& workspace, Budget& budget) {
  const uint32_t count = model_.count();
  workspace.take(bundles_, count);
  workspace.take(boundaries_, model_.sections() + 1);
  workspace.take(joins_, count);
  workspace.take(changing_, count);
  workspace.take(items_, count);
  workspace.take(offsets_, count);
  PAVE_TRY(workspace.check());
  for (uint32_t box = 0; box < count; ++box) {
    // Before the first section and after the last, nothing lives on to part any two.
    const uint32_t no_kin = max_weighed + box;
    bundles_[box] = {model_[box], model_[box].begin == 0 ? 0 : no_kin,
                     model_[box].end == model_.sections() ? 0 : no_kin, none, false};
    list_as_ending(box);
  }

  for (uint32_t before = none; std::exchange(before, join_count_) != join_count_;) {
    for (uint32_t boundary = 0; boundary < boundaries_.size(); ++boundary) {
      if (!boundaries_[boundary].is_settled && budget.spend(std::exchange(steps_, 0))) settle(boundary);
    }
    steps_ += boundaries_.size();
  }

  const uint64_t unit = unit_of(model_);
  auto item = items_.begin();
  for (const Bundle& bundle : bundles_) {
    if (!bundle.is_joined) *item++ = {bundle.size, unit, bundle.begin, bundle.end};
  }
  items_ = {items_.begin(), item};
  return {};
}

std::span<const uint64_t> Bundles::unpack(std::span<const uint64_t> item_offsets) {
  auto offset = item_offsets.begin();
  for (uint32_t box = 0; box < model_.count(); ++box) {
    if (!bundles_[box].is_joined) offsets_[box] = *offset++;
  }
  for (const Join& join : joins_.first(join_count_) | std::views::reverse)
    offsets_[join.part] = saturating_add(offsets_[join.whole], join.offset);
  return offsets_;
}

void Bundles::settle(uint32_t boundary) {
  boundaries_[boundary].is_settled = true;
  auto end = changing_.begin();
  for (uint32_t each = std::exchange(boundaries_[boundary].first_ending, none); each != none;
       each = bundles_[each].next) {
    if (!bundles_[each].is_joined) *end++ = each;
  }
  const std::span<const uint32_t> ending(changing_.begin(), end);
  for (uint32_t each = model_.first_from(boundary); each < model_.count() && model_[each].begin == boundary;
       ++each) {
    if (!bundles_[each].is_joined) *end++ = each;
  }
  const std::span<const uint32_t> beginning(changing_.begin() + std::ssize(ending), end);
  const size_t changes = ending.size() + beginning.size();
  steps_ += 4 * steps_per_move + changes * std::min(changes, max_changes);

  if (changes <= max_changes) {
    find_kin(boundary, ending, beginning);
    stack(ending, &Bundle::last_kin);
    stack(beginning, &Bundle::first_kin);
    chain(ending, beginning);
  }
  for (const uint32_t each : ending) {
    if (!bundles_[each].is_joined) list_as_ending(each);
  }
}

void Bundles::find_kin(uint32_t boundary, std::span<const uint32_t> ending,
                       std::span<const uint32_t> beginning) {
  const size_t count = ending.size() + beginning.size();
  if (!model_.is_even(boundary) || count < 2 || count > max_weighed) return;
  Balance::Term terms[max_weighed];
  for (size_t term = 0; term < count; ++term) {
    const auto size = static_cast<int64_t>(bundles_[changing_[term]].size);
    terms[term] = {0, term < ending.size() ? size : -size};
  }
  uint32_t kin[max_weighed];
  steps_ += Balance{{terms, count}, 0, 0}.find_kin(kin);
  const uint32_t* next = kin;
  for (const uint32_t each : ending) bundles_[each].last_kin = *next++;
  for (const uint32_t each : beginning) bundles_[each].first_kin = *next++;
}

/// Two of one lifetime can be moved together if they are kin at both ends. If only at this one, they are
/// neighbours unless they have kin of another lifetime.
void Bundles::stack(std::span<const uint32_t> side, uint32_t Bundle::* kin) {
  for (size_t index = 0; index < side.size(); ++index) {
    Bundle& low = bundles_[side[index]];
    if (low.is_joined) continue;
    const auto lives_as_long = [&](const Bundle& other) {
      return other.begin == low.begin && other.end == low.end;
    };
    const auto is_harmless = [&](uint32_t other) {
      return bundles_[other].*kin != low.*kin || lives_as_long(bundles_[other]);
    };
    for (const uint32_t other : side.subspan(index + 1)) {
      const Bundle& high = bundles_[other];
      if (!lives_as_long(high) || high.is_joined || high.*kin != low.*kin) continue;
      const bool is_kin_twice = high.first_kin == low.first_kin && high.last_kin == low.last_kin;
      if (!is_kin_twice && !std::ranges::all_of(side, is_harmless)) continue;
      join(other, side[index], low.size);
      low.size += high.size;
    }
  }
}

void Bundles::chain(std::span<const uint32_t> ending, std::span<const uint32_t> beginning) {
  for (const uint32_t first : ending) {
    Bundle& early = bundles_[first];
    const auto second = std::ranges::find_if(beginning, [&](uint32_t other) {
      const Bundle& late = bundles_[other];
      return late.size == early.size && late.first_kin == early.last_kin && !late.is_joined;
    });
    if (early.is_joined || second == beginning.end()) continue;
    join(*second, first, 0);
    boundaries_[early.begin].is_settled = false;
    early.end = bundles_[*second].end;
    early.last_kin = bundles_[*second].last_kin;
  }
}

void Bundles::join(uint32_t part, uint32_t whole, uint64_t offset) {
  Bundle& joined = bundles_[part];
  joined.is_joined = true;
  boundaries_[joined.begin].is_settled = boundaries_[joined.end].is_settled = false;
  joins_[join_count_++] = {part, whole, offset};
}

void Bundles::list_as_ending(uint32_t bundle) {
  bundles_[bundle].next = std::exchange(boundaries_[bundles_[bundle].end].first_ending, bundle);
}

}  // namespace pave::core::planner
