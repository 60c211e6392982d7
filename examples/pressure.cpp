// Allocates past a heap's limit. Pave trims, then calls back, and then spills to another heap, or refuses
// where there is none. Once memory is released, all is as before.

#include <fmt/core.h>

#include <vector>

#include "gpu/checker.h"
#include "gpu/example.h"
#include "text.h"

using namespace pave::literals;
using pave::tool::bytes_text;
using pave::tool::expect;

template <class Harness>
static void example(const Harness& harness) {
  using Buffer = typename Harness::Buffer;

  // A limit makes the heap small. The listener gives up a cache, which the GPU is not using.
  constexpr uint64_t limit = 32_MiB;
  const uint32_t heap = harness.create_allocator().memory_type_for({}).value().heap;
  uint64_t limits[pave::Budgets::max_heaps] = {};
  limits[heap] = limit;
  typename Harness::Allocator gpu;
  Buffer cache;
  auto desc = harness.allocator_desc();
  desc.limits.heap_bytes = limits;
  desc.on_pressure.notify = [](void* user, const pave::Shortage&) {
    static_cast<Buffer*>(user)->reset_now();
  };
  desc.on_pressure.user = &cache;
  gpu = Harness::Allocator::create(desc).value();

  const auto create = [&](uint64_t size, const typename Harness::MemoryDesc& memory = {}) {
    return gpu.create_buffer(Harness::buffer_info(size, Harness::writable), memory);
  };
  std::vector<Buffer> buffers;
  const auto grow = [&](int count) {
    for (; count > 0; --count) {
      buffers.push_back(create(4_MiB).value());
      expect(!buffers.back().spilled(), "a buffer that fits does not spill");
    }
  };
  const auto show = [&](const char* step, const char* what) {
    const uint64_t held = gpu.budgets().heaps[heap].held_bytes;
    fmt::print("{:9} {:>6} of {} in heap {}: {}\n", step, bytes_text(held), bytes_text(limit), heap, what);
    expect(held <= limit, "the heap stays within its limit");
  };

  // The cache takes a quarter, a pool's empty block lingers in another, and buffers fill the rest.
  cache = create(8_MiB).value();
  const pave::Pool scratch = gpu.create_pool(Harness::buffer_pool(8_MiB)).value();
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
    const pave::Result<Buffer> refused = create(4_MiB);
    expect(!refused && refused.error().code() == pave::ErrorCode::out_of_device_memory,
           "the next buffer is refused");
    show("refusal", refused.error().message().c_str());
  }

  // The last buffer works, wherever it is. Those dropped in the same frame are gone once that has completed.
  pave::tool::Checker shader(harness);
  typename Harness::FrameLoop frames(harness);
  const auto last = std::move(buffers.back());
  shader.write(frames.begin(), {last.buffer(), 0, last.size()}, 42);
  buffers.clear();
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());
  grow(4);
  show("recovery", "all but one were dropped, and four new ones fit");

  shader.check(frames.begin(), {last.buffer(), 0, last.size()}, 42);
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());
  expect(shader.wrong_words() == 0, "the buffer that was kept holds what the GPU wrote");
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
