#version 450
#extension GL_EXT_buffer_reference : require

// Reads a buffer once, as fast as the memory allows.

layout(local_size_x = 256) in;

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };
layout(push_constant) uniform Arguments { Quads quads; };

const uint quads_per_thread = 8u;

void main() {
  uint first = gl_WorkGroupID.x * gl_WorkGroupSize.x * quads_per_thread + gl_LocalInvocationID.x;
  uvec4 sum = uvec4(0);
  for (uint i = 0u; i < quads_per_thread; ++i) sum += quads.at[first + i * gl_WorkGroupSize.x];
  // Never true for what the buffer is filled with, but the compiler cannot know, so the reads stay.
  if (sum == uvec4(1, 2, 3, 4)) quads.at[0] = sum;
}
