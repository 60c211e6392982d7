#include "fake/d3d12/aliasing.h"

#include "fake/d3d12/scopes.h"

namespace pave::fake::d3d12 {
namespace {

void require_initializing(Resource& resource) {
  if (!resource.shape.is_target()) return;
  for (uint32_t index = 0; index < resource.shape.subresources(); ++index)
    resource.subresource(index).needs_initializing = true;
}

}  // namespace

void Aliasing::occupy(Resource& resource) {
  if (!gpu_.options.allow_aliasing) return;
  take_over(resource, D3D12_BARRIER_SYNC_NONE, D3D12_BARRIER_SYNC_ALL);
  activities_[&resource].tick = stamp_.tick;
}

void Aliasing::access(Resource& resource, Scope scope, bool writes) {
  if (!gpu_.options.allow_aliasing) return;
  take_over(resource, D3D12_BARRIER_SYNC_NONE, scope.sync);
  Activity& activity = activities_[&resource];
  if (const std::optional<Scope> allowed = activity.allowed)
    gpu_.require(allowed->access != no_access && contains_sync(allowed->sync, scope.sync) &&
                     contains_access(allowed->access, scope.access),
                 "barrier", "{} is used with sync {} and access {}, but its last barrier allows {} and {}",
                 resource, scope.sync, scope.access, allowed->sync, allowed->access);
  activity.tick = stamp_.tick;
  activity.work |= scope.sync;
  if (writes) activity.writes |= scope.access == D3D12_BARRIER_ACCESS_COMMON ? ~no_access : scope.access;
}

void Aliasing::legacy_barrier(const Resource* before, Resource* after) {
  if (!gpu_.options.allow_aliasing) return;
  legacy_barriers_.push_back({stamp_.tick, before, after});
  if (!after || !after->alive) return;
  occupy(*after);
  require_initializing(*after);
}

void Aliasing::enhanced_barrier(Resource& resource, Scope before, Scope after, bool changes_layout,
                                bool whole) {
  if (!gpu_.options.allow_aliasing) return;
  if (changes_layout || (before.access == no_access && after.access != no_access))
    take_over(resource, before.sync, after.sync);
  Activity& activity = activities_[&resource];
  if (whole) {
    const UINT earlier = activity.work | (activity.allowed ? activity.allowed->sync : 0);
    gpu_.require(contains_sync(before.sync, earlier), "barrier",
                 "a barrier on {} waits for sync {}, but its uses and its last barrier have {}", resource,
                 before.sync, earlier);
    gpu_.require(before.access == no_access || contains_access(before.access, activity.writes), "barrier",
                 "a barrier on {} names access {}, but it was written with {}", resource, before.access,
                 activity.writes);
  }
  activity = {.tick = stamp_.tick,
              .allowed = whole ? std::optional(after) : std::nullopt,
              .awaited = before.sync,
              .barrier_writes = changes_layout || (activity.writes != 0 && before.access != no_access)};
}

void Aliasing::take_over(Resource& resource, UINT before, UINT after) {
  if (!resource.alive || resource.info.kind != ResourceInfo::placed) return;
  Heap& heap = *resource.heap;
  const Range place = Range{0, resource.info.size}.shifted(resource.info.offset);
  std::vector<const Resource*> displaced;
  heap.tenants.visit(place, [&](Range part, const Resource* tenant) {
    if (!tenant || tenant == &resource) return;
    displaced.push_back(tenant);
    require_initializing(resource);
    // Only buffers inherit each other's contents.
    if (!tenant->shape.is_buffer() || !resource.shape.is_buffer()) heap.forget_tags(part);
  });
  for (const Resource* old : displaced) {
    if (std::ranges::none_of(displaced, [&](const Resource* other) { return has_followed(other, old); }))
      check_handover(*old, resource, before, after);
    followed_[&resource].insert(followed_[old].begin(), followed_[old].end());
    followed_[&resource][old] = stamp_.tick;
  }
  heap.tenants.assign(place, &resource);
  resource.accesses.add(stamp_);
}

bool Aliasing::has_followed(const Resource* heir, const Resource* old) const {
  const auto followed = followed_.find(heir);
  const auto activity = activities_.find(old);
  return heir != old && followed != followed_.end() && activity != activities_.end() &&
         followed->second.contains(old) && followed->second.at(old) > activity->second.tick;
}

void Aliasing::check_handover(const Resource& from, const Resource& to, UINT before, UINT after) {
  Clock now = clock_;
  now.add(stamp_);
  gpu_.require(now.covers(from.accesses), "A10", "{} takes the memory of {} without waiting for its queue",
               to, from);

  const auto found = activities_.find(&from);
  if (found == activities_.end()) return;
  const Activity& old = found->second;
  if (std::ranges::any_of(legacy_barriers_, [&](const LegacyBarrier& barrier) {
        return barrier.tick > old.tick && (!barrier.before || barrier.before == &from) &&
               (!barrier.after || barrier.after == &to);
      }))
    return;

  if (before == D3D12_BARRIER_SYNC_NONE && (old.work != 0 || !old.allowed))
    return gpu_.report("A2", "{} takes the memory of {} in the same list, with no barrier between",
                       {to, from});
  if (old.work != 0 || !old.allowed) {
    gpu_.require(contains_sync(before, old.work), "A3", "{} starts after sync {}, but {} was used in {}", to,
                 before, from, old.work);
    gpu_.require(old.writes == 0, "A3", "{} starts before a barrier has ended the writes to {}", to, from);
    return;
  }
  // A barrier that flushes or changes a layout is work of its own, and ends only with its second scope.
  gpu_.require(shares_sync(before, old.allowed->sync) || contains_sync(old.allowed->sync, after) ||
                   (!old.barrier_writes && contains_sync(before, old.awaited)),
               "A3", "{} starts between syncs {} and {}, which do not follow the barrier on {} from {} to {}",
               to, before, after, from, old.awaited, old.allowed->sync);
}

}  // namespace pave::fake::d3d12
