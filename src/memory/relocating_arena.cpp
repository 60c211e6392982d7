#include <algorithm>

#include "algorithms/arithmetic.h"
#include "memory/arena.h"

namespace pave::core {
namespace {

constexpr uint64_t smallest_size = 2_MiB;

/// One plain buffer that covers the low part of the capacity, and is replaced by a larger or smaller one.
class RelocatingArena final : public Arena {
 public:
  explicit RelocatingArena(Context& context) : Arena(context) {}

  Result<> open(const ArenaSpec& spec) {
    PAVE_TRY(open_one_region(spec));
    spec_.backing = Backing::relocating;
    const Result<BoundBuffer*> bound = create_buffer(fit(0));
    PAVE_TRY(bound);
    bound_ = *bound;
    return {};
  }

  [[nodiscard]] Backing backing() const override { return Backing::relocating; }

 private:
  Result<Slice> place(uint64_t size, uint64_t alignment) override {
    const std::scoped_lock lock(mutex_);
    const Result<Id> id = find(size, alignment);
    PAVE_TRY(id);
    const uint64_t end = ranges_.extent(*id).offset + size;
    if (end <= bound_->buffer.size) return admit(*id);
    ranges_.free(*id);
    wanted_ = std::max(wanted_, end);
    return Error(ErrorCode::resize_needed,
                 "a slice of {size} needs the arena to grow from {size}: call resize", size,
                 bound_->buffer.size);
  }

  Result<bool> relocate(Commands commands) override {
    Garbage garbage(context_);
    std::unique_lock lock(mutex_);
    const uint64_t old_size = bound_->buffer.size;
    const uint64_t wanted = std::exchange(wanted_, 0);
    const bool grows = wanted > old_size;
    // Not right after growing, when the room that was asked for may not have been taken yet.
    const bool shrinks = top() <= old_size / 4 && context_.frames.current() >= shrinks_from_;
    const uint64_t size = grows ? fit(std::max(wanted, saturating_add(old_size, old_size))) : fit(top() * 2);
    if (!grows && (!shrinks || size >= old_size)) return false;
    lock.unlock();

    Result<BoundBuffer*> created = create_buffer(size);
    if (!created && is_shortage(created.error())) {
      if (!grows) return false;
      if (fit(wanted) < size) created = create_buffer(fit(wanted));
    }
    if (!created) return context_.explain(created.error());

    lock.lock();
    BoundBuffer* const fresh = *created;
    const uint64_t used = top();
    // Other threads may have allocated or resized meanwhile.
    if (grows ? fresh->buffer.size <= bound_->buffer.size
              : fresh->buffer.size < used || bound_->buffer.size != old_size) {
      garbage.add(fresh);
      return false;
    }
    BoundBuffer* const old = std::exchange(bound_, fresh);
    const Handle source = old->buffer.handle;
    const Handle target = fresh->buffer.handle;
    old->frame = context_.frames.current();
    shrinks_from_ = old->frame + linger_frames;
    retiring_.push_back(old);
    retiring_held_ += old->block.size;
    copied_ += used;
    wake();
    lock.unlock();

    // Even with nothing to copy, the new buffer may have to reach the state of the old.
    const Copies copies{.source = source, .target = target, .target_is_new = true};
    context_.backend.record_barrier_before_copies(commands, copies);
    if (used > 0) context_.backend.record_copy(commands.list, source, 0, target, {0, used});
    context_.backend.record_barrier_after_copies(commands, copies);
    return true;
  }

  /// It shrinks when all but its lowest quarter is free.
  [[nodiscard]] Extent unit_at(uint32_t /*region*/, uint64_t offset) const override {
    const uint64_t size = bound_->buffer.size;
    if (used_bytes() > size / 4 || fit(size / 4 * 2) >= size) return {0, 0, UINT64_MAX};
    return offset < size / 4 ? Extent{0, 0, size / 4} : Extent{0, size / 4, size - size / 4};
  }
  [[nodiscard]] const Buffer& buffer_of(uint32_t /*region*/) const override { return bound_->buffer; }

  void retire(Garbage& garbage) override {
    while (!retiring_.empty() && retiring_.front()->frame <= context_.frames.retired()) {
      retiring_held_ -= retiring_.front()->block.size;
      garbage.add(retiring_.pop_front());
    }
    Arena::retire(garbage);
  }
  [[nodiscard]] bool is_busy() const override { return Arena::is_busy() || !retiring_.empty(); }

  void survey(Survey& survey) const override {
    for (const BoundBuffer* old = retiring_.front(); old; old = old->link.next)
      survey.whole_block(old->block, Survey::State::retiring);
    survey.block(bound_->block);
    survey_slices(survey, [&](uint32_t /*region*/) { return bound_->block; });
  }

  [[nodiscard]] Statistics measure() const override {
    Statistics statistics = Arena::measure();
    statistics.retiring_bytes += retiring_held_;
    statistics.held_bytes += bound_->block.size + retiring_held_;
    statistics.copied_bytes += copied_;
    return statistics;
  }

  void close() override {
    Arena::close();
    BoundBuffer::destroy(context_, bound_);
    while (BoundBuffer* old = retiring_.pop_front()) BoundBuffer::destroy(context_, old);
  }

  /// The end of the highest slice that is live or retiring.
  [[nodiscard]] uint64_t top() const { return spec_.capacity - ranges_.trailing_hole(); }
  [[nodiscard]] uint64_t fit(uint64_t size) const {
    return std::min(round_up(std::max(size, smallest_size), smallest_size), spec_.capacity);
  }
  Result<BoundBuffer*> create_buffer(uint64_t size) {
    return BoundBuffer::create(context_, spec_.use, size, spec_.placement);
  }

  BoundBuffer* bound_ = nullptr;
  List<BoundBuffer> retiring_;
  uint64_t retiring_held_ = 0;
  uint64_t wanted_ = 0;
  uint64_t shrinks_from_ = 0;
  uint64_t copied_ = 0;
};

}  // namespace

Result<Arena*> create_relocating_arena(Context& context, const ArenaSpec& spec) {
  return context.create_resource<RelocatingArena, Arena>(spec);
}

}  // namespace pave::core
