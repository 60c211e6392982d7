#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/rows.h"

namespace pave::tool {

/// A file's columns, and which of them holds what.
struct Header {
  /// The columns below have their standard names here, and the others are as they were written.
  std::vector<std::string> names;
  size_t id = 0;
  size_t lower = 0;
  size_t upper = 0;
  size_t size = 0;
  std::optional<size_t> alignment;
  std::optional<size_t> offset;
  std::optional<size_t> gaps;

  /// Whether the column means nothing to a plan, and is only carried along.
  [[nodiscard]] bool is_extra(size_t column) const;
};

/// Comma, semicolon or tab: whichever shows the most known column names near the top of the file.
[[nodiscard]] char find_separator(std::string_view bytes);

/// Reads up to and including the header, past any title. Throws BadInput.
[[nodiscard]] Header read_header(RowReader& rows);

/// Trimmed and in lower case, as names are compared.
[[nodiscard]] std::string folded(std::string_view name);

}  // namespace pave::tool
