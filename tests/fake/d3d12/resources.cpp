#include "fake/d3d12/resources.h"

#include "fake/d3d12/com.h"
#include "fake/d3d12/heaps.h"
#include "fake/d3d12/mapping.h"
#include "fake/d3d12/states.h"

namespace pave::fake::d3d12 {
namespace {

constexpr UINT structure_flag = D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE;
constexpr auto structure_state = D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE;

class ComResource final : public Child<ID3D12Resource, Resource, ID3D12Pageable> {
 public:
  HRESULT STDMETHODCALLTYPE Map(UINT index, const D3D12_RANGE* read, void** out) override {
    return map(*enter(__func__), *this, index, read, out);
  }

  void STDMETHODCALLTYPE Unmap(UINT index, const D3D12_RANGE* written) override {
    unmap(*enter(__func__), *this, index, written);
  }

  PAVE_STRUCT_METHOD(D3D12_RESOURCE_DESC, GetDesc) {
    const Call call = enter(__func__);
    PAVE_RETURN_STRUCT(shape.desc);
  }

  D3D12_GPU_VIRTUAL_ADDRESS STDMETHODCALLTYPE GetGPUVirtualAddress() override {
    enter(__func__)->require(shape.is_buffer(), "usage", "{} is a texture, and has no GPU address", *this);
    return address;
  }

  HRESULT STDMETHODCALLTYPE GetHeapProperties(D3D12_HEAP_PROPERTIES* properties,
                                              D3D12_HEAP_FLAGS* flags) override {
    const Call call = enter(__func__);
    // No breach, since this is the only way to learn that a resource is reserved.
    if (!heap) return E_INVALIDARG;
    if (properties) *properties = heap->info.desc.Properties;
    if (flags) *flags = heap->info.desc.Flags;
    return S_OK;
  }

  PAVE_UNMODELLED(HRESULT, WriteToSubresource, UINT, const D3D12_BOX*, const void*, UINT, UINT)
  PAVE_UNMODELLED(HRESULT, ReadFromSubresource, void*, UINT, UINT, UINT, const D3D12_BOX*)

 private:
  void destroy() override {
    Child::destroy();
    vacate({this, {0, info.size}}, gpu->host.advance(Gpu::host_lane));
    bindings = {};
    subresources.clear();
    if (shape.is_buffer()) {
      auto entry = gpu->live_buffers.lower_bound(address);
      while (entry->second != this) ++entry;
      gpu->live_buffers.erase(entry);
    } else {
      --gpu->live_textures;
    }
    if (heap) {
      --heap->placed;
      free_if_unheld(*gpu, *heap);
    } else {
      gpu->reserved_bytes -= info.size;
    }
  }
};

bool check_newer_features(Gpu& gpu, const Shape& shape, std::span<const DXGI_FORMAT> castable_formats) {
  const Profile& profile = gpu.profile;
  return gpu.require_feature(castable_formats.empty() || profile.castable_formats,
                             "relaxed format casting") &&
         gpu.require_feature(!shape.has(structure_flag) || profile.enhanced_barriers,
                             "the acceleration structure flag") &&
         gpu.require(!shape.is_tight() || profile.tight_alignment, "D4",
                     "tight alignment is used on a device without it") &&
         gpu.require(
             !shape.is_tight() ||
                 (shape.desc.Alignment == 0 && !shape.has(D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER) &&
                  shape.desc.Layout != D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE),
             "D4", "tight alignment excludes an explicit alignment, a 64 KiB layout and use across adapters");
}

/// Why the device rejects a desc, or nothing.
std::string_view flaw_of(const Shape& shape, std::span<const DXGI_FORMAT> castable_formats) {
  for (const DXGI_FORMAT castable : castable_formats) {
    const std::optional<Format> format = find_format(castable);
    if (!format || format->bytes != shape.format.bytes || format->block > shape.format.block)
      return "a castable format has blocks of another size";
  }
  return shape.flaw();
}

bool check_initial(Gpu& gpu, const Request& request) {
  const Shape& shape = request.shape;
  if (const auto* state = std::get_if<D3D12_RESOURCE_STATES>(&request.initial))
    return check_state(gpu, shape, *state, D3D12_COMMAND_LIST_TYPE_DIRECT);
  const auto layout = std::get<D3D12_BARRIER_LAYOUT>(request.initial);
  return gpu.require_feature(gpu.profile.enhanced_barriers, "an initial layout") &&
         (shape.is_buffer()
              ? gpu.require(layout == D3D12_BARRIER_LAYOUT_UNDEFINED, "layout",
                            "a buffer has no layout, but is given {}", static_cast<UINT>(layout))
              : check_layout(gpu, shape, layout, std::nullopt));
}

/// Empty after a breach.
std::optional<ResourceInfo> check_request(Gpu& gpu, const Request& request, ResourceInfo::Kind kind,
                                          REFIID id, void** out) {
  const Shape& shape = request.shape;
  const std::string_view flaw = flaw_of(shape, request.castable_formats);
  if (!check_result<ID3D12Resource>(gpu, id, out) ||
      !check_newer_features(gpu, shape, request.castable_formats) ||
      !gpu.require(flaw.empty(), "D1", "{} is given a desc that the device rejects: {}", request.method,
                   flaw))
    return std::nullopt;
  const auto [size, alignment] = shape.needs(gpu.profile, !request.castable_formats.empty());
  if (!gpu.require(size != UINT64_MAX, "D2", "this resource cannot have an alignment of {}",
                   shape.desc.Alignment) ||
      !gpu.require(!request.clear_value || shape.is_target(), "usage",
                   "only a render target or a depth-stencil has a clear value") ||
      !check_initial(gpu, request))
    return std::nullopt;
  return ResourceInfo{
      .kind = kind,
      .created_by = request.method,
      .desc = shape.desc,
      .initial = request.initial,
      .clear_value = request.clear_value ? std::optional(*request.clear_value) : std::nullopt,
      .castable_formats = {request.castable_formats.begin(), request.castable_formats.end()},
      .size = size,
      .alignment = alignment,
  };
}

std::optional<D3D12_RESOURCE_STATES> state_fixed_by(D3D12_HEAP_TYPE type) {
  if (type == D3D12_HEAP_TYPE_UPLOAD) return D3D12_RESOURCE_STATE_GENERIC_READ;
  if (type == D3D12_HEAP_TYPE_READBACK) return D3D12_RESOURCE_STATE_COPY_DEST;
  return std::nullopt;
}

bool check_heap_type(Gpu& gpu, const Request& request, D3D12_HEAP_TYPE type) {
  const auto fixed = state_fixed_by(type);
  const auto* state = std::get_if<D3D12_RESOURCE_STATES>(&request.initial);
  return !fixed || (gpu.require(request.shape.is_buffer() &&
                                    !request.shape.has(UINT{D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS} |
                                                       structure_flag),
                                "D6", "upload and readback heaps take only buffers that no shader writes") &&
                    gpu.require(!state || *state == *fixed, "D6",
                                "a buffer in a heap of type {} must start in state {}",
                                static_cast<int>(type), static_cast<UINT>(*fixed)));
}

bool check_place(Gpu& gpu, const Heap& heap, const Shape& shape, const ResourceInfo& info) {
  return gpu.require(can_hold(heap, shape), "D5", "the flags of {} deny this kind of resource", heap) &&
         gpu.require(!shape.is_multisampled() || heap.info.desc.Alignment == multisampled_alignment, "D3",
                     "{} must be aligned to 4 MiB to hold a multisampled texture", heap) &&
         gpu.require(info.offset % info.alignment == 0, "D1",
                     "a resource needs an offset aligned to {}, not {}", info.alignment, info.offset) &&
         gpu.require(fits(info.offset, info.size, heap.size), "D1",
                     "a resource needs {} bytes at {} of {}, which has {}", info.size, info.offset, heap,
                     heap.size);
}

/// `heap` is null for a reserved one.
IUnknown* add_resource(Gpu& gpu, const Shape& shape, const ResourceInfo& info, Heap* heap) {
  Resource& resource = gpu.create<ComResource>();
  resource.info = info;
  resource.shape = shape;
  resource.heap = heap;
  if (heap) {
    const Range all{0, info.size};
    ++heap->placed;
    claim(gpu, *heap, all.shifted(info.offset), {&resource, info.offset}, gpu.host);
    resource.bindings.assign(all, {heap, info.offset});
    resource.fixed_state = state_fixed_by(heap->info.desc.Properties.Type);
  } else {
    gpu.reserved_bytes += info.size;
  }
  if (shape.is_buffer()) {
    if (shape.has(structure_flag) || info.initial == State(structure_state))
      resource.fixed_state = structure_state;
    resource.address = heap ? heap->address + info.offset : gpu.take_addresses(info.size);
    gpu.live_buffers.emplace(resource.address, &resource);
  } else {
    ++gpu.live_textures;
  }
  return resource.handle;
}

}  // namespace

D3D12_RESOURCE_ALLOCATION_INFO query_needs(Gpu& gpu, const Shape& shape,
                                           std::span<const DXGI_FORMAT> castable_formats) {
  if (!check_newer_features(gpu, shape, castable_formats) || !flaw_of(shape, castable_formats).empty())
    return {UINT64_MAX, default_alignment};
  return shape.needs(gpu.profile, !castable_formats.empty());
}

HRESULT create_placed(Gpu& gpu, ID3D12Heap* handle, uint64_t offset, const Request& request, REFIID id,
                      void** out) {
  std::optional<ResourceInfo> info = check_request(gpu, request, ResourceInfo::placed, id, out);
  Heap* heap = gpu.find<Heap>(handle);
  if (!info || !heap) return refused;
  info->heap = handle;
  info->offset = offset;
  if (!check_heap_type(gpu, request, heap->info.desc.Properties.Type) ||
      !check_place(gpu, *heap, request.shape, *info))
    return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  *out = add_resource(gpu, request.shape, *info, heap);
  return S_OK;
}

HRESULT create_committed(Gpu& gpu, const D3D12_HEAP_PROPERTIES& properties, D3D12_HEAP_FLAGS flags,
                         const Request& request, REFIID id, void** out) {
  const std::optional<ResourceInfo> info = check_request(gpu, request, ResourceInfo::committed, id, out);
  if (!info || !check_heap_kind(gpu, properties, flags) || !check_heap_type(gpu, request, properties.Type) ||
      !gpu.require(!(UINT{flags} & category_flags), "D5",
                   "a committed resource leaves it to the device what its heap holds"))
    return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  Heap* heap = create_implicit_heap(gpu, {round_up(info->size, default_alignment), properties,
                                          std::max<uint64_t>(info->alignment, default_alignment), flags});
  if (!heap) return E_OUTOFMEMORY;
  *out = add_resource(gpu, request.shape, *info, heap);
  return S_OK;
}

HRESULT create_reserved(Gpu& gpu, const Request& request, REFIID id, void** out) {
  const Profile& profile = gpu.profile;
  const std::optional<ResourceInfo> info = check_request(gpu, request, ResourceInfo::reserved, id, out);
  if (!info ||
      !gpu.require(profile.tiled_tier != D3D12_TILED_RESOURCES_TIER_NOT_SUPPORTED, "S5",
                   "a reserved resource needs tiled tier 1") ||
      !gpu.require(request.shape.is_buffer(), "unmodelled", "reserved textures are not modelled") ||
      !gpu.require(!request.shape.is_tight(), "D4", "a reserved resource cannot have tight alignment") ||
      !gpu.require(info->size <= uint64_t{1} << profile.resource_address_bits, "S5",
                   "{} bytes do not fit a resource's {} address bits", info->size,
                   profile.resource_address_bits) ||
      !gpu.require(fits(gpu.reserved_bytes, info->size, uint64_t{1} << profile.process_address_bits), "S5",
                   "{} bytes on top of {} do not fit the process's {} address bits", info->size,
                   gpu.reserved_bytes, profile.process_address_bits))
    return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  *out = add_resource(gpu, request.shape, *info, nullptr);
  return S_OK;
}

}  // namespace pave::fake::d3d12
