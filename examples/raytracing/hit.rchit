#version 460
#extension GL_GOOGLE_include_directive : require

#include "payload.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() { hit = Hit(uint(gl_InstanceID), uint(gl_PrimitiveID), gl_HitTEXT); }
