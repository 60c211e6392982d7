#pragma once

#include <cstdint>
#include <string_view>

namespace pave::tool {

struct Number {
  uint64_t value = 0;
  /// Why there is no value, in words that follow the text: "is negative". Null if there is one.
  const char* fault = nullptr;
};

/// Reads a whole number as programs and spreadsheets of any locale write it: 4096, 0x1000, 4096.00, 4 096,
/// 1,048,576 or 4.096E+03. A spelling that could stand for two numbers is a fault. The arithmetic is exact.
[[nodiscard]] Number read_number(std::string_view text);

}  // namespace pave::tool
