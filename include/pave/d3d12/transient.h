#pragma once

#include <pave/d3d12/resources.h>
#include <pave/transient.h>

#include <optional>
#include <span>

namespace pave::d3d12 {

/// How some commands use a resource.
struct Use {
  /// An image's state or layout. The images of one set have only states, which give it legacy barriers, or
  /// only layouts, which give it enhanced ones. A buffer's is not read, except in a set with no images.
  ImageState state = D3D12_RESOURCE_STATE_COMMON;
  /// For enhanced barriers. The defaults are right for any use, and wait for more than most need.
  D3D12_BARRIER_SYNC sync = D3D12_BARRIER_SYNC_ALL;
  D3D12_BARRIER_ACCESS access = D3D12_BARRIER_ACCESS_COMMON;
};

/// A resource of a `TransientSet`.
struct Transient {
  D3D12_RESOURCE_DESC info = {};
  Passes passes = {};
  /// What its first pass needs. With legacy barriers a target is discarded in the render-target or
  /// depth-write state, which takes a direct queue, or on a queue other than 0 in the unordered-access state
  /// if this is that.
  Use first_use = {};
  /// The legacy state that you leave an image in at the end of each frame, and all that uses it after your
  /// last barrier on it.
  Use last_use = {};
  std::optional<D3D12_CLEAR_VALUE> clear_value = {};
  /// Its contents outlive the frame, so it is committed and never activated, and starts as `first_use` says.
  /// A changed declaration keeps it if it has one with the same info, start, clear value and name.
  bool persistent = false;
  /// It is also given to the resource.
  const char* name = nullptr;
};

/// What to record, in this order. A set has either the first three or the last.
struct Activation {
  std::span<const D3D12_RESOURCE_BARRIER> before = {};
  std::span<ID3D12Resource* const> discards = {};
  std::span<const D3D12_RESOURCE_BARRIER> after = {};
  std::span<const D3D12_BARRIER_GROUP> groups = {};

  [[nodiscard]] bool empty() const { return before.empty() && groups.empty(); }
};

/// A resource at an offset of the caller's choice. See `Allocator::create_aliases`.
struct Alias {
  D3D12_RESOURCE_DESC info = {};
  uint64_t offset = 0;
  /// Not read for a buffer.
  ImageOptions options = {};
};

}  // namespace pave::d3d12
