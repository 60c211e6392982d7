#include "io/printable.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace pave::tool {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";
constexpr std::string_view ellipsis = "\xE2\x80\xA6";

std::string visible(std::string_view character) {
  if (character < " ") return {'\xE2', '\x90', static_cast<char>(0x80 + character[0])};
  const bool is_control = character >= "\x7F" && character <= "\xC2\x9F";
  const bool is_banned_from_xml = character == "\xEF\xBF\xBE" || character == "\xEF\xBF\xBF";
  return std::string(is_control || is_banned_from_xml ? replacement : character);
}

}  // namespace

// By way of JSON, so that a damaged id reads the same there as everywhere else.
std::string valid_utf8(std::string_view bytes) {
  using Json = nlohmann::json;
  return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
}

std::string printable(std::string_view bytes, size_t limit) {
  if (bytes.size() <= limit && std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(bytes);
  constexpr size_t longest_character = 4;
  const std::string text = valid_utf8(bytes.substr(0, (limit + 1) * longest_character));
  std::string result;
  std::string_view rest = text;
  for (size_t count = 1; !rest.empty(); ++count) {
    size_t length = 1;
    while (length < rest.size() && (rest[length] & 0xC0) == 0x80) ++length;
    if (count >= limit && length < rest.size()) return result.append(ellipsis);
    result += visible(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return result;
}

}  // namespace pave::tool
