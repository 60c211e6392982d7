#include "memory/alias_layout.h"

#include <algorithm>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "the layout of aliases";
constexpr uint64_t replanned_blocks = 4;

/// Plans one group after another. Its arrays are by position among the members that are still to be placed.
class GroupPlanner {
 public:
  GroupPlanner(AliasLayout& layout, const Host& host, const DeviceTraits& device, const PassOrder& order,
               const TransientSetDesc& desc, bool shares)
      : layout_(layout),
        host_(host),
        granularity_(device.granularity),
        order_(order),
        effort_(desc.effort),
        largest_block_(std::min(desc.max_block_size, device.max_allocation_size)),
        shares_(shares),
        group_(host),
        items_(host),
        offsets_(host),
        apart_(host) {}

  Result<> reserve() {
    const size_t count = layout_.members.size();
    PAVE_TRY(group_.reserve(count, purpose));
    PAVE_TRY(items_.reserve(count, purpose));
    return offsets_.reserve(count, purpose);
  }

  /// Takes all that are unplaced and can go with `first` and with one another, none to a worse heap than its
  /// own.
  void gather(uint32_t first, const DeviceTraits& device, const MemoryTypes& types) {
    const auto heap_for = [&](uint32_t type_bits) {
      const uint32_t type = types.best(type_bits, {});
      return type != MemoryTypes::none ? device.types[type].heap : no_index;
    };
    type_bits_ = layout_.members[first].needs.type_bits;
    const uint32_t heap = heap_for(type_bits_);
    group_.push_back(first);
    for (uint32_t index = first + 1; index < layout_.members.size(); ++index) {
      const AliasMember& member = layout_.members[index];
      const uint32_t own = member.needs.type_bits;
      if (member.block != no_index || heap_for(own) != heap || heap_for(own & type_bits_) != heap) continue;
      type_bits_ &= own;
      group_.push_back(index);
    }
  }

  /// What lies low enough in a plan makes a block, and the rest is planned again.
  Result<> place_all() {
    while (!group_.empty()) {
      PAVE_TRY(describe());
      const Result<Plan> plan = pave::plan({items_, apart_}, offsets_, effort_, host_.hooks());
      PAVE_TRY(plan);
      uint64_t top = cut();
      take({0, top});
      // Planning again for each of many blocks would take cubic time, so all but the last few come from this
      // plan.
      while (top < plan->height && (plan->height - top) / replanned_blocks > largest_block_)
        top = take_above(top);
    }
    return {};
  }

 private:
  [[nodiscard]] const AliasMember& member(size_t at) const { return layout_.members[group_[at]]; }
  [[nodiscard]] uint64_t end_of(size_t at) const { return offsets_[at] + items_[at].size; }

  Result<> describe() {
    const bool is_mixed =
        !std::ranges::all_of(group_, [&](uint32_t index) { return layout_.members[index].is_optimal; });
    items_.clear();
    offsets_.clear();
    apart_.clear();
    for (uint32_t at = 0; at < group_.size(); ++at) {
      const Passes& passes = member(at).passes;
      const auto [size, alignment] = padded_needs(member(at), is_mixed ? granularity_ : 1);
      items_.push_back(
          {size, alignment, shares_ ? passes.first : 0, shares_ ? uint64_t{passes.last} + 1 : 1});
      offsets_.push_back(0);
      if (!shares_ || order_.has_one_queue()) continue;
      for (uint32_t other = 0; other < group_.size(); ++other) {
        const Passes& later = member(other).passes;
        if (later.first <= passes.last || order_.alternates(passes, later)) continue;
        PAVE_TRY(apart_.reserve(apart_.size() + 1, purpose));
        apart_.push_back({at, other});
      }
    }
    return {};
  }

  /// The height of the next block: the limit, unless a member is larger than that, or none ends below it.
  [[nodiscard]] uint64_t cut() const {
    uint64_t lowest_end = UINT64_MAX;
    uint64_t height = largest_block_;
    for (size_t at = 0; at < group_.size(); ++at) {
      lowest_end = std::min(lowest_end, end_of(at));
      if (offsets_[at] == 0) height = std::max(height, end_of(at));
    }
    return std::max(height, lowest_end);
  }

  /// Takes a block from the next member at or above `floor`, and returns where that block could have ended.
  uint64_t take_above(uint64_t floor) {
    uint64_t lowest = UINT64_MAX;
    uint64_t alignment = 1;
    for (size_t at = 0; at < group_.size(); ++at) {
      if (offsets_[at] >= floor) lowest = std::min(lowest, offsets_[at]);
      alignment = std::max(alignment, items_[at].alignment);
    }
    const uint64_t base = lowest - lowest % alignment;
    const uint64_t top = saturating_add(base, largest_block_);
    take({base, top - base});
    return std::max(top, saturating_add(lowest, 1));
  }

  /// Makes a block of the members that lie wholly in a range of the plan, if there are any.
  void take(ByteRange range) {
    AliasBlock block{.needs = {.type_bits = type_bits_}};
    size_t left = 0;
    for (size_t at = 0; at < group_.size(); ++at) {
      if (offsets_[at] < range.offset || end_of(at) > range.end()) {
        group_[left] = group_[at];
        items_[left] = items_[at];
        offsets_[left++] = offsets_[at];
        continue;
      }
      AliasMember& taken = layout_.members[group_[at]];
      taken.block = static_cast<uint32_t>(layout_.blocks.size());
      taken.offset = offsets_[at] - range.offset;
      taken.padding = items_[at].size - taken.needs.size;
      block.needs.size = std::max(block.needs.size, end_of(at) - range.offset);
    }
    if (left < group_.size()) layout_.blocks.push_back(block);
    group_.truncate(left);
  }

  AliasLayout& layout_;
  const Host& host_;
  const uint64_t granularity_;
  const PassOrder& order_;
  const PlanEffort effort_;
  const uint64_t largest_block_;
  const bool shares_;

  uint32_t type_bits_ = 0;
  Vector<uint32_t> group_;
  Vector<PlanItem> items_;
  Vector<uint64_t> offsets_;
  Vector<PlanPair> apart_;
};

/// Notes on each block how its members use it.
void note_uses(AliasLayout& layout, const PassOrder& order) {
  const auto queue_of = [&](const Passes& passes) {
    return order.stays_on_one_queue(passes) ? order.queue_of(passes.first) : no_index;
  };
  for (const uint32_t index : layout.by_first_pass) {
    const AliasMember& member = layout.members[index];
    layout.blocks[member.block].queue = queue_of(member.passes);
  }
  for (const uint32_t index : layout.by_first_pass) {
    const AliasMember& member = layout.members[index];
    AliasBlock& block = layout.blocks[member.block];
    block.uses |= member.last_use;
    if (block.queue != queue_of(member.passes)) block.queue = no_index;
  }
}

/// Whether two have no byte in common, and yet a page that a buffer and an optimal image may not share.
bool clash(const AliasMember& low, const AliasMember& high, uint64_t granularity) {
  const uint64_t end = low.range().end();
  return low.is_optimal != high.is_optimal && end <= high.offset &&
         (end - 1) / granularity == high.offset / granularity;
}

}  // namespace

AliasNeeds padded_needs(const AliasMember& member, uint64_t granularity) {
  const uint64_t unit = member.is_optimal ? granularity : 1;
  return {round_up(member.needs.size, unit), std::max(member.needs.alignment, unit)};
}

Result<> AliasLayout::plan(const Host& host, const DeviceTraits& device, const MemoryTypes& types,
                           const PassOrder& order, const TransientSetDesc& desc, bool shares) {
  GroupPlanner planner(*this, host, device, order, desc, shares);
  PAVE_TRY(planner.reserve());
  PAVE_TRY(blocks.reserve(members.size(), purpose));
  PAVE_TRY(by_first_pass.reserve(members.size(), purpose));

  for (uint32_t index = 0; index < members.size(); ++index) {
    AliasMember& member = members[index];
    if (!member.is_persistent) by_first_pass.push_back(index);
    // Lazily allocated memory may never exist at all, so sharing it would gain nothing.
    const uint32_t type = types.best(member.needs.type_bits, {member.intent});
    if (!member.is_persistent && !member.must_be_alone && type != MemoryTypes::none &&
        !device.types[type].lazy)
      continue;
    member.block = static_cast<uint32_t>(blocks.size());
    blocks.push_back({.needs = member.needs, .intent = member.intent, .sole_member = index});
  }
  for (uint32_t index = 0; index < members.size(); ++index) {
    if (members[index].block != no_index) continue;
    planner.gather(index, device, types);
    PAVE_TRY(planner.place_all());
  }
  std::ranges::sort(by_first_pass, {},
                    [&](uint32_t index) { return std::pair(members[index].passes.first, index); });
  note_uses(*this, order);
  return {};
}

Result<> AliasLayout::merge(const DeviceTraits& device, const MemoryTypes& types) {
  Requirements needs{.type_bits = UINT32_MAX};
  for (uint32_t index = 0; index < members.size(); ++index) {
    AliasMember& member = members[index];
    if (member.must_be_alone)
      return Error(ErrorCode::unsupported, "resource {} requires memory of its own, so it cannot be an alias",
                   index);
    if (member.offset % member.needs.alignment != 0) {
      return Error(ErrorCode::invalid_argument,
                   "resource {} is at {}, which is not a multiple of its alignment, {}", index, member.offset,
                   member.needs.alignment);
    }
    if (member.offset > UINT64_MAX - member.needs.size)
      return Error(ErrorCode::out_of_bounds, "resource {} is at {}, and so has no end", index, member.offset);
    if (types.best(needs.type_bits & member.needs.type_bits, {}) == MemoryTypes::none) {
      return Error(
          ErrorCode::unsupported,
          "no one kind of memory holds resource {}, of the types {x}, and those before it, of the types {x}",
          index, member.needs.type_bits, needs.type_bits);
    }
    for (uint32_t other = 0; other < index; ++other) {
      if (!clash(members[other], member, device.granularity) &&
          !clash(member, members[other], device.granularity))
        continue;
      return Error(ErrorCode::invalid_argument,
                   "resources {} and {} share no byte, but a page of the buffer-image granularity, {size}",
                   other, index, device.granularity);
    }
    needs.type_bits &= member.needs.type_bits;
    needs.size = std::max(needs.size, member.range().end());
    member.block = 0;
  }
  PAVE_TRY(blocks.reserve(1, purpose));
  blocks.push_back({needs});
  return {};
}

}  // namespace pave::core
