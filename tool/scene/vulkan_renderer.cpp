#include "scene/vulkan_renderer.h"

#include <cstring>

#include "instances.comp.h"

namespace pave::tool {
namespace {

// These mirror instances.comp.
constexpr uint32_t group_size = 64;
struct Job {
  uint64_t address;
  uint32_t size;
  uint32_t id;
};
struct Arguments {
  uint64_t jobs;
  uint64_t tally;
  uint32_t count;
  uint32_t checks;
};

constexpr VkBufferUsageFlags usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

}  // namespace

VulkanRenderer::VulkanRenderer(const Device& device)
    : allocator_(device.create_allocator()),
      jobs_(unwrap(allocator_.create_arena({.capacity = 256_MiB,
                                            .usage = usage,
                                            .intent = Intent::upload,
                                            .promises = {.one_buffer = false}}))),
      results_(
          unwrap(allocator_.create_arena({.capacity = 256, .usage = usage, .intent = Intent::readback}))),
      tally_(unwrap(results_.allocate(sizeof(uint32_t)))),
      kernel_(device, instances_spirv),
      loop_(device) {}

void VulkanRenderer::check(std::span<const Item> instances) {
  std::memset(tally_.data, 0, tally_.size);
  dispatch(instances, true);
}

void VulkanRenderer::submit(const vk::Point& ready) {
  // The job lists are not sparse, so this allocator's own `ready` never has anything to wait for.
  unwrap(allocator_.advance(loop_.point()));
  loop_.submit(ready);
}

uint64_t VulkanRenderer::count_right() {
  loop_.wait(loop_.point());
  uint32_t right = 0;
  std::memcpy(&right, tally_.data, sizeof right);
  return right;
}

void VulkanRenderer::dispatch(std::span<const Item> instances, bool checks) {
  if (instances.empty()) return;
  const vk::Slice list = unwrap(jobs_.allocate(instances.size() * sizeof(Job)));
  std::byte* next = list.data;
  for (const auto& [slice, id] : instances) {
    const Job job{slice.address, static_cast<uint32_t>(slice.size), id};
    std::memcpy(std::exchange(next, next + sizeof job), &job, sizeof job);
  }
  const auto count = static_cast<uint32_t>(instances.size());
  kernel_.dispatch(commands_, (count + group_size - 1) / group_size,
                   Arguments{list.address, tally_.address, count, checks});
  unwrap(jobs_.free(list));
}

vk::ArenaDesc scene_arena(const SceneOptions& options, std::optional<Backing> backing) {
  return {.capacity = options.capacity, .usage = usage, .backing = backing};
}

SceneResult play_scene(const Device& device, const Script& script, const vk::ArenaDesc& arena_desc,
                       const Progress& progress) {
  vk::Allocator allocator = device.create_allocator();
  vk::Arena arena = unwrap(allocator.create_arena(arena_desc));
  VulkanRenderer renderer(device);
  return Scene<vk::Api>(script, allocator, arena, renderer).play(progress);
}

}  // namespace pave::tool
