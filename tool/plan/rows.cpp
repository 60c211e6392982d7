#include "plan/rows.h"

#include <csv.h>

#include <algorithm>

#include "plan/bad_input.h"

namespace pave::tool {
namespace {

constexpr size_t none = std::string_view::npos;

/// Apostrophes that are already there are looked past, so that adding one can always be undone.
bool looks_like_formula(std::string_view cell) {
  const size_t first = cell.find_first_not_of("' \t\r\n");
  if (first == none) return false;
  if (cell[first] == '+' || cell[first] == '-')
    return cell.find_first_not_of("0123456789.,", first + 1) != none;
  return cell[first] == '=' || cell[first] == '@';
}

}  // namespace

RowReader::RowReader(std::string_view bytes, char separator) : parser_(new csv_parser{}), rest_(bytes) {
  // Unless it is strict, the parser lets a stray quote swallow the rows that follow.
  csv_init(parser_.get(), CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(separator));
  // Its buffer grows by this much at a time, which is quadratic for a long cell if the step is small.
  csv_set_blk_size(parser_.get(), max_row_bytes / 16);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
}

void RowReader::FreeParser::operator()(csv_parser* parser) const {
  csv_free(parser);
  delete parser;
}

bool RowReader::next() {
  while (!rest_.empty()) {
    read_row();
    if (std::ranges::any_of(cells_, [](const std::string& cell) { return !trimmed(cell).empty(); }))
      return true;
  }
  return false;
}

// The parser is fed a line at a time, since it neither counts lines nor can be stopped from a callback.
void RowReader::read_row() {
  cells_.clear();
  row_line_ = lines_taken_ + 1;
  row_has_ended_ = false;
  for (size_t row_bytes = 0; !row_has_ended_ && !rest_.empty();) {
    const std::string_view line = take_line();
    row_bytes += line.size();
    if (row_bytes > max_row_bytes) {
      throw BadInput(row_line_, "the row is longer than the limit of {} bytes, or a quote is never closed",
                     max_row_bytes);
    }
    if (csv_parse(parser_.get(), line.data(), line.size(), on_cell, on_row_end, this) == line.size())
      continue;
    if (csv_error(parser_.get()) != CSV_EPARSE) throw std::bad_alloc();
    throw BadInput(row_line_,
                   "a quote is out of place; put the whole cell in quotes, and double those inside it");
  }
  if (!row_has_ended_ && csv_fini(parser_.get(), on_cell, on_row_end, this) != 0)
    throw BadInput(row_line_, "a quote is never closed");
}

std::string_view RowReader::take_line() {
  const auto end = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
  const auto length = static_cast<size_t>(end - rest_.begin());
  const std::string_view line = rest_.substr(0, length + (rest_.substr(length).starts_with("\r\n") ? 2 : 1));
  rest_.remove_prefix(line.size());
  ++lines_taken_;
  return line;
}

void RowReader::on_cell(void* bytes, size_t size, void* self) noexcept {
  std::string_view cell(static_cast<const char*>(bytes), size);
  if (cell.starts_with('\'') && looks_like_formula(cell)) cell.remove_prefix(1);
  static_cast<RowReader*>(self)->cells_.emplace_back(cell);
}

void RowReader::on_row_end(int /*terminator*/, void* self) noexcept {
  static_cast<RowReader*>(self)->row_has_ended_ = true;
}

void append_cell(std::string& line, std::string_view cell) {
  const bool needs_quotes = cell.find_first_of(",;\t\"\r\n") != none || trimmed(cell) != cell;
  std::string text = looks_like_formula(cell) ? "'" : "";
  text += cell;
  if (needs_quotes) {
    const size_t start = line.size();
    line.resize(start + csv_write(nullptr, 0, text.data(), text.size()));
    csv_write(line.data() + start, line.size() - start, text.data(), text.size());
  } else {
    line += text;
  }
}

std::string_view trimmed(std::string_view cell) {
  static constexpr std::string_view spaces[] = {" ", "\t", "\r", "\n", "\xC2\xA0"};
  for (size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view space : spaces) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

}  // namespace pave::tool
