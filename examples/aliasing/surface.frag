#version 450
#extension GL_GOOGLE_include_directive : require

// Fills the G-buffer.

#include "frame.glsl"

layout(location = 0) flat in uint plate;
layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 normal;
layout(location = 2) out vec4 emission;

void main() {
  uvec2 square = uvec2(gl_FragCoord.xy) / 16u;
  float check = float((square.x ^ square.y) & 1u);
  albedo = vec4((0.2 + 0.8 * scatter(plate * 3u + 1u)) * (0.8 + 0.2 * check), 1.0);
  normal = vec4(normalize(vec3(slope_of(plate), -1.0)), 0.0);
  emission = vec4(scatter(plate) * (plate % 8u == 1u ? 1.0 : 0.02), 1.0);
}
