// A `VmaAllocator` on the strict fake device. Which implementation it is, the linker decides.

#pragma once

#include <gtest/gtest.h>
#include <vk_mem_alloc.h>

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "fake/device.h"
#include "vma/assertions.h"
#include "vma/host.h"

/// A Vulkan function of a `fake::Device`.
#define PAVE_VK(gpu, name) \
  reinterpret_cast<PFN_##name>(::pave::fake::Device::get_instance_proc_addr((gpu).instance(), #name))

namespace pave::test {

/// Whether VMA itself is linked. Where it falls short of its documentation, the shared tests make an
/// allowance for it alone; pave/documented_test.cpp has a case for each.
extern const bool is_peer;

constexpr VkDeviceSize kib = 1024;
constexpr VkDeviceSize mib = 1024 * kib;
constexpr VkDeviceSize gib = 1024 * mib;

constexpr VkResult out_of_memory = VK_ERROR_OUT_OF_DEVICE_MEMORY;
constexpr VkResult not_present = VK_ERROR_FEATURE_NOT_PRESENT;

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags lazy = VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
constexpr VkMemoryPropertyFlags amd_coherent =
    VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;

constexpr VmaAllocationCreateFlags dedicated = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
constexpr VmaAllocationCreateFlags never_allocate = VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT;
constexpr VmaAllocationCreateFlags mapped = VMA_ALLOCATION_CREATE_MAPPED_BIT;
constexpr VmaAllocationCreateFlags upper = VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT;
constexpr VmaAllocationCreateFlags within_budget = VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT;
constexpr VmaAllocationCreateFlags can_alias = VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT;
constexpr VmaAllocationCreateFlags sequential = VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;
constexpr VmaAllocationCreateFlags random_access = VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
constexpr VmaAllocationCreateFlags or_transfer = VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT;
constexpr VmaPoolCreateFlags linear = VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT;

constexpr VkBufferUsageFlags transfers = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkBufferUsageFlags storage = transfers | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
constexpr VkImageUsageFlags sampled = VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;
constexpr VkImageUsageFlags transient =
    VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;

// The memory types of `fake::discrete()`.
constexpr uint32_t device_type = 0;
constexpr uint32_t host_type = 1;
constexpr uint32_t cached_type = 2;
constexpr uint32_t bar_type = 3;
/// Of `fake::phone()`.
constexpr uint32_t incoherent_type = 1;

/// `fake::discrete()` with one more type, `amd_type`, of device-coherent memory.
[[nodiscard]] fake::Profile with_amd_coherent_memory();
constexpr uint32_t amd_type = 4;

[[nodiscard]] VkBufferCreateInfo buffer_info(VkDeviceSize size, VkBufferUsageFlags usage = storage);
/// Four bytes to a texel.
[[nodiscard]] VkImageCreateInfo image_info(uint32_t width, uint32_t height, VkImageUsageFlags usage = sampled,
                                           VkImageTiling tiling = VK_IMAGE_TILING_OPTIMAL);

inline VmaAllocationCreateInfo automatic(VmaAllocationCreateFlags flags = 0) {
  return {.flags = flags, .usage = VMA_MEMORY_USAGE_AUTO};
}
inline VmaAllocationCreateInfo of_type(uint32_t type, VmaAllocationCreateFlags flags = 0) {
  return {.flags = flags, .memoryTypeBits = 1U << type};
}
inline VmaAllocationCreateInfo in_pool(VmaPool pool, VmaAllocationCreateFlags flags = 0) {
  return {.flags = flags, .pool = pool};
}

struct VmaSetup {
  fake::Profile profile = fake::discrete();
  fake::Options options = {.real_bytes = true};
  VmaAllocatorCreateFlags flags = 0;
  /// From heap 0 on; the other heaps have none.
  std::vector<VkDeviceSize> heap_limits;
  /// Has the last word. The table arrives with every function that the device has.
  std::function<void(VmaAllocatorCreateInfo&, VmaVulkanFunctions&)> adjust;
};

/// An allocation with its buffer or image, if it has one.
struct Made {
  VkResult result = VK_SUCCESS;
  VmaAllocation allocation = nullptr;
  VkBuffer buffer = VK_NULL_HANDLE;
  VkImage image = VK_NULL_HANDLE;
  VmaAllocationInfo info{};  ///< As of its creation.

  [[nodiscard]] fake::Place place() const { return {info.deviceMemory, info.offset}; }
};

/// A memory object, as the allocator's callback announced it.
struct Block {
  uint32_t type = 0;
  VkDeviceSize size = 0;
};

/// Fails the test on a breach of Vulkan's rules, an assertion, a leak, or device memory callbacks that do not
/// pair up. The short forms are for one thread, and what they make is destroyed with the rig.
class VmaRig {
 public:
  explicit VmaRig(const VmaSetup& setup = {});
  ~VmaRig();
  VmaRig(const VmaRig&) = delete;
  VmaRig& operator=(const VmaRig&) = delete;

  operator VmaAllocator() const { return allocator; }

  Made buffer(VkDeviceSize size, const VmaAllocationCreateInfo& create = automatic(),
              VkBufferUsageFlags usage = storage);
  Made buffer(const VkBufferCreateInfo& info, const VmaAllocationCreateInfo& create);
  Made aligned_buffer(const VkBufferCreateInfo& info, const VmaAllocationCreateInfo& create,
                      VkDeviceSize alignment);
  Made image(const VkImageCreateInfo& info, const VmaAllocationCreateInfo& create = automatic());
  Made memory(VkDeviceSize size, const VmaAllocationCreateInfo& create, VkDeviceSize alignment = 1);
  /// Takes on what was made some other way, or replaces the entry of that allocation.
  Made keep(const Made& made);
  /// For an allocation that was freed some other way.
  void forget(VmaAllocation allocation) { live_.erase(allocation); }
  void destroy(const Made& made);
  /// Fails the test unless it succeeds.
  VmaPool pool(const VmaPoolCreateInfo& info);
  void destroy(VmaPool pool);

  // Straight from Vulkan, and the caller's to destroy through `vmaDestroyBuffer` or `vmaDestroyImage`.
  VkBuffer unbound(const VkBufferCreateInfo& info);
  VkImage unbound(const VkImageCreateInfo& info);
  VkMemoryRequirements requirements(const VkBufferCreateInfo& info);
  VkMemoryRequirements requirements(const VkImageCreateInfo& info);

  [[nodiscard]] VmaAllocationInfo info(VmaAllocation allocation) const;
  [[nodiscard]] VmaAllocationInfo2 info2(VmaAllocation allocation) const;
  [[nodiscard]] VmaBudget budget(uint32_t heap) const;
  [[nodiscard]] VmaStatistics statistics(VmaPool pool) const;
  [[nodiscard]] VkMemoryPropertyFlags flags_of(uint32_t type) const;
  [[nodiscard]] std::map<VkDeviceMemory, Block> blocks() const;
  /// What the short forms have made, or `keep` was given, and is still alive.
  [[nodiscard]] const std::map<VmaAllocation, Made>& live() const { return live_; }

  /// Runs the commands to their end, and makes what they wrote available to the host.
  void run(VkCommandBuffer cmd);

  fake::Device gpu;
  VulkanHost host;
  VkResult created = VK_SUCCESS;  ///< The test checks this itself if it adjusts the setup.
  VmaAllocator allocator = nullptr;

 private:
  static VKAPI_ATTR void VKAPI_CALL on_allocate(VmaAllocator from, uint32_t type, VkDeviceMemory memory,
                                                VkDeviceSize size, void* user);
  static VKAPI_ATTR void VKAPI_CALL on_free(VmaAllocator from, uint32_t type, VkDeviceMemory memory,
                                            VkDeviceSize size, void* user);

  const VkAllocationCallbacks* callbacks_ = nullptr;
  bool is_watching_ = false;
  std::map<VmaAllocation, Made> live_;
  std::vector<VmaPool> pools_;
  mutable std::mutex mutex_;
  std::map<VkDeviceMemory, Block> blocks_;
};

}  // namespace pave::test
