#version 450
#extension GL_GOOGLE_include_directive : require

// Adds the bloom, and brings the result into the range of a display.

#include "frame.glsl"

layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) uniform sampler2D bloom;
layout(location = 0) out vec4 result;

void main() {
  vec2 uv = gl_FragCoord.xy / vec2(size);
  vec3 colour = textureLod(scene, uv, 0.0).rgb + 0.4 * textureLod(bloom, uv, 0.0).rgb;
  result = vec4(sqrt(colour / (1.0 + colour)), 1.0);
}
