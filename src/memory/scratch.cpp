#include "memory/scratch.h"

#include <algorithm>

#include "memory/context.h"

namespace pave::core {

Result<> Scratch::reserve(uint64_t wanted, uint64_t needed, bool within_budget,
                          std::unique_lock<Lock>& lock) {
  for (uint64_t size = wanted; size > this->size(); size = std::max(size / 2, needed)) {
    const bool is_last = size == needed;
    lock.unlock();
    Result<BoundBuffer*> created = BoundBuffer::create(context_, context_.backend.staging_use(0), size,
                                                       {.within_budget = within_budget || !is_last});
    if (!created && is_last) created = context_.explain(created.error());
    lock.lock();
    if (created) {
      current_ = *created;
      buffers_.push_back(current_);
      held_bytes_ += current_->block.size;
    } else if (is_last || !is_shortage(created.error())) {
      return created.error();
    }
  }
  return {};
}

Handle Scratch::use() {
  current_->frame = context_.frames.current();
  return current_->buffer.handle;
}

void Scratch::retire(Garbage& garbage) {
  while (!buffers_.empty() && buffers_.front()->frame <= context_.frames.retired()) {
    held_bytes_ -= buffers_.front()->block.size;
    garbage.add(buffers_.pop_front());
  }
  current_ = buffers_.back();
}

void Scratch::close() {
  while (BoundBuffer* bound = buffers_.pop_front()) BoundBuffer::destroy(context_, bound);
  current_ = nullptr;
  held_bytes_ = 0;
}

void Scratch::survey(Survey& survey) const {
  for (const BoundBuffer* bound = buffers_.front(); bound; bound = bound->link.next)
    survey.whole_block(bound->block, Survey::State::retiring);
}

// Between uses it rests in the common state, whatever that of the caller's buffer.

void Scratch::record_copies_in(Commands commands, Handle buffer, Handle scratch,
                               std::span<const CopyRegion> regions) const {
  const Copies copies{.source = buffer, .target = scratch, .target_is_scratch = true};
  context_.backend.record_barrier_before_copies(commands, copies);
  context_.backend.record_copies(commands.list, buffer, scratch, regions);
  context_.backend.record_barrier_after_copies(commands, copies);
}

void Scratch::record_copies_out(Commands commands, Handle scratch, Handle buffer,
                                std::span<const CopyRegion> regions) const {
  const Copies copies{.source = scratch, .target = buffer, .source_is_scratch = true};
  context_.backend.record_barrier_before_copies(commands, copies);
  context_.backend.record_copies(commands.list, scratch, buffer, regions);
  context_.backend.record_barrier_after_copies(commands, copies);
}

}  // namespace pave::core
