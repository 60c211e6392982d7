#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;  // NOLINT(readability-identifier-naming): libcsv names it.

namespace pave::tool {

/// Splits CSV into rows of cells with libcsv, and knows the line that each row starts on.
class RowReader {
 public:
  static constexpr size_t max_row_bytes = size_t{1} << 20;

  RowReader(std::string_view bytes, char separator);

  /// Moves to the next row that is not blank, or returns false at the end. Throws BadInput.
  [[nodiscard]] bool next();

  [[nodiscard]] std::span<const std::string> cells() const { return cells_; }
  [[nodiscard]] uint32_t line() const { return row_line_; }

 private:
  struct FreeParser {
    void operator()(csv_parser* parser) const;
  };

  void read_row();
  std::string_view take_line();
  static void on_cell(void* bytes, size_t size, void* self) noexcept;
  static void on_row_end(int terminator, void* self) noexcept;

  std::unique_ptr<csv_parser, FreeParser> parser_;
  std::string_view rest_;
  std::vector<std::string> cells_;
  uint32_t lines_taken_ = 0;
  uint32_t row_line_ = 0;
  bool row_has_ended_ = false;
};

/// Appends a cell to a line of CSV, in quotes if it needs them. What a spreadsheet would run as a formula
/// gets an apostrophe in front, which RowReader takes off again.
void append_cell(std::string& line, std::string_view cell);

/// Without the spaces around it, no-break spaces included.
[[nodiscard]] std::string_view trimmed(std::string_view cell);

}  // namespace pave::tool
