#pragma once

// What the manual's code takes for granted: the reader's own engine.

#include <pave/range_allocator.h>
#include <pave/vulkan.h>

#include <cstdio>
#include <mutex>
#include <span>
#include <vector>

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
extern Tree camera;
extern float color[4];
extern VkBufferCreateInfo buffer_info;
extern VkImageCreateInfo image_info;
extern VkMemoryRequirements requirements;
extern VkImage image;
extern std::span<const std::byte> bytes;

extern pave::vk::Allocator gpu;
extern pave::vk::Arena arena;
extern pave::vk::SparseBuffer buffer;
extern pave::vk::Slice rock;
extern pave::vk::Buffer vertices;
extern pave::vk::Image albedo;
extern pave::vk::Ring ring;
extern pave::vk::TransientSet transients;
extern std::span<const pave::vk::Transient> declared;

void record(VkCommandBuffer cmd, uint64_t address, const pave::vk::RingSlice& constants = {});
void submit(VkCommandBuffer cmd, pave::vk::Point wait, pave::vk::Point signal);
void submit(VkCommandBuffer cmd, pave::vk::Point wait, VkFence signal);
void make_views(VkImage image, VkBuffer buffer);
void record_pass(VkCommandBuffer cmd, uint32_t pass);
void rebind(VkBuffer buffer, uint64_t address);
void bind(VkBuffer buffer, uint32_t dynamic_offset);
void show(uint64_t usage, uint64_t budget);
void evict(uint32_t heap, uint64_t bytes);
void use(std::span<const std::byte> bytes);

// NOLINTBEGIN(readability-identifier-naming): a profiler's own names.
void TracyAllocN(void* pointer, size_t size, const char* pool);
void TracyFreeN(void* pointer, const char* pool);
// NOLINTEND(readability-identifier-naming)
const char* pool_name(pave::MemoryEvent::Kind kind);
