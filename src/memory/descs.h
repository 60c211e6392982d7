#pragma once

// From an API's descs to the specs of resources. The descs differ only in how they state a buffer's use.

#include "memory/backing_choice.h"
#include "memory/ring.h"
#include "memory/sparse_buffer.h"

namespace pave::core {

/// `coherent` is for those that never flush or invalidate.
template <class Desc>
ArenaSpec arena_spec(const Desc& desc, const BufferUse& use, bool coherent) {
  return {.capacity = desc.capacity,
          .use = use,
          .placement = {desc.intent, desc.no_spill, desc.within_budget, coherent},
          .promises = desc.promises,
          .backing = desc.backing,
          .fixed_limit = desc.fixed_limit,
          .granule = desc.granule};
}

template <class Api>
Result<BasicArena<Api>> open_arena(Context* context, const Result<ArenaSpec>& spec) {
  PAVE_TRY(spec);
  return create_arena(*context, *spec).transform([](Arena* arena) { return BasicArena<Api>(arena); });
}

template <class Api, class Desc>
Result<BasicSparseBuffer<Api>> open_sparse_buffer(Context& context, const Desc& desc, const BufferUse& use) {
  const SparseBufferSpec spec{.size = desc.size,
                              .use = use,
                              .placement = {Intent::device, desc.no_spill, desc.within_budget},
                              .granule = desc.granule,
                              .max_held_bytes = desc.max_held_bytes,
                              .zeroed = desc.zeroed,
                              .safe_stray_access = desc.safe_stray_access,
                              .lingers = desc.lingers};
  return context.create_resource<SparseBuffer>(spec).transform(
      [](SparseBuffer* buffer) { return BasicSparseBuffer<Api>(buffer); });
}

template <class Api, class Desc>
Result<BasicRing<Api>> open_ring(Context& context, const Desc& desc, const BufferUse& use, uint64_t reach) {
  if (reach > use.descriptor_reach) {
    return Error(ErrorCode::limit_exceeded, "a descriptor of this usage reaches {size}, not {size}",
                 use.descriptor_reach, reach);
  }
  const RingSpec spec{.size = desc.size,
                      .use = use,
                      .placement = {desc.intent, desc.no_spill, desc.within_budget, true},
                      .alignment = desc.min_alignment,
                      .descriptor_reach = reach,
                      .one_buffer = desc.one_buffer};
  return context.create_resource<Ring>(spec).transform([](Ring* ring) { return BasicRing<Api>(ring); });
}

}  // namespace pave::core
