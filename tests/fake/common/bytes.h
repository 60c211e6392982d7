#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "fake/common/interval_map.h"

namespace pave::fake {

/// What undefined memory reads as.
constexpr std::byte garbage{0xCD};

/// A byte for every offset, at first garbage. Only the pages that are written cost anything.
class Bytes {
 public:
  void read(uint64_t offset, std::span<std::byte> out) const;
  void write(uint64_t offset, std::span<const std::byte> bytes);
  void discard(Range range) { fill(range, garbage); }
  void fill(Range range, std::byte value);

 private:
  std::map<uint64_t, std::vector<std::byte>> pages_;  // By their first offset.
  IntervalMap<std::optional<std::byte>> fills_;       // What shows where there is no page.
};

/// The bytes that a tag stands for.
std::vector<std::byte> repeat(uint32_t word, uint64_t size);

}  // namespace pave::fake
