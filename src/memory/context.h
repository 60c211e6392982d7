#pragma once

#include <pave/options.h>

#include <atomic>
#include <mutex>

#include "algorithms/host.h"
#include "memory/accounts.h"
#include "memory/address_space.h"
#include "memory/backend.h"
#include "memory/binds.h"
#include "memory/chunks.h"
#include "memory/defragmenter.h"
#include "memory/frames.h"
#include "memory/heaps.h"
#include "memory/pools.h"
#include "memory/resource.h"
#include "memory/zeros.h"

namespace pave::core {

struct ContextSpec {
  Limits limits;
  Reporter reporter;
  PressureListener on_pressure;
  Diagnostics diagnostics;
};

/// What an `Allocator` holds: the parts that all resources share, and the upkeep that moves released memory
/// through them.
///
/// Locks are taken in this order. `commit`, `allocate` and `free` never take `upkeep_mutex_`.
///
///     upkeep_mutex_, or the defragmenter's and then a resource's turn to grow -> resources_mutex_ -> a
///     resource's -> any other, one at a time
///
/// It outlives `shut_down` until the last handle has gone, so that a late handle fails cleanly.
class Context final : Pressure {
 public:
  /// Takes over the back end, also on failure.
  [[nodiscard]] static Result<Context*> create(const Host& host, Backend& backend, const ContextSpec& spec);
  Context(const Host& host_memory, Backend& api, const ContextSpec& spec);

  /// Creates a `T` and calls its `open(spec...)`.
  template <class T, class Base = T, class... Spec>
  [[nodiscard]] Result<Base*> create_resource(const Spec&... spec) {
    T* resource = host.create<T>(*this);
    if (!resource) return no_host_memory("a resource", sizeof(T));
    resource->free_ = [](Resource* self) { self->context_.host.destroy(static_cast<T*>(self)); };
    PAVE_TRY(adopt(resource, resource->open(spec...)));
    return resource;
  }
  void drop(Resource* resource, Release when);
  /// Requires the resource's lock.
  void wake(Resource* resource);
  [[nodiscard]] uint64_t new_id();
  /// A small number for an id, from 3 up.
  [[nodiscard]] uint64_t number_of(uint64_t id) const { return id - first_id_ + 2; }

  /// Calls `visit` with each resource, under its lock.
  template <class Visit>
  void for_each_resource(Visit visit) const {
    const std::scoped_lock lock(resources_mutex_);
    for (const Resource* resource = resources_.front(); resource; resource = resources_.next(resource)) {
      const std::scoped_lock resource_lock(resource->mutex_);
      if (!resource->emptied_) visit(*resource);
    }
  }
  /// The same, but it keeps every lock until it has called `then` too. No other code holds two.
  template <class Visit, class Then>
  void with_all_resources(Visit visit, Then then) const {
    const std::scoped_lock lock(resources_mutex_);
    for (const Resource* resource = resources_.front(); resource; resource = resources_.next(resource)) {
      resource->mutex_.lock();
      if (!resource->emptied_) visit(*resource);
    }
    then();
    for (const Resource* resource = resources_.front(); resource; resource = resources_.next(resource))
      resource->mutex_.unlock();
  }

  /// Each returns the `ready` point.
  [[nodiscard]] Result<Point> advance(std::span<const Point> points);
  [[nodiscard]] Result<Point> submit_binds() { return upkeep(Chunks::Pace::gradually); }
  [[nodiscard]] Result<> wait_for_binds();
  [[nodiscard]] Result<> trim();

  [[nodiscard]] Result<uint64_t> open_recording();
  /// Gives up the recording's hold on this context, unless it fails.
  [[nodiscard]] Result<> close_recording(uint64_t ticket, const Point& point);

  void shut_down();
  [[nodiscard]] bool is_shut_down() const { return is_shut_down_; }
  /// Keep this context's memory alive.
  void hold() { ++holders_; }
  void release();

  [[nodiscard]] Result<> sparse_support() const;
  [[nodiscard]] Result<> check_buffer_size(uint64_t size) const;
  [[nodiscard]] Result<> check_guards() const;

  /// Adds to a shortage what would end it. The caller holds no lock.
  [[nodiscard]] Error explain(Error error);
  /// Passes a failure on to the caller's `Reporter`. The caller holds no lock.
  Error report(const Error& error) const;

  const Host host;
  Backend& backend;
  /// It changes only if the back end gains features, while no other thread uses it.
  DeviceTraits device;
  const Diagnostics diagnostics;
  /// Whether each allocation needs a `Watch`.
  const bool is_watched;
  Frames frames;
  Heaps heaps;
  Chunks chunks;
  Binds binds;
  AddressSpace address_space;
  Zeros zeros;
  Pools pools;
  Defragmenter defragmenter;
  Accounts accounts;
  const uint64_t staging_limit;

 private:
  using AwakeList = List<Resource, &Resource::awake_link_>;
  using ResourceList = List<Resource, &Resource::all_link_>;

  void relieve() override;
  void relieve(Resource* resource, uint64_t completed_batch);
  /// Whether the caller and its work are done with a resource. Requires its lock.
  [[nodiscard]] bool is_finished(const Resource* resource) const;
  Result<> adopt(Resource* resource, const Result<>& opened);
  Result<Point> upkeep(Chunks::Pace pace);
  Result<Point> try_upkeep(Chunks::Pace pace);
  Result<> maintain_resources(AwakeList& dead, Garbage& garbage);
  void gather_woken();
  /// Whether a batch in flight names a resource that the caller's work is done with.
  static bool is_still_named(Resource* resource, uint64_t completed_batch);
  void destroy(Resource* resource);
  void report_leaks(const Resource* resource) const;
  void finish_off(Resource* resource);

  const Reporter reporter_;
  std::atomic<uint64_t> holders_ = 1;  // the allocator, and each resource, open recording and transfer
  const uint64_t first_id_;
  std::atomic<uint64_t> last_id_ = first_id_;
  bool is_shut_down_ = false;

  /// Covers taking, numbering and submitting a batch.
  std::mutex upkeep_mutex_;
  AwakeList awake_;
  Result<> health_;  // a lost device stays lost

  mutable std::mutex resources_mutex_;
  ResourceList resources_;

  std::mutex woken_mutex_;
  AwakeList woken_;
};

}  // namespace pave::core
