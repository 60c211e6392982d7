#include <pave/page_layout.h>

#include <cstring>
#include <set>

#include "support/counting_host.h"
#include "support/property.h"
#include "support/results.h"

namespace pave::test {
namespace {

struct Pages {
  struct Page {
    uint64_t size;
    std::vector<uint32_t> parents = {};
    uint32_t group = PageDesc::no_group;
  };

  [[nodiscard]] Result<PageLayout> lay_out(PageLayoutDesc desc = {}, const HostAllocator& host = {}) const {
    std::vector<PageDesc> descs;
    descs.reserve(all.size());
    for (const Page& page : all) descs.push_back({page.size, page.parents, page.group});
    desc.pages = descs;
    return PageLayout::create(desc, host);
  }

  std::vector<Page> all;
};

const Pages family{{{100}, {200, {0}}, {300, {0}}, {400, {1, 2}, 7}}};

/// `family` as version 1 saved it. Every later release must read it.
const std::vector<uint32_t> saved_family = {
    0x45564150, 0x45474150, 1,   4, 4,   65536, 0,   0, 100, 0, 112, 0, 200,        1,
    320,        0,          300, 2, 624, 0,     400, 4, 0,   0, 1,   2, 0x997b7390, 0x56d033de};

Result<PageLayout> load_words(const std::vector<uint32_t>& words) {
  return PageLayout::load(std::as_bytes(std::span(words)));
}

/// With one word changed, and the checksum of docs/streaming.md made right again.
Result<PageLayout> load_forged(size_t at, uint32_t value) {
  std::vector<uint32_t> words = saved_family;
  words[at] = value;
  uint64_t sum = 0;
  for (const uint32_t word : std::span(words).first(words.size() - 2)) {
    sum = (sum ^ word) * 0x9E3779B97F4A7C15;
    sum ^= sum >> 32;
  }
  std::memcpy(&words[words.size() - 2], &sum, sizeof sum);
  return load_words(words);
}

uint64_t granules_under(const PageLayout& layout, const std::vector<uint32_t>& pages, uint64_t granule) {
  std::set<uint64_t> granules;
  for (const uint32_t page : pages) {
    const ByteRange range = layout.range(page);
    for (uint64_t at = range.offset / granule; at * granule < range.end(); ++at) granules.insert(at);
  }
  return granules.size();
}

TEST(PageLayout, TheSavedFormStaysAsItIs) {
  const PageLayout made = family.lay_out().value();
  std::vector<uint32_t> words(made.bytes().size() / 4);
  std::memcpy(words.data(), made.bytes().data(), made.bytes().size());
  EXPECT_EQ(words, saved_family);

  const PageLayout loaded = load_words(saved_family).value();
  EXPECT_EQ(loaded.page_count(), 4u);
  EXPECT_EQ(loaded.size(), 1024u);
  EXPECT_EQ(loaded.granule(), 64_KiB);
  EXPECT_EQ(loaded.range(2), (ByteRange{320, 300}));
  EXPECT_THAT(std::vector(loaded.parents(3).begin(), loaded.parents(3).end()), testing::ElementsAre(1, 2));
  EXPECT_EQ(loaded.range(4), ByteRange{});
  EXPECT_TRUE(loaded.parents(4).empty());
}

TEST(PageLayout, EveryCutAndEveryChangedBitIsRefused) {
  const auto whole = std::as_bytes(std::span(saved_family));
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(fails(PageLayout::load(whole.first(size)), ErrorCode::invalid_argument, {"cut"})) << size;
  for (size_t bit = 0; bit < whole.size() * 8; ++bit) {
    std::vector<uint32_t> words = saved_family;
    words[bit / 32] ^= 1u << bit % 32;
    EXPECT_FALSE(load_words(words)) << bit;
  }
  std::vector<uint32_t> longer = saved_family;
  longer.push_back(0);
  EXPECT_TRUE(fails(load_words(longer), ErrorCode::invalid_argument, {"too long"}));
}

TEST(PageLayout, ARightChecksumExcusesNothing) {
  constexpr auto invalid = ErrorCode::invalid_argument;
  EXPECT_OK(load_forged(8, 112));
  EXPECT_TRUE(fails(load_forged(0, 0), invalid, {"not a page layout"}));
  EXPECT_TRUE(fails(load_forged(2, 2), ErrorCode::unsupported, {"version 2", "reads version 1"}));
  EXPECT_TRUE(fails(load_forged(3, UINT32_MAX), ErrorCode::limit_exceeded, {"at most"}));
  EXPECT_TRUE(fails(load_forged(5, 1000), invalid, {"granule"}));
  EXPECT_TRUE(fails(load_forged(8, 113), invalid, {"pages 0 and 1", "overlap"}));
  EXPECT_TRUE(fails(load_forged(8, 0), invalid, {"page 0 has 0"}));
  EXPECT_TRUE(fails(load_forged(19, UINT32_MAX), invalid, {"page 3 starts"}));
  EXPECT_TRUE(fails(load_forged(13, 3), invalid, {"parents of page 2"}));
  EXPECT_TRUE(fails(load_forged(21, 3), invalid, {"parents of page 3"}));
  EXPECT_TRUE(fails(load_forged(22, 4), invalid, {"page 1 has the parent 4"}));
  EXPECT_TRUE(fails(load_forged(22, 3), invalid, {"cycle"}));
}

TEST(PageLayout, BadDescsAreRefused) {
  constexpr auto invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(Pages{}.lay_out(), invalid, {"at least one page"}));
  EXPECT_TRUE(fails(Pages{{{1}, {0}}}.lay_out(), invalid, {"page 1 has 0"}));
  EXPECT_TRUE(fails(Pages{{{1_GiB}}}.lay_out(), invalid, {"page 0", "256 MiB"}));
  EXPECT_TRUE(fails(Pages{{{1, {1}}}}.lay_out(), invalid, {"parent 1", "only 1 pages"}));
  EXPECT_TRUE(fails(family.lay_out({.alignment = 12}), invalid, {"alignment of 12"}));
  EXPECT_TRUE(fails(family.lay_out({.granule = 1_KiB}), invalid, {"granule"}));
  EXPECT_TRUE(fails(Pages{{{1, {0}}}}.lay_out(), invalid, {"cycle", "page 0", "parent 0"}));
  // Page 0 only hangs from the cycle, and page 1 is a root above it.
  EXPECT_TRUE(fails(Pages{{{1, {2}}, {1}, {1, {1, 3}}, {1, {2}}}}.lay_out(), invalid,
                    {"cycle", "page 3", "parent 2"}));
}

TEST(PageLayout, NeighboursInAHierarchyShareGranulesOfAnySize) {
  // A quadtree that is numbered depth first, which scatters each level.
  Pages tree;
  std::vector<uint32_t> leaves;
  const std::function<void(std::vector<uint32_t>, int)> grow = [&](std::vector<uint32_t> parents, int depth) {
    const auto page = static_cast<uint32_t>(tree.all.size());
    tree.all.push_back({4_KiB, std::move(parents)});
    if (depth == 0) leaves.push_back(page);
    for (int i = 0; depth > 0 && i < 4; ++i) grow({page}, depth - 1);
  };
  grow({}, 6);
  const PageLayout layout = tree.lay_out().value();
  EXPECT_LT(layout.size(), tree.all.size() * 4_KiB + 64_KiB);
  for (const uint64_t granule : {4_KiB, 64_KiB, 2_MiB}) {
    const std::vector patch(leaves.begin() + 1024, leaves.begin() + 2048);
    EXPECT_LE(granules_under(layout, patch, granule), 4_MiB / granule + 1);
  }
}

TEST(PageLayout, AnyGraphGetsAlignedDisjointPagesAndTightGroups) {
  property([](Dice& dice) {
    const PageLayoutDesc desc{.alignment = uint64_t{1} << dice.roll(10), .granule = 4_KiB << dice.roll(6)};
    const auto count = static_cast<uint32_t>(1 + dice.roll(200));
    Pages pages;
    std::vector<std::vector<uint32_t>> groups(20);
    for (uint32_t page = 0; page < count; ++page) {
      Pages::Page& added = pages.all.emplace_back(1 + dice.roll(20'000));
      for (uint64_t n = dice.roll(3); n > 0 && page + 1 < count; --n)
        added.parents.push_back(static_cast<uint32_t>(page + 1 + dice.roll(count - page - 1)));
      if (dice.roll(2) == 1) groups[added.group = static_cast<uint32_t>(dice.roll(20))].push_back(page);
    }
    const PageLayout layout = PageLayout::load(pages.lay_out(desc).value().bytes()).value();

    for (uint32_t page = 0; page < count; ++page) {
      const ByteRange range = layout.range(page);
      RC_ASSERT(range.size == pages.all[page].size && range.offset % desc.alignment == 0u);
      RC_ASSERT(range.end() <= layout.size() &&
                std::ranges::equal(layout.parents(page), pages.all[page].parents));
      for (uint32_t other = 0; other < page; ++other)
        RC_ASSERT(layout.range(other).end() <= range.offset || range.end() <= layout.range(other).offset);
    }
    for (const std::vector<uint32_t>& group : groups) {
      uint64_t bytes = 0;
      for (const uint32_t page : group)
        bytes += (pages.all[page].size + desc.alignment - 1) & (0 - desc.alignment);
      RC_ASSERT(granules_under(layout, group, desc.granule) == (bytes + desc.granule - 1) / desc.granule);
    }
  });
}

TEST(PageLayout, ADeepChainNeedsNoStack) {
  Pages chain{{{16}}};
  for (uint32_t page = 0; page < 200'000; ++page) chain.all.push_back({16, {page}});
  EXPECT_EQ(chain.lay_out().value().size(), 16 * chain.all.size());
  chain.all[0].parents = {200'000};
  EXPECT_TRUE(fails(chain.lay_out(), ErrorCode::invalid_argument, {"cycle"}));
}

TEST(PageLayout, CopiesShareAndEachHostAllocationMayFail) {
  CountingHost host;
  for (const bool loads : {false, true}) {
    for (uint64_t n = 1;; ++n) {
      host.fail(n);
      Result<PageLayout> layout = loads
                                      ? PageLayout::load(std::as_bytes(std::span(saved_family)), host.hooks())
                                      : family.lay_out({}, host.hooks());
      if (layout) {
        const PageLayout copy = *layout;
        *layout = {};
        EXPECT_EQ(layout->page_count(), 0u);
        EXPECT_EQ(copy.size(), 1024u);
        EXPECT_GT(n, 5u);
        break;
      }
      EXPECT_TRUE(fails(layout, ErrorCode::out_of_host_memory));
    }
    EXPECT_EQ(host.bytes(), 0u);
  }
}

}  // namespace
}  // namespace pave::test
