// Allocates past a heap's limit. Pave trims, then calls back, and then spills to another heap, or refuses
// where there is none. Once memory is released, all is as before.

#include <fmt/core.h>
#include <pave/vulkan.h>

#include <vector>

#include "gpu/example.h"
#include "gpu/frame_loop.h"
#include "gpu/infos.h"
#include "text.h"

using namespace pave::literals;
using pave::tool::bytes_text;
using pave::tool::expect;

static void example(const pave::tool::Device& device) {
  // A limit makes the heap small. The listener gives up a cache, which the GPU is not using.
  constexpr uint64_t limit = 32_MiB;
  const uint32_t heap = device.create_allocator().memory_type_for({}).value().heap;
  uint64_t limits[pave::Budgets::max_heaps] = {};
  limits[heap] = limit;
  pave::vk::Allocator gpu;
  pave::vk::Buffer cache;
  pave::vk::AllocatorDesc desc = device.allocator_desc();
  desc.limits.heap_bytes = limits;
  desc.on_pressure.notify = [](void* user, const pave::Shortage&) {
    static_cast<pave::vk::Buffer*>(user)->reset_now();
  };
  desc.on_pressure.user = &cache;
  gpu = pave::vk::Allocator::create(desc).value();

  const auto create = [&](uint64_t size, const pave::vk::MemoryDesc& memory = {}) {
    return gpu.create_buffer(pave::tool::buffer_info(size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), memory);
  };
  std::vector<pave::vk::Buffer> buffers;
  const auto grow = [&](int count) {
    for (; count > 0; --count) {
      buffers.push_back(create(4_MiB).value());
      expect(!buffers.back().spilled(), "a buffer that fits does not spill");
    }
  };
  const auto show = [&](const char* step, const char* what) {
    const uint64_t held = gpu.budgets().heaps[heap].held;
    fmt::print("{:9} {:>6} of {} in heap {}: {}\n", step, bytes_text(held), bytes_text(limit), heap, what);
    expect(held <= limit, "the heap stays within its limit");
  };

  // The cache takes a quarter, a pool's empty block lingers in another, and buffers fill the rest.
  cache = create(8_MiB).value();
  const pave::Pool scratch = gpu.create_pool({.block_size = 8_MiB}).value();
  create(1_MiB, {.pool = &scratch}).value().reset_now();
  grow(4);
  expect(scratch.block_count() == 1, "an empty block lingers while there is room");
  show("full", "four buffers, a cache and an empty block");

  grow(2);
  expect(scratch.block_count() == 0 && cache, "Pave trims before it calls back");
  show("trim", "the empty block made room for two more");

  grow(2);
  expect(!cache, "the listener is called when there is nothing to trim");
  show("callback", "the cache made room for two more");

  // Nothing is left to give. The next buffer goes to slower memory if the device has any.
  if (gpu.budgets().heap_count > 1) {
    buffers.push_back(create(4_MiB).value());
    expect(buffers.back().spilled(), "the next buffer spills");
    show("spill", "one more went to another heap");
  } else {
    const pave::Result<pave::vk::Buffer> refused = create(4_MiB);
    expect(!refused && refused.error().code() == pave::ErrorCode::out_of_device_memory,
           "the next buffer is refused");
    show("refusal", refused.error().message().c_str());
  }

  // The last buffer works, wherever it is. Those dropped in the same frame are gone once that has completed.
  pave::tool::FrameLoop frames(device);
  const pave::vk::Buffer last = std::move(buffers.back());
  vkCmdFillBuffer(frames.begin(), last.buffer(), 0, last.size(), 42);
  buffers.clear();
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());
  grow(4);
  show("recovery", "all but one were dropped, and four new ones fit");

  uint32_t word = 0;
  const auto bytes = std::as_writable_bytes(std::span(&word, 1));
  pave::vk::Transfer ticket = gpu.readback(frames.begin(), last, last.size() - sizeof word, bytes).value();
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());
  expect(ticket.is_ready().value() && word == 42, "the buffer that was kept holds what the GPU wrote");
}

int main(int argc, char** argv) { return pave::tool::run_example(argc, argv, example); }
