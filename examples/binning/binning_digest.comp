#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_GOOGLE_include_directive : require

// Stands for whatever uses the bins: each group reads one, and writes its size and a checksum.

#include "items.glsl"

layout(local_size_x = 256) in;

layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Table { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Item { uvec4 value; };
layout(buffer_reference, std430, buffer_reference_align = 8) writeonly buffer Digests { uvec2 at[]; };
layout(push_constant) uniform Arguments {
  Table table;
  uvec2 items;
  Digests digests;
  uint first_digest;
};

#define PAVE_BIN_TABLE table.words
#define PAVE_BINS_READ_ONLY
#include "pave/shaders/bins.glsl"

shared uint total;

void main() {
  uint bin = gl_WorkGroupID.x;
  uint thread = gl_LocalInvocationID.x;
  uint first = pave_bin_first(bin);
  uint size = pave_bin_size(bin);
  if (thread == 0u) total = 0u;
  barrier();
  uint sum = 0u;
  for (uint i = thread; i < size; i += 256u) {
    sum += checksum(Item(pave_item_address(items, first + i, item_size)).value);
  }
  atomicAdd(total, sum);
  barrier();
  if (thread == 0u) digests.at[first_digest + bin] = uvec2(size, total);
}
