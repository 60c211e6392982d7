#include <pave/range_allocator.h>

#include "algorithms/recycling_fit.h"

namespace pave {

struct RangeAllocator::State {
  State(const core::Host& allocator, uint64_t size) : fit(allocator, size), host(allocator) {}

  core::RecyclingFit fit;
  Result<> last_refusal;
  core::Host host;
};

Result<RangeAllocator> RangeAllocator::create(const RangeAllocatorDesc& desc) {
  if (desc.capacity == 0) return Error(ErrorCode::invalid_argument, "a range allocator's capacity is 0");
  PAVE_TRY(core::Host::check(desc.host));
  const core::Host host(desc.host);
  RangeAllocator allocator(host.create<State>(host, desc.capacity));
  if (!allocator.state_) return core::no_host_memory("a range allocator", sizeof(State));
  PAVE_TRY(allocator.state_->fit.open());
  return allocator;
}

RangeAllocator& RangeAllocator::operator=(RangeAllocator&& other) noexcept {
  RangeAllocator taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

RangeAllocator::~RangeAllocator() {
  if (state_) state_->host.destroy(state_);
}

RangeAllocator::Spot RangeAllocator::try_allocate(uint64_t size, uint64_t alignment) {
  if (!state_) [[unlikely]]
    return {};
  const auto placed = state_->fit.try_reuse(size, alignment);
  if (!placed) return split(size, alignment);
  return {placed->offset, placed->handle.node, placed->handle.stamp};
}

PAVE_NEVER_INLINE RangeAllocator::Spot RangeAllocator::split(uint64_t size, uint64_t alignment) {
  const auto placed = state_->fit.try_split(size, alignment);
  if (!placed) [[unlikely]]
    return allocate_slowly(size, alignment);
  return {placed->offset, placed->handle.node, placed->handle.stamp};
}

PAVE_NEVER_INLINE RangeAllocator::Spot RangeAllocator::allocate_slowly(uint64_t size, uint64_t alignment) {
  const auto placed = state_->fit.allocate(size, alignment);
  if (placed) return {placed->offset, placed->handle.node, placed->handle.stamp};
  state_->last_refusal = placed.error();
  return {};
}

Error RangeAllocator::last_refusal() const {
  if (!state_) return {ErrorCode::invalid_argument, "the range allocator was moved from"};
  return state_->last_refusal.error();
}

bool RangeAllocator::try_free(const Range& range) {
  const core::SegregatedFit::Handle handle{range.node_, range.stamp_};
  if (!state_ || !state_->fit.is_live(handle)) [[unlikely]]
    return false;
  state_->fit.free(handle, {range.offset_, range.size_});
  return true;
}

Error RangeAllocator::not_live(const Range& range) {
  return {ErrorCode::not_allocated,
          "the range at offset {} is not live: it was freed, or this allocator never gave it out",
          range.offset_};
}

RangeStatistics RangeAllocator::statistics() const {
  if (!state_) return {};
  return {.capacity = state_->fit.fit().capacity(),
          .live_bytes = state_->fit.live_bytes(),
          .live_ranges = state_->fit.live_ranges(),
          .host_bytes = sizeof(State) + state_->fit.host_bytes()};
}

}  // namespace pave
