#include "memory/arena.h"

#include "memory/arena_mover.h"

namespace pave::core {
namespace {

constexpr uint64_t owner_mask = UINT64_MAX >> 3;

}  // namespace

Arena::~Arena() { context_.host.destroy(mover_); }

Result<Slice> Arena::allocate(uint64_t size, uint64_t alignment) {
  if (size == 0 || alignment == 0) {
    return Error(ErrorCode::invalid_argument, "a slice needs a size and an alignment above 0, not {} and {}",
                 size, alignment);
  }
  if (size > spec_.capacity) {
    return Error(ErrorCode::out_of_space, "a slice of {size} is larger than the arena's capacity, {size}",
                 size, spec_.capacity);
  }
  PAVE_TRY(check_open());
  Result<Slice> slice = place(size, alignment);
  if (!slice && slice.error().code() != ErrorCode::resize_needed) [[unlikely]]
    slice = try_again(slice.error(), size, alignment);
  return slice;
}

Result<Slice> Arena::try_again(const Error& refusal, uint64_t size, uint64_t alignment) {
  if (refusal.code() != ErrorCode::out_of_space && !is_shortage(refusal)) return refusal;
  // Frames may have completed since the last upkeep, and with them the slices that are in the way.
  PAVE_TRY(context_.frames.poll());
  uint64_t retiring = 0;
  {
    Garbage garbage(context_);
    const std::scoped_lock lock(mutex_);
    retire(garbage);
    if (mover_) mover_->drop_plan();
    retiring = retiring_bytes_;
  }
  Result<Slice> slice = place(size, alignment);
  if (slice) return slice;
  Error error = slice.error();
  if (error.code() == ErrorCode::out_of_space) context_.frames.explain(error, retiring);
  return error;
}

Result<> Arena::free(const SliceId& slice, ByteRange range, Release when) {
  std::unique_lock lock(mutex_);
  if (const Result<> live = check_live(slice, range); !live) {
    lock.unlock();
    return context_.report(live.error());
  }
  release(slice.index, when);
  return {};
}

void Arena::release(Id id, Release when) {
  const uint64_t size = ranges_.extent(id).size;
  live_bytes_ -= size;
  if (when == Release::now) {
    reclaim(id, when);
  } else {
    retiring_bytes_ += size;
    ranges_.free_after(id, context_.frames.current());
  }
  wake();
}

Result<Slice> Arena::locate(const SliceId& slice, ByteRange range) const {
  const std::scoped_lock lock(mutex_);
  PAVE_TRY(check_live(slice, range));
  return describe(slice.index);
}

Result<bool> Arena::resize(Commands commands) {
  if (commands.list == 0) return Error(ErrorCode::invalid_argument, "resize needs a command list");
  PAVE_TRY(check_open());
  PAVE_TRY(context_.backend.check_states(commands, nullptr));
  const Result<bool> moved = relocate(commands);
  const std::scoped_lock lock(mutex_);
  if (mover_ && moved.value_or(false)) mover_->stop_resting();
  return moved;
}

Buffer Arena::buffer() const {
  const std::scoped_lock lock(mutex_);
  return check_open() && backing() != Backing::blocks ? buffer_of(0) : Buffer{};
}

uint64_t Arena::descriptor_reach() const {
  return std::min(backing() == Backing::relocating ? buffer().size : spec_.capacity,
                  spec_.use.descriptor_reach);
}

void Arena::retire(Garbage& garbage) {
  if (mover_) mover_->retire(garbage);
  const uint64_t retired = context_.frames.retired();
  while (const Id id = ranges_.next_retired(retired)) {
    retiring_bytes_ -= ranges_.extent(id).size;
    reclaim(id, Release::after_frame);
  }
}

bool Arena::is_busy() const { return retiring_bytes_ > 0 || (mover_ && mover_->is_busy()); }

Statistics Arena::measure() const {
  Statistics statistics{.live_bytes = live_bytes_, .retiring_bytes = retiring_bytes_};
  if (mover_) mover_->add_to(statistics);
  return statistics;
}

uint64_t Arena::user_count() const { return mover_ && mover_->is_open(); }

void Arena::survey(Survey& survey) const {
  survey.arena(backing());
  if (mover_) mover_->survey(survey);
}

void Arena::close() {
  if (mover_) mover_->close();
}

Result<> Arena::open_one_region(const ArenaSpec& spec) {
  spec_ = spec;
  PAVE_TRY(ranges_.prepare());
  ranges_.add_region(0, spec.capacity);
  return {};
}

Result<Arena::Id> Arena::find(uint64_t size, uint64_t alignment) {
  PAVE_TRY(ranges_.prepare());
  if (const Id id = ranges_.allocate(size, alignment)) return id;
  return Error(
      ErrorCode::out_of_space,
      "the arena has no room for {size} aligned to {}: {size} of {size} are live, and the largest hole is "
      "{size}",
      size, alignment, live_bytes_, spec_.capacity, ranges_.largest_hole());
}

Slice Arena::admit(Id id) {
  const Slice slice = describe(id);
  live_bytes_ += slice.size;
  return slice;
}

Result<> Arena::check_live(const SliceId& slice, ByteRange range) const {
  PAVE_TRY(check_open());
  if (is_own(slice) && ranges_.is_live(slice.index, slice.stamp)) return {};
  return Error(ErrorCode::not_allocated, "the slice of {size} at {} {text}", range.size, range.offset,
               is_own(slice) ? "has already been freed" : "is not from this arena");
}

bool Arena::is_own(const SliceId& slice) const { return slice.arena == (id_ & owner_mask); }

Slice Arena::describe(Id id) const {
  const Extent extent = ranges_.extent(id);
  const Buffer& buffer = buffer_of(extent.region);
  return {
      .buffer = buffer.handle,
      .offset = extent.offset,
      .size = extent.size,
      .address = buffer.address != 0 ? buffer.address + extent.offset : 0,
      .data = buffer.data ? buffer.data + extent.offset : nullptr,
      .id = {id_ & owner_mask, spec_.backing == Backing::relocating,
             spec_.placement.intent == Intent::readback, spec_.use.forbids_copies, id, ranges_.stamp(id)}};
}

void Arena::reclaim(Id id, Release when) {
  const Extent extent = ranges_.extent(id);
  ranges_.free(id);
  vacate(extent, when);
}

}  // namespace pave::core
