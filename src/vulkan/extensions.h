#pragma once

#include <algorithm>
#include <string_view>

#include "algorithms/vector.h"
#include "vulkan/dispatch.h"

namespace pave::vk {

/// The extensions that a physical device offers, enabled or not.
class Extensions {
 public:
  explicit Extensions(const HostAllocator& host) : offered_(core::Host(host)) {}

  [[nodiscard]] Result<> read(PFN_vkEnumerateDeviceExtensionProperties enumerate, VkPhysicalDevice device) {
    constexpr const char* name = "vkEnumerateDeviceExtensionProperties";
    uint32_t count = 0;
    PAVE_TRY(check(name, enumerate(device, nullptr, &count, nullptr)));
    PAVE_TRY(offered_.reserve(count, "the device's extensions"));
    while (offered_.size() < count) offered_.push_back({});
    return check(name, enumerate(device, nullptr, &count, offered_.begin()));
  }

  [[nodiscard]] bool has(std::string_view name) const {
    return std::ranges::any_of(offered_,
                               [&](const VkExtensionProperties& each) { return each.extensionName == name; });
  }

 private:
  core::Vector<VkExtensionProperties> offered_;
};

}  // namespace pave::vk
