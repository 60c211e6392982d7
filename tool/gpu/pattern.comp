#version 450
#extension GL_EXT_buffer_reference : require

// Writes a pattern through a descriptor, or counts the words that hold it.

layout(local_size_x = 64) in;

layout(binding = 0) buffer Words { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Tally { uint right; };

layout(push_constant) uniform Arguments {
  Tally tally;
  uint count;
  uint seed;
  uint checks;
};

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  uint pattern = (i + 1u) * 0x9E3779B1u + seed;
  if (checks == 0u) {
    words[i] = pattern;
  } else if (words[i] == pattern) {
    atomicAdd(tally.right, 1u);
  }
}
