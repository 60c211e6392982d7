#pragma once

#include "gpu/vulkan/device.h"

namespace pave::tool::vulkan {

/// Owns a child of a device. Pass `out()` to the function that creates it.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned(const Device& device, Destroy destroy) : device_(device.handle()), destroy_(destroy) {}
  Owned(Owned&& other) noexcept
      : device_(other.device_), destroy_(other.destroy_), handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (handle_) destroy_(device_, handle_, nullptr);
  }

  [[nodiscard]] const Handle& get() const { return handle_; }
  Handle* out() { return &handle_; }

 private:
  VkDevice device_;
  Destroy destroy_;
  Handle handle_ = {};
};

}  // namespace pave::tool::vulkan
