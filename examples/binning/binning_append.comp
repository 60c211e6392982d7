#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_GOOGLE_include_directive : require

// Makes items, and appends each straight to its bin.

#include "items.glsl"

layout(local_size_x = 256) in;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Table { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) writeonly buffer Item { uvec4 value; };
layout(push_constant) uniform Arguments {
  Table table;
  uvec2 items;
  Scene scene;
  uint by_group;
};

#define PAVE_BIN_TABLE table.words
#include "pave/shaders/bins.glsl"

shared uint counts[256];
shared uint firsts[256];

void store(uint index, uvec4 item) { Item(pave_item_address(items, index, item_size)).value = item; }

void main() {
  uvec4 item = make_item(scene, gl_GlobalInvocationID.x);
  uint index;
  if (by_group == 0u) {
    if (pave_bin_append(item.x, index)) store(index, item);
    return;
  }

  // The faster way: the group counts its own items, and reserves room once for each kind.
  uint thread = gl_LocalInvocationID.x;
  counts[thread] = 0u;
  barrier();
  uint rank = atomicAdd(counts[item.x], 1u);
  barrier();
  if (counts[thread] > 0u) {
    counts[thread] = pave_bin_reserve(thread, counts[thread], index);
    firsts[thread] = index;
  }
  barrier();
  if (rank < counts[item.x]) store(firsts[item.x] + rank, item);
}
