#version 450
#extension GL_EXT_buffer_reference : require

// Writes, or checks, every byte of a list of instances, which it reaches through GPU addresses alone.

layout(local_size_x = 64) in;

struct Job {
  uint offset;  // in the window
  uint size;
  uint id;
};
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Jobs { Job at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Window { uvec4 quads[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Tally { uint right; };

layout(push_constant) uniform Arguments {
  Jobs jobs;
  Window window;
  Tally tally;
  uint count;
  uint checks;
};

uvec4 pattern(uint id, uint quad) {
  uvec4 bits = (id * 512u + quad * 4u + uvec4(1, 2, 3, 4)) * 0x9E3779B1u;
  return bits ^ (bits >> 15);
}

void main() {
  uint index = gl_GlobalInvocationID.x;
  if (index >= count) return;
  uint first = jobs.at[index].offset / 16u;
  uint quads = jobs.at[index].size / 16u;
  uint id = jobs.at[index].id;

  if (checks == 0u) {
    for (uint i = 0u; i < quads; ++i) window.quads[first + i] = pattern(id, i);
    return;
  }
  uvec4 difference = uvec4(0);
  for (uint i = 0u; i < quads; ++i) difference |= window.quads[first + i] ^ pattern(id, i);
  if (difference == uvec4(0)) atomicAdd(tally.right, 1u);
}
