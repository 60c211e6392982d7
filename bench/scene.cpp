// The streaming scene, and what sparse buffers cost on the device.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "gpu/vulkan/harness.h"
#include "reader.h"
#include "scene/shader_renderer.h"
#include "suites.h"

namespace pave::bench {
namespace {

using tool::SceneResult;
using tool::unwrap;
using tool::vulkan::Device;
using tool::vulkan::Harness;

constexpr int runs = 7;
constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkMemoryAllocateFlagsInfo addressable{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                                VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};

/// Pave gives a buffer that fills its block a dedicated allocation, which some drivers make far faster.
/// Sparse backing may not be dedicated, so this shows how much of the comparison is that.
VKAPI_ATTR VkResult VKAPI_CALL allocate_undedicated(VkDevice device, const VkMemoryAllocateInfo* info,
                                                    const VkAllocationCallbacks* callbacks,
                                                    VkDeviceMemory* memory) {
  const VkMemoryAllocateInfo plain{info->sType, &addressable, info->allocationSize, info->memoryTypeIndex};
  return vkAllocateMemory(device, &plain, callbacks, memory);
}

SceneResult play(const Harness& device, const tool::Script& script, Backing backing,
                 PFN_vkAllocateMemory allocate = nullptr) {
  vk::AllocatorDesc desc = device.allocator_desc();
  desc.functions.vkAllocateMemory = allocate;
  vk::Allocator allocator = unwrap(vk::Allocator::create(desc));
  vk::Arena arena = unwrap(allocator.create_arena(tool::scene_arena<Harness>({}, backing)));
  tool::ShaderRenderer<Harness> renderer(device);
  SceneResult result = tool::Scene<vk::Api>(script, allocator, arena, renderer).play();
  if (!result.verified())
    throw std::runtime_error(fmt::format("the {} backing gave a wrong byte", to_string(backing)));
  return result;
}

void add_memory_rows(const SceneResult& result, Report& report) {
  const auto add = [&](const char* workload, Unit unit, uint64_t value, uint64_t peer, const char* peer_name,
                       double bound) {
    report.add({workload, unit, static_cast<double>(value), static_cast<double>(peer), peer_name,
                Target::at_most(bound)});
  };
  add("Scene: held at the peak", Unit::bytes, result.held_bytes_peak, result.live_bytes_peak(), "live", 1.03);
  add("Scene: held at the end", Unit::bytes, result.frames.back().held_bytes, 64_MiB, "limit", 1);
  report.add({"Scene: address changes",
              Unit::count,
              static_cast<double>(result.address_changes),
              {},
              {},
              Target::zero()});
  report.add(
      {"Scene: bytes copied", Unit::count, static_cast<double>(result.bytes_copied), {}, {}, Target::zero()});
}

/// The backings take turns. Each figure is the median, over the runs, of a run's worst frame.
void add_worst_frame(const Harness& device, const tool::Script& script, Report& report) {
  std::vector<double> sparse, relocating, undedicated;
  for (int run = 0; run < runs; ++run) {
    sparse.push_back(play(device, script, Backing::sparse).worst_frame().us() * 1000);
    relocating.push_back(play(device, script, Backing::relocating).worst_frame().us() * 1000);
    undedicated.push_back(play(device, script, Backing::relocating, allocate_undedicated).worst_frame().us() *
                          1000);
  }
  report.add({"Scene: worst frame", Unit::nanoseconds, median(sparse), median(relocating), "relocating",
              Target::times_less(5)});
  report.add({"The same, its buffers not dedicated", Unit::nanoseconds, median(sparse), median(undedicated),
              "relocating"});
  const auto [least, most] = std::ranges::minmax(sparse);
  const auto [least_peer, most_peer] = std::ranges::minmax(relocating);
  report.note(fmt::format(
      "Over {} runs, the worst frame took {:.1f} to {:.1f} ms, and {:.1f} to {:.1f} ms when relocating.",
      runs, least / 1e6, most / 1e6, least_peer / 1e6, most_peer / 1e6));
}

// Backing 2 GiB, timed from the first allocation until the binds have completed. Creating the buffer is not
// timed.

constexpr uint64_t commit_total = 2_GiB;

double commit_with_pave(const Device& device, uint64_t granule) {
  vk::Allocator pave = device.create_allocator();
  vk::SparseBuffer buffer =
      unwrap(pave.create_sparse_buffer({.size = commit_total, .usage = usage, .granule = granule}));
  const tool::vulkan::FrameLoop frames(device);
  const Clock::time_point start = Clock::now();
  for (uint64_t offset = 0; offset < commit_total; offset += 64_KiB) unwrap(buffer.commit(offset, 64_KiB));
  frames.wait(unwrap(pave.advance(frames.point())));
  return nanoseconds_since(start);
}

/// The least that the driver can be asked to do: blocks of 256 MiB, one range each, in one call.
double commit_by_hand(const Device& device) {
  constexpr uint64_t block_size = 256_MiB;
  std::vector<tool::vulkan::Owned<VkDeviceMemory>> blocks;
  tool::vulkan::Owned<VkBuffer> buffer(device, vkDestroyBuffer);
  const VkBufferCreateInfo buffer_info{
      VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr,
      VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT, commit_total, usage};
  tool::vulkan::check(vkCreateBuffer(device.handle(), &buffer_info, nullptr, buffer.out()), "vkCreateBuffer");
  tool::vulkan::Owned<VkFence> fence(device, vkDestroyFence);
  const VkFenceCreateInfo fence_info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  tool::vulkan::check(vkCreateFence(device.handle(), &fence_info, nullptr, fence.out()), "vkCreateFence");

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device.handle(), buffer.get(), &needs);
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(device.adapter().handle, &memory);
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) ||
         !(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
    ++type;
  const VkMemoryAllocateInfo block_info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressable, block_size,
                                        type};

  const Clock::time_point start = Clock::now();
  std::vector<VkSparseMemoryBind> ranges;
  for (uint64_t offset = 0; offset < commit_total; offset += block_size) {
    tool::vulkan::check(vkAllocateMemory(device.handle(), &block_info, nullptr,
                                         blocks.emplace_back(device, vkFreeMemory).out()),
                        "vkAllocateMemory");
    ranges.push_back({offset, block_size, blocks.back().get()});
  }
  const VkSparseBufferMemoryBindInfo binds{buffer.get(), static_cast<uint32_t>(ranges.size()), ranges.data()};
  const VkBindSparseInfo info{
      .sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1, .pBufferBinds = &binds};
  tool::vulkan::check(vkQueueBindSparse(device.allocator_desc().sparse_queue.queue, 1, &info, fence.get()),
                      "vkQueueBindSparse");
  tool::vulkan::check(vkWaitForFences(device.handle(), 1, &fence.get(), VK_TRUE, UINT64_MAX),
                      "vkWaitForFences");
  return nanoseconds_since(start);
}

void add_commits(const Device& device, Report& report) {
  std::vector<double> by_default, by_page, by_hand;
  for (int run = 0; run < runs; ++run) {
    by_default.push_back(commit_with_pave(device, 0));
    by_hand.push_back(commit_by_hand(device));
    by_page.push_back(commit_with_pave(device, 64_KiB));
  }
  report.add({"32,768 commits of 64 KiB, until ready", Unit::nanoseconds, median(by_default), median(by_hand),
              "raw", Target::at_most(2)});
  report.add({"The same with 64 KiB granules", Unit::nanoseconds, median(by_page), median(by_hand), "raw",
              Target::at_most(2)});
}

/// A shader reads 1 GiB of each buffer in turn, 50 times a submission, once the clocks have come up.
void add_bandwidth(const Device& device, Report& report) {
  constexpr uint64_t size = 1_GiB;
  constexpr int passes = 50;
  vk::Allocator pave = device.create_allocator();
  std::vector<vk::Arena> arenas;
  Reader reader(device, pave);
  for (const Backing backing : {Backing::sparse, Backing::fixed}) {
    vk::Arena& arena = arenas.emplace_back(
        unwrap(pave.create_arena({.capacity = size, .usage = usage, .backing = backing})));
    unwrap(arena.allocate(size));
    reader.fill(arena.buffer(), size);
  }
  reader.warm_up(arenas[0].address(), size);
  std::vector<double> sparse, plain;
  for (int run = 0; run < runs; ++run) {
    sparse.push_back(reader.read(arenas[0].address(), size, passes));
    plain.push_back(reader.read(arenas[1].address(), size, passes));
  }
  report.add({"Shader reads of a sparse buffer", Unit::bytes_per_second, median(sparse), median(plain),
              "plain", Target::at_least(0.98)});
}

}  // namespace

void run_scene(const Options& options, Report& report) {
  const tool::vulkan::Instance instance;
  const tool::vulkan::Adapter& adapter = instance.choose();
  if (!adapter.advice.features.sparse_buffers) {
    return report.note(
        fmt::format("The scene's rows are skipped: {} has no sparse buffers.", adapter.name()));
  }
  report.note(fmt::format("The scene ran on {}.", adapter.name()));
  const Harness device(instance, adapter);
  const tool::Script script({.seed = options.seed});
  add_memory_rows(play(device, script, Backing::sparse), report);
  if (adapter.is_cpu())
    return report.note("The worst frame, commits and shader reads are skipped: they need a real GPU.");
  add_worst_frame(device, script, report);
  add_commits(device, report);
  add_bandwidth(device, report);
}

}  // namespace pave::bench
