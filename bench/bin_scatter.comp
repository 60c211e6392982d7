#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_GOOGLE_include_directive : require

// Puts a tile of items in their bins. The one pass makes them here, and the baseline's scatter loads them, so
// every trick serves both.

#include "../examples/binning/items.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint per_thread = 1u;
// Unless this is 0, the tile is sorted by bin on its way through shared memory, so many items at a time. Then
// neighbouring threads write neighbouring items.
layout(constant_id = 2) const uint window = 0u;
layout(constant_id = 3) const bool loads = false;
// Where kinds are few, each has several counters, so that fewer threads meet at one.
layout(constant_id = 4) const uint counters_per_kind = 1u;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Table { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Items { uvec4 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) writeonly buffer Item { uvec4 value; };
layout(push_constant) uniform Arguments {
  Scene scene;
  Table table;
  uvec2 items;
  Items unsorted;
};

#define PAVE_BIN_TABLE table.words
#include "pave/shaders/bins.glsl"

const uint threads = gl_WorkGroupSize.x;
const uint tile = threads * per_thread;

shared uint counters[256];  // and then the first place of each one's items
shared uint placed;
shared uvec2 rooms[256];  // what to add to a place to get its index, and the first place that is dropped
shared uvec4 staged[window > 0u ? window : 1u];

void store(uint place, uvec4 item) {
  uvec2 room = rooms[item.x];
  if (place < room.y) Item(pave_item_address(items, room.x + place, item_size)).value = item;
}

void main() {
  uint thread = gl_LocalInvocationID.x;
  // What was stored last is still in the cache, so loads start there.
  uint first = (loads ? gl_NumWorkGroups.x - 1u - gl_WorkGroupID.x : gl_WorkGroupID.x) * tile + thread;
  uvec4 own[per_thread];
  [[unroll]] for (uint i = 0u; i < per_thread; ++i) {
    own[i] = loads ? unsorted.at[first + i * threads] : make_item(scene, first + i * threads);
  }
  if (thread < 256u) counters[thread] = 0u;
  if (thread == 0u) placed = 0u;
  barrier();

  // An item's place counts from the start of its kind, or of the tile if that is sorted.
  uint places[per_thread];
  uint first_counter = thread % counters_per_kind * scene.kind_count;
  [[unroll]] for (uint i = 0u; i < per_thread; ++i) places[i] = atomicAdd(counters[first_counter + own[i].x], 1u);
  barrier();

  uint count = 0u;
  uint start = 0u;
  if (thread < scene.kind_count) {
    uint parts[counters_per_kind];
    [[unroll]] for (uint i = 0u; i < counters_per_kind; ++i) {
      parts[i] = count;
      count += counters[i * scene.kind_count + thread];
    }
    if (window > 0u) start = atomicAdd(placed, count);
    [[unroll]] for (uint i = 0u; i < counters_per_kind; ++i) {
      counters[i * scene.kind_count + thread] = start + parts[i];
    }
  }
  if (count > 0u) {
    uint index;
    uint kept = pave_bin_reserve(thread, count, index);
    rooms[thread] = uvec2(index - start, start + kept);
  }
  barrier();

  if (window > 0u || counters_per_kind > 1u) {
    [[unroll]] for (uint i = 0u; i < per_thread; ++i) places[i] += counters[first_counter + own[i].x];
  }
  if (window == 0u) {
    [[unroll]] for (uint i = 0u; i < per_thread; ++i) store(places[i], own[i]);
    return;
  }
  for (uint done = 0u; done < tile; done += window) {
    if (done > 0u) barrier();
    [[unroll]] for (uint i = 0u; i < per_thread; ++i) {
      if (window == tile || places[i] - done < window) staged[places[i] - done] = own[i];
    }
    barrier();
    [[unroll]] for (uint i = 0u; i < window / threads; ++i) {
      store(done + i * threads + thread, staged[i * threads + thread]);
    }
  }
}
