#pragma once

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <cstring>

#include "algorithms/host.h"

namespace pave::vma {

/// Vulkan's allocation callbacks as a `core::Host`. Its copy of them goes with the last allocation, which may
/// be that of a handle that has outlived its allocator.
class CallbackHost {
 public:
  /// Creates a `T` from its host and the arguments, or returns null. The callbacks may be null.
  template <class T, class... Args>
  [[nodiscard]] static T* create(const VkAllocationCallbacks* callbacks, const Args&... args) {
    if (!callbacks) return core::Host().create<T>(core::Host(), args...);
    void* memory = callbacks->pfnAllocation(callbacks->pUserData, sizeof(CallbackHost), alignof(CallbackHost),
                                            VK_SYSTEM_ALLOCATION_SCOPE_OBJECT);
    if (!memory) return nullptr;
    auto* self = new (memory) CallbackHost(*callbacks);
    const core::Host host({allocate, free, self});
    T* object = host.create<T>(host, args...);
    self->let_go();
    return object;
  }

 private:
  explicit CallbackHost(const VkAllocationCallbacks& callbacks) : callbacks_(callbacks) {}

  // Many programs pass on to `malloc`, which is enough for VMA. So a greater alignment is made here, with the
  // way back stored just below.
  static bool is_greater(size_t alignment) { return alignment > alignof(std::max_align_t); }

  static void* allocate(void* user, size_t size, size_t alignment) {
    auto& self = *static_cast<CallbackHost*>(user);
    const size_t extra = is_greater(alignment) ? alignment : 0;
    void* memory = self.callbacks_.pfnAllocation(self.callbacks_.pUserData, size + extra,
                                                 extra > 0 ? alignof(std::max_align_t) : alignment,
                                                 VK_SYSTEM_ALLOCATION_SCOPE_OBJECT);
    if (!memory) return nullptr;
    ++self.holders_;
    if (extra == 0) return memory;
    std::byte* aligned =
        static_cast<std::byte*>(memory) + extra - reinterpret_cast<uintptr_t>(memory) % extra;
    std::memcpy(aligned - sizeof memory, static_cast<void*>(&memory), sizeof memory);
    return aligned;
  }
  static void free(void* user, void* memory, size_t /*size*/, size_t alignment) {
    auto& self = *static_cast<CallbackHost*>(user);
    if (is_greater(alignment))
      std::memcpy(static_cast<void*>(&memory), static_cast<std::byte*>(memory) - sizeof memory,
                  sizeof memory);
    self.callbacks_.pfnFree(self.callbacks_.pUserData, memory);
    self.let_go();
  }
  void let_go() {
    if (--holders_ == 0) callbacks_.pfnFree(callbacks_.pUserData, this);
  }

  const VkAllocationCallbacks callbacks_;
  std::atomic<size_t> holders_ = 1;
};

}  // namespace pave::vma
