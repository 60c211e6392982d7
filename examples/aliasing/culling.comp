#version 450
#extension GL_GOOGLE_include_directive : require

// Lists the lights that reach each tile of the screen, as one bit for each.

#include "frame.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D depth;
layout(binding = 1) writeonly buffer Lights { uint lights[]; };

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  vec2 uv = (vec2(pixel) + 0.5) / vec2(size);
  float front = 1.0;
  float back = 0.0;
  for (uint i = 0u; i < 4u; ++i) {
    float z = textureLod(depth, uv + 0.9 * (corner_of(i) - 0.5) / vec2(size), 0.0).x;
    front = min(front, z);
    back = max(back, z);
  }
  uint list = 0u;
  for (uint light = 0u; light < light_count; ++light) {
    vec3 position = light_position(light);
    vec3 closest = vec3(uv, clamp(position.z, front, back));
    if (distance(position, closest) < light_reach + 0.02) list |= 1u << light;
  }
  lights[pixel.y * size.x + pixel.x] = list;
}
