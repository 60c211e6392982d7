#include "memory/pool.h"

#include <pave/pool.h>

#include <algorithm>

#include "memory/block_sizes.h"
#include "memory/context.h"

namespace pave {

Pool::Pool(core::Pool* pool) : Owner(pool) {}
core::Pool* Pool::get() const { return static_cast<core::Pool*>(resource()); }
uint32_t Pool::memory_type() const { return get() ? get()->spec().type : 0; }
uint32_t Pool::block_count() const { return get() ? get()->block_count() : 0; }

namespace core {
namespace {

constexpr uint32_t frees_per_frame = 2;
constexpr uint32_t max_ranges = 1u << 24;
constexpr const char* purpose = "a pool's records";

}  // namespace

Pool::~Pool() {
  for (PoolBlock* block : blocks_) context_.host.destroy(block);
}

Result<> Pool::open(const PoolSpec& spec) {
  spec_ = spec;
  spec_.block_size = round_up(spec.block_size, context_.device.types[spec.type].size_unit);
  if (spec.linear) ranges_.make_linear();
  if (spec.min_blocks > 0 || spec.max_blocks != UINT32_MAX) ranges_.forgo_cache();
  const DeviceTraits& device = context_.device;
  const bool is_mapped = context_.heaps.types.is_mapped(spec.type, spec.placement);
  if (is_mapped) guard_ = context_.diagnostics.guard_bytes;
  if (spec.records) guard_ = spec.records->guard_bytes;
  const MemoryType& type = device.types[spec.type];
  if ((is_mapped || (spec.records && type.mappable)) && !type.coherent) atom_ = device.atom;
  granularity_ = device.granularity;

  const BlockRequest request{spec_.block_size, 1u << spec.type, spec.placement};
  if (spec.min_blocks > 0)
    PAVE_TRY(
        context_.heaps.make_room({spec_.block_size * spec.min_blocks, request.type_bits, spec.placement}));
  while (block_count_ < spec.min_blocks) {
    const auto block = context_.heaps.escalate(
        request, [&](uint32_t, Ceiling ceiling) { return create_block(spec_.block_size, ceiling); });
    PAVE_TRY(block);
    if (const Result<> added = add_block(*block); !added) {
      destroy_block(context_, *block);
      return added;
    }
  }
  return {};
}

void Pool::close() {
  context_.defragmenter.remove(*this);
  const std::scoped_lock lock(mutex_);
  reopen_all();
  retire_until(UINT64_MAX);
  for (PoolBlock* block : blocks_) {
    if (block) close_block(context_, *block);
  }
}

// Allocating

void Pool::wait_in_lane(uint32_t thread) {
  mutex_.lock();
  if (last_thread_ != thread) context_.pools.change_lane(thread);
}

Result<std::optional<PoolRanges::Placement>> Pool::find_place(const Shape& shape, Spot spot) {
  return track(ranges_.allocate(shape.size, shape.alignment, spot));
}

/// Sees that a new range can wait for its frame, or frees it again.
Result<std::optional<PoolRanges::Placement>> Pool::track(
    const Result<std::optional<PoolRanges::Placement>>& placed) {
  PAVE_TRY(placed);
  const std::optional<PoolRanges::Placement>& found = *placed;
  if (!found) return found;
  const PoolRanges::Placement& range = *found;
  while (range.node >= waiting_.size()) {
    if (const Result<> grown = grow_tables(); !grown) {
      ranges_.free(range.node);
      return grown.error();
    }
  }
  return found;
}

Result<> Pool::grow_tables() {
  if (waiting_.size() == max_ranges)
    return Error(ErrorCode::limit_exceeded, "a pool holds at most {} allocations", max_ranges);
  if (categories_.size() == waiting_.size()) PAVE_TRY(categories_.grow(purpose));
  return waiting_.grow(purpose);
}

/// What has a block to itself has no neighbour to be padded against.
Pool::Shape Pool::shape_in_block(const Demand& demand) const {
  Shape shape = shape_of(demand);
  if (demand.needed_size <= saturating_sub(spec_.block_size, guard_))
    shape.size = std::min(shape.size, spec_.block_size);
  return shape;
}

Result<bool> Pool::place(const Request& request, Lease& lease) {
  const Shape shape = shape_in_block(demand_of(request));
  const auto placed = find_place(shape, request.spot);
  PAVE_TRY(placed);
  const std::optional<PoolRanges::Placement>& found = *placed;
  if (found) lease = admit(demand_of(request), shape, *found);
  return found.has_value();
}

Result<Lease> Pool::allocate(const Request& request, Ceiling ceiling) {
  std::unique_lock turn(growth_mutex_, std::defer_lock);
  std::unique_lock lock(mutex_);
  Lease lease;
  for (PoolBlock* fresh = nullptr;;) {
    const Result<bool> placed = place(request, lease);
    if (!placed && fresh) free_block(fresh);
    PAVE_TRY(placed);
    if (*placed) return lease;
    // A block that was to be emptied is better than a new one, and one that is being emptied better than
    // none.
    if (PoolBlock* waiting = closed_count_ > 0 ? fullest(UINT64_MAX) : nullptr) {
      reopen(waiting);
      continue;
    }
    if (block_count_ >= spec_.max_blocks && reopen_all()) continue;

    const uint64_t needed = shape_in_block(demand_of(request)).size;
    if (ceiling == Ceiling::none || block_count_ >= spec_.max_blocks) {
      return Error(ErrorCode::out_of_device_memory,
                   "the pool has no room for {size}: its {} block(s) hold {size}, of which {size} are live",
                   needed, block_count_, held_bytes_, total().padded);
    }
    const uint64_t held = held_bytes_;
    lock.unlock();
    if (!turn) {
      turn.lock();
      lock.lock();
      continue;
    }
    const Result<PoolBlock*> block = create_block_for(needed, held, ceiling);
    lock.lock();
    if (!block && ceiling != Ceiling::trusted && reopen_all()) continue;
    PAVE_TRY(block);
    if (const Result<> added = add_block(*block); !added) {
      lock.unlock();
      destroy_block(context_, *block);
      return added.error();
    }
    fresh = *block;
  }
}

// Releasing

void Pool::give_back(uint32_t node) {
  give_back(blocks_[ranges_.region_of(node)], node, ranges_.bounds(node));
}

void Pool::release(const Lease& lease, Release when) {
  if (is_closed()) [[unlikely]]
    return release_orphan(lease, when);
  if (when == Release::after_frame) return queue(lease);
  if (lease.object != 0) context_.backend.destroy({lease.object, lease.kind()});
  const Lease read = lease;  // ahead of the lock, as in `try_admit`
  const std::scoped_lock lock(mutex_);
  count_released(read.category(), read.size, read.padded_size, when);
  give_back_now(read.block, read.node(), {read.offset, read.padded_size});
}

PAVE_NEVER_INLINE void Pool::release_orphan(const Lease& lease, Release when) {
  if (lease.object != 0 && context_.device.destroy_orphan) context_.device.destroy_orphan(lease.object);
  std::unique_lock lock(mutex_);
  count_released(lease.category(), lease.size, lease.padded_size, when);
  leave_orphan(lock);
}

PAVE_NEVER_INLINE void Pool::queue(const Lease& lease) {
  const std::scoped_lock lock(mutex_);
  count_released(lease.category(), lease.size, lease.padded_size, Release::after_frame);
  waiting_[lease.node()] = {lease.object, none,
                            with_tag(context_.frames.current(), lease.category(), lease.kind())};
  (oldest_ == none ? oldest_ : waiting_[newest_].next) = lease.node();
  newest_ = lease.node();
  wake();
}

void Pool::retire(Garbage& /*garbage*/) {
  retire_until(context_.frames.retired());
  if (closed_count_ > 0) reopen_overdue();
  free_empty(context_.frames.current(), frees_per_frame);
  if (residency_ == Residency::leaving && leaves_after_ <= context_.frames.retired()) try_evict();
}

// In batches, so that the lock is never held for long, and objects are destroyed without it.
void Pool::retire_until(uint64_t frame) {
  const auto is_due = [&](const Waiting& range) {
    return frame == UINT64_MAX || static_cast<int32_t>(with_tag(frame, max_categories - 1, ObjectKind{3}) -
                                                       range.frame_and_tag) >= 0;
  };
  constexpr size_t batch = 64;
  while (oldest_ != none && is_due(waiting_[oldest_])) {
    uint32_t nodes[batch];
    Object objects[batch];
    size_t node_count = 0;
    size_t object_count = 0;
    for (; node_count < batch && oldest_ != none && is_due(waiting_[oldest_]);
         oldest_ = waiting_[oldest_].next) {
      const Waiting& range = waiting_[oldest_];
      ranges_.prefetch(oldest_);
      nodes[node_count++] = oldest_;
      if (range.object != 0) objects[object_count++] = {range.object, kind_in(range.frame_and_tag)};
    }
    {
      const Away away(*this);
      for (const Object& object : std::span(objects, object_count)) context_.backend.destroy(object);
    }
    for (const uint32_t node : std::span(nodes, node_count)) ranges_.prefetch_more(node);
    for (const uint32_t node : std::span(nodes, node_count)) {
      const ByteRange bounds = ranges_.bounds(node);
      count_retired(category_in(waiting_[node].frame_and_tag), bounds.size);
      give_back(blocks_[ranges_.region_of(node)], node, bounds);
    }
  }
}

// Blocks

Result<PoolBlock*> Pool::create_block_for(uint64_t needed, uint64_t held, Ceiling ceiling) {
  if (spec_.block_size != 0) return create_block(spec_.block_size, ceiling);
  // One that is cut short has no end that a run of equal requests could not use.
  const uint64_t room = context_.heaps.room_for(spec_.type, ceiling);
  const uint64_t wanted = next_block_size(context_, spec_, needed, held);
  for (uint64_t size = wanted <= room ? wanted : std::max<uint64_t>(room / needed, 1) * needed;;
       size = size > smallest_block ? std::max(size / 2, needed) : needed) {
    Result<PoolBlock*> block = create_block(size, ceiling);
    if (block || size == needed || !is_shortage(block.error())) return block;
  }
}

Result<PoolBlock*> Pool::create_block(uint64_t size, Ceiling ceiling) {
  PAVE_TRY(context_.heaps.check_room(spec_.type, size, ceiling));
  auto* block = context_.host.create<PoolBlock>();
  if (!block) return no_host_memory(purpose, sizeof(PoolBlock));
  block->supplier = this;
  block->spilled = spec_.spilled;
  const auto back = [&]() -> Result<> {
    BlockRequest request{size, 1u << spec_.type, spec_.placement};
    if (spec_.records) request.particulars = spec_.records->particulars;
    if (spec_.shared) {
      const Result<Buffer> buffer = context_.backend.prepare_buffer(*spec_.shared, size);
      PAVE_TRY(buffer);
      block->buffer = *buffer;
      request.size = buffer->requirements.size;
      request.sole_user = {buffer->handle, ObjectKind::buffer};
    }
    const Result<Block> memory = context_.heaps.allocate_from(spec_.type, request, ceiling);
    PAVE_TRY(memory);
    block->block = *memory;
    return spec_.shared ? context_.backend.place_buffer(block->buffer, *spec_.shared, memory->memory, 0)
                        : Result<>();
  };
  const Result<> backed = back();
  if (backed) return block;
  destroy_block(context_, block);
  return backed.error();
}

Result<> Pool::add_block(PoolBlock* block) {
  PAVE_TRY(blocks_.reserve(blocks_.size() + 1, purpose));
  block->region = static_cast<uint32_t>(std::ranges::find(blocks_, nullptr) - blocks_.begin());
  const Result<uint32_t> anchor =
      ranges_.add_region(spec_.shared ? block->buffer.size : block->block.size, block->region);
  PAVE_TRY(anchor);
  block->anchor = *anchor;
  if (block->region == blocks_.size()) blocks_.push_back(nullptr);
  blocks_[block->region] = block;
  ++block_count_;
  block->added_to = std::exchange(held_bytes_, held_bytes_ + block->block.size);
  start_lingering(block);
  take_stock();
  if (block_count_ > spec_.min_blocks) wake();
  return {};
}

void Pool::start_lingering(PoolBlock* block) {
  const bool is_leaving = block->stage == PoolBlock::Stage::emptying;
  block->frame = is_leaving ? 0 : context_.frames.current() + linger_frames;
  is_leaving ? empty_.push_front(block) : empty_.push_back(block);
  ++empty_count_;
  empty_bytes_ += block->block.size;
}

// With no frames to count, one empty block is kept against thrashing. Pave's own pools give up a large one
// once they have shrunk far below the size that called for it.
void Pool::shed_empty() {
  if (!spec_.records && context_.frames.current() != 1) return;
  const auto keeps_too_much = [&] {
    if (empty_bytes_ <= spec_.kept_bytes) return false;
    const bool is_large = empty_bytes_ > (spec_.is_side_lane ? first_block : largest_usual_block / 2);
    return empty_count_ > 1 ||
           (!spec_.is_users && is_large && held_bytes_ - empty_bytes_ < empty_.front()->added_to / 2);
  };
  while (!is_paging_ && block_count_ > spec_.min_blocks && keeps_too_much()) free_block(empty_.front());
}

// A stack that has sunk well below an empty block will not be back soon.
void Pool::shed_above_stack() {
  if (total().padded <= (held_bytes_ - empty_bytes_) / 4 * 3) free_empty(UINT64_MAX, 1);
}

void Pool::free_empty(uint64_t frame, uint32_t most) {
  for (; most > 0 && !is_paging_ && !empty_.empty() && empty_.front()->frame <= frame &&
         block_count_ > spec_.min_blocks;
       --most) {
    free_block(empty_.front());
  }
}

void Pool::free_all() {
  const std::scoped_lock lock(mutex_);
  spec_.min_blocks = 0;
  free_empty(UINT64_MAX, UINT32_MAX);
}

void Pool::free_block(PoolBlock* block) {
  reopen(block);
  empty_.remove(block);
  --empty_count_;
  empty_bytes_ -= block->block.size;
  ranges_.remove_region(block->anchor);
  blocks_[block->region] = nullptr;
  --block_count_;
  held_bytes_ -= block->block.size;
  if (block->block.evicted) evicted_bytes_ -= block->block.size;
  const Away away(*this);
  destroy_block(context_, block);
}

// Questions

uint64_t Pool::padded_size(const Request& request) const {
  return std::max(shape_in_block(demand_of(request)).size, request.requirements.size);  // whatever overflows
}

bool Pool::is_mostly_free() const {
  const std::scoped_lock lock(mutex_);
  return held_bytes_ > 2 * first_block && ranges_.used_bytes() < held_bytes_ / 2;
}

uint32_t Pool::block_count() const {
  const std::scoped_lock lock(mutex_);
  return is_closed() ? 0 : block_count_;
}

}  // namespace core
}  // namespace pave
