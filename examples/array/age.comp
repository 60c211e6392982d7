#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_GOOGLE_include_directive : require

// Makes each live instance a frame older, and counts them.

#include "pave/shaders/array.glsl"

layout(local_size_x = 64) in;

struct Instance {
  uint id;
  uint material;
  uint age;
  uint rest[5];
};
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Table { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Instances { Instance at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Tally { uint seen; };

layout(push_constant) uniform Arguments {
  Table table;
  Instances instances;
  Tally tally;
  uint frames;
};

void main() {
  uint index = gl_GlobalInvocationID.x;
  if (!pave_array_is_live(table.words, index)) return;
  instances.at[index].age += frames;
  atomicAdd(tally.seen, 1u);
}
