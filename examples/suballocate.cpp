// Puts 10,000 buffers and some images in a handful of driver allocations. A shader then doubles one buffer,
// and all the rest stay as they were.

#include <fmt/core.h>
#include <pave/vulkan.h>

#include <numeric>
#include <vector>

#include "gpu/example.h"
#include "gpu/frame_loop.h"
#include "gpu/infos.h"
#include "gpu/kernel.h"
#include "text.h"
#include "twice.comp.h"

using pave::tool::bytes_text;
using pave::tool::expect;
using Words = std::vector<uint32_t>;

static void example(const pave::tool::Device& device) {
  auto gpu = pave::vk::Allocator::create(device.allocator_desc()).value();

  // Each resource comes from its usual create info. Pave picks the memory type, finds room and binds.
  std::vector<pave::vk::Buffer> buffers(10'000);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const auto info = pave::tool::buffer_info(256 * (1 + i % 3), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    buffers[i] = gpu.create_buffer(info).value();
  }
  constexpr VkImageUsageFlags usage =
      VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  const auto texture = pave::tool::image_info(VK_FORMAT_R8G8B8A8_UNORM, {128, 128}, usage, 8);
  std::vector<pave::vk::Image> images(16);
  for (pave::vk::Image& image : images) image = gpu.create_image(texture).value();

  const pave::AllocatorStatistics memory = gpu.statistics();
  fmt::print("{} buffers and {} images: {} live, {} held, in {} driver allocations\n", buffers.size(),
             images.size(), bytes_text(memory.live_bytes), bytes_text(memory.held_bytes), memory.block_count);
  expect(memory.block_count <= 8, "a handful of allocations hold them all");

  // No two words are alike, so any overlap between resources would show.
  uint32_t next_word = 1;
  std::vector<Words> expected;
  const auto fresh_words = [&](uint64_t size) {
    Words& words = expected.emplace_back(size / sizeof(uint32_t));
    std::iota(words.begin(), words.end(), next_word);
    next_word = words.back() + 1;
    return std::as_bytes(std::span(words));
  };

  // Frame 1 fills them. The buffers need no barriers of their own, as the dispatch starts with one.
  constexpr VkImageLayout sampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
  pave::tool::Kernel twice(device, twice_spirv);
  pave::tool::FrameLoop frames(device);
  VkCommandBuffer cmd = frames.begin();
  for (const pave::vk::Image& image : images) {
    const pave::vk::ImageRange mips = image.range(VK_IMAGE_LAYOUT_UNDEFINED, sampled);
    gpu.upload(cmd, mips, fresh_words(mips.size().value())).value();
  }
  for (const pave::vk::Buffer& buffer : buffers)
    gpu.upload(cmd, buffer, 0, fresh_words(buffer.size()), {.barriers = false}).value();
  frames.submit(gpu.advance(frames.point()).value());

  // Frame 2 doubles one buffer in the middle of a block...
  constexpr size_t chosen = 5000;
  const pave::vk::Buffer& target = buffers[chosen];
  expect(target.memory() == buffers[chosen - 1].memory() || target.memory() == buffers[chosen + 1].memory(),
         "the buffer has a neighbour in its allocation");
  const auto count = static_cast<uint32_t>(target.size() / sizeof(uint32_t));
  cmd = frames.begin();
  twice.bind(target.buffer(), target.offset(), target.size());
  twice.dispatch(cmd, (count + 63) / 64, count);
  for (uint32_t& word : expected[images.size() + chosen]) word *= 2;

  // ...and reads everything back. `submit` ends with the barrier to the host.
  std::vector<Words> found;
  std::vector<pave::vk::Transfer> tickets;
  tickets.reserve(expected.size());
  const auto next_room = [&] {
    Words& words = found.emplace_back(expected[found.size()].size());
    return std::as_writable_bytes(std::span(words));
  };
  pave::tool::full_barrier(cmd);
  for (const pave::vk::Image& image : images)
    tickets.push_back(gpu.readback(cmd, image.range(sampled, sampled), next_room()).value());
  for (const pave::vk::Buffer& buffer : buffers)
    tickets.push_back(gpu.readback(cmd, buffer, 0, next_room(), {.barriers = false}).value());
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());

  for (pave::vk::Transfer& ticket : tickets)
    expect(ticket.is_ready().value(), "a readback is ready after its frame");
  expect(found == expected, "one buffer is doubled, and all else is as it was");
  fmt::print("Buffer {} is doubled, at offset {} of its allocation. Every other word is unchanged.\n", chosen,
             target.memory_offset());
}

int main(int argc, char** argv) { return pave::tool::run_example(argc, argv, example); }
