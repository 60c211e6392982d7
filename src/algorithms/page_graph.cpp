#include "algorithms/page_graph.h"

#include <bit>
#include <cstring>
#include <numeric>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

static_assert(std::endian::native == std::endian::little, "a layout is read in place");

constexpr char magic[8] = {'P', 'A', 'V', 'E', 'P', 'A', 'G', 'E'};
constexpr uint32_t version = 1;
constexpr const char* purpose = "a page layout";
/// More than the most pages of the largest size can take, and too little to overflow.
constexpr uint64_t largest_offset = uint64_t{1} << 56;

Result<> check_granule(uint64_t granule) {
  if (is_power_of_two(granule) && granule >= 4_KiB && granule <= 256_MiB) return {};
  return Error(ErrorCode::invalid_argument,
               "a layout's granule is a power of two from 4 KiB to 256 MiB, not {size}", granule);
}

Result<> check_page_size(size_t page, uint64_t size) {
  if (size > 0 && size <= PageLayout::max_page_size) return {};
  return Error(ErrorCode::invalid_argument, "page {} has {size}, and a page has from 1 byte to {size}", page,
               size, PageLayout::max_page_size);
}

}  // namespace

Result<> PageGraph::lay_out(const PageLayoutDesc& desc) {
  PAVE_TRY(check_granule(desc.granule));
  if (!is_power_of_two(desc.alignment) || desc.alignment > desc.granule) {
    return Error(ErrorCode::invalid_argument,
                 "an alignment of {} is not a power of two up to the granule, {}", desc.alignment,
                 desc.granule);
  }
  PAVE_TRY(describe(desc));
  PAVE_TRY(link());
  Vector<uint32_t> released_by(host);
  PAVE_TRY(rank(released_by));
  PAVE_TRY(place(desc, released_by));
  const uint64_t sum = checksum();
  std::memcpy(words_.end() - checksum_words, &sum, sizeof sum);
  return {};
}

Result<> PageGraph::load(std::span<const std::byte> bytes) {
  uint32_t header[header_words] = {};
  if (!bytes.empty()) std::memcpy(header, bytes.data(), std::min(bytes.size(), sizeof header));
  if (std::memcmp(header, magic, std::min(bytes.size(), sizeof magic)) != 0)
    return Error(ErrorCode::invalid_argument, "this is not a page layout: it does not start with PAVEPAGE");
  if (bytes.size() < sizeof header)
    return Error(ErrorCode::invalid_argument, "the page layout is cut: it has only {size}", bytes.size());
  if (header[version_at] != version) {
    return Error(ErrorCode::unsupported,
                 "the page layout is of version {}, and this release reads version {}", header[version_at],
                 version);
  }
  const Result<size_t> count = word_count(header[page_count_at], header[parent_count_at]);
  if (!count) return Error(count.error()).append("the page layout has been altered");
  if (const size_t expected = *count * sizeof(uint32_t); bytes.size() != expected) {
    return Error(
        ErrorCode::invalid_argument, "the page layout is {text}: it has {} bytes, and should have {}",
        bytes.size() < expected ? "cut or altered" : "too long, as if saved as text", bytes.size(), expected);
  }
  PAVE_TRY(words_.assign(*count, 0, purpose));
  std::memcpy(words_.begin(), bytes.data(), bytes.size());
  if (const uint64_t sum = checksum(); std::memcmp(words_.end() - checksum_words, &sum, sizeof sum) != 0)
    return Error(ErrorCode::invalid_argument, "the page layout has been altered: its checksum is wrong");

  // A checksum stops accidents, but anyone can write one.
  PAVE_TRY(check_granule(granule()));
  PAVE_TRY(check_ranges());
  PAVE_TRY(link());
  Vector<uint32_t> released_by(host);
  return rank(released_by);
}

Result<size_t> PageGraph::word_count(uint64_t pages, uint64_t parents) {
  if (pages == 0) return Error(ErrorCode::invalid_argument, "a layout needs at least one page");
  if (pages > PageLayout::max_pages || parents > PageLayout::max_parents) {
    return Error(ErrorCode::limit_exceeded, "a layout has at most {} pages and {} parents, not {} and {}",
                 PageLayout::max_pages, PageLayout::max_parents, pages, parents);
  }
  return static_cast<size_t>(header_words + pages * record_words + parents + checksum_words);
}

// Each step is a bijection, so a change within one word always shows.
uint64_t PageGraph::checksum() const {
  uint64_t sum = 0;
  for (const uint32_t word : std::span(words_).first(words_.size() - checksum_words)) {
    sum = (sum ^ word) * 0x9E3779B97F4A7C15;
    sum ^= sum >> 32;
  }
  return sum;
}

/// Writes all but the offsets and the checksum.
Result<> PageGraph::describe(const PageLayoutDesc& desc) {
  PAVE_TRY(word_count(desc.pages.size(), 0));
  uint64_t parent_count = 0;
  for (const PageDesc& page : desc.pages) parent_count += page.parents.size();
  const Result<size_t> count = word_count(desc.pages.size(), parent_count);
  PAVE_TRY(count);
  PAVE_TRY(words_.assign(*count, 0, purpose));
  std::memcpy(words_.begin(), magic, sizeof magic);
  words_[version_at] = version;
  words_[page_count_at] = static_cast<uint32_t>(desc.pages.size());
  words_[parent_count_at] = static_cast<uint32_t>(parent_count);
  words_[granule_at] = static_cast<uint32_t>(desc.granule);

  uint32_t* const records = words_.begin() + header_words;
  uint32_t* const all_parents = records + desc.pages.size() * record_words;
  uint32_t* next = all_parents;
  for (size_t i = 0; i < desc.pages.size(); ++i) {
    PAVE_TRY(check_page_size(i, desc.pages[i].size));
    next = std::ranges::copy(desc.pages[i].parents, next).out;
    records[i * record_words + size_at] = static_cast<uint32_t>(desc.pages[i].size);
    records[i * record_words + parents_end] = static_cast<uint32_t>(next - all_parents);
  }
  return {};
}

/// Lists each page's children.
Result<> PageGraph::link() {
  PAVE_TRY(first_child_.assign(page_count() + 1, 0, purpose));
  PAVE_TRY(children_.assign(words_[parent_count_at], 0, purpose));
  for (uint32_t page = 0; page < page_count(); ++page) {
    for (const uint32_t parent : parents(page)) {
      if (parent >= page_count()) {
        return Error(ErrorCode::invalid_argument, "page {} has the parent {}, and there are only {} pages",
                     page, parent, page_count());
      }
      ++first_child_[parent];
    }
  }
  std::partial_sum(first_child_.begin(), first_child_.end(), first_child_.begin());
  for (uint32_t page = page_count(); page-- > 0;) {
    for (const uint32_t parent : parents(page)) children_[--first_child_[parent]] = page;
  }
  return {};
}

/// A page takes its rank when the last of its parents releases it. `waiting` counts those that have yet to,
/// and from then on names that parent, as `released | parent`.
Result<> PageGraph::rank(Vector<uint32_t>& waiting) {
  constexpr uint32_t released = 1u << 31;
  PAVE_TRY(waiting.assign(page_count(), UINT32_MAX, purpose));
  PAVE_TRY(by_rank_.reserve(page_count(), purpose));
  for (uint32_t page = 0; page < page_count(); ++page) {
    if (parents(page).empty()) {
      by_rank_.push_back(page);
    } else {
      waiting[page] = static_cast<uint32_t>(parents(page).size());
    }
  }
  for (size_t next = 0; next < by_rank_.size(); ++next) {
    for (const uint32_t child : children(by_rank_[next])) {
      if (--waiting[child] > 0) continue;
      waiting[child] = released | by_rank_[next];
      by_rank_.push_back(child);
    }
  }
  if (by_rank_.size() == page_count()) return {};

  // Each page that is left has a parent that is left, so climbing from any leads round a cycle.
  const auto is_left = [&](uint32_t page) { return waiting[page] < released; };
  uint32_t page = 0;
  while (!is_left(page)) ++page;
  uint32_t child = page;
  while (std::exchange(waiting[page], 0) != 0)
    child = std::exchange(page, *std::ranges::find_if(parents(page), is_left));
  return Error(ErrorCode::invalid_argument,
               "the pages have a dependency cycle: page {} is its own ancestor, by way of its parent {}",
               child, page);
}

/// Rank order keeps neighbours of a level close at every scale, which is why it suits any granule. The
/// caller's groups go where their first page would.
Result<> PageGraph::place(const PageLayoutDesc& desc, std::span<const uint32_t> released_by) {
  const auto group_of = [&](uint32_t page) { return desc.pages[page].group; };
  Vector<uint64_t> grouped(host);  // the group, and then the rank
  Vector<uint32_t> together(host);
  PAVE_TRY(grouped.reserve(page_count(), purpose));
  PAVE_TRY(together.reserve(page_count(), purpose));
  PAVE_TRY(by_offset_.reserve(page_count(), purpose));
  for (uint32_t at = 0; at < page_count(); ++at) {
    if (const uint64_t group = group_of(by_rank_[at]); group != PageDesc::no_group)
      grouped.push_back(group << 32 | at);
  }
  std::ranges::sort(grouped);

  for (uint32_t at = 0; at < page_count(); together.clear()) {
    const uint32_t first = by_rank_[at];
    if (const uint64_t group = group_of(first); group != PageDesc::no_group) {
      const uint64_t* member = std::ranges::lower_bound(grouped, group << 32);
      if (static_cast<uint32_t>(*member) != at++) continue;
      for (; member != grouped.end() && *member >> 32 == group; ++member)
        together.push_back(by_rank_[static_cast<uint32_t>(*member)]);
      place_together(desc, together, desc.granule);
      continue;
    }
    while (at < page_count() && released_by[by_rank_[at]] == released_by[first] &&
           group_of(by_rank_[at]) == PageDesc::no_group)
      together.push_back(by_rank_[at++]);
    // Cousins mostly load together too, so a gap between them would be paid for.
    place_together(desc, together, desc.granule / 16);
  }
  return {};
}

/// They start a new granule if that lets them touch one less.
void PageGraph::place_together(const PageLayoutDesc& desc, std::span<const uint32_t> pages,
                               uint64_t most_padding) {
  uint64_t total = 0;
  for (const uint32_t page : pages) total += round_up(desc.pages[page].size, desc.alignment);
  uint64_t offset = by_offset_.empty() ? 0 : round_up(range(by_offset_.back()).end(), desc.alignment);
  const uint64_t gap = padding(offset, desc.granule);
  if (gap <= most_padding && offset % desc.granule + total > round_up(total, desc.granule)) offset += gap;
  for (const uint32_t page : pages) {
    std::memcpy(&words_[header_words + page * record_words + offset_low], &offset, sizeof offset);
    by_offset_.push_back(page);
    offset += round_up(desc.pages[page].size, desc.alignment);
  }
}

Result<> PageGraph::check_ranges() {
  PAVE_TRY(by_offset_.reserve(page_count(), purpose));
  for (uint32_t page = 0, parents_begin = 0; page < page_count(); ++page) {
    const uint32_t end = record(page)[parents_end];
    const uint32_t total = words_[parent_count_at];
    if (end < std::exchange(parents_begin, end) || end > total || (page + 1 == page_count() && end != total))
      return Error(ErrorCode::invalid_argument, "the parents of page {} end at {} of {}", page, end, total);
    PAVE_TRY(check_page_size(page, range(page).size));
    if (range(page).offset > largest_offset)
      return Error(ErrorCode::invalid_argument, "page {} starts at {}, past any buffer", page,
                   range(page).offset);
    by_offset_.push_back(page);
  }
  std::ranges::sort(by_offset_, {}, [&](uint32_t page) { return range(page).offset; });
  const uint32_t* clash = std::ranges::adjacent_find(
      by_offset_, [&](uint32_t low, uint32_t high) { return range(low).end() > range(high).offset; });
  if (clash == by_offset_.end()) return {};
  return Error(ErrorCode::invalid_argument, "pages {} and {} of the layout overlap", clash[0], clash[1]);
}

}  // namespace pave::core
