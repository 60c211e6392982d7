#include "fake/common/bytes.h"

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
  fills_.visit({offset, offset + out.size()}, [&](Range part, std::optional<std::byte> value) {
    std::memset(&out[part.begin - offset], static_cast<int>(value.value_or(garbage)), part.size());
  });
  visit(pages_, {offset, offset + out.size()}, [&](const std::byte* stored, Range part) {
    std::memcpy(&out[part.begin - offset], stored, part.size());
  });
}

void Bytes::write(uint64_t offset, std::span<const std::byte> bytes) {
  const Range range{offset, offset + bytes.size()};
  for (uint64_t page = offset / page_size * page_size; page < range.end; page += page_size) {
    if (pages_.contains(page)) continue;
    std::vector<std::byte> fresh(page_size);
    read(page, fresh);
    pages_.emplace(page, std::move(fresh));
  }
  visit(pages_, range, [&](std::byte* stored, Range part) {
    std::memcpy(stored, &bytes[part.begin - offset], part.size());
  });
}

void Bytes::fill(Range range, std::byte value) {
  fills_.assign(range, value);
  visit(pages_, range,
        [&](std::byte* stored, Range part) { std::memset(stored, static_cast<int>(value), part.size()); });
}

std::vector<std::byte> repeat(uint32_t word, uint64_t size) {
  std::vector<std::byte> bytes(size);
  std::memcpy(bytes.data(), &word, std::min<uint64_t>(sizeof word, size));
  for (uint64_t done = sizeof word; done < size; done *= 2)
    std::memcpy(&bytes[done], bytes.data(), std::min(done, size - done));
  return bytes;
}

}  // namespace pave::fake
