#pragma once

// What the manual's code takes for granted: the reader's own engine.

#include <pave/range_allocator.h>
#include <pave/vulkan.h>

#include <cstdio>
#include <mutex>

using namespace pave::literals;

struct Tree {
  float transform[12];
};

extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern VkDevice device;
extern VkDeviceCreateInfo device_info;
extern VkQueue bind_queue, graphics_queue;
extern uint32_t bind_family, graphics_family;
extern std::mutex queue_mutex;
extern VkCommandBuffer cmd;
extern VkSemaphore timeline, compute_timeline, loader_timeline;
extern VkFence fence;
extern uint64_t frame, compute_value, loader_value;
extern bool running;

extern pave::vk::Allocator gpu;
extern pave::vk::Arena arena;
extern pave::vk::SparseBuffer buffer;
extern pave::vk::Slice rock;

void record(VkCommandBuffer cmd, uint64_t address);
void submit(VkCommandBuffer cmd, pave::vk::Point wait, pave::vk::Point signal);
void submit(VkCommandBuffer cmd, pave::vk::Point wait, VkFence signal);
void rebind(VkBuffer buffer, uint64_t address);
