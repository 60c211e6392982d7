#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pave::tool {

/// With U+FFFD in place of what is not UTF-8.
[[nodiscard]] std::string valid_utf8(std::string_view bytes);

/// Any bytes, as UTF-8 that a terminal and XML both take for text. A control character becomes its Unicode
/// picture, and what is not a character becomes U+FFFD. Past `limit` characters, the last is an ellipsis.
[[nodiscard]] std::string printable(std::string_view bytes, size_t limit = 60);

}  // namespace pave::tool
