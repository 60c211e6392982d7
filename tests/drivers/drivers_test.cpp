#include <cstring>

#include "drivers/devices.h"
#include "scene/vulkan_renderer.h"
#include "support/results.h"
#include "words.comp.h"

namespace pave::test {
namespace {

using tool::Device;

constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/// Moves bytes in and out of a buffer with a shader that sees it through a descriptor.
struct Bench {
  explicit Bench(const Device& device)
      : pave(device.create_allocator()),
        host(pave.create_arena({.capacity = 1_MiB, .usage = usage, .intent = Intent::readback}).value()),
        kernel(device, words_spirv),
        frames(device),
        cmd(frames.begin()) {}

  void end_frame(int count = 1) {
    for (; count > 0; --count) {
      frames.submit(pave.advance(frames.point()).value());
      frames.wait(frames.point());
      cmd = frames.begin();
    }
  }

  void transfer(const vk::SparseBuffer& buffer, uint64_t offset, std::span<uint8_t> bytes, bool writes) {
    // The descriptor covers unbound pages too, as one over a whole scene would.
    const uint64_t window = std::min(buffer.descriptor_reach(), 64_MiB);
    kernel.bind(buffer.buffer(), offset / window * window, window);
    const vk::Slice staging = host.allocate(bytes.size()).value();
    std::memcpy(staging.data, bytes.data(), bytes.size());
    const auto count = static_cast<uint32_t>(bytes.size() / 4);
    const struct {
      uint64_t address;
      uint32_t first, count, writes;
    } arguments{staging.address, static_cast<uint32_t>(offset % window / 4), count, writes};
    kernel.dispatch(cmd, (count + 63) / 64, arguments);
    end_frame();
    std::memcpy(bytes.data(), staging.data, bytes.size());
    ASSERT_OK(host.free_now(staging));
  }
  void write(const vk::SparseBuffer& buffer, uint64_t offset, size_t size, uint8_t value) {
    std::vector bytes(size, value);
    transfer(buffer, offset, bytes, true);
  }
  std::vector<uint8_t> read(const vk::SparseBuffer& buffer, uint64_t offset, size_t size) {
    std::vector<uint8_t> bytes(size, 0xEE);
    transfer(buffer, offset, bytes, false);
    return bytes;
  }

  vk::Allocator pave;
  vk::Arena host;
  tool::Kernel kernel;
  tool::FrameLoop frames;
  VkCommandBuffer cmd;
};

using testing::Each;

TEST(Drivers, TheSceneIsRightOnEveryBacking) {
  const tool::SceneOptions options{.instances = 40'000, .base = 2000, .capacity = 256_MiB};
  const tool::Script script(options);
  on_each_device(Needs::anything, [&](const Device& device) {
    const bool sparse = device.adapter().advice.features.sparse_buffers;
    const tool::SceneResult chosen = tool::play_scene(device, script, tool::scene_arena(options));
    EXPECT_EQ(chosen.backing, sparse ? Backing::sparse : Backing::fixed);
    EXPECT_TRUE(chosen.verified());
    for (const Backing backing : {Backing::fixed, Backing::relocating, Backing::blocks}) {
      EXPECT_TRUE(tool::play_scene(device, script, tool::scene_arena(options, backing)).verified())
          << to_string(backing);
    }
  });
}

TEST(Drivers, TheSceneMeetsItsMemoryTargetsAtFullSize) {
  on_each_device(Needs::sparse, [](const Device& device) {
    const tool::SceneResult result = tool::play_scene(device, tool::Script({}), tool::scene_arena({}));
    EXPECT_TRUE(result.verified());
    EXPECT_EQ(result.instances_checked, 1'020'004u);
    EXPECT_LE(result.held_bytes_peak, result.live_bytes_peak() * 103 / 100);
    EXPECT_LE(result.frames.back().held_bytes, 64_MiB);
    EXPECT_EQ(result.address_changes + result.bytes_copied, 0u);
  });
}

TEST(Drivers, TheScenesCheckNoticesOneWrongWord) {
  on_each_device(Needs::anything, [](const Device& device) {
    vk::Allocator pave = device.create_allocator();
    auto arena = pave.create_arena({.capacity = 1_MiB, .usage = usage}).value();
    const tool::VulkanRenderer::Item items[] = {{arena.allocate(2048).value(), 1},
                                                {arena.allocate(64).value(), 2}};
    tool::VulkanRenderer renderer(device);
    VkCommandBuffer cmd = renderer.begin_frame();
    renderer.write(items);
    tool::full_barrier(cmd);
    vkCmdFillBuffer(cmd, arena.buffer(), 2044, 4, 0);
    renderer.check(items);
    renderer.submit(pave.advance(renderer.point()).value());
    EXPECT_EQ(renderer.count_right(), 1u);
  });
}

TEST(Drivers, TheValidationLayerNoticesAMissingBarrier) {
  const auto race = [](const Device& device) {
    Bench bench(device);
    const vk::Slice slice = bench.host.allocate(64).value();
    for (const uint32_t value : {1u, 2u})
      vkCmdFillBuffer(bench.cmd, slice.buffer, slice.offset, slice.size, value);
    bench.end_frame();
  };
  on_each_device(Needs::anything, race, VK_API_VERSION_1_3, true);
}

TEST(Drivers, ASparseBufferIsReadThroughADescriptorAtEveryApiVersion) {
  for (const uint32_t version : {VK_API_VERSION_1_1, VK_API_VERSION_1_2, VK_API_VERSION_1_3}) {
    const auto round_trip = [](const Device& device) {
      Bench bench(device);
      auto buffer = bench.pave.create_sparse_buffer({.size = 1_GiB, .usage = usage}).value();
      ASSERT_OK(buffer.commit(700_MiB - 2_KiB, 4_KiB));
      bench.write(buffer, 700_MiB - 2_KiB, 4_KiB, 0x5A);
      EXPECT_THAT(bench.read(buffer, 700_MiB - 2_KiB, 4_KiB), Each(0x5A));
    };
    on_each_device(Needs::sparse, round_trip, version);
  }
}

TEST(Drivers, Case19_OffsetsPastFourGibibytesAreDistinctOrRefused) {
  on_each_device(Needs::sparse, [](const Device& device) {
    Bench bench(device);
    auto buffer = bench.pave.create_sparse_buffer({.size = 6_GiB, .usage = usage});
    if (!buffer) {
      EXPECT_TRUE(fails(buffer, ErrorCode::limit_exceeded, {"6442450944"}));
      return;
    }
    for (const uint64_t offset : {0_GiB, 4_GiB}) {
      ASSERT_OK(buffer->commit(offset, 256));
      bench.write(*buffer, offset, 256, offset ? 2 : 1);
    }
    EXPECT_THAT(bench.read(*buffer, 0, 256), Each(1));
    EXPECT_THAT(bench.read(*buffer, 4_GiB, 256), Each(2));
  });
}

TEST(Drivers, Case20_ABufferOfAnOddSizeIsUsableToItsLastByte) {
  on_each_device(Needs::sparse, [](const Device& device) {
    Bench bench(device);
    auto buffer =
        bench.pave.create_sparse_buffer({.size = 65'537, .usage = usage, .granule = 2_MiB, .zeroed = true})
            .value();
    ASSERT_OK(buffer.record_clears(bench.cmd, buffer.commit(0, 65'537).value()));
    const vk::Slice last = bench.host.allocate(1).value();
    *last.data = std::byte{1};
    const VkBufferCopy copy{65'536, last.offset, 1};
    vkCmdCopyBuffer(bench.cmd, buffer.buffer(), last.buffer, 1, &copy);
    bench.end_frame();
    EXPECT_EQ(*last.data, std::byte{0});
  });
}

TEST(Drivers, Case21_MemoryThatMovesToAnotherBufferIsOutOfTheFirstsReach) {
  on_each_device(Needs::sparse, [](const Device& device) {
    Bench bench(device);
    auto stale = bench.pave.create_sparse_buffer({.size = 256_MiB, .usage = usage}).value();
    auto victim = bench.pave.create_sparse_buffer({.size = 256_MiB, .usage = usage}).value();
    ASSERT_OK(stale.commit(0, 8_MiB));
    bench.write(stale, 0, 256, 1);
    ASSERT_OK(stale.decommit(0, 2_MiB));
    bench.end_frame(10);

    ASSERT_OK(victim.commit(0, 256));
    EXPECT_EQ(bench.pave.statistics().held_bytes, 9_MiB) << "the victim has the memory that was decommitted";
    bench.write(victim, 0, 256, 2);
    bench.write(stale, 0, 256, 3);
    EXPECT_THAT(bench.read(victim, 0, 256), Each(2));
  });
}

TEST(Drivers, Case30_ClearsTouchOnlyTheFreshBytes) {
  on_each_device(Needs::sparse, [](const Device& device) {
    Bench bench(device);
    auto buffer = bench.pave.create_sparse_buffer({.size = 256_MiB, .usage = usage, .zeroed = true}).value();
    ASSERT_OK(buffer.record_clears(bench.cmd, buffer.commit(0, 256).value()));
    bench.write(buffer, 0, 256, 9);
    ASSERT_OK(buffer.decommit_now(101, 102));
    ASSERT_OK(buffer.record_clears(bench.cmd, buffer.commit(50, 206).value()));

    std::vector<uint8_t> expected(256, 9);
    std::fill_n(expected.begin() + 101, 102, 0);
    EXPECT_EQ(bench.read(buffer, 0, 256), expected);
  });
}

}  // namespace
}  // namespace pave::test
