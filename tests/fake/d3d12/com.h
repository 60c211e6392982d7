// What every COM object of the fake has in common: references, interfaces and a name.

#pragma once

#include "d3d12/missing.h"
#include "fake/d3d12/gpu.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.

/// Defines a method, from its return type and its parameters' types, as a breach.
#define PAVE_UNMODELLED(Type, method, ...) \
  Type STDMETHODCALLTYPE method(__VA_ARGS__) override { return this->template unmodelled<Type>(#method); }

// The head and the return statement of a method that returns a struct, whose form depends on the compiler.
#ifdef _MSC_VER
#define PAVE_STRUCT_METHOD(Type, method, ...) Type STDMETHODCALLTYPE method(__VA_ARGS__) override
#define PAVE_RETURN_STRUCT(value) return value
#else
#define PAVE_STRUCT_METHOD(Type, method, ...) \
  Type* STDMETHODCALLTYPE method(Type* result __VA_OPT__(, ) __VA_ARGS__) override
#define PAVE_RETURN_STRUCT(value) return &(*result = value)
#endif

#define PAVE_UNMODELLED_STRUCT(Type, method, ...)                 \
  PAVE_STRUCT_METHOD(Type, method, __VA_ARGS__) {                 \
    PAVE_RETURN_STRUCT(this->template unmodelled<Type>(#method)); \
  }

// NOLINTEND(bugprone-macro-parentheses)

namespace pave::fake::d3d12 {

template <class... Interfaces>
bool is_one_of(REFIID iid) {
  return (... || (iid == __uuidof(Interfaces)));
}

/// Checks the last two arguments of a method that creates an `Interface`, and clears its result.
template <class Interface>
bool check_result(Gpu& gpu, REFIID iid, void** out) {
  if (out) *out = nullptr;
  return gpu.require(out && is_one_of<Interface>(iid), "unmodelled",
                     "an object is created only as its first interface");
}

void add_reference(Gpu& gpu, Identity& identity);
/// Returns whether that was the last.
bool drop_reference(Gpu& gpu, Identity& identity);
HRESULT set_debug_name(Gpu& gpu, Identity& identity, REFGUID iid, UINT size, const void* data);

/// Joins an interface to the `Body` that holds its state, which is an `Object` and an `Identity`.
template <class Interface, class Body>
class Unknown : public Interface, public Body {
 public:
  HRESULT STDMETHODCALLTYPE QueryInterface(REFIID iid, void** out) override {
    const bool found = is_one_of<IUnknown>(iid) || implements(iid);
    *out = found ? this->handle : nullptr;
    if (found) AddRef();
    return found ? S_OK : E_NOINTERFACE;
  }

  ULONG STDMETHODCALLTYPE AddRef() override {
    const std::lock_guard lock(this->gpu->mutex);
    add_reference(*this->gpu, *this);
    return this->references;
  }

  ULONG STDMETHODCALLTYPE Release() override {
    const std::lock_guard lock(this->gpu->mutex);
    if (drop_reference(*this->gpu, *this)) destroy();
    return this->references;
  }

 protected:
  [[nodiscard]] virtual bool implements(REFIID iid) const = 0;

  /// Called under the lock.
  virtual void destroy() {
    this->gpu->check_idle(*this);
    this->alive = false;
  }

  /// Every other method begins with this.
  [[nodiscard]] Call enter(std::string_view method) {
    Call call(*this->gpu, method);
    call->check_referenced(*this);
    return call;
  }

  template <class Result>
  Result unmodelled(std::string_view method) {
    enter(method)->report("unmodelled", "{} of {} is not modelled", {method, *this});
    if constexpr (std::same_as<Result, HRESULT>)
      return E_NOTIMPL;
    else
      return Result();
  }
};

/// Adds `ID3D12Object`.
template <class Interface, class Body>
class Named : public Unknown<Interface, Body> {
 public:
  HRESULT STDMETHODCALLTYPE SetPrivateData(REFGUID iid, UINT bytes, const void* data) override {
    return set_debug_name(*this->enter(__func__), *this, iid, bytes, data);
  }

  PAVE_UNMODELLED(HRESULT, GetPrivateData, REFGUID, UINT*, void*)
  PAVE_UNMODELLED(HRESULT, SetPrivateDataInterface, REFGUID, const IUnknown*)
  PAVE_UNMODELLED(HRESULT, SetName, LPCWSTR)
};

/// Adds `ID3D12DeviceChild`. `Bases` are the interfaces between that and `Interface`.
template <class Interface, class Body, class... Bases>
class Child : public Named<Interface, Body> {
 public:
  PAVE_UNMODELLED(HRESULT, GetDevice, REFIID, void**)

 protected:
  [[nodiscard]] bool implements(REFIID iid) const override {
    return is_one_of<ID3D12Object, ID3D12DeviceChild, Bases..., Interface>(iid);
  }
};

}  // namespace pave::fake::d3d12
