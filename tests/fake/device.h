#pragma once

#include <vulkan/vulkan_core.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fake/common/breach.h"
#include "fake/profile.h"

namespace pave::fake {

struct Gpu;

struct Features {
  bool sparse_binding = false;
  bool sparse_residency_buffer = false;
  bool timeline_semaphore = false;
  bool buffer_device_address = false;
  bool memory_budget = false;
  bool memory_priority = false;

  // These are off unless `Options::requested` names them.
  bool dedicated_allocation = false;  ///< With VK_KHR_get_memory_requirements2. Core in Vulkan 1.1.
  bool bind_memory2 = false;          ///< Core in Vulkan 1.1.
  bool properties2 = false;           ///< Likewise. Before that, budgets and priorities depend on it.
  bool maintenance4 = false;          ///< Needs Vulkan 1.1, and is core in 1.3.
  bool device_coherent_memory = false;
};

struct Options {
  uint64_t seed = 0;
  /// What the application asked for; 0 is the profile's. Vulkan 1.0 has no extension unless requested.
  uint32_t api_version = 0;
  /// Everything that the profile supports is enabled, except these.
  Features disabled;
  Features requested;
  /// Record breaches without failing the running test.
  bool collect_breaches = false;
  /// How long a wait gives other threads to submit its signal, before it counts as a deadlock.
  std::chrono::milliseconds patience{5000};
  /// Memory holds bytes as well as tags, and costs by the bytes written. See `Device`.
  bool real_bytes = false;
  /// Live resources that are not sparse may overlap, or share a page of `bufferImageGranularity`. Each byte
  /// then belongs to the last to write it, and another needs a barrier or a semaphore after all its uses.
  bool allow_aliasing = false;
};

/// A value on a timeline, to wait for or to signal.
struct Wait {
  VkSemaphore semaphore = VK_NULL_HANDLE;
  uint64_t value = 0;
};

/// Where a shader reads or writes.
struct Target {
  Target(VkBuffer in, uint64_t at) : buffer(in), offset(at) {}
  Target(VkDeviceAddress address) : offset(address) {}

  VkBuffer buffer = VK_NULL_HANDLE;
  uint64_t offset = 0;
};

/// What a pass does with all of a buffer or an image.
struct PassUse {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkImage image = VK_NULL_HANDLE;
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  VkPipelineStageFlags stages = 0;
  VkAccessFlags access = 0;
  /// It writes this if the access has a write, and else expects it.
  uint64_t tag = 0;
};

struct MemoryInfo {
  uint32_t type = 0;
  uint64_t size = 0;
  float priority = 0.5F;
  bool dedicated = false;
  VkExternalMemoryHandleTypeFlags export_types = 0;
  VkExternalMemoryHandleTypeFlags import_type = 0;
};

/// Where a resource that is not sparse is bound.
struct Place {
  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint64_t offset = 0;

  bool operator==(const Place&) const = default;
};

/// A `VkMappedMemoryRange`, as it was given.
struct MappedRange {
  VkDeviceMemory memory = VK_NULL_HANDLE;
  uint64_t offset = 0;
  uint64_t size = 0;

  bool operator==(const MappedRange&) const = default;
};

/// A Vulkan device that does only what the specification promises, and reports code that relies on more.
///
/// Nothing executes until a wait, `step` or `idle` makes it. Work counts as ordered only through a
/// semaphore, a barrier, or the host having seen it finish (by a wait, a counter value, `is_done` or
/// `idle`; never by `step`). So a missing wait is a breach even where the order came out right.
///
/// Memory holds tags instead of bytes, and costs by the number of distinct ranges written. With
/// `Options::real_bytes` it holds both, and the host and the device see only what they are promised:
///  - A command reads memory when it executes, not when it is recorded or submitted.
///  - Non-coherent memory is two copies, and only a flush or an invalidate moves atoms between them.
///  - A write by the device reaches the host after a barrier to host reads at the host stage, and a wait for
///    that barrier. Until then the host reads old bytes in non-coherent memory, and noise in coherent memory.
///  - A mapping never shows an optimal image.
///
/// Thread-safe, except that a queue takes one thread at a time, as in Vulkan.
class Device {
 public:
  explicit Device(Profile profile, const Options& options = {});
  /// Executes what is pending, so that it is checked, then reports leaks.
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  // What the code under test is given.

  static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc_addr(VkInstance instance,
                                                                         const char* name);
  [[nodiscard]] VkInstance instance() const;
  [[nodiscard]] VkPhysicalDevice physical_device() const;
  [[nodiscard]] VkDevice device() const;
  /// Every family has two queues.
  [[nodiscard]] VkQueue queue(uint32_t family, uint32_t index = 0) const;
  [[nodiscard]] const Profile& profile() const;
  [[nodiscard]] const Features& enabled() const;
  /// The lower of the application's and the device's, without the patch number.
  [[nodiscard]] uint32_t api_version() const;

  // The application's side. These calls are never made to fail. The commands stand for compute shaders.

  /// Need not be destroyed: only objects made through entry points count as leaks.
  [[nodiscard]] VkSemaphore create_timeline();
  void destroy_timeline(VkSemaphore timeline);
  /// A command buffer for any family, to be submitted at most once.
  [[nodiscard]] VkCommandBuffer begin();
  /// As bytes, a tag is its low 32 bits over and over.
  void cmd_write(VkCommandBuffer cmd, Target target, uint64_t size, uint64_t tag);
  /// A breach, when it executes, unless every byte holds `tag`. Tag 0 stands for zero bytes.
  void cmd_expect(VkCommandBuffer cmd, Target target, uint64_t size, uint64_t tag);
  /// A breach, when it executes, unless a shader would read these bytes. Needs `real_bytes`.
  void cmd_expect_bytes(VkCommandBuffer cmd, Target target, std::vector<std::byte> bytes);
  /// Needs no order and no bound pages, but leaves whatever memory is bound there undefined.
  void cmd_stray_write(VkCommandBuffer cmd, Target target, uint64_t size);
  void cmd_stray_read(VkCommandBuffer cmd, Target target, uint64_t size);
  /// Stands for any command, and needs a barrier for its very stages and access. Needs `allow_aliasing`.
  void cmd_use(VkCommandBuffer cmd, const PassUse& use);
  /// Orders everything but host reads. Two shader accesses on one queue need none.
  void cmd_barrier(VkCommandBuffer cmd);
  /// `cmd` may be null, and null semaphores are skipped.
  Submission submit(VkQueue queue, VkCommandBuffer cmd, const std::vector<Wait>& waits = {},
                    const std::vector<Wait>& signals = {});

  // Time.

  /// Polls, and executes nothing.
  [[nodiscard]] bool is_done(Submission submission);
  [[nodiscard]] uint64_t value(VkSemaphore timeline);
  /// Executes just the work that this needs, on held queues too.
  void wait(Submission submission);
  void wait(VkSemaphore timeline, uint64_t value);
  /// Executes up to `count` batches that are free to run, in a seeded random order. Returns how many ran.
  size_t step(size_t count = 1);
  /// Executes everything that is not on, or behind, a held queue.
  void idle();
  /// A held queue is slow, not stuck: `step` and `idle` pass it by, while a wait takes from it only what it
  /// needs and leaves it held.
  void hold(VkQueue queue);
  void release(VkQueue queue);

  // Faults.

  /// Fails `count` calls that return a `VkResult`, from the n-th on (1 is the next), without any effect.
  /// A call that may not return `result` returns `VK_ERROR_OUT_OF_DEVICE_MEMORY`.
  void fail_call(uint64_t n, VkResult result, uint64_t count = 1);
  void stop_failing();
  [[nodiscard]] uint64_t failures_injected() const;
  /// Drops pending work. From then on binds, waits and counter queries return `VK_ERROR_DEVICE_LOST`.
  void lose_device();
  /// Changes only what is reported. The default is the heap's size, where allocations do fail.
  void set_budget(uint32_t heap, uint64_t bytes);
  /// While `refuse` holds, `vkAllocateMemory` finds this heap full.
  void refuse_heap(uint32_t heap, bool refuse);
  /// Called outside the device's lock at the start of every entry point, and of `submit` ("vkQueueSubmit").
  void set_hook(std::function<void(std::string_view name)> hook);

  // Inspection, which tells the host nothing about order.

  [[nodiscard]] std::vector<Breach> breaches() const;
  /// By core name, failed calls included.
  [[nodiscard]] uint64_t calls(std::string_view name) const;
  [[nodiscard]] uint64_t allocated_bytes() const;
  [[nodiscard]] uint64_t allocated_bytes(uint32_t heap) const;
  [[nodiscard]] size_t live_memory_count() const;
  [[nodiscard]] size_t live_buffer_count() const;
  [[nodiscard]] size_t live_image_count() const;
  [[nodiscard]] bool is_alive(VkBuffer buffer) const;
  [[nodiscard]] bool is_alive(VkImage image) const;
  /// Empty unless the memory is alive.
  [[nodiscard]] std::optional<MemoryInfo> memory_info(VkDeviceMemory memory) const;
  /// Where the host finds offset 0, or null unless the memory is alive and mapped.
  [[nodiscard]] std::byte* mapping(VkDeviceMemory memory) const;
  /// Null memory unless the resource is alive and bound.
  [[nodiscard]] Place place(VkBuffer buffer) const;
  [[nodiscard]] Place place(VkImage image) const;
  /// The ranges of the last such call that succeeded.
  [[nodiscard]] std::vector<MappedRange> last_flush() const;
  [[nodiscard]] std::vector<MappedRange> last_invalidate() const;
  /// By the commands executed so far.
  [[nodiscard]] VkImageLayout image_layout(VkImage image, uint32_t mip = 0, uint32_t layer = 0) const;
  /// Likewise, and tightly packed, as a copy to a buffer would be. Needs `real_bytes`.
  [[nodiscard]] std::vector<std::byte> image_bytes(
      VkImage image, uint32_t mip = 0, uint32_t layer = 0,
      VkImageAspectFlags aspect = VK_IMAGE_ASPECT_COLOR_BIT) const;
  /// By the binds executed so far.
  [[nodiscard]] bool is_bound(VkBuffer buffer, uint64_t offset) const;
  [[nodiscard]] std::optional<uint32_t> memory_type(VkBuffer buffer, uint64_t offset) const;
  /// Bind batches submitted but not executed.
  [[nodiscard]] size_t pending_binds() const;
  /// Every `VkSparseMemoryBind` submitted so far.
  [[nodiscard]] uint64_t bind_ranges() const;

 private:
  std::unique_ptr<Gpu> gpu_;
};

}  // namespace pave::fake
