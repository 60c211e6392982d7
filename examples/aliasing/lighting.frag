#version 450
#extension GL_GOOGLE_include_directive : require

// Lights the G-buffer with the sky, the sun and the lights of its tile.

#include "frame.glsl"

layout(binding = 0) uniform sampler2D albedo;
layout(binding = 1) uniform sampler2D normals;
layout(binding = 2) uniform sampler2D emission;
layout(binding = 3) uniform sampler2D depth;
layout(binding = 4) uniform sampler2D shadow_map;
layout(binding = 5) uniform sampler2D occlusion;
layout(binding = 6) readonly buffer Lights { uint lights[]; };
layout(location = 0) out vec4 result;

void main() {
  vec2 pixel = gl_FragCoord.xy;
  vec2 uv = pixel / vec2(size);
  vec3 position = vec3(uv, textureLod(depth, uv, 0.0).x);
  vec3 normal = textureLod(normals, uv, 0.0).xyz;
  vec3 in_map = from_the_sun(position);
  float sun = step(in_map.z - 0.01, textureLod(shadow_map, in_map.xy, 0.0).x) * -normal.z;
  float sky = textureLod(occlusion, uv, 0.0).x;
  vec3 light = vec3(0.2, 0.25, 0.35) * sky + vec3(0.6, 0.5, 0.4) * sun;

  uvec2 tile = uvec2(pixel) / tile_side;
  uint list = lights[tile.y * (size.x / tile_side) + tile.x];
  for (uint i = 0u; i < light_count && (list >> i) != 0u; ++i) {
    float strength = max(1.0 - distance(light_position(i), position) / light_reach, 0.0);
    light += 4.0 * scatter(i) * strength * float((list >> i) & 1u);
  }
  vec3 glow = 6.0 * textureLod(emission, uv, 0.0).rgb;
  result = vec4(textureLod(albedo, uv, 0.0).rgb * light + glow, 1.0);
}
