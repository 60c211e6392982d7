#pragma once

// Direct3D 12's own headers, and all that differs between the platforms that have them.
//
// On Windows they are the SDK's (10.0.22621 or newer) or DirectX-Headers. Elsewhere they are DirectX-Headers,
// adjusted for the two libraries that implement the API on Vulkan: both return a struct through a pointer, as
// Windows does, and vkd3d also has Windows' calling convention.

#ifdef _WIN32
#include <d3d12.h>
#else
#include <basetsd.h>
#ifdef PAVE_D3D12_MS_ABI
#undef STDMETHODCALLTYPE
#undef WINAPI
#define STDMETHODCALLTYPE __attribute__((ms_abi))
#define WINAPI __attribute__((ms_abi))
#endif
#include <unknwn.h>
#include <winapifamily.h>
#define _WIN32  // NOLINT(bugprone-reserved-identifier): it selects the form of struct returns.
#include <d3d12.h>
#undef _WIN32
#endif

// Only Microsoft's compiler knows `__uuidof` by itself.
#ifndef _MSC_VER
#include <dxguids/dxguids.h>
#endif

namespace pave::d3d12 {

/// Calls a method that returns a struct, in the form that this compiler's headers give it:
///
///     returned<D3D12_RESOURCE_DESC>([&](auto... out) { return resource->GetDesc(out...); })
template <class T, class Call>
[[nodiscard]] T returned(Call call) {
#ifdef _MSC_VER
  return call();
#else
  T value{};
  call(&value);
  return value;
#endif
}

[[nodiscard]] inline D3D12_RESOURCE_DESC desc_of(ID3D12Resource* resource) {
  return returned<D3D12_RESOURCE_DESC>([&](auto... out) { return resource->GetDesc(out...); });
}

/// The desc of a buffer, every other field of which has only one valid value.
[[nodiscard]] constexpr D3D12_RESOURCE_DESC buffer_desc(UINT64 size, D3D12_RESOURCE_FLAGS flags = {}) {
  return {D3D12_RESOURCE_DIMENSION_BUFFER, 0,    size, 1, 1, 1, DXGI_FORMAT_UNKNOWN, {1, 0},
          D3D12_TEXTURE_LAYOUT_ROW_MAJOR,  flags};
}

}  // namespace pave::d3d12
