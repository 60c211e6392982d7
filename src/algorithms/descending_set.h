#pragma once

#include <bit>

#include "algorithms/vector.h"

namespace pave::core {

/// A set of numbers that is emptied from the top down, with no sorting. It has a bit for each number, and one
/// for each word of those, so that it skips 4,096 absent numbers in a step.
class DescendingSet {
 public:
  explicit DescendingSet(const Host& host) : words_(host), summaries_(host) {}
  /// For the numbers below `count`.
  [[nodiscard]] Result<> open(size_t count, const char* purpose) {
    PAVE_TRY(words_.assign(count / 64 + 1, 0, purpose));
    return summaries_.assign(count / 64 / 64 + 1, 0, purpose);
  }

  void insert(uint32_t number) {
    words_[number / 64] |= uint64_t{1} << number % 64;
    summaries_[number / 64 / 64] |= uint64_t{1} << number / 64 % 64;
  }

  /// Takes out each number and calls `visit` with it, which may insert lower ones.
  template <class Visit>
  void drain(Visit visit) {
    for (size_t summary = summaries_.size(); summary-- > 0;) {
      while (summaries_[summary] != 0) {
        const size_t word = summary * 64 + take_highest(summaries_[summary]);
        while (words_[word] != 0) visit(static_cast<uint32_t>(word * 64 + take_highest(words_[word])));
      }
    }
  }

 private:
  static size_t take_highest(uint64_t& bits) {
    const auto bit = static_cast<size_t>(63 ^ std::countl_zero(bits | 1));
    bits ^= uint64_t{1} << bit;
    return bit;
  }

  Vector<uint64_t> words_;
  Vector<uint64_t> summaries_;
};

}  // namespace pave::core
