// The usual way, one dispatch a step: store the items, count them, scan the counts, and scatter. Its table has
// the layout of Pave's, so that the same functions serve.

#include "items.hlsli"

RWStructuredBuffer<uint> table : register(u1);
RWStructuredBuffer<uint4> unsorted : register(u2);
RWStructuredBuffer<uint4> sorted : register(u3);
cbuffer Arguments : register(b0) {
  Scene scene;
  uint stage;
};

#define PAVE_BIN_TABLE table
#include "pave/shaders/bins.hlsli"

static const uint firsts = 64;
static const uint capacities = 96;

[numthreads(256, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  uint id = thread.x;
  if (stage == 0) {
    unsorted[id] = make_item(scene, id);
    if (id < scene.kind_count) {
      [loop] for (uint row = 0; row < 128; row += 32) table[pave_bin_word(id) + row] = 0;
    }
  } else if (stage == 1) {
    InterlockedAdd(table[pave_bin_word(unsorted[id].x) + capacities], 1u);
  } else if (stage == 2) {
    if (id >= scene.kind_count) return;
    uint first = 0;
    [loop] for (uint kind = 0; kind < id; ++kind) first += pave_bin_capacity(kind);
    table[pave_bin_word(id) + firsts] = first;
  } else {
    uint4 item = unsorted[id];
    uint index;
    if (pave_bin_append(item.x, index)) sorted[index] = item;
  }
}
