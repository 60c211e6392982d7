#pragma once

#include <pave/d3d12/native.h>

#include <memory>

namespace pave::d3d12 {

struct Releaser {
  void operator()(IUnknown* object) const { object->Release(); }
};

/// One reference to a COM object.
template <class T>
using Reference = std::unique_ptr<T, Releaser>;

/// Null if the object is, or lacks that interface.
template <class T>
[[nodiscard]] Reference<T> query(IUnknown* object, const GUID& id = __uuidof(T)) {
  void* found = nullptr;
  return Reference<T>(object && SUCCEEDED(object->QueryInterface(id, &found)) ? static_cast<T*>(found)
                                                                              : nullptr);
}

}  // namespace pave::d3d12
