#include "plan/header.h"

#include <algorithm>

#include "io/printable.h"
#include "plan/bad_input.h"

namespace pave::tool {
namespace {

constexpr int max_title_rows = 32;
constexpr ptrdiff_t required_columns = 4;

ptrdiff_t count_known_names(std::span<const std::string> cells) {
  static constexpr std::string_view known[] = {"id",    "buffer", "buffer_id", "lower", "upper",
                                               "begin", "start",  "end",       "size",  "alignment"};
  return std::ranges::count_if(cells, [](const std::string& cell) {
    return std::ranges::find(known, folded(cell)) != std::end(known);
  });
}

/// Only rows with too few cells to be a buffer pass for a title, so that no buffer is ever skipped.
bool is_title(std::span<const std::string> cells) {
  const auto filled =
      std::ranges::count_if(cells, [](const std::string& cell) { return !trimmed(cell).empty(); });
  return filled < required_columns && count_known_names(cells) < 2;
}

void find_header(RowReader& rows) {
  if (!rows.next()) throw BadInput(1, "the file is empty; it needs the header id,lower,upper,size");
  const uint32_t first_line = rows.line();
  for (int titles = 0; is_title(rows.cells()); ++titles) {
    if (titles < max_title_rows && rows.next()) continue;
    throw BadInput(
        first_line,
        "there is no header with the columns id, lower, upper and size; the file must be UTF-8, with "
        "commas, semicolons or tabs");
  }
  if (count_known_names(rows.cells()) == 0) {
    throw BadInput(
        rows.line(),
        "the row that starts with '{}' is not a header: the columns id, lower, upper and size must come "
        "first, in UTF-8",
        printable(rows.cells()[0]));
  }
}

void refuse_unsupported(std::span<const std::string> cells, uint32_t line) {
  // minimalloc counts `end` as live and PlanItem does not, so either reading would be wrong for somebody.
  for (const std::string_view name : {"end", "begin", "start"}) {
    if (std::ranges::none_of(cells, [&](const std::string& cell) { return folded(cell) == name; })) continue;
    throw BadInput(
        line,
        "the column '{}' is of the inclusive form of lifetimes, which is not supported; use lower and "
        "upper, where upper is the last live time plus 1",
        name);
  }
}

}  // namespace

bool Header::is_extra(size_t column) const {
  return column != id && column != lower && column != upper && column != size && column != alignment &&
         column != offset && column != gaps;
}

char find_separator(std::string_view bytes) {
  char best = ',';
  ptrdiff_t most = 0;
  for (const char separator : {',', ';', '\t'}) {
    RowReader rows(bytes.substr(0, RowReader::max_row_bytes), separator);
    try {
      for (int row = 0; row <= max_title_rows && rows.next(); ++row) {
        const ptrdiff_t known = count_known_names(rows.cells());
        if (known > most) best = separator;
        most = std::max(most, known);
      }
    } catch (const BadInput&) {
      // The wrong separator puts quotes out of place. With the right one, the fault is met again and
      // reported.
      continue;
    }
  }
  return best;
}

Header read_header(RowReader& rows) {
  find_header(rows);
  const auto cells = rows.cells();
  refuse_unsupported(cells, rows.line());

  Header header = {.names = {cells.begin(), cells.end()}};
  const auto find = [&](std::string_view name) {
    std::optional<size_t> found;
    for (size_t column = 0; column < cells.size(); ++column) {
      if (folded(cells[column]) != name) continue;
      if (found) throw BadInput(rows.line(), "the column '{}' appears twice", name);
      found = column;
      header.names[column] = name;
    }
    return found;
  };
  const auto require = [&](std::initializer_list<std::string_view> spellings) {
    for (const std::string_view name : spellings) {
      if (const std::optional<size_t> found = find(name)) return *found;
    }
    throw BadInput(rows.line(), "the column '{}' is missing; id, lower, upper and size are needed",
                   *spellings.begin());
  };
  header.id = require({"id", "buffer_id", "buffer"});
  header.lower = require({"lower"});
  header.upper = require({"upper"});
  header.size = require({"size"});
  header.alignment = find("alignment");
  header.offset = find("offset");
  header.gaps = find("gaps");

  // Carrying such a column along would give a plan that looks right and is misaligned.
  for (const std::string& name : cells) {
    if (!header.alignment && folded(name).starts_with("align"))
      throw BadInput(rows.line(), "the column '{}' is not known; for alignments, name it 'alignment'",
                     printable(name));
  }
  return header;
}

std::string folded(std::string_view name) {
  std::string result(trimmed(name));
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

}  // namespace pave::tool
