#version 450
#extension GL_GOOGLE_include_directive : require

// One quad over the whole target.

#include "frame.glsl"

void main() { gl_Position = to_clip(vec3(corner_of(gl_VertexIndex), 0.0)); }
