// Taking slices of a ring, against a bare bump pointer that gives the same answers: an aligned offset and a
// pointer.

#include <random>

#include "gpu/vulkan/device.h"
#include "measure.h"
#include "suites.h"

namespace pave::bench {
namespace {

constexpr size_t slices_per_frame = 10'000;
constexpr uint64_t ring_size = 16_MiB;

struct Slice {
  std::byte* data;
  uint32_t offset;
};

/// It checks for its end, and knows nothing of frames or threads.
struct Bump {
  Slice allocate(uint64_t size) {
    const uint64_t step = (size + mask) & ~mask;
    if (step > ring_size - next) next = 0;
    const uint64_t offset = std::exchange(next, next + step);
    return {base + offset, static_cast<uint32_t>(offset)};
  }

  std::byte* base;
  uint64_t mask;
  uint64_t next = 0;
};

/// The slices are stored, as a renderer's draw list would, and nothing is written to them.
template <class Source>
double time_frame(Source& source, std::span<const uint32_t> sizes, std::span<Slice> out) {
  const Clock::time_point start = Clock::now();
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto slice = source.allocate(sizes[i]);
    out[i] = {slice.data, slice.offset};
  }
  const double time = nanoseconds_since(start);
  if (std::ranges::count(out, nullptr, &Slice::data) > 0)
    throw std::runtime_error("the ring refused a slice");
  return time / static_cast<double>(sizes.size());
}

}  // namespace

/// Sizes are from 16 to 256 bytes. They take turns a frame at a time, and each figure is the median frame.
void run_ring(const Options& options, Report& report) {
  const tool::vulkan::Instance instance;
  const tool::vulkan::Device device(instance, instance.choose());
  vk::Allocator pave = device.create_allocator();
  vk::Ring ring = pave.create_ring({.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, .size = ring_size}).value();
  vk::Ring::Cursor cursor = ring.cursor();
  std::vector<std::byte> memory(ring_size);
  Bump bump{memory.data(), ring.alignment() - 1};

  std::mt19937_64 random(options.seed);
  std::vector<uint32_t> sizes(slices_per_frame);
  for (uint32_t& size : sizes) size = static_cast<uint32_t>(16 + random() % 241);
  std::vector<Slice> out(slices_per_frame);
  std::vector<double> by_cursor, by_ring, by_bump;
  for (uint64_t frame = 2; frame < 2000; ++frame) {
    by_cursor.push_back(time_frame(cursor, sizes, out));
    by_bump.push_back(time_frame(bump, sizes, out));
    by_ring.push_back(time_frame(ring, sizes, out));
    pave.report_completed(frame - 2).value();
    pave.advance({.value = frame}).value();
  }
  report.add({"Ring allocation, by a cursor", Unit::nanoseconds, median(by_cursor), median(by_bump),
              "bump pointer", Target::at_most(2.5)});
  report.add({"The same without one, so with a lock", Unit::nanoseconds, median(by_ring), median(by_bump),
              "bump pointer"});
}

}  // namespace pave::bench
