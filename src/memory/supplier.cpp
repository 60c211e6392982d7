#include "memory/supplier.h"

#include "memory/context.h"

namespace pave::core {

void Supplier::unlist(Label& label) {
  const std::scoped_lock lock(mutex_);
  if (label.movable) forget_movable(label);
  label.lease.block->labels.remove(&label);
}

Result<Record*> Supplier::keep(const Lease& lease, const Record::Notes& notes) {
  const std::scoped_lock lock(mutex_);
  PAVE_TRY(records_.prepare());
  Record* record = records_.take(lease, notes);
  if (lease.is_dedicated()) lease.block->record = record;
  return record;
}

Supplier::Books Supplier::total() const {
  Books sum;
  for (const Books& own : std::span(books_, last_category_ + 1)) {
    sum = {sum.count + own.count, sum.live + own.live, sum.padded + own.padded, sum.retiring + own.retiring};
  }
  return sum;
}

void Supplier::add_by_category(const Statistics& /*account*/,
                               std::span<CategoryStatistics> categories) const {
  for (uint32_t category = 0; category <= last_category_; ++category) {
    const Books& own = books_[category];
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
