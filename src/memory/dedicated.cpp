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
  const Object user = request.records ? request.borrowed_object : request.object;
  const Object sole_user = size == needs.size ? user : Object{};
  const Result<Block> memory = context_.heaps.allocate_from(
      type, {size, needs.type_bits, request.placement, sole_user, request.particulars}, ceiling);
  if (!memory) {
    context_.host.destroy(block);
    return memory.error();
  }
  block->supplier = this;
  block->block = *memory;
  block->spilled = spilled;
  block->lease_size = request.size;
  block->object = request.object;
  block->category = request.category;

  const std::scoped_lock lock(mutex_);
  live_.push_back(block);
  count_live(request.category, request.size, memory->size);
  return Lease{.block = block,
               .object = request.object.handle,
               .node_and_tag = with_tag(0, request.category, request.object.kind)};
}

void Dedicated::release(const Lease& lease, Release when) {
  Context& context = context_;
  PoolBlock* const block = lease.block;
  std::unique_lock lock(mutex_);
  live_.remove(block);
  count_released(block->category, block->lease_size, block->block.size, when);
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
  wake();
}

uint64_t Dedicated::bytes_of(uint32_t type, uint64_t largest) const {
  const std::scoped_lock lock(mutex_);
  uint64_t bytes = 0;
  for (const PoolBlock* each = live_.front(); each; each = each->link.next) {
    if (each->block.type == type && each->block.size <= largest) bytes += each->block.size;
  }
  return bytes;
}

void Dedicated::retire(Garbage& /*garbage*/) {
  while (!retiring_.empty() && retiring_.front()->frame <= context_.frames.retired()) {
    PoolBlock* block = retiring_.pop_front();
    count_retired(block->category, block->block.size);
    const Away away(*this);
    destroy_with_object(context_, block);
  }
}

Statistics Dedicated::measure() const {
  const Books books = total();
  return {.live_bytes = books.live,
          .padding_bytes = books.padded - books.live,
          .retiring_bytes = books.retiring,
          .held_bytes = books.padded + books.retiring};
}

void Dedicated::add_by_heap(const Statistics& /*account*/, std::span<HeapStatistics> heaps) const {
  const auto heap_of = [&](const Block& block) -> Statistics& {
    return heaps[context_.device.types[block.type].heap];
  };
  for (const PoolBlock* own = live_.front(); own; own = own->link.next) {
    add_parts(heap_of(own->block), {.live_bytes = own->lease_size,
                                    .padding_bytes = own->block.size - own->lease_size,
                                    .held_bytes = own->block.size});
  }
  for (const PoolBlock* own = retiring_.front(); own; own = own->link.next)
    add_parts(heap_of(own->block), {.retiring_bytes = own->block.size, .held_bytes = own->block.size});
}

void Dedicated::survey(Survey& survey) const {
  for (const PoolBlock* block = live_.front(); block; block = block->link.next) {
    const Label* label = block->labels.front();
    survey.block(block->block);
    survey.range({block->block.id,
                  {0, block->lease_size},
                  Survey::State::live,
                  label           ? label->lease.kind()
                  : block->record ? block->record->object_kind()
                                  : block->object.kind,
                  block->category,
                  label           ? label->name
                  : block->record ? block->record->name_or_empty()
                                  : ""});
  }
  for (const PoolBlock* block = retiring_.front(); block; block = block->link.next)
    survey.whole_block(block->block, Survey::State::retiring);
}

void Dedicated::for_each_label(void (*visit)(const Label& label, void* user), void* user) const {
  for (const PoolBlock* block = live_.front(); block; block = block->link.next) {
    if (const Label* label = block->labels.front()) visit(*label, user);
  }
}

void Dedicated::close() {
  while (PoolBlock* block = retiring_.pop_front()) destroy_with_object(context_, block);
  for (PoolBlock* block = live_.front(); block; block = live_.next(block)) close_block(context_, *block);
}

}  // namespace pave::core
