// The slow paths of a pool that keeps records.

#include "memory/pool.h"

namespace pave::core {

Result<Record*> Pool::start_move(const RecordMove& move, const Record* below) {
  const std::scoped_lock lock(mutex_);
  Record& record = *move.record;
  const PoolBlock* to = blocks_[move.to_region];
  const uint64_t alignment = uint64_t{1} << record.alignment_bits;
  if (!record.block || record.is_moving || record.block->block.id != move.from_block ||
      record.offset != move.from_offset || record.padded_size != move.padded_size ||
      move.to_offset % alignment != 0 || !to || to->block.id != move.to_block) {
    return nullptr;
  }

  PAVE_TRY(records_.prepare());
  const uint32_t start =
      below && below->block == to && below->offset < move.to_offset ? below->node : to->anchor;
  const auto placed = track(ranges_.allocate_at(start, {move.to_offset, move.padded_size}, alignment));
  PAVE_TRY(placed);
  const std::optional<PoolRanges::Placement>& place = *placed;
  if (!place) return nullptr;
  record.is_moving = true;
  Record* target = records_.take(admit({.size = record.size}, {move.padded_size, alignment}, *place),
                                 {.usage = record.usage,
                                  .flags = record.flags,
                                  .holds = record.holds,
                                  .alignment_bits = record.alignment_bits});
  target->is_moving = true;
  return target;
}

bool Pool::end_move(Record& record, Record& target, bool was_made) {
  std::unique_lock lock(mutex_);
  if (was_made) {
    std::swap(record.block, target.block);
    std::swap(record.offset, target.offset);
    std::swap(record.node, target.node);
    copied_bytes_ += record.size;
  }
  record.is_moving = target.is_moving = target.was_released = false;
  const bool was_released = std::exchange(record.was_released, false);
  lock.unlock();
  release(target);
  return was_released;
}

Pool::Tally Pool::tally() const {
  const std::scoped_lock lock(mutex_);
  const Books books = total();
  return {block_count_, held_bytes_, books.count, books.live};
}

}  // namespace pave::core
