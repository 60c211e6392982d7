#version 450
#extension GL_GOOGLE_include_directive : require

// Ambient occlusion: how much of the sky a point sees, from a few noisy taps.

#include "frame.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D depth;
layout(binding = 1) uniform sampler2D normals;
layout(binding = 2, r32f) writeonly uniform image2D result;

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  vec2 uv = (vec2(pixel) + 0.5) / vec2(size);
  float z = textureLod(depth, uv, 0.0).x;
  vec3 normal = textureLod(normals, uv, 0.0).xyz;
  float sky = 1.0;
  for (uint i = 0u; i < 4u; ++i) {
    vec2 offset = 0.04 * (scatter(i + 4u * (pixel.x % 3u) + 12u * (pixel.y % 3u)).xy - 0.5);
    vec3 towards = vec3(offset, textureLod(depth, uv + offset, 0.0).x - z);
    sky -= 0.2 * clamp(8.0 * dot(normal, towards), 0.0, 1.0);
  }
  imageStore(result, ivec2(pixel), vec4(sky));
}
