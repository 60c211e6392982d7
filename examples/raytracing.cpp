// Builds acceleration structures in slices of a sparse arena, which then grows and shrinks around them. They
// point at each other by GPU address, and since none of those changes, they are never rebuilt.

#include <fmt/core.h>

#include <vector>

#include "gpu/example.h"
#include "hit.rchit.h"
#include "miss.rmiss.h"
#include "rays.rgen.h"
#include "raytracing/scene.h"
#include "text.h"

using namespace pave::literals;
using namespace pave::tool;
using vulkan::RayTracer;

static void example(const vulkan::Device& device) {
  auto gpu = device.create_allocator();
  require(gpu.sparse_support());
  constexpr VkBufferUsageFlags usage =
      VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

  // An arena that grows by copying would break them, and says so.
  const auto relocating =
      gpu.create_arena({.capacity = 256_MiB, .usage = usage, .backing = pave::Backing::relocating});
  expect(!relocating && relocating.error().code() == pave::ErrorCode::unsupported,
         "a relocating arena is refused");
  fmt::print("Refused: {}\n", relocating.error().message());

  auto arena = gpu.create_arena({.capacity = 256_MiB, .usage = usage}).value();
  expect(arena.backing() == pave::Backing::sparse, "the arena is sparse");
  RayTracer tracer(device, gpu, {rays_shader, miss_shader, hit_shader});
  std::vector<RayTracer::Structure> structures;
  std::vector<scene::Hit> hits(size_t{scene::side} * scene::side);
  const auto hit_bytes = std::as_writable_bytes(std::span(hits));
  const auto results =
      gpu.create_buffer(vulkan::buffer_info(hit_bytes.size(), vulkan::Harness::writable)).value();
  vulkan::FrameLoop frames(device);

  // These stand for the structures of a passing district. Each is written all over, so any overlap would
  // show.
  std::vector<pave::vk::Slice> district;
  const auto stream_in = [&](VkCommandBuffer cmd, int count) {
    vulkan::full_barrier(cmd);
    for (; count > 0; --count) {
      const pave::vk::Slice& slice = district.emplace_back(arena.allocate(3_MiB).value());
      vkCmdFillBuffer(cmd, slice.buffer, slice.offset, slice.size, 0xDEADBEEF);
    }
  };
  // With this usage, a slice is aligned to the 256 bytes that a structure needs.
  const auto build = [&](VkCommandBuffer cmd, const RayTracer::Input& input) {
    const pave::vk::Slice slice = arena.allocate(input.sizes.accelerationStructureSize).value();
    structures.push_back(tracer.build(cmd, input, slice));
  };
  // Ends a frame with a trace of the last structure, and returns what the arena then holds.
  const auto trace = [&](VkCommandBuffer cmd) {
    vulkan::full_barrier(cmd);
    vkCmdFillBuffer(cmd, results.buffer(), 0, VK_WHOLE_SIZE, 0);
    tracer.trace(cmd, structures.back().address, results.address(), scene::side);
    auto ticket = gpu.readback(cmd, results, 0, hit_bytes).value();
    frames.submit(gpu.advance(frames.point()).value());
    frames.wait(frames.point());
    expect(ticket.poll().value(), "a readback is ready after its frame");
    return arena.statistics().held_bytes;
  };
  const auto show = [&](const char* when) {
    const pave::Statistics memory = arena.statistics();
    fmt::print("{:7} {:>8} live, {:>8} held, {} rays hit\n", when, bytes_text(memory.live_bytes),
               bytes_text(memory.held_bytes),
               hits.size() - static_cast<size_t>(std::ranges::count(hits, scene::Hit{})));
  };

  // Frame 1 builds the meshes, scattered through a district, and then the scene, which holds their addresses.
  VkCommandBuffer cmd = frames.begin();
  for (uint32_t mesh = 0; mesh < scene::mesh_count; ++mesh) {
    stream_in(cmd, 2);
    build(cmd, tracer.describe(scene::mesh(mesh)));
  }
  std::vector<VkAccelerationStructureInstanceKHR> instances;
  for (uint32_t instance = 0; instance < scene::instance_count; ++instance) {
    const auto [x, y, z] = scene::place(instance);
    instances.push_back({.transform = {{{1, 0, 0, x}, {0, 1, 0, y}, {0, 0, 1, z}}},
                         .mask = 0xFF,
                         .accelerationStructureReference = structures[instance % scene::mesh_count].address});
  }
  build(cmd, tracer.describe(instances));
  const uint64_t held_at_first = trace(cmd);
  show("Built:");
  expect(scene::matches_reference(hits), "the rays hit what the CPU says");
  const std::vector<scene::Hit> first_hits = hits;

  // The arena grows past them and shrinks around them. The second time it also fills the gaps between them.
  for (int round = 0; round < 2; ++round) {
    cmd = frames.begin();
    stream_in(cmd, 36 - static_cast<int>(district.size()));
    expect(trace(cmd) > 2 * held_at_first && hits == first_hits, "it has grown, and the hits are the same");
    show("Grown:");

    for (const pave::vk::Slice& slice : std::exchange(district, {})) arena.free(slice).value();
    for (int frame = 0; frame < 8; ++frame) {
      trace(frames.begin());
      expect(hits == first_hits, "the hits are the same as it shrinks");
    }
    expect(arena.statistics().held_bytes < held_at_first / 2, "it has shrunk");
    show("Shrunk:");
  }
  fmt::print("{} structures were each built once, and {} was copied.\n", structures.size(),
             bytes_text(arena.statistics().copied_bytes));
}

int main(int argc, char** argv) {
  return example_main(argc, argv, [](const DeviceOptions& options) {
    if (options.api != GraphicsApi::vulkan)
      require(pave::Error(pave::ErrorCode::unsupported, "it is written for Vulkan"));
    const vulkan::Instance instance({.validate = options.validate});
    const vulkan::Adapter& adapter = instance.choose(options.index);
    fmt::print("On {}\n", adapter.name());
    require(RayTracer::support(adapter));
    example(vulkan::Device(instance, adapter, RayTracer::extras()));
    instance.check_messages();
  });
}
