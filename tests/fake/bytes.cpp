#include "fake/bytes.h"

#include <cstring>

namespace pave::fake {
namespace {

constexpr uint64_t page_size = 16384;

/// Calls `function(its bytes, part)` for each part of the range that has a page.
void visit(auto& pages, Range range, auto&& function) {
  for (auto page = pages.lower_bound(range.begin / page_size * page_size);
       page != pages.end() && page->first < range.end; ++page) {
    const Range part{std::max(range.begin, page->first), std::min(range.end, page->first + page_size)};
    function(page->second.data() + (part.begin - page->first), part);
  }
}

}  // namespace

void Bytes::read(uint64_t offset, std::span<std::byte> out) const {
  std::memset(out.data(), static_cast<int>(garbage), out.size());
  visit(pages_, {offset, offset + out.size()}, [&](const std::byte* stored, Range part) {
    std::memcpy(&out[part.begin - offset], stored, part.size());
  });
}

void Bytes::write(uint64_t offset, std::span<const std::byte> bytes) {
  const Range range{offset, offset + bytes.size()};
  for (uint64_t page = offset / page_size * page_size; page < range.end; page += page_size)
    pages_.try_emplace(page, page_size, garbage);
  visit(pages_, range, [&](std::byte* stored, Range part) {
    std::memcpy(stored, &bytes[part.begin - offset], part.size());
  });
}

void Bytes::discard(Range range) {
  visit(pages_, range,
        [](std::byte* stored, Range part) { std::memset(stored, static_cast<int>(garbage), part.size()); });
}

}  // namespace pave::fake
