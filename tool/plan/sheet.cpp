#include "plan/sheet.h"

#include <algorithm>
#include <unordered_map>

#include "io/printable.h"
#include "plan/bad_input.h"
#include "plan/numbers.h"

namespace pave::tool {
namespace {

/// One row of the file, under its header.
class Row {
 public:
  Row(const Header& header, const RowReader& rows)
      : header_(header), cells_(rows.cells()), line_(rows.line()) {}

  /// Rows may differ from the header by empty columns at the end, but only all alike. Otherwise a lost cell
  /// or an unquoted 1,024 would move numbers into the wrong columns.
  void check_width(size_t first_row_width) const {
    const size_t width = header_.names.size();
    const auto are_blank = [](std::span<const std::string> cells, size_t from) {
      return std::ranges::all_of(cells.subspan(std::min(from, cells.size())),
                                 [](const std::string& cell) { return trimmed(cell).empty(); });
    };
    if (!are_blank(cells_, width) || !are_blank(header_.names, cells_.size())) {
      throw BadInput(line_, "the header has {} cells, and the row that starts with '{}' has {}", width,
                     printable(cells_[0]), cells_.size());
    }
    if (cells_.size() != first_row_width)
      throw BadInput(line_, "the rows above have {} cells, and this one has {}", first_row_width,
                     cells_.size());
  }

  [[nodiscard]] PlanItem item() const {
    if (!has(header_.id)) throw BadInput(line_, "id is empty");
    if (header_.gaps && has(*header_.gaps))
      throw BadInput(line_,
                     "the column 'gaps' is not supported; empty it to keep each buffer live throughout");
    PlanItem item;
    item.begin = number(header_.lower);
    item.end = number(header_.upper);
    item.size = number(header_.size);
    item.alignment = number_if_any(header_.alignment).value_or(1);
    if (item.end < item.begin)
      throw BadInput(line_, "the lifetime is reversed: upper {} is below lower {}", item.end, item.begin);
    if (item.alignment == 0) throw BadInput(line_, "alignment is 0; for none, write 1 or leave it empty");
    return item;
  }

  [[nodiscard]] std::optional<uint64_t> offset() const { return number_if_any(header_.offset); }

 private:
  [[nodiscard]] bool has(size_t column) const { return !trimmed(cells_[column]).empty(); }

  [[nodiscard]] uint64_t number(size_t column) const {
    const std::string_view text = trimmed(cells_[column]);
    if (text.empty()) throw BadInput(line_, "{} is empty", header_.names[column]);
    const auto [value, fault] = read_number(text);
    if (fault) throw BadInput(line_, "{} '{}' {}", header_.names[column], printable(text), fault);
    return value;
  }

  [[nodiscard]] std::optional<uint64_t> number_if_any(std::optional<size_t> column) const {
    return column && has(*column) ? std::optional(number(*column)) : std::nullopt;
  }

  const Header& header_;
  std::span<const std::string> cells_;
  uint32_t line_;
};

/// Drops the columns at the end that have no name and that the rows do not reach.
void fit_header(Header& header, size_t row_width) {
  if (header.names.size() > row_width) header.names.resize(row_width);
}

void add_item(Sheet& sheet, const PlanItem& item, uint32_t line) {
  const uint64_t padding = (item.alignment - sheet.unshared % item.alignment) % item.alignment;
  const uint64_t room = UINT64_MAX - sheet.unshared;
  // To the planner, a height of UINT64_MAX is already an overflow.
  if (padding > room || item.size >= room - padding)
    throw BadInput(line, "the sum of the sizes overflows 64 bits");
  sheet.unshared += padding + item.size;
  sheet.items.push_back(item);
  sheet.lines.push_back(line);
}

void add_offset(Sheet& sheet, std::optional<uint64_t> offset, uint32_t line) {
  if (offset) sheet.offsets.push_back(*offset);
  if (sheet.offsets.empty() || sheet.offsets.size() == sheet.items.size()) return;
  throw BadInput(
      line,
      "the column 'offset' is filled in some rows and not in others, which is not supported; empty it "
      "to plan afresh");
}

void add_cells(Sheet& sheet, std::span<const std::string> cells) {
  for (const std::string& cell : cells.first(sheet.header.names.size())) {
    sheet.text += cell;
    sheet.cell_starts.push_back(static_cast<uint32_t>(sheet.text.size()));
  }
}

void refuse_repeated_ids(const Sheet& sheet) {
  std::unordered_map<std::string_view, uint32_t> line_of;
  line_of.reserve(sheet.items.size());
  for (size_t row = 0; row < sheet.items.size(); ++row) {
    const auto [first, is_new] = line_of.emplace(sheet.id(row), sheet.lines[row]);
    if (!is_new)
      throw BadInput(sheet.lines[row], "the id '{}' is repeated from line {}", printable(first->first),
                     first->second);
  }
}

/// A spreadsheet's row of sums is well-formed, and would pass for one huge buffer.
void refuse_totals(const Sheet& sheet) {
  if (sheet.items.size() < 3) return;
  const size_t last = sheet.items.size() - 1;
  const std::string name = folded(sheet.id(last));
  if (name.find("total") == std::string::npos && !name.starts_with("sum")) return;
  uint64_t sum = 0;
  for (size_t row = 0; row < last; ++row) sum += sheet.items[row].size;
  if (sum != sheet.items[last].size) return;
  throw BadInput(sheet.lines[last],
                 "'{}' looks like a row of totals; remove it, or rename it if it is a buffer",
                 printable(sheet.id(last)));
}

}  // namespace

Sheet read_sheet(std::string_view bytes) {
  if (bytes.size() > Sheet::max_bytes)
    throw BadInput(1, "the file is larger than the limit of {} bytes", Sheet::max_bytes);
  RowReader rows(bytes, find_separator(bytes));
  Sheet sheet = {.header = read_header(rows)};
  for (size_t width = 0; rows.next();) {
    if (sheet.items.size() == Sheet::max_rows)
      throw BadInput(rows.line(), "there are more rows than the limit of {}", Sheet::max_rows);
    if (width == 0) width = rows.cells().size();
    const Row row(sheet.header, rows);
    row.check_width(width);
    fit_header(sheet.header, width);
    add_item(sheet, row.item(), rows.line());
    add_offset(sheet, row.offset(), rows.line());
    add_cells(sheet, rows.cells());
  }
  refuse_repeated_ids(sheet);
  refuse_totals(sheet);
  return sheet;
}

}  // namespace pave::tool
