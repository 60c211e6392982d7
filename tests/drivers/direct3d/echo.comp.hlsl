// Stores a word from each of two constant buffers, at the place that the first names.

cbuffer Rooted : register(b0) {
  uint place;
  uint rooted;
};
cbuffer Described : register(b1) {
  uint4 filler[16];  // so that the word lies past the first 256 bytes
  uint described;
};
RWStructuredBuffer<uint> results : register(u0);

[numthreads(1, 1, 1)]
void main() {
  results[place * 2] = rooted;
  results[place * 2 + 1] = described;
}
