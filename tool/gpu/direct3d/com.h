#pragma once

#include <pave/d3d12/native.h>

#include <utility>

namespace pave::tool::direct3d {

/// Throws unless `result` is a success.
void check(HRESULT result, const char* function);

/// Owns a reference to a COM object. Pass `IID_PPV_ARGS(object.out())` to the function that creates it.
template <class Interface>
class Com {
 public:
  Com() = default;
  Com(const Com& other) : object_(other.object_) {
    if (object_) object_->AddRef();
  }
  Com(Com&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Com& operator=(Com other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Com() {
    if (object_) object_->Release();
  }

  explicit operator bool() const { return object_ != nullptr; }
  Interface* operator->() const { return object_; }
  [[nodiscard]] Interface* get() const { return object_; }
  Interface** out() { return &object_; }

 private:
  Interface* object_ = nullptr;
};

/// Another interface of an object, or null if it has none.
template <class Interface>
Com<Interface> query(IUnknown* object) {
  Com<Interface> other;
  return SUCCEEDED(object->QueryInterface(IID_PPV_ARGS(other.out()))) ? other : Com<Interface>();
}

}  // namespace pave::tool::direct3d
