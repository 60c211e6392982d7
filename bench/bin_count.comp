#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_GOOGLE_include_directive : require

// The baseline's first steps: it stores a tile of items, or counts one that is stored, or does both at once.

#include "../examples/binning/items.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint per_thread = 1u;
layout(constant_id = 2) const bool stores = true;
layout(constant_id = 3) const bool counts = true;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Totals { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Items { uvec4 at[]; };
layout(push_constant) uniform Arguments {
  Scene scene;
  layout(offset = 32) Items unsorted;
  Totals totals;
};

// The totals are laid out as a table's counts are.
#define PAVE_BIN_TABLE totals.at
#include "pave/shaders/bins.glsl"

shared uint subtotals[256];

void main() {
  uint thread = gl_LocalInvocationID.x;
  if (counts) {
    if (thread < scene.kind_count) subtotals[thread] = 0u;
    barrier();
  }
  uint first = gl_WorkGroupID.x * gl_WorkGroupSize.x * per_thread + thread;
  uint kinds[per_thread];
  for (uint i = 0u; i < per_thread; ++i) {
    uint id = first + i * gl_WorkGroupSize.x;
    if (stores) {
      uvec4 item = make_item(scene, id);
      unsorted.at[id] = item;
      kinds[i] = item.x;
    } else {
      kinds[i] = unsorted.at[id].x;
    }
  }
  if (!counts) return;
  for (uint i = 0u; i < per_thread; ++i) atomicAdd(subtotals[kinds[i]], 1u);
  barrier();
  if (thread < scene.kind_count && subtotals[thread] > 0u) {
    atomicAdd(totals.at[pave_bin_word(thread)], subtotals[thread]);
  }
}
