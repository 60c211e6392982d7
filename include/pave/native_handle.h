#pragma once

#include <cstdint>
#include <type_traits>

namespace pave::core {

/// A native object, which only the back end can interpret. 0 is null.
using Handle = uint64_t;

// A native handle is a pointer, except that most of Vulkan's are integers on 32-bit targets.

template <class Native>
Handle to_handle(Native native) {
  if constexpr (std::is_pointer_v<Native>) {
    return reinterpret_cast<uintptr_t>(native);
  } else {
    return native;
  }
}

template <class Native>
Native from_handle(Handle handle) {
  if constexpr (std::is_pointer_v<Native>) {
    return reinterpret_cast<Native>(static_cast<uintptr_t>(handle));
  } else {
    return handle;
  }
}

}  // namespace pave::core
