// Growing an array a step at a time, beside a buffer that doubles.

#include <numeric>

#include "gpu/vulkan/frame_loop.h"
#include "gpu/vulkan/infos.h"
#include "measure.h"
#include "suites.h"

namespace pave::bench {
namespace {

using tool::unwrap;
using tool::vulkan::Device;
using tool::vulkan::full_barrier;

constexpr uint64_t step_bytes = 1_MiB;
constexpr uint32_t steps = 1024;
constexpr int runs = 7;
constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;

/// Both of these start with room for one step, and grow by zeros, as `std::vector::resize` does.
class SparseArray {
 public:
  explicit SparseArray(vk::Allocator& pave)
      : array_(unwrap(pave.create_array<uint32_t>({.capacity = steps * step_bytes / sizeof(uint32_t),
                                                   .usage = usage,
                                                   .backing = Backing::sparse}))) {
    unwrap(array_.reserve(step_bytes / sizeof(uint32_t)));
  }

  void grow(VkCommandBuffer cmd, uint64_t size) {
    unwrap(array_.resize(size / sizeof(uint32_t)));
    unwrap(array_.update(cmd));
  }
  [[nodiscard]] vk::Slice slice() const { return array_.slice(); }
  [[nodiscard]] uint64_t copied() const { return array_.statistics().copied_bytes; }

 private:
  vk::Array<uint32_t> array_;
};

/// It copies only what is in use, clears only what is new, and leaves freeing the old buffer to a later step.
class DoublingBuffer {
 public:
  explicit DoublingBuffer(vk::Allocator& pave) : pave_(pave), buffer_(create(step_bytes)) {}

  void grow(VkCommandBuffer cmd, uint64_t size) {
    full_barrier(cmd);
    if (size > buffer_.size()) {
      vk::Buffer larger = create(2 * buffer_.size());
      const VkBufferCopy region{0, 0, size_};
      vkCmdCopyBuffer(cmd, buffer_.buffer(), larger.buffer(), 1, &region);
      copied_ += size_;
      buffer_ = std::move(larger);
    }
    vkCmdFillBuffer(cmd, buffer_.buffer(), size_, size - size_, 0);
    full_barrier(cmd);
    size_ = size;
  }
  [[nodiscard]] vk::Slice slice() const { return {buffer_.buffer(), 0, buffer_.size()}; }
  [[nodiscard]] uint64_t copied() const { return copied_; }

 private:
  vk::Buffer create(uint64_t size) {
    return unwrap(pave_.create_buffer(tool::vulkan::buffer_info(size, usage), {.dedicated = true}));
  }

  vk::Allocator& pave_;
  vk::Buffer buffer_;
  uint64_t size_ = 0;
  uint64_t copied_ = 0;
};

/// One figure for each run.
struct Growth {
  std::vector<double> worst, second_worst, middle, total;
  uint64_t copied = 0;
};

/// A step is a frame, from the start of its recording until its binds and its work have completed. Each also
/// marks its first word, and the marks are checked at the end.
template <class Growable>
void grow(const Device& device, Growth& growth) {
  vk::Allocator pave = device.create_allocator();
  Growable growable(pave);
  tool::vulkan::FrameLoop frames(device);
  const auto run_frame = [&](const auto& record) {
    record(frames.begin());
    frames.submit(unwrap(pave.advance(frames.point())));
    frames.wait(frames.point());
  };
  for (uint32_t frame = 0; frame < frames.frames_in_flight; ++frame) run_frame(full_barrier);

  std::vector<double> times(steps);
  for (uint32_t step = 0; step < steps; ++step) {
    const Clock::time_point start = Clock::now();
    run_frame([&](VkCommandBuffer cmd) {
      growable.grow(cmd, (step + 1) * step_bytes);
      vkCmdFillBuffer(cmd, growable.slice().buffer, step * step_bytes, sizeof step, step + 1);
    });
    times[step] = nanoseconds_since(start);
  }

  // The mark, and the zero after it.
  std::vector<uint64_t> marks(steps);
  std::vector<vk::Transfer> tickets(steps);
  run_frame([&](VkCommandBuffer cmd) {
    for (uint32_t step = 0; step < steps; ++step) {
      tickets[step] = unwrap(pave.readback(cmd, growable.slice(), step * step_bytes,
                                           std::as_writable_bytes(std::span(&marks[step], 1))));
    }
  });
  for (uint32_t step = 0; step < steps; ++step) {
    if (!unwrap(tickets[step].poll()) || marks[step] != step + 1)
      throw std::runtime_error("a buffer lost its contents as it grew");
  }

  std::ranges::sort(times, std::greater());
  growth.worst.push_back(times[0]);
  growth.second_worst.push_back(times[1]);
  growth.middle.push_back(median(times));
  growth.total.push_back(std::accumulate(times.begin(), times.end(), 0.0));
  growth.copied = growable.copied();
}

}  // namespace

void run_array(const Options& /*options*/, Report& report) {
  const tool::vulkan::Instance instance;
  const tool::vulkan::Adapter& adapter = instance.choose();
  if (adapter.is_cpu() || !adapter.advice.features.sparse_buffers)
    return report.note("Growing an array is skipped: it needs a real GPU with sparse buffers.");
  const Device device(instance, adapter);

  // The first run of each only warms up the driver and the GPU's clocks.
  Growth warm_up, array, doubling;
  for (int run = 0; run <= runs; ++run) {
    grow<SparseArray>(device, run == 0 ? warm_up : array);
    grow<DoublingBuffer>(device, run == 0 ? warm_up : doubling);
  }

  const auto add = [&](const char* figure, std::vector<double> Growth::* times, Target target = {}) {
    report.add({fmt::format("Array to 1 GiB by 1 MiB: {}", figure), Unit::nanoseconds, median(array.*times),
                median(doubling.*times), "doubling", target});
  };
  report.add({"Array to 1 GiB by 1 MiB: bytes copied", Unit::bytes, static_cast<double>(array.copied),
              static_cast<double>(doubling.copied), "doubling", Target::zero()});
  add("worst step", &Growth::worst, Target::at_most(0.2));
  add("second-worst step", &Growth::second_worst);
  add("median step", &Growth::middle);
  add("all steps", &Growth::total);
  const auto spread = [](const Growth& growth) {
    return fmt::format("{:.2f} to {:.2f} ms", std::ranges::min(growth.worst) / 1e6,
                       std::ranges::max(growth.worst) / 1e6);
  };
  report.note(fmt::format(
      "The array's times are medians of {} runs. Their worst steps took {}, and the doubling buffer's {}.",
      runs, spread(array), spread(doubling)));
}

}  // namespace pave::bench
