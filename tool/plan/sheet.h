#pragma once

#include <pave/planner.h>
#include <pave/units.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/header.h"

namespace pave::tool {

/// A planning problem as a CSV file states it. Each vector but `cell_starts` has an element for each row.
struct Sheet {
  static constexpr size_t max_rows = 2'000'000;
  static constexpr size_t max_bytes = 256_MiB;
  static_assert(max_rows <= PlanProblem::max_items && max_bytes < UINT32_MAX);

  Header header;
  std::vector<PlanItem> items;
  std::vector<uint32_t> lines;
  /// Empty, unless the file fixes every offset.
  std::vector<uint64_t> offsets;
  /// The height with no sharing: the buffers end to end in the file's order, each at its alignment.
  uint64_t unshared = 0;

  /// All the cells, row by row in one string: a string for each would take several times the file's size.
  std::string text;
  std::vector<uint32_t> cell_starts = {0};

  [[nodiscard]] std::string_view cell(size_t row, size_t column) const {
    const size_t index = row * header.names.size() + column;
    return std::string_view(text).substr(cell_starts[index], cell_starts[index + 1] - cell_starts[index]);
  }
  [[nodiscard]] std::string_view id(size_t row) const { return cell(row, header.id); }
};

/// Reads any bytes, in linear time and memory, and depends on nothing else. Throws BadInput.
[[nodiscard]] Sheet read_sheet(std::string_view bytes);

}  // namespace pave::tool
