#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

namespace pave::fake {

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  [[nodiscard]] uint64_t size() const { return end - begin; }
  /// Wraps around, so that the difference of two offsets is a valid shift in either direction.
  [[nodiscard]] Range shifted(uint64_t by) const { return {begin + by, end + by}; }
};

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr bool fits(uint64_t offset, uint64_t size, uint64_t capacity) {
  return size > 0 && size <= capacity && offset <= capacity - size;
}

/// A value for every offset, at first the default one, stored as runs. No range given to it may be empty.
template <class Value>
class IntervalMap {
 public:
  [[nodiscard]] const Value& at(uint64_t offset) const {
    return std::prev(runs_.upper_bound(offset))->second;
  }

  /// Calls `function(part, value)` for each run in `range`, cut to that range.
  void visit(Range range, auto&& function) const {
    for (auto run = std::prev(runs_.upper_bound(range.begin)); range.begin < range.end;) {
      const Value& value = run->second;
      const uint64_t end = ++run == runs_.end() ? range.end : std::min(run->first, range.end);
      function(Range{range.begin, end}, value);
      range.begin = end;
    }
  }

  /// As `visit`, but the function may change the values.
  void update(Range range, auto&& function) {
    const auto last = split(range.end);
    for (auto run = split(range.begin); run != last; ++run)
      function(Range{run->first, std::next(run)->first}, run->second);
  }

  void assign(Range range, Value value) {
    const auto last = split(range.end);
    const auto first = runs_.insert_or_assign(last, range.begin, std::move(value));
    runs_.erase(std::next(first), last);
  }

 private:
  auto split(uint64_t offset) {
    const auto next = runs_.upper_bound(offset);
    const auto run = std::prev(next);
    return run->first == offset ? run : runs_.emplace_hint(next, offset, run->second);
  }

  std::map<uint64_t, Value> runs_{{0, Value{}}};  // A run lasts until the next one begins.
};

}  // namespace pave::fake
