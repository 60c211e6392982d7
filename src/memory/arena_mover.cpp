#include "memory/arena_mover.h"

#include <algorithm>
#include <bit>

#include "algorithms/arithmetic.h"
#include "memory/reservation.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "an arena's moves";

/// The ranges that planning may look at in a frame. A unit that takes more is paid for by later frames.
constexpr uint64_t visits_per_frame = 4096;
/// How long a slice that was declined is left alone, and an arena that had nothing to move and is unchanged.
constexpr uint64_t rest_frames = 64;
constexpr uint64_t smallest_scratch = 256_KiB;

constexpr uint64_t end_of(const LowestFit::Extent& extent) { return extent.offset + extent.size; }

}  // namespace

ArenaMover::ArenaMover(Arena& arena)
    : arena_(arena),
      context_(arena.context()),
      ranges_(arena.ranges_),
      scratch_(context_),
      terms_(context_.host),
      plan_(context_.host) {}

Result<Slice> ArenaMover::allocate(Arena& arena, uint64_t size, uint64_t alignment, void* user) {
  Result<Slice> slice = arena.allocate(size, alignment);
  PAVE_TRY(slice);
  const SliceId id = slice->id;
  const std::scoped_lock lock(arena.mutex_);
  if (!arena.mover_) arena.mover_ = arena.context().host.create<ArenaMover>(arena);
  ArenaMover* const self = arena.mover_;
  const Result<> reserved =
      self ? self->reserve_terms(id.index) : no_host_memory(purpose, sizeof(ArenaMover));
  if (!reserved) {
    arena.release(id.index, Release::now);
    return reserved.error();
  }
  self->terms_[id.index] = {alignment, user, 0, id.stamp};
  return slice;
}

Result<ArenaMover::Proposal> ArenaMover::propose(Arena& arena, const MoveLimits& limits) {
  PAVE_TRY(arena.check_open());
  const std::scoped_lock lock(arena.mutex_);
  ArenaMover* const self = arena.mover_;
  if (!self) return Proposal{};
  if (self->is_open_)
    return Error(ErrorCode::busy, "the arena has proposed a move already: apply or drop that first");
  self->start_frame();

  Vector<Move>& plan = self->plan_;
  while (self->frame_moves_ < limits.max_moves) {
    if (plan.empty()) PAVE_TRY(self->plan(limits.max_bytes));
    if (plan.empty()) break;
    const Move move = plan.back();
    if (!self->ranges_.is_live(move.from, move.stamp)) {
      arena.reclaim(plan.pop_back().to, Release::after_frame);
    } else if (move.size > limits.max_bytes) {
      self->drop_plan();
    } else if (move.size > saturating_sub(limits.max_bytes, self->frame_bytes_)) {
      break;
    } else {
      self->proposed_ = plan.pop_back();
      self->is_open_ = true;
      self->frame_bytes_ += move.size;
      ++self->frame_moves_;
      return Proposal{self, arena.describe(move.from), arena.describe(move.to), self->terms_[move.from].user};
    }
  }
  return Proposal{};
}

Result<Slice> ArenaMover::apply(const Commands* commands, const SliceId& slice) {
  PAVE_TRY(arena_.check_open());
  if (commands) PAVE_TRY(check_copy(*commands));
  const Move move = proposed_;
  if (slice.index != move.from || slice.stamp != move.stamp || !arena_.is_own(slice))
    return Error(ErrorCode::invalid_argument, "the slice to update is not the one that the move is of");

  // The slices of a unit never go to their own block, and all other backings are one buffer.
  const bool needs_scratch =
      commands && !context_.device.copies_within_buffer && arena_.backing() != Backing::blocks;
  std::unique_lock lock(arena_.mutex_);
  if (needs_scratch && scratch_.size() < move.size) {
    PAVE_TRY(scratch_.reserve(std::bit_ceil(std::max(move.size, smallest_scratch)), move.size,
                              arena_.spec_.placement.within_budget, lock));
    arena_.wake();
  }
  if (!ranges_.is_live(move.from, move.stamp))
    return Error(ErrorCode::not_allocated, "the slice of {size} was freed after its move was proposed",
                 move.size);
  if (const Reservation* pages = arena_.reservation(); pages && pages->is_compacting())
    return Error(ErrorCode::busy, "no slice can move during a step of compaction: finish or drop that first");

  const Slice from = arena_.describe(move.from);
  const Slice to = arena_.admit(move.to);
  terms_[move.to] = terms_[move.from];
  terms_[move.to].stamp = to.id.stamp;
  arena_.release(move.from, Release::after_frame);
  if (commands) {
    const Handle scratch = needs_scratch ? scratch_.use() : 0;
    copied_bytes_ += move.size;
    lock.unlock();
    record_copy(*commands, from, to, scratch);
    lock.lock();
  }
  end_proposal();
  return to;
}

void ArenaMover::decline() {
  std::unique_lock lock(arena_.mutex_);
  if (arena_.is_closed()) {
    is_open_ = false;
    return arena_.leave_orphan(lock);
  }
  // The caller may have recorded a copy of its own into the target.
  arena_.admit(proposed_.to);
  arena_.release(proposed_.to, Release::after_frame);
  if (ranges_.is_live(proposed_.from, proposed_.stamp)) {
    terms_[proposed_.from].rests_until = context_.frames.current() + rest_frames;
    drop_plan();
  }
  end_proposal();
}

void ArenaMover::retire(Garbage& garbage) {
  if (context_.frames.current() > frame_ + rest_frames) drop_plan();
  scratch_.retire(garbage);
}

void ArenaMover::drop_plan() {
  while (!plan_.empty()) {
    if (const Id target = plan_.pop_back().to) arena_.reclaim(target, Release::after_frame);
  }
}

void ArenaMover::add_to(Statistics& statistics) const {
  statistics.retiring_bytes += scratch_.held_bytes();
  statistics.held_bytes += scratch_.held_bytes();
  statistics.copied_bytes += copied_bytes_;
}

Result<> ArenaMover::reserve_terms(Id id) {
  PAVE_TRY(terms_.reserve(size_t{id} + 1, purpose));
  while (terms_.size() <= id) terms_.push_back({});
  return {};
}

void ArenaMover::start_frame() {
  const uint64_t frames = context_.frames.current() - frame_;
  if (frames == 0) return;
  frame_ += frames;
  frame_bytes_ = frame_moves_ = 0;
  visits_ = saturating_sub(visits_, saturating_multiply(frames, visits_per_frame));
}

// Planning.

Result<> ArenaMover::plan(uint64_t largest) {
  if (region_ == UINT32_MAX) {
    if (frame_ < rests_until_ && arena_.used_bytes() == used_bytes_) return {};
    used_bytes_ = arena_.used_bytes();
    has_planned_ = false;
  }
  while (plan_.empty() && visits_ < visits_per_frame) {
    Extent unit;
    const Id member = next_unit(unit);
    if (member == LowestFit::none) {
      region_ = UINT32_MAX;
      rests_until_ = has_planned_ ? 0 : frame_ + rest_frames;
      return {};
    }

    Result<bool> fits = list_slices(unit, member, largest);
    // The large ones have the fewest holes to choose from.
    if (fits && *fits) std::ranges::sort(plan_, std::greater{}, &Move::size);
    for (Move* move = plan_.begin(); fits && *fits && move != plan_.end(); ++move) {
      fits = take_target(*move, unit).transform([&](Id target) { return (move->to = target) != 0; });
    }
    if (!fits || !*fits) drop_plan();
    PAVE_TRY(fits);
  }
  if (plan_.empty()) return {};
  has_planned_ = true;
  arena_.wake();
  return {};
}

ArenaMover::Id ArenaMover::next_unit(Extent& unit) {
  while (const Id hole = ranges_.hole_below(region_, offset_)) {
    ++visits_;
    const Extent gap = ranges_.extent(hole);
    const Id after = ranges_.after(hole);
    const bool is_above = after != LowestFit::none && (gap.region < region_ || end_of(gap) < offset_);
    const Id member = is_above ? after : ranges_.before(hole);
    region_ = gap.region;
    offset_ = 0;
    if (member == LowestFit::none) continue;
    unit = arena_.unit_at(gap.region, is_above ? end_of(gap) : gap.offset - 1);
    offset_ = unit.offset;
    // Nothing lies below the first.
    return unit.region == 0 && unit.offset == 0 ? LowestFit::none : member;
  }
  return LowestFit::none;
}

Result<bool> ArenaMover::list_slices(const Extent& unit, Id member, uint64_t largest) {
  // Both copies of a slice count against the capacity until the old one retires.
  uint64_t room = saturating_sub(arena_.capacity(), arena_.used_bytes());
  for (const bool upwards : {true, false}) {
    for (Id id = upwards ? member : ranges_.before(member); id != LowestFit::none;
         id = upwards ? ranges_.after(id) : ranges_.before(id)) {
      ++visits_;
      const Extent extent = ranges_.extent(id);
      if (extent.offset >= end_of(unit) || end_of(extent) <= unit.offset) break;
      if (!ranges_.is_live(id)) continue;
      const Terms terms = id < terms_.size() ? terms_[id] : Terms{};
      if (terms.alignment == 0 || terms.stamp != ranges_.stamp(id) || terms.rests_until > frame_ ||
          extent.size > std::min(largest, room))
        return false;
      room -= extent.size;
      PAVE_TRY(plan_.reserve(plan_.size() + 1, purpose));
      plan_.push_back({id, LowestFit::none, terms.stamp, extent.size});
    }
  }
  return true;
}

Result<ArenaMover::Id> ArenaMover::take_target(const Move& move, const Extent& unit) {
  PAVE_TRY(ranges_.prepare());
  PAVE_TRY(reserve_terms(ranges_.id_limit()));
  for (Id hole = ranges_.first_hole(move.size); hole != LowestFit::none;
       hole = ranges_.next_hole(hole, move.size)) {
    ++visits_;
    const Extent gap = ranges_.extent(hole);
    const bool is_near = gap.region == unit.region;
    if (gap.region > unit.region || (is_near && gap.offset >= unit.offset)) break;
    const std::optional<uint64_t> offset = fit(hole, move.size, terms_[move.from].alignment);
    if (!offset || (is_near && *offset + move.size > unit.offset)) continue;
    const Id target = ranges_.allocate_in(hole, *offset, move.size);
    arena_.occupy(ranges_.extent(target));
    return target;
  }
  return LowestFit::none;
}

std::optional<uint64_t> ArenaMover::fit(Id hole, uint64_t size, uint64_t alignment) const {
  const Extent gap = ranges_.extent(hole);
  // The hole's front and back lie in the units of its neighbours, which stay if those are live. A relocating
  // arena's low unit always does.
  uint64_t front_end = gap.offset;
  uint64_t back = end_of(gap);
  if (ranges_.is_live(ranges_.before(hole))) front_end = end_of(arena_.unit_at(gap.region, gap.offset - 1));
  if (ranges_.is_live(ranges_.after(hole))) back = arena_.unit_at(gap.region, end_of(gap)).offset;
  if (back <= front_end || arena_.backing() == Backing::relocating) front_end = end_of(gap);

  for (const auto& [start, end] : {std::pair(gap.offset, std::min(front_end, end_of(gap))),
                                   std::pair(std::max(back, gap.offset), end_of(gap))}) {
    const uint64_t offset = round_up(start, alignment);
    if (saturating_sub(end, offset) >= size) return offset;
  }
  return std::nullopt;
}

// Applying.

Result<> ArenaMover::check_copy(Commands commands) const {
  if (commands.list == 0) return Error(ErrorCode::invalid_argument, "a move needs a command list");
  if (arena_.spec_.use.holds_acceleration_structures)
    return cannot_copy_structures().append("clone the structure yourself, and call replace");
  if (is_for_host(arena_.spec_.placement.intent)) {
    return Error(
        ErrorCode::unsupported,
        "a copy within a mapped arena would race the host: write the new slice yourself, and call replace");
  }
  return context_.backend.check_states(commands, nullptr);
}

void ArenaMover::record_copy(Commands commands, const Slice& from, const Slice& to, Handle scratch) const {
  if (scratch != 0) {
    const CopyRegion in{from.offset, 0, from.size};
    const CopyRegion out{0, to.offset, to.size};
    scratch_.record_copies_in(commands, from.buffer, scratch, {&in, 1});
    scratch_.record_copies_out(commands, scratch, to.buffer, {&out, 1});
    return;
  }
  Backend& backend = context_.backend;
  const Copies copies{.source = from.buffer, .target = to.buffer};
  backend.record_barrier_before_copies(commands, copies);
  backend.record_copy(commands.list, from.buffer, from.offset, to.buffer, {to.offset, to.size});
  backend.record_barrier_after_copies(commands, copies);
}

void ArenaMover::end_proposal() {
  is_open_ = false;
  arena_.postpone_drop();
}

}  // namespace pave::core
