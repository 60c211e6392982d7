#include "fake/aliasing.h"

#include <algorithm>

#include "fake/stages.h"

namespace pave::fake {
namespace {

/// A barrier as it holds for what was touched. An image memory barrier does nothing for the image's aliases.
Barrier scope_for(const PipelineBarrier& barrier, const Touch& touched) {
  Barrier scope = barrier.global;
  for (const ImageBarrier& named : barrier.images) {
    if (named.image != touched.resource || named.subresource != touched.subresource) continue;
    scope.src_access |= named.src_access;
    scope.dst_access |= named.dst_access;
  }
  return scope;
}

/// Whether a chain of barriers leads from one stage of `earlier`, or from its transition, to `later`.
bool is_chained(const Queue& queue, const Touch& earlier, VkPipelineStageFlags stage, const Touch& later) {
  bool is_available = earlier.is_transition();
  VkPipelineStageFlags blocked = 0;
  VkPipelineStageFlags seeing = 0;
  for (auto next = queue.passed.lower_bound(earlier.stamp.tick); next != queue.passed.end(); ++next) {
    const auto& [tick, barrier] = *next;
    const Barrier& global = barrier.global;
    if (tick != earlier.stamp.tick && !(awaited_stages(global.src_stages) & (stage | blocked))) continue;
    if ((named_stages(global.src_stages) & stage) &&
        covers(scope_for(barrier, earlier).src_access, writes_of(earlier.access)))
      is_available = true;
    if (tick == later.stamp.tick) return is_available || !earlier.writes();
    blocked |= blocked_stages(global.dst_stages);
    if (is_available && covers(scope_for(barrier, later).dst_access, later.access))
      seeing |= named_stages(global.dst_stages);
    if (!later.is_transition() && !(later.stages & ~(earlier.writes() ? seeing : blocked))) return true;
  }
  return false;
}

bool is_ordered(const Queue& queue, const Touch& earlier, const Touch& later) {
  // A queue runs its transitions in order, except those of one barrier.
  if (earlier.is_transition())
    return later.is_transition() ? earlier.stamp != later.stamp : is_chained(queue, earlier, 0, later);
  for (VkPipelineStageFlags left = earlier.stages; left != 0; left &= left - 1)
    if (!is_chained(queue, earlier, left & (0 - left), later)) return false;
  return true;
}

class Checker {
 public:
  Checker(Gpu& gpu, const Queue& queue, const Clock& clock, const Touch& now)
      : gpu_(gpu), queue_(queue), clock_(clock), now_(now), resource_(*now.resource) {}

  void use(Range part, Tenancy& tenancy) {
    check_order(tenancy.write);
    if (now_.writes())
      for (const Touch& read : tenancy.reads) check_order(read);
    check_owner(tenancy.owner, part);
    if (now_.writes()) return;
    std::erase_if(tenancy.reads, [&](const Touch& old) { return clock_.covers(old.stamp); });
    tenancy.reads.push_back(now_);
  }

  /// For bytes beside the access, on its page of `bufferImageGranularity`.
  void disturb(Tenancy& tenancy) {
    if (is_other_kind(tenancy.write.resource)) check_order(tenancy.write);
    if (!now_.writes()) return;
    for (const Touch& read : tenancy.reads)
      if (is_other_kind(read.resource)) check_order(read);
    if (is_other_kind(tenancy.write.resource)) tenancy.owner = &resource_;
  }

 private:
  [[nodiscard]] bool is_other_kind(const Resource* other) const {
    return other && other->is_optimal != resource_.is_optimal;
  }

  void check_order(const Touch& earlier) {
    if (clock_.covers(earlier.stamp)) return;
    const bool is_alias = earlier.resource != &resource_;
    // The executor has judged these already.
    if (!is_alias && !earlier.is_of_pass && !now_.is_of_pass) return;
    if (earlier.stamp.lane != now_.stamp.lane)
      gpu_.report(is_alias ? "A10" : "race",
                  "{} uses the memory of {} on another queue without waiting for it",
                  {resource_, *earlier.resource});
    else
      gpu_.require(is_ordered(queue_, earlier, now_), is_alias ? "A6" : "barrier",
                   "no barrier leads from stages {} and access {} of {} to stages {} and access {} of {}",
                   earlier.stages, earlier.access, *earlier.resource, now_.stages, now_.access, resource_);
  }

  void check_owner(const Resource* owner, Range part) {
    if (!owner || owner == &resource_ || now_.discards) return;
    if (resource_.is_image)
      gpu_.report("A7",
                  "{} has written to the memory of {} at {}, so it must start from the undefined layout",
                  {*owner, resource_, part.begin});
    else
      gpu_.require(now_.writes() || !owner->is_optimal, "A8",
                   "{} is read after {} has left its memory undefined at {}", resource_, *owner, part.begin);
  }

  Gpu& gpu_;
  const Queue& queue_;
  const Clock& clock_;
  const Touch& now_;
  const Resource& resource_;
};

}  // namespace

void touch(Gpu& gpu, const Queue& queue, const Clock& clock, Memory& memory, Range range, const Touch& now) {
  Checker checker(gpu, queue, clock, now);
  const uint64_t page = gpu.profile.buffer_image_granularity;
  for (const Range side :
       {Range{range.begin / page * page, range.begin}, Range{range.end, round_up(range.end, page)}})
    if (side.size() > 0)
      memory.tenancies.update(side, [&](Range, Tenancy& tenancy) { checker.disturb(tenancy); });
  memory.tenancies.update(range, [&](Range part, Tenancy& tenancy) { checker.use(part, tenancy); });
  if (now.writes()) memory.tenancies.assign(range, {now.resource, now});
}

}  // namespace pave::fake
