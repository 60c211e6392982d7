#version 450
#extension GL_GOOGLE_include_directive : require

// Blends this frame with those before it. A new history may hold anything, even NaNs.

#include "frame.glsl"

layout(binding = 0) uniform sampler2D lit;
layout(binding = 1) uniform sampler2D history;
layout(location = 0) out vec4 result;

void main() {
  vec2 uv = gl_FragCoord.xy / vec2(size);
  vec4 colour = textureLod(lit, uv, 0.0);
  if (has_history != 0u) colour = mix(colour, textureLod(history, uv, 0.0), 0.25);
  result = colour;
}
