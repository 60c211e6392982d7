// The state behind a Device, and the checks that every part of it shares.

#pragma once

#include <array>
#include <concepts>
#include <condition_variable>
#include <cstring>
#include <initializer_list>
#include <mutex>
#include <random>

#include "fake/batches.h"
#include "fake/device.h"
#include "fake/objects.h"

namespace pave::fake {

/// What an invalid call returns, after its breach and without any effect.
constexpr VkResult refused = VK_ERROR_VALIDATION_FAILED_EXT;

constexpr uint32_t queues_per_family = 2;

/// Fills a "{}" in a breach's message.
struct Argument {
  Argument(std::string_view words) : text(words) {}
  Argument(std::integral auto number) : text(std::to_string(number)) {}
  Argument(const Object& object) : text(std::string(object.kind) + " #" + std::to_string(object.number)) {}

  std::string text;
};

struct Faults {
  uint64_t calls_to_pass = 0;
  uint64_t calls_to_fail = 0;
  VkResult result = VK_SUCCESS;
  uint64_t injected = 0;

  /// Counts a call that can fail. Any of them may run out of memory; some have one more way.
  VkResult next(VkResult also_legal = VK_ERROR_OUT_OF_DEVICE_MEMORY);
};

struct Gpu : Dispatchable {
  static constexpr size_t host_lane = 0;

  Gpu(Profile device_profile, const Options& device_options);

  void report(std::string_view rule, std::string_view message,
              std::initializer_list<Argument> arguments = {});

  /// Reports a breach unless `holds`, which it returns.
  bool require(bool holds, std::string_view rule, std::string_view message, const auto&... arguments) {
    if (!holds) report(rule, message, {Argument(arguments)...});
    return holds;
  }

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
    check_callbacks(*object, callbacks);
    pool.destroy(*object);
    return object;
  }

  /// Checks a struct's type, and that its chain holds only `known` ones.
  void check_struct(const void* head, VkStructureType type,
                    std::initializer_list<VkStructureType> known = {});
  void check_callbacks(const Object& object, const VkAllocationCallbacks* callbacks);

  /// Whether the host can know that all the work that names the object has finished.
  [[nodiscard]] bool is_idle(const Object& object) const {
    return lost || (object.pending == 0 && host.covers(object.uses));
  }

  // Constant after construction.
  const Profile profile;
  const Options options;
  const uint32_t api_version;
  const Features enabled;

  // Guards all the rest.
  std::mutex mutex;
  std::condition_variable_any submitted;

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
  std::deque<Batch> batches;  ///< Indexed by `Submission`, less one.
  Clock executed;
  Clock host;  ///< What any thread has seen to be over. Queues add to it through `learn`.
  std::mt19937_64 random;
  bool lost = false;

  Faults faults;
  std::shared_ptr<const std::function<void(std::string_view)>> hook;
  std::map<std::string_view, uint64_t> calls;
  uint64_t bind_ranges = 0;
  std::vector<MappedRange> last_flush;
  std::vector<MappedRange> last_invalidate;
  std::vector<Breach> breaches;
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

/// The span of an entry point: runs the hook, counts the call and holds the device's lock.
class Call {
 public:
  Call(auto* handle, std::string_view name) : Call(*from_handle(handle).gpu, name) {}
  Call(Gpu& gpu, std::string_view name);

  Gpu* operator->() const { return &gpu_; }
  Gpu& operator*() const { return gpu_; }

 private:
  Gpu& gpu_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace pave::fake
