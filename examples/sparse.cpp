// Reserves a gigabyte, commits a little at each end, and lets one end go again.

#include <fmt/core.h>
#include <pave/vulkan.h>

#include <cstring>

#include "gpu/example.h"
#include "gpu/frame_loop.h"

using namespace pave::literals;
using pave::tool::expect;

static void example(const pave::tool::Device& device) {
  auto gpu = pave::vk::Allocator::create(device.allocator_desc()).value();
  pave::tool::require(gpu.sparse_support());
  const auto show = [&](const char* when) {
    const pave::AllocatorStatistics memory = gpu.statistics();
    fmt::print("{:28} {:>8} bytes live, {:>8} held\n", when, memory.live_bytes, memory.held_bytes);
  };

  constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  auto readback =
      gpu.create_arena({.capacity = 4_KiB, .usage = usage, .intent = pave::Intent::readback}).value();
  auto buffer = gpu.create_sparse_buffer({.size = 1_GiB, .usage = usage}).value();
  pave::tool::FrameLoop frames(device);
  show("1 GiB reserved:");

  // Frame 1 commits both ends and fills them. Its submission waits on `ready`, when the pages are bound.
  constexpr uint64_t low = 0;
  constexpr uint64_t high = 1_GiB - 1_KiB;
  VkCommandBuffer cmd = frames.begin();
  buffer.commit(low, 1_KiB).value();
  buffer.commit(high, 1_KiB).value();
  vkCmdFillBuffer(cmd, buffer.buffer(), low, 1_KiB, 111);
  vkCmdFillBuffer(cmd, buffer.buffer(), high, 1_KiB, 222);
  frames.submit(gpu.advance(frames.point()).value());
  show("both ends committed:");

  // Frame 2 reads the high end and decommits it. That is safe: the pages stay until the frame has completed.
  const pave::vk::Slice words = readback.allocate(2 * sizeof(uint32_t)).value();
  const auto read_word = [&](uint64_t offset, uint64_t index) {
    const VkBufferCopy copy{offset, words.offset + index * sizeof(uint32_t), sizeof(uint32_t)};
    pave::tool::full_barrier(cmd);
    vkCmdCopyBuffer(cmd, buffer.buffer(), words.buffer, 1, &copy);
  };
  cmd = frames.begin();
  read_word(high, 1);
  buffer.decommit(high, 1_KiB).value();
  frames.submit(gpu.advance(frames.point()).value());

  // A few frames later its granule has been unbound and its memory is back with the driver.
  const uint64_t held_before = gpu.statistics().held_bytes;
  for (int frame = 3; frame <= 15; ++frame) {
    cmd = frames.begin();
    read_word(low, 0);
    frames.submit(gpu.advance(frames.point()).value());
  }
  frames.wait(frames.point());
  show("high end decommitted:");

  uint32_t values[2];
  std::memcpy(values, words.data, sizeof values);
  expect(values[0] == 111 && values[1] == 222, "each end keeps what was written to it");
  expect(buffer.is_committed(low, 1_KiB) && !buffer.is_committed(high, 1), "only the low end is committed");
  expect(gpu.statistics().held_bytes < held_before, "the high end's memory has gone back");
}

int main(int argc, char** argv) { return pave::tool::run_example(argc, argv, example); }
