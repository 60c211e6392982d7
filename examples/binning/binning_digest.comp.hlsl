// Stands for whatever uses the bins: each group reads one, and writes its size and a checksum.

#include "items.hlsli"

StructuredBuffer<uint> table : register(t0);
StructuredBuffer<uint4> items : register(t1);
RWStructuredBuffer<uint2> digests : register(u1);
cbuffer Arguments : register(b0) { uint first_digest; };

#define PAVE_BIN_TABLE table
#define PAVE_BINS_READ_ONLY
#include "pave/shaders/bins.hlsli"

groupshared uint total;

[numthreads(256, 1, 1)]
void main(uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
  uint bin = group.x;
  uint first = pave_bin_first(bin);
  uint size = pave_bin_size(bin);
  if (thread == 0) total = 0;
  GroupMemoryBarrierWithGroupSync();
  uint sum = 0;
  [loop] for (uint i = thread; i < size; i += 256) sum += checksum(items[first + i]);
  InterlockedAdd(total, sum);
  GroupMemoryBarrierWithGroupSync();
  if (thread == 0) digests[first_digest + bin] = uint2(size, total);
}
