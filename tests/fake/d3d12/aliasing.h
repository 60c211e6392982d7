#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

/// Hands the bytes of heaps from one placed resource to the next along one command list, and checks that each
/// has waited for those before it. The end of a list is a barrier for them all. A resource takes all that it
/// was allotted, so it disturbs others in whole units of its alignment.
///
/// It does nothing unless aliasing is allowed.
class Aliasing {
 public:
  /// `stamp` is the command that is executing, and `clock` what that comes after.
  Aliasing(Gpu& gpu, const Clock& clock, const Stamp& stamp) : gpu_(gpu), clock_(clock), stamp_(stamp) {}

  /// A use of the resource's memory that enhanced barriers have no scope for.
  void occupy(Resource& resource);
  void access(Resource& resource, Scope scope, bool writes);
  /// Either may be null.
  void legacy_barrier(const Resource* before, Resource* after);
  /// One that is not on the `whole` resource is trusted to fit the work around it.
  void enhanced_barrier(Resource& resource, Scope before, Scope after, bool changes_layout, bool whole);

 private:
  /// What this list has done with a resource.
  struct Activity {
    uint64_t tick = 0;  ///< Of the last use or barrier.
    UINT work = 0;      ///< The sync scopes of its uses since its last enhanced barrier.
    UINT writes = 0;    ///< The accesses of those that wrote.

    // Of that barrier.
    std::optional<Scope> allowed;
    UINT awaited = 0;
    bool barrier_writes = false;
  };

  struct LegacyBarrier {
    uint64_t tick;
    const Resource* before;
    const Resource* after;
  };

  /// The event that takes the memory waits for the sync scopes `before`, and is itself in those of `after`.
  void take_over(Resource& resource, UINT before, UINT after);
  /// Whether `heir` has waited for all that this list has done with `old`, itself or through others.
  [[nodiscard]] bool has_followed(const Resource* heir, const Resource* old) const;
  void check_handover(const Resource& from, const Resource& to, UINT before, UINT after);

  Gpu& gpu_;
  const Clock& clock_;
  const Stamp& stamp_;
  std::map<const Resource*, Activity> activities_;
  /// For each resource, those that it has followed, and the tick at which it did.
  std::map<const Resource*, std::map<const Resource*, uint64_t>> followed_;
  std::vector<LegacyBarrier> legacy_barriers_;
};

}  // namespace pave::fake::d3d12
