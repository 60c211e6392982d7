#include "report/dump.h"

#include <algorithm>

#include "io/printable.h"
#include "report/bad_dump.h"
#include "report/readers.h"
#include "report/shape.h"

namespace pave::tool {
namespace {

constexpr const char* foreign = "this is not a dump by Pave or by VMA 3";

void check_start(std::string_view bytes) {
  if (bytes.size() > Dump::max_bytes)
    throw BadDump("the file is larger than the limit of {} bytes", Dump::max_bytes);
  using namespace std::string_view_literals;
  for (const std::string_view start : {"\xFF\xFE"sv, "\xFE\xFF"sv, "{\0"sv, "\0{"sv}) {
    if (bytes.starts_with(start)) throw BadDump("the file is in UTF-16; save it as UTF-8");
  }
  // The parser stops at a zero, which is right only for a string's terminator.
  if (const size_t zero = bytes.find('\0');
      bytes.find_first_not_of("\0 \t\r\n"sv, zero) != std::string_view::npos)
    throw BadDump("the file goes on after a zero byte at offset {}: it is damaged, or holds two dumps", zero);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const size_t first = bytes.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) throw BadDump("the file is empty");
  if (bytes[first] != '{')
    throw BadDump("{}: it starts with '{}'", foreign, printable(bytes.substr(first), 20));
}

/// VMA writes names as it was given them, and the parser takes only valid UTF-8.
std::string repair_names(std::string bytes) {
  const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
  if (std::ranges::all_of(bytes, is_ascii)) return bytes;
  std::string text;
  text.reserve(bytes.size());
  for (auto rest = bytes.begin(); rest != bytes.end();) {
    const auto first = std::find_if_not(rest, bytes.end(), is_ascii);
    text.append(rest, first);
    rest = std::find_if(first, bytes.end(), is_ascii);
    text += valid_utf8({first, rest});
  }
  return text;
}

/// Reads only as far as it takes to tell, so that a newer dump is called that whatever else has changed.
bool is_from_vma(std::string_view json) {
  using namespace shape;
  std::string format, version, vma_api;
  bool is_known = false;
  const auto note = [&] { is_known = !vma_api.empty() || (!format.empty() && !version.empty()); };
  read(json,
       record("", {optional(anything("format", format, note)), optional(anything("version", version, note)),
                   optional(record("General", {optional(anything("API", vma_api, note))}))}),
       is_known);

  if (vma_api == "Vulkan") return true;
  if (!vma_api.empty()) throw BadDump("{}: it is another allocator's, for {}", foreign, vma_api);
  if (format.empty())
    throw BadDump("{}: it has neither \"format\" nor \"General\", which VMA writes for an allocator",
                  foreign);
  if (format != "pave-dump") throw BadDump("{}: its format is '{}'", foreign, format);
  if (version.empty() || version[0] == '0' || version.find_first_not_of("0123456789") != std::string::npos)
    throw BadDump("the dump has no valid version");
  if (version != "1")
    throw BadDump("the dump is of version {}, and this release reads version 1; use a newer pave", version);
  return false;
}

}  // namespace

Dump read_dump(std::string bytes) {
  check_start(bytes);
  const std::string json = repair_names(std::move(bytes));
  Dump dump = is_from_vma(json) ? read_vma_dump(json) : read_pave_dump(json);
  check_dump(dump);
  return dump;
}

}  // namespace pave::tool
