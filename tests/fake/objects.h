// The objects behind non-dispatchable handles.

#pragma once

#include <vulkan/vulkan_core.h>

#include <bit>
#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "fake/common/storage.h"
#include "fake/common/work.h"
#include "fake/formats.h"
#include "fake/order.h"
#include "fake/stages.h"

namespace pave::fake {

struct Resource;

/// The part of an object that says how it must be destroyed.
struct HostAllocated {
  VkAllocationCallbacks callbacks{};
  bool may_leak = false;
};

/// The place where some memory is bound, or was bound last.
struct Owner {
  Resource* resource = nullptr;
  uint64_t shift = 0;  ///< Memory offset minus resource offset.
  std::optional<Stamp> released;
};

struct Subresource {
  uint32_t mip = 0;
  uint32_t layer = 0;

  auto operator<=>(const Subresource&) const = default;
};

/// An access to memory that may have aliases.
struct Touch {
  const Resource* resource = nullptr;
  Subresource subresource;
  Stamp stamp;
  VkPipelineStageFlags stages = 0;  ///< None for a layout transition.
  VkAccessFlags access = 0;
  bool is_of_pass = false;
  bool discards = false;  ///< A transition from the undefined layout.

  [[nodiscard]] bool is_transition() const { return stages == 0; }
  [[nodiscard]] bool writes() const { return is_transition() || writes_of(access) != 0; }
};

/// Whose contents some bytes hold, their last write, and the reads since.
struct Tenancy {
  const Resource* owner = nullptr;
  Touch write;
  std::vector<Touch> reads;
};

struct Memory : Object, HostAllocated, Storage {
  using Handle = VkDeviceMemory;
  static constexpr std::string_view name = "memory object";

  uint32_t type = 0;
  VkMemoryPropertyFlags flags = 0;
  bool device_address = false;
  float priority = 0;
  VkExternalMemoryHandleTypeFlags export_types = 0;
  VkExternalMemoryHandleTypeFlags import_type = 0;
  const Resource* dedicated_to = nullptr;
  IntervalMap<Owner> owners;
  std::vector<const Resource*> aliased;  ///< Those whose place in `owners` an alias has taken.
  bool has_held[2]{};                    ///< Linear resources, and optimal ones.
  IntervalMap<Tenancy> tenancies;        ///< Only where aliasing is allowed.
  std::optional<Range> mapping;
};

/// What is behind part of a resource.
struct Binding {
  Memory* memory = nullptr;
  uint64_t shift = 0;  ///< Memory offset minus resource offset.
  Stamp changed;
  Clock uses;  ///< Since that change, and only in a sparse buffer.
};

/// A buffer or an image.
struct Resource : Object, HostAllocated {
  uint64_t size = 0;
  VkFlags usage = 0;
  bool is_image = false;
  bool is_optimal = false;
  bool is_sparse = false;
  bool is_partly_backed = false;
  bool has_address = false;
  VkExternalMemoryHandleTypeFlags external_types = 0;
  VkMemoryRequirements requirements{};
  IntervalMap<Binding> bindings;
};

struct Buffer : Resource {
  using Handle = VkBuffer;
  static constexpr std::string_view name = "buffer";

  VkDeviceAddress address = 0;
};

struct Image : Resource {
  using Handle = VkImage;
  static constexpr std::string_view name = "image";

  struct State {
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
    std::map<size_t, Barriers> barriers;  ///< By lane: its queue's, and those that name this subresource.
  };

  Format format;
  VkExtent3D extent{};
  uint32_t mips = 0;
  uint32_t layers = 0;
  uint32_t samples = 0;
  VkImageLayout initial_layout = VK_IMAGE_LAYOUT_UNDEFINED;
  std::map<Subresource, State> states;  ///< Of those that have been asked for.

  State& state(Subresource at) { return states.try_emplace(at, State{initial_layout}).first->second; }
};

struct Semaphore : Timeline, HostAllocated {
  using Handle = VkSemaphore;
  static constexpr std::string_view name = "semaphore";
};

template <class T>
T::Handle handle_of(const T& object) {
  return std::bit_cast<typename T::Handle>(uint64_t{reinterpret_cast<uintptr_t>(&object)});
}

/// Destroyed objects stay, so that no handle is issued twice and no pointer dangles after a breach.
template <class T>
class Pool {
 public:
  T& create(const VkAllocationCallbacks* callbacks, T initial = {}) {
    T& object = objects_.emplace_back(std::move(initial));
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
