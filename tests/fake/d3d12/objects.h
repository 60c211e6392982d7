// The state behind the COM objects. Released ones stay, so that no pointer dangles after a breach.

#pragma once

#include "fake/common/work.h"
#include "fake/d3d12/device.h"
#include "fake/d3d12/shape.h"

namespace pave::fake::d3d12 {

class Execution;
struct Resource;

/// What makes an `Object` a COM object.
struct Identity {
  Gpu* gpu = nullptr;
  IUnknown* handle = nullptr;
  Object* object = nullptr;
  ULONG references = 1;
  ULONG kept = 0;  ///< Those of them that are the application's, and so neither leak nor may be released.
  std::string name;

  template <class Interface>
  [[nodiscard]] Interface* as() const {
    return static_cast<Interface*>(handle);
  }
};

/// A place where some memory is in use, or was.
struct Owner {
  Resource* resource = nullptr;
  uint64_t shift = 0;  ///< Heap offset minus resource offset.
  std::optional<Stamp> released;
};

/// Alive until its last reference and its last placed resource have both gone. That of a committed resource
/// has no handle.
struct Heap : Object, Identity, Storage {
  static constexpr std::string_view noun = "heap";

  MemoryInfo info;
  D3D12_GPU_VIRTUAL_ADDRESS address = 0;
  size_t placed = 0;
  IntervalMap<std::vector<Owner>> owners;  ///< Several only where aliasing is allowed.
  IntervalMap<const Resource*> tenants;    ///< The last of those to have been used.
};

/// What is behind part of a resource.
struct Binding {
  Heap* heap = nullptr;
  uint64_t shift = 0;  ///< Heap offset minus resource offset.
  Stamp changed;
  Clock uses;  ///< Since that change, and only in a reserved buffer.
};

/// One side of an enhanced barrier.
struct Scope {
  UINT sync = D3D12_BARRIER_SYNC_ALL;
  UINT access = D3D12_BARRIER_ACCESS_COMMON;
};

/// Of a texture.
struct Subresource {
  State state;
  bool needs_initializing = false;
  Stamp changed;
  Clock uses;

  /// What lasts until the end of the command list that is executing.
  struct InList {
    bool promoted = false;
    Scope allowed;         ///< By the last barrier.
    bool read = false;     ///< By a copy since then.
    bool written = false;  ///< Likewise.
  } in_list;
};

struct Resource : Object, Identity {
  static constexpr std::string_view noun = "resource";

  ResourceInfo info;
  Shape shape;
  Heap* heap = nullptr;  ///< Null if it is reserved.
  IntervalMap<Binding> bindings;
  Clock accesses;  ///< To its memory, and only where aliasing is allowed.

  // Of a buffer.
  D3D12_GPU_VIRTUAL_ADDRESS address = 0;
  std::optional<D3D12_RESOURCE_STATES> fixed_state;
  Stamp last_write;

  std::map<uint32_t, Subresource> subresources;  ///< Those that have been asked for.

  [[nodiscard]] bool is_reserved() const { return info.kind == ResourceInfo::reserved; }
  Subresource& subresource(uint32_t index) {
    const bool is_placed_target = info.kind == ResourceInfo::placed && shape.is_target();
    return subresources.try_emplace(index, Subresource{info.initial, is_placed_target}).first->second;
  }
};

struct Slice {
  Resource* resource = nullptr;
  Range range;
};

struct Fence : Timeline, Identity {
  static constexpr std::string_view noun = "fence";
};

/// A `TileUpdate` that has passed its checks.
struct Remap {
  Resource* buffer = nullptr;
  Heap* heap = nullptr;
  std::vector<TileUpdate::Run> runs;
  Clock host;  ///< At the call.
};

struct Queue : Object, Identity, WorkQueue {
  static constexpr std::string_view noun = "queue";

  D3D12_COMMAND_LIST_TYPE type = D3D12_COMMAND_LIST_TYPE_DIRECT;
  std::deque<std::vector<Remap>> remaps;  ///< Of each pending batch of them.

  /// The batch of tile updates that a `Signal` has yet to end, or null.
  [[nodiscard]] Batch* open_binds() const {
    Batch* last = WorkQueue::pending.empty() ? nullptr : WorkQueue::pending.back();
    return last && last->is_bind && last->signals.empty() ? last : nullptr;
  }
};

using Command = std::function<void(Execution&)>;

/// Every buffer is in the common state when a list begins, so its state is known as the list is recorded.
struct BufferState {
  UINT state = D3D12_RESOURCE_STATE_COMMON;
  bool promoted = false;
};

struct List : Object, Identity {
  static constexpr std::string_view noun = "command list";

  D3D12_COMMAND_LIST_TYPE type = D3D12_COMMAND_LIST_TYPE_DIRECT;
  bool suits_any_queue = false;
  bool submitted = false;
  std::vector<Command> commands;
  std::vector<Resource*> resources;
  std::map<const Resource*, BufferState> buffer_states;
};

}  // namespace pave::fake::d3d12
