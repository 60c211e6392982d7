#include <pave/d3d12.h>

#include "algorithms/arithmetic.h"

namespace pave::d3d12 {

Result<D3D12_CONSTANT_BUFFER_VIEW_DESC> constant_view(uint64_t address, uint64_t size) {
  constexpr uint64_t alignment = D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT;
  constexpr uint64_t largest = uint64_t{D3D12_REQ_CONSTANT_BUFFER_ELEMENT_COUNT} * 16;
  if (address == 0 || address % alignment != 0 || size == 0 || size > largest) {
    return Error(
        ErrorCode::invalid_argument,
        "a constant buffer view starts at a multiple of {} and covers up to {size}, not {size} at {x}",
        alignment, largest, size, address);
  }
  return D3D12_CONSTANT_BUFFER_VIEW_DESC{address, static_cast<UINT>(core::round_up(size, alignment))};
}

}  // namespace pave::d3d12
