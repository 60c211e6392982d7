#pragma once

#include <cstdint>
#include <optional>

#include "algorithms/queue.h"
#include "algorithms/vector.h"

namespace pave::core {

/// The freed slots of an array. All others are live, and cost nothing here.
///
///     live --free--> retiring --retire--> reusable --take--> live
///
/// It keeps a bit for each slot up to the highest that was ever freed. Only `free` allocates.
class FreedSlots {
 public:
  static constexpr uint32_t word_bits = 32;

  /// Some of those bits, from the start of a word.
  struct Words {
    size_t first = 0;
    std::span<const uint32_t> words;
  };

  explicit FreedSlots(const Host& host) : bits_(host), retiring_(host), reusable_(host) {}

  /// Requires a live slot. `frame` is never lower than in the call before, or else is 0: reusable at once.
  [[nodiscard]] Result<> free(uint32_t index, uint64_t frame);
  /// Makes reusable those that wait for `frame` or an earlier one.
  void retire(uint64_t frame);
  [[nodiscard]] bool has_reusable() const { return !reusable_.empty(); }
  /// The lowest reusable slot, which must exist.
  uint32_t take();
  /// Forgets those from `begin` to `end`, above which there are none.
  void cut(uint32_t begin, uint32_t end);

  /// The lowest from `begin` up to `end`.
  [[nodiscard]] std::optional<uint32_t> find(uint32_t begin, uint32_t end) const;
  /// `size`, less the reusable slots at its end.
  [[nodiscard]] uint32_t needed(uint32_t size);
  [[nodiscard]] uint32_t retiring_count() const {
    return static_cast<uint32_t>(retiring_.tail() - retiring_.head());
  }
  [[nodiscard]] uint32_t count() const { return retiring_count() + static_cast<uint32_t>(reusable_.size()); }

  /// One run that holds every bit that has changed since `forget_changes`.
  [[nodiscard]] Words changes() const;
  void forget_changes() { changed_begin_ = SIZE_MAX, changed_end_ = 0; }

 private:
  struct Retiring {
    uint32_t index;
    uint64_t frame;
  };

  void make_reusable(uint32_t index);
  void flip(uint32_t index);

  Vector<uint32_t> bits_;
  Queue<Retiring> retiring_;
  Vector<uint32_t> reusable_;  // a heap, with room for the retiring too
  size_t changed_begin_ = SIZE_MAX;
  size_t changed_end_ = 0;
};

}  // namespace pave::core
