#include "techniques/array_slots.h"

#include <bit>
#include <functional>

namespace pave::core {

Result<> FreedSlots::free(uint32_t index, uint64_t frame) {
  constexpr const char* purpose = "an array's freed slots";
  const uint32_t line = index / line_bits;
  PAVE_TRY(lines_.reserve(line + 1, purpose));
  PAVE_TRY(reusable_lines_.reserve(line + 1, purpose));
  PAVE_TRY(changed_lines_.reserve(line + 1, purpose));
  if (frame != 0) {
    PAVE_TRY(retiring_.reserve_more(1, purpose));
    // Of the cuts until the next such call, each replaces the one before.
    PAVE_TRY(cuts_.reserve_more(1, purpose));
    retiring_.push({index, frame});
  }
  while (lines_.size() <= line) lines_.push_back({});
  lines_[line].freed[word_of(index)] |= bit_of(index);
  ++count_;
  mark_changed(line);
  if (frame == 0) make_reusable(index);
  return {};
}

void FreedSlots::retire(uint64_t frame) {
  for (; !retiring_.empty() && retiring_.front().frame <= frame; retiring_.pop()) {
    while (!cuts_.empty() && cuts_.front().position <= retiring_.head()) cuts_.pop();
    const uint32_t index = retiring_.front().index;
    if (cuts_.empty() || index < cuts_.front().begin) make_reusable(index);
  }
}

uint32_t FreedSlots::take() {
  for (;; reusable_lines_.pop_back()) {
    const uint32_t lowest = reusable_lines_[0];
    Line& line = lines_[lowest];
    for (uint32_t word = 0; word < line_words; ++word) {
      if (line.reusable[word] == 0) continue;
      const auto bit = static_cast<uint32_t>(std::countr_zero(line.reusable[word]));
      const uint32_t index = lowest * line_bits + word * word_bits + bit;
      revive(index, bit_of(index));
      return index;
    }
    line.is_in_heap = false;
    std::ranges::pop_heap(reusable_lines_, std::greater());
  }
}

void FreedSlots::cut(uint32_t begin, uint32_t end) {
  const uint32_t retiring = retiring_count();
  for (uint64_t at = begin; at < known_end(end); at += word_bits - at % word_bits)
    revive(static_cast<uint32_t>(at), UINT32_MAX << at % word_bits);
  if (retiring_count() == retiring) return;
  while (!cuts_.empty() && cuts_[cuts_.tail() - 1].begin >= begin) cuts_.pop_back();
  cuts_.push({retiring_.tail(), begin});
}

std::optional<uint32_t> FreedSlots::find(uint32_t begin, uint32_t end) const {
  for (uint64_t at = begin; at < known_end(end); at += word_bits - at % word_bits) {
    const auto index = static_cast<uint32_t>(at);
    const uint32_t rest = lines_[index / line_bits].freed[word_of(index)] >> index % word_bits;
    if (rest == 0) continue;
    const uint32_t found = index + static_cast<uint32_t>(std::countr_zero(rest));
    if (found < end) return found;
  }
  return std::nullopt;
}

uint32_t FreedSlots::needed(uint32_t size) const {
  while (size > 0 && is_reusable(size - 1)) --size;
  return size;
}

void FreedSlots::forget_changes() {
  while (!changed_lines_.empty()) lines_[changed_lines_.pop_back()].has_changed = false;
}

uint64_t FreedSlots::known_end(uint32_t end) const {
  return std::min<uint64_t>(end, uint64_t{line_bits} * lines_.size());
}

bool FreedSlots::is_reusable(uint32_t index) const {
  const uint32_t line = index / line_bits;
  return line < lines_.size() && (lines_[line].reusable[word_of(index)] & bit_of(index)) != 0;
}

void FreedSlots::make_reusable(uint32_t index) {
  Line& line = lines_[index / line_bits];
  line.reusable[word_of(index)] |= bit_of(index);
  ++reusable_count_;
  if (std::exchange(line.is_in_heap, true)) return;
  reusable_lines_.push_back(index / line_bits);
  std::ranges::push_heap(reusable_lines_, std::greater());
}

void FreedSlots::revive(uint32_t index, uint32_t bits) {
  Line& line = lines_[index / line_bits];
  uint32_t& freed = line.freed[word_of(index)];
  uint32_t& reusable = line.reusable[word_of(index)];
  if ((freed & bits) == 0) return;
  count_ -= static_cast<uint32_t>(std::popcount(freed & bits));
  reusable_count_ -= static_cast<uint32_t>(std::popcount(reusable & bits));
  freed &= ~bits;
  reusable &= ~bits;
  mark_changed(index / line_bits);
}

void FreedSlots::mark_changed(uint32_t line) {
  if (!std::exchange(lines_[line].has_changed, true)) changed_lines_.push_back(line);
}

}  // namespace pave::core
