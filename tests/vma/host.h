#pragma once

#include <gtest/gtest.h>
#include <vulkan/vulkan_core.h>

#include <map>
#include <mutex>

#include "support/counting_host.h"

namespace pave::test {

/// A `CountingHost` behind Vulkan's callbacks. Fails the test on a wrong free or a leak.
class VulkanHost : public CountingHost {
 public:
  VulkanHost() = default;
  ~VulkanHost() { EXPECT_EQ(bytes(), 0U) << "host memory has leaked"; }
  VulkanHost(const VulkanHost&) = delete;
  VulkanHost& operator=(const VulkanHost&) = delete;

  const VkAllocationCallbacks callbacks{this, take, retake, give_back};

 private:
  static VKAPI_ATTR void* VKAPI_CALL take(void* user, size_t size, size_t alignment,
                                          VkSystemAllocationScope /*scope*/) {
    auto& self = *static_cast<VulkanHost*>(user);
    const HostAllocator host = self.hooks();
    void* memory = host.allocate(host.user, size, alignment);
    const std::lock_guard lock(self.mutex_);
    if (memory) self.live_[memory] = {size, alignment};
    return memory;
  }

  static VKAPI_ATTR void* VKAPI_CALL retake(void* /*user*/, void* /*memory*/, size_t /*size*/,
                                            size_t /*alignment*/, VkSystemAllocationScope /*scope*/) {
    ADD_FAILURE() << "reallocation is not modelled";
    return nullptr;
  }

  static VKAPI_ATTR void VKAPI_CALL give_back(void* user, void* memory) {
    if (!memory) return;
    auto& self = *static_cast<VulkanHost*>(user);
    const std::lock_guard lock(self.mutex_);
    const auto entry = self.live_.extract(memory);
    ASSERT_TRUE(entry) << "this host memory is freed twice, or did not come from these callbacks";
    const HostAllocator host = self.hooks();
    host.free(host.user, memory, entry.mapped().first, entry.mapped().second);
  }

  std::mutex mutex_;
  std::map<void*, std::pair<size_t, size_t>> live_;
};

}  // namespace pave::test
