#pragma once

#include "gpu/vulkan/frame_loop.h"
#include "gpu/vulkan/kernel.h"
#include "measure.h"
#include "read.comp.h"

namespace pave::bench {

/// Measures how fast a shader reads buffers of one allocator.
class Reader {
 public:
  Reader(const tool::vulkan::Device& device, vk::Allocator& pave)
      : pave_(pave), kernel_(device, read_shader), frames_(device) {}

  void fill(VkBuffer buffer, uint64_t size) {
    time([&](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, buffer, 0, size, 0x9E3779B1); });
  }

  /// In bytes a second, over `passes` in one submission.
  double read(uint64_t address, uint64_t size, int passes) {
    constexpr uint64_t bytes_per_group = uint64_t{256} * 8 * 16;  // as in read.comp
    return 1e9 * static_cast<double>(size) * passes / time([&](VkCommandBuffer cmd) {
             for (int pass = 0; pass < passes; ++pass)
               kernel_.dispatch(cmd, static_cast<uint32_t>(size / bytes_per_group), address);
           });
  }

  /// After an idle spell, a GPU's clocks halve its speed.
  void warm_up(uint64_t address, uint64_t size) {
    for (const Clock::time_point start = Clock::now(); nanoseconds_since(start) < 0.5e9;)
      read(address, size, 10);
  }

 private:
  double time(const std::function<void(VkCommandBuffer)>& record) {
    record(frames_.begin());
    const vk::Point ready = tool::unwrap(pave_.advance(frames_.point()));
    const Clock::time_point start = Clock::now();
    frames_.submit(ready);
    frames_.wait(frames_.point());
    return nanoseconds_since(start);
  }

  vk::Allocator& pave_;
  tool::vulkan::Kernel kernel_;
  tool::vulkan::FrameLoop frames_;
};

}  // namespace pave::bench
