// The shader's side of pave::d3d12::Bins. Name the table ahead of this file:
//
//     RWStructuredBuffer<uint> table : register(u0);
//     #define PAVE_BIN_TABLE table
//
// Define PAVE_BINS_READ_ONLY as well where it is a StructuredBuffer. Every `bin` must be below the number of
// bins. An index counts items from the start of the whole buffer, of which HLSL reaches at most 4 GiB.

#ifndef PAVE_BINS_HLSLI
#define PAVE_BINS_HLSLI

// Bins come in blocks of 32, each with four rows of 32 words: the low and high halves of their counts, their
// first indices, and their capacities.
uint pave_bin_word(uint bin) { return bin / 32 * 128 + bin % 32; }

uint pave_bin_first(uint bin) { return PAVE_BIN_TABLE[pave_bin_word(bin) + 64]; }
uint pave_bin_capacity(uint bin) { return PAVE_BIN_TABLE[pave_bin_word(bin) + 96]; }

// How many items a bin has kept. Read it after a barrier that follows the appends.
uint pave_bin_size(uint bin) {
  uint word = pave_bin_word(bin);
  uint capacity = pave_bin_capacity(bin);
  return PAVE_BIN_TABLE[word + 32] != 0 ? capacity : min(PAVE_BIN_TABLE[word], capacity);
}

#ifndef PAVE_BINS_READ_ONLY

// Counts `count` items, and returns how many of them fit. Write exactly those, from `index` on.
uint pave_bin_reserve(uint bin, uint count, out uint index) {
  uint capacity = pave_bin_capacity(bin);
  uint first = pave_bin_first(bin);
  uint before;
  InterlockedAdd(PAVE_BIN_TABLE[pave_bin_word(bin)], count, before);
  if (before + count < before) InterlockedAdd(PAVE_BIN_TABLE[pave_bin_word(bin) + 32], 1u);
  uint taken = min(before, capacity);
  index = first + taken;
  return min(count, capacity - taken);
}

// Counts one item, and returns whether to write it at `index`.
bool pave_bin_append(uint bin, out uint index) { return pave_bin_reserve(bin, 1, index) != 0; }

#endif
#endif
