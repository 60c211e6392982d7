#include "memory/supplier.h"

#include "memory/context.h"

namespace pave::core {

void Supplier::unlist(Label& label) {
  const std::scoped_lock lock(mutex_);
  if (label.movable) forget_movable(label);
  label.lease.block->labels.remove(&label);
}

void Supplier::count_live(Category category, uint64_t size, uint64_t padded_size) {
  Books& books = books_[category];
  ++books.count;
  books.live += size;
  books.padded += padded_size;
}

void Supplier::count_released(Category category, uint64_t size, uint64_t padded_size, Release when) {
  Books& books = books_[category];
  --books.count;
  books.live -= size;
  books.padded -= padded_size;
  if (when == Release::after_frame) books.retiring += padded_size;
}

void Supplier::count_retired(Category category, uint64_t padded_size) {
  books_[category].retiring -= padded_size;
}

void Supplier::add_by_category(std::span<CategoryStatistics> categories) const {
  const Statistics all = measure();
  Books rest{user_count(), all.live_bytes, all.live_bytes + all.padding_bytes, all.retiring_bytes};
  for (size_t category = max_categories; category-- > 0;) {
    const Books own = category > 0 ? books_[category] : rest;
    rest = {rest.count - own.count, rest.live - own.live, rest.padded - own.padded,
            rest.retiring - own.retiring};
    CategoryStatistics& sum = categories[category];
    sum.count += own.count;
    sum.live_bytes += own.live;
    sum.retiring_bytes += own.retiring;
    sum.held_bytes += own.padded + own.retiring;
  }
}

void close_block(Context& context, PoolBlock& block) {
  if (block.buffer.handle != 0) context.backend.destroy({block.buffer.handle, ObjectKind::buffer});
  if (block.block.memory.handle != 0) context.heaps.free(block.block);
  block.buffer = {};
  block.block.memory = {};
}

void destroy_block(Context& context, PoolBlock* block) {
  close_block(context, *block);
  context.host.destroy(block);
}

}  // namespace pave::core
