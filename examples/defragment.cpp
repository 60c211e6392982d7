// Fragments buffers and textures, and then defragments them while frames run and allocations come and go.

#include <fmt/core.h>

#include <list>
#include <random>

#include "gpu/checker.h"
#include "gpu/example.h"
#include "text.h"

using namespace pave::literals;
using pave::tool::bytes_text;
using pave::tool::expect;

static std::vector<std::byte> texels_of(uint32_t seed, uint64_t size) {
  std::minstd_rand random(seed);
  std::vector<std::byte> texels(size);
  for (std::byte& each : texels) each = static_cast<std::byte>(random());
  return texels;
}

template <class Harness>
static void example(const Harness& harness) {
  struct Asset {
    uint32_t seed;
    typename Harness::Buffer mesh;
    typename Harness::Image texture;
  };
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();
  pave::tool::Checker shader(harness);
  std::list<Asset> assets;
  typename Harness::FrameLoop frames(harness);
  std::minstd_rand random(1);

  // Each opts in, and says where its handle is to be found.
  const auto create = [&] {
    Asset& asset = assets.emplace_back(static_cast<uint32_t>(random()));
    const typename Harness::MemoryDesc desc{.movable = true, .user = &asset};
    if (random() % 3 == 0) {
      asset.texture = gpu.create_image(Harness::texture_info(64u << random() % 3, 4), desc).value();
    } else {
      asset.mesh =
          gpu.create_buffer(Harness::buffer_info(64_KiB * (1 + random() % 3), Harness::writable), desc)
              .value();
    }
  };
  const auto fill = [&](auto cmd, const Asset& asset) {
    if (asset.mesh) return shader.write(cmd, {asset.mesh.buffer(), 0, asset.mesh.size()}, asset.seed);
    const auto mips = asset.texture.range(Harness::fresh, Harness::sampled);
    gpu.upload(cmd, mips, texels_of(asset.seed, mips.size().value())).value();
  };
  const auto end_frame = [&] { frames.submit(gpu.advance(frames.point()).value()); };
  const auto show = [&](const char* when) {
    const pave::AllocatorStatistics memory = gpu.statistics();
    fmt::print("{:7} {:>8} live, {:>8} held in {:2} blocks\n", when, bytes_text(memory.live_bytes),
               bytes_text(memory.held_bytes), memory.block_count);
    return memory;
  };

  // A level leaves one in twenty of its assets behind.
  while (assets.size() < 600) create();
  assets.remove_if([index = 0](const Asset&) mutable { return index++ % 20 != 0; });
  auto cmd = frames.begin();
  for (const Asset& asset : assets) fill(cmd, asset);
  for (int frame = 0; frame < 10; ++frame, cmd = frames.begin()) end_frame();
  const pave::AllocatorStatistics before = show("Before:");

  int moves = 0;
  for (int frame = 0; frame < 40; ++frame, cmd = frames.begin()) {
    Harness::barrier(cmd);
    while (auto move = gpu.next_move({.max_bytes = 1_MiB, .max_moves = 4}).value()) {
      Asset& asset = *static_cast<Asset*>(move.user());
      (asset.mesh ? move.apply(cmd, asset.mesh) : move.apply(cmd, asset.texture, Harness::sampled)).value();
      ++moves;  // an engine would remake its views here
    }
    if (frame < 10) {
      assets.pop_front();
      create();
      fill(cmd, assets.back());
    }
    for (const Asset& asset : assets) {
      if (asset.mesh) shader.check(cmd, {asset.mesh.buffer(), 0, asset.mesh.size()}, asset.seed);
    }
    end_frame();
  }
  const pave::AllocatorStatistics after = show("After:");
  fmt::print("{} moves copied {}.\n", moves, bytes_text(after.copied_bytes));

  for (const Asset& asset : assets) {
    if (!asset.texture) continue;
    const auto mips = asset.texture.range(Harness::sampled, Harness::sampled);
    std::vector<std::byte> found(mips.size().value());
    auto ticket = gpu.readback(cmd, mips, found).value();
    end_frame();
    frames.wait(frames.point());
    expect(ticket.poll().value() && found == texels_of(asset.seed, found.size()),
           "each texture keeps its texels");
    cmd = frames.begin();
  }
  end_frame();
  frames.wait(frames.point());
  expect(shader.wrong_words() == 0, "each buffer kept every word, in every frame");
  expect(after.held_bytes < before.held_bytes / 4, "most of the memory has gone back");
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
