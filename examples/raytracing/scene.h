#pragma once

// A scene whose hits are beyond doubt. Its triangles face the rays, no two at the same depth, and are halves
// of squares on a grid, whose edges no ray comes near.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "gpu/vulkan/ray_tracer.h"

namespace scene {

using Vertex = pave::tool::vulkan::RayTracer::Vertex;

inline constexpr uint32_t side = 128;
inline constexpr uint32_t mesh_count = 6;
inline constexpr uint32_t triangles_per_mesh = 200;
inline constexpr uint32_t instance_count = 16;

/// As in payload.glsl. By default it is a miss.
struct Hit {
  uint32_t instance = UINT32_MAX;
  uint32_t triangle = UINT32_MAX;
  float depth = 1000;

  bool operator==(const Hit&) const = default;
};

/// Each triangle is a corner, and the same step from it along x and along y, within 40 cells.
inline std::vector<Vertex> mesh(uint32_t number) {
  std::mt19937 random(number);
  std::vector<Vertex> vertices;
  for (uint32_t triangle = 0; triangle < triangles_per_mesh; ++triangle) {
    const auto x = static_cast<float>(random() % 34);
    const auto y = static_cast<float>(random() % 34);
    const auto z = static_cast<float>(1 + triangle * 77 % triangles_per_mesh);
    const auto step = static_cast<float>(2 + random() % 5);
    vertices.insert(vertices.end(), {{x, y, z}, {x + step, y, z}, {x, y + step, z}});
  }
  return vertices;
}

/// An instance shows mesh `instance % mesh_count`, moved by this much. Neighbours overlap.
inline Vertex place(uint32_t instance) {
  const uint32_t row = instance / 4;
  return {static_cast<float>(instance % 4 * 29), static_cast<float>(row * 29),
          static_cast<float>(instance) / instance_count};
}

/// The hits, row by row, as the CPU finds them.
inline std::vector<Hit> reference() {
  std::vector<Hit> hits(size_t{side} * side);
  for (uint32_t instance = 0; instance < instance_count; ++instance) {
    const std::vector<Vertex> vertices = mesh(instance % mesh_count);
    const Vertex shift = place(instance);
    for (uint32_t triangle = 0; triangle < triangles_per_mesh; ++triangle) {
      const Vertex* const corners = &vertices[size_t{triangle} * 3];
      const auto left = static_cast<uint32_t>(corners[0].x + shift.x);
      const auto top = static_cast<uint32_t>(corners[0].y + shift.y);
      const auto step = static_cast<uint32_t>(corners[1].x - corners[0].x);
      const float depth = corners[0].z + shift.z;
      for (uint32_t y = 0; y < step; ++y) {
        for (uint32_t x = 0; x + y < step; ++x) {
          Hit& hit = hits[(top + y) * side + left + x];
          if (depth < hit.depth) hit = {instance, triangle, depth};
        }
      }
    }
  }
  return hits;
}

inline bool matches_reference(const std::vector<Hit>& hits) {
  return std::ranges::equal(hits, reference(), [](const Hit& a, const Hit& b) {
    return a.instance == b.instance && a.triangle == b.triangle && std::abs(a.depth - b.depth) < 0.01F;
  });
}

}  // namespace scene
