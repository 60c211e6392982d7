// Doubles the words of one buffer.

RWStructuredBuffer<uint> words : register(u0);
cbuffer Arguments : register(b0) { uint count; };

[numthreads(64, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  if (thread.x < count) words[thread.x] *= 2;
}
