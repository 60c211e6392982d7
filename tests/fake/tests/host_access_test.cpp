// Real bytes between the host and the device.

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

// Of the phone.
constexpr uint32_t coherent = 0;
constexpr uint32_t cached = 1;

constexpr VkPipelineStageFlags host = VK_PIPELINE_STAGE_HOST_BIT;

class HostAccess : public Rig {
 protected:
  HostAccess() { restart(phone(), {.real_bytes = true}); }

  void flush(VkDeviceMemory memory, uint64_t offset = 0, uint64_t size = VK_WHOLE_SIZE) {
    const VkMappedMemoryRange range{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, offset, size};
    result = VK(vkFlushMappedMemoryRanges)(gpu->device(), 1, &range);
  }

  void invalidate(VkDeviceMemory memory, uint64_t offset = 0, uint64_t size = VK_WHOLE_SIZE) {
    const VkMappedMemoryRange range{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, offset, size};
    result = VK(vkInvalidateMappedMemoryRanges)(gpu->device(), 1, &range);
  }

  std::string device_reads(Target target, const std::vector<std::byte>& bytes) {
    VkCommandBuffer cmd = gpu->begin();
    gpu->cmd_expect_bytes(cmd, target, bytes);
    gpu->submit(graphics, cmd);
    return broken();
  }

  VkCommandBuffer copying_data_to(const Mapped& target) {
    const Mapped source = mapped(page, coherent);
    source.write(data);
    VkCommandBuffer cmd = gpu->begin();
    copy(cmd, source.buffer, target.buffer, {0, 0, data.size()});
    return cmd;
  }

  const std::vector<std::byte> data = random_bytes(256);
};

TEST_F(HostAccess, RangesAreWholeAtomsOfAMapping) {
  VkDeviceMemory memory = allocate(39'824, cached);
  const auto with = [&](uint64_t offset, uint64_t size) {
    flush(memory, offset, size);
    std::string rules = broken();
    invalidate(memory, offset, size);
    EXPECT_EQ(broken(), rules);
    return rules;
  };
  EXPECT_EQ(with(0, 64), "H2");
  map(memory, 64);
  EXPECT_EQ(with(128, VK_WHOLE_SIZE), "");
  EXPECT_EQ(with(64, 39'824 - 64), "");
  EXPECT_EQ(with(64, 39'816 - 64), "H2");
  EXPECT_EQ(with(64, 39'872 - 64), "H2");
  EXPECT_EQ(with(96, 64), "H2");
  EXPECT_EQ(with(0, 128), "H2");
  EXPECT_EQ(with(39'872, VK_WHOLE_SIZE), "H2");
  invalidate(memory, 64, 64);
  EXPECT_THAT(gpu->last_flush(), testing::ElementsAre(MappedRange{memory, 64, 39'824 - 64}));
  EXPECT_THAT(gpu->last_invalidate(), testing::ElementsAre(MappedRange{memory, 64, 64}));
  VK(vkFlushMappedMemoryRanges)(gpu->device(), 0, nullptr);
  EXPECT_EQ(broken(), "usage");
  gpu->fail_call(1, VK_ERROR_OUT_OF_HOST_MEMORY);
  flush(memory, 64);
  EXPECT_EQ(result, VK_ERROR_OUT_OF_HOST_MEMORY);
}

TEST_F(HostAccess, NonCoherentNeighboursShareNoAtom) {
  for (const uint32_t type : {coherent, cached}) {
    VkDeviceMemory memory = allocate(page, type);
    destroy(attach(create(16), memory));
    attach(create(16), memory, 32);
    attach(create(16), memory, 64);
    EXPECT_EQ(broken(), "");
    for (const uint64_t offset : {0U, 112U}) {
      attach(create(16), memory, offset);
      EXPECT_EQ(broken(), type == cached ? "H3" : "");
    }
  }
}

TEST_F(HostAccess, TheDeviceSeesOnlyTheAtomsThatAreFlushed) {
  const Mapped target = mapped(page, cached);
  target.write(data);
  EXPECT_EQ(device_reads({target.buffer, 0}, data), "contents");
  flush(target.memory, 0, 192);
  EXPECT_EQ(device_reads({target.buffer, 0}, data), "contents");
  flush(target.memory, 192, 64);
  EXPECT_EQ(device_reads({target.buffer, 0}, data), "");
}

TEST_F(HostAccess, ACommandReadsWhenItExecutes) {
  const Mapped ring = mapped(page, coherent);
  ring.write(data);
  VkCommandBuffer cmd = gpu->begin();
  gpu->cmd_expect_bytes(cmd, {ring.buffer, 0}, data);
  gpu->submit(graphics, cmd);
  ring.data[255] = ~ring.data[255];
  EXPECT_EQ(broken(), "contents");
}

TEST_F(HostAccess, AReadbackTakesABarrierAWaitAndThenAnInvalidate) {
  for (const uint32_t type : {coherent, cached}) {
    const Mapped target = mapped(page, type);
    VkCommandBuffer cmd = copying_data_to(target);
    barrier_to_host(cmd);
    const Submission submission = gpu->submit(graphics, cmd);
    gpu->step();
    invalidate(target.memory);
    EXPECT_NE(target.read(256), data);
    gpu->wait(submission);
    EXPECT_EQ(target.read(256) == data, type == coherent);
    invalidate(target.memory);
    EXPECT_EQ(target.read(256), data);
  }
}

TEST_F(HostAccess, TheBarrierMustReachFromTheWriteToHostReads) {
  constexpr VkAccessFlags written = VK_ACCESS_TRANSFER_WRITE_BIT;
  constexpr VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  for (const uint32_t type : {coherent, cached}) {
    const auto arrives = [&](VkAccessFlags flushed, VkPipelineStageFlags to, VkAccessFlags seen) {
      const Mapped target = mapped(page, type);
      VkCommandBuffer cmd = copying_data_to(target);
      barrier(cmd, transfer, flushed, to, seen);
      gpu->submit(graphics, cmd, {}, {{frames, gpu->value(frames) + 1}});
      gpu->wait(frames, gpu->value(frames) + 1);
      invalidate(target.memory);
      return target.read(256) == data;
    };
    EXPECT_TRUE(arrives(written, host, VK_ACCESS_MEMORY_READ_BIT));
    EXPECT_FALSE(arrives(0, host, VK_ACCESS_HOST_READ_BIT));
    EXPECT_FALSE(arrives(written, host, VK_ACCESS_HOST_WRITE_BIT));
    EXPECT_FALSE(arrives(written, all, VK_ACCESS_MEMORY_READ_BIT));
    EXPECT_EQ(broken(), "");
    EXPECT_FALSE(arrives(written, all, VK_ACCESS_HOST_READ_BIT));
    EXPECT_EQ(broken(), "H4");
  }
}

TEST_F(HostAccess, TheHostMayOverwriteWhatItNeverSaw) {
  const Mapped target = mapped(page, coherent);
  const std::vector<std::byte> own = random_bytes(128, 2);
  target.write(own);
  gpu->wait(gpu->submit(graphics, copying_data_to(target)));
  EXPECT_EQ(device_reads({target.buffer, 0}, data), "");
  target.write(own);
  std::vector<std::byte> both = data;
  std::ranges::copy(own, both.begin());
  EXPECT_EQ(device_reads({target.buffer, 0}, both), "");

  VkCommandBuffer cmd = gpu->begin();
  barrier_to_host(cmd);
  gpu->wait(gpu->submit(gpu->queue(0, 1), cmd));
  EXPECT_EQ(target.read(256), both);
}

TEST_F(HostAccess, FillsAndStrayWritesChangeBytes) {
  VkBuffer buffer = plain();
  VkCommandBuffer cmd = gpu->begin();
  VK(vkCmdFillBuffer)(cmd, buffer, 0, 12, 0x07070707);
  VK(vkCmdFillBuffer)(cmd, buffer, 12, 16, 0);
  gpu->cmd_barrier(cmd);
  gpu->cmd_expect(cmd, {buffer, 12}, 16, 0);
  gpu->submit(graphics, cmd);
  const std::vector sevens(12, std::byte{7});
  EXPECT_EQ(device_reads({buffer, 0}, sevens), "");
  cmd = gpu->begin();
  gpu->cmd_stray_write(cmd, {buffer, 11}, 1);
  gpu->submit(graphics, cmd);
  EXPECT_EQ(device_reads({buffer, 0}, sevens), "contents");
}

TEST_F(HostAccess, BytesRoundTripThroughASparseBuffer) {
  restart(discrete(), {.real_bytes = true});
  constexpr uint64_t half = 32 * page;
  const std::vector<std::byte> bytes = random_bytes(2 * half - 7);
  const Mapped up = mapped(2 * half), down = mapped(2 * half);
  VkBuffer buffer = sparse(gib);
  bind(buffer, {{page, half, allocate(gib), 3 * page}, {page + half, half, allocate(half)}}, {}, {bound, 1});
  up.write(bytes, 1);
  VkCommandBuffer cmd = gpu->begin();
  copy(cmd, up.buffer, buffer, {1, page + 5, bytes.size()});
  gpu->cmd_barrier(cmd);
  copy(cmd, buffer, down.buffer, {page + 5, 2, bytes.size()});
  barrier_to_host(cmd);
  gpu->wait(gpu->submit(graphics, cmd, {{bound, 1}}));
  EXPECT_TRUE(down.read(bytes.size(), 2) == bytes);
}

TEST_F(HostAccess, BytesNeedTheirOption) {
  restart(discrete());
  EXPECT_EQ(device_reads({plain(), 0}, data), "unmodelled");
}

}  // namespace
}  // namespace pave::fake
