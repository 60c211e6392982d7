#include "memory/resource.h"

#include <pave/owner.h>

#include "memory/bound_buffer.h"
#include "memory/context.h"

namespace pave::core {

Resource::Resource(Context& context) : context_(context), id_(context.new_id()) {}

Statistics Resource::statistics() const {
  const std::scoped_lock lock(mutex_);
  return closed_ ? Statistics{} : measure();
}

void Resource::trim() {
  Garbage garbage(context_);
  const std::scoped_lock lock(mutex_);
  if (!closed_) stop_lingering(garbage);
}

void Resource::retire_now() {
  Garbage garbage(context_);
  const std::scoped_lock lock(mutex_);
  retire(garbage);
}

const Host& Resource::context_host() const { return context_.host; }

void Resource::postpone_drop() {
  if (dropped_) dropped_in_ = context_.frames.current();
}

void Resource::leave_orphan(std::unique_lock<Lock>& lock) {
  if (!dropped_ || user_count() > 0) return;
  lock.unlock();
  Context& context = context_;
  free_(this);
  context.release();
}

void Resource::ask_for_upkeep() { context_.wake(this); }

Error Resource::closed_error() const {
  return {ErrorCode::shut_down, "{text} was used after its allocator was destroyed", noun()};
}

void Owner::trim() {
  if (resource_) resource_->trim();
}

Statistics Owner::statistics() const { return resource_ ? resource_->statistics() : Statistics{}; }

void Owner::reset() {
  if (Resource* resource = std::exchange(resource_, nullptr))
    resource->context().drop(resource, Release::after_frame);
}

void Owner::reset_now() {
  if (Resource* resource = std::exchange(resource_, nullptr))
    resource->context().drop(resource, Release::now);
}

}  // namespace pave::core
