#version 450
#extension GL_GOOGLE_include_directive : require

// Spreads a level of the bloom over the next larger one.

#include "frame.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D coarse;
layout(binding = 1) uniform sampler2D fine;
layout(binding = 2, rgba16f) writeonly uniform image2D result;

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  vec2 uv = (vec2(pixel) + 0.5) / vec2(size);
  vec4 sum = vec4(0.0, 0.0, 0.0, 0.0);
  for (uint i = 0u; i < 9u; ++i)
    sum += textureLod(coarse, uv + 1.5 * (vec2(i % 3u, i / 3u) - 1.0) / vec2(size), 0.0);
  imageStore(result, ivec2(pixel), mix(sum / 9.0, textureLod(fine, uv, 0.0), 0.3));
}
