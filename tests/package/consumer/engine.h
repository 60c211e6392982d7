#pragma once

// A library that uses VMA's functions, for a program that never sees VMA's header.

#include <pave/vma.h>

/// Has a `VmaAllocator`, and one buffer from it.
class Engine {
 public:
  static constexpr uint64_t buffer_bytes = 1 << 20;

  explicit Engine(const pave::vk::AllocatorDesc& device);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  [[nodiscard]] VmaAllocator_T* allocator() const { return allocator_; }
  [[nodiscard]] VkBuffer buffer() const { return buffer_; }

 private:
  VmaAllocator_T* allocator_ = nullptr;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  struct VmaAllocation_T* allocation_ = nullptr;
};
