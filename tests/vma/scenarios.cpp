#include "vma/scenarios.h"

#include <deque>
#include <thread>

#include "vma/request.h"
#include "vma/virtual_rig.h"
#include "vma/workload.h"

namespace pave::test {
namespace {

using std::to_string;

std::vector<fake::Profile> every_profile() {
  std::vector<fake::Profile> all = made_up_profiles();
  for (const fake::Profile& profile : fake::reported_profiles()) all.push_back(profile);
  return all;
}

/// The seed also picks the Vulkan version and the extensions.
void seeded_client(Judge& judge) {
  uint32_t seed = 1000;
  for (const fake::Profile& profile : every_profile())
    run_workload(profile, {.seed = seed++, .steps = 80}, judge);
}

void choose_for_each_resource(VmaRig& rig, Judge& judge, const VmaAllocationCreateInfo& create) {
  const std::string what = rig.gpu.profile().id + ", usage " + to_string(create.usage) + ", flags " +
                           to_string(create.flags) + ", required " + to_string(create.requiredFlags) +
                           ", preferred " + to_string(create.preferredFlags) + ", types " +
                           to_string(create.memoryTypeBits);
  uint32_t type = 0;
  const auto weigh = [&](const std::string& resource, VkResult result) {
    judge.same(what + resource, result, type);
  };
  for (const VkBufferUsageFlags usage : std::initializer_list<VkBufferUsageFlags>{
           VK_BUFFER_USAGE_TRANSFER_SRC_BIT, VK_BUFFER_USAGE_TRANSFER_DST_BIT,
           VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, storage}) {
    const VkBufferCreateInfo info = buffer_info(kib, usage);
    weigh(", buffer " + to_string(usage), vmaFindMemoryTypeIndexForBufferInfo(rig, &info, &create, &type));
  }
  for (const VkImageCreateInfo& info :
       {image_info(16, 16), image_info(16, 16, transient),
        image_info(16, 16, VK_IMAGE_USAGE_TRANSFER_DST_BIT, VK_IMAGE_TILING_LINEAR)})
    weigh(", image " + to_string(info.usage), vmaFindMemoryTypeIndexForImageInfo(rig, &info, &create, &type));
  if (create.usage >= VMA_MEMORY_USAGE_AUTO) return;
  // No resource here could use protected memory, which VMA would choose like any other.
  const uint32_t any = rig.requirements(image_info(16, 16, transient)).memoryTypeBits;
  for (const uint32_t bits : {any, any & 0xAAAAAAAAU})
    weigh(", bits " + to_string(bits), vmaFindMemoryTypeIndex(rig, bits, &create, &type));
}

void choose_types(const VmaSetup& setup, Judge& judge,
                  std::initializer_list<VmaAllocationCreateInfo> wishes) {
  VmaRig rig(setup);
  for (VmaAllocationCreateInfo create : wishes) {
    for (int usage = VMA_MEMORY_USAGE_UNKNOWN; usage <= VMA_MEMORY_USAGE_AUTO_PREFER_HOST; ++usage) {
      for (const VmaAllocationCreateFlags access :
           {0U, sequential, random_access | mapped, sequential | or_transfer | mapped,
            random_access | or_transfer | dedicated}) {
        create.usage = static_cast<VmaMemoryUsage>(usage);
        create.flags = access;
        choose_for_each_resource(rig, judge, create);
      }
    }
  }
}

void types_by_usage(Judge& judge) {
  for (const fake::Profile& profile : every_profile()) choose_types({.profile = profile}, judge, {{}});
}

void types_by_usage_and_wish(Judge& judge) {
  for (const fake::Profile& profile : every_profile())
    choose_types({.profile = profile}, judge,
                 {{.requiredFlags = coherent}, {.preferredFlags = local | cached}, {.memoryTypeBits = ~3U}});
}

void types_with_amd_coherent_memory(Judge& judge) {
  for (const fake::Profile& profile : every_profile()) {
    const VkPhysicalDeviceMemoryProperties& table = profile.memory;
    if (!(table.memoryTypes[table.memoryTypeCount - 1].propertyFlags & amd_coherent)) continue;
    choose_types({.profile = profile, .flags = VMA_ALLOCATOR_CREATE_AMD_DEVICE_COHERENT_MEMORY_BIT}, judge,
                 {{},
                  {.requiredFlags = amd_coherent},
                  {.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD}});
  }
}

/// Keeps the allocation only if both got one.
bool try_to_keep(VmaRig& rig, Judge& judge, const std::string& what, const Made& made,
                 std::vector<Made>& kept) {
  const bool both = judge.no_worse(what, made.result);
  if (both)
    kept.push_back(made);
  else
    rig.destroy(made);
  return both;
}

void destroy_any(VmaRig& rig, Dice& dice, std::vector<Made>& kept) {
  std::swap(kept[dice.below(kept.size())], kept.back());
  rig.destroy(kept.back());
  kept.pop_back();
}

/// With one size there is no fragmentation to excuse a refusal: each free makes room for one more.
void fill_and_churn(VmaRig& rig, Judge& judge, const std::string& what, VkDeviceSize size,
                    const VmaAllocationCreateInfo& create) {
  Dice dice(size);
  std::vector<Made> kept;
  for (int round = 0; round < 4; ++round) {
    while (try_to_keep(rig, judge, what + ", " + to_string(size) + " bytes beside " + to_string(kept.size()),
                       rig.buffer(size, create), kept)) {
    }
    for (size_t count = dice.below(kept.size() + 1); count > 0; --count) destroy_any(rig, dice, kept);
  }
  for (const Made& made : kept) rig.destroy(made);
}

constexpr VkDeviceSize small_heap = 64 * mib;

/// Each size starts with what the last one left behind.
void fill_with_each_size(VmaRig& rig, Judge& judge, const VmaAllocationCreateInfo& create) {
  for (const VkDeviceSize size :
       {128 * kib, 16 * mib, mib, 3 * mib, 700 * kib, 4 * mib, 21 * mib, 56 * mib, small_heap})
    fill_and_churn(rig, judge, "type " + to_string(create.memoryTypeBits), size, create);
}

void full_limited_heaps(Judge& judge) {
  VmaRig rig({.heap_limits = {small_heap, small_heap, small_heap / 2}});
  fill_with_each_size(rig, judge, of_type(device_type));
  fill_with_each_size(rig, judge, automatic());
}

void full_real_heaps(Judge& judge) {
  VmaSetup setup{.profile = fake::phone()};
  setup.profile.memory.memoryHeaps[0].size = small_heap;
  VmaRig rig(setup);
  fill_with_each_size(rig, judge, of_type(0));
  fill_with_each_size(rig, judge, of_type(incoherent_type, mapped));
}

void full_budgets(Judge& judge) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  rig.gpu.set_budget(0, small_heap);
  vmaSetCurrentFrameIndex(rig, 1);
  fill_with_each_size(rig, judge, of_type(device_type, within_budget | dedicated));
}

void full_pools(Judge& judge) {
  VmaRig rig;
  for (const VkDeviceSize size :
       {256 * VkDeviceSize{1}, 768 * VkDeviceSize{1}, 5 * kib, 33 * kib, 50 * kib, 100 * kib}) {
    for (const VmaAllocationCreateFlags flags :
         {0U, never_allocate, VmaAllocationCreateFlags{VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT}}) {
      VmaPool pool = rig.pool({.blockSize = 100 * kib, .minBlockCount = flags ? 2U : 0U, .maxBlockCount = 2});
      fill_and_churn(rig, judge, "flags " + to_string(flags), size, in_pool(pool, flags));
    }
  }
}

/// Pools that leave the size of their blocks open.
void open_pools(Judge& judge) {
  VmaRig rig({.options = {}});
  for (VmaPool pool : {VmaPool{}, rig.pool({})}) {
    rig.buffer(mib, in_pool(pool));
    for (int i = 0; i < 2; ++i)
      judge.same("room in the first block", rig.buffer(mib, in_pool(pool, never_allocate)).result);
  }
  for (const VmaPoolCreateInfo& info : {VmaPoolCreateInfo{.flags = linear}, {.maxBlockCount = 2}}) {
    VmaPool pool = rig.pool(info);
    for (int i = 0; i < 110; ++i) {
      const VkResult result = rig.buffer(mib, in_pool(pool)).result;
      judge.same("held by a pool with the flags " + to_string(info.flags), result,
                 rig.statistics(pool).blockBytes);
    }
  }
  const VkMemoryRequirements untyped{kib, 256, 0};
  const VmaAllocationCreateInfo create = in_pool(rig.pool({}));
  Made made;
  judge.same("no types", vmaAllocateMemory(rig, &untyped, &create, &made.allocation, nullptr));
  rig.keep(made);
}

/// Nothing is freed and nothing needs padding, so whatever is not more than the rest must fit.
void packed_pools(Judge& judge) {
  VmaRig rig;
  Dice dice(1);
  for (int round = 0; round < 40; ++round) {
    VmaPool pool = rig.pool({.flags = round % 2 ? linear : 0,
                             .blockSize = dice.size(8, 13) * VkDeviceSize{256},
                             .maxBlockCount = 1});
    for (int i = 0; i < 60; ++i) {
      const VkDeviceSize size = dice.size(0, 9) * VkDeviceSize{256};
      judge.same("pool " + to_string(round) + ", " + to_string(size) + " bytes",
                 rig.buffer(size, in_pool(pool)).result);
    }
  }
}

/// Mixed sizes in a heap that is kept so full. `keep` weighs each request, and adds it to those that live.
void keep_heap_busy(uint32_t percent, uint32_t seed, const auto& keep) {
  VmaRig rig({.heap_limits = {small_heap}});
  Dice dice(seed);
  std::vector<Made> kept;
  for (int step = 0; step < 4000; ++step) {
    const uint32_t size = dice.size(10, 20);
    while (rig.budget(0).statistics.allocationBytes + size > small_heap / 100 * percent)
      destroy_any(rig, dice, kept);
    const Made made = dice.one_in(2) ? rig.buffer(size, of_type(device_type))
                                     : rig.image(image_info(256, size / 1024), of_type(device_type));
    keep(rig, step, made, kept);
  }
}

/// From three quarters full, each refuses some requests that the other grants, so only the totals compare.
void busy_heap(Judge& judge) {
  keep_heap_busy(65, 2, [&](VmaRig& rig, int step, const Made& made, std::vector<Made>& kept) {
    try_to_keep(rig, judge, "step " + to_string(step), made, kept);
  });
  uint64_t refusals = 0;
  for (uint32_t seed = 0; seed < 8; ++seed) {
    keep_heap_busy(90, seed, [&](VmaRig&, int, const Made& made, std::vector<Made>& kept) {
      made.allocation ? kept.push_back(made) : void(++refusals);
    });
  }
  judge.no_more("refusals at nine tenths full", refusals);
}

/// A full heap loses every second allocation, and another kind of request is to fill the holes.
void holes_of_another_kind(Judge& judge) {
  constexpr VkDeviceSize size = 64 * kib;
  using Make = std::function<Made(VmaRig&)>;
  const std::pair<std::string, Make> kinds[] = {
      {"buffer", [](VmaRig& rig) { return rig.buffer(size, of_type(0)); }},
      {"image", [](VmaRig& rig) { return rig.image(image_info(128, 128), of_type(0)); }},
      {"plain memory", [](VmaRig& rig) { return rig.memory(size, of_type(0)); }},
      {"mapped buffer", [](VmaRig& rig) { return rig.buffer(size, of_type(0, mapped | sequential)); }},
      {"lowest buffer",
       [](VmaRig& rig) {
         return rig.buffer(size, of_type(0, VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT));
       }},
      {"other thread's buffer", [](VmaRig& rig) {
         Made made;
         std::thread([&] { made = rig.buffer(size, of_type(0)); }).join();
         return made;
       }}};
  for (const auto& [first, make_first] : kinds) {
    for (const auto& [second, make_second] : kinds) {
      VmaRig rig({.profile = fake::phone(), .heap_limits = {4 * mib}});
      std::vector<Made> made(4 * mib / size);
      for (Made& one : made) one = make_first(rig);
      for (size_t i = 0; i < made.size(); i += 2) rig.destroy(made[i]);
      VkResult result = VK_SUCCESS;
      for (size_t i = 0; i < made.size() / 2 && result == VK_SUCCESS; ++i) result = make_second(rig).result;
      judge.no_worse(std::string(second).append(" after ").append(first), result);
    }
  }
}

/// Each fits with room to spare, so only a limit of the implementation's own could refuse it.
void extremes(Judge& judge) {
  const auto weigh = [&](VmaRig& rig, const std::string& what, const Made& made) {
    judge.same(what, made.result, made.info.size);
    rig.destroy(made);
  };
  VmaSetup setup{.options = {}};
  setup.profile.max_memory_allocation_size = 8 * gib;
  for (const VkDeviceSize size : {VkDeviceSize{1}, 300 * mib, gib + 1, 3 * gib, 5 * gib}) {
    const std::string what = to_string(size) + " bytes";
    VmaRig rig(setup);
    weigh(rig, what, rig.memory(size, {}));
    weigh(rig, what + " aligned to 1 GiB", rig.memory(size, {}, gib));
    for (const VmaPoolCreateInfo& info :
         {VmaPoolCreateInfo{},
          {.flags = linear},
          {.blockSize = size, .maxBlockCount = 1},
          {.flags = linear, .blockSize = size + 256, .minBlockCount = 1, .maxBlockCount = 1}}) {
      if (info.flags == linear && info.blockSize > 2 * gib) continue;  // a documented limit
      const std::string where =
          what + " in a pool of " + to_string(info.blockSize) + ", flags " + to_string(info.flags);
      VmaPool pool = nullptr;
      if (judge.same(where + ": the pool", vmaCreatePool(rig, &info, &pool))) {
        weigh(rig, where, rig.memory(size, in_pool(pool)));
        if (info.maxBlockCount) {
          const Made first = rig.memory(size, in_pool(pool));
          judge.same(where + ", twice", rig.memory(size + 256, in_pool(pool)).result);
          judge.same(where + ": its blocks", first.result, rig.statistics(pool).blockBytes);
          rig.destroy(first);
        }
      }
      vmaDestroyPool(rig, pool);
    }
  }
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    for (const VkDeviceSize size : {4 * gib - 1, 4 * gib, 4 * gib + 1, VkDeviceSize{1} << 62}) {
      VirtualRig block(size, algorithm);
      for (const VkDeviceSize part : {VkDeviceSize{1}, size - 2, VkDeviceSize{2}, VkDeviceSize{1}})
        judge.same(to_string(part) + " of a virtual " + to_string(size), block.take(part).result);
    }
  }
}

/// The documentation fixes every offset of a ring, a stack and a double stack. `allocate` returns a result,
/// an offset and the function that frees it.
void walk_linear_patterns(Judge& judge, const auto& allocate) {
  Dice dice(3);
  for (const std::string pattern : {"ring", "stack", "double stack", "any order"}) {
    std::deque<std::function<void()>> stacks[2];
    for (int step = 0; step < 600; ++step) {
      const bool is_upper = pattern == "double stack" && dice.one_in(2);
      auto& live = stacks[is_upper];
      if (live.empty() || dice.below(100) < (step / 100 % 2 ? 35U : 65U)) {
        const VkDeviceSize size = dice.size(4, 13);
        const auto [result, offset, free] =
            allocate(size, VkDeviceSize{1} << dice.below(9), is_upper ? upper : 0);
        if (judge.same(pattern + ", step " + to_string(step), result, offset))
          live.push_back(free);
        else
          free();
        continue;
      }
      const size_t index = pattern == "ring"        ? 0
                           : pattern == "any order" ? dice.below(live.size())
                                                    : live.size() - 1;
      live[index]();
      live.erase(live.begin() + static_cast<ptrdiff_t>(index));
    }
    for (const auto& live : stacks)
      for (const auto& free : live) free();
  }
}

void linear_pools(Judge& judge) {
  VmaRig rig;
  VmaPool pool = rig.pool({.flags = linear | VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT,
                           .blockSize = 32 * kib,
                           .maxBlockCount = 1});
  walk_linear_patterns(judge, [&](VkDeviceSize size, VkDeviceSize alignment, VkFlags flags) {
    const Made made = rig.memory(size, in_pool(pool, flags), alignment);
    return std::tuple(made.result, made.info.offset, [&rig, made] { rig.destroy(made); });
  });
}

void linear_virtual_blocks(Judge& judge) {
  const VmaVirtualBlockCreateInfo info{.size = 32 * kib,
                                       .flags = VMA_VIRTUAL_BLOCK_CREATE_LINEAR_ALGORITHM_BIT};
  VmaVirtualBlock block = nullptr;
  ASSERT_EQ(vmaCreateVirtualBlock(&info, &block), VK_SUCCESS);
  walk_linear_patterns(judge, [&](VkDeviceSize size, VkDeviceSize alignment, VkFlags flags) {
    const VmaVirtualAllocationCreateInfo create{size, alignment, flags};
    VmaVirtualAllocation allocation = VK_NULL_HANDLE;
    VkDeviceSize offset = 0;
    const VkResult result = vmaVirtualAllocate(block, &create, &allocation, &offset);
    return std::tuple(result, offset, [=] { vmaVirtualFree(block, allocation); });
  });
  vmaDestroyVirtualBlock(block);
}

}  // namespace

std::vector<Scenario> scenarios() {
#define PAVE_SCENARIO(function) {#function, function}
  return {PAVE_SCENARIO(seeded_client),
          PAVE_SCENARIO(types_by_usage),
          PAVE_SCENARIO(types_by_usage_and_wish),
          PAVE_SCENARIO(types_with_amd_coherent_memory),
          PAVE_SCENARIO(full_limited_heaps),
          PAVE_SCENARIO(full_real_heaps),
          PAVE_SCENARIO(full_budgets),
          PAVE_SCENARIO(full_pools),
          PAVE_SCENARIO(open_pools),
          PAVE_SCENARIO(packed_pools),
          PAVE_SCENARIO(busy_heap),
          PAVE_SCENARIO(holes_of_another_kind),
          PAVE_SCENARIO(extremes),
          PAVE_SCENARIO(linear_pools),
          PAVE_SCENARIO(linear_virtual_blocks),
          PAVE_SCENARIO(refusals)};
#undef PAVE_SCENARIO
}

}  // namespace pave::test
