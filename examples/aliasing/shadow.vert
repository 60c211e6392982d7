#version 450
#extension GL_GOOGLE_include_directive : require

// The plates as the sun sees them.

#include "frame.glsl"

void main() { gl_Position = to_clip(from_the_sun(plate_corner(gl_InstanceIndex, gl_VertexIndex))); }
