#version 450
#extension GL_GOOGLE_include_directive : require

// The plates as the camera sees them.

#include "frame.glsl"

layout(location = 0) flat out uint plate;

void main() {
  plate = gl_InstanceIndex;
  gl_Position = to_clip(plate_corner(plate, gl_VertexIndex));
}
