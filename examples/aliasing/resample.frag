#version 450
#extension GL_GOOGLE_include_directive : require

// Copies an image to one of the same size, or averages it into one of half the size.

#include "frame.glsl"

layout(binding = 0) uniform sampler2D source;
layout(location = 0) out vec4 result;

void main() {
  vec2 uv = gl_FragCoord.xy / vec2(size);
  vec4 sum = vec4(0.0, 0.0, 0.0, 0.0);
  for (uint i = 0u; i < 4u; ++i) sum += textureLod(source, uv + 0.5 * (corner_of(i) - 0.5) / vec2(size), 0.0);
  result = 0.25 * sum;
}
