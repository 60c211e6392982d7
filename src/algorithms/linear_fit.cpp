#include "algorithms/linear_fit.h"

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a linear pool's ranges";

}  // namespace

Result<> LinearFit::add_region(uint64_t size, uint32_t region) {
  PAVE_TRY(regions_.reserve(size_t{region} + 1, purpose));
  if (region == regions_.size()) regions_.push_back({});
  regions_[region] = {size};
  return {};
}

Result<> LinearFit::prepare() {
  if (spare_ != none) return {};
  const uint32_t first = nodes_.size();
  PAVE_TRY(nodes_.grow(purpose));
  for (uint32_t node = nodes_.size(); node-- > first;) nodes_[node].newer = std::exchange(spare_, node);
  return {};
}

std::optional<LinearFit::Placement> LinearFit::allocate(uint64_t size, uint64_t alignment, bool from_end) {
  const auto count = static_cast<uint32_t>(regions_.size());
  for (uint32_t tried = 0; tried < count; ++tried) {
    const uint32_t index = (current_ + tried) % count;
    const std::optional<uint64_t> offset = find(regions_[index], size, alignment, from_end);
    if (!offset) continue;

    const uint32_t node = std::exchange(spare_, nodes_[spare_].newer);
    Stack& stack = regions_[index].stacks[from_end];
    nodes_[node] = {*offset, *offset + size, stack.newest, none, index, from_end};
    (stack.newest == none ? stack.oldest : nodes_[stack.newest].newer) = node;
    stack.newest = node;
    current_ = index;
    live_bytes_ += size;
    return Placement{*offset, node, index};
  }
  return std::nullopt;
}

void LinearFit::free(uint32_t node) {
  Node& gone = nodes_[node];
  Stack& stack = regions_[gone.region].stacks[gone.from_end];
  (gone.older == none ? stack.oldest : nodes_[gone.older].newer) = gone.newer;
  (gone.newer == none ? stack.newest : nodes_[gone.newer].older) = gone.older;
  live_bytes_ -= gone.end - gone.begin;
  gone.newer = std::exchange(spare_, node);
}

std::optional<uint64_t> LinearFit::find(const Region& region, uint64_t size, uint64_t alignment,
                                        bool from_end) const {
  const auto& [lower, upper] = region.stacks;
  const uint64_t tail = lower.oldest == none ? 0 : nodes_[lower.oldest].begin;
  const uint64_t head = lower.newest == none ? 0 : nodes_[lower.newest].end;
  const uint64_t end = upper.newest == none ? region.size : nodes_[upper.newest].begin;
  const bool has_wrapped = lower.newest != none && head <= tail;
  const uint64_t offset = round_up(head, alignment);
  if (size <= saturating_sub(has_wrapped ? tail : end, offset)) {
    if (!from_end) return offset;
    if (!has_wrapped) return (end - size) / alignment * alignment;
  }
  const bool may_wrap = !has_wrapped && !from_end && upper.newest == none;
  return may_wrap && size <= tail ? std::optional<uint64_t>(0) : std::nullopt;
}

}  // namespace pave::core
