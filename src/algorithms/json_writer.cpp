#include "algorithms/json_writer.h"

#include <bit>
#include <charconv>

namespace pave::core {
namespace {

/// The length of the character that the text starts with, or 0 if that is not valid UTF-8.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7Fu >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (static_cast<uint8_t>(next) & 0x3Fu);
  }
  constexpr uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

}  // namespace

void JsonWriter::number(const char* key, uint64_t value) {
  char digits[20];
  start(key);
  put({digits, std::to_chars(digits, std::end(digits), value).ptr});
}

void JsonWriter::boolean(const char* key, bool value) {
  start(key);
  put(value ? "true" : "false");
}

void JsonWriter::string(const char* key, std::string_view value) {
  start(key);
  put("\"");
  while (!value.empty()) {
    const size_t length = character_length(value);
    const auto lead = static_cast<uint8_t>(value[0]);
    if (length == 0) {
      put(dialect_ == Dialect::vma ? value.substr(0, 1) : "\\ufffd");
    } else if (lead < 0x20 || lead == '"' || lead == '\\') {
      constexpr char hex[] = "0123456789abcdef";
      const char escape[] = {'\\', 'u', '0', '0', hex[lead >> 4], hex[lead & 15]};
      put({escape, std::size(escape)});
    } else {
      put(value.substr(0, length));
    }
    value.remove_prefix(std::max<size_t>(length, 1));
  }
  put("\"");
}

Result<std::string_view> JsonWriter::text() const {
  PAVE_TRY(health_);
  return std::string_view(text_.begin(), text_.size());
}

void JsonWriter::open(const char* key, std::string_view bracket) {
  start(key);
  put(bracket);
  is_first_ = true;
}

void JsonWriter::close(std::string_view bracket) {
  put(bracket);
  is_first_ = false;
}

void JsonWriter::start(const char* key) {
  if (!std::exchange(is_first_, false)) put(",");
  if (!key) return put(text_.empty() ? "" : "\n");
  for (const std::string_view part : {"\"", key, dialect_ == Dialect::vma ? "\": " : "\":"}) put(part);
}

void JsonWriter::put(std::string_view bytes) {
  if (health_) health_ = text_.reserve(text_.size() + bytes.size(), "a dump");
  if (health_) text_.append(bytes);
}

}  // namespace pave::core
