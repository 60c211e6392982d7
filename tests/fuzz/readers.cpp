// The three readers of untrusted bytes, as libFuzzer targets, or else as a program that replays a folder of
// inputs through them. Each may refuse an input in its own way, and must keep its promises if it accepts one.

#include <pave/page_layout.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "io/files.h"
#include "plan/bad_input.h"
#include "plan/picture.h"
#include "plan/report.h"
#include "report/bad_dump.h"
#include "report/page.h"

namespace pave::tool {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

void require_one_line(std::string_view message) {
  require(message.size() < 4096 && std::ranges::none_of(message, [](char c) { return c >= 0 && c < ' '; }),
          "a refusal is one line of text");
}

bool try_dump(std::string_view bytes) {
  const auto tags_in = [](const TitledDump& dump) {
    std::ostringstream page;
    write_page(page, {&dump, 1});
    return std::ranges::count(page.view(), '<');
  };
  static const auto tags_of_its_own = tags_in({});
  try {
    require(tags_in({"dump", read_dump(std::string(bytes))}) == tags_of_its_own, "a dump adds no markup");
    return true;
  } catch (const BadDump& error) {
    require_one_line(error.what());
    return false;
  }
}

bool try_plan(std::string_view bytes) {
  std::ostringstream csv;
  Solution solution;
  try {
    const Sheet sheet = read_sheet(bytes);
    solution = solve(sheet, {.steps = 1000});
    write_csv(csv, sheet, solution);
    std::ostringstream others;
    for (const auto write : {write_summary, write_json, write_svg}) write(others, sheet, solution);
  } catch (const BadInput& error) {
    require_one_line(error.what());
    return false;
  }
  require(read_sheet(csv.view()).offsets == solution.offsets, "the output reads back with its offsets");
  return true;
}

/// Makes the checksum of docs/streaming.md right, so that the checks behind it are reached.
void repair_checksum(std::span<std::byte> bytes) {
  uint64_t sum = 0;
  if (bytes.size() < sizeof sum) return;
  for (size_t at = 0; at + sizeof(uint32_t) <= bytes.size() - sizeof sum; at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    sum = (sum ^ word) * 0x9E3779B97F4A7C15;
    sum ^= sum >> 32;
  }
  std::memcpy(bytes.last(sizeof sum).data(), &sum, sizeof sum);
}

bool try_layout(std::string_view input) {
  const std::span<const std::byte> given = std::as_bytes(std::span(input));
  std::vector<std::byte> bytes(given.begin(), given.end());
  repair_checksum(bytes);
  require(!PageLayout::load(given) || std::ranges::equal(given, bytes), "a wrong checksum is refused");
  const Result<PageLayout> layout = PageLayout::load(bytes);
  if (!layout) {
    require_one_line(layout.error().message());
    return false;
  }
  require(std::ranges::equal(layout->bytes(), bytes), "a layout saves as it was loaded");

  std::vector<ByteRange> ranges;
  std::vector<PageDesc> pages;
  for (uint32_t page = 0; page < layout->page_count(); ++page) {
    ranges.push_back(layout->range(page));
    pages.push_back({.size = ranges.back().size, .parents = layout->parents(page)});
  }
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  uint64_t end = 0;
  for (const ByteRange& range : ranges) {
    require(range.offset >= end && range.end() > range.offset, "pages lie apart");
    end = range.end();
  }
  require(end == layout->size(), "a layout ends with its last page");
  require(PageLayout::create({.pages = pages, .granule = layout->granule()}).has_value(),
          "what loads could have been created");
  return true;
}

/// Returns whether the reader accepted the bytes.
bool try_reader(std::string_view name, std::string_view bytes) {
  return name == "dump" ? try_dump(bytes) : name == "plan" ? try_plan(bytes) : try_layout(bytes);
}

}  // namespace
}  // namespace pave::tool

#ifdef PAVE_FUZZ_TARGET

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  pave::tool::try_reader(PAVE_FUZZ_TARGET, {data, size});
  return 0;
}

#else

/// Takes a reader's name and a folder. The files whose names start with "bad" must be refused, and no others.
int main(int argc, char** argv) try {
  using namespace pave::tool;
  require(argc == 3 && !std::filesystem::is_empty(argv[2]), "there are inputs");
  for (const auto& entry : std::filesystem::directory_iterator(argv[2])) {
    const std::string name = entry.path().filename().string();
    std::fprintf(stderr, "%s\n", name.c_str());
    require(try_reader(argv[1], read_file(entry.path(), 1 << 20)) != name.starts_with("bad"),
            "its name says if it is refused");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

#endif
