#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace pave::tool {

/// A fault in a dump, in words that follow the name of its file.
class BadDump : public std::runtime_error {
 public:
  template <class... Args>
  explicit BadDump(fmt::format_string<Args...> cause, Args&&... args)
      : std::runtime_error(fmt::format(cause, std::forward<Args>(args)...)) {}
};

template <class... Args>
[[noreturn]] void inconsistent(fmt::format_string<Args...> cause, Args&&... args) {
  throw BadDump("the dump is inconsistent: {}", fmt::format(cause, std::forward<Args>(args)...));
}

}  // namespace pave::tool
