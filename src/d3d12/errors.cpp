#include "d3d12/errors.h"

namespace pave::d3d12 {

Error driver_error(const char* function, HRESULT result, ErrorCode shortage) {
  const auto error = [&](ErrorCode code, const char* text) {
    return Error(code, text, function, static_cast<uint32_t>(result))
        .with_native(static_cast<int32_t>(result));
  };
  switch (result) {
    case E_OUTOFMEMORY: return error(shortage, "{text} ran out of memory (E_OUTOFMEMORY, {x})");
    case E_INVALIDARG:
      return error(ErrorCode::invalid_argument, "{text} rejected its arguments (E_INVALIDARG, {x})");
    case E_NOTIMPL:
    case DXGI_ERROR_UNSUPPORTED:
      return error(ErrorCode::unsupported, "{text} is not supported (HRESULT {x})");
    case DXGI_ERROR_DEVICE_REMOVED:
    case DXGI_ERROR_DEVICE_HUNG:
    case DXGI_ERROR_DEVICE_RESET:
    case DXGI_ERROR_DRIVER_INTERNAL_ERROR:
      return error(ErrorCode::device_lost, "{text} reported that the device is lost (HRESULT {x})");
    default: return error(ErrorCode::driver_failure, "{text} failed with HRESULT {x}");
  }
}

}  // namespace pave::d3d12
