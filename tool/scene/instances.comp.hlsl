// Writes, or checks, every byte of a list of instances, which it reaches through GPU addresses alone.

ByteAddressBuffer jobs : register(t0);  // three words each: the offset in the window, the size and the id
RWStructuredBuffer<uint4> window : register(u1);
RWStructuredBuffer<uint> tally : register(u2);

cbuffer Arguments : register(b0) {
  uint count;
  uint checks;
};

uint4 pattern(uint id, uint quad) {
  uint4 bits = (id * 512 + quad * 4 + uint4(1, 2, 3, 4)) * 0x9E3779B1u;
  return bits ^ (bits >> 15);
}

[numthreads(64, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  if (thread.x >= count) return;
  uint3 job = jobs.Load3(thread.x * 12);
  uint first = job.x / 16;
  uint quads = job.y / 16;
  uint id = job.z;

  if (checks == 0) {
    for (uint i = 0; i < quads; ++i) window[first + i] = pattern(id, i);
    return;
  }
  uint4 difference = 0;
  for (uint j = 0; j < quads; ++j) difference |= window[first + j] ^ pattern(id, j);
  if (!any(difference)) InterlockedAdd(tally[0], 1u);
}
