// The sync scopes and accesses of enhanced barriers.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

constexpr auto no_access = static_cast<UINT>(D3D12_BARRIER_ACCESS_NO_ACCESS);

/// These two see through the umbrella scopes.
bool contains_sync(UINT outer, UINT inner);
bool shares_sync(UINT one, UINT other);
bool contains_access(UINT outer, UINT inner);

/// Whether its two halves go together, on a list of this type. A breach if not.
bool check_scope(Gpu& gpu, Scope scope, D3D12_COMMAND_LIST_TYPE type);

}  // namespace pave::fake::d3d12
