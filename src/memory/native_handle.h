#pragma once

#include <type_traits>

#include "memory/backend.h"

namespace pave::core {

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
