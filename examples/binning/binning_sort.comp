#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_GOOGLE_include_directive : require

// The usual way, one dispatch a step: store the items, count them, scan the counts, and scatter. Its table has
// the layout of Pave's, so that the same functions serve.

#include "items.glsl"

layout(local_size_x = 256) in;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Table { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Items { uvec4 at[]; };
layout(push_constant) uniform Arguments {
  Table table;
  Items unsorted;
  Items sorted;
  Scene scene;
  uint stage;
};

#define PAVE_BIN_TABLE table.words
#include "pave/shaders/bins.glsl"

const uint firsts = 64u;
const uint capacities = 96u;

void main() {
  uint id = gl_GlobalInvocationID.x;
  if (stage == 0u) {
    unsorted.at[id] = make_item(scene, id);
    if (id < scene.kind_count) {
      for (uint row = 0u; row < 128u; row += 32u) table.words[pave_bin_word(id) + row] = 0u;
    }
  } else if (stage == 1u) {
    atomicAdd(table.words[pave_bin_word(unsorted.at[id].x) + capacities], 1u);
  } else if (stage == 2u) {
    if (id >= scene.kind_count) return;
    uint first = 0u;
    for (uint kind = 0u; kind < id; ++kind) first += pave_bin_capacity(kind);
    table.words[pave_bin_word(id) + firsts] = first;
  } else {
    uvec4 item = unsorted.at[id];
    uint index;
    if (pave_bin_append(item.x, index)) sorted.at[index] = item;
  }
}
