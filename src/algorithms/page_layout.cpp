#include "algorithms/page_graph.h"

namespace pave {

PageLayout::PageLayout(const PageLayout& other) : graph_(other.graph_) {
  if (graph_) ++graph_->owners;
}

PageLayout::~PageLayout() {
  if (graph_ && --graph_->owners == 0) graph_->host.destroy(graph_);
}

Result<PageLayout> PageLayout::empty(const HostAllocator& host) {
  PAVE_TRY(core::Host::check(host));
  const core::Host memory(host);
  if (auto* graph = memory.create<core::PageGraph>(memory)) return PageLayout(graph);
  return core::no_host_memory("a page layout", sizeof(core::PageGraph));
}

Result<PageLayout> PageLayout::create(const PageLayoutDesc& desc, const HostAllocator& host) {
  Result<PageLayout> layout = empty(host);
  if (layout) PAVE_TRY(layout->graph_->lay_out(desc));
  return layout;
}

Result<PageLayout> PageLayout::load(std::span<const std::byte> bytes, const HostAllocator& host) {
  Result<PageLayout> layout = empty(host);
  if (layout) PAVE_TRY(layout->graph_->load(bytes));
  return layout;
}

std::span<const std::byte> PageLayout::bytes() const {
  return graph_ ? graph_->bytes() : std::span<const std::byte>();
}

uint32_t PageLayout::page_count() const { return graph_ ? graph_->page_count() : 0; }
uint64_t PageLayout::size() const { return graph_ ? graph_->size() : 0; }
uint64_t PageLayout::granule() const { return graph_ ? graph_->granule() : 0; }

ByteRange PageLayout::range(uint32_t page) const {
  return page < page_count() ? graph_->range(page) : ByteRange{};
}

std::span<const uint32_t> PageLayout::parents(uint32_t page) const {
  return page < page_count() ? graph_->parents(page) : std::span<const uint32_t>();
}

}  // namespace pave
