#include <pave/d3d12.h>

#include "d3d12/aliasing.h"
#include "d3d12/backend.h"
#include "d3d12/mapping.h"
#include "d3d12/moving.h"
#include "memory/descs.h"
#include "memory/handles.h"

template class pave::BasicAllocator<pave::d3d12::Api>;
template class pave::BasicRecording<pave::d3d12::Api>;
template class pave::BasicSparseBuffer<pave::d3d12::Api>;
template class pave::BasicArena<pave::d3d12::Api>;
template struct pave::BasicSlice<pave::d3d12::Api>;
template class pave::BasicSliceMove<pave::d3d12::Api>;
template class pave::BasicCompaction<pave::d3d12::Api>;
template class pave::BasicRing<pave::d3d12::Api>;
template class pave::BasicRingCursor<pave::d3d12::Api>;
template class pave::BasicTransfer<pave::d3d12::Api>;
template class pave::BasicAliases<pave::d3d12::Api>;
template class pave::BasicTransientSet<pave::d3d12::Api>;

auto pave::core::Translation<pave::d3d12::Api>::buffer_use(const Context* context, D3D12_RESOURCE_FLAGS usage,
                                                           d3d12::Api::QueueFamilies /*families*/)
    -> Result<BufferUse> {
  return context ? d3d12::Device::buffer_use(usage) : empty_handle("the allocator");
}

auto pave::core::Translation<pave::d3d12::Api>::invalidate(const d3d12::Slice& slice) -> Result<> {
  return d3d12::remap(slice.buffer, {slice.offset, slice.size}, Sync::invalidate);
}

namespace pave::d3d12 {
namespace {

constexpr auto buffer_use = [](const core::Context* context, D3D12_RESOURCE_FLAGS usage) {
  return core::Translation<Api>::buffer_use(context, usage);
};

Result<core::ArenaSpec> translate(const core::Context* context, const ArenaDesc& desc) {
  return buffer_use(context, desc.usage).transform([&](const core::BufferUse& use) {
    // No memory for readback is sure to be coherent, hence `invalidate`.
    return core::arena_spec(desc, use, desc.intent != Intent::readback);
  });
}

/// Returns `change(pool)`.
template <class Change>
Result<> change_residency(const core::Context* context, const Pool& pool, Change change) {
  if (!context) return core::empty_handle("the allocator");
  if (!pool) return core::empty_handle("the pool");
  if (&pool.get()->context() != context)
    return Error(ErrorCode::invalid_argument, "the pool is another allocator's");
  return change(*pool.get());
}

}  // namespace

Result<Allocator> Allocator::create(const AllocatorDesc& desc) {
  const Result<Backend*> backend = Backend::create(desc);
  PAVE_TRY(backend);
  return core::Context::create(core::Host(desc.host), **backend,
                               {desc.limits, desc.reporter, desc.on_pressure, desc.diagnostics})
      .transform([](core::Context* context) { return Allocator(context); });
}

Features Allocator::features() const { return context() ? device_of(*context()).features : Features{}; }

std::span<const MemoryType> Allocator::memory_types() const {
  return context() ? device_of(*context()).types.all() : std::span<const MemoryType>();
}

Result<SparseBuffer> Allocator::create_sparse_buffer(const SparseBufferDesc& desc) {
  const Result<core::BufferUse> use = buffer_use(context(), desc.usage);
  PAVE_TRY(use);
  return core::open_sparse_buffer<Api>(*context(), desc, *use);
}

Result<Arena> Allocator::create_arena(const ArenaDesc& desc) {
  return core::open_arena<Api>(context(), translate(context(), desc));
}

Result<Backing> Allocator::backing_for(const ArenaDesc& desc) const {
  const Result<core::ArenaSpec> spec = translate(context(), desc);
  PAVE_TRY(spec);
  return core::choose_backing(*context(), *spec);
}

Result<Ring> Allocator::create_ring(const RingDesc& desc) {
  const Result<core::BufferUse> use = buffer_use(context(), desc.usage);
  PAVE_TRY(use);
  return core::open_ring<Api>(*context(), desc, *use, desc.descriptor_reach.value_or(64_KiB));
}

Result<> Allocator::evict(const Pool& pool) {
  return change_residency(context(), pool,
                          [](core::Pool& own) { return own.evict(core::Release::after_frame), Result<>(); });
}

Result<> Allocator::evict_now(const Pool& pool) {
  return change_residency(context(), pool,
                          [](core::Pool& own) { return own.evict(core::Release::now), Result<>(); });
}

Result<> Allocator::make_resident(const Pool& pool) {
  return change_residency(context(), pool, [](core::Pool& own) { return own.make_resident(); });
}

}  // namespace pave::d3d12
