// The `ID3D12Device`: what it supports, and the way from each method to the code that models it.

#include <cstring>

#include "fake/d3d12/heaps.h"
#include "fake/d3d12/queues.h"
#include "fake/d3d12/resources.h"
#include "fake/d3d12/roots.h"
#include "fake/d3d12/unmodelled_device.h"

namespace pave::fake::d3d12 {
namespace {

HRESULT check_feature(Gpu& gpu, D3D12_FEATURE feature, void* data, UINT size) {
  const Profile& profile = gpu.profile;
  // A runtime that is older than a feature refuses the question.
  const auto answer = [&](const auto& value, bool is_known = true) {
    if (!gpu.require(size == sizeof value, "usage", "feature {} has {} bytes of data, not {}",
                     static_cast<int>(feature), sizeof value, size) ||
        !is_known)
      return E_INVALIDARG;
    std::memcpy(data, &value, sizeof value);
    return S_OK;
  };
  if (feature == pave::d3d12::feature_options16)
    return answer(pave::d3d12::Options16{.gpu_upload_heaps = profile.gpu_upload_heaps},
                  profile.gpu_upload_heaps || profile.device_version >= 10);
  if (feature == pave::d3d12::feature_tight_alignment)
    return answer(UINT{profile.tight_alignment}, profile.tight_alignment || profile.device_version >= 12);
  switch (feature) {
    case D3D12_FEATURE_D3D12_OPTIONS:
      return answer(D3D12_FEATURE_DATA_D3D12_OPTIONS{
          .TiledResourcesTier = profile.tiled_tier,
          .MaxGPUVirtualAddressBitsPerResource = profile.resource_address_bits,
          .ResourceHeapTier = profile.heap_tier});
    case D3D12_FEATURE_D3D12_OPTIONS4:
      return answer(D3D12_FEATURE_DATA_D3D12_OPTIONS4{profile.small_multisampled_alignment},
                    profile.small_multisampled_alignment || profile.device_version >= 4);
    case D3D12_FEATURE_D3D12_OPTIONS7:
      return answer(D3D12_FEATURE_DATA_D3D12_OPTIONS7{}, profile.unzeroed_heaps);
    case D3D12_FEATURE_D3D12_OPTIONS12:
      return answer(
          D3D12_FEATURE_DATA_D3D12_OPTIONS12{.EnhancedBarriersSupported = profile.enhanced_barriers,
                                             .RelaxedFormatCastingSupported = profile.castable_formats},
          profile.device_version >= 10);
    case D3D12_FEATURE_ARCHITECTURE:
      return answer(D3D12_FEATURE_DATA_ARCHITECTURE{.UMA = profile.uma,
                                                    .CacheCoherentUMA = profile.cache_coherent_uma});
    case D3D12_FEATURE_GPU_VIRTUAL_ADDRESS_SUPPORT:
      return answer(D3D12_FEATURE_DATA_GPU_VIRTUAL_ADDRESS_SUPPORT{profile.resource_address_bits,
                                                                   profile.process_address_bits});
    default:
      gpu.report("unmodelled", "feature {} is not modelled", {static_cast<int>(feature)});
      return E_INVALIDARG;
  }
}

D3D12_RESOURCE_ALLOCATION_INFO query(Gpu& gpu, UINT nodes, UINT count, const auto* descs,
                                     D3D12_RESOURCE_ALLOCATION_INFO1* each,
                                     std::span<const DXGI_FORMAT> castable_formats = {}) {
  if (!gpu.require(nodes <= 1, "usage", "the device has one node") ||
      !gpu.require(count == 1, "unmodelled", "only queries about one resource are modelled"))
    return {UINT64_MAX, default_alignment};
  const D3D12_RESOURCE_ALLOCATION_INFO needs = query_needs(gpu, Shape(*descs), castable_formats);
  if (each) *each = {0, needs.Alignment, needs.SizeInBytes};
  return needs;
}

struct DeviceBody : Object, Identity {
  static constexpr std::string_view noun = "device";
};

class ComDevice final : public UnmodelledDevice<Named<pave::d3d12::Device12, DeviceBody>> {
 public:
  HRESULT STDMETHODCALLTYPE CheckFeatureSupport(D3D12_FEATURE feature, void* data, UINT size) override {
    return check_feature(*enter(__func__), feature, data, size);
  }

  HRESULT STDMETHODCALLTYPE GetDeviceRemovedReason() override {
    return enter(__func__)->lost ? DXGI_ERROR_DEVICE_REMOVED : S_OK;
  }

  HRESULT STDMETHODCALLTYPE CreateCommandQueue(const D3D12_COMMAND_QUEUE_DESC* desc, REFIID iid,
                                               void** out) override {
    const Call call = enter(__func__);
    if (!check_result<ID3D12CommandQueue>(*call, iid, out) ||
        !call->require(desc->Type != D3D12_COMMAND_LIST_TYPE_BUNDLE &&
                           desc->Type <= D3D12_COMMAND_LIST_TYPE_COPY && desc->NodeMask <= 1,
                       "usage", "the device has direct, compute and copy queues, on one node"))
      return refused;
    if (const HRESULT fault = call->fault()) return fault;
    *out = create_queue(*call, desc->Type).handle;
    return S_OK;
  }

  HRESULT STDMETHODCALLTYPE CreateFence(UINT64 value, D3D12_FENCE_FLAGS flags, REFIID iid,
                                        void** out) override {
    const Call call = enter(__func__);
    if (!check_result<ID3D12Fence>(*call, iid, out) ||
        !call->require(flags == D3D12_FENCE_FLAG_NONE, "unmodelled", "fence flags are not modelled"))
      return refused;
    if (const HRESULT fault = call->fault()) return fault;
    *out = create_fence(*call, value).handle;
    return S_OK;
  }

  HRESULT STDMETHODCALLTYPE CreateHeap(const D3D12_HEAP_DESC* desc, REFIID iid, void** out) override {
    const Call call = enter(__func__);
    return check_result<ID3D12Heap>(*call, iid, out) ? create_heap(*call, *desc, out) : refused;
  }

  HRESULT STDMETHODCALLTYPE MakeResident(UINT count, ID3D12Pageable* const* objects) override {
    return make_resident(*enter(__func__), {objects, count});
  }

  HRESULT STDMETHODCALLTYPE Evict(UINT count, ID3D12Pageable* const* objects) override {
    return evict(*enter(__func__), {objects, count});
  }

  HRESULT STDMETHODCALLTYPE SetResidencyPriority(UINT count, ID3D12Pageable* const* objects,
                                                 const D3D12_RESIDENCY_PRIORITY* priorities) override {
    return set_priorities(*enter_since(1, __func__), {objects, count}, priorities);
  }

  PAVE_STRUCT_METHOD(D3D12_RESOURCE_ALLOCATION_INFO, GetResourceAllocationInfo, UINT nodes, UINT count,
                     const D3D12_RESOURCE_DESC* descs) {
    PAVE_RETURN_STRUCT(query(*enter(__func__), nodes, count, descs, nullptr));
  }

  PAVE_STRUCT_METHOD(D3D12_RESOURCE_ALLOCATION_INFO, GetResourceAllocationInfo2, UINT nodes, UINT count,
                     const D3D12_RESOURCE_DESC1* descs, D3D12_RESOURCE_ALLOCATION_INFO1* each) {
    PAVE_RETURN_STRUCT(query(*enter_since(8, __func__), nodes, count, descs, each));
  }

  D3D12_RESOURCE_ALLOCATION_INFO* STDMETHODCALLTYPE get_resource_allocation_info3(
      D3D12_RESOURCE_ALLOCATION_INFO* result, UINT nodes, UINT count, const D3D12_RESOURCE_DESC1* descs,
      const UINT32* castable_counts, const DXGI_FORMAT* const* castable_formats,
      D3D12_RESOURCE_ALLOCATION_INFO1* each) override {
    std::span<const DXGI_FORMAT> formats;
    if (castable_counts && *castable_counts > 0) formats = {*castable_formats, *castable_counts};
    *result = query(*enter_since(12, "GetResourceAllocationInfo3"), nodes, count, descs, each, formats);
    return result;
  }

  HRESULT STDMETHODCALLTYPE CreatePlacedResource(ID3D12Heap* heap, UINT64 offset,
                                                 const D3D12_RESOURCE_DESC* desc, D3D12_RESOURCE_STATES state,
                                                 const D3D12_CLEAR_VALUE* clear, REFIID iid,
                                                 void** out) override {
    return create_placed(*enter(__func__), heap, offset, {__func__, Shape(*desc), state, clear}, iid, out);
  }

  HRESULT STDMETHODCALLTYPE CreatePlacedResource1(ID3D12Heap* heap, UINT64 offset,
                                                  const D3D12_RESOURCE_DESC1* desc,
                                                  D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE* clear,
                                                  REFIID iid, void** out) override {
    return create_placed(*enter_since(8, __func__), heap, offset, {__func__, Shape(*desc), state, clear}, iid,
                         out);
  }

  HRESULT STDMETHODCALLTYPE CreatePlacedResource2(ID3D12Heap* heap, UINT64 offset,
                                                  const D3D12_RESOURCE_DESC1* desc,
                                                  D3D12_BARRIER_LAYOUT layout, const D3D12_CLEAR_VALUE* clear,
                                                  UINT32 count, CastableFormats formats, REFIID iid,
                                                  void** out) override {
    return create_placed(*enter_since(10, __func__), heap, offset,
                         {__func__, Shape(*desc), layout, clear, {formats, count}}, iid, out);
  }

  HRESULT STDMETHODCALLTYPE CreateCommittedResource(const D3D12_HEAP_PROPERTIES* heap, D3D12_HEAP_FLAGS flags,
                                                    const D3D12_RESOURCE_DESC* desc,
                                                    D3D12_RESOURCE_STATES state,
                                                    const D3D12_CLEAR_VALUE* clear, REFIID iid,
                                                    void** out) override {
    return create_committed(*enter(__func__), *heap, flags, {__func__, Shape(*desc), state, clear}, iid, out);
  }

  HRESULT STDMETHODCALLTYPE CreateCommittedResource2(const D3D12_HEAP_PROPERTIES* heap,
                                                     D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC1* desc,
                                                     D3D12_RESOURCE_STATES state,
                                                     const D3D12_CLEAR_VALUE* clear,
                                                     ID3D12ProtectedResourceSession*, REFIID iid,
                                                     void** out) override {
    return create_committed(*enter_since(8, __func__), *heap, flags, {__func__, Shape(*desc), state, clear},
                            iid, out);
  }

  HRESULT STDMETHODCALLTYPE CreateCommittedResource3(
      const D3D12_HEAP_PROPERTIES* heap, D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC1* desc,
      D3D12_BARRIER_LAYOUT layout, const D3D12_CLEAR_VALUE* clear, ID3D12ProtectedResourceSession*,
      UINT32 count, CastableFormats formats, REFIID iid, void** out) override {
    return create_committed(*enter_since(10, __func__), *heap, flags,
                            {__func__, Shape(*desc), layout, clear, {formats, count}}, iid, out);
  }

  HRESULT STDMETHODCALLTYPE CreateReservedResource(const D3D12_RESOURCE_DESC* desc,
                                                   D3D12_RESOURCE_STATES state,
                                                   const D3D12_CLEAR_VALUE* clear, REFIID iid,
                                                   void** out) override {
    return create_reserved(*enter(__func__), {__func__, Shape(*desc), state, clear}, iid, out);
  }

 private:
  [[nodiscard]] bool implements(REFIID iid) const override {
    const uint32_t version = gpu->profile.device_version;
    return is_one_of<ID3D12Object, ID3D12Device>(iid) || (version >= 1 && is_one_of<ID3D12Device1>(iid)) ||
           (version >= 8 && is_one_of<ID3D12Device8>(iid)) ||
           (version >= 10 && is_one_of<ID3D12Device10>(iid)) || (version >= 12 && iid == Device12::id);
  }

  /// For a method that came with this version of the interface.
  [[nodiscard]] Call enter_since(uint32_t version, std::string_view method) {
    Call call = enter(method);
    call->require_feature(call->profile.device_version >= version, method);
    return call;
  }
};

}  // namespace

Identity& create_device(Gpu& gpu) { return gpu.create<ComDevice>(); }

}  // namespace pave::fake::d3d12
