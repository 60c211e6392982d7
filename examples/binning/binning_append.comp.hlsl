// Makes items, and appends each straight to its bin.

#include "items.hlsli"

RWStructuredBuffer<uint> table : register(u1);
RWStructuredBuffer<uint4> items : register(u2);
cbuffer Arguments : register(b0) {
  Scene scene;
  uint by_group;
};

#define PAVE_BIN_TABLE table
#include "pave/shaders/bins.hlsli"

groupshared uint counts[256];
groupshared uint firsts[256];

[numthreads(256, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint thread : SV_GroupIndex) {
  uint4 item = make_item(scene, id.x);
  uint index;
  if (by_group == 0) {
    if (pave_bin_append(item.x, index)) items[index] = item;
  } else {
    // The faster way: the group counts its own items, and reserves room once for each kind.
    counts[thread] = 0;
    GroupMemoryBarrierWithGroupSync();
    uint rank;
    InterlockedAdd(counts[item.x], 1u, rank);
    GroupMemoryBarrierWithGroupSync();
    if (counts[thread] > 0) {
      counts[thread] = pave_bin_reserve(thread, counts[thread], index);
      firsts[thread] = index;
    }
    GroupMemoryBarrierWithGroupSync();
    if (rank < counts[item.x]) items[firsts[item.x] + rank] = item;
  }
}
