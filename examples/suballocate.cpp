// Puts 10,000 buffers and some images in a handful of driver allocations. A shader then doubles one buffer,
// and all the rest stay as they were.

#include <fmt/core.h>

#include <numeric>
#include <vector>

#include "gpu/example.h"
#include "text.h"
#include "twice.comp.h"

using pave::tool::bytes_text;
using pave::tool::expect;
using Words = std::vector<uint32_t>;

template <class Harness>
static void example(const Harness& harness) {
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();

  // Each resource comes from its usual create info. Pave picks the memory type, finds room and binds.
  // Where a buffer of its own would take 64 KiB, as on Direct3D 12, these are slices of shared ones.
  std::vector<typename Harness::Buffer> buffers(10'000);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const auto info = Harness::buffer_info(256 * (1 + i % 3), Harness::writable);
    buffers[i] = gpu.create_buffer(info, {.shared = Harness::pads_buffers}).value();
  }
  const auto texture = Harness::texture_info(128, 8);
  std::vector<typename Harness::Image> images(16);
  for (auto& image : images) image = gpu.create_image(texture).value();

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
  typename Harness::Kernel twice(harness, twice_shader);
  typename Harness::FrameLoop frames(harness);
  auto cmd = frames.begin();
  for (const auto& image : images) {
    const auto mips = image.range(Harness::fresh, Harness::sampled);
    gpu.upload(cmd, mips, fresh_words(mips.size().value())).value();
  }
  for (const auto& buffer : buffers)
    gpu.upload(cmd, buffer, 0, fresh_words(buffer.size()), {.barriers = false}).value();
  frames.submit(gpu.advance(frames.point()).value());

  // Frame 2 doubles one buffer in the middle of a block...
  constexpr size_t chosen = 5000;
  const auto& target = buffers[chosen];
  const auto shares_block = [&](size_t i) {
    return Harness::block_of(buffers[i]) == Harness::block_of(target);
  };
  expect(shares_block(chosen - 1) || shares_block(chosen + 1),
         "the buffer has a neighbour in its allocation");
  const auto count = static_cast<uint32_t>(target.size() / sizeof(uint32_t));
  cmd = frames.begin();
  twice.bind(target.buffer(), target.offset(), target.size());
  twice.dispatch(cmd, (count + 63) / 64, count);
  for (uint32_t& word : expected[images.size() + chosen]) word *= 2;

  // ...and reads everything back. One barrier serves all the buffers.
  std::vector<Words> found;
  std::vector<typename Harness::Transfer> tickets;
  tickets.reserve(expected.size());
  const auto next_room = [&] {
    Words& words = found.emplace_back(expected[found.size()].size());
    return std::as_writable_bytes(std::span(words));
  };
  Harness::barrier(cmd);
  for (const auto& image : images)
    tickets.push_back(
        gpu.readback(cmd, image.range(Harness::sampled, Harness::sampled), next_room()).value());
  for (const auto& buffer : buffers)
    tickets.push_back(gpu.readback(cmd, buffer, 0, next_room(), {.barriers = false}).value());
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());

  for (auto& ticket : tickets) expect(ticket.poll().value(), "a readback is ready after its frame");
  expect(found == expected, "one buffer is doubled, and all else is as it was");
  fmt::print("Buffer {} is doubled, at offset {} of its allocation. Every other word is unchanged.\n", chosen,
             target.memory_offset());
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
