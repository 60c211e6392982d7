#include "algorithms/linear_fit.h"

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a linear pool's ranges";

}  // namespace

Result<> LinearFit::add_region(uint64_t size, uint32_t region) {
  PAVE_TRY(regions_.reserve(size_t{region} + 1, purpose));
  if (region == regions_.size()) regions_.push_back({});
  regions_[region] = {size, none, none};
  return {};
}

Result<> LinearFit::prepare() {
  if (spare_ != none) return {};
  const uint32_t first = nodes_.size();
  PAVE_TRY(nodes_.grow(purpose));
  for (uint32_t node = nodes_.size(); node-- > first;) nodes_[node].newer = std::exchange(spare_, node);
  return {};
}

std::optional<LinearFit::Placement> LinearFit::allocate(uint64_t size, uint64_t alignment) {
  const auto count = static_cast<uint32_t>(regions_.size());
  for (uint32_t tried = 0; tried < count; ++tried) {
    const uint32_t index = (current_ + tried) % count;
    Region& region = regions_[index];
    const std::optional<uint64_t> offset = find(region, size, alignment);
    if (!offset) continue;

    const uint32_t node = std::exchange(spare_, nodes_[spare_].newer);
    nodes_[node] = {*offset, *offset + size, region.newest, none, index};
    (region.newest == none ? region.oldest : nodes_[region.newest].newer) = node;
    region.newest = node;
    current_ = index;
    live_bytes_ += size;
    return Placement{*offset, node, index};
  }
  return std::nullopt;
}

void LinearFit::free(uint32_t node) {
  Node& gone = nodes_[node];
  Region& region = regions_[gone.region];
  (gone.older == none ? region.oldest : nodes_[gone.older].newer) = gone.newer;
  (gone.newer == none ? region.newest : nodes_[gone.newer].older) = gone.older;
  live_bytes_ -= gone.end - gone.begin;
  gone.newer = std::exchange(spare_, node);
}

std::optional<uint64_t> LinearFit::find(const Region& region, uint64_t size, uint64_t alignment) const {
  if (region.newest == none) return size <= region.size ? std::optional<uint64_t>(0) : std::nullopt;
  const uint64_t tail = nodes_[region.oldest].begin;
  const uint64_t head = nodes_[region.newest].end;
  const bool has_wrapped = head <= tail;
  const uint64_t offset = round_up(head, alignment);
  if (size <= saturating_sub(has_wrapped ? tail : region.size, offset)) return offset;
  return !has_wrapped && size <= tail ? std::optional<uint64_t>(0) : std::nullopt;
}

}  // namespace pave::core
