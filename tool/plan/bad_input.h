#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <utility>

namespace pave::tool {

/// A fault in the file that was read. Lines count from 1, as an editor shows them.
class BadInput : public std::runtime_error {
 public:
  template <class... Args>
  BadInput(uint32_t line, fmt::format_string<Args...> cause, Args&&... args)
      : std::runtime_error(
            fmt::format("line {}: {}", line, fmt::format(cause, std::forward<Args>(args)...))) {}
};

}  // namespace pave::tool
