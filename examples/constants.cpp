// Draws 10,000 tiles a frame, each with its own constants from a ring, and checks every pixel of every frame.

#include <fmt/core.h>

#include <vector>

#include "flat.frag.h"
#include "gpu/example.h"
#include "text.h"
#include "tile.vert.h"

using namespace pave::literals;
using pave::tool::bytes_text;
using pave::tool::expect;

constexpr uint32_t columns = 100;
constexpr uint32_t draws = columns * columns;
constexpr uint32_t tile_pixels = 2;
constexpr uint32_t width = columns * tile_pixels;
constexpr uint32_t frame_count = 6;

struct Constants {
  float x, y, side;
  uint32_t rgba;
};

/// No two draws have the same colour, even in different frames, so constants that are overwritten early show.
static Constants constants_of(uint32_t frame, uint32_t draw) {
  constexpr float side = 1.0F / columns;
  const uint32_t row = draw / columns;
  return {static_cast<float>(draw % columns) * side, static_cast<float>(row) * side, side,
          0xFF000000 | (frame * draws + draw)};
}

template <class Harness>
static void example(const Harness& harness) {
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();
  const auto info = Harness::target_info(width);
  const auto image = gpu.create_image(info).value();
  const typename Harness::Canvas canvas(harness, image.image(), info);
  typename Harness::Painter painter(harness, canvas, tile_shader, flat_shader);

  // The ring starts too small, and finds its own size. A cursor is one thread's way in, and takes no lock.
  auto ring = gpu.create_ring({.usage = Harness::constants, .size = 64_KiB}).value();
  auto cursor = ring.cursor();

  std::vector pixels(frame_count, std::vector<uint32_t>(size_t{width} * width));
  std::vector<typename Harness::Transfer> tickets;
  typename Harness::FrameLoop frames(harness);
  for (uint32_t frame = 0; frame < frame_count; ++frame) {
    auto cmd = frames.begin();
    canvas.begin(cmd);
    painter.bind(cmd);
    for (uint32_t draw = 0; draw < draws; ++draw) {
      const auto slice = cursor.push(constants_of(frame, draw));
      if (!slice) cursor.last_error().value();
      // On Vulkan its offset is a dynamic offset, and on Direct3D 12 its address is a root CBV.
      painter.draw(cmd, slice, 4);
    }
    canvas.end(cmd);
    const auto drawn = image.range(canvas.layout, canvas.layout);
    tickets.push_back(gpu.readback(cmd, drawn, std::as_writable_bytes(std::span(pixels[frame]))).value());
    // Nothing is freed: the ring has this frame's space back once the GPU has finished with it.
    frames.submit(gpu.advance(frames.point()).value());
  }
  frames.wait(frames.point());

  for (uint32_t frame = 0; frame < frame_count; ++frame) {
    expect(tickets[frame].poll().value(), "a readback is ready after its frame");
    for (uint32_t i = 0; i < width * width; ++i) {
      const uint32_t draw = i / width / tile_pixels * columns + i % width / tile_pixels;
      expect(pixels[frame][i] == constants_of(frame, draw).rgba, "each pixel has its draw's colour");
    }
  }
  fmt::print("{} frames of {} draws, with {} bytes of constants each: every pixel is right.\n", frame_count,
             draws, sizeof(Constants));

  // For comparison, a buffer for each draw of each frame in flight, or as many as it takes to fill 64 MiB.
  auto other = Harness::Allocator::create(harness.allocator_desc()).value();
  const auto one_draw = Harness::buffer_info(sizeof(Constants), Harness::constants);
  const size_t needed = size_t{draws} * frames.frames_in_flight;
  std::vector<typename Harness::Buffer> buffers;
  while (buffers.size() < needed && other.statistics().held_bytes < 64_MiB)
    buffers.push_back(other.create_buffer(one_draw, {.intent = pave::Intent::dynamic}).value());

  gpu.submit_binds().value();  // retires the buffers that the ring outgrew
  const pave::RingStatistics used = ring.statistics();
  fmt::print("The ring:          {:>8} held, 1 buffer, slices aligned to {} bytes\n",
             bytes_text(used.held_bytes), ring.alignment());
  fmt::print(
      "A buffer per draw: {:>8} held by {} of the {} buffers, without what the driver keeps for each\n",
      bytes_text(other.statistics().held_bytes), buffers.size(), needed);
  expect(used.size < used.pushed_bytes + used.skipped_bytes, "the ring has used its space more than once");
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
