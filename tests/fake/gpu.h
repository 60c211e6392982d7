// The state behind a Device, and the checks that every part of it shares.

#pragma once

#include <array>
#include <cstring>
#include <initializer_list>

#include "fake/batches.h"
#include "fake/common/machine.h"
#include "fake/device.h"
#include "fake/objects.h"

namespace pave::fake {

/// What an invalid call returns, after its breach and without any effect.
constexpr VkResult refused = VK_ERROR_VALIDATION_FAILED_EXT;

constexpr uint32_t queues_per_family = 2;

struct Gpu : Dispatchable, Machine {
  Gpu(Profile device_profile, const Options& device_options);

  /// Counts a call that can fail. Any of them may run out of memory; some have one more way.
  VkResult fault(VkResult also_legal = VK_ERROR_OUT_OF_DEVICE_MEMORY);

  bool require_enabled(bool is_enabled, std::string_view what) {
    return require(is_enabled, "feature", "{} is used without being enabled", what);
  }

  /// Null, and a breach, unless the object is alive.
  template <class T>
  T* find(const Pool<T>& pool, T::Handle handle) {
    T* object = pool.find(handle);
    require(object, "handle", "a {} handle is null, destroyed or of another device", T::name);
    return object;
  }

  /// Returns the object, if there was one, for what else has to be undone.
  template <class T>
  T* destroy(Pool<T>& pool, T::Handle handle, const VkAllocationCallbacks* callbacks) {
    T* object = handle ? find(pool, handle) : nullptr;
    if (!object) return nullptr;
    check_callbacks(*object, object->callbacks, callbacks);
    pool.destroy(*object);
    return object;
  }

  /// Checks a struct's type, and that its chain holds only `known` ones.
  void check_struct(const void* head, VkStructureType type,
                    std::initializer_list<VkStructureType> known = {});
  void check_callbacks(const Object& object, const VkAllocationCallbacks& created_with,
                       const VkAllocationCallbacks* callbacks);

  // Constant after construction.
  const Profile profile;
  const Options options;
  const uint32_t api_version;
  const Features enabled;

  // Guarded by the lock.
  Pool<Memory> memories;
  Pool<Buffer> buffers;
  Pool<Image> images;
  Pool<Semaphore> semaphores;
  std::array<uint64_t, VK_MAX_MEMORY_HEAPS> heap_usage{};
  std::array<uint64_t, VK_MAX_MEMORY_HEAPS> heap_budget{};
  std::array<bool, VK_MAX_MEMORY_HEAPS> heap_refuses{};
  uint64_t sparse_bytes = 0;
  std::map<VkDeviceAddress, Buffer*> addresses;

  std::vector<Queue> queues;
  std::deque<CommandBuffer> command_buffers;
  uint64_t bind_ranges = 0;
  std::vector<MappedRange> last_flush;
  std::vector<MappedRange> last_invalidate;
};

/// The first two members of any Vulkan struct, copied because reading them in place would break aliasing
/// rules.
inline VkBaseOutStructure header_of(const void* vulkan_struct) {
  VkBaseOutStructure header;
  std::memcpy(&header, vulkan_struct, sizeof header);
  return header;
}

/// The struct of this type in `head`'s chain, or null.
template <class T>
T* find_next(const void* head, VkStructureType type) {
  VkBaseOutStructure* next = header_of(head).pNext;
  while (next && header_of(next).sType != type) next = header_of(next).pNext;
  return reinterpret_cast<T*>(next);
}

/// The span of an entry point.
class Call : public BasicCall<Gpu> {
 public:
  Call(auto* handle, std::string_view name) : BasicCall(*from_handle(handle).gpu, name) {}
};

}  // namespace pave::fake
