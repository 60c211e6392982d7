#include "fake/d3d12/scopes.h"

namespace pave::fake::d3d12 {
namespace {

constexpr UINT mask_of(auto... bits) { return (... | static_cast<UINT>(bits)); }

constexpr UINT index_input_sync = 0x4;  // Its name depends on the version of the headers.
constexpr UINT non_pixel_syncs = mask_of(D3D12_BARRIER_SYNC_VERTEX_SHADING,
                                         D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_SYNC_RAYTRACING);
constexpr UINT shader_syncs = mask_of(non_pixel_syncs, D3D12_BARRIER_SYNC_PIXEL_SHADING);
constexpr UINT draw_syncs =
    mask_of(index_input_sync, D3D12_BARRIER_SYNC_VERTEX_SHADING, D3D12_BARRIER_SYNC_PIXEL_SHADING,
            D3D12_BARRIER_SYNC_DEPTH_STENCIL, D3D12_BARRIER_SYNC_RENDER_TARGET);
constexpr UINT depth_accesses =
    mask_of(D3D12_BARRIER_ACCESS_DEPTH_STENCIL_WRITE, D3D12_BARRIER_ACCESS_DEPTH_STENCIL_READ);
constexpr UINT copy_accesses = mask_of(D3D12_BARRIER_ACCESS_COPY_SOURCE, D3D12_BARRIER_ACCESS_COPY_DEST);

constexpr Scope direct_only{
    mask_of(draw_syncs, D3D12_BARRIER_SYNC_DRAW, D3D12_BARRIER_SYNC_RESOLVE),
    mask_of(depth_accesses, D3D12_BARRIER_ACCESS_VERTEX_BUFFER, D3D12_BARRIER_ACCESS_INDEX_BUFFER,
            D3D12_BARRIER_ACCESS_RENDER_TARGET, D3D12_BARRIER_ACCESS_STREAM_OUTPUT,
            D3D12_BARRIER_ACCESS_RESOLVE_SOURCE, D3D12_BARRIER_ACCESS_RESOLVE_DEST)};

/// Accesses, and the scopes that make them.
constexpr Scope access_makers[] = {
    {D3D12_BARRIER_SYNC_RENDER_TARGET, D3D12_BARRIER_ACCESS_RENDER_TARGET},
    {D3D12_BARRIER_SYNC_DEPTH_STENCIL, depth_accesses},
    {D3D12_BARRIER_SYNC_COPY, copy_accesses},
    {shader_syncs, mask_of(D3D12_BARRIER_ACCESS_CONSTANT_BUFFER, D3D12_BARRIER_ACCESS_SHADER_RESOURCE,
                           D3D12_BARRIER_ACCESS_UNORDERED_ACCESS)},
};

UINT plain_syncs(UINT sync) {
  if (sync & D3D12_BARRIER_SYNC_ALL) return ~0U;
  if (sync & D3D12_BARRIER_SYNC_DRAW) sync |= draw_syncs;
  if (sync & D3D12_BARRIER_SYNC_ALL_SHADING) sync |= shader_syncs;
  if (sync & D3D12_BARRIER_SYNC_NON_PIXEL_SHADING) sync |= non_pixel_syncs;
  return sync & ~mask_of(D3D12_BARRIER_SYNC_DRAW, D3D12_BARRIER_SYNC_ALL_SHADING,
                         D3D12_BARRIER_SYNC_NON_PIXEL_SHADING);
}

}  // namespace

bool contains_sync(UINT outer, UINT inner) { return (plain_syncs(inner) & ~plain_syncs(outer)) == 0; }

bool shares_sync(UINT one, UINT other) { return (plain_syncs(one) & plain_syncs(other)) != 0; }

bool contains_access(UINT outer, UINT inner) {
  return outer == D3D12_BARRIER_ACCESS_COMMON || (inner & ~outer) == 0;
}

bool check_scope(Gpu& gpu, Scope scope, D3D12_COMMAND_LIST_TYPE type) {
  const auto is_made = [&](Scope makers) {
    return !(scope.access & makers.access) || shares_sync(scope.sync, makers.sync);
  };
  return gpu.require(scope.access == no_access ||
                         (scope.sync != D3D12_BARRIER_SYNC_NONE && !(scope.access & no_access)),
                     "barrier", "SYNC_NONE needs NO_ACCESS, which goes with no other access") &&
         gpu.require(std::ranges::all_of(access_makers, is_made), "barrier",
                     "sync {} does not make access {}", scope.sync, scope.access) &&
         gpu.require(type == D3D12_COMMAND_LIST_TYPE_DIRECT ||
                         !((scope.sync & direct_only.sync) || (scope.access & direct_only.access)),
                     "barrier", "a command list of type {} cannot name sync {} with access {}",
                     static_cast<int>(type), scope.sync, scope.access);
}

}  // namespace pave::fake::d3d12
