#version 450
#extension GL_GOOGLE_include_directive : require

// Smooths the occlusion, though not across an edge in depth.

#include "frame.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D noisy;
layout(binding = 1) uniform sampler2D depth;
layout(binding = 2, r32f) writeonly uniform image2D result;

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  vec2 uv = (vec2(pixel) + 0.5) / vec2(size);
  float z = textureLod(depth, uv, 0.0).x;
  vec2 sum = vec2(0.0, 0.0);
  for (uint i = 0u; i < 9u; ++i) {
    vec2 tap = uv + (vec2(i % 3u, i / 3u) - 1.0) / vec2(size);
    float weight = 1.0 / (0.01 + abs(textureLod(depth, tap, 0.0).x - z));
    sum += weight * vec2(textureLod(noisy, tap, 0.0).x, 1.0);
  }
  imageStore(result, ivec2(pixel), vec4(sum.x / sum.y));
}
