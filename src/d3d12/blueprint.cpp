#include "d3d12/blueprint.h"

#include <bit>

#include "algorithms/host.h"
#include "d3d12/errors.h"
#include "d3d12/formats.h"

namespace pave::d3d12 {
namespace {

constexpr uint64_t failed = UINT64_MAX;
/// A texture is small if its largest mip takes no more of the small tiles than fit in one usual alignment.
constexpr uint64_t most_small_tiles = 16;
constexpr uint64_t most_small_multisampled_tiles = 64;

/// The tiles under one layer of its largest mip, if they are as near to squares or cubes as powers of two
/// allow.
uint64_t tile_count(const D3D12_RESOURCE_DESC1& desc, uint64_t tile_bytes) {
  const core::TexelBlock block = texel_block(desc.Format);
  const uint64_t blocks =
      block.bytes > 0 ? tile_bytes / std::bit_ceil(uint64_t{block.bytes} * desc.SampleDesc.Count) : 0;
  if (blocks == 0) return UINT64_MAX;
  const bool is_volume = desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D;
  const bool is_line = !is_volume && desc.Dimension != D3D12_RESOURCE_DIMENSION_TEXTURE2D;
  const uint64_t depth = is_volume ? uint64_t{1} << std::countr_zero(blocks) / 3 : 1;
  const uint64_t height = is_line ? 1 : uint64_t{1} << std::countr_zero(blocks / depth) / 2;
  const uint64_t planes = is_volume ? core::divide_up(desc.DepthOrArraySize, depth) : 1;
  return core::saturating_multiply(core::divide_up(desc.Width, blocks / depth / height * block.width),
                                   core::divide_up(desc.Height, height * block.height) * planes);
}

}  // namespace

Blueprint::Blueprint(const Device& device, const D3D12_RESOURCE_DESC1& desc, const ImageOptions& options)
    : device_(device), desc_(desc), options_(options) {
  // The flag belongs to enhanced barriers. The legacy state says the same, to every runtime.
  constexpr UINT flag = D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE;
  holds_acceleration_structures_ = is_buffer() && (flags_of(desc) & flag);
  if (holds_acceleration_structures_)
    set_flags(desc_, (flags_of(desc) & ~flag) | UINT{D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS});
}

Result<> Blueprint::check_support() const {
  const bool is_castable = !options_.castable_formats.empty();
  if (needs_desc1() && !device_.com.v8)
    return refusal(ErrorCode::unsupported, "a sampler feedback region needs ID3D12Device8");
  if (is_castable && !device_.features.castable_formats)
    return refusal(ErrorCode::unsupported,
                   "castable formats need relaxed format casting, which the device lacks");
  if (is_castable && !layout())
    return refusal(ErrorCode::invalid_argument,
                   "with castable formats, an image starts in a layout or the common state");
  return layout() ? device_.check_layouts() : Result<>();
}

Contents Blueprint::contents() const {
  if (is_buffer()) return Contents::buffers;
  if (desc_.SampleDesc.Count > 1) return Contents::multisampled_targets;
  const bool is_attached =
      flags_of(desc_) & (D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET | D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
  return is_attached ? Contents::targets : Contents::images;
}

// Size and alignment

Result<D3D12_RESOURCE_ALLOCATION_INFO> Blueprint::measure(bool packs) {
  const D3D12_RESOURCE_DESC1 plain = desc_;
  if (packs && plain.Alignment == 0 && !(flags_of(plain) & tight_alignment_flag)) {
    if (can_be_tight()) {
      set_flags(desc_, flags_of(plain) | tight_alignment_flag);
      if (const auto tight = ask(); tight.SizeInBytes != failed) return tight;
      desc_ = plain;
    }
    if (const uint64_t alignment = small_alignment()) {
      desc_.Alignment = alignment;
      if (const auto packed = ask(); packed.SizeInBytes != failed && packed.Alignment == alignment)
        return packed;
      desc_ = plain;
    }
  }
  D3D12_RESOURCE_ALLOCATION_INFO usual = ask();
  if (usual.SizeInBytes == failed && !is_measurable()) {
    // Its flags may be valid only for a format that it is cast to. The size is then just for the budget.
    desc_.Flags = D3D12_RESOURCE_FLAG_NONE;
    usual = ask();
    desc_ = plain;
  }
  if (usual.SizeInBytes != failed && usual.SizeInBytes > 0 && core::is_power_of_two(usual.Alignment))
    return usual;
  return describe(refusal(ErrorCode::invalid_argument, "GetResourceAllocationInfo rejected the desc"));
}

D3D12_RESOURCE_ALLOCATION_INFO Blueprint::ask() const {
  const Device::Interfaces& com = device_.com;
  if (!options_.castable_formats.empty() && com.v12) {
    const auto count = static_cast<UINT32>(options_.castable_formats.size());
    const DXGI_FORMAT* const formats = options_.castable_formats.data();
    D3D12_RESOURCE_ALLOCATION_INFO info{};
    com.v12->get_resource_allocation_info3(&info, 0, 1, &desc_, &count, &formats, nullptr);
    return info;
  }
  const auto desc = convert<D3D12_RESOURCE_DESC>(desc_);
  return returned<D3D12_RESOURCE_ALLOCATION_INFO>([&](auto... out) {
    return needs_desc1() ? com.v8->GetResourceAllocationInfo2(out..., 0, 1, &desc_, nullptr)
                         : com.base->GetResourceAllocationInfo(out..., 0, 1, &desc);
  });
}

bool Blueprint::can_be_tight() const {
  return device_.features.tight_alignment && (is_buffer() || desc_.Layout == D3D12_TEXTURE_LAYOUT_UNKNOWN) &&
         !(flags_of(desc_) & D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER);
}

// The device has the last word, but the debug layer reports each request that it turns down.
uint64_t Blueprint::small_alignment() const {
  if (is_buffer() || desc_.Layout != D3D12_TEXTURE_LAYOUT_UNKNOWN) return 0;
  if (contents() == Contents::images) {
    constexpr uint64_t alignment = D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT;
    return tile_count(desc_, alignment) <= most_small_tiles ? alignment : 0;
  }
  constexpr uint64_t alignment = D3D12_SMALL_MSAA_RESOURCE_PLACEMENT_ALIGNMENT;
  const bool may =
      contents() == Contents::multisampled_targets && device_.features.small_multisampled_alignment;
  return may && tile_count(desc_, alignment) <= most_small_multisampled_tiles ? alignment : 0;
}

// Creation

bool Blueprint::needs_desc1() const {
  const auto [width, height, depth] = desc_.SamplerFeedbackMipRegion;
  return (width | height | depth) != 0;
}

std::optional<D3D12_BARRIER_LAYOUT> Blueprint::layout() const {
  if (const auto* layout = std::get_if<D3D12_BARRIER_LAYOUT>(&options_.initial)) return *layout;
  // Castable formats go only through the calls that take a layout.
  if (!options_.castable_formats.empty() && options_.initial == ImageState(D3D12_RESOURCE_STATE_COMMON))
    return D3D12_BARRIER_LAYOUT_COMMON;
  return std::nullopt;
}

D3D12_RESOURCE_STATES Blueprint::state(D3D12_HEAP_TYPE heap) const {
  if (heap == D3D12_HEAP_TYPE_UPLOAD) return D3D12_RESOURCE_STATE_GENERIC_READ;
  if (heap == D3D12_HEAP_TYPE_READBACK) return D3D12_RESOURCE_STATE_COPY_DEST;
  if (holds_acceleration_structures_) return D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE;
  const auto* state = std::get_if<D3D12_RESOURCE_STATES>(&options_.initial);
  return state ? *state : D3D12_RESOURCE_STATE_COMMON;
}

Result<Reference<ID3D12Resource>> Blueprint::place(ID3D12Heap* heap, D3D12_HEAP_TYPE type,
                                                   uint64_t offset) const {
  const Device::Interfaces& com = device_.com;
  const auto& [initial, clear, castable] = options_;
  const GUID id = __uuidof(ID3D12Resource);
  void* resource = nullptr;
  HRESULT result = S_OK;
  if (const auto start = layout()) {
    // Older headers lack the const.
    result = com.v10->CreatePlacedResource2(heap, offset, &desc_, *start, clear,
                                            static_cast<UINT32>(castable.size()),
                                            const_cast<DXGI_FORMAT*>(castable.data()), id, &resource);
  } else if (needs_desc1()) {
    result = com.v8->CreatePlacedResource1(heap, offset, &desc_, state(type), clear, id, &resource);
  } else {
    const auto desc = convert<D3D12_RESOURCE_DESC>(desc_);
    result = com.base->CreatePlacedResource(heap, offset, &desc, state(type), clear, id, &resource);
  }
  return finish("CreatePlacedResource", result, resource, ErrorCode::out_of_host_memory);
}

Result<Reference<ID3D12Resource>> Blueprint::commit(const D3D12_HEAP_PROPERTIES& heap,
                                                    D3D12_HEAP_FLAGS flags) const {
  const Device::Interfaces& com = device_.com;
  const auto& [initial, clear, castable] = options_;
  const GUID id = __uuidof(ID3D12Resource);
  void* resource = nullptr;
  HRESULT result = S_OK;
  if (const auto start = layout()) {
    result = com.v10->CreateCommittedResource3(&heap, flags, &desc_, *start, clear, nullptr,
                                               static_cast<UINT32>(castable.size()),
                                               const_cast<DXGI_FORMAT*>(castable.data()), id, &resource);
  } else if (needs_desc1()) {
    result = com.v8->CreateCommittedResource2(&heap, flags, &desc_, state(heap.Type), clear, nullptr, id,
                                              &resource);
  } else {
    const auto desc = convert<D3D12_RESOURCE_DESC>(desc_);
    result = com.base->CreateCommittedResource(&heap, flags, &desc, state(heap.Type), clear, id, &resource);
  }
  return finish("CreateCommittedResource", result, resource, ErrorCode::out_of_device_memory);
}

Result<Reference<ID3D12Resource>> Blueprint::reserve() const {
  const auto desc = convert<D3D12_RESOURCE_DESC>(desc_);
  void* resource = nullptr;
  const HRESULT result = device_.com.base->CreateReservedResource(
      &desc, state(D3D12_HEAP_TYPE_DEFAULT), nullptr, __uuidof(ID3D12Resource), &resource);
  // It takes only address space.
  return finish("CreateReservedResource", result, resource, ErrorCode::limit_exceeded);
}

Result<Reference<ID3D12Resource>> Blueprint::finish(const char* function, HRESULT result, void* resource,
                                                    ErrorCode shortage) const {
  if (SUCCEEDED(result)) return Reference<ID3D12Resource>(static_cast<ID3D12Resource*>(resource));
  const Error error = driver_error(function, result, shortage);
  return result == E_OUTOFMEMORY && shortage == ErrorCode::out_of_device_memory ? error : describe(error);
}

Error Blueprint::describe(Error error) const {
  if (is_buffer())
    return error.append("it is a buffer of {size} with the flags {x}", desc_.Width, flags_of(desc_));
  return error.append("it is {} x {} x {} with {} mip(s), {} sample(s), the format {} and the flags {x}",
                      desc_.Width, desc_.Height, desc_.DepthOrArraySize, desc_.MipLevels,
                      desc_.SampleDesc.Count, static_cast<UINT>(desc_.Format), flags_of(desc_));
}

}  // namespace pave::d3d12
