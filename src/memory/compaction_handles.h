#pragma once

// The members of the public templates that compact sparse backing and move slices.

#include "memory/arena_mover.h"
#include "memory/compactor.h"
#include "memory/conversions.h"
#include "memory/sparse_buffer.h"

namespace pave {

// Compaction

template <class Api>
auto BasicSparseBuffer<Api>::begin_compaction(typename Api::CommandList commands, const MoveLimits& limits)
    -> Result<Compaction> {
  if (!get()) return core::empty_handle("the sparse buffer");
  return core::Compactor::begin(*get(), get()->use(), get()->placement(),
                                core::Translation<Api>::commands(commands), limits)
      .transform([](core::Compactor* compactor) { return Compaction(compactor); });
}

template <class Api>
auto BasicArena<Api>::begin_compaction(typename Api::CommandList commands, const MoveLimits& limits)
    -> Result<Compaction> {
  if (!get()) return core::empty_handle("the arena");
  return core::Compactor::begin(*get(), get()->spec().use, get()->spec().placement,
                                core::Translation<Api>::commands(commands), limits)
      .transform([](core::Compactor* compactor) { return Compaction(compactor); });
}

template <class Api>
BasicCompaction<Api>::~BasicCompaction() {
  if (compactor_) compactor_->abandon();
}

template <class Api>
uint64_t BasicCompaction<Api>::size() const {
  return compactor_ ? compactor_->bytes() : 0;
}

template <class Api>
Result<> BasicCompaction<Api>::finish(typename Api::CommandList commands, const BasicPoint<Api>& copied_out) {
  if (!compactor_) return core::empty_handle("the step of compaction");
  PAVE_TRY(compactor_->finish(core::Translation<Api>::commands(commands), core::to_core(copied_out)));
  compactor_ = nullptr;
  return {};
}

// Moves of slices

template <class Api>
auto BasicArena<Api>::allocate_movable(uint64_t size, uint64_t alignment, void* user) -> Result<Slice> {
  if (!get()) return core::empty_handle("the arena");
  return core::to_public<Api>(core::ArenaMover::allocate(*get(), size, alignment, user));
}

template <class Api>
auto BasicArena<Api>::allocate_movable(uint64_t size, void* user) -> Result<Slice> {
  return allocate_movable(size, get() ? get()->default_alignment() : 1, user);
}

template <class Api>
auto BasicArena<Api>::next_move(const MoveLimits& limits) -> Result<SliceMove> {
  if (!get()) return core::empty_handle("the arena");
  return core::ArenaMover::propose(*get(), limits).transform([](const core::ArenaMover::Proposal& proposal) {
    const auto translate = [](const Result<core::Slice>& slice) { return *core::to_public<Api>(slice); };
    return SliceMove(proposal.mover, translate(proposal.from), translate(proposal.to), proposal.user);
  });
}

template <class Api>
BasicSliceMove<Api>::~BasicSliceMove() {
  if (mover_) mover_->decline();
}

template <class Api>
Result<> BasicSliceMove<Api>::apply(typename Api::CommandList commands, Slice& slice) {
  const core::Commands neutral = core::Translation<Api>::commands(commands);
  return answer(&neutral, slice);
}

template <class Api>
Result<> BasicSliceMove<Api>::replace(Slice& slice) {
  return answer(nullptr, slice);
}

template <class Api>
Result<> BasicSliceMove<Api>::answer(const core::Commands* commands, Slice& slice) {
  if (!mover_) return core::empty_handle("the move");
  const Result<Slice> moved = core::to_public<Api>(mover_->apply(commands, slice.id));
  PAVE_TRY(moved);
  slice = to_ = *moved;
  mover_ = nullptr;
  return {};
}

}  // namespace pave
