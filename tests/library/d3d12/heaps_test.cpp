// Which heap a resource goes to, and with what flags.

#include <set>

#include "library/d3d12/descs.h"

namespace pave::test {
namespace {

using d3d12::Contents;

constexpr auto hidden = D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE;
constexpr auto write_combined = D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE;
constexpr auto write_back = D3D12_CPU_PAGE_PROPERTY_WRITE_BACK;
constexpr auto l0 = D3D12_MEMORY_POOL_L0;
constexpr auto l1 = D3D12_MEMORY_POOL_L1;

TEST(Heaps, EachIntentHasItsTypeOfHeap) {
  for (const fake::Profile& profile : profiles()) {
    SCOPED_TRACE(profile.id);
    Rig rig({profile});
    const auto type_for = [&](Intent intent) {
      return memory_of(rig, rig.buffer(100, {intent})).desc.Properties.Type;
    };
    EXPECT_EQ(type_for(Intent::device), D3D12_HEAP_TYPE_DEFAULT);
    EXPECT_EQ(type_for(Intent::upload), D3D12_HEAP_TYPE_UPLOAD);
    EXPECT_EQ(type_for(Intent::readback), D3D12_HEAP_TYPE_READBACK);
    EXPECT_EQ(type_for(Intent::dynamic), profile.gpu_upload_heaps && !profile.uma
                                             ? d3d12::heap_type_gpu_upload
                                             : D3D12_HEAP_TYPE_UPLOAD);
    EXPECT_EQ(rig.pave.budgets().heap_count, profile.uma ? 1u : 2u);
  }
}

TEST(Heaps, AHostBufferThatShadersWriteGetsACustomHeap) {
  for (const fake::Profile& profile : profiles()) {
    SCOPED_TRACE(profile.id);
    Rig rig({profile});
    const auto page_for = [&](Intent intent) {
      const api::Buffer buffer = rig.pave.create_buffer(buffer_info(100, shader_writes), {intent}).value();
      EXPECT_NE(buffer.data(), nullptr);
      return memory_of(rig, buffer).desc.Properties.CPUPageProperty;
    };
    EXPECT_EQ(page_for(Intent::readback), write_back);
    EXPECT_EQ(page_for(Intent::upload), profile.cache_coherent_uma ? write_back : write_combined);
  }
}

TEST(Heaps, ANamedOneIsUsedAndItsBuffersAreMapped) {
  Rig rig({fake::discrete(), {.real_bytes = true}});
  const D3D12_HEAP_PROPERTIES heaps[] = {custom_heap(hidden, l0),         custom_heap(hidden, l1),
                                         custom_heap(write_combined, l0), custom_heap(write_combined, l1),
                                         custom_heap(write_back, l0),     {d3d12::heap_type_gpu_upload}};
  for (const D3D12_HEAP_PROPERTIES& heap : heaps) {
    for (const bool dedicated : {false, true}) {
      const api::Buffer buffer = rig.buffer(1000, {.heap_properties = heap, .dedicated = dedicated});
      const api::Image image =
          rig.image(texture_info(64, 64), {.heap_properties = heap, .dedicated = dedicated});
      for (const fake::MemoryInfo& memory : {memory_of(rig, buffer), memory_of(rig, image)}) {
        const D3D12_HEAP_PROPERTIES& found = memory.desc.Properties;
        EXPECT_EQ(std::tie(found.Type, found.CPUPageProperty, found.MemoryPoolPreference),
                  std::tie(heap.Type, heap.CPUPageProperty, heap.MemoryPoolPreference));
      }
      EXPECT_EQ(image.data(), nullptr);
      ASSERT_EQ(buffer.data() != nullptr, heap.CPUPageProperty != hidden);
      if (!buffer.data()) continue;
      ASSERT_OK(buffer.write(0, noise(1000)));
      rig.gpu.cmd_expect_bytes(rig.cmd(), buffer.address(), noise(1000));
      rig.end_frame();
    }
  }
}

TEST(Heaps, OneThatTheHardwareLacksIsRefusedWithTheReason) {
  const auto create = [](const fake::Profile& profile, D3D12_HEAP_PROPERTIES heap) {
    Rig rig({profile});
    const Result<api::Buffer> buffer = rig.pave.create_buffer(buffer_info(100), {.heap_properties = heap});
    EXPECT_EQ(rig.calls(Call::allocate), 0u);
    return buffer ? Result<>() : buffer.error();
  };
  EXPECT_TRUE(
      is_rejected(create(fake::uma(), custom_heap(hidden, l1)), ErrorCode::unsupported, "only the pool L0"));
  EXPECT_TRUE(is_rejected(create(fake::discrete(), custom_heap(write_back, l1)), ErrorCode::unsupported,
                          "never write-back"));
  EXPECT_TRUE(is_rejected(create(fake::old_discrete(), custom_heap(write_combined, l1)),
                          ErrorCode::unsupported, "no GPU upload"));
  EXPECT_TRUE(is_rejected(create(fake::old_discrete(), {d3d12::heap_type_gpu_upload}), ErrorCode::unsupported,
                          "no GPU upload"));
  EXPECT_TRUE(is_rejected(create(fake::discrete(), {D3D12_HEAP_TYPE_CUSTOM}), ErrorCode::invalid_argument,
                          "sets both"));
  EXPECT_TRUE(is_rejected(create(fake::discrete(), {D3D12_HEAP_TYPE_UPLOAD, write_back}),
                          ErrorCode::invalid_argument, "neither"));
  EXPECT_TRUE(fails(create(fake::discrete(), {.Type = D3D12_HEAP_TYPE_DEFAULT, .CreationNodeMask = 2}),
                    ErrorCode::unsupported, {"first node"}));
}

TEST(Heaps, UploadAndReadbackOnesTakeOnlyPlainBuffers) {
  for (const fake::Profile& profile : profiles()) {
    SCOPED_TRACE(profile.id);
    Rig rig({profile});
    // A route that buffers have taken must not carry a texture.
    const api::Buffer first = rig.buffer(100, {Intent::dynamic});
    const api::Buffer second = rig.buffer(100, {Intent::dynamic});
    for (const api::MemoryDesc& desc : {api::MemoryDesc{Intent::upload},
                                        {Intent::readback},
                                        {Intent::dynamic},
                                        {.heap_properties = {D3D12_HEAP_TYPE_UPLOAD}}})
      EXPECT_TRUE(is_rejected(rig.pave.create_image(texture_info(16, 16), desc), ErrorCode::invalid_argument,
                              "cannot hold textures"));
    EXPECT_TRUE(is_rejected(rig.pave.create_buffer(buffer_info(100, shader_writes),
                                                   {.heap_properties = {D3D12_HEAP_TYPE_READBACK}}),
                            ErrorCode::invalid_argument, "unordered access"));
    EXPECT_EQ(rig.gpu.live_memory_count(), 1u);
  }
}

TEST(Heaps, Case25_Tier1KeepsEachKindApart) {
  Rig rig({fake::old_discrete()});
  const api::Buffer buffer = rig.buffer(1000);
  const api::Image texture = rig.image(texture_info(256, 256));
  const api::Image target = rig.image(attachment_info(256, 256));
  EXPECT_EQ(memory_of(rig, buffer).desc.Flags, D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS);
  EXPECT_EQ(memory_of(rig, texture).desc.Flags, D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES);
  EXPECT_EQ(memory_of(rig, target).desc.Flags, D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES);

  const AllocatorStatistics total = rig.pave.statistics();
  EXPECT_EQ(total.block_count, 3u);
  EXPECT_EQ(total.held_bytes, rig.gpu.allocated_bytes());
  EXPECT_EQ(total.held_bytes, rig.pave.budgets().heaps[0].held_bytes);
  EXPECT_EQ(total.live_bytes + total.padding_bytes,
            seen(rig, buffer).size + seen(rig, texture).size + seen(rig, target).size);
}

TEST(Heaps, Tier2MixesAllButMultisampledTargets) {
  Rig rig;
  const api::Buffer buffer = rig.buffer(1000);
  const api::Image texture = rig.image(texture_info(256, 256));
  const api::Image target = rig.image(attachment_info(256, 256));
  const api::Image multisampled = rig.image(multisampled_info(64, 64));
  EXPECT_EQ((std::set{buffer.heap(), texture.heap(), target.heap()}).size(), 1u);
  EXPECT_EQ(memory_of(rig, buffer).desc.Alignment, 64_KiB);
  EXPECT_EQ(memory_of(rig, multisampled).desc.Alignment, 4_MiB);
  EXPECT_EQ(rig.pave.statistics().held_bytes, 6_MiB);
}

TEST(Heaps, Tier1RefusesACategoryThatItForbids) {
  Rig rig({fake::old_discrete()});
  EXPECT_TRUE(is_rejected(rig.pave.allocate({64_KiB, 64_KiB}), ErrorCode::unsupported, "heap tier 1"));
  EXPECT_TRUE(is_rejected(rig.pave.create_pool({}), ErrorCode::unsupported, "heap tier 1"));
  const api::Pool pool = rig.pave.create_pool({.contents = Contents::images}).value();
  EXPECT_TRUE(is_rejected(rig.pave.create_buffer(buffer_info(100), {.pool = &pool}), ErrorCode::unsupported,
                          "cannot hold buffers"));
  EXPECT_TRUE(is_rejected(rig.pave.create_image(attachment_info(16, 16), {.pool = &pool}),
                          ErrorCode::unsupported, "render targets"));
  EXPECT_EQ(rig.gpu.live_memory_count(), 0u);
  EXPECT_OK(rig.pave.create_image(texture_info(16, 16), {.pool = &pool}));
  EXPECT_OK(rig.pave.allocate({64_KiB, 64_KiB}, {.pool = &pool}));
}

TEST(Heaps, RawMemoryTakesWhatItWasSaidToHold) {
  for (const fake::Profile& profile : {fake::discrete(), fake::old_discrete()}) {
    Rig rig({profile});
    ID3D12Device* const device = rig.gpu.device();
    for (const auto& kind : {std::pair(buffer_info(1000), Contents::buffers),
                             {texture_info(99, 99), Contents::images},
                             {attachment_info(99, 99), Contents::targets},
                             {multisampled_info(99, 99), Contents::targets}}) {
      const auto needs = d3d12::returned<D3D12_RESOURCE_ALLOCATION_INFO>(
          [&](auto... out) { return device->GetResourceAllocationInfo(out..., 0, 1, &kind.first); });
      const api::Memory memory = rig.pave.allocate(needs, {}, kind.second).value();
      ID3D12Resource* placed = nullptr;
      ASSERT_EQ(device->CreatePlacedResource(memory.heap(), memory.memory_offset(), &kind.first,
                                             D3D12_RESOURCE_STATE_COMMON, nullptr, IID_PPV_ARGS(&placed)),
                S_OK);
      placed->Release();
    }
    EXPECT_TRUE(is_rejected(rig.pave.allocate({UINT64_MAX, 64_KiB}, {}, Contents::buffers),
                            ErrorCode::invalid_argument, "rejects a desc"));
  }
}

TEST(Heaps, SkipZeroingOnlyWhereThatIsOfferedAndHarmless) {
  for (const fake::Profile& profile : {fake::discrete(), fake::old_discrete()}) {
    Rig rig({profile});
    const auto skips = [&](const api::Resource& resource) {
      return (memory_of(rig, resource).desc.Flags & D3D12_HEAP_FLAG_CREATE_NOT_ZEROED) != 0;
    };
    EXPECT_EQ(skips(rig.buffer(100)), profile.unzeroed_heaps);
    EXPECT_EQ(skips(rig.buffer(100, {.dedicated = true})), profile.unzeroed_heaps);
    EXPECT_FALSE(skips(rig.image(attachment_info(64, 64), {.dedicated = true})));
    EXPECT_FALSE(skips(rig.buffer(100, {.heap_flags = D3D12_HEAP_FLAG_SHARED})));
  }
}

TEST(Heaps, SharedOnesHoldNothingElse) {
  Rig rig;
  constexpr auto shared = D3D12_HEAP_FLAG_SHARED;
  const api::Image image = rig.image(texture_info(64, 64), {.heap_flags = shared});
  const api::Memory memory =
      rig.pave.allocate({1000, 256}, {.heap_flags = shared}, Contents::buffers).value();
  const api::Pool pool = rig.pave.create_pool({.heap_flags = shared}).value();
  const api::Buffer pooled = rig.buffer(100, {.pool = &pool});
  EXPECT_EQ(seen(rig, image).kind, fake::ResourceInfo::committed);
  EXPECT_TRUE(memory.is_dedicated());
  for (const fake::MemoryInfo& heap : rig.gpu.memories()) EXPECT_TRUE(heap.desc.Flags & shared);
  EXPECT_FALSE(memory_of(rig, rig.buffer(100)).desc.Flags & shared);

  EXPECT_TRUE(
      is_rejected(rig.pave.create_buffer(buffer_info(100), {.intent = Intent::dynamic, .heap_flags = shared}),
                  ErrorCode::invalid_argument, "cannot be shared"));
  EXPECT_TRUE(fails(rig.pave.create_buffer(buffer_info(100), {.heap_flags = D3D12_HEAP_FLAG_DENY_BUFFERS}),
                    ErrorCode::invalid_argument, {"Pave's to choose"}));
}

TEST(Heaps, WhatDoesNotFitVideoMemorySpillsToACustomHeap) {
  Rig rig;
  rig.gpu.set_budget(0, 1_MiB);
  EXPECT_EQ(rig.pave.budgets().heaps[0].budget, 1_MiB);
  const api::Image image = rig.image(texture_info(1024, 1024));
  EXPECT_TRUE(image.spilled());
  EXPECT_EQ(memory_of(rig, image).desc.Properties.CPUPageProperty, hidden);
  EXPECT_EQ(memory_of(rig, image).heap, 1u);
  EXPECT_EQ(memory_of(rig, rig.buffer(4_MiB, {Intent::dynamic})).desc.Properties.Type,
            D3D12_HEAP_TYPE_UPLOAD);
}

TEST(Heaps, AccelerationStructuresStayInDefaultOnes) {
  Rig rig;
  rig.gpu.set_budget(0, 1_MiB);
  ASSERT_EQ(rig.pave.budgets().heaps[0].budget, 1_MiB);
  const BufferInfo info = buffer_info(4_MiB, acceleration_structures);
  EXPECT_EQ(memory_of(rig, rig.pave.create_buffer(info).value()).desc.Properties.Type,
            D3D12_HEAP_TYPE_DEFAULT);
  for (const api::MemoryDesc& desc :
       {api::MemoryDesc{Intent::dynamic}, {.heap_properties = custom_heap(hidden, l0)}})
    EXPECT_TRUE(
        is_rejected(rig.pave.create_buffer(info, desc), ErrorCode::invalid_argument, "need a default one"));
}

TEST(Heaps, TheirSizesAreTheAdaptersOrElseTheCallers) {
  Rig rig({.creates_allocator = false});
  const auto budgets = [&](const api::AllocatorDesc& desc) {
    return api::Allocator::create(desc).value().budgets();
  };
  ID3D12Device* const device = rig.gpu.device();
  EXPECT_EQ(budgets({device, rig.gpu.adapter()}).heaps[0].size, 8_GiB);
  EXPECT_EQ(budgets({device, rig.gpu.adapter()}).heaps[1].size, 16_GiB);
  EXPECT_EQ(budgets({.device = device, .memory = {5_GiB, 10_GiB}}).heaps[0].budget, 4_GiB);
  EXPECT_EQ(budgets({.device = device, .memory = {5_GiB, 10_GiB}}).heaps[1].budget, 8_GiB);
  EXPECT_TRUE(
      fails(api::Allocator::create({device}), ErrorCode::invalid_argument, {"IDXGIAdapter3", "non-local"}));
  EXPECT_TRUE(
      fails(api::Allocator::create({device, device}), ErrorCode::invalid_argument, {"IDXGIAdapter3"}));
  EXPECT_TRUE(fails(api::Allocator::create({}), ErrorCode::invalid_argument, {"needs a device"}));
}

}  // namespace
}  // namespace pave::test
