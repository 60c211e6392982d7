#pragma once

#include <vulkan/vulkan_core.h>

/// Has a `VmaAllocator`, and one buffer from it. Its users never see VMA's header.
class Engine {
 public:
  static constexpr uint64_t buffer_bytes = 1 << 20;

  Engine(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device, uint32_t api_version);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  struct VmaAllocator_T* allocator() const { return allocator_; }
  VkBuffer buffer() const { return buffer_; }

 private:
  struct VmaAllocator_T* allocator_ = nullptr;
  struct VmaAllocation_T* allocation_ = nullptr;
  VkBuffer buffer_ = VK_NULL_HANDLE;
};
