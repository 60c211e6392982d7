// Who had a member's bytes before it.

#include <algorithm>

#include "memory/alias_layout.h"

namespace pave::core {
namespace {

/// The latest member in each byte of each block.
class Occupants {
 public:
  struct Run {
    uint32_t block;
    uint64_t begin, end;
    uint32_t member;
  };

  explicit Occupants(const Host& host) : runs_(host) {}
  /// Runs start only where a member does, or ends.
  Result<> reserve(size_t members) {
    return runs_.reserve(2 * members + 3, "the occupants of aliased memory");
  }

  /// Calls `displace(member)` for each run that the new one covers any of.
  template <class Displace>
  void occupy(const Run& fresh, Displace displace) {
    Run* const first = std::ranges::partition_point(runs_, [&](const Run& run) {
      return std::pair(run.block, run.end) <= std::pair(fresh.block, fresh.begin);
    });
    Run* last = first;
    for (; last != runs_.end() && last->block == fresh.block && last->begin < fresh.end; ++last)
      displace(last->member);

    Run parts[3];
    size_t count = 0;
    if (first != last && first->begin < fresh.begin)
      parts[count++] = {fresh.block, first->begin, fresh.begin, first->member};
    parts[count++] = fresh;
    if (first != last && last[-1].end > fresh.end)
      parts[count++] = {fresh.block, fresh.end, last[-1].end, last[-1].member};

    if (first != last)
      runs_.truncate(static_cast<size_t>(std::copy(last, runs_.end(), first) - runs_.begin()));
    Run* const tail = runs_.end();
    for (const Run& part : std::span(parts, count)) runs_.push_back(part);
    std::rotate(first, tail, runs_.end());
  }

 private:
  Vector<Run> runs_;
};

}  // namespace

Result<> AliasLayout::trace(const Host& host, const PassOrder& order) {
  Occupants occupants(host);
  PAVE_TRY(occupants.reserve(members.size()));
  const auto run_of = [&](uint32_t index) {
    const AliasMember& member = members[index];
    return Occupants::Run{member.block, member.offset, member.range().end() + member.padding, index};
  };
  // One frame leaves the occupants that the next begins with.
  for (const uint32_t index : by_first_pass) {
    members[index].spans_queues = !order.stays_on_one_queue(members[index].passes);
    occupants.occupy(run_of(index), [](uint32_t) {});
  }

  for (const uint32_t index : by_first_pass) {
    AliasMember& member = members[index];
    const uint32_t queue = order.queue_of(member.passes.first);
    occupants.occupy(run_of(index), [&](uint32_t displaced) {
      AliasMember& previous = members[displaced];
      const bool ends_here = order.queue_of(previous.passes.last) == queue;
      member.previous_uses |= previous.last_use;
      if (!ends_here || previous.spans_queues) member.follows_other_queue = true;
      if (previous.passes.last >= member.passes.first) {
        // It follows the frame before, which may have had another layout.
        member.previous_uses |= blocks[member.block].earlier_uses;
      } else if (ends_here) {
        if (previous.successor == no_index) previous.successor = index;
        if (previous.last_use.access != 0 || previous.spans_queues) member.follows_access = true;
      }
    });
  }
  return {};
}

}  // namespace pave::core
