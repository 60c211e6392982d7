#pragma once

#include <pave/d3d12/resources.h>
#include <pave/transient.h>

#include <optional>
#include <span>

namespace pave::d3d12 {

/// How some commands use a resource.
struct Use {
  /// An image's state or layout. The transient images of one set have only states, which give it legacy
  /// barriers, or only layouts, which give it enhanced ones. A buffer's is read only in a set with none of
  /// those.
  ImageState state = D3D12_RESOURCE_STATE_COMMON;
  /// For enhanced barriers. The defaults suit any use, and wait for more than most need. As after any
  /// barrier, the `SyncBefore` of the next one, yours or that of `last_use`, must contain the `sync` of
  /// `first_use`.
  D3D12_BARRIER_SYNC sync = D3D12_BARRIER_SYNC_ALL;
  D3D12_BARRIER_ACCESS access = D3D12_BARRIER_ACCESS_COMMON;
};

/// A resource of a `TransientSet`.
struct Transient {
  D3D12_RESOURCE_DESC info = {};
  Passes passes = {};
  /// What its first pass needs. A target is discarded on a direct list, or on a compute list if it starts in
  /// unordered access on a queue other than 0.
  Use first_use = {};
  /// All that uses it after your last barrier on it, and the legacy state that an image is in when its last
  /// pass ends. The list of its first pass must be able to name that state. Record no barrier on it after
  /// that pass.
  Use last_use = {};
  std::optional<D3D12_CLEAR_VALUE> clear_value = {};
  /// Its contents outlive the frame, so it is committed and never activated, and starts as `first_use` says.
  /// A changed declaration keeps it if it has one with the same info, start, clear value and name.
  bool persistent = false;
  /// It is also given to the resource.
  const char* name = nullptr;
};

/// What to record, in this order. Each half has legacy barriers or groups of enhanced ones, as the set does.
struct Activation {
  struct Barriers {
    std::span<const D3D12_RESOURCE_BARRIER> legacy = {};
    std::span<const D3D12_BARRIER_GROUP> groups = {};
  };

  Barriers before = {};
  std::span<ID3D12Resource* const> discards = {};
  Barriers after = {};
  /// Whether it discards a target as only a compute list can.
  bool is_for_compute = false;

  [[nodiscard]] bool empty() const { return before.legacy.empty() && before.groups.empty(); }
};

/// A resource at an offset of the caller's choice. See `Allocator::create_aliases`.
struct Alias {
  D3D12_RESOURCE_DESC info = {};
  uint64_t offset = 0;
  /// Not read for a buffer.
  ImageOptions options = {};
};

}  // namespace pave::d3d12
