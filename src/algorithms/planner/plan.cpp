#include <pave/planner.h>

#include <algorithm>
#include <tuple>

#include "algorithms/arithmetic.h"
#include "algorithms/vector.h"

namespace pave {
namespace {

using namespace core;

constexpr ErrorCode invalid = ErrorCode::invalid_argument;

Result<> check(const PlanProblem& problem, size_t offset_count) {
  const auto items = problem.items;
  if (items.size() > PlanProblem::max_items)
    return Error(invalid, "a plan has {} items, and the limit is {}", items.size(), PlanProblem::max_items);
  if (offset_count != items.size())
    return Error(invalid, "there are {} offsets for {} items", offset_count, items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].alignment == 0) return Error(invalid, "item {} has an alignment of 0", i);
    if (items[i].end < items[i].begin)
      return Error(invalid, "item {} ends at {}, before it begins at {}", i, items[i].end, items[i].begin);
  }
  for (size_t i = 0; i < problem.apart.size(); ++i) {
    const auto [a, b] = problem.apart[i];
    if (std::max(a, b) >= items.size())
      return Error(invalid, "pair {} names item {}, and there are {} items", i, std::max(a, b), items.size());
    if (a == b) return Error(invalid, "pair {} names item {} twice", i, a);
  }
  return {};
}

}  // namespace

// Greedy by size: the largest item first, each at the lowest offset that is free.
Result<Plan> plan(const PlanProblem& problem, std::span<uint64_t> offsets, const PlanEffort& /*effort*/,
                  const HostAllocator& host) {
  PAVE_TRY(Host::check(host));
  PAVE_TRY(check(problem, offsets.size()));
  const auto items = problem.items;
  Vector<uint32_t> order{Host(host)};
  Vector<uint32_t> apart_from{Host(host)};
  PAVE_TRY(order.reserve(items.size(), "a plan"));
  PAVE_TRY(apart_from.reserve(items.size(), "a plan"));
  for (uint32_t i = 0; i < items.size(); ++i) {
    order.push_back(i);
    apart_from.push_back(UINT32_MAX);
  }
  std::sort(order.begin(), order.end(),
            [&](uint32_t a, uint32_t b) { return std::tie(items[b].size, a) < std::tie(items[a].size, b); });

  Plan result;
  for (uint32_t* next = order.begin(); next != order.end(); ++next) {
    const uint32_t index = *next;
    const PlanItem& item = items[index];
    for (const auto [a, b] : problem.apart) {
      if (a == index || b == index) apart_from[a ^ b ^ index] = index;
    }
    uint64_t offset = 0;
    for (const uint32_t other : std::span(order.begin(), next)) {
      const bool meet = std::max(item.begin, items[other].begin) < std::min(item.end, items[other].end);
      if ((meet || apart_from[other] == index) && offsets[other] < saturating_add(offset, item.size))
        offset = std::max(offset, round_up(offsets[other] + items[other].size, item.alignment));
    }
    if (item.size > UINT64_MAX - offset)
      return Error(invalid, "the height overflows 64 bits at item {}", index);
    offsets[index] = offset;
    result.height = std::max(result.height, offset + item.size);
    std::rotate(std::partition_point(order.begin(), next, [&](uint32_t i) { return offsets[i] <= offset; }),
                next, next + 1);
  }
  for (const PlanItem& item : items) {
    uint64_t live = 0;
    for (const PlanItem& other : items)
      live += other.begin <= item.begin && item.begin < other.end ? other.size : 0;
    result.lower_bound = std::max(result.lower_bound, live);
  }
  result.is_optimal = result.height == result.lower_bound;
  return result;
}

}  // namespace pave
