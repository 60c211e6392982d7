#pragma once

#include <cstring>

#include "library/rig.h"

namespace pave::test {

/// Page n has the parents `parents_of(n)`.
template <class Parents>
PageLayout layout_of(const std::vector<uint64_t>& sizes, Parents parents_of) {
  std::vector<std::vector<uint32_t>> parents(sizes.size());
  std::vector<PageDesc> pages;
  pages.reserve(sizes.size());
  for (uint32_t page = 0; page < sizes.size(); ++page)
    pages.push_back({sizes[page], parents[page] = parents_of(page)});
  return PageLayout::create({.pages = pages}).value();
}

/// Pages with no parents, which lie in their own order.
inline PageLayout flat_layout(uint32_t count, uint64_t size = 64_KiB) {
  return layout_of(std::vector(count, size), [](uint32_t) { return std::vector<uint32_t>(); });
}

/// A tree in which page n has the children from `fan * n + 1` on.
inline PageLayout tree_layout(uint32_t count, uint32_t fan, uint64_t size = 64_KiB) {
  return layout_of(std::vector(count, size),
                   [=](uint32_t page) { return std::vector<uint32_t>(page > 0, (page - 1) / fan); });
}

/// A streamer on a rig that has real bytes. Each frame's shaders read the table, and both ends of every page
/// that it shows, which the fake device checks when they finally execute.
class Streaming {
 public:
  Streaming(Rig& rig, api::StreamerDesc wanted)
      : desc(std::move(wanted)), streamer(create(rig, desc).value()), rig_(rig) {}

  static Result<api::Streamer> create(Rig& rig, api::StreamerDesc wanted) {
    wanted.safe_stray_access = false;
    return rig.pave.create_streamer(wanted);
  }

  [[nodiscard]] std::vector<std::byte> bytes_of(uint32_t page) const {
    std::vector<std::byte> bytes(desc.layout.range(page).size);
    const std::vector<std::byte> end = noise(16, page);
    std::ranges::copy(end, bytes.begin());
    std::ranges::copy(end, bytes.end() - 16);
    return bytes;
  }
  [[nodiscard]] Result<bool> supply(const PageLoad& load) {
    return streamer.supply(load, bytes_of(load.page));
  }

  std::vector<PageLoad> take_loads() {
    std::vector<PageLoad> loads;
    while (const auto load = streamer.next_load()) loads.push_back(*load);
    return loads;
  }

  [[nodiscard]] std::vector<uint32_t> resident() const {
    std::vector<uint32_t> pages;
    for (uint32_t page = 0; page < desc.layout.page_count(); ++page) {
      if (streamer.is_resident(page)) pages.push_back(page);
    }
    return pages;
  }

  void record_shaders() {
    rig_.gpu.cmd_barrier(rig_.cmd());
    std::vector<std::byte> table(streamer.table().size);
    uint64_t bytes = 0;
    for (const uint32_t page : resident()) {
      table[page / 8] |= std::byte{1} << page % 8;
      const ByteRange range = desc.layout.range(page);
      for (const uint64_t at : {range.offset, range.end() - 16})
        rig_.gpu.cmd_expect_bytes(rig_.cmd(), {streamer.pages().buffer, at}, noise(16, page));
      for (const uint32_t parent : desc.layout.parents(page))
        EXPECT_TRUE(streamer.is_resident(parent)) << page;
      bytes += range.size;
    }
    rig_.gpu.cmd_expect_bytes(rig_.cmd(), {streamer.table().buffer, 0}, table);
    EXPECT_EQ(streamer.statistics().live_bytes, bytes);
    EXPECT_LE(streamer.statistics().held_bytes, desc.budget);

    // What pave_request_page writes, but for its marks.
    const auto write = [&](uint64_t word, uint64_t value) {
      rig_.gpu.cmd_write(rig_.cmd(), {streamer.feedback().buffer, 4 * word}, 4, value);
    };
    if (!seen.empty()) write(0, seen.size());
    for (size_t i = 0; i < std::min<size_t>(seen.size(), desc.feedback_capacity); ++i) {
      write(4 + 2 * i, seen[i]);
      write(5 + 2 * i, 1);
    }
  }

  /// Frames in which no load is answered.
  void idle(int count = 1) {
    for (; count > 0; --count) {
      EXPECT_OK(streamer.update(rig_.cmd()));
      record_shaders();
      rig_.end_frame();
    }
  }

  /// Frames that each ask for these pages, and answer every load.
  void run(int count, const std::vector<uint32_t>& pages = {}, uint16_t priority = 0) {
    for (; count > 0; --count) {
      for (const uint32_t page : pages) EXPECT_OK(streamer.request(page, priority));
      idle();
      for (const PageLoad& load : take_loads()) EXPECT_TRUE(supply(load).value());
    }
  }

  api::StreamerDesc desc;
  api::Streamer streamer;
  /// What shaders ask for in each frame.
  std::vector<uint32_t> seen;

 private:
  Rig& rig_;
};

}  // namespace pave::test
