// Contents, transfers and barriers.

#include <cstring>
#include <random>

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

using Commands = Rig;

constexpr VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;

TEST_F(Commands, FreshMemoryIsUndefinedAndRecycledMemoryIsStale) {
  VkDeviceMemory memory = allocate(page);
  VkBuffer first = attach(create(page), memory);
  gpu->submit(graphics, expecting({first, 0}, 0));
  EXPECT_EQ(broken(), "O12");
  gpu->wait(gpu->submit(graphics, writing({first, 256}, 7)));
  destroy(first);

  VkBuffer second = attach(create(256), memory, 256);
  gpu->submit(graphics, expecting({second, 0}, 7));
  EXPECT_EQ(broken(), "");
  gpu->submit(graphics, expecting({second, 0}, 0));
  EXPECT_EQ(broken(), "contents");
}

TEST_F(Commands, TagsMoveAsBytesWould) {
  constexpr uint64_t size = 256;
  const VkBuffer buffers[] = {plain(size), plain(size)};
  std::vector<uint64_t> model[] = {std::vector<uint64_t>(size), std::vector<uint64_t>(size)};
  VkCommandBuffer cmd = gpu->begin();
  for (VkBuffer buffer : buffers) VK(vkCmdFillBuffer)(cmd, buffer, 0, VK_WHOLE_SIZE, 0);

  std::mt19937_64 random(1);
  for (uint64_t tag = 1; tag < 200; ++tag) {
    const uint64_t side = random() % 2, length = 1 + random() % 64;
    const uint64_t from = random() % (size - length + 1), to = random() % (size - length + 1);
    gpu->cmd_barrier(cmd);
    if (random() % 2) {
      gpu->cmd_write(cmd, {buffers[side], to}, length, tag);
      std::fill_n(&model[side][to], length, tag);
    } else {
      copy(cmd, buffers[1 - side], buffers[side], {from, to, length});
      std::copy_n(&model[1 - side][from], length, &model[side][to]);
    }
    gpu->cmd_barrier(cmd);
    for (uint64_t at = 0; at < size; ++at) gpu->cmd_expect(cmd, {buffers[side], at}, 1, model[side][at]);
  }
  gpu->submit(graphics, cmd);
}

TEST_F(Commands, MappedMemoryIsZeroOnlyWhereTheHostWroteZeros) {
  VkDeviceMemory memory = allocate(gib, host_type);
  VkBuffer staging = attach(create(gib), memory);
  VkBuffer target = plain();
  void* pointer = map(memory);
  const auto copy_and_expect = [&](uint64_t tag) {
    VkCommandBuffer cmd = gpu->begin();
    copy(cmd, staging, target, {0, 5, 3});
    gpu->cmd_barrier(cmd);
    gpu->cmd_expect(cmd, {target, 5}, 3, tag);
    gpu->submit(graphics, cmd);
    return broken();
  };
  EXPECT_EQ(copy_and_expect(0), "O12");
  std::memset(pointer, 0, 3);
  EXPECT_EQ(copy_and_expect(0), "");
  gpu->wait(gpu->submit(graphics, writing({staging, 0}, 9, gib)));
  gpu->submit(graphics, expecting({staging, gib / 2}, 9));
  EXPECT_EQ(copy_and_expect(9), "");
  std::memset(pointer, 0, 3);
  EXPECT_EQ(copy_and_expect(0), "");
}

TEST_F(Commands, TransfersNeedUsageAlignmentAndRoom) {
  VkBuffer buffer = plain();
  VkBuffer storage = attach(create(page, 0, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), allocate(page));
  VkCommandBuffer cmd = gpu->begin();
  copy(cmd, storage, buffer, {0, 0, 4});
  EXPECT_EQ(broken(), "usage");
  copy(cmd, buffer, storage, {0, 0, 4});
  EXPECT_EQ(broken(), "usage");
  VK(vkCmdCopyBuffer)(cmd, buffer, buffer, 0, nullptr);
  EXPECT_EQ(broken(), "usage");
  VK(vkCmdFillBuffer)(cmd, storage, 0, 4, 0);
  EXPECT_EQ(broken(), "usage");
  VK(vkCmdFillBuffer)(cmd, buffer, 2, 4, 0);
  EXPECT_EQ(broken(), "usage");
  VK(vkCmdFillBuffer)(cmd, buffer, 0, 6, 0);
  EXPECT_EQ(broken(), "usage");
  barrier(cmd, 0, 0, transfer, 0);
  EXPECT_EQ(broken(), "usage");
  copy(cmd, buffer, plain(), {0, page - 3, 4});
  EXPECT_EQ(broken(), "bounds");
  copy(cmd, buffer, plain(), {0, 0, 0});
  EXPECT_EQ(broken(), "bounds");
}

TEST_F(Commands, ACopyMayNotOverlapItself) {
  VkBuffer buffer = plain();
  VkCommandBuffer cmd = gpu->begin();
  copy(cmd, buffer, buffer, {0, 16, 16});
  gpu->submit(graphics, cmd);
  EXPECT_EQ(broken(), "");
  cmd = gpu->begin();
  copy(cmd, buffer, buffer, {0, 15, 16});
  gpu->submit(graphics, cmd);
  EXPECT_EQ(broken(), "M2");
}

TEST_F(Commands, ABarrierMustCoverBothAccesses) {
  VkBuffer buffer = plain();
  const auto fill_then_read = [&](auto&& between) {
    VkCommandBuffer cmd = gpu->begin();
    VK(vkCmdFillBuffer)(cmd, buffer, 0, 16, 0);
    between(cmd);
    gpu->submit(graphics, cmd);
    gpu->submit(graphics, expecting({buffer, 0}, 0));
    return broken();
  };
  const auto with = [&](auto... masks) {
    return fill_then_read([&](VkCommandBuffer cmd) { barrier(cmd, masks...); });
  };
  constexpr VkAccessFlags written = VK_ACCESS_TRANSFER_WRITE_BIT, read = VK_ACCESS_SHADER_READ_BIT;
  EXPECT_EQ(fill_then_read([](VkCommandBuffer) {}), "barrier");
  EXPECT_EQ(with(transfer, written, compute, read), "");
  EXPECT_EQ(with(compute, written, compute, read), "barrier");
  EXPECT_EQ(with(transfer, 0U, compute, read), "barrier");
  EXPECT_EQ(with(transfer, written, transfer, read), "barrier");
  EXPECT_EQ(with(transfer, written, compute, 0U), "barrier");
  const auto chain = [&](VkCommandBuffer cmd) {
    barrier(cmd, transfer, written, compute, 0);
    barrier(cmd, compute, 0, compute, read);
  };
  EXPECT_EQ(fill_then_read(chain), "");
}

TEST_F(Commands, AWriteWaitsForEarlierReads) {
  VkBuffer source = plain();
  for (const bool separated : {false, true}) {
    VkCommandBuffer cmd = gpu->begin();
    copy(cmd, source, plain(), {0, 0, 16});
    if (separated) barrier(cmd, transfer, 0, compute, 0);
    gpu->cmd_write(cmd, {source, 8}, 16, 1);
    gpu->submit(graphics, cmd);
    EXPECT_EQ(broken(), separated ? "" : "barrier");
  }
}

TEST_F(Commands, QueuesShareMemoryOnlyThroughSemaphores) {
  VkBuffer buffer = plain();
  gpu->submit(graphics, writing({buffer, 0}), {}, {{frames, 1}});
  gpu->submit(gpu->queue(1), expecting({buffer, 0}), {{frames, 1}});
  gpu->submit(graphics, expecting({buffer, 0}));
  EXPECT_EQ(broken(), "");

  gpu->submit(gpu->queue(1), expecting({buffer, 0}));
  gpu->step();
  gpu->submit(graphics, writing({buffer, 0}, 2));
  EXPECT_EQ(broken(), "race");
}

TEST_F(Commands, ALargeSceneIsCheap) {
  constexpr uint64_t live = 20'000, per_frame = 200, frame_count = 370, stride = 1024;
  VkBuffer buffer = sparse(2 * gib);
  bind(buffer, {{0, gib, allocate(gib)}}, {}, {bound, 1});
  uint64_t written = 0;
  for (uint64_t frame = 1; frame <= frame_count; ++frame) {
    VkCommandBuffer cmd = gpu->begin();
    for (; written < live + frame * per_frame; ++written)
      gpu->cmd_write(cmd, {buffer, written % live * stride}, 64 + written % 900, written + 1);
    if (frame == frame_count)
      for (uint64_t i = written - live; i < written; ++i)
        gpu->cmd_expect(cmd, {buffer, i % live * stride}, 64 + i % 900, i + 1);
    gpu->submit(graphics, cmd, {{bound, 1}}, {{frames, frame}});
    gpu->wait(frames, frame - 1);
  }
}

}  // namespace
}  // namespace pave::fake
