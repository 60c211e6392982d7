#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_GOOGLE_include_directive : require

// Each thread stands for one cluster near the camera. It walks down to it from the root by the references stored
// in the pages, asks for as much as it could not reach, and checks every word of it.

layout(local_size_x = 64) in;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Pages { uvec4 quads[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };

layout(push_constant) uniform Arguments {
  Pages pages;
  Words table;
  Words feedback;
  Words reached;
  Words wrong;
  Words missing;
  float camera_x, camera_y;
  uint root_offset;
  uint depth;
};

#define PAVE_STREAMING_TABLE table.at
#define PAVE_STREAMING_FEEDBACK feedback.at
#include "pave/shaders/streaming.glsl"

const uint window = 52u;
const float reach = 12.0;  // a cluster this near the camera, in its own widths, gives way to its children

void main() {
  uint thread = gl_GlobalInvocationID.x;
  uint level = thread / (window * window);
  vec2 camera = vec2(camera_x, camera_y) * float(1u << level);
  uvec2 cell = uvec2(camera) + uvec2(thread % window, thread / window % window) - window / 2u;
  float away = distance(vec2(cell / 2u) + 0.5, camera / 2.0);
  if (level > depth || (cell.x | cell.y) >> level != 0u || away > reach) return;

  uint page = 0u;
  uint offset = root_offset;
  uint below = level;
  for (; below > 0u && pave_is_resident(page); --below) {
    uvec2 side = cell >> (below - 1u) & 1u;
    uvec4 children = pages.quads[offset + 1u];
    uvec4 offsets = pages.quads[offset + 2u];
    page = children[side.x + 2u * side.y];
    offset = offsets[side.x + 2u * side.y];
  }
  pave_request_page(page, (depth - level + below) * 16u + uint(reach - away));
  if (!pave_is_resident(page)) {
    atomicAdd(missing.at[0], 1u);
    return;
  }

  uvec4 header = pages.quads[offset];
  uvec4 difference = uvec4(header.x ^ page, header.y < 128u || header.y > 384u, 0u, 0u);
  for (uint i = 3u; i < min(header.y, 384u); ++i) {
    uvec4 bits = (page * 2048u + i * 4u + uvec4(0, 1, 2, 3)) * 0x9E3779B1u;
    difference |= pages.quads[offset + i] ^ bits ^ bits >> 15;
  }
  atomicAdd(reached.at[0], 1u);
  if (difference != uvec4(0)) atomicAdd(wrong.at[0], 1u);
}
