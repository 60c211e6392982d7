// Copies words between the buffer behind a descriptor and one behind a GPU address.

RWStructuredBuffer<uint> described : register(u0);
RWStructuredBuffer<uint> addressed : register(u1);

cbuffer Arguments : register(b0) {
  uint first;
  uint count;
  uint writes;
};

[numthreads(64, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  uint i = thread.x;
  if (i >= count) return;
  if (writes != 0) {
    described[first + i] = addressed[i];
  } else {
    addressed[i] = described[first + i];
  }
}
