// Buffers, images, raw memory and pools: the translation of their descs, and the driver calls around an
// allocation.

#include "d3d12/backend.h"
#include "d3d12/blueprint.h"
#include "d3d12/errors.h"
#include "d3d12/mapping.h"
#include "d3d12/moving.h"
#include "memory/placing.h"

namespace pave::d3d12 {
namespace {

using core::Lease;
using core::ObjectKind;
using core::Request;

constexpr uint64_t constant_alignment = D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT;

/// What a resource or raw memory needs.
struct Needs {
  core::Demand demand;
  Contents contents = Contents::buffers;
  uint32_t type_bits = 0;
  /// If it gets a block of its own, that is this resource, committed.
  const Blueprint* blueprint = nullptr;
  /// Set for a slice of a shared buffer.
  std::optional<D3D12_RESOURCE_FLAGS> shared_usage = {};
};

bool names_heap(const MemoryDesc& desc) {
  return (static_cast<UINT>(desc.heap_properties.Type) |
          static_cast<UINT>(desc.heap_properties.CPUPageProperty) |
          static_cast<UINT>(desc.heap_properties.MemoryPoolPreference)) != 0;
}

bool must_be_alone(const MemoryDesc& desc) { return desc.dedicated || desc.heap_flags != 0; }

Intent intent_of(const MemoryDesc& desc) {
  if (desc.pool) return desc.pool->get()->spec().placement.intent;
  return names_heap(desc) ? intent_for(desc.heap_properties) : desc.intent;
}

const char* noun_for(Contents contents) {
  switch (contents) {
    case Contents::anything: return "resources of every kind";
    case Contents::buffers: return "buffers";
    case Contents::images: return "textures";
    case Contents::targets: return "render targets or depth-stencils";
    case Contents::multisampled_targets: break;
  }
  return "multisampled targets";
}

/// Why none of the types that a desc allows can hold something.
Error no_type(const Device& device, const MemoryDesc& desc, Contents contents) {
  const char* const noun = noun_for(contents);
  const bool is_tier1 = device.features.heap_tier == D3D12_RESOURCE_HEAP_TIER_1;
  if (contents == Contents::anything && is_tier1)
    return refusal(ErrorCode::unsupported, "on heap tier 1 no heap holds {text}: say which in contents",
                   noun);
  if (contents == Contents::buffers && !desc.pool)
    return refusal(ErrorCode::invalid_argument,
                   "that heap cannot hold a buffer with these flags: unordered access rules out upload and "
                   "readback heaps, and acceleration structures need a default one");
  if (desc.pool) {
    return refusal(ErrorCode::unsupported,
                   "the pool's heaps cannot hold {text} like this, by their type or contents{text}", noun,
                   is_tier1 ? ", which on heap tier 1 are of one kind" : "");
  }
  return refusal(ErrorCode::invalid_argument,
                 "a heap for the intent {text} cannot hold {text}: use upload or readback on a device image",
                 to_string(intent_of(desc)), noun);
}

Result<> check_heap_flags(const MemoryDesc& desc) {
  constexpr UINT paves = UINT{D3D12_HEAP_FLAG_DENY_BUFFERS} | UINT{D3D12_HEAP_FLAG_DENY_RT_DS_TEXTURES} |
                         UINT{D3D12_HEAP_FLAG_DENY_NON_RT_DS_TEXTURES} |
                         UINT{D3D12_HEAP_FLAG_CREATE_NOT_RESIDENT} | UINT{D3D12_HEAP_FLAG_CREATE_NOT_ZEROED};
  if (const UINT taken = static_cast<UINT>(desc.heap_flags) & paves)
    return Error(ErrorCode::invalid_argument, "the heap flags {x} are Pave's to choose", taken);
  if ((desc.heap_flags & D3D12_HEAP_FLAG_SHARED) && core::is_for_host(intent_of(desc)))
    return refusal(ErrorCode::invalid_argument, "a heap that the host can map cannot be shared");
  return {};
}

Result<core::Placement> placement_of(const core::Context& context, const MemoryDesc& desc, Contents contents,
                                     uint32_t type_bits) {
  const Device& device = device_of(context);
  PAVE_TRY(check_heap_flags(desc));
  const Result<uint32_t> kind = names_heap(desc) ? device.types.find(desc.heap_properties) : 0;
  PAVE_TRY(kind);
  const core::Placement placement{.intent = intent_of(desc),
                                  .no_spill = desc.no_spill,
                                  .within_budget = desc.within_budget,
                                  .required = *kind,
                                  .priority = priority_of(desc.priority),
                                  .block_flags = static_cast<uint32_t>(desc.heap_flags)};
  // A texture goes where the host can see it only if that heap is named.
  const bool is_unasked = contents > Contents::buffers && core::is_for_host(placement.intent) && *kind == 0;
  const bool has_type =
      desc.pool ? type_bits >> desc.pool->memory_type() & 1
                : !is_unasked && context.heaps.types.best(type_bits, placement) != core::MemoryTypes::none;
  if (!has_type) return no_type(device, desc, contents);
  return placement;
}

Request::Dedication dedication_for(const Needs& needs, const MemoryDesc& desc) {
  const Blueprint* const blueprint = needs.blueprint;
  if (must_be_alone(desc) || (blueprint && !blueprint->is_measurable())) return Request::Dedication::required;
  // Such targets are few, and little else would fill the heaps that they need.
  const bool is_large_multisampled =
      blueprint && needs.contents == Contents::multisampled_targets &&
      needs.demand.needed_size >= D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT;
  return is_large_multisampled ? Request::Dedication::preferred : Request::Dedication::none;
}

/// A key for all that decides which pool serves a usual desc, or 0 for a desc that is not usual.
PAVE_ALWAYS_INLINE uint64_t route_of(const Needs& needs, const MemoryDesc& desc) {
  if (names_heap(desc) || desc.pool || desc.priority != D3D12_RESIDENCY_PRIORITY_NORMAL ||
      dedication_for(needs, desc) != Request::Dedication::none) [[unlikely]]
    return 0;
  const bool is_shared = needs.shared_usage.has_value();
  // Kinds of contents that have the same types still differ in which intents they may have.
  const auto tiling = needs.contents > Contents::buffers ? Request::Tiling::optimal : Request::Tiling::linear;
  return core::route_key(is_shared ? static_cast<uint32_t>(*needs.shared_usage) : needs.type_bits, is_shared,
                         desc.intent, tiling);
}

PAVE_NEVER_INLINE Result<Lease> lease_slowly(core::Context& context, const Needs& needs,
                                             const MemoryDesc& desc) {
  if (desc.pool && &desc.pool->get()->context() != &context)
    return Error(ErrorCode::invalid_argument, "the pool is another allocator's");
  const Result<core::Placement> placement = placement_of(context, desc, needs.contents, needs.type_bits);
  PAVE_TRY(placement);
  if (desc.pool && needs.blueprint && !needs.blueprint->is_measurable())
    return Error(ErrorCode::unsupported,
                 "an image with castable formats needs ID3D12Device12 to be placed in a pool");

  const core::Demand& demand = needs.demand;
  Request request{
      .requirements = {demand.needed_size, std::max(demand.alignment, desc.min_alignment), needs.type_bits},
      .size = demand.size,
      .placement = *placement,
      .dedication = dedication_for(needs, desc),
      .particulars = {needs.blueprint},
      .category = desc.category};
  if (needs.shared_usage) request.shared = Device::buffer_use(*needs.shared_usage).value();
  return context.pools.allocate(request, desc.pool ? desc.pool->get() : nullptr, route_of(needs, desc));
}

core::Demand demand_of(const Needs& needs, const MemoryDesc& desc) {
  core::Demand demand = needs.demand;
  demand.alignment = std::max(demand.alignment, desc.min_alignment);
  demand.category = desc.category;
  return demand;
}

/// Returns `make(lease)`.
template <class Make>
PAVE_ALWAYS_INLINE auto lease_for(core::Context& context, const Needs& needs, const MemoryDesc& desc,
                                  Make make) {
  return core::lease_for(
      context, route_of(needs, desc), demand_of(needs, desc),
      [&] { return lease_slowly(context, Needs(needs), desc); }, make);
}

/// For a lease that has no resource of its own.
PAVE_ALWAYS_INLINE Result<> label(const core::Context& context, Lease& lease, const Needs& needs,
                                  const MemoryDesc& desc) {
  PAVE_TRY(core::label(context, lease, desc));
  return desc.movable ? core::keep_movable(lease, demand_of(needs, desc)) : Result<>();
}

/// Places the resource in its lease, unless that is the resource already. It abandons the lease if it fails.
Result<ID3D12Resource*> settle(const core::Context& context, const Blueprint& blueprint,
                               const MemoryDesc& desc, Lease& lease) {
  const Device& device = device_of(context);
  const core::Block& block = lease.block->block;
  lease.set_kind(blueprint.is_buffer() ? ObjectKind::buffer : ObjectKind::image);
  if (lease.is_dedicated()) {
    PAVE_TRY(core::label(context, lease, desc));
    return core::from_handle<ID3D12Resource*>(block.memory.handle);
  }

  auto placed = blueprint.place(core::from_handle<ID3D12Heap*>(block.memory.handle),
                                device.types[block.type].properties.Type, lease.offset);
  if (!placed) return core::abandon(lease, placed.error());
  ID3D12Resource* const resource = placed->release();
  lease.object = core::to_handle(resource);
  const Result<std::byte*> data =
      blueprint.is_buffer() && device.traits.types[block.type].mappable ? map(resource) : nullptr;
  if (!data) return core::abandon(lease, data.error());
  PAVE_TRY(core::label(context, lease, desc, *data));
  return resource;
}

/// Returns `make(lease, resource)`.
template <class Make>
auto create_resource(core::Context& context, const D3D12_RESOURCE_DESC1& native, const ImageOptions& options,
                     Needs needs, const MemoryDesc& desc, Make make) -> decltype(make(Lease(), nullptr)) {
  const Result<Recipe> recipe = desc.movable ? Recipe::of(native, options) : Recipe();
  PAVE_TRY(recipe);
  Blueprint blueprint(device_of(context), native, options);
  PAVE_TRY(blueprint.check_support());
  const Result<D3D12_RESOURCE_ALLOCATION_INFO> info = blueprint.measure(!must_be_alone(desc));
  PAVE_TRY(info);
  core::Demand& demand = needs.demand;
  demand.alignment = std::max<uint64_t>(demand.alignment, info->Alignment);
  demand.needed_size =
      blueprint.is_buffer() ? core::round_up(info->SizeInBytes, demand.alignment) : info->SizeInBytes;
  if (!blueprint.is_buffer()) demand.size = demand.needed_size;
  needs.blueprint = &blueprint;
  return lease_for(context, needs, desc, [&](Lease lease) -> decltype(make(lease, nullptr)) {
    const Result<ID3D12Resource*> resource = settle(context, blueprint, desc, lease);
    PAVE_TRY(resource);
    if (desc.movable) PAVE_TRY(core::keep_movable(lease, demand_of(needs, desc), core::bytes_of(*recipe)));
    return make(lease, *resource);
  });
}

/// Whether the desc says no more than its size and flags.
bool is_plain(const D3D12_RESOURCE_DESC1& info) {
  return info.Alignment == 0 && info.Height == 1 && info.DepthOrArraySize == 1 && info.MipLevels == 1 &&
         info.Format == DXGI_FORMAT_UNKNOWN && info.SampleDesc.Count == 1 && info.SampleDesc.Quality == 0 &&
         info.Layout == D3D12_TEXTURE_LAYOUT_ROW_MAJOR;
}

Result<> check_contents(Contents contents) {
  if (contents <= Contents::multisampled_targets) [[likely]]
    return {};
  return Error(ErrorCode::invalid_argument, "there are no contents {}", static_cast<int>(contents));
}

}  // namespace

Result<Buffer> Allocator::create_buffer(const D3D12_RESOURCE_DESC& info, const MemoryDesc& desc) {
  return create_buffer(convert<D3D12_RESOURCE_DESC1>(info), desc);
}

Result<Buffer> Allocator::create_buffer(const D3D12_RESOURCE_DESC1& info, const MemoryDesc& desc) {
  PAVE_TRY(core::check_memory_desc(context(), desc));
  if (info.Dimension != D3D12_RESOURCE_DIMENSION_BUFFER)
    return Error(ErrorCode::invalid_argument, "create_buffer needs the desc of a buffer: use create_image");
  PAVE_TRY(core::check_buffer_desc(*context(), info.Width, desc, desc.heap_flags != 0));
  const D3D12_RESOURCE_FLAGS usage = usage_of(info);
  PAVE_TRY(Device::buffer_use(usage));
  const Device& device = device_of(*context());
  // Any buffer may hold constants, whatever less tight alignment would allow.
  Needs needs{
      {info.Width, info.Width, constant_alignment}, Contents::buffers, device.types.bits_for_buffer(usage)};

  if (desc.shared && is_plain(info) && info.Width <= core::Pools::largest_shared) {
    needs.shared_usage = usage;
    return lease_for(*context(), needs, desc, [&](Lease lease) -> Result<Buffer> {
      PAVE_TRY(label(*context(), lease, needs, desc));
      return Buffer(lease, lease.block->buffer.address + lease.offset, usage, intent_of(desc));
    });
  }
  // Only the buffer can be mapped, so a guard must lie inside it.
  D3D12_RESOURCE_DESC1 guarded = info;
  if (core::is_for_host(intent_of(desc))) guarded.Width += context()->diagnostics.guard_bytes;
  return create_resource(*context(), guarded, {}, needs, desc,
                         [&](const Lease& lease, ID3D12Resource* resource) -> Result<Buffer> {
                           return Buffer(lease, resource->GetGPUVirtualAddress(), usage, intent_of(desc));
                         });
}

Result<Image> Allocator::create_image(const D3D12_RESOURCE_DESC& info, const MemoryDesc& desc,
                                      const ImageOptions& options) {
  return create_image(convert<D3D12_RESOURCE_DESC1>(info), desc, options);
}

Result<Image> Allocator::create_image(const D3D12_RESOURCE_DESC1& info, const MemoryDesc& desc,
                                      const ImageOptions& options) {
  PAVE_TRY(core::check_memory_desc(context(), desc));
  if (info.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER)
    return Error(ErrorCode::invalid_argument, "create_image needs the desc of a texture: use create_buffer");
  if (desc.shared) return Error(ErrorCode::invalid_argument, "only a buffer can be shared");
  const Device& device = device_of(*context());
  const Blueprint blueprint(device, info, options);
  const Needs needs{{}, blueprint.contents(), device.types.bits_for(blueprint.contents())};
  return create_resource(*context(), info, options, needs, desc,
                         [&](const Lease& lease, ID3D12Resource*) -> Result<Image> {
                           return Image(lease, blueprint.is_target() && !lease.is_dedicated());
                         });
}

Result<Memory> Allocator::allocate(const D3D12_RESOURCE_ALLOCATION_INFO& needs, const MemoryDesc& desc,
                                   Contents contents) {
  PAVE_TRY(core::check_memory_desc(context(), desc));
  PAVE_TRY(core::check_raw_desc(needs.SizeInBytes, needs.Alignment, desc));
  PAVE_TRY(check_contents(contents));
  if (needs.SizeInBytes == UINT64_MAX)
    return refusal(ErrorCode::invalid_argument, "this size is how GetResourceAllocationInfo rejects a desc");
  if (contents == Contents::targets && needs.Alignment > tile_size) contents = Contents::multisampled_targets;
  const HeapTypes& types = device_of(*context()).types;
  // What a pool holds was settled when it was made.
  const uint32_t type_bits =
      desc.pool && contents == Contents::anything ? UINT32_MAX : types.bits_for(contents);
  const Needs raw{{needs.SizeInBytes, needs.SizeInBytes, needs.Alignment}, contents, type_bits};
  return lease_for(*context(), raw, desc, [&](Lease lease) -> Result<Memory> {
    PAVE_TRY(label(*context(), lease, raw, desc));
    return Memory(lease);
  });
}

Result<TypeChoice> Allocator::memory_type_for(const MemoryDesc& desc, Contents contents) const {
  PAVE_TRY(core::check_memory_desc(context(), desc));
  PAVE_TRY(check_contents(contents));
  MemoryDesc own = desc;
  own.pool = nullptr;
  const uint32_t type_bits = device_of(*context()).types.bits_for(contents);
  const Result<core::Placement> placement = placement_of(*context(), own, contents, type_bits);
  PAVE_TRY(placement);
  return context()->heaps.types.choose(type_bits, *placement);
}

Result<Pool> Allocator::create_pool(const PoolDesc& desc) {
  const MemoryDesc memory{.intent = desc.intent,
                          .heap_properties = desc.heap_properties,
                          .heap_flags = desc.heap_flags,
                          .within_budget = desc.within_budget,
                          .priority = desc.priority};
  const Result<TypeChoice> choice = memory_type_for(memory, desc.contents);
  PAVE_TRY(choice);
  const core::Placement placement =
      placement_of(*context(), memory, desc.contents, 1u << choice->type).value();
  return core::create_pool(*context(), desc, choice->type, placement);
}

}  // namespace pave::d3d12
