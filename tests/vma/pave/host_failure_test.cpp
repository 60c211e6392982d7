// Running out of host memory, which VMA does not survive.

#include <nlohmann/json.hpp>

#include "vma/virtual_rig.h"

namespace pave::test {
namespace {

bool succeeded(VkResult result) {
  if (result != VK_SUCCESS) EXPECT_EQ(result, VK_ERROR_OUT_OF_HOST_MEMORY);
  return result == VK_SUCCESS;
}

/// Fails the n-th host allocation of `attempt` for every n: alone, and with all that follow. `attempt`
/// returns whether it met a failure. A call that has no result to return may assert instead.
void sweep(const std::function<bool(uint64_t n, uint64_t count)>& attempt) {
  const Assertions allowed;
  for (const uint64_t count : {uint64_t{1}, uint64_t{1} << 32}) {
    uint64_t n = 1;
    for (; !testing::Test::HasFailure(); ++n) {
      SCOPED_TRACE(std::to_string(count) + " fail, from number " + std::to_string(n));
      if (!attempt(n, count)) break;
    }
    EXPECT_GT(n, 1U);
  }
}

void sweep_rig(const std::function<void(VmaRig&)>& prepare, const std::function<void(VmaRig&)>& use) {
  sweep([&](uint64_t n, uint64_t count) {
    VmaRig rig;
    if (prepare) prepare(rig);
    rig.host.fail(n, count);
    use(rig);
    const bool refused = rig.host.refusals() > 0;
    rig.host.stop_failing();
    expect_books_balance(rig);
    EXPECT_EQ(rig.buffer(kib).result, VK_SUCCESS);
    // Nothing may need memory in order to be freed.
    rig.host.fail(1, UINT32_MAX);
    return refused;
  });
}

TEST(HostFailure, InCreatingAnAllocator) {
  sweep([](uint64_t n, uint64_t count) {
    VulkanHost host;
    host.fail(n, count);
    VmaRig rig({.adjust = [&](auto& create, auto&) { create.pAllocationCallbacks = &host.callbacks; }});
    EXPECT_EQ(succeeded(rig.created), rig.allocator != nullptr);
    return host.refusals() > 0;
  });
}

TEST(HostFailure, InAllocating) {
  sweep_rig({}, [](VmaRig& rig) {
    char name[] = "named";
    for (int i = 0; i < 80; ++i) succeeded(rig.buffer(kib + 256 * static_cast<VkDeviceSize>(i)).result);
    succeeded(rig.image(image_info(64, 64), automatic(dedicated)).result);
    succeeded(rig.buffer(30 * mib, automatic(sequential | mapped)).result);
    succeeded(rig.memory(kib, {.flags = VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT, .pUserData = name})
                  .result);
    const VkMemoryRequirements needs{64 * kib, 1, UINT32_MAX};
    const VmaAllocationCreateInfo create{};
    std::vector<VmaAllocation> pages(300);
    const VkResult result = vmaAllocateMemoryPages(rig, &needs, &create, pages.size(), pages.data(), nullptr);
    succeeded(result);
    for (VmaAllocation page : pages) rig.keep({result, page});
  });
}

TEST(HostFailure, InPools) {
  sweep_rig({}, [](VmaRig& rig) {
    for (const VmaPoolCreateFlags flags : {0U, linear}) {
      const VmaPoolCreateInfo info{.flags = flags, .blockSize = 32 * kib, .minBlockCount = 2};
      VmaPool pool = nullptr;
      if (!succeeded(vmaCreatePool(rig, &info, &pool))) continue;
      vmaSetPoolName(rig, pool, "a name");
      std::vector<Made> made(100);
      for (Made& one : made) succeeded((one = rig.buffer(kib, in_pool(pool))).result);
      for (const Made& one : made) rig.destroy(one);
      vmaDestroyPool(rig, pool);
    }
  });
}

TEST(HostFailure, InNamingAndDescribing) {
  VmaAllocation allocation = nullptr;
  sweep_rig([&](VmaRig& rig) { allocation = rig.buffer(kib).allocation; },
            [&](VmaRig& rig) {
              vmaSetAllocationName(rig, allocation, "name");
              if (const char* name = rig.info(allocation).pName) EXPECT_STREQ(name, "name");
              char* text = nullptr;
              vmaBuildStatsString(rig, &text, VK_TRUE);
              EXPECT_TRUE(!text || nlohmann::json::accept(text));
              vmaFreeStatsString(rig, text);
            });
}

TEST(HostFailure, InDefragmenting) {
  VmaDefragmentationInfo info{};
  sweep_rig(
      [&](VmaRig& rig) {
        info.pool = rig.pool({.blockSize = 16 * kib});
        std::vector<Made> made(100);
        for (Made& one : made) one = rig.memory(kib, in_pool(info.pool));
        for (size_t i = 0; i < made.size(); i += 2) rig.destroy(made[i]);
      },
      [&](VmaRig& rig) {
        VmaDefragmentationContext context = nullptr;
        if (!succeeded(vmaBeginDefragmentation(rig, &info, &context))) return;
        VmaDefragmentationPassMoveInfo pass{};
        VkResult result = VK_INCOMPLETE;
        for (int passes = 0; passes < 100 && result == VK_INCOMPLETE; ++passes) {
          result = vmaBeginDefragmentationPass(rig, context, &pass);
          if (result == VK_INCOMPLETE) result = vmaEndDefragmentationPass(rig, context, &pass);
        }
        succeeded(result);
        vmaEndDefragmentation(rig, context, nullptr);
      });
}

TEST(HostFailure, InVirtualBlocks) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    sweep([&](uint64_t n, uint64_t count) {
      VulkanHost host;
      host.fail(n, count);
      const VmaVirtualBlockCreateInfo info{mib, algorithm, &host.callbacks};
      VmaVirtualBlock block = nullptr;
      if (!succeeded(vmaCreateVirtualBlock(&info, &block))) return true;
      const VmaVirtualAllocationCreateInfo create{.size = 100, .alignment = 64};
      std::vector<VmaVirtualAllocation> allocations(500);
      uint32_t live = 0;
      for (auto& allocation : allocations)
        live += succeeded(vmaVirtualAllocate(block, &create, &allocation, nullptr));
      VmaStatistics statistics{};
      vmaGetVirtualBlockStatistics(block, &statistics);
      EXPECT_EQ(text(statistics), text(VmaStatistics{1, live, mib, live * VkDeviceSize{100}}));
      char* json = nullptr;
      vmaBuildVirtualBlockStatsString(block, &json, VK_TRUE);
      EXPECT_TRUE(!json || nlohmann::json::accept(json));
      vmaFreeVirtualBlockStatsString(block, json);
      for (const auto& allocation : allocations) vmaVirtualFree(block, allocation);
      EXPECT_TRUE(vmaIsVirtualBlockEmpty(block));
      vmaDestroyVirtualBlock(block);
      return host.refusals() > 0;
    });
  }
}

}  // namespace
}  // namespace pave::test
