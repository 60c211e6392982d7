#version 450

// Doubles the words of one buffer.

layout(local_size_x = 64) in;

layout(binding = 0) buffer Words { uint words[]; };
layout(push_constant) uniform Arguments { uint count; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) words[i] *= 2u;
}
