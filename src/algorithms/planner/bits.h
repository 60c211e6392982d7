#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

namespace pave::core::planner {

inline constexpr uint32_t none = UINT32_MAX;

/// A set of small numbers, one bit each, in words that something else owns.
using Bits = std::span<uint64_t>;
using ConstBits = std::span<const uint64_t>;

constexpr size_t words_for(size_t count) { return (count + 63) / 64; }

inline bool contains(ConstBits set, uint32_t member) { return (set[member / 64] >> (member % 64) & 1) != 0; }
inline void insert(Bits set, uint32_t member) { set[member / 64] |= uint64_t{1} << (member % 64); }
inline void erase(Bits set, uint32_t member) { set[member / 64] &= ~(uint64_t{1} << (member % 64)); }

inline bool is_empty(ConstBits set) {
  return std::ranges::all_of(set, [](uint64_t word) { return word == 0; });
}
inline void clear(Bits set) {
  for (uint64_t& word : set) word = 0;
}
/// Makes `set` the numbers below `count`, for which it has just enough words.
inline void fill(Bits set, size_t count) {
  for (uint64_t& word : set) word = UINT64_MAX;
  if (count % 64 != 0) set.back() >>= 64 - (count % 64);
}
inline void unite(Bits set, ConstBits other) {
  for (size_t i = 0; i < set.size(); ++i) set[i] |= other[i];
}
inline void intersect(Bits set, ConstBits other) {
  for (size_t i = 0; i < set.size(); ++i) set[i] &= other[i];
}
inline void subtract(Bits set, ConstBits other) {
  for (size_t i = 0; i < set.size(); ++i) set[i] &= ~other[i];
}

constexpr uint32_t lowest_member(size_t index, uint64_t word) {
  return static_cast<uint32_t>(index * 64) + static_cast<uint32_t>(std::countr_zero(word));
}

/// Calls `visit` for each number that is in both sets, lowest first.
template <class Visit>
void for_each_in_both(ConstBits a, ConstBits b, Visit visit) {
  for (size_t i = 0; i < a.size(); ++i) {
    for (uint64_t word = a[i] & b[i]; word != 0; word &= word - 1) visit(lowest_member(i, word));
  }
}
template <class Visit>
void for_each_in(ConstBits set, Visit visit) {
  for_each_in_both(set, set, visit);
}

/// The lowest number in both sets that passes `test`, or `none`.
template <class Test>
uint32_t find_in_both(ConstBits a, ConstBits b, Test test) {
  for (size_t i = 0; i < a.size(); ++i) {
    for (uint64_t word = a[i] & b[i]; word != 0; word &= word - 1) {
      if (test(lowest_member(i, word))) return lowest_member(i, word);
    }
  }
  return none;
}

/// Sets of equal capacity, side by side.
struct BitRows {
  [[nodiscard]] Bits operator[](size_t row) const { return {words.data() + row * width, width}; }

  std::span<uint64_t> words;
  size_t width = 0;
};

}  // namespace pave::core::planner
