#include "d3d12/mapping.h"

#include "algorithms/host.h"
#include "d3d12/errors.h"

namespace pave::d3d12 {
namespace {

// Maps nest. The range of a `Map` is what it invalidates, and that of an `Unmap` what it flushes.
constexpr D3D12_RANGE nothing{};

}  // namespace

Result<std::byte*> map(ID3D12Resource* buffer) {
  void* data = nullptr;
  PAVE_TRY(check("Map", buffer->Map(0, &nothing, &data)));
  return static_cast<std::byte*>(data);
}

Result<> remap(ID3D12Resource* buffer, ByteRange range, core::Sync direction) {
  const bool flushes = direction == core::Sync::flush;
  const D3D12_RANGE bytes{static_cast<SIZE_T>(range.offset), static_cast<SIZE_T>(range.end())};
  void* data = nullptr;
  PAVE_TRY(check("Map", buffer->Map(0, flushes ? &nothing : &bytes, &data)));
  buffer->Unmap(0, flushes ? &bytes : &nothing);
  return {};
}

}  // namespace pave::d3d12
