#version 450
#extension GL_EXT_buffer_reference : require

// Copies words between the buffer behind a descriptor and one behind a GPU address.

layout(local_size_x = 64) in;

layout(binding = 0) buffer Described { uint described[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };

layout(push_constant) uniform Arguments {
  Words addressed;
  uint first;
  uint count;
  uint writes;
};

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  if (writes != 0u) {
    described[first + i] = addressed.at[i];
  } else {
    addressed.at[i] = described[first + i];
  }
}
