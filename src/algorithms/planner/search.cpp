#include "algorithms/planner/search.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace pave::core::planner {

Result<> Search::prepare(Workspace& workspace) {
  const size_t count = model_.count();
  for (auto* array : {&priorities_, &offsets_, &blame_, &floors_}) workspace.take(*array, count);
  for (Bits* set : {&unplaced_, &ready_, &reason_}) workspace.take(*set, words_for(count));
  workspace.take(lowest_, count);
  workspace.take(ceilings_, cliques_.count());
  workspace.take(witnesses_, cliques_.count());
  PAVE_TRY(workspace.check());
  for (uint32_t clique = 0; clique < cliques_.count(); ++clique)
    for_each_in(cliques_.members(clique), [&](uint32_t box) { witnesses_[clique] = box; });

  size_t conflicts = 0;
  for (uint32_t box = 0; box < count; ++box) {
    for (const uint64_t word : model_.conflicts(box)) conflicts += static_cast<size_t>(std::popcount(word));
  }
  conflicts /= 2;
  // A box is reversed at most once for each box that goes under it. No proof that could be finished goes as
  // deep as the limit.
  max_reversed_ = std::min<size_t>(count + conflicts + 1, 8192);
  PAVE_TRY(trail_.reserve(count + conflicts + max_reversed_, "a plan"));
  PAVE_TRY(decisions_.reserve(count + max_reversed_, "a plan"));
  return reasons_.reserve(max_reversed_ * reason_.size(), "a plan");
}

Search::Outcome Search::run(const Limits& limits, std::span<const uint64_t> priorities, Budget& budget) {
  std::ranges::copy(priorities, priorities_.begin());
  start(limits.capacity);
  guide_ = limits.guide;
  if (guide_) guide_->undo_to(0);
  uint64_t dead_ends = 0;
  bool fits = true;
  while (budget.spend(std::exchange(steps_, 0)) && reasons_.size() < max_reversed_ * reason_.size()) {
    if (!fits) {
      // What was reversed before a stretch might fit after it, so then there is no proof.
      if (!back_up())
        return capacity_ == limits.capacity && !limits.guide ? Outcome::impossible : Outcome::gave_up;
      if (++dead_ends == limits.trust) guide_ = nullptr;
      if (!guide_ && dead_ends % limits.patience == 0) {
        if (capacity_ == limits.max_capacity) break;
        stretch(std::min(limits.stretch, limits.max_capacity - capacity_));
      }
      fits = cliques_fit();
    } else if (const uint32_t box = choose(); box != none) {
      fits = decide(box) && cliques_fit();
    } else if (is_empty(unplaced_)) {
      return Outcome::found;
    } else {
      // Each waits for another, and one would have to be lowest.
      std::ranges::copy(unplaced_, reason_.begin());
      fits = false;
    }
  }
  return Outcome::gave_up;
}

void Search::start(uint64_t capacity) {
  capacity_ = capacity;
  std::ranges::fill(floors_, 0);
  std::ranges::fill(blame_, 0);
  fill(unplaced_, model_.count());
  fill(ready_, model_.count());
  for (uint32_t clique = 0; clique < cliques_.count(); ++clique)
    ceilings_[clique] = capacity - cliques_.height(clique);
  lowest_count_ = 0;
  trail_.clear();
  decisions_.clear();
  reasons_.clear();
  steps_ = steps_per_move * model_.count();
}

void Search::stretch(uint64_t bytes) {
  capacity_ += bytes;
  for (uint64_t& ceiling : ceilings_) ceiling += bytes;
}

uint32_t Search::choose() {
  const uint32_t box = first_of_lowest();
  if (box != none) return box;
  uint64_t level = overflow;
  size_t count = 0;
  uint64_t looks = 0;
  for_each_in(ready_, [&](uint32_t each) {
    level = std::min(level, floors_[each]);
    lowest_[count] = each;
    count += is_at(level, each);
    ++looks;
  });
  level_ = level;
  lowest_count_ = count;
  steps_ += steps_per_move + looks;
  return first_of_lowest();
}

uint32_t Search::first_of_lowest() {
  uint32_t best = none;
  for (const uint32_t box : lowest_.first(lowest_count_)) {
    if (is_at(level_, box) && contains(ready_, box) && (best == none || priorities_[box] > priorities_[best]))
      best = box;
  }
  steps_ += steps_per_move + lowest_count_ / 2;
  return best;
}

bool Search::decide(uint32_t box) {
  decisions_.push_back({box, static_cast<uint32_t>(trail_.size()), guide_ ? guide_->mark() : 0, false});
  const auto objection = guide_ ? guide_->accept(box, unplaced_, steps_) : std::nullopt;
  if (!objection) return place(box);

  uint64_t lowest_top = overflow;
  const auto may_go_under = [&](uint32_t other) {
    insert(reason_, other);
    lowest_top = std::min(lowest_top, floors_[other] + model_[other].size);
  };
  clear(reason_);
  if (objection->blocker != none) {
    may_go_under(objection->blocker);
    insert(reason_, objection->cause);
  } else {
    for_each_in_both(model_.conflicts(box), unplaced_, may_go_under);
  }
  if (reverse(lowest_top)) return true;
  decisions_.pop_back();
  return false;
}

bool Search::place(uint32_t box) {
  offsets_[box] = floors_[box];
  const uint64_t top = floors_[box] + model_[box].size;
  // No clique can take it for a witness now.
  change(box, overflow);
  erase(unplaced_, box);
  erase(ready_, box);
  uint64_t looks = 0;
  for_each_in(cliques_.containing(box), [&, footprint = cliques_.footprint(box)](uint32_t clique) {
    ceilings_[clique] += footprint;
    ++looks;
  });

  uint32_t too_high = none;
  for_each_in_both(model_.conflicts(box), unplaced_, [&](uint32_t other) {
    const uint64_t floor = std::max(floors_[other], round_up(top, model_[other].alignment));
    change(other, floor);
    if (floor > capacity_ - model_[other].size) too_high = other;
    looks += 3;
  });
  for (size_t i = 0; i < ready_.size(); ++i) ready_[i] |= model_.conflicts(box)[i] & unplaced_[i];
  steps_ += 2 * steps_per_move + 2 * looks;

  if (too_high == none) return true;
  clear(reason_);
  insert(reason_, too_high);
  ++blame_[too_high];
  return false;
}

bool Search::cliques_fit() {
  steps_ += steps_per_move + cliques_.count();
  for (uint32_t clique = 0; clique < cliques_.count(); ++clique) {
    const uint64_t ceiling = ceilings_[clique];
    if (floors_[witnesses_[clique]] <= ceiling || ceiling >= capacity_) continue;
    const ConstBits members = cliques_.members(clique);
    uint64_t looks = 0;
    const uint32_t witness = find_in_both(members, unplaced_, [&](uint32_t box) {
      ++looks;
      return floors_[box] <= ceiling;
    });
    steps_ += 10 + 2 * looks;
    if (witness != none) {
      witnesses_[clique] = witness;
    } else if (looks != 0) {
      std::ranges::copy(members, reason_.begin());
      intersect(reason_, unplaced_);
      for_each_in(reason_, [&](uint32_t box) { ++blame_[box]; });
      return false;
    }
  }
  return true;
}

// Returns false if there is no decision left to reverse.
bool Search::back_up() {
  for (; !decisions_.empty(); decisions_.truncate(decisions_.size() - 1)) {
    const Decision& decision = decisions_.back();
    if (decision.reversed) {
      // If the reversal had a part in this dead end, then so had what forced it.
      const size_t rest = reasons_.size() - reason_.size();
      if (contains(reason_, decision.box)) unite(reason_, {reasons_.begin() + rest, reason_.size()});
      reasons_.truncate(rest);
      undo(decision);
      continue;
    }

    // One of the boxes that it raised, and that are in the reason, has to go under it.
    uint64_t lowest_top = overflow;
    for (const Change& old : std::span(trail_).subspan(decision.trail_size + 1)) {
      if (!contains(reason_, old.box) || old.floor == floors_[old.box]) continue;
      lowest_top = std::min(lowest_top, old.floor + model_[old.box].size);
      // It will probably be in the way of the next choice too.
      priorities_[old.box] += priority_range / 64;
    }
    undo(decision);
    if (lowest_top != overflow && reverse(lowest_top)) return true;
  }
  return false;
}

// Makes the box of the last decision wait for one of those in the reason, unless it would then not fit.
bool Search::reverse(uint64_t lowest_top) {
  const uint32_t box = decisions_.back().box;
  insert(reason_, box);
  const uint64_t floor = std::max(floors_[box], round_up(lowest_top, model_[box].alignment));
  if (floor > capacity_ - model_[box].size) return false;

  decisions_.back().reversed = true;
  for (const uint64_t word : reason_) reasons_.push_back(word);
  change(box, floor);
  erase(ready_, box);
  return true;
}

void Search::change(uint32_t box, uint64_t floor) {
  trail_.push_back({std::exchange(floors_[box], floor), box, !contains(ready_, box)});
}

void Search::undo(const Decision& decision) {
  for (const Change& old : std::span(trail_).subspan(decision.trail_size)) {
    floors_[old.box] = old.floor;
    if (old.waiting) erase(ready_, old.box);
  }
  steps_ += 2 * steps_per_move + 4 * (trail_.size() - decision.trail_size);
  trail_.truncate(decision.trail_size);
  lowest_count_ = 0;
  insert(ready_, decision.box);
  if (decision.reversed) return;
  if (guide_) guide_->undo_to(decision.guide_mark);
  insert(unplaced_, decision.box);
  for_each_in(cliques_.containing(decision.box), [&, footprint = cliques_.footprint(decision.box)](
                                                     uint32_t clique) { ceilings_[clique] -= footprint; });
}

}  // namespace pave::core::planner
