#pragma once

#include <pave/d3d12/native.h>
#include <pave/result.h>

namespace pave::d3d12 {

/// Direct3D has one `E_OUTOFMEMORY` for everything, so the caller says what it means for this function.
[[nodiscard]] Error driver_error(const char* function, HRESULT result, ErrorCode shortage);

[[nodiscard]] inline Result<> check(const char* function, HRESULT result,
                                    ErrorCode shortage = ErrorCode::out_of_host_memory) {
  return SUCCEEDED(result) ? Result<>() : driver_error(function, result, shortage);
}

/// For what Pave does not pass on, since the device would refuse it.
template <class... Values>
[[nodiscard]] Error refusal(ErrorCode code, const char* text, Values... values) {
  return Error(code, text, values...).append("to Direct3D that is E_INVALIDARG").with_native(E_INVALIDARG);
}

}  // namespace pave::d3d12
