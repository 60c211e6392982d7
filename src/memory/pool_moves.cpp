// Emptying a pool's blocks.
//
// A plan starts by closing every block that could be emptied, so that nothing new goes there. It then takes
// them one by one, the emptiest first, and finds a place for all that the block holds before the first move,
// so no move is made in vain. Where there is no place, it opens the fullest block that will be well used, or
// adds a smaller one. A block that has been opened stays, so no byte moves twice.
//
//     open --plan--> waiting --all placed--> emptying --the last has retired--> gone
//       ^-------room is needed, or a move is declined----'
//
// What is freed in a closed block is held back, and joins the pool's holes only if the block opens again.

#include "memory/pool.h"
#include "memory/context.h"
#include "memory/movable.h"

namespace pave::core {
namespace {

/// A pool that holds no more than this part above what it uses is left alone.
constexpr uint64_t tolerated_part = 8;
/// How long an unchanged pool is left alone after a plan. A block that is declined rests for twice that, so
/// that the next plan can undo what was moved in vain, and for twice as long each time.
constexpr uint64_t rest_frames = 64;
constexpr uint8_t most_doublings = 8;
/// A plan that nobody pursues for so long gives its blocks back to the pool.
constexpr uint64_t plan_frames = 256;
constexpr uint64_t block_unit = 2_MiB;

using Stage = PoolBlock::Stage;

double fill_of(const PoolBlock* block) {
  return static_cast<double>(block->movable_bytes) / static_cast<double>(block->block.size);
}

uint64_t with_tolerance(uint64_t bytes) { return bytes + bytes / tolerated_part; }

}  // namespace

// Movable allocations.

void Pool::set_movable(Label& label, Movable* movable) {
  change_label(label, [&] { count_movable(label, movable); });
}

void Pool::pass_on(Label& old, Label& fresh) {
  change_label(fresh, [&] {
    Movable* const movable = old.movable;
    forget_movable(old);
    old.movable = nullptr;
    count_movable(fresh, movable);
    copied_bytes_ += old.lease.size;
  });
}

void Pool::count_movable(Label& label, Movable* movable) {
  label.movable = movable;
  ++label.lease.block->movable_count;
  label.lease.block->movable_bytes += label.lease.padded_size;
}

void Pool::forget_movable(Label& label) {
  give_up_place(label);
  --label.lease.block->movable_count;
  label.lease.block->movable_bytes -= label.lease.padded_size;
}

void Pool::give_up_place(Label& label) {
  const std::optional<PoolRanges::Placement> place = std::exchange(label.movable->place, std::nullopt);
  if (place) give_back(place->node);
}

// The plan.

std::optional<double> Pool::plan_moves() {
  const std::scoped_lock lock(mutex_);
  if (is_evicted() || is_dropped()) return std::nullopt;
  if (!emptiest()) start_plan();
  if (!is_wasteful()) {
    while (PoolBlock* block = emptiest()) reopen(block);
  }
  const PoolBlock* next = emptiest();
  return next ? std::optional(fill_of(next)) : std::nullopt;
}

bool Pool::is_wasteful() const {
  uint64_t staying = 0;
  uint32_t count = 0;
  for (const PoolBlock* block : blocks_) {
    if (!block || block->stage == Stage::emptying) continue;
    staying += block->block.size;
    ++count;
  }
  return count > spec_.min_blocks && staying > std::max(with_tolerance(total().padded), block_unit);
}

void Pool::start_plan() {
  const uint64_t frame = context_.frames.current();
  const Books books = total();
  const bool has_shrunk = books.padded < planned_bytes_ - planned_bytes_ / 16;
  if ((frame < next_plan_ && !has_shrunk) || !is_wasteful()) return;
  // Most of the waste may be about to go by itself.
  if (books.retiring > (held_bytes_ - books.padded) / 2) return;
  next_plan_ = frame + rest_frames;
  planned_bytes_ = books.padded;
  added_bytes_ = 0;

  for (PoolBlock* block : blocks_) {
    if (block) block->pin_count = block->lease_count - block->movable_count;
  }
  for (uint32_t node = oldest_; node != none; node = waiting_[node].next)
    --blocks_[ranges_.region_of(node)]->pin_count;
  for (PoolBlock* block : blocks_) {
    if (!block || block->stage != Stage::open || block->pin_count > 0 || block->rests_until > frame) continue;
    ranges_.close_region(block->anchor);
    block->stage = Stage::waiting;
    ++closed_count_;
    plan_ends_ = frame + plan_frames;
    wake();
  }
}

PoolBlock* Pool::emptiest() const {
  PoolBlock* best = nullptr;
  for (PoolBlock* block : blocks_) {
    if (closed_count_ == 0) break;
    if (block && block->stage == Stage::waiting && (!best || fill_of(block) < fill_of(best))) best = block;
  }
  return best;
}

PoolBlock* Pool::fullest(uint64_t largest) const {
  PoolBlock* best = nullptr;
  for (PoolBlock* block : blocks_) {
    if (!block || block->stage != Stage::waiting || block->block.size > largest) continue;
    if (!best || fill_of(block) >= fill_of(best)) best = block;
  }
  return best;
}

Result<> Pool::reserve_moves(uint64_t largest_move) {
  std::unique_lock lock(mutex_);
  while (PoolBlock* block = emptiest()) {
    const Result<uint64_t> unplaced = place_all(block, largest_move);
    PAVE_TRY(unplaced);
    if (*unplaced == 0) return {};
    const uint64_t size = find_room(*unplaced);
    if (size == 0) continue;

    lock.unlock();
    const std::scoped_lock turn(growth_mutex_);
    const bool may_add = !is_evicted() && block_count() < spec_.max_blocks;
    const Result<PoolBlock*> fresh = !may_add ? nullptr : create_block(size, Ceiling::budget);
    if (!fresh && !is_shortage(fresh.error())) return fresh.error();
    lock.lock();
    if (!fresh || !*fresh) {
      added_bytes_ = largest_block;
    } else if (const Result<> added = add_block(*fresh); !added) {
      lock.unlock();
      destroy_block(context_, *fresh);
      return added;
    }
  }
  return {};
}

/// Starts to empty the block, or leaves it alone for good. Otherwise returns the size that found no place.
Result<uint64_t> Pool::place_all(PoolBlock* block, uint64_t largest_move) {
  Vector<Label*> order(context_.host);
  PAVE_TRY(order.reserve(block->movable_count, "a block's moves"));
  for (Label* label = block->labels.front(); label; label = label->link.next) {
    if (label->movable) order.push_back(label);
  }
  std::ranges::sort(order, std::greater{}, [](const Label* label) {
    return std::pair(label->lease.padded_size, label->lease.offset);
  });
  if (!order.empty() && order[0]->lease.size > largest_move) return rest(block), uint64_t{0};

  for (Label* label : order) {
    const Result<std::optional<PoolRanges::Placement>> placed = find_place(shape_of(label->movable->demand));
    const std::optional<PoolRanges::Placement> place = placed.value_or(std::nullopt);
    if (!place) {
      for (Label* earlier : order) give_up_place(*earlier);
      PAVE_TRY(placed);
      return uint64_t{label->lease.padded_size};
    }
    label->movable->place = place;
    occupy(blocks_[place->region]);
  }
  block->stage = Stage::emptying;
  block->evacuation = context_.new_id();
  block->closed_until = context_.frames.current() + plan_frames;
  if (block->lease_count == 0) {
    empty_.remove(block);
    empty_.push_front(block);
    block->frame = 0;
  } else {
    emptying_ = block;
  }
  return uint64_t{0};
}

/// Opens a block, or returns the size of a new one that would be better.
uint64_t Pool::find_room(uint64_t least) {
  uint64_t open_bytes = 0;
  PoolBlock* smallest = nullptr;
  for (PoolBlock* block : blocks_) {
    if (block && block->stage == Stage::open) open_bytes += block->block.size;
    if (!block || block->stage != Stage::waiting) continue;
    if (!smallest || block->block.size < smallest->block.size) smallest = block;
  }
  const uint64_t needed = std::max(saturating_sub(total().padded, open_bytes), least);
  if (PoolBlock* filled = fullest(with_tolerance(needed))) return reopen(filled), 0;

  const uint64_t size = round_up(needed + needed / 32, block_unit);
  const bool may_add = spec_.block_size == 0 && block_count_ < spec_.max_blocks;
  if (may_add && with_tolerance(added_bytes_ + size) < smallest->block.size)
    return added_bytes_ += size, size;
  reopen(fullest(smallest->block.size));
  return 0;
}

// Moves.

Pool::Step Pool::offer_move(uint64_t room, uint64_t largest_move, Offer& offer) {
  const std::scoped_lock lock(mutex_);
  if (is_evicted() || is_dropped()) reopen_all();
  // Those that have a place come first.
  Label* const label = emptying_ ? emptying_->labels.front() : nullptr;
  const std::optional<PoolRanges::Placement> place =
      label && label->movable ? label->movable->place : std::nullopt;
  if (!label || !place) return emptying_ = nullptr, Step::finished;
  if (label->lease.size > largest_move) return rest(emptying_), Step::finished;
  emptying_->closed_until = plan_ends_ = context_.frames.current() + plan_frames;
  if (label->lease.size > room) return Step::must_wait;

  Movable& movable = *label->movable;
  movable.place.reset();
  const Lease lease = admit(movable.demand, shape_of(movable.demand), *place);
  --lease.block->lease_count;
  emptying_->labels.remove(label);
  emptying_->labels.push_back(label);
  offer.target = Offer::Place(lease);
  offer.serial = movable.serial;
  offer.evacuation = emptying_->evacuation;
  offer.user = label->user;
  return Step::offered;
}

void Pool::decline(uint64_t evacuation, uint64_t serial) {
  const std::scoped_lock lock(mutex_);
  for (PoolBlock* block : blocks_) {
    if (!block || block->stage != Stage::emptying || block->evacuation != evacuation) continue;
    Label* label = block->labels.back();
    while (label && (!label->movable || label->movable->serial != serial)) label = label->link.previous;
    // One that has been released since is as good as moved.
    if (!label) return;
    rest(block);
    // The next attempt starts with it, so that another decline wastes no move.
    block->labels.remove(label);
    block->labels.push_front(label);
  }
}

// Opening blocks again.

void Pool::rest(PoolBlock* block) {
  if (block->declines < most_doublings) ++block->declines;
  block->rests_until = context_.frames.current() + (rest_frames << block->declines);
  reopen(block);
}

void Pool::reopen(PoolBlock* block) {
  if (block->stage == Stage::open) return;
  if (std::exchange(block->stage, Stage::open) == Stage::emptying) {
    for (Label* label = block->labels.front(); label; label = label->link.next) {
      if (label->movable) give_up_place(*label);
    }
  }
  if (emptying_ == block) emptying_ = nullptr;
  --closed_count_;
  ranges_.open_region(block->anchor);
  while (block->held_back != none) {
    const uint32_t node = std::exchange(block->held_back, waiting_[block->held_back].next);
    ranges_.free(node);
  }
}

void Pool::reopen_overdue() {
  for (PoolBlock* block : blocks_) {
    if (!block) continue;
    if (context_.frames.current() > (block->stage == Stage::emptying ? block->closed_until : plan_ends_))
      reopen(block);
  }
}

bool Pool::reopen_all() {
  const bool had_closed = closed_count_ > 0;
  for (PoolBlock* block : blocks_) {
    if (block) reopen(block);
  }
  return had_closed;
}

}  // namespace pave::core
