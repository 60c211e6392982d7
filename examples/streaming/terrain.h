#pragma once

#include <pave/page_layout.h>

#include <array>
#include <cmath>
#include <vector>

#include "gpu/failure.h"

namespace pave::example {

/// A generated hierarchy of clusters: a quadtree with one cluster a page, of 2 to 6 KiB. A page, in words:
///
///     its number, its size in quads, 0, 0 | its children's numbers | their offsets, in quads | a pattern
class Terrain {
 public:
  static constexpr uint32_t quad = 16;

  /// This is the cook step. Its result would be saved, and here it goes through `bytes` and `load` instead.
  explicit Terrain(uint32_t depth) : depth_(depth) {
    std::vector<PageDesc> pages((uint64_t{4} << 2 * depth) / 3);
    std::vector<uint32_t> parents(pages.size());
    for (uint32_t page = 0; page < pages.size(); ++page) {
      parents[page] = (page - 1) / 4;
      pages[page] = {.size = 2_KiB + uint64_t{mix(page) % 257} * quad,
                     .parents = {&parents[page], page > 0 ? 1u : 0u}};
    }
    const PageLayout cooked = tool::unwrap(PageLayout::create({.pages = pages, .alignment = quad}));
    layout_ = tool::unwrap(PageLayout::load(cooked.bytes()));
  }

  [[nodiscard]] const PageLayout& layout() const { return layout_; }

  /// Stands for reading a page from disk. The references in it are final.
  [[nodiscard]] std::vector<uint32_t> read(uint32_t page) const {
    std::vector<uint32_t> words(layout_.range(page).size / sizeof(uint32_t));
    words[0] = page;
    words[1] = static_cast<uint32_t>(words.size() / 4);
    for (uint32_t i = 0; i < 4; ++i) {
      words[4 + i] = 4 * page + 1 + i;
      words[8 + i] = static_cast<uint32_t>(layout_.range(words[4 + i]).offset / quad);
    }
    for (uint32_t i = 12; i < words.size(); ++i) words[i] = mix(page * 2048 + i);
    return words;
  }

  /// What stream_walk.comp takes. Each level has a window of threads around the camera.
  struct View {
    static constexpr uint32_t window = 52;

    std::array<float, 2> camera;
    uint32_t root_offset;
    uint32_t depth;

    [[nodiscard]] uint32_t groups() const { return ((depth + 1) * window * window + 63) / 64; }
  };

  /// A winding flight across the unit square, with `progress` from 0 to 1.
  [[nodiscard]] View view(float progress, float phase = 0) const {
    return {{0.12F + 0.76F * progress, 0.5F + 0.3F * std::sin(progress * 5 + phase)},
            static_cast<uint32_t>(layout_.range(0).offset / quad),
            depth_};
  }

 private:
  static uint32_t mix(uint32_t bits) {
    bits *= 0x9E3779B1u;
    return bits ^ bits >> 15;
  }

  uint32_t depth_;
  PageLayout layout_;
};

}  // namespace pave::example
