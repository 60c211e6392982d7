// The objects behind non-dispatchable handles.

#pragma once

#include <vulkan/vulkan_core.h>

#include <bit>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "fake/interval_map.h"
#include "fake/order.h"

namespace pave::fake {

struct Batch;
struct Buffer;

struct Object {
  std::string_view kind;
  size_t number = 0;  ///< In order of creation, so that messages are the same from run to run.
  bool alive = true;
  bool may_leak = false;
  VkAllocationCallbacks callbacks{};
  size_t pending = 0;  ///< Mentions in batches that have not executed.
  Clock uses;          ///< The batches that have.
};

/// Stands for some bytes; empty where they are undefined.
using Tag = std::optional<uint64_t>;

struct Cell {
  Tag tag;
  Access write;
  std::vector<Access> reads;  ///< Since that write: the last of each lane and stage.
};

/// The place where some memory is bound, or was bound last.
struct Owner {
  Buffer* buffer = nullptr;
  uint64_t shift = 0;  ///< Memory offset minus buffer offset.
  std::optional<Stamp> released;
};

struct Memory : Object {
  using Handle = VkDeviceMemory;
  static constexpr std::string_view name = "memory object";

  uint64_t size = 0;
  uint32_t type = 0;
  bool device_address = false;
  const Buffer* dedicated_to = nullptr;
  IntervalMap<Owner> owners;
  IntervalMap<Cell> cells;

  struct alignas(64) Line {
    unsigned char bytes[64];
  };
  bool mapped = false;
  std::unique_ptr<Line[]> host_lines;  ///< What the host sees, from the first mapping on.
};

/// What is behind part of a buffer.
struct Binding {
  Memory* memory = nullptr;
  uint64_t shift = 0;  ///< Memory offset minus buffer offset.
  Stamp changed;
  Clock uses;  ///< Since that change, and only in a sparse buffer.
};

struct Buffer : Object {
  using Handle = VkBuffer;
  static constexpr std::string_view name = "buffer";

  uint64_t size = 0;
  VkBufferCreateFlags flags = 0;
  VkBufferUsageFlags usage = 0;
  VkMemoryRequirements requirements{};
  VkDeviceAddress address = 0;
  IntervalMap<Binding> bindings;

  [[nodiscard]] bool is_sparse() const { return (flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0; }
};

struct Semaphore : Object {
  using Handle = VkSemaphore;
  static constexpr std::string_view name = "semaphore";

  uint64_t value = 0;
  Stamp last_signal;
  std::map<uint64_t, Batch*> signals;  ///< Executed or not. The initial value has no batch.
};

template <class T>
T::Handle handle_of(const T& object) {
  return std::bit_cast<typename T::Handle>(uint64_t{reinterpret_cast<uintptr_t>(&object)});
}

/// Destroyed objects stay, so that no handle is issued twice and no pointer dangles after a breach.
template <class T>
class Pool {
 public:
  T& create(const VkAllocationCallbacks* callbacks) {
    T& object = objects_.emplace_back();
    object.kind = T::name;
    object.number = objects_.size();
    if (callbacks) object.callbacks = *callbacks;
    live_.emplace(handle_of(object), &object);
    return object;
  }

  void destroy(T& object) {
    object.alive = false;
    live_.erase(handle_of(object));
  }

  /// Null unless the object is alive.
  [[nodiscard]] T* find(T::Handle handle) const {
    const auto found = live_.find(handle);
    return found == live_.end() ? nullptr : found->second;
  }

  [[nodiscard]] size_t live_count() const { return live_.size(); }
  [[nodiscard]] const std::deque<T>& all() const { return objects_; }

 private:
  std::deque<T> objects_;
  std::unordered_map<typename T::Handle, T*> live_;
};

}  // namespace pave::fake
