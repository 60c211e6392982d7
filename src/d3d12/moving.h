#pragma once

#include "d3d12/backend.h"
#include "memory/move_handles.h"

namespace pave::d3d12 {

/// What a resource was created from, with no pointer to the caller's memory.
struct Recipe {
  static constexpr uint32_t max_castable_formats = 8;

  [[nodiscard]] static Result<Recipe> of(const D3D12_RESOURCE_DESC1& desc, const ImageOptions& options);

  D3D12_RESOURCE_DESC1 desc = {};
  ImageState initial;
  std::optional<D3D12_CLEAR_VALUE> clear_value;
  uint32_t castable_count = 0;
  DXGI_FORMAT castable_formats[max_castable_formats] = {};
};

}  // namespace pave::d3d12

template <>
struct pave::core::Moving<pave::d3d12::Api> {
  static Result<Replacement> place_buffer(const Context& context, const Movable& movable, const Lease& place);
  static Result<Replacement> place_image(const Context& context, const Movable& movable, const Lease& place,
                                         std::optional<d3d12::ImageState> start);
  static d3d12::Buffer buffer_like(const d3d12::Buffer& old, const Lease& lease, uint64_t address) {
    return {lease, address, old.usage(), old.intent()};
  }
  static d3d12::Image image_like(const Movable& movable, const Lease& lease, bool is_copied);

  static bool holds_structures(const d3d12::Buffer& buffer) {
    return buffer.usage() & D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE;
  }
  static bool has_contents(d3d12::ImageState state) {
    return state != d3d12::ImageState(D3D12_BARRIER_LAYOUT_UNDEFINED);
  }
  static Result<> check_image_copy(const Context& context, Commands commands, const d3d12::Image& image,
                                   d3d12::ImageState state);
  static d3d12::ImageState copy_start(d3d12::ImageState state);
  static void record_image_copy(Context& context, Commands commands, const Movable& movable, Handle source,
                                Handle target, d3d12::ImageState state);
};
