#include "memory/compactor.h"

#include <algorithm>

#include "memory/reservation.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a step of compaction";

Result<> check_commands(const Context& context, Commands commands) {
  if (commands.list == 0) return Error(ErrorCode::invalid_argument, "compaction needs a command list");
  return context.backend.check_states(commands, nullptr);
}

}  // namespace

Compactor::Compactor(Resource& owner, Reservation& pages)
    : owner_(owner),
      pages_(pages),
      context_(owner.context()),
      scratch_(context_),
      moves_(context_.host),
      regions_(context_.host),
      pins_(context_.host),
      displaced_(context_.chunks) {}

Result<Compactor*> Compactor::begin(Resource& owner, const BufferUse& use, const Placement& placement,
                                    Commands commands, const MoveLimits& limits) {
  Context& context = owner.context();
  PAVE_TRY(owner.check_open());
  PAVE_TRY(check_commands(context, commands));
  Reservation* const pages = owner.reservation();
  if (!pages) return static_cast<Compactor*>(nullptr);
  if (use.holds_acceleration_structures) return cannot_copy_structures();
  if (limits.max_bytes < pages->granule() || limits.max_moves == 0) {
    return Error(ErrorCode::invalid_argument,
                 "compaction moves granules of {size}, and none fits in {size} and {} move(s)",
                 pages->granule(), limits.max_bytes, limits.max_moves);
  }

  std::unique_lock lock(owner.mutex_);
  if (!pages->compactor_) pages->compactor_ = context.host.create<Compactor>(owner, *pages);
  Compactor* const self = pages->compactor_;
  if (!self) return no_host_memory(purpose, sizeof(Compactor));
  if (self->is_open_)
    return Error(ErrorCode::busy, "{text} already has a step of compaction: finish or drop that",
                 owner.noun());
  PAVE_TRY(self->plan(limits));
  if (self->moves_.empty()) return static_cast<Compactor*>(nullptr);

  self->is_open_ = true;
  if (const Result<> made = self->make_scratch(placement.within_budget, lock); !made) {
    self->cut_plan(0);
    self->is_open_ = false;
    return made.error();
  }
  self->list_regions();
  self->begun_in_ = context.frames.current();
  const Handle scratch = self->scratch_.use();
  lock.unlock();
  self->scratch_.record_copies_in(commands, pages->buffer().handle, scratch, self->regions_);
  return self;
}

Result<> Compactor::finish(Commands commands, const Point& copied_out) {
  PAVE_TRY(owner_.check_open());
  PAVE_TRY(check_commands(context_, commands));
  if (copied_out.timeline == context_.backend.bind_timeline() || copied_out.value == 0)
    return Error(ErrorCode::invalid_argument, "compaction needs the point that its copy out signals");
  const Result<bool> has_completed = context_.frames.check_waitable(copied_out, begun_in_);
  PAVE_TRY(has_completed);
  // Ahead of the changes, so that no batch can take those without it.
  if (!*has_completed) PAVE_TRY(context_.binds.add_wait({copied_out.timeline, copied_out.value}));

  std::unique_lock lock(owner_.mutex_);
  const Handle scratch = scratch_.use();
  lock.unlock();
  for (CopyRegion& region : regions_) std::swap(region.source_offset, region.target_offset);
  scratch_.record_copies_out(commands, scratch, pages_.buffer().handle, regions_);

  lock.lock();
  for (const SlotMove& move : moves_) displaced_.push(pages_.table_.replace(move.granule, move.to));
  copied_bytes_ += bytes_;
  end_step();
  return {};
}

void Compactor::abandon() {
  std::unique_lock lock(owner_.mutex_);
  if (owner_.is_closed()) {
    is_open_ = false;
    return owner_.leave_orphan(lock);
  }
  for (const SlotMove& move : moves_) context_.chunks.release(move.to);
  end_step();
}

void Compactor::retire(Garbage& garbage) {
  for (; !pins_.empty() && pins_.front().frame <= context_.frames.retired(); pins_.pop())
    pages_.remove(pin_of(pins_.front().granule), Release::after_frame);
  if (!is_open_) scratch_.retire(garbage);
}

void Compactor::release_displaced() {
  while (displaced_.count() > 0) context_.chunks.release_after(displaced_.pop(), pages_.last_batch());
}

void Compactor::add_to(Statistics& statistics) const {
  const uint64_t slots = (moves_.size() + displaced_.count()) * pages_.granule();
  // Chunks of the buffer's own are counted whole already.
  const uint64_t counted = pages_.has_own_chunks_ ? slots : 0;
  statistics.spare_bytes -= counted;
  statistics.held_bytes += slots - counted + scratch_.held_bytes();
  statistics.retiring_bytes += slots + scratch_.held_bytes();
  statistics.copied_bytes += copied_bytes_;
}

void Compactor::survey(Survey& survey) const {
  const auto tell = [&](const Slot* slot) {
    survey.backing(slot->block().type, slot->size());
    survey.range({slot->block().id, {slot->offset(), slot->size()}, Survey::State::retiring});
  };
  for (const SlotMove& move : moves_) tell(move.to);
  displaced_.for_each(tell);
  scratch_.survey(survey);
}

void Compactor::close() {
  for (const SlotMove& move : moves_) context_.chunks.release(move.to);
  moves_.clear();
  while (displaced_.count() > 0) context_.chunks.release(displaced_.pop());
  scratch_.close();
}

Result<> Compactor::plan(const MoveLimits& limits) {
  const auto most = static_cast<size_t>(std::min<uint64_t>(
      {limits.max_moves, limits.max_bytes / pages_.granule(), pages_.table_.backed_count()}));
  PAVE_TRY(moves_.reserve(most, purpose));
  PAVE_TRY(regions_.reserve(most, purpose));
  PAVE_TRY(pins_.reserve_more(most, purpose));
  PAVE_TRY(context_.chunks.plan_moves(pages_.pool_, pages_.table_, context_.frames.current(), most, moves_));
  for (const SlotMove& move : moves_) pages_.add_to_backed(pin_of(move.granule));
  return {};
}

Result<> Compactor::make_scratch(bool within_budget, std::unique_lock<Lock>& lock) {
  const uint64_t granule = pages_.granule();
  PAVE_TRY(scratch_.reserve(moves_.size() * granule, granule, within_budget, lock));
  cut_plan(static_cast<size_t>(scratch_.size() / granule));
  return {};
}

void Compactor::cut_plan(size_t count) {
  while (moves_.size() > count) {
    const SlotMove move = moves_.pop_back();
    context_.chunks.release(move.to);
    pages_.remove(pin_of(move.granule), Release::after_frame);
  }
  owner_.wake();
}

void Compactor::list_regions() {
  std::ranges::sort(moves_, {}, &SlotMove::granule);
  regions_.clear();
  bytes_ = 0;
  for (const SlotMove& move : moves_) {
    const uint64_t offset = move.granule * pages_.granule();
    const uint64_t size = std::min(pages_.granule(), pages_.buffer().size - offset);
    if (regions_.empty() || regions_.back().source_offset + regions_.back().size != offset)
      regions_.push_back({offset, bytes_, 0});
    regions_.back().size += size;
    bytes_ += size;
  }
}

void Compactor::end_step() {
  for (const SlotMove& move : moves_) pins_.push({move.granule, context_.frames.current()});
  moves_.clear();
  scratch_.use();
  is_open_ = false;
  owner_.postpone_drop();
  owner_.wake();
}

ByteRange Compactor::pin_of(uint32_t granule) const { return {granule * pages_.granule(), 1}; }

}  // namespace pave::core
