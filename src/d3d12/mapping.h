#pragma once

#include <pave/d3d12/native.h>

#include "memory/backend.h"

namespace pave::d3d12 {

/// Maps a whole buffer for life.
[[nodiscard]] Result<std::byte*> map(ID3D12Resource* buffer);
/// Flushes or invalidates a range of one that is mapped.
[[nodiscard]] Result<> remap(ID3D12Resource* buffer, ByteRange range, core::Sync direction);

}  // namespace pave::d3d12
