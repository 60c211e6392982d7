#include <pave/vulkan.h>

#include "memory/descs.h"
#include "memory/handles.h"
#include "vulkan/aliasing.h"
#include "vulkan/backend.h"
#include "vulkan/moving.h"

template class pave::BasicAllocator<pave::vk::Api>;
template class pave::BasicRecording<pave::vk::Api>;
template class pave::BasicSparseBuffer<pave::vk::Api>;
template class pave::BasicArena<pave::vk::Api>;
template struct pave::BasicSlice<pave::vk::Api>;
template class pave::BasicSliceMove<pave::vk::Api>;
template class pave::BasicCompaction<pave::vk::Api>;
template class pave::BasicRing<pave::vk::Api>;
template class pave::BasicRingCursor<pave::vk::Api>;
template class pave::BasicTransfer<pave::vk::Api>;
template class pave::BasicAliases<pave::vk::Api>;
template class pave::BasicTransientSet<pave::vk::Api>;

auto pave::core::Translation<pave::vk::Api>::buffer_use(const Context* context, VkBufferUsageFlags usage,
                                                        std::span<const uint32_t> families)
    -> Result<BufferUse> {
  return context ? vk::device_of(*context).buffer_use(usage, families) : empty_handle("the allocator");
}

namespace pave::vk {
namespace {

template <class Desc>
Result<core::BufferUse> buffer_use(const core::Context* context, const Desc& desc) {
  return core::Translation<Api>::buffer_use(context, desc.usage, desc.queue_families);
}

Result<core::ArenaSpec> translate(const core::Context* context, const ArenaDesc& desc) {
  return buffer_use(context, desc).transform([&](const core::BufferUse& use) {
    return core::arena_spec(desc, use, true);
  });
}

}  // namespace

Result<Allocator> Allocator::create(const AllocatorDesc& desc) {
  PAVE_TRY(core::Host::check(desc.host));
  const Result<Device> device = Device::describe(desc);
  PAVE_TRY(device);
  const Result<Backend*> backend = Backend::create(*device, desc);
  PAVE_TRY(backend);
  return core::Context::create(core::Host(desc.host), **backend,
                               {desc.limits, desc.reporter, desc.on_pressure, desc.diagnostics})
      .transform([](core::Context* context) { return Allocator(context); });
}

Result<SparseBuffer> Allocator::create_sparse_buffer(const SparseBufferDesc& desc) {
  const Result<core::BufferUse> use = buffer_use(context(), desc);
  PAVE_TRY(use);
  return core::open_sparse_buffer<Api>(*context(), desc, *use);
}

Result<Arena> Allocator::create_arena(const ArenaDesc& desc) {
  return core::open_arena<Api>(context(), translate(context(), desc));
}

Result<Ring> Allocator::create_ring(const RingDesc& desc) {
  const Result<core::BufferUse> use = buffer_use(context(), desc);
  PAVE_TRY(use);
  const bool is_uniform = desc.usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  const uint64_t usual_reach = std::min(
      64_KiB, is_uniform ? device_of(*context()).limits.maxUniformBufferRange : use->descriptor_reach);
  const bool has_dynamic_offsets =
      desc.usage & (VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  return core::open_ring<Api>(*context(), desc, *use,
                              desc.descriptor_reach.value_or(has_dynamic_offsets ? usual_reach : 0));
}

Result<Backing> Allocator::backing_for(const ArenaDesc& desc) const {
  const Result<core::ArenaSpec> spec = translate(context(), desc);
  PAVE_TRY(spec);
  return core::choose_backing(*context(), *spec);
}

}  // namespace pave::vk
