#pragma once

#include <pave/vulkan.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/failure.h"

namespace pave::tool::vulkan {

/// Throws unless `result` is a success.
void check(VkResult result, const char* function);

/// A physical device, as the loader lists it.
struct Adapter {
  uint32_t index = 0;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties = {};
  std::string driver;
  vk::Recommendation advice;

  [[nodiscard]] bool is_cpu() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
  /// With its driver, as in "NVIDIA H200, driver 580.178".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool offers(std::string_view extension) const;
};

struct InstanceOptions {
  /// Turns on the validation layer with its synchronisation checks. It prints and counts each message.
  bool validate = false;
  uint32_t api_version = VK_API_VERSION_1_3;
};

class Instance {
 public:
  /// Throws if there is no Vulkan driver.
  explicit Instance(const InstanceOptions& options = {});

  [[nodiscard]] static bool can_validate();

  [[nodiscard]] VkInstance handle() const { return handle_.get(); }
  [[nodiscard]] const std::vector<Adapter>& adapters() const { return adapters_; }
  /// The adapter with this index, or else the best: a real GPU first, and then one with sparse buffers.
  [[nodiscard]] const Adapter& choose(std::optional<uint32_t> index = {}) const;
  [[nodiscard]] uint32_t message_count() const { return message_count_; }
  /// Throws if validation has found a fault.
  void check_messages() const;

 private:
  struct Destroy {
    VkDebugUtilsMessengerEXT messenger;
    void operator()(VkInstance instance) const;
  };

  std::atomic<uint32_t> message_count_ = 0;
  std::unique_ptr<VkInstance_T, Destroy> handle_;
  std::vector<Adapter> adapters_;
};

/// What to enable beside the usual. The adapter must have it all.
struct DeviceExtras {
  std::span<const char* const> extensions;
  /// A chain of feature structs.
  const void* features = nullptr;
};

/// A device with all that Pave recommends, one queue for work and, where there is one to spare, one for
/// binds. It also has the compressed formats and the external memory that the adapter offers.
class Device {
 public:
  Device(const Instance& instance, const Adapter& adapter, const DeviceExtras& extras = {});
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const Adapter& adapter() const { return adapter_; }
  [[nodiscard]] VkDevice handle() const { return desc_.device; }
  [[nodiscard]] VkQueue queue() const { return queue_; }
  [[nodiscard]] uint32_t family() const { return family_; }
  /// Whether the queue can draw, as it can unless the adapter only computes.
  [[nodiscard]] bool has_graphics() const { return has_graphics_; }
  [[nodiscard]] bool has_extension(std::string_view name) const;
  [[nodiscard]] bool binds_have_own_queue() const {
    return desc_.sparse_queue.queue && desc_.sparse_queue.queue != queue_;
  }

  [[nodiscard]] const vk::AllocatorDesc& allocator_desc() const { return desc_; }
  [[nodiscard]] vk::Allocator create_allocator() const { return unwrap(vk::Allocator::create(desc_)); }

 private:
  Adapter adapter_;
  std::vector<const char*> extensions_;
  vk::AllocatorDesc desc_;
  VkQueue queue_ = VK_NULL_HANDLE;
  uint32_t family_ = 0;
  bool has_graphics_ = false;
};

}  // namespace pave::tool::vulkan
