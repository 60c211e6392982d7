#include "memory/watch.h"

#include <cstring>

#include "memory/context.h"
#include "memory/lease.h"

namespace pave::core {
namespace {

ByteRange guard_of(const Lease& lease) {
  const uint64_t bytes = lease.block->supplier->guard_bytes();
  return {size_of(lease), data_of(lease) ? bytes : 0};
}

const char* noun_of(const Lease& lease) {
  if (lease.kind() == ObjectKind::image) return "image";
  return lease.kind() == ObjectKind::buffer || lease.block->buffer.size > 0 ? "buffer" : "memory";
}

}  // namespace

Result<Watch*> Watch::start(Label& label, bool is_external) {
  const Context& context = label.lease.block->supplier->context();
  auto* watch = context.host.create<Watch>(label, is_external);
  if (!watch) return no_host_memory("an allocation's diagnostics", sizeof(Watch));
  Result<> filled = watch->fill({0, watch->fills_ ? size_of(label.lease) : 0}, Diagnostics::fresh_pattern);
  if (filled) filled = watch->fill(watch->guard_, Diagnostics::guard_pattern);
  if (!filled) {
    context.host.destroy(watch);
    return filled.error();
  }
  if (const MemoryListener& listener = context.diagnostics.listener;
      listener.allocated && !listener.blocks_only)
    listener.allocated(listener.user, watch->event());
  return watch;
}

Watch::Watch(Label& label, bool is_external)
    : context_(label.lease.block->supplier->context()),
      label_(label),
      fills_(context_.diagnostics.fill && !is_external && data_of(label.lease)),
      guard_(guard_of(label.lease)) {}

void Watch::end(bool now) {
  if (const MemoryListener& listener = context_.diagnostics.listener;
      listener.freed && !listener.blocks_only && !context_.is_shut_down())
    listener.freed(listener.user, event());
  const bool waits = !now && !context_.is_shut_down() && (fills_ || guard_.size > 0);
  waits ? context_.frames.add_reader(this) : read();
}

void Watch::read() {
  if (data_of(label_.lease)) {
    // What the host wrote shows before the invalidate, and what the GPU wrote after it.
    if (is_intact() && sync(label_.lease, guard_, Sync::invalidate)) (void)is_intact();
    if (fills_) (void)fill({0, size_of(label_.lease)}, Diagnostics::freed_pattern);
  }
  const Host host = context_.host;
  free_label(&label_);
  host.destroy(this);
}

bool Watch::is_intact() const {
  if (guard_.size == 0) return true;
  const std::span guard(data_of(label_.lease) + guard_.offset, static_cast<size_t>(guard_.size));
  const auto changed =
      std::ranges::find_if(guard, [](std::byte each) { return each != Diagnostics::guard_pattern; });
  if (changed == guard.end()) return true;
  context_.report(Error(ErrorCode::out_of_bounds,
                        "the {text} \"{text}\" of {size} was overrun: byte {} was written",
                        noun_of(label_.lease), label_.name, guard_.offset,
                        guard_.offset + static_cast<uint64_t>(changed - guard.begin())));
  return false;
}

void Watch::report_leak() const {
  context_.report(Error(ErrorCode::shut_down, "leaked: the {text} \"{text}\" of {size}, in category {}",
                        noun_of(label_.lease), label_.name, size_of(label_.lease), label_.lease.category()));
}

MemoryEvent Watch::event() const {
  const Lease& lease = label_.lease;
  return {MemoryEvent::Kind::allocation,
          reinterpret_cast<uintptr_t>(&label_),
          size_of(lease),
          context_.device.types[lease.block->block.type].heap,
          lease.block->block.type,
          lease.block->block.memory.handle,
          lease.category(),
          label_.name};
}

Result<> Watch::fill(ByteRange range, std::byte pattern) const {
  if (range.size == 0) return {};
  std::memset(data_of(label_.lease) + range.offset, static_cast<int>(pattern),
              static_cast<size_t>(range.size));
  return sync(label_.lease, range, Sync::flush);
}

}  // namespace pave::core
