// The shader's side of pave::vk::Bins. Name the table, as an array of uint, ahead of this file:
//
//     layout(binding = 0) buffer Table { uint table[]; };
//     #define PAVE_BIN_TABLE table
//
// Define PAVE_BINS_READ_ONLY as well where it is readonly. Every `bin` must be below the number of bins. An
// index counts items from the start of the whole buffer.

#ifndef PAVE_BINS_GLSL
#define PAVE_BINS_GLSL

// Bins come in blocks of 32, each with four rows of 32 words: the low and high halves of their counts, their
// first indices, and their capacities.
uint pave_bin_word(uint bin) { return bin / 32u * 128u + bin % 32u; }

uint pave_bin_first(uint bin) { return PAVE_BIN_TABLE[pave_bin_word(bin) + 64u]; }
uint pave_bin_capacity(uint bin) { return PAVE_BIN_TABLE[pave_bin_word(bin) + 96u]; }

// How many items a bin has kept. Read it after a barrier that follows the appends.
uint pave_bin_size(uint bin) {
  uint word = pave_bin_word(bin);
  uint capacity = pave_bin_capacity(bin);
  return PAVE_BIN_TABLE[word + 32u] != 0u ? capacity : min(PAVE_BIN_TABLE[word], capacity);
}

// The GPU address of an item, for GL_EXT_buffer_reference_uvec2. Unlike an array index, it passes 4 GiB.
uvec2 pave_item_address(uvec2 items, uint index, uint item_size) {
  uint high, low, carry;
  umulExtended(index, item_size, high, low);
  low = uaddCarry(items.x, low, carry);
  return uvec2(low, items.y + high + carry);
}

#ifndef PAVE_BINS_READ_ONLY

// Counts `count` items, and returns how many of them fit. Write exactly those, from `index` on.
uint pave_bin_reserve(uint bin, uint count, out uint index) {
  uint capacity = pave_bin_capacity(bin);
  uint first = pave_bin_first(bin);
  uint before = atomicAdd(PAVE_BIN_TABLE[pave_bin_word(bin)], count);
  if (before + count < before) atomicAdd(PAVE_BIN_TABLE[pave_bin_word(bin) + 32u], 1u);
  uint taken = min(before, capacity);
  index = first + taken;
  return min(count, capacity - taken);
}

// Counts one item, and returns whether to write it at `index`.
bool pave_bin_append(uint bin, out uint index) { return pave_bin_reserve(bin, 1u, index) != 0u; }

#endif
#endif
