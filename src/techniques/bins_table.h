#pragma once

#include <cstdint>

#include "algorithms/arithmetic.h"

namespace pave::core {

/// One bin's part of the table, in items.
struct BinEntry {
  uint64_t count = 0;
  uint32_t first = 0;
  uint32_t capacity = 0;
};

/// The table is an array of these, as pave/shaders/bins.glsl has it. Neighbouring threads' atomic adds then
/// go to one cache line together, and no load of a capacity waits behind them.
struct BinBlock {
  static constexpr uint32_t bin_count = 32;

  uint32_t count_low[bin_count];
  uint32_t count_high[bin_count];
  uint32_t first[bin_count];
  uint32_t capacity[bin_count];
};

constexpr uint64_t bin_table_size(uint32_t bin_count) {
  return divide_up(bin_count, BinBlock::bin_count) * sizeof(BinBlock);
}

inline BinEntry read_entry(const BinBlock* table, uint32_t bin) {
  const BinBlock& block = table[bin / BinBlock::bin_count];
  const uint32_t at = bin % BinBlock::bin_count;
  return {uint64_t{block.count_high[at]} << 32 | block.count_low[at], block.first[at], block.capacity[at]};
}

}  // namespace pave::core
