// Writes a pattern through a descriptor, or counts the words that hold it.

RWStructuredBuffer<uint> words : register(u0);
RWStructuredBuffer<uint> tally : register(u1);

cbuffer Arguments : register(b0) {
  uint count;
  uint seed;
  uint checks;
};

[numthreads(64, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  uint i = thread.x;
  if (i >= count) return;
  uint pattern = (i + 1) * 0x9E3779B1u + seed;
  if (checks == 0) {
    words[i] = pattern;
  } else if (words[i] == pattern) {
    InterlockedAdd(tally[0], 1u);
  }
}
