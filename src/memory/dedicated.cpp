#include "memory/dedicated.h"

#include "memory/context.h"

namespace pave::core {
namespace {

void destroy_with_object(Context& context, PoolBlock* block) {
  if (block->object.handle != 0) context.backend.destroy(block->object);
  destroy_block(context, block);
}

}  // namespace

Result<Lease> Dedicated::allocate(uint32_t type, bool spilled, const Request& request, Ceiling ceiling) {
  auto* block = context_.host.create<PoolBlock>();
  if (!block) return no_host_memory("an allocation", sizeof(PoolBlock));
  const Requirements& needs = request.requirements;
  const uint64_t size = dedicated_size(request);
  // Memory can name the one resource that it is for only if it has exactly that size.
  const Object sole_user = size == needs.size ? request.object : Object{};
  const Result<Block> memory = context_.heaps.allocate_from(
      type, {size, needs.type_bits, request.placement, sole_user, request.particulars}, ceiling);
  if (!memory) {
    context_.host.destroy(block);
    return memory.error();
  }
  *block = {.supplier = this,
            .block = *memory,
            .spilled = spilled,
            .lease_size = request.size,
            .object = request.object};

  const std::scoped_lock lock(mutex_);
  live_.push_back(block);
  ++live_count_;
  live_bytes_ += memory->size;
  return Lease{
      .block = block, .object = request.object.handle, .node_and_kind = with_kind(0, request.object.kind)};
}

void Dedicated::release(const Lease& lease, Release when) {
  Context& context = context_;
  PoolBlock* const block = lease.block;
  std::unique_lock lock(mutex_);
  live_.remove(block);
  --live_count_;
  live_bytes_ -= block->block.size;
  if (is_closed()) {
    context.host.destroy(block);
    return leave_orphan(lock);
  }
  if (when == Release::now) {
    lock.unlock();
    return destroy_with_object(context, block);
  }
  block->frame = context.frames.current();
  retiring_.push_back(block);
  retiring_bytes_ += block->block.size;
  wake();
}

void Dedicated::retire(Garbage& /*garbage*/) {
  while (!retiring_.empty() && retiring_.front()->frame <= context_.frames.retired()) {
    PoolBlock* block = retiring_.pop_front();
    retiring_bytes_ -= block->block.size;
    const Away away(*this);
    destroy_with_object(context_, block);
  }
}

Statistics Dedicated::measure() const {
  return {.live_bytes = live_bytes_,
          .retiring_bytes = retiring_bytes_,
          .held_bytes = live_bytes_ + retiring_bytes_};
}

void Dedicated::close() {
  while (PoolBlock* block = retiring_.pop_front()) destroy_with_object(context_, block);
  for (PoolBlock* block = live_.front(); block; block = live_.next(block)) close_block(context_, *block);
}

}  // namespace pave::core
