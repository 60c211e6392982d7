// The device itself, its heaps, and the creation and release of resources.

#include <gtest/gtest-spi.h>
#include <pave/d3d12/resources.h>

#include "fake/d3d12/tests/rig.h"

namespace pave::fake::d3d12 {
namespace {

using pave::d3d12::Adapter3;

class D3d12Objects : public D3d12Rig {
 protected:
  D3D12_RESOURCE_ALLOCATION_INFO needs(D3D12_RESOURCE_DESC desc, uint64_t alignment = 0) {
    desc.Alignment = alignment;
    return returned<D3D12_RESOURCE_ALLOCATION_INFO>(
        [&](auto... out) { return device->GetResourceAllocationInfo(out..., 0, 1, &desc); });
  }

  bool has(REFIID id) {
    void* found = nullptr;
    if (device->QueryInterface(id, &found) != S_OK) return false;
    static_cast<IUnknown*>(found)->Release();
    return true;
  }

  template <class Data>
  std::optional<Data> feature(D3D12_FEATURE which) {
    Data data{};
    return device->CheckFeatureSupport(which, &data, sizeof data) == S_OK ? std::optional(data)
                                                                          : std::nullopt;
  }

  /// The rules that this call has broken, if it made nothing.
  std::string refusal(const IUnknown* made) {
    return made || result != E_INVALIDARG ? "no refusal" : broken();
  }
};

D3D12_RESOURCE_DESC tight(D3D12_RESOURCE_DESC desc) {
  const UINT flag = pave::d3d12::tight_alignment_flag;
  std::memcpy(&desc.Flags, &flag, sizeof flag);
  return desc;
}

D3D12_RESOURCE_DESC multisampled(UINT side) {
  D3D12_RESOURCE_DESC desc = texture_desc(side, render_target);
  desc.SampleDesc.Count = 4;
  return desc;
}

TEST_F(D3d12Objects, AProfileDecidesInterfacesAndFeatures) {
  using Basics = D3D12_FEATURE_DATA_D3D12_OPTIONS;
  EXPECT_TRUE(has(pave::d3d12::Device12::id));
  EXPECT_TRUE(feature<D3D12_FEATURE_DATA_D3D12_OPTIONS7>(D3D12_FEATURE_D3D12_OPTIONS7));
  EXPECT_EQ(feature<UINT>(pave::d3d12::feature_tight_alignment), 1U);

  restart(uma());
  EXPECT_TRUE(has(__uuidof(ID3D12Device8)));
  EXPECT_FALSE(has(__uuidof(ID3D12Device10)));
  EXPECT_FALSE(commit(texture_desc(), D3D12_BARRIER_LAYOUT_COMMON));
  EXPECT_EQ(broken(), "feature");

  restart(old_discrete());
  EXPECT_FALSE(has(__uuidof(ID3D12Device1)));
  EXPECT_FALSE(feature<D3D12_FEATURE_DATA_D3D12_OPTIONS7>(D3D12_FEATURE_D3D12_OPTIONS7));
  EXPECT_EQ(feature<Basics>(D3D12_FEATURE_D3D12_OPTIONS).value_or(Basics{}).ResourceHeapTier,
            D3D12_RESOURCE_HEAP_TIER_1);
  EXPECT_FALSE(feature<UINT>(D3D12_FEATURE_D3D12_OPTIONS));
  EXPECT_EQ(broken(), "usage");
}

TEST_F(D3d12Objects, OtherMethodsAreBreaches) {
  EXPECT_EQ(device->SetStablePowerState(TRUE), E_NOTIMPL);
  EXPECT_EQ(broken(), "unmodelled");
  cmd->Dispatch(1, 1, 1);
  EXPECT_EQ(broken(), "unmodelled");
  EXPECT_EQ(gpu->calls("Dispatch"), 1U);
}

TEST(D3d12Leaks, FailTheTest) { EXPECT_NONFATAL_FAILURE(Device(discrete()).device()->AddRef(), "[leak]"); }

TEST_F(D3d12Objects, ReferencesAreCounted) {
  ID3D12Resource* resource = buffer();
  resource->AddRef();
  EXPECT_EQ(resource->Release(), 1U);
  EXPECT_EQ(resource->Release(), 0U);
  EXPECT_FALSE(gpu->is_alive(resource));
  EXPECT_EQ(gpu->allocated_bytes(), 0U);
  EXPECT_EQ(broken(), "");

  resource->GetGPUVirtualAddress();
  EXPECT_EQ(broken(), "lifetime");
  resource->Release();
  EXPECT_EQ(broken(), "lifetime");
  device->Release();
  EXPECT_EQ(broken(), "lifetime");
  EXPECT_EQ(refusal(place(nullptr, 0, buffer_desc(1))), "handle");
}

TEST_F(D3d12Objects, APlacedResourceKeepsItsHeap) {
  ID3D12Heap* memory = heap(mib);
  ID3D12Resource* resource = place(memory, tile, buffer_desc(100));
  memory->Release();
  EXPECT_EQ(gpu->allocated_bytes(0), mib);
  resource->Release();
  EXPECT_EQ(gpu->live_memory_count(), 0U);
}

TEST_F(D3d12Objects, ATestCanSeeWhatWasCreated) {
  ID3D12Heap* memory = heap(mib, upload_heap, only_buffers);
  ID3D12Resource* resource = place(memory, tile, buffer_desc(100), D3D12_RESOURCE_STATE_GENERIC_READ);
  resource->SetPrivateData(pave::d3d12::debug_name_id, 5, "rock");
  const ResourceInfo info = gpu->resource_info(resource).value_or(ResourceInfo{});
  EXPECT_EQ(std::tuple(info.heap, info.offset, info.size, info.name), std::tuple(memory, tile, tile, "rock"));
  EXPECT_EQ(info.created_by, "CreatePlacedResource");
  EXPECT_EQ(pave::d3d12::desc_of(resource).Width, 100U);
  ASSERT_EQ(gpu->memories().size(), 1U);
  EXPECT_EQ(gpu->memories()[0].desc.Flags, only_buffers);
  EXPECT_EQ(gpu->memories()[0].heap, 1U);
}

TEST_F(D3d12Objects, HeapsKeepTheirRules) {
  constexpr auto custom = D3D12_HEAP_TYPE_CUSTOM;
  constexpr auto combined = D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE;
  EXPECT_EQ(refusal(heap(0)), "usage");
  EXPECT_EQ(refusal(heap(mib, default_heap, {}, 4096)), "D3");
  EXPECT_EQ(refusal(heap(mib, {custom})), "D7");
  EXPECT_EQ(refusal(heap(mib, {D3D12_HEAP_TYPE_UPLOAD, combined, D3D12_MEMORY_POOL_L0})), "D7");
  EXPECT_EQ(refusal(heap(mib, {custom, D3D12_CPU_PAGE_PROPERTY_WRITE_BACK, D3D12_MEMORY_POOL_L1})), "D7");
  EXPECT_EQ(refusal(heap(mib, {pave::d3d12::heap_type_gpu_upload}, D3D12_HEAP_FLAG_SHARED)), "D8");
  EXPECT_TRUE(heap(mib, {pave::d3d12::heap_type_gpu_upload}));
  EXPECT_EQ(gpu->allocated_bytes(0), mib);

  restart(uma());
  EXPECT_EQ(refusal(heap(mib, {custom, D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE, D3D12_MEMORY_POOL_L1})), "D7");
  EXPECT_TRUE(heap(mib, readback_heap));
  EXPECT_EQ(gpu->allocated_bytes(0), mib);

  restart(old_discrete());
  EXPECT_EQ(refusal(heap(mib)), "D5");
  EXPECT_EQ(refusal(heap(mib, {pave::d3d12::heap_type_gpu_upload}, only_buffers)), "D8");
  EXPECT_EQ(refusal(heap(mib, {custom, combined, D3D12_MEMORY_POOL_L1}, only_buffers)), "D8");
  EXPECT_EQ(refusal(commit(buffer_desc(1), common, default_heap, D3D12_HEAP_FLAG_CREATE_NOT_ZEROED)), "D9");
}

TEST_F(D3d12Objects, TheDeviceDecidesAlignment) {
  EXPECT_EQ(needs(buffer_desc(100)).SizeInBytes, tile);
  EXPECT_EQ(needs(tight(buffer_desc(100))).SizeInBytes, 104U);
  EXPECT_EQ(needs(texture_desc(128)).Alignment, tile);
  EXPECT_EQ(needs(texture_desc(128), 4096).Alignment, 4096U);
  EXPECT_EQ(needs(tight(texture_desc(128))).Alignment, 4096U);
  EXPECT_EQ(needs(texture_desc(129), 4096).Alignment, tile);
  EXPECT_EQ(needs(texture_desc(16, render_target), 4096).Alignment, tile);
  EXPECT_EQ(needs(multisampled(512)).Alignment, 4 * mib);
  EXPECT_EQ(needs(multisampled(512), tile).Alignment, tile);
  EXPECT_EQ(needs(multisampled(513), tile).Alignment, 4 * mib);
  restart(old_discrete());
  EXPECT_EQ(needs(multisampled(512), tile).Alignment, 4 * mib);
}

TEST_F(D3d12Objects, ARejectedDescMayBeAskedAboutButNotCreated) {
  D3D12_RESOURCE_DESC no_target = multisampled(64);
  no_target.Flags = {};
  for (const D3D12_RESOURCE_DESC& desc :
       {buffer_desc(0), buffer_desc(1, render_target), texture_desc(20000), no_target,
        texture_desc(64, {}, DXGI_FORMAT_UNKNOWN), texture_desc(64, {}, rgba, 8),
        texture_desc(6, {}, DXGI_FORMAT_BC1_UNORM), texture_desc(64, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL),
        texture_desc(64, render_target, DXGI_FORMAT_BC1_UNORM)}) {
    EXPECT_EQ(needs(desc).SizeInBytes, UINT64_MAX);
    EXPECT_EQ(broken(), "");
    EXPECT_EQ(refusal(commit(desc)), "D1");
  }
}

TEST_F(D3d12Objects, TightAlignmentGoesAlone) {
  D3D12_RESOURCE_DESC swizzled = texture_desc();
  swizzled.Layout = D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE;
  EXPECT_EQ(needs(tight(texture_desc()), 4096).SizeInBytes, UINT64_MAX);
  EXPECT_EQ(broken(), "D4");
  EXPECT_EQ(refusal(commit(tight(swizzled))), "D4");
  EXPECT_EQ(refusal(reserve(tight(buffer_desc(tile)))), "D4");
  restart(coherent_uma());
  EXPECT_EQ(refusal(commit(tight(buffer_desc(1)))), "D4");
}

TEST_F(D3d12Objects, PlacementKeepsItsRules) {
  ID3D12Heap* memory = heap(8 * mib);
  D3D12_RESOURCE_DESC large = texture_desc(256);
  large.Alignment = 4096;
  EXPECT_EQ(refusal(place(memory, 256, buffer_desc(1))), "D1");
  EXPECT_EQ(refusal(place(memory, tile, buffer_desc(8 * mib))), "D1");
  EXPECT_EQ(refusal(place(memory, 0, large)), "D2");
  EXPECT_EQ(refusal(place(memory, 0, multisampled(64))), "D3");
  EXPECT_TRUE(place(heap(4 * mib, default_heap, {}, 4 * mib), 0, multisampled(64)));
  EXPECT_EQ(refusal(place(heap(mib, default_heap, only_buffers), 0, texture_desc())), "D5");
  EXPECT_EQ(refusal(commit(buffer_desc(1), common, default_heap, only_buffers)), "D5");

  place(memory, 0, buffer_desc(2 * tile));
  place(memory, tile, buffer_desc(1));
  EXPECT_EQ(broken(), "A2");
}

TEST_F(D3d12Objects, AliasesShareBytesWhereTheyAreAllowed) {
  restart(discrete(), {.allow_aliasing = true});
  ID3D12Heap* memory = heap(mib);
  gpu->cmd_write(cmd, {place(memory, 0, buffer_desc(2 * tile)), tile}, 16, 7);
  submit(direct);
  gpu->cmd_expect(cmd, {place(memory, tile, buffer_desc(16)), 0}, 16, 7);
  EXPECT_EQ(run(), "");
}

TEST_F(D3d12Objects, InitialStatesSuitTheHeapAndTheResource) {
  constexpr auto generic_read = D3D12_RESOURCE_STATE_GENERIC_READ;
  EXPECT_EQ(refusal(commit(texture_desc(), generic_read, upload_heap)), "D6");
  EXPECT_EQ(
      refusal(commit(buffer_desc(1, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS), generic_read, upload_heap)),
      "D6");
  EXPECT_EQ(refusal(commit(buffer_desc(1), common, upload_heap)), "D6");
  EXPECT_EQ(refusal(commit(buffer_desc(1), generic_read, readback_heap)), "D6");
  EXPECT_EQ(refusal(commit(texture_desc(), D3D12_RESOURCE_STATE_RENDER_TARGET)), "state");
  EXPECT_EQ(refusal(commit(texture_desc(), copy_source | copy_dest)), "state");
  EXPECT_EQ(refusal(commit(texture_desc(), D3D12_BARRIER_LAYOUT_RENDER_TARGET)), "layout");
  EXPECT_EQ(refusal(commit(buffer_desc(1), D3D12_BARRIER_LAYOUT_COMMON)), "layout");
}

TEST_F(D3d12Objects, CastableFormatsMatchAndCostRoom) {
  constexpr auto layout = D3D12_BARRIER_LAYOUT_COMMON;
  EXPECT_EQ(refusal(commit(texture_desc(), layout, {DXGI_FORMAT_R16_UINT})), "D1");
  const ResourceInfo info =
      gpu->resource_info(commit(texture_desc(), layout, {DXGI_FORMAT_R32_UINT})).value_or(ResourceInfo{});
  EXPECT_EQ(info.castable_formats, std::vector{DXGI_FORMAT_R32_UINT});
  EXPECT_GT(info.size, needs(texture_desc()).SizeInBytes);

  const D3D12_RESOURCE_DESC1 desc = widen(texture_desc());
  const UINT32 count = 1;
  const DXGI_FORMAT* formats = info.castable_formats.data();
  D3D12_RESOURCE_ALLOCATION_INFO told{};
  device->get_resource_allocation_info3(&told, 0, 1, &desc, &count, &formats, nullptr);
  EXPECT_EQ(told.SizeInBytes, info.size);
}

TEST_F(D3d12Objects, TheAdapterReportsBudgetsWhileSizesLimit) {
  Adapter3* adapter = nullptr;
  ASSERT_EQ(gpu->adapter()->QueryInterface(Adapter3::id, reinterpret_cast<void**>(&adapter)), S_OK);
  Adapter3::Desc desc{};
  adapter->get_desc(&desc);
  EXPECT_EQ(std::pair(desc.dedicated_video_memory, desc.shared_system_memory), std::pair(8 * gib, 16 * gib));

  gpu->set_budget(0, gib);
  EXPECT_TRUE(heap(6 * gib));
  EXPECT_FALSE(heap(3 * gib));
  EXPECT_EQ(result, E_OUTOFMEMORY);
  gpu->refuse_heap(1, true);
  EXPECT_FALSE(upload_buffer());
  Adapter3::MemoryInfo info{};
  adapter->query_video_memory_info(0, 0, &info);
  EXPECT_EQ(std::pair(info.budget, info.usage), std::pair(gib, 6 * gib));
  adapter->query_video_memory_info(0, 2, &info);
  EXPECT_EQ(broken(), "B3");
}

TEST_F(D3d12Objects, ResidencyIsCountedAndForWholeHeaps) {
  ID3D12Heap* memory = heap(mib);
  ID3D12Resource* resource = place(memory, 0, buffer_desc(tile));
  ID3D12Pageable* pageables[] = {memory, resource};
  const D3D12_RESIDENCY_PRIORITY low = D3D12_RESIDENCY_PRIORITY_LOW;
  device->SetResidencyPriority(1, pageables, &low);
  EXPECT_EQ(gpu->memories()[0].priority, low);
  device->MakeResident(1, pageables);
  device->Evict(1, pageables);
  EXPECT_EQ(gpu->resident_bytes(0), mib);
  EXPECT_EQ(device->Evict(2, pageables), E_INVALIDARG);
  EXPECT_EQ(broken(), "B4");

  device->Evict(1, pageables);
  EXPECT_EQ(gpu->resident_bytes(0), 0U);
  device->Evict(1, pageables);
  EXPECT_EQ(broken(), "B4");
  gpu->cmd_write(cmd, {resource, 0}, 4, 1);
  EXPECT_EQ(run(), "B4");

  gpu->refuse_heap(0, true);
  EXPECT_EQ(device->MakeResident(1, pageables), E_OUTOFMEMORY);
  gpu->refuse_heap(0, false);
  EXPECT_EQ(device->MakeResident(1, pageables), S_OK);
  gpu->cmd_write(cmd, {resource, 0}, 4, 1);
  submit(direct);
  EXPECT_EQ(gpu->step(), 1U);
  device->Evict(1, pageables);
  EXPECT_EQ(broken(), "B4");
}

TEST_F(D3d12Objects, TheNthCallFailsWithoutEffect) {
  std::vector<std::string_view> names;
  gpu->set_hook([&](std::string_view name) { names.push_back(name); });
  gpu->fail_call(2, E_FAIL);
  EXPECT_TRUE(heap(mib));
  EXPECT_FALSE(buffer());
  EXPECT_EQ(result, E_FAIL);
  EXPECT_TRUE(heap(mib));
  gpu->set_hook({});
  EXPECT_EQ(gpu->allocated_bytes(), 2 * mib);
  EXPECT_EQ(gpu->failures_injected(), 1U);
  EXPECT_EQ(names, (std::vector<std::string_view>{"CreateHeap", "CreateCommittedResource", "CreateHeap"}));
}

TEST_F(D3d12Objects, ARemovedDeviceCompletesEverythingAndCreatesNothing) {
  ID3D12Resource* resource = buffer();
  gpu->cmd_write(cmd, {resource, 0}, 4, 1);
  submit(direct, {}, {{fence, 1}});
  EXPECT_EQ(device->GetDeviceRemovedReason(), S_OK);
  gpu->lose_device();
  EXPECT_EQ(device->GetDeviceRemovedReason(), DXGI_ERROR_DEVICE_REMOVED);
  EXPECT_EQ(fence->GetCompletedValue(), UINT64_MAX);
  EXPECT_EQ(fence->SetEventOnCompletion(9, nullptr), S_OK);
  EXPECT_FALSE(heap(mib));
  EXPECT_EQ(result, DXGI_ERROR_DEVICE_REMOVED);
  resource->Release();
}

}  // namespace
}  // namespace pave::fake::d3d12
