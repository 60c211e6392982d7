#pragma once

#include <pave/vulkan.h>

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "fake/device.h"
#include "support/counting_host.h"
#include "support/results.h"

namespace pave::test {

inline constexpr VkBufferUsageFlags storage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
inline constexpr VkBufferUsageFlags addressed = storage | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
inline constexpr Backing all_backings[] = {Backing::sparse, Backing::fixed, Backing::relocating,
                                           Backing::blocks};

VkBufferCreateInfo buffer_info(uint64_t size, VkBufferUsageFlags usage = addressed);
/// An optimal image that can be sampled and copied both ways. It is 3D if it has depth.
VkImageCreateInfo image_info(VkExtent3D extent, uint32_t mips = 1, uint32_t layers = 1,
                             VkFormat format = VK_FORMAT_R8G8B8A8_UNORM);
std::vector<std::byte> noise(uint64_t size, uint64_t seed = 0);

/// A fake device, an allocator on it, and a renderer that stays two frames ahead of the GPU. Any breach of
/// the API's rules, any leak, and any report that the test does not take, fails the test.
class Rig {
 public:
  struct Setup {
    fake::Profile profile = fake::discrete();
    fake::Options options = {};
    /// The last word on the allocator's desc.
    std::function<void(vk::AllocatorDesc&)> adjust = {};
    bool creates_allocator = true;
  };

  Rig() : Rig(Setup{}) {}
  explicit Rig(const Setup& setup);
  ~Rig();

  /// The command buffer of the current frame.
  VkCommandBuffer cmd();
  /// What the current frame will signal: a counter's value where the device has no timelines.
  [[nodiscard]] vk::Point point() const { return {timeline, frame}; }
  /// Submits the current frame, and waits until at most one frame is in flight.
  void submit(const vk::Point& ready);
  /// `advance` and `submit`.
  void end_frame(int count = 1);
  /// Ends frames until all that was released has gone back to the driver.
  void settle();
  void wait_for_frame(uint64_t number);

  void barrier_to_host();

  vk::Buffer buffer(uint64_t size, const vk::MemoryDesc& memory = {});
  vk::Image image(const VkImageCreateInfo& info, const vk::MemoryDesc& memory = {});
  vk::SparseBuffer sparse_buffer(uint64_t size = 1_GiB, uint64_t granule = 0);
  vk::Arena arena(Backing backing, uint64_t capacity = 256_MiB);
  /// Resizes where that is needed.
  Result<vk::Slice> allocate(vk::Arena& arena, uint64_t size, uint64_t alignment = 16);

  void write(const vk::Slice& slice, uint64_t tag);
  void expect(const vk::Slice& slice, uint64_t tag);
  void write(const vk::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag);
  void expect(const vk::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag);

  std::vector<std::string> take_reports();

  fake::Device gpu;
  CountingHost host;
  vk::AllocatorDesc desc;
  vk::Allocator pave;
  VkQueue graphics;
  VkSemaphore timeline = VK_NULL_HANDLE;
  uint64_t frame = 1;

 private:
  VkCommandBuffer cmd_ = VK_NULL_HANDLE;
  std::vector<fake::Submission> submissions_;
  std::mutex reports_mutex_;
  std::vector<std::string> reports_;
};

}  // namespace pave::test

namespace pave {

inline void PrintTo(Backing backing, std::ostream* out) { *out << to_string(backing); }
inline void PrintTo(const ByteRange& range, std::ostream* out) {
  *out << range.size << " at " << range.offset;
}

}  // namespace pave

/// Declares `name` as the reported profile `id`, or skips the test where the reports are absent.
#define PAVE_REPORTED_PROFILE(name, id)                 \
  const auto name = ::pave::fake::reported_profile(id); \
  if (!(name)) GTEST_SKIP() << "the device reports (devices.json) are not here"
