#pragma once

#include <cstdint>

namespace pave {

/// Byte sizes: `using namespace pave::literals;`, then `2_GiB`.
inline namespace literals {

constexpr uint64_t operator""_KiB(unsigned long long count) { return count << 10; }
constexpr uint64_t operator""_MiB(unsigned long long count) { return count << 20; }
constexpr uint64_t operator""_GiB(unsigned long long count) { return count << 30; }

}  // namespace literals

/// The bytes from `offset` up to, but not including, `offset + size`.
struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;

  [[nodiscard]] constexpr uint64_t end() const { return offset + size; }
  friend constexpr bool operator==(const ByteRange&, const ByteRange&) = default;
};

}  // namespace pave
