#include "soak/hindrance.h"

#include <gtest/gtest.h>

#include "fake/d3d12/unmodelled_device.h"

namespace pave::test::soak {
namespace {

using api::Adapter3;

/// A COM object that lives as long as its C++ owner.
template <class Interface>
class StandIn : public Interface {
 public:
  ULONG STDMETHODCALLTYPE AddRef() override { return 2; }
  ULONG STDMETHODCALLTYPE Release() override { return 1; }

 protected:
  template <class Returned>
  Returned unmodelled(std::string_view method) {
    throw std::logic_error(std::string(method) + " is not passed on to the driver");
  }
};

/// Counts a heap's bytes until the heap, whose private data it is, releases it.
class Receipt final : public IUnknown {
 public:
  static constexpr GUID id = {0x70617665, 0x736f, 0x616b, {1, 2, 3, 4, 5, 6, 7, 8}};

  Receipt(Hindrance& hindrance, uint32_t heap, uint64_t size)
      : hindrance_(hindrance), heap_(heap), size_(size) {
    hindrance_.count(heap_, size_, 0);
  }

  void set_resident(bool is_resident) {
    hindrance_.count_evicted(heap_, is_resident ? 0 : size_, is_evicted_ ? size_ : 0);
    is_evicted_ = !is_resident;
  }

  HRESULT STDMETHODCALLTYPE QueryInterface(REFIID /*iid*/, void** /*out*/) override { return E_NOINTERFACE; }
  ULONG STDMETHODCALLTYPE AddRef() override { return ++references_; }
  ULONG STDMETHODCALLTYPE Release() override {
    if (--references_ > 0) return references_;
    set_resident(true);
    hindrance_.count(heap_, 0, size_);
    delete this;
    return 0;
  }

 private:
  Hindrance& hindrance_;
  uint32_t heap_;
  uint64_t size_;
  ULONG references_ = 0;
  bool is_evicted_ = false;
};

/// Only `ID3D12Device` is hindered. The later interfaces, through which the soak creates nothing, are the
/// driver's own.
class HinderedDevice final : public fake::UnmodelledDevice<StandIn<api::Device12>> {
 public:
  HinderedDevice(ID3D12Device* real, Hindrance& hindrance) : real_(real), hindrance_(hindrance) {
    EXPECT_EQ(real_->CheckFeatureSupport(D3D12_FEATURE_ARCHITECTURE, &architecture_, sizeof architecture_),
              S_OK);
  }

  HRESULT STDMETHODCALLTYPE QueryInterface(REFIID iid, void** out) override {
    if (iid != __uuidof(ID3D12Device)) return real_->QueryInterface(iid, out);
    *out = this;
    return S_OK;
  }

  HRESULT STDMETHODCALLTYPE CreateHeap(const D3D12_HEAP_DESC* desc, REFIID iid, void** out) override {
    return allocate(desc->Properties, desc->SizeInBytes, out,
                    [&] { return real_->CreateHeap(desc, iid, out); });
  }
  HRESULT STDMETHODCALLTYPE CreateCommittedResource(const D3D12_HEAP_PROPERTIES* heap, D3D12_HEAP_FLAGS flags,
                                                    const D3D12_RESOURCE_DESC* desc,
                                                    D3D12_RESOURCE_STATES state,
                                                    const D3D12_CLEAR_VALUE* clear, REFIID iid,
                                                    void** out) override {
    const uint64_t size = needs_of(0, 1, desc).SizeInBytes;
    return allocate(*heap, (size + 64_KiB - 1) / 64_KiB * 64_KiB, out, [&] {
      return real_->CreateCommittedResource(heap, flags, desc, state, clear, iid, out);
    });
  }
  HRESULT STDMETHODCALLTYPE CreatePlacedResource(ID3D12Heap* heap, UINT64 offset,
                                                 const D3D12_RESOURCE_DESC* desc, D3D12_RESOURCE_STATES state,
                                                 const D3D12_CLEAR_VALUE* clear, REFIID iid,
                                                 void** out) override {
    return hindrance_.fails() ? E_OUTOFMEMORY
                              : real_->CreatePlacedResource(heap, offset, desc, state, clear, iid, out);
  }
  HRESULT STDMETHODCALLTYPE CreateReservedResource(const D3D12_RESOURCE_DESC* desc,
                                                   D3D12_RESOURCE_STATES state,
                                                   const D3D12_CLEAR_VALUE* clear, REFIID iid,
                                                   void** out) override {
    return hindrance_.fails() ? E_OUTOFMEMORY : real_->CreateReservedResource(desc, state, clear, iid, out);
  }
  HRESULT STDMETHODCALLTYPE MakeResident(UINT count, ID3D12Pageable* const* objects) override {
    return hindrance_.fails() ? E_OUTOFMEMORY
                              : page(real_->MakeResident(count, objects), {objects, count}, true);
  }
  HRESULT STDMETHODCALLTYPE Evict(UINT count, ID3D12Pageable* const* objects) override {
    return hindrance_.fails() ? E_OUTOFMEMORY : page(real_->Evict(count, objects), {objects, count}, false);
  }

  HRESULT STDMETHODCALLTYPE CheckFeatureSupport(D3D12_FEATURE feature, void* data, UINT size) override {
    return real_->CheckFeatureSupport(feature, data, size);
  }
  HRESULT STDMETHODCALLTYPE GetDeviceRemovedReason() override { return real_->GetDeviceRemovedReason(); }
  HRESULT STDMETHODCALLTYPE CreateCommandQueue(const D3D12_COMMAND_QUEUE_DESC* desc, REFIID iid,
                                               void** out) override {
    return real_->CreateCommandQueue(desc, iid, out);
  }
  HRESULT STDMETHODCALLTYPE CreateFence(UINT64 value, D3D12_FENCE_FLAGS flags, REFIID iid,
                                        void** out) override {
    return real_->CreateFence(value, flags, iid, out);
  }
  PAVE_STRUCT_METHOD(D3D12_RESOURCE_ALLOCATION_INFO, GetResourceAllocationInfo, UINT nodes, UINT count,
                     const D3D12_RESOURCE_DESC* descs) {
    PAVE_RETURN_STRUCT(needs_of(nodes, count, descs));
  }

  PAVE_UNMODELLED(HRESULT, GetPrivateData, REFGUID, UINT*, void*)
  PAVE_UNMODELLED(HRESULT, SetPrivateData, REFGUID, UINT, const void*)
  PAVE_UNMODELLED(HRESULT, SetPrivateDataInterface, REFGUID, const IUnknown*)
  PAVE_UNMODELLED(HRESULT, SetName, LPCWSTR)
  PAVE_UNMODELLED(HRESULT, SetResidencyPriority, UINT, ID3D12Pageable* const*,
                  const D3D12_RESIDENCY_PRIORITY*)
  PAVE_UNMODELLED_STRUCT(D3D12_RESOURCE_ALLOCATION_INFO, GetResourceAllocationInfo2, UINT, UINT,
                         const D3D12_RESOURCE_DESC1*, D3D12_RESOURCE_ALLOCATION_INFO1*)
  PAVE_UNMODELLED(D3D12_RESOURCE_ALLOCATION_INFO*, get_resource_allocation_info3,
                  D3D12_RESOURCE_ALLOCATION_INFO*, UINT, UINT, const D3D12_RESOURCE_DESC1*, const UINT32*,
                  const DXGI_FORMAT* const*, D3D12_RESOURCE_ALLOCATION_INFO1*)
  PAVE_UNMODELLED(HRESULT, CreatePlacedResource1, ID3D12Heap*, UINT64, const D3D12_RESOURCE_DESC1*,
                  D3D12_RESOURCE_STATES, const D3D12_CLEAR_VALUE*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreatePlacedResource2, ID3D12Heap*, UINT64, const D3D12_RESOURCE_DESC1*,
                  D3D12_BARRIER_LAYOUT, const D3D12_CLEAR_VALUE*, UINT32, fake::CastableFormats, REFIID,
                  void**)
  PAVE_UNMODELLED(HRESULT, CreateCommittedResource2, const D3D12_HEAP_PROPERTIES*, D3D12_HEAP_FLAGS,
                  const D3D12_RESOURCE_DESC1*, D3D12_RESOURCE_STATES, const D3D12_CLEAR_VALUE*,
                  ID3D12ProtectedResourceSession*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateCommittedResource3, const D3D12_HEAP_PROPERTIES*, D3D12_HEAP_FLAGS,
                  const D3D12_RESOURCE_DESC1*, D3D12_BARRIER_LAYOUT, const D3D12_CLEAR_VALUE*,
                  ID3D12ProtectedResourceSession*, UINT32, fake::CastableFormats, REFIID, void**)

 private:
  D3D12_RESOURCE_ALLOCATION_INFO needs_of(UINT nodes, UINT count, const D3D12_RESOURCE_DESC* descs) {
    return api::returned<D3D12_RESOURCE_ALLOCATION_INFO>(
        [&](auto... out) { return real_->GetResourceAllocationInfo(out..., nodes, count, descs); });
  }

  static HRESULT page(HRESULT result, std::span<ID3D12Pageable* const> heaps, bool is_resident) {
    if (FAILED(result)) return result;
    for (ID3D12Pageable* heap : heaps) {
      Receipt* receipt = nullptr;
      UINT size = sizeof(void*);
      if (FAILED(heap->GetPrivateData(Receipt::id, &size, static_cast<void*>(&receipt)))) return E_FAIL;
      receipt->set_resident(is_resident);
      receipt->Release();
    }
    return result;
  }

  [[nodiscard]] uint32_t segment_of(const D3D12_HEAP_PROPERTIES& heap) const {
    const bool is_local = heap.Type == D3D12_HEAP_TYPE_DEFAULT || heap.Type == api::heap_type_gpu_upload ||
                          heap.MemoryPoolPreference == D3D12_MEMORY_POOL_L1;
    return is_local || architecture_.UMA ? 0 : 1;
  }

  template <class Create>
  HRESULT allocate(const D3D12_HEAP_PROPERTIES& heap, uint64_t size, void** out, const Create& create) {
    const uint32_t segment = segment_of(heap);
    if (hindrance_.heaps()[segment].refuses || hindrance_.fails()) return E_OUTOFMEMORY;
    if (const HRESULT created = create(); FAILED(created)) return created;
    return static_cast<ID3D12Object*>(*out)->SetPrivateDataInterface(Receipt::id,
                                                                     new Receipt(hindrance_, segment, size));
  }

  ID3D12Device* real_;
  Hindrance& hindrance_;
  D3D12_FEATURE_DATA_ARCHITECTURE architecture_ = {};
};

class HinderedAdapter final : public fake::UnmodelledAdapter<StandIn<Adapter3>> {
 public:
  explicit HinderedAdapter(Hindrance& hindrance) : hindrance_(hindrance) {}

  HRESULT STDMETHODCALLTYPE QueryInterface(REFIID iid, void** out) override {
    *out = iid == id ? this : nullptr;
    return *out ? S_OK : E_NOINTERFACE;
  }
  HRESULT STDMETHODCALLTYPE get_desc(Desc* desc) override {
    *desc = {.dedicated_video_memory = 2_GiB, .shared_system_memory = 2_GiB};
    return S_OK;
  }
  HRESULT STDMETHODCALLTYPE query_video_memory_info(UINT /*node*/, UINT group, MemoryInfo* info) override {
    const Hindrance::Heap heap = hindrance_.heaps()[group];
    *info = {.budget = heap.budget, .usage = heap.usage - heap.evicted};
    return hindrance_.fails() ? E_OUTOFMEMORY : S_OK;
  }

 private:
  Hindrance& hindrance_;
};

}  // namespace

std::shared_ptr<void> hinder(api::AllocatorDesc& desc, Hindrance& hindrance) {
  auto both = std::make_shared<std::pair<HinderedDevice, HinderedAdapter>>(
      std::piecewise_construct, std::tie(desc.device, hindrance), std::tie(hindrance));
  desc.device = &both->first;
  desc.adapter = &both->second;
  return both;
}

}  // namespace pave::test::soak
