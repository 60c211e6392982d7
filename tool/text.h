#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <iterator>
#include <string>

namespace pave::tool {

/// A byte count for people: "512 B", "20.1 MiB", "2 GiB".
inline std::string bytes_text(uint64_t bytes) {
  constexpr const char* units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < std::size(units); ++unit) value /= 1024;
  return value >= 999.5 ? fmt::format("{:.0f} {}", value, units[unit])
                        : fmt::format("{:.3g} {}", value, units[unit]);
}

}  // namespace pave::tool
