// Makes each live instance a frame older, and counts them.

#include "pave/shaders/array.hlsli"

struct Instance {
  uint id;
  uint material;
  uint age;
  uint rest[5];
};
StructuredBuffer<uint> table : register(t0);
RWStructuredBuffer<Instance> instances : register(u1);
RWStructuredBuffer<uint> tally : register(u2);

cbuffer Arguments : register(b0) { uint frames; };

[numthreads(64, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  if (!pave_array_is_live(table, thread.x)) return;
  instances[thread.x].age += frames;
  InterlockedAdd(tally[0], 1u);
}
