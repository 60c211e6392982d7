#include <pave/vulkan.h>

#include "memory/backing_choice.h"
#include "memory/handles.h"
#include "vulkan/backend.h"

template class pave::BasicAllocator<pave::vk::Api>;
template class pave::BasicRecording<pave::vk::Api>;
template class pave::BasicSparseBuffer<pave::vk::Api>;
template class pave::BasicArena<pave::vk::Api>;
template class pave::BasicRing<pave::vk::Api>;
template class pave::BasicRingCursor<pave::vk::Api>;
template class pave::BasicTransfer<pave::vk::Api>;

namespace pave::vk {
namespace {

template <class Desc>
Result<core::BufferUse> buffer_use(const core::Context* context, const Desc& desc) {
  if (!context) return core::empty_handle("the allocator");
  return device_of(*context).buffer_use(desc.usage, desc.queue_families);
}

Result<core::ArenaSpec> translate(const core::Context* context, const ArenaDesc& desc) {
  return buffer_use(context, desc).transform([&](const core::BufferUse& use) {
    return core::ArenaSpec{.capacity = desc.capacity,
                           .use = use,
                           .placement = {desc.intent, desc.no_spill, desc.within_budget, true},
                           .promises = desc.promises,
                           .backing = desc.backing,
                           .fixed_limit = desc.fixed_limit,
                           .granule = desc.granule};
  });
}

}  // namespace

Result<Allocator> Allocator::create(const AllocatorDesc& desc) {
  const Result<Backend*> backend = Backend::create(desc);
  PAVE_TRY(backend);
  return core::Context::create(core::Host(desc.host), **backend,
                               {desc.limits, desc.reporter, desc.on_pressure})
      .transform([](core::Context* context) { return Allocator(context); });
}

Result<SparseBuffer> Allocator::create_sparse_buffer(const SparseBufferDesc& desc) {
  const Result<core::BufferUse> use = buffer_use(context(), desc);
  PAVE_TRY(use);
  const core::SparseBufferSpec spec{.size = desc.size,
                                    .use = *use,
                                    .placement = {Intent::device, desc.no_spill, desc.within_budget},
                                    .granule = desc.granule,
                                    .zeroed = desc.zeroed};
  return context()->create_resource<core::SparseBuffer>(spec).transform(
      [](auto* buffer) { return SparseBuffer(buffer); });
}

Result<Arena> Allocator::create_arena(const ArenaDesc& desc) {
  const Result<core::ArenaSpec> spec = translate(context(), desc);
  PAVE_TRY(spec);
  return core::create_arena(*context(), *spec).transform([](auto* arena) { return Arena(arena); });
}

Result<Ring> Allocator::create_ring(const RingDesc& desc) {
  const Result<core::BufferUse> use = buffer_use(context(), desc);
  PAVE_TRY(use);
  const bool is_uniform = desc.usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  const uint64_t usual_reach = std::min(
      64_KiB, is_uniform ? device_of(*context()).limits.maxUniformBufferRange : use->descriptor_reach);
  if (desc.descriptor_reach > use->descriptor_reach) {
    return Error(ErrorCode::limit_exceeded, "a descriptor of this usage reaches {size}, not {size}",
                 use->descriptor_reach, desc.descriptor_reach.value_or(0));
  }
  const bool has_dynamic_offsets =
      desc.usage & (VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  const core::RingSpec spec{
      .size = desc.size,
      .use = *use,
      .placement = {desc.intent, desc.no_spill, desc.within_budget, true},
      .alignment = desc.min_alignment,
      .descriptor_reach = desc.descriptor_reach.value_or(has_dynamic_offsets ? usual_reach : 0),
      .one_buffer = desc.one_buffer};
  return context()->create_resource<core::Ring>(spec).transform([](auto* ring) { return Ring(ring); });
}

Result<Backing> Allocator::backing_for(const ArenaDesc& desc) const {
  const Result<core::ArenaSpec> spec = translate(context(), desc);
  PAVE_TRY(spec);
  return core::choose_backing(*context(), *spec);
}

}  // namespace pave::vk
