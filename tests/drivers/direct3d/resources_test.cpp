#include <map>

#include "drivers/rig.h"
#include "echo.comp.h"
#include "gpu/checker.h"
#include "gpu/direct3d/pipelines.h"

namespace pave::test::on_drivers {
namespace {

namespace direct3d = tool::direct3d;
using direct3d::Com;
using tool::unwrap;

constexpr D3D12_RESOURCE_FLAGS writable = Harness::writable;

class Resources : public OnDrivers {};

INSTANTIATE_TEST_SUITE_P(Drivers, Resources, testing::Values(Setting{}), name_of);

D3D12_HEAP_PROPERTIES heap_of(const d3d12::Resource& resource) {
  D3D12_HEAP_PROPERTIES heap{};
  D3D12_HEAP_FLAGS flags{};
  EXPECT_EQ(resource.resource()->GetHeapProperties(&heap, &flags), S_OK);
  return heap;
}

// Placement

TEST_P(Resources, PlacedNeighboursDoNotOverlap) {
  with_rig([](Rig& rig) {
    std::vector<Buffer> buffers;
    std::vector<d3d12::Image> images;
    std::map<ID3D12Heap*, std::map<uint64_t, uint64_t>> ends_by_offset;
    const auto note = [&](const d3d12::Resource& resource) {
      const D3D12_RESOURCE_DESC desc = desc_as_created(resource.resource());
      const auto needs = d3d12::returned<D3D12_RESOURCE_ALLOCATION_INFO>(
          [&](auto... out) { return rig.device.handle()->GetResourceAllocationInfo(out..., 0, 1, &desc); });
      const uint64_t offset = resource.memory_offset();
      EXPECT_EQ(offset % needs.Alignment, 0u);
      EXPECT_TRUE(ends_by_offset[resource.heap()].emplace(offset, offset + needs.SizeInBytes).second);
    };
    const auto texels = [&](uint32_t i) { return images[i].range(common, common); };
    for (uint32_t i = 0; i < 24; ++i) {
      note(buffers.emplace_back(unwrap(rig.pave.create_buffer(buffer_desc(1 + i * uint64_t{9001})))));
      note(images.emplace_back(unwrap(rig.pave.create_image(image_info(rgba, 8 + i * 7, 8 + i * 5, 3)))));
      rig.upload(noise(buffers[i].size(), i), buffers[i], 0u);
      rig.upload(noise(texels(i).size().value(), 100 + i), texels(i));
    }

    EXPECT_FALSE(ends_by_offset.contains(nullptr)) << "none is committed";
    EXPECT_LE(ends_by_offset.size(), 8u);
    for (const auto& [heap, ends] : ends_by_offset) {
      for (uint64_t previous = 0; const auto& [offset, end] : ends)
        EXPECT_LE(std::exchange(previous, end), offset);
    }
    for (uint32_t i = 0; i < buffers.size(); ++i) {
      EXPECT_TRUE(same(rig.readback(buffers[i].size(), buffers[i], 0u), noise(buffers[i].size(), i)));
      const uint64_t size = texels(i).size().value();
      EXPECT_TRUE(same(rig.readback(size, texels(i)), noise(size, 100 + i)));
    }
  });
}

/// A buffer of the test's own, placed in a heap of Pave's.
Com<ID3D12Resource> place(Rig& rig, ID3D12Heap* heap, uint64_t offset, uint64_t size) {
  const D3D12_RESOURCE_DESC desc = buffer_desc(size);
  Com<ID3D12Resource> buffer;
  direct3d::check(rig.device.handle()->CreatePlacedResource(heap, offset, &desc, common, nullptr,
                                                            IID_PPV_ARGS(buffer.out())),
                  "CreatePlacedResource");
  return buffer;
}

TEST_P(Resources, ABufferLiesWhereItSaysInItsHeap) {
  with_rig([](Rig& rig) {
    const auto create = [&] {
      return unwrap(rig.pave.create_buffer(buffer_desc(64_KiB), {.min_alignment = 64_KiB}));
    };
    const Buffer first = create(), second = create();
    ASSERT_EQ(first.heap(), second.heap());
    for (const Buffer* buffer : {&first, &second}) {
      const Bytes bytes = noise(64_KiB, buffer == &first);
      rig.upload(bytes, *buffer, 0u);
      rig.drain();
      const Com<ID3D12Resource> alias = place(rig, buffer->heap(), buffer->memory_offset(), 64_KiB);
      EXPECT_TRUE(same(rig.copy_out(alias.get(), 0, 64_KiB), bytes));
    }
  });
}

TEST_P(Resources, TwoBuffersAliasRawMemory) {
  with_rig([](Rig& rig) {
    const d3d12::Memory memory = unwrap(rig.pave.allocate({128_KiB, 64_KiB}, {}, d3d12::Contents::buffers));
    const Com<ID3D12Resource> all = place(rig, memory.heap(), memory.memory_offset(), 128_KiB);
    const Com<ID3D12Resource> half = place(rig, memory.heap(), memory.memory_offset() + 64_KiB, 64_KiB);
    const Bytes bytes = noise(128_KiB);
    rig.upload(bytes, Slice{all.get(), 0, 128_KiB}, 0u);
    rig.drain();
    EXPECT_TRUE(same(rig.readback(64_KiB, Slice{half.get(), 0, 64_KiB}, 0u), std::span(bytes).last(64_KiB)));
  });
}

TEST_P(Resources, DedicatedResourcesAreCommitted) {
  with_rig([](Rig& rig) {
    for (const Intent intent : {Intent::device, Intent::upload, Intent::readback}) {
      const Buffer buffer =
          unwrap(rig.pave.create_buffer(buffer_desc(100'000), {.intent = intent, .dedicated = true}));
      EXPECT_TRUE(buffer.is_dedicated());
      EXPECT_EQ(buffer.heap(), nullptr);
      expect_round_trip(rig, buffer);
    }
    const d3d12::Image image = unwrap(rig.pave.create_image(Harness::target_info(50), {.dedicated = true}));
    EXPECT_EQ(image.heap(), nullptr);
    EXPECT_FALSE(image.needs_discard());
    const Bytes bytes = noise(uint64_t{50} * 50 * 4);
    rig.upload(bytes, image.range(common, common));
    EXPECT_TRUE(same(rig.readback(bytes.size(), image.range(common, common)), bytes));
  });
}

TEST_P(Resources, APlacedRenderTargetIsUsableAfterItsDiscard) {
  with_rig([](Rig& rig) {
    constexpr D3D12_RESOURCE_STATES target = D3D12_RESOURCE_STATE_RENDER_TARGET;
    d3d12::Image image = unwrap(rig.pave.create_image(Harness::target_info(64), {}, {.initial = target}));
    ASSERT_NE(image.heap(), nullptr);
    EXPECT_TRUE(image.needs_discard());
    image.record_discard(rig.cmd);
    EXPECT_FALSE(image.needs_discard());

    // Without the discard, a copy to only a part of it would not be allowed.
    d3d12::ImageRange corner = image.range(target, target);
    corner.box = D3D12_BOX{0, 0, 0, 10, 10, 1};
    const Bytes bytes = noise(corner.size().value());
    rig.upload(bytes, corner);
    image.record_discard(rig.cmd);
    EXPECT_TRUE(same(rig.readback(bytes.size(), corner), bytes)) << "it is discarded only once";
  });
}

TEST_P(Resources, AnImageIsClearedThroughAFormatThatItCastsTo) {
  with_rig([](Rig& rig) {
    const DXGI_FORMAT formats[] = {rgba, DXGI_FORMAT_R32_UINT};
    const D3D12_RESOURCE_DESC1 info{
        D3D12_RESOURCE_DIMENSION_TEXTURE2D,     0, 16, 16, 1, 1, rgba, {1, 0}, D3D12_TEXTURE_LAYOUT_UNKNOWN,
        D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET};
    const Result<d3d12::Image> image = rig.pave.create_image(info, {}, {.castable_formats = formats});
    if (!rig.pave.features().castable_formats) {
      EXPECT_TRUE(fails(image, ErrorCode::unsupported));
      GTEST_SKIP() << "the device has no castable formats";
    }
    ASSERT_OK(image);

    const direct3d::Descriptors view(rig.device, D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 1);
    const D3D12_RENDER_TARGET_VIEW_DESC as_words{DXGI_FORMAT_R32_UINT, D3D12_RTV_DIMENSION_TEXTURE2D};
    rig.device.handle()->CreateRenderTargetView(image->image(), &as_words, view.on_host(0));
    constexpr float word[4] = {0x030201};
    transition(rig.cmd, image->image(), common, D3D12_RESOURCE_STATE_RENDER_TARGET);
    rig.cmd->ClearRenderTargetView(view.on_host(0), word, 0, nullptr);
    const std::vector<uint32_t> expected(256, 0x030201);
    const d3d12::ImageRange all = image->range(D3D12_RESOURCE_STATE_RENDER_TARGET, common);
    EXPECT_TRUE(same(rig.readback(1024, all), std::as_bytes(std::span(expected))));
  });
}

TEST_P(Resources, ARefusalLeavesTheAllocatorUsable) {
  with_rig([](Rig& rig) {
    EXPECT_FALSE(rig.pave.create_image(image_info(rgba, 16, 16), {.intent = Intent::upload}));
    EXPECT_FALSE(rig.pave.create_image(image_info(DXGI_FORMAT_UNKNOWN, 16, 16)));
    EXPECT_FALSE(rig.pave.create_buffer(buffer_desc(0)));
    EXPECT_EQ(rig.pave.statistics().live_bytes, 0u);
    expect_round_trip(rig, unwrap(rig.pave.create_buffer(buffer_desc(1000))));
  });
}

// Kinds of heap

TEST_P(Resources, CustomHeapsHaveTheCallersProperties) {
  with_rig([](Rig& rig) {
    const D3D12_MEMORY_POOL local = rig.pave.features().uma ? D3D12_MEMORY_POOL_L0 : D3D12_MEMORY_POOL_L1;
    const D3D12_HEAP_PROPERTIES heaps[] = {
        {D3D12_HEAP_TYPE_CUSTOM, D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE, local},
        {D3D12_HEAP_TYPE_CUSTOM, D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE, D3D12_MEMORY_POOL_L0},
        {D3D12_HEAP_TYPE_CUSTOM, D3D12_CPU_PAGE_PROPERTY_WRITE_BACK, D3D12_MEMORY_POOL_L0}};
    for (const D3D12_HEAP_PROPERTIES& heap : heaps) {
      SCOPED_TRACE("page property " + std::to_string(heap.CPUPageProperty));
      const Buffer buffer = unwrap(rig.pave.create_buffer(buffer_desc(40'001), {.heap_properties = heap}));
      const D3D12_HEAP_PROPERTIES found = heap_of(buffer);
      EXPECT_EQ(found.Type, heap.Type);
      EXPECT_EQ(found.CPUPageProperty, heap.CPUPageProperty);
      EXPECT_EQ(found.MemoryPoolPreference, heap.MemoryPoolPreference);
      EXPECT_EQ(buffer.data() == nullptr, heap.CPUPageProperty == D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE);
      expect_round_trip(rig, buffer);
    }
    const D3D12_HEAP_PROPERTIES nowhere{D3D12_HEAP_TYPE_CUSTOM, D3D12_CPU_PAGE_PROPERTY_WRITE_BACK,
                                        D3D12_MEMORY_POOL_L1};
    EXPECT_FALSE(rig.pave.create_buffer(buffer_desc(256), {.heap_properties = nowhere}));
  });
}

TEST_P(Resources, AShaderWritesStraightToAReadbackBuffer) {
  with_rig([](Rig& rig) {
    tool::Checker shader(rig.device);
    const Buffer host =
        unwrap(rig.pave.create_buffer(buffer_desc(4_KiB, writable), {.intent = Intent::readback}));
    const Buffer device = unwrap(rig.pave.create_buffer(buffer_desc(4_KiB, writable)));
    EXPECT_EQ(heap_of(host).CPUPageProperty, D3D12_CPU_PAGE_PROPERTY_WRITE_BACK)
        << "a readback heap allows no unordered access, so it is in a custom one";
    for (const Buffer* buffer : {&host, &device}) shader.write(rig.cmd, {buffer->buffer(), 0, 4_KiB}, 5);
    const Bytes expected = rig.readback(4_KiB, device, 0u);
    Bytes found(4_KiB);
    ASSERT_OK(host.read(0, found));
    EXPECT_TRUE(same(found, expected));
    EXPECT_FALSE(same(found, Bytes(4_KiB)));
  });
}

TEST_P(Resources, SparseBuffersFollowTheTiledTier) {
  with_rig([](Rig& rig) {
    const D3D12_TILED_RESOURCES_TIER tier = tiled_tier(rig.device);
    for (const bool safe : {false, true}) {
      const bool expected = tier >= (safe ? D3D12_TILED_RESOURCES_TIER_2 : D3D12_TILED_RESOURCES_TIER_1);
      const auto buffer = rig.pave.create_sparse_buffer({.size = 64_MiB, .safe_stray_access = safe});
      EXPECT_TRUE(expected ? succeeds(buffer) : fails(buffer, ErrorCode::unsupported));
      EXPECT_EQ(rig.pave.backing_for({.capacity = 64_MiB, .promises = {.safe_stray_access = safe}}).value(),
                expected ? Backing::sparse : Backing::fixed);
    }
  });
}

// Rings

TEST_P(Resources, ARingFeedsRootViewsAndDescriptorsWhileItGrowsAndWraps) {
  // These mirror echo.comp.hlsl.
  struct Rooted {
    uint32_t place, word;
  };
  struct Described {
    uint32_t filler[64], word;
  };
  with_rig([](Rig& rig) {
    constexpr uint32_t per_frame = 100, count = 12 * per_frame;
    const D3D12_DESCRIPTOR_RANGE range{D3D12_DESCRIPTOR_RANGE_TYPE_CBV, 1, 1};
    const D3D12_ROOT_PARAMETER parameters[] = {direct3d::root_view(D3D12_ROOT_PARAMETER_TYPE_CBV, 0),
                                               direct3d::root_table(range),
                                               direct3d::root_view(D3D12_ROOT_PARAMETER_TYPE_UAV, 0)};
    const auto signature = direct3d::create_root_signature(rig.device, parameters);
    const auto pipeline = direct3d::create_compute_pipeline(rig.device, signature.get(), echo_shader);
    const direct3d::Descriptors views(rig.device, D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, count);
    const Buffer results = unwrap(rig.pave.create_buffer(buffer_desc(count * sizeof(uint32_t[2]), writable)));
    d3d12::Ring ring = unwrap(rig.pave.create_ring({.size = 16_KiB}));

    std::vector<uint32_t> expected;
    for (uint32_t place = 0; place < count; rig.end_frame()) {
      views.bind(rig.cmd);
      rig.cmd->SetComputeRootSignature(signature.get());
      rig.cmd->SetPipelineState(pipeline.get());
      rig.cmd->SetComputeRootUnorderedAccessView(2, results.address());
      transition(rig.cmd, results.buffer(), common, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
      for (const uint32_t end = place + per_frame; place < end; ++place) {
        expected.insert(expected.end(), {place + 1, ~place});
        const d3d12::RingSlice rooted = ring.push(Rooted{place, place + 1});
        ASSERT_TRUE(rooted);
        ASSERT_EQ(rooted.address % 256, 0u);
        const auto view = unwrap(d3d12::constant_view(ring.push(Described{.word = ~place})));
        rig.device.handle()->CreateConstantBufferView(&view, views.on_host(place));
        rig.cmd->SetComputeRootConstantBufferView(0, rooted.address);
        rig.cmd->SetComputeRootDescriptorTable(1, views.on_device(place));
        rig.cmd->Dispatch(1, 1, 1);
      }
      transition(rig.cmd, results.buffer(), D3D12_RESOURCE_STATE_UNORDERED_ACCESS, common);
    }
    EXPECT_TRUE(same(rig.readback(results.size(), results, 0u), std::as_bytes(std::span(expected))));
    const RingStatistics used = ring.statistics();
    EXPECT_GT(used.high_water_bytes, 16_KiB);
    EXPECT_LT(used.size, used.pushed_bytes + used.skipped_bytes);
  });
}

// Budgets and residency

TEST_P(Resources, AnEvictedPoolKeepsItsBytes) {
  with_rig([](Rig& rig) {
    const Pool pool = unwrap(rig.pave.create_pool(Harness::buffer_pool(4_MiB)));
    const auto create = [&] { return rig.pave.create_buffer(buffer_desc(100'000), {.pool = &pool}); };
    const auto held = [&] {
      uint64_t total = 0;
      for (const HeapBudget& heap : rig.pave.budgets()) total += heap.held_bytes;
      return total;
    };
    const Buffer buffer = unwrap(create());
    const Bytes bytes = noise(buffer.size());
    rig.upload(bytes, buffer, 0u);
    rig.drain();
    ASSERT_OK(rig.pave.trim());

    const uint64_t resident = held();
    ASSERT_OK(rig.pave.evict(pool));
    rig.drain();
    EXPECT_EQ(held(), resident - 4_MiB);
    EXPECT_FALSE(create());

    ASSERT_OK(rig.pave.make_resident(pool));
    EXPECT_EQ(held(), resident);
    EXPECT_TRUE(same(rig.readback(bytes.size(), buffer, 0u), bytes));
    expect_round_trip(rig, unwrap(create()));
  });
}

TEST_P(Resources, BudgetsAreThoseOfDxgiOrElseTheCallers) {
  with_rig([](Rig& rig) {
    const d3d12::AllocatorDesc& desc = rig.device.allocator_desc();
    EXPECT_EQ(rig.pave.features().memory_budget, desc.adapter != nullptr);
    const Budgets before = rig.pave.budgets();
    EXPECT_EQ(before.heap_count, rig.pave.features().uma ? 1u : 2u);
    const HeapBudget& local = before.heaps[0];
    if (desc.adapter) {
      EXPECT_GE(local.budget, 64_MiB);
      EXPECT_LE(local.budget, local.size);
    } else {
      EXPECT_EQ(local.size, desc.memory.local);
      EXPECT_NEAR(static_cast<double>(local.budget), 0.8 * static_cast<double>(local.size), 1e6);
    }

    const Buffer buffer = unwrap(rig.pave.create_buffer(buffer_desc(32_MiB), {.dedicated = true}));
    const HeapBudget after = rig.pave.budgets().heaps[0];
    EXPECT_EQ(after.held_bytes, local.held_bytes + 32_MiB);
    EXPECT_GE(after.usage, after.held_bytes);
  });
}

}  // namespace
}  // namespace pave::test::on_drivers
