#include "memory/ring.h"

#include <algorithm>

#include "algorithms/arithmetic.h"
#include "memory/context.h"

namespace pave::core {
namespace {

// A cursor's chunks start small in each frame and double, so that both a light and a busy one waste little.
constexpr uint64_t first_chunk = 1_KiB;
constexpr uint64_t largest_chunk = 64_KiB;
constexpr uint64_t chunks_per_ring = 32;
/// A ring shrinks once it has used no more than a quarter of its size for this many frames.
constexpr uint64_t calm_frames = 60;

}  // namespace

Result<> Ring::open(const RingSpec& spec) {
  if (spec.size == 0 || spec.size > largest_size) {
    return Error(ErrorCode::invalid_argument, "a ring's size is from 1 byte to {size}, not {size}",
                 largest_size, spec.size);
  }
  if (!is_power_of_two(spec.alignment) || spec.alignment > largest_chunk) {
    return Error(ErrorCode::invalid_argument, "a ring's alignment is a power of two up to {}, not {}",
                 largest_chunk, spec.alignment);
  }
  if (spec.placement.intent != Intent::dynamic && spec.placement.intent != Intent::upload) {
    return Error(ErrorCode::invalid_argument, "a ring's intent is dynamic or upload, not {text}",
                 to_string(spec.placement.intent));
  }
  spec_ = spec;
  spec_.alignment = std::max({spec.alignment, spec.use.descriptor_alignment, uint64_t{16}});
  spec_.size = round_up(spec.size, spec_.alignment);
  const Result<BoundBuffer*> first = create_buffer(spec_.size);
  PAVE_TRY(first);
  current_ = first_ = *first;
  space_.reset(spec_.size);
  return {};
}

void Ring::close() {
  if (current_ != first_) BoundBuffer::destroy(context_, current_);
  BoundBuffer::destroy(context_, first_);
  current_ = first_ = nullptr;
  while (BoundBuffer* old = outgrown_.pop_front()) BoundBuffer::destroy(context_, old);
}

// Chunks

void Ring::add_cursor() {
  const std::scoped_lock lock(mutex_);
  ++cursor_count_;
}

void Ring::remove_cursor(RingChunk& chunk) {
  std::unique_lock lock(mutex_);
  settle(chunk);
  --cursor_count_;
  postpone_drop();
  if (is_closed()) leave_orphan(lock);
}

uint64_t Ring::size_after(const RingChunk& chunk) const {
  return chunk.frame == context_.frames.current() ? uint64_t{chunk.size} * 2 : first_chunk;
}

Result<> Ring::take_chunk(RingChunk& chunk, uint64_t size, uint64_t wanted) {
  PAVE_TRY(check_open());
  const uint64_t limit = spec_.one_buffer ? spec_.size : largest_size;
  if (size == 0) return Error(ErrorCode::invalid_argument, "a slice of a ring cannot be 0 bytes");
  if (size > limit)
    return Error(ErrorCode::out_of_space, "a slice of {size} is larger than the ring can be, {size}", size,
                 limit);
  const uint64_t needed = round_up(size, spec_.alignment);

  std::unique_lock turn(growth_mutex_, std::defer_lock);
  Garbage garbage(context_);
  std::unique_lock lock(mutex_);
  for (bool polled = false;;) {
    PAVE_TRY(space_.prepare());
    if (take(chunk, needed, wanted)) return {};
    if (turn) {
      PAVE_TRY(grow(lock, needed));
      continue;
    }
    // Frames may have completed since the last upkeep, or another thread may be making room.
    lock.unlock();
    PAVE_TRY(context_.frames.poll());
    if (std::exchange(polled, true)) turn.lock();
    lock.lock();
    release_retired(garbage);
  }
}

bool Ring::take(RingChunk& chunk, uint64_t needed, uint64_t wanted) {
  const uint64_t usual =
      round_up(std::min({wanted, largest_chunk, space_.size() / chunks_per_ring}), spec_.alignment);
  const uint64_t frame = context_.frames.current();
  const std::optional<ByteRange> range = space_.take(needed, std::max(needed, usual), frame);
  if (!range) return false;

  settle(chunk);
  const Buffer& buffer = current_->buffer;
  chunk = {.next = range->offset,
           .end = range->end(),
           .frame = frame,
           .current_frame = &context_.frames.counter(),
           .mask = spec_.alignment - 1,
           .buffer = buffer.handle,
           .address = buffer.address,
           .address_mask = buffer.address != 0 ? UINT64_MAX : 0,
           .data = buffer.data,
           .generation = generation_,
           .size = static_cast<uint32_t>(range->size)};
  current_->frame = frame;
  const uint64_t in_flight = space_.used() + outgrown_in_flight_;
  calm_peak_ = std::max(calm_peak_, in_flight);
  if (space_.used() > space_.size() / 4) end_calm();
  totals_.high_water_bytes = std::max(totals_.high_water_bytes, in_flight);
  wake();
  return true;
}

void Ring::settle(RingChunk& chunk) {
  totals_.pushed_bytes += chunk.pushed;
  totals_.skipped_bytes += chunk.size - chunk.pushed;
  chunk = {};
}

bool Ring::refill_shared(std::unique_lock<Lock>& lock, RingChunk& chunk, uint64_t size) {
  const uint64_t wanted = size_after(shared_);
  lock.unlock();
  const Result<> taken = take_chunk(chunk, size, wanted);
  lock.lock();
  if (!taken) shared_error_ = taken;
  return taken.has_value();
}

void Ring::share(RingChunk& chunk) {
  const std::scoped_lock lock(mutex_);
  std::swap(shared_, chunk);
  settle(chunk);
}

// Growing and shrinking

Result<BoundBuffer*> Ring::create_buffer(uint64_t size) {
  return BoundBuffer::create(context_, spec_.use, size + spec_.descriptor_reach, spec_.placement);
}

Result<> Ring::grow(std::unique_lock<Lock>& lock, uint64_t needed) {
  const uint64_t old_size = space_.size();
  const uint64_t in_flight = space_.used();
  uint64_t size = std::min(std::max({old_size * 2, std::exchange(next_size_, 0), needed}), largest_size);
  lock.unlock();
  if (spec_.one_buffer) {
    Error error(ErrorCode::out_of_space, "the ring keeps one buffer of {size}, and has no room for {size}",
                old_size, needed);
    context_.frames.explain(error, in_flight);
    return error;
  }

  Result<BoundBuffer*> fresh = create_buffer(size);
  for (const uint64_t least = std::max(needed, spec_.size);
       !fresh && is_shortage(fresh.error()) && size > least;) {
    size = std::max(round_up(size / 2, spec_.alignment), least);
    fresh = create_buffer(size);
  }
  if (!fresh) return context_.explain(fresh.error());
  lock.lock();
  replace(*fresh);
  return {};
}

/// Slices of the old buffer stay valid until the frame that last took from it retires.
void Ring::replace(BoundBuffer* fresh) {
  if (BoundBuffer* old = std::exchange(current_, fresh); old != first_) {
    outgrown_.push_back(old);
    outgrown_bytes_ += old->block.size;
  }
  outgrown_in_flight_ += space_.used();
  outgrown_until_ = context_.frames.current();
  space_.reset(fresh->buffer.size - spec_.descriptor_reach);
  ++generation_;
  end_calm();
  wake();
}

void Ring::end_calm() {
  calm_since_ = context_.frames.current();
  calm_peak_ = 0;
}

/// Goes back to the first buffer, which takes no memory and so cannot fail. If that proves too small, one
/// step of growth follows.
void Ring::shrink(Garbage& garbage) {
  if (current_ == first_ || first_->frame > context_.frames.retired() || space_.used() > space_.size() / 4)
    return;
  next_size_ = round_up(calm_peak_ * 2, spec_.alignment);
  replace(first_);
  release_retired(garbage);
}

void Ring::release_retired(Garbage& garbage) {
  const uint64_t retired = context_.frames.retired();
  space_.retire(retired);
  while (!outgrown_.empty() && outgrown_.front()->frame <= retired) {
    outgrown_bytes_ -= outgrown_.front()->block.size;
    garbage.add(outgrown_.pop_front());
  }
  if (outgrown_until_ <= retired) outgrown_in_flight_ = 0;
}

void Ring::retire(Garbage& garbage) {
  release_retired(garbage);
  if (context_.frames.current() >= calm_since_ + calm_frames) shrink(garbage);
}

// Questions

Result<> Ring::last_error() const {
  const std::scoped_lock lock(shared_mutex_);
  return shared_error_;
}

Handle Ring::buffer() const {
  const std::scoped_lock lock(mutex_);
  return current_ ? current_->buffer.handle : 0;
}

Statistics Ring::measure() const {
  return {
      .retiring_bytes = space_.used() + outgrown_bytes_,
      .held_bytes = first_->block.size + (current_ != first_ ? current_->block.size : 0) + outgrown_bytes_};
}

void Ring::survey(Survey& survey) const {
  for (const BoundBuffer* old = outgrown_.front(); old; old = old->link.next)
    survey.whole_block(old->block, Survey::State::retiring);
  survey.block(first_->block);
  if (current_ != first_) survey.block(current_->block);
  for (const ByteRange& bytes : space_.used_ranges()) {
    if (bytes.size > 0) survey.range({current_->block.id, bytes, Survey::State::retiring});
  }
}

RingStatistics Ring::ring_statistics() const {
  const std::scoped_lock shared_lock(shared_mutex_);
  const std::scoped_lock lock(mutex_);
  if (is_closed()) return {};
  RingStatistics statistics = totals_;
  statistics.size = space_.size();
  static_cast<Statistics&>(statistics) = take_stock();
  statistics.in_flight_bytes = space_.used() + outgrown_in_flight_;
  statistics.pushed_bytes += shared_.pushed;
  statistics.skipped_bytes += shared_.size - (shared_.end - shared_.next) - shared_.pushed;
  return statistics;
}

}  // namespace pave::core
