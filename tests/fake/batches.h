// Queues, and the work that is submitted to them.

#pragma once

#include <atomic>
#include <deque>
#include <thread>
#include <variant>
#include <vector>

#include "fake/objects.h"

namespace pave::fake {

struct Gpu;

/// What every dispatchable handle points to. This is how an entry point finds its device.
struct Dispatchable {
  Gpu* gpu = nullptr;
};

template <class Handle>
Handle to_handle(Dispatchable& object) {
  return reinterpret_cast<Handle>(&object);
}

template <class T = Dispatchable, class Handle>
T& from_handle(Handle handle) {
  return static_cast<T&>(*reinterpret_cast<Dispatchable*>(handle));
}

struct Slice {
  Resource* resource = nullptr;
  Range range;
  Subresource subresource;  ///< In an image, the one that holds the range.
};

struct Write {
  Slice slice;
  uint64_t tag = 0;
  Stage stage = shader;
};

struct Expect {
  Slice slice;
  uint64_t tag = 0;
};

struct ExpectBytes {
  Slice slice;
  std::vector<std::byte> bytes;
};

struct Stray {
  Slice slice;
  bool writes = false;
};

/// A `PassUse`, for a buffer or one subresource.
struct Use {
  Slice slice;
  VkPipelineStageFlags stages = 0;
  VkAccessFlags access = 0;
  uint64_t tag = 0;
};

struct Copy {
  struct Region {
    Slice from;
    Slice to;
  };
  std::vector<Region> regions;
};

/// Goes before a copy that names the layout.
struct ExpectLayout {
  Image* image = nullptr;
  Subresource subresource;
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
};

/// A `VkImageMemoryBarrier`, for one subresource.
struct ImageBarrier {
  Image* image = nullptr;
  Subresource subresource;
  VkAccessFlags src_access = 0;
  VkAccessFlags dst_access = 0;
  VkImageLayout old_layout = VK_IMAGE_LAYOUT_UNDEFINED;
  VkImageLayout new_layout = VK_IMAGE_LAYOUT_UNDEFINED;
};

struct PipelineBarrier {
  Barrier global;
  std::vector<ImageBarrier> images;
};

using Command = std::variant<Write, Expect, ExpectBytes, ExpectLayout, Stray, Use, Copy, PipelineBarrier>;

struct CommandBuffer : Dispatchable {
  std::vector<Command> commands;
  std::vector<Object*> objects;
  bool submitted = false;
};

struct Bind {
  Slice slice;
  Memory* memory = nullptr;  ///< Null to unbind.
  uint64_t memory_offset = 0;
};

struct Queue : Dispatchable, WorkQueue {
  VkQueueFlags flags = 0;
  Barriers barriers;
  std::map<uint64_t, PipelineBarrier> passed;  ///< By tick, and only where aliasing is allowed.
  std::deque<UnseenWrite> unsent[2];           ///< Its transfer writes and its shader writes, oldest first.

  // Used outside the device's lock, which would hide what they are there to find.
  std::atomic<int> threads_inside = 0;
  std::atomic<std::thread::id> last_thread;
};

}  // namespace pave::fake
