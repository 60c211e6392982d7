#pragma once

// The members of the public templates. Each back end includes this once, and instantiates them for its `Api`.

#include <pave/allocator.h>
#include <pave/arena.h>
#include <pave/ring.h>
#include <pave/sparse_buffer.h>

#include "memory/alias_handles.h"
#include "memory/arena.h"
#include "memory/compaction_handles.h"
#include "memory/context.h"
#include "memory/conversions.h"
#include "memory/dump.h"
#include "memory/ring.h"
#include "memory/sparse_buffer.h"
#include "memory/transfer_handles.h"

namespace pave {

// Allocator

template <class Api>
BasicAllocator<Api>::~BasicAllocator() {
  if (context_) context_->shut_down();
}

template <class Api>
auto BasicAllocator<Api>::advance(std::span<const Point> points) -> Result<Point> {
  if (!context_) return core::empty_handle("the allocator");
  if (points.size() > max_points) {
    return Error(ErrorCode::invalid_argument, "advance takes at most {} points, not {}", max_points,
                 points.size());
  }
  core::Point neutral[max_points];
  std::ranges::transform(points, neutral, core::to_core<Api>);
  return core::to_public<Api>(context_->advance({neutral, points.size()}));
}

template <class Api>
auto BasicAllocator<Api>::submit_binds() -> Result<Point> {
  return context_ ? core::to_public<Api>(context_->submit_binds()) : core::empty_handle("the allocator");
}

template <class Api>
Result<> BasicAllocator<Api>::wait_for_binds() {
  return context_ ? context_->wait_for_binds() : core::empty_handle("the allocator");
}

template <class Api>
auto BasicAllocator<Api>::open_recording() -> Result<Recording> {
  if (!context_) return core::empty_handle("the allocator");
  return context_->open_recording().transform([&](uint64_t ticket) { return Recording(context_, ticket); });
}

template <class Api>
Result<> BasicAllocator<Api>::report_completed(uint64_t value, uint32_t counter) {
  return context_ ? context_->frames.report_completed(counter, value) : core::empty_handle("the allocator");
}

template <class Api>
Result<> BasicAllocator<Api>::forget(typename Api::Timeline timeline) {
  if (!context_) return core::empty_handle("the allocator");
  PAVE_TRY(context_->frames.forget(core::to_handle(timeline)));
  return context_->binds.forget(core::to_handle(timeline));
}

template <class Api>
Result<> BasicAllocator<Api>::trim() {
  return context_ ? context_->trim() : core::empty_handle("the allocator");
}

template <class Api>
Result<> BasicAllocator<Api>::sparse_support() const {
  return context_ ? context_->sparse_support() : core::empty_handle("the allocator");
}

template <class Api>
AllocatorStatistics BasicAllocator<Api>::statistics() const {
  return context_ ? context_->accounts.totals() : AllocatorStatistics{};
}

template <class Api>
Breakdown BasicAllocator<Api>::breakdown() const {
  return context_ ? context_->accounts.breakdown() : Breakdown{};
}

template <class Api>
std::span<FrameMemory> BasicAllocator<Api>::history(std::span<FrameMemory> frames) const {
  return frames.first(context_ ? context_->accounts.history(frames) : 0);
}

template <class Api>
Result<> BasicAllocator<Api>::dump(void (*write)(void* user, std::string_view json), void* user) const {
  if (!context_) return core::empty_handle("the allocator");
  core::JsonWriter json(context_->host);
  PAVE_TRY(core::write_dump(*context_, json));
  const Result<std::string_view> text = json.text();
  PAVE_TRY(text);
  write(user, *text);
  return {};
}

template <class Api>
Result<> BasicAllocator<Api>::check_guards() const {
  return context_ ? context_->check_guards() : core::empty_handle("the allocator");
}

template <class Api>
Budgets BasicAllocator<Api>::budgets() const {
  return context_ ? context_->heaps.budgets() : Budgets{};
}

// Recording

template <class Api>
BasicRecording<Api>::~BasicRecording() {
  if (context_) context_->close_recording(ticket_, {}).value();
}

template <class Api>
Result<> BasicRecording<Api>::close(const BasicPoint<Api>& point) {
  if (!context_) return Error(ErrorCode::invalid_argument, "the recording is not open");
  PAVE_TRY(context_->close_recording(ticket_, core::to_core(point)));
  context_ = nullptr;
  return {};
}

// Sparse buffer

template <class Api>
BasicSparseBuffer<Api>::BasicSparseBuffer(core::SparseBuffer* buffer) : Owner(buffer) {}

template <class Api>
core::SparseBuffer* BasicSparseBuffer<Api>::get() const {
  return static_cast<core::SparseBuffer*>(resource());
}

template <class Api>
Result<Commit> BasicSparseBuffer<Api>::commit(uint64_t offset, uint64_t size) {
  return get() ? get()->commit({offset, size}) : core::empty_handle("the sparse buffer");
}

template <class Api>
Result<> BasicSparseBuffer<Api>::prepare(uint64_t size) {
  return get() ? get()->prepare(size) : core::empty_handle("the sparse buffer");
}

template <class Api>
Result<> BasicSparseBuffer<Api>::decommit(uint64_t offset, uint64_t size) {
  return get() ? get()->decommit({offset, size}, core::Release::after_frame)
               : core::empty_handle("the sparse buffer");
}

template <class Api>
Result<> BasicSparseBuffer<Api>::decommit_now(uint64_t offset, uint64_t size) {
  return get() ? get()->decommit({offset, size}, core::Release::now)
               : core::empty_handle("the sparse buffer");
}

template <class Api>
bool BasicSparseBuffer<Api>::is_committed(uint64_t offset, uint64_t size) const {
  return get() && get()->is_committed({offset, size});
}

template <class Api>
Result<> BasicSparseBuffer<Api>::record_clears(typename Api::CommandList commands,
                                               const Commit& commit) const {
  return get() ? get()->record_clears(core::Translation<Api>::commands(commands), commit)
               : core::empty_handle("the sparse buffer");
}

template <class Api>
typename Api::Buffer BasicSparseBuffer<Api>::buffer() const {
  return core::from_handle<typename Api::Buffer>(get() ? get()->buffer().handle : 0);
}

template <class Api>
uint64_t BasicSparseBuffer<Api>::address() const {
  return get() ? get()->buffer().address : 0;
}

template <class Api>
uint64_t BasicSparseBuffer<Api>::size() const {
  return get() ? get()->size() : 0;
}

template <class Api>
uint64_t BasicSparseBuffer<Api>::granule() const {
  return get() ? get()->granule() : 0;
}

template <class Api>
uint64_t BasicSparseBuffer<Api>::descriptor_reach() const {
  return get() ? get()->descriptor_reach() : 0;
}

// Arena

template <class Api>
Result<> BasicSlice<Api>::invalidate() const {
  if (!*this || !data) return Error(ErrorCode::invalid_argument, "the slice to invalidate is not mapped");
  return core::Translation<Api>::invalidate(*this);
}

template <class Api>
BasicArena<Api>::BasicArena(core::Arena* arena) : Owner(arena) {}

template <class Api>
core::Arena* BasicArena<Api>::get() const {
  return static_cast<core::Arena*>(resource());
}

template <class Api>
auto BasicArena<Api>::allocate(uint64_t size, uint64_t alignment) -> Result<Slice> {
  return get() ? core::to_public<Api>(get()->allocate(size, alignment)) : core::empty_handle("the arena");
}

template <class Api>
auto BasicArena<Api>::allocate(uint64_t size) -> Result<Slice> {
  return allocate(size, get() ? get()->default_alignment() : 1);
}

template <class Api>
Result<> BasicArena<Api>::free(const Slice& slice) {
  if (!get()) return core::empty_handle("the arena");
  return get()->free(slice.id, {slice.offset, slice.size}, core::Release::after_frame);
}

template <class Api>
Result<> BasicArena<Api>::free_now(const Slice& slice) {
  if (!get()) return core::empty_handle("the arena");
  return get()->free(slice.id, {slice.offset, slice.size}, core::Release::now);
}

template <class Api>
Result<bool> BasicArena<Api>::resize(typename Api::CommandList commands) {
  return get() ? get()->resize(core::Translation<Api>::commands(commands)) : core::empty_handle("the arena");
}

template <class Api>
auto BasicArena<Api>::locate(const Slice& slice) const -> Result<Slice> {
  if (!get()) return core::empty_handle("the arena");
  return core::to_public<Api>(get()->locate(slice.id, {slice.offset, slice.size}));
}

template <class Api>
Backing BasicArena<Api>::backing() const {
  return get() ? get()->backing() : Backing{};
}

template <class Api>
uint64_t BasicArena<Api>::capacity() const {
  return get() ? get()->capacity() : 0;
}

template <class Api>
typename Api::Buffer BasicArena<Api>::buffer() const {
  return core::from_handle<typename Api::Buffer>(get() ? get()->buffer().handle : 0);
}

template <class Api>
uint64_t BasicArena<Api>::address() const {
  return get() ? get()->buffer().address : 0;
}

template <class Api>
uint64_t BasicArena<Api>::descriptor_reach() const {
  return get() ? get()->descriptor_reach() : 0;
}

// Ring

template <class Api>
BasicRingCursor<Api>::BasicRingCursor(core::Ring* ring) : ring_(ring) {
  if (ring_) ring_->add_cursor();
}

template <class Api>
BasicRingCursor<Api>::~BasicRingCursor() {
  if (ring_) ring_->remove_cursor(chunk_);
}

template <class Api>
bool BasicRingCursor<Api>::refill(uint64_t size) {
  const Result<> refilled = ring_ ? ring_->refill(chunk_, size) : core::empty_handle("the cursor");
  if (!refilled) last_error_ = refilled;
  return refilled.has_value();
}

template <class Api>
BasicRing<Api>::BasicRing(core::Ring* ring) : Owner(ring) {}

template <class Api>
core::Ring* BasicRing<Api>::get() const {
  return static_cast<core::Ring*>(resource());
}

template <class Api>
BasicRingSlice<Api> BasicRing<Api>::allocate(uint64_t size) {
  return get() ? get()->template allocate<Api>(size) : BasicRingSlice<Api>{};
}

template <class Api>
Result<> BasicRing<Api>::last_error() const {
  return get() ? get()->last_error() : core::empty_handle("the ring");
}

template <class Api>
typename Api::Buffer BasicRing<Api>::buffer() const {
  return core::from_handle<typename Api::Buffer>(get() ? get()->buffer() : 0);
}

template <class Api>
uint64_t BasicRing<Api>::alignment() const {
  return get() ? get()->spec().alignment : 0;
}

template <class Api>
uint64_t BasicRing<Api>::descriptor_reach() const {
  return get() ? get()->spec().descriptor_reach : 0;
}

template <class Api>
RingStatistics BasicRing<Api>::statistics() const {
  return get() ? get()->ring_statistics() : RingStatistics{};
}

}  // namespace pave
