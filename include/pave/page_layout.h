#pragma once

#include <pave/host_allocator.h>
#include <pave/result.h>
#include <pave/units.h>

#include <span>
#include <utility>

namespace pave {

namespace core {
class PageGraph;
}

/// One page of streamed data. Its number is its index in `PageLayoutDesc::pages`.
struct PageDesc {
  static constexpr uint32_t no_group = UINT32_MAX;

  uint64_t size = 0;
  /// The pages that must be resident whenever this one is: all that its own references point into, unless
  /// the shader asks before it follows them.
  std::span<const uint32_t> parents = {};
  /// Pages with the same number load together. Without one, a page goes with its siblings.
  uint32_t group = no_group;
};

struct PageLayoutDesc {
  std::span<const PageDesc> pages = {};
  /// Of each page's offset: a power of two, up to the granule.
  uint64_t alignment = 16;
  /// The granule to pack for: a power of two from 4 KiB to 256 MiB. The layout works with any other too.
  uint64_t granule = 64_KiB;
};

/// Where each page lies in a streamer's buffer, for ever, so that references in cooked data are final. It
/// needs no GPU, and the same desc gives the same bytes on every machine.
///
/// It is a value that never changes: copies are cheap, and any thread may read it. `host` must stay usable
/// until the last copy has gone.
class PageLayout {
 public:
  static constexpr uint32_t max_pages = 1u << 24;
  /// Of all pages together.
  static constexpr uint32_t max_parents = 1u << 26;
  static constexpr uint64_t max_page_size = 256_MiB;

  PageLayout() = default;
  PageLayout(const PageLayout& other);
  PageLayout(PageLayout&& other) noexcept : graph_(std::exchange(other.graph_, nullptr)) {}
  PageLayout& operator=(PageLayout other) noexcept { return std::swap(graph_, other.graph_), *this; }
  ~PageLayout();

  /// Both take O(n log n), and refuse pages that are their own ancestors.
  [[nodiscard]] static Result<PageLayout> create(const PageLayoutDesc& desc, const HostAllocator& host = {});
  /// Copies what `bytes` gave, in this release or an earlier one, and refuses it if it is cut or altered.
  [[nodiscard]] static Result<PageLayout> load(std::span<const std::byte> bytes,
                                               const HostAllocator& host = {});

  /// False for a default-constructed or moved-from one, which has no pages.
  explicit operator bool() const { return graph_ != nullptr; }

  /// What to save. They last as long as the layout.
  [[nodiscard]] std::span<const std::byte> bytes() const;

  [[nodiscard]] uint32_t page_count() const;
  /// The end of the last page.
  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] uint64_t granule() const;
  /// Both are empty for a page that it does not have.
  [[nodiscard]] ByteRange range(uint32_t page) const;
  [[nodiscard]] std::span<const uint32_t> parents(uint32_t page) const;

  /// For Pave's own use.
  [[nodiscard]] const core::PageGraph* get() const { return graph_; }

 private:
  explicit PageLayout(core::PageGraph* graph) : graph_(graph) {}
  [[nodiscard]] static Result<PageLayout> empty(const HostAllocator& host);

  core::PageGraph* graph_ = nullptr;
};

}  // namespace pave
