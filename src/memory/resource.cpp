#include "memory/resource.h"

#include <pave/owner.h>

#include <cstring>

#include "memory/bound_buffer.h"
#include "memory/context.h"

namespace pave::core {

Resource::Resource(Context& context) : context_(context), id_(context.new_id()) {}

Resource::~Resource() { context_.host.free_text(name_); }

Statistics Resource::statistics() const {
  const std::scoped_lock lock(mutex_);
  return closed_ ? Statistics{} : take_stock();
}

Statistics Resource::take_stock() const {
  Statistics own = measure();
  own.free_bytes = own.held_bytes - own.live_bytes - own.padding_bytes - own.retiring_bytes -
                   own.lingering_bytes - own.spare_bytes;
  own.peak_held_bytes = peak_held_ = std::max(peak_held_, own.held_bytes);
  return own;
}

Statistics Resource::account() const {
  Statistics own = take_stock();
  // The chunks count their spare parts themselves.
  own.held_bytes -= std::exchange(own.spare_bytes, 0);
  if (!dropped_ || is_in_use()) return own;
  Statistics leaving{.held_bytes = own.held_bytes};
  (dropped_in_ <= context_.frames.retired() ? leaving.lingering_bytes : leaving.retiring_bytes) =
      own.held_bytes;
  return leaving;
}

void Resource::add_by_category(const Statistics& account, std::span<CategoryStatistics> categories) const {
  CategoryStatistics& sum = categories[category_];
  sum.count += !dropped_;
  sum.live_bytes += account.live_bytes;
  sum.retiring_bytes += account.retiring_bytes;
  sum.held_bytes += account.held_bytes;
}

uint64_t Resource::number() const { return context_.number_of(id_); }

Result<> Resource::set_name(const char* name) {
  char* text = name ? context_.host.copy_text(name) : nullptr;
  if (name && !text) return no_host_memory("a name", std::strlen(name) + 1);
  {
    const std::scoped_lock lock(mutex_);
    std::swap(name_, text);
  }
  context_.host.free_text(text);
  return {};
}

Result<> Resource::set_category(Category category) {
  PAVE_TRY(check_category(category));
  const std::scoped_lock lock(mutex_);
  category_ = category;
  return {};
}

void Resource::trim() {
  Garbage garbage(context_);
  const std::scoped_lock lock(mutex_);
  if (closed_) return;
  take_stock();
  stop_lingering(garbage);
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

Result<> Owner::set_name(const char* name) {
  return resource_ ? resource_->set_name(name) : empty_handle("the handle");
}

Result<> Owner::set_category(Category category) {
  return resource_ ? resource_->set_category(category) : empty_handle("the handle");
}

void Owner::reset() {
  if (Resource* resource = std::exchange(resource_, nullptr))
    resource->context().drop(resource, Release::after_frame);
}

void Owner::reset_now() {
  if (Resource* resource = std::exchange(resource_, nullptr))
    resource->context().drop(resource, Release::now);
}

}  // namespace pave::core
