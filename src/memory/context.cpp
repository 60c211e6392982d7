#include "memory/context.h"

#include <algorithm>
#include <chrono>

#include "algorithms/arithmetic.h"
#include "memory/bound_buffer.h"
#include "memory/reservation.h"
#include "memory/watch.h"

namespace pave::core {
namespace {

/// The address tells apart allocators that live at once, and the time those that follow one another.
uint64_t first_id(const Context* context) {
  const auto now = static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  return scramble(scramble(reinterpret_cast<uintptr_t>(context)) + now);
}

bool hears_of_allocations(const MemoryListener& listener) {
  return (listener.allocated || listener.freed) && !listener.blocks_only;
}

}  // namespace

Result<Context*> Context::create(const Host& host, Backend& backend, const ContextSpec& spec) {
  auto* context = host.create<Context>(host, backend, spec);
  if (!context) {
    backend.shut_down();
    return no_host_memory("an allocator", sizeof(Context));
  }
  const uint32_t guard = spec.diagnostics.guard_bytes;
  const Result<> opened = guard > Diagnostics::max_guard_bytes
                              ? Error(ErrorCode::invalid_argument, "a guard has at most {} bytes, not {}",
                                      Diagnostics::max_guard_bytes, guard)
                              : context->accounts.open(spec.diagnostics.history_frames);
  if (opened) return context;
  context->shut_down();
  return opened.error();
}

Context::Context(const Host& host_memory, Backend& api, const ContextSpec& spec)
    : host(host_memory),
      backend(api),
      device(api.traits()),
      diagnostics(spec.diagnostics),
      is_watched(hears_of_allocations(diagnostics.listener) || diagnostics.fill ||
                 diagnostics.guard_bytes > 0 || diagnostics.list_leaks),
      frames(host, api, device),
      heaps(api, device, *this, spec.limits, spec.on_pressure, diagnostics.listener),
      chunks(host, heaps),
      binds(host, api),
      address_space(std::min(device.sparse_address_space, spec.limits.reserved_bytes)),
      pools(*this),
      defragmenter(frames),
      accounts(*this, host),
      staging_limit(std::max<uint64_t>(spec.limits.staging_bytes, 1)),
      reporter_(spec.reporter),
      first_id_(first_id(this)) {}

// The life of a resource.

uint64_t Context::new_id() { return ++last_id_; }

Result<> Context::adopt(Resource* resource, const Result<>& opened) {
  if (!opened) {
    resource->close();
    resource->free_(resource);
    return explain(opened.error());
  }
  ++holders_;
  const std::scoped_lock lock(resources_mutex_);
  resources_.push_back(resource);
  return {};
}

void Context::wake(Resource* resource) {
  resource->awake_ = true;
  const std::scoped_lock lock(woken_mutex_);
  woken_.push_back(resource);
}

void Context::drop(Resource* resource, Release when) {
  std::unique_lock lock(resource->mutex_);
  if (resource->closed_) {
    resource->dropped_ = true;
    return resource->leave_orphan(lock);
  }
  const uint64_t users = resource->needs_users_gone() ? resource->user_count() : 0;
  lock.unlock();
  if (users > 0) {
    report(Error(ErrorCode::busy,
                 "{text} was dropped with {} allocation(s) live; it stays until they have gone",
                 resource->noun(), users));
  }

  // Another thread's upkeep may be waiting for the caller's queue lock, so this must not wait for it in turn.
  std::unique_lock upkeep_lock(upkeep_mutex_, std::defer_lock);
  bool goes_now = when == Release::now && upkeep_lock.try_lock();
  lock.lock();
  resource->dropped_ = true;
  resource->dropped_in_ = when == Release::now ? 0 : frames.current();
  resource->wake();
  goes_now = goes_now && !resource->must_stay();
  lock.unlock();
  if (!goes_now) return;

  const uint64_t completed = heaps.is_lost() ? UINT64_MAX : binds.completed().value_or(0);
  if (is_still_named(resource, completed)) return;
  gather_woken();
  awake_.remove(resource);
  upkeep_lock.unlock();
  destroy(resource);
  chunks.reap(completed);
  chunks.free_empty(Chunks::Pace::at_once);
}

bool Context::is_still_named(Resource* resource, uint64_t completed_batch) {
  Reservation* pages = resource->reservation();
  if (pages) pages->withdraw_changes();
  return pages && pages->last_batch() > completed_batch;
}

void Context::destroy(Resource* resource) {
  {
    const std::scoped_lock lock(resources_mutex_);
    resource->doomed_ = true;
    if (resource->visitors_ > 0) return;  // the last of them finishes it off
    resources_.remove(resource);
  }
  finish_off(resource);
}

void Context::finish_off(Resource* resource) {
  if (!resource->emptied_) resource->close();
  resource->free_(resource);
  --holders_;
}

void Context::release() {
  if (--holders_ == 0) host.destroy(this);
}

// Frames and upkeep.

Result<Point> Context::advance(std::span<const Point> points) {
  PAVE_TRY(frames.advance(points));
  heaps.expire_budgets();
  const uint64_t ended = frames.current() - 1;
  Result<Point> ready = submit_binds();
  accounts.end_frame(ended);
  return ready;
}

Result<> Context::wait_for_binds() {
  PAVE_TRY(submit_binds());
  PAVE_TRY(binds.wait());
  PAVE_TRY(upkeep(Chunks::Pace::at_once));
  return {};
}

Result<> Context::trim() {
  relieve();
  PAVE_TRY(upkeep(Chunks::Pace::at_once));
  return {};
}

Result<Point> Context::upkeep(Chunks::Pace pace) {
  Result<Point> ready = try_upkeep(pace);
  if (ready || ready.error().code() != ErrorCode::out_of_device_memory) return ready;
  // Page tables take memory too.
  relieve();
  ready = try_upkeep(pace);
  return ready ? ready : explain(ready.error());
}

Result<Point> Context::try_upkeep(Chunks::Pace pace) {
  Garbage garbage(*this);
  AwakeList dead;

  std::unique_lock lock(upkeep_mutex_);
  const Result<> result = health_ ? maintain_resources(dead, garbage) : health_;
  if (!result && result.error().code() == ErrorCode::device_lost) {
    health_ = result;
    heaps.lose_device(result.error().native());
  }
  const Point ready{backend.bind_timeline(), binds.submitted()};
  lock.unlock();

  while (Resource* resource = dead.pop_front()) destroy(resource);
  chunks.free_empty(pace);
  PAVE_TRY(result);
  return ready;
}

Result<> Context::maintain_resources(AwakeList& dead, Garbage& garbage) {
  PAVE_TRY(frames.poll());
  const Result<uint64_t> completed = binds.completed();
  PAVE_TRY(completed);
  chunks.reap(*completed);
  // A batch left from a failure goes alone, as the next may name the same pages. If it fails again, retiring
  // goes on without it, since that may be what frees the memory that it needs.
  Result<> gathered = binds.submit();

  gather_woken();
  for (Resource* next = awake_.front(); next;) {
    Resource* resource = std::exchange(next, AwakeList::next(next));
    const std::scoped_lock lock(resource->mutex_);
    if (is_finished(resource)) {
      if (is_still_named(resource, *completed)) continue;
      awake_.remove(resource);
      dead.push_back(resource);
      continue;
    }
    resource->take_stock();
    resource->retire(garbage);
    if (Reservation* pages = resource->reservation(); pages && gathered) gathered = pages->take_changes();
    if (!resource->dropped_ && !resource->is_busy()) {
      awake_.remove(resource);
      resource->awake_ = false;
    }
  }
  return gathered ? binds.submit() : gathered;
}

void Context::gather_woken() {
  const std::scoped_lock lock(woken_mutex_);
  while (Resource* resource = woken_.pop_front()) awake_.push_back(resource);
}

// This runs inside `commit` and `allocate`, so it leaves the submitting of unbinds to the next upkeep.
void Context::relieve() {
  (void)frames.poll();  // a failure only leaves less to retire
  const uint64_t completed = binds.completed().value_or(0);

  // A visit keeps the resource in the list while the list's lock is given up for driver calls.
  ResourceList doomed;
  std::unique_lock lock(resources_mutex_);
  for (Resource* next = resources_.front(); next;) {
    Resource* const resource = next;
    ++resource->visitors_;
    lock.unlock();
    relieve(resource, completed);
    lock.lock();
    next = ResourceList::next(resource);
    if (--resource->visitors_ > 0 || !resource->doomed_) continue;
    resources_.remove(resource);
    doomed.push_back(resource);
  }
  lock.unlock();

  while (Resource* resource = doomed.pop_front()) finish_off(resource);
  chunks.reap(completed);
  chunks.free_empty(Chunks::Pace::at_once);
}

void Context::relieve(Resource* resource, uint64_t completed_batch) {
  Garbage garbage(*this);
  std::unique_lock lock(resource->mutex_);
  if (resource->emptied_) return;
  resource->take_stock();
  resource->retire(garbage);
  resource->stop_lingering(garbage);

  // What is left of it after this is for upkeep to unlink.
  const Reservation* pages = resource->reservation();
  if (resource->emptied_ || !is_finished(resource) || (pages && pages->last_batch() > completed_batch))
    return;
  resource->emptied_ = true;
  lock.unlock();
  resource->close();
}

bool Context::is_finished(const Resource* resource) const {
  return resource->emptied_ ||
         (resource->dropped_ && resource->dropped_in_ <= frames.retired() && !resource->must_stay());
}

Result<uint64_t> Context::open_recording() {
  Result<uint64_t> ticket = frames.open_recording();
  if (ticket) ++holders_;
  return ticket;
}

Result<> Context::close_recording(uint64_t ticket, const Point& point) {
  PAVE_TRY(frames.close_recording(ticket, point));
  release();
  return {};
}

void Context::shut_down() {
  binds.forget_all();
  // A wait fails when the device is lost, and then nothing is in flight, or for want of memory, which may
  // pass.
  for (int tries = 0; tries < 8; ++tries) {
    // A failed batch that may be running goes again, since only its signal tells when it has finished.
    Result<> waited = device.failed_binds_may_run ? binds.submit() : Result<>();
    if (waited) waited = binds.wait();
    if (waited || waited.error().code() == ErrorCode::device_lost) break;
  }
  is_shut_down_ = true;
  frames.stop();
  pools.for_each([](Resource& own) { own.dropped_ = true; });
  if (Resource* own = pools.dedicated()) own->dropped_ = true;
  for (Resource* next = resources_.front(); next;) {
    Resource* resource = std::exchange(next, resources_.next(next));
    if (resource->dropped_ && resource->user_count() == 0) {
      destroy(resource);
      continue;
    }
    report_leaks(resource);
    resource->close();
    resource->closed_ = true;
  }
  if (const uint64_t open = frames.open_recordings()) {
    report(Error(ErrorCode::shut_down, "{} open recording(s) outlived the allocator", open));
  }
  chunks.reap(UINT64_MAX);
  chunks.free_empty(Chunks::Pace::at_once);
  backend.shut_down();
  release();
}

void Context::report_leaks(const Resource* resource) const {
  Error error(ErrorCode::shut_down, "{text} with {size} live has outlived its allocator", resource->noun(),
              resource->measure().live_bytes);
  if (resource->name_) error.append("it is \"{text}\"", resource->name_);
  if (const uint64_t users = resource->user_count()) error.append("{} handle(s) still use it", users);
  report(error);
  if (!diagnostics.list_leaks) return;
  resource->for_each_label(
      [](const Label& label, void* /*user*/) {
        if (label.watch) label.watch->report_leak();
      },
      nullptr);
}

// Questions.

Result<> Context::sparse_support() const {
  if (!device.no_sparse_reason) return {};
  return Error(ErrorCode::unsupported, "there are no sparse buffers: {text}", device.no_sparse_reason);
}

Result<> Context::check_buffer_size(uint64_t size) const {
  if (size <= device.max_buffer_size) return {};
  return Error(ErrorCode::limit_exceeded, "{size} is more than the device allows in one buffer, {size}", size,
               device.max_buffer_size);
}

Result<> Context::check_guards() const {
  uint64_t overrun = 0;
  const auto check = [](const Label& label, void* count) {
    if (label.watch && !label.watch->is_intact()) ++*static_cast<uint64_t*>(count);
  };
  for_each_resource([&](const Resource& resource) { resource.for_each_label(check, &overrun); });
  if (overrun == 0) return {};
  return Error(ErrorCode::out_of_bounds, "{} allocation(s) were overrun: the Reporter has heard which",
               overrun);
}

Error Context::explain(Error error) {
  if (!is_shortage(error)) return error;
  (void)frames.poll();
  const AllocatorStatistics total = accounts.totals();
  const uint64_t retiring = total.retiring_bytes - total.unbinding_bytes;
  if (retiring > 0 || error.code() == ErrorCode::out_of_device_memory) frames.explain(error, retiring);
  if (const uint64_t leaving = total.lingering_bytes + total.unbinding_bytes) {
    error.append("{size} are on their way back, and wait_for_binds would finish that", leaving);
  }
  return error;
}

Error Context::report(const Error& error) const {
  if (reporter_.report) {
    reporter_.report(reporter_.user, error);
  } else {
    error.print();
  }
  return error;
}

}  // namespace pave::core
