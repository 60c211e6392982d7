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
/// It keeps two bits for each slot up to the highest that was ever freed. No call takes time for freed slots
/// other than those that it names or passes on. Only `free` allocates.
class FreedSlots {
 public:
  static constexpr uint32_t word_bits = 32;
  /// The bits come in lines, which are what changes are tracked by.
  static constexpr uint32_t line_words = 64;

  explicit FreedSlots(const Host& host)
      : lines_(host), reusable_lines_(host), changed_lines_(host), retiring_(host), cuts_(host) {}

  /// Requires a live slot. `frame` is never lower than in the call before, or else is 0: reusable at once.
  [[nodiscard]] Result<> free(uint32_t index, uint64_t frame);
  /// Makes reusable those that wait for `frame` or an earlier one.
  void retire(uint64_t frame);
  [[nodiscard]] bool has_reusable() const { return reusable_count_ > 0; }
  /// The lowest reusable slot, which must exist.
  uint32_t take();
  /// Forgets those from `begin` to `end`, above which there are none.
  void cut(uint32_t begin, uint32_t end);

  /// The lowest from `begin` up to `end`.
  [[nodiscard]] std::optional<uint32_t> find(uint32_t begin, uint32_t end) const;
  /// `size`, less the reusable slots at its end.
  [[nodiscard]] uint32_t needed(uint32_t size) const;
  [[nodiscard]] uint32_t retiring_count() const { return count_ - reusable_count_; }
  [[nodiscard]] uint32_t count() const { return count_; }

  /// The lines that have changed since `forget_changes`, in no useful order.
  [[nodiscard]] std::span<const uint32_t> changed_lines() const { return changed_lines_; }
  /// A bit is set if its slot has been freed.
  [[nodiscard]] std::span<const uint32_t> words(uint32_t line) const { return lines_[line].freed; }
  void forget_changes();

 private:
  static constexpr uint32_t line_bits = line_words * word_bits;

  struct Line {
    uint32_t freed[line_words];
    uint32_t reusable[line_words];
    bool is_in_heap;
    bool has_changed;
  };
  struct Retiring {
    uint32_t index;
    uint64_t frame;
  };
  /// Voids the entries of `retiring_` before `position` for the slots from `begin` on.
  struct Cut {
    uint64_t position;
    uint32_t begin;
  };

  static uint32_t word_of(uint32_t index) { return index % line_bits / word_bits; }
  static uint32_t bit_of(uint32_t index) { return 1u << index % word_bits; }
  [[nodiscard]] uint64_t known_end(uint32_t end) const;
  [[nodiscard]] bool is_reusable(uint32_t index) const;
  void make_reusable(uint32_t index);
  /// Makes live the freed slots among `bits`, in the word of `index`.
  void revive(uint32_t index, uint32_t bits);
  void mark_changed(uint32_t line);

  Vector<Line> lines_;
  /// A heap of all the lines with a reusable slot, and some that have had one.
  Vector<uint32_t> reusable_lines_;
  Vector<uint32_t> changed_lines_;
  Queue<Retiring> retiring_;
  /// Both their fields rise, so the first that is past an entry decides for it.
  Queue<Cut> cuts_;
  uint32_t count_ = 0;
  uint32_t reusable_count_ = 0;
};

}  // namespace pave::core
