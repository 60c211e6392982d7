#version 460
#extension GL_GOOGLE_include_directive : require

#include "payload.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() { hit = Hit(~0u, ~0u, 1000.0); }
