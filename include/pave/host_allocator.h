#pragma once

#include <cstddef>

namespace pave {

/// Where Pave takes its host memory from. Set both functions, or neither for `operator new`.
/// They may be called from any thread that calls Pave, and must not call back into it.
struct HostAllocator {
  /// Returns null on failure, which Pave reports as `ErrorCode::out_of_host_memory`.
  void* (*allocate)(void* user, size_t size, size_t alignment) = nullptr;
  /// Gets the size and alignment that `memory` was allocated with. `memory` is never null.
  void (*free)(void* user, void* memory, size_t size, size_t alignment) = nullptr;
  void* user = nullptr;
};

}  // namespace pave
