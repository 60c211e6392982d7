#include "techniques/array_slots.h"

#include <bit>
#include <functional>

namespace pave::core {

Result<> FreedSlots::free(uint32_t index, uint64_t frame) {
  constexpr const char* purpose = "an array's freed slots";
  const size_t words = index / word_bits + 1;
  PAVE_TRY(bits_.reserve(words, purpose));
  PAVE_TRY(reusable_.reserve(size_t{count()} + 1, purpose));
  if (frame == 0) {
    make_reusable(index);
  } else {
    PAVE_TRY(retiring_.reserve_more(1, purpose));
    retiring_.push({index, frame});
  }
  while (bits_.size() < words) bits_.push_back(0);
  flip(index);
  return {};
}

void FreedSlots::retire(uint64_t frame) {
  for (; !retiring_.empty() && retiring_.front().frame <= frame; retiring_.pop())
    make_reusable(retiring_.front().index);
}

uint32_t FreedSlots::take() {
  std::ranges::pop_heap(reusable_, std::greater());
  flip(reusable_.back());
  return reusable_.pop_back();
}

void FreedSlots::cut(uint32_t begin, uint32_t end) {
  if (!find(begin, end)) return;
  const auto is_cut = [&](uint32_t index) {
    if (index >= begin) flip(index);
    return index >= begin;
  };
  reusable_.truncate(reusable_.size() - std::ranges::remove_if(reusable_, is_cut).size());
  std::ranges::make_heap(reusable_, std::greater());
  for (uint32_t left = retiring_count(); left > 0; --left) {
    const Retiring slot = retiring_.front();
    retiring_.pop();
    if (!is_cut(slot.index)) retiring_.push(slot);
  }
}

std::optional<uint32_t> FreedSlots::find(uint32_t begin, uint32_t end) const {
  const uint64_t known_end = std::min<uint64_t>(end, uint64_t{word_bits} * bits_.size());
  for (uint64_t at = begin; at < known_end; at += word_bits - at % word_bits) {
    const uint32_t rest = bits_[static_cast<size_t>(at / word_bits)] >> at % word_bits;
    if (rest == 0) continue;
    at += static_cast<uint32_t>(std::countr_zero(rest));
    if (at < end) return static_cast<uint32_t>(at);
  }
  return std::nullopt;
}

uint32_t FreedSlots::needed(uint32_t size) {
  uint32_t least = 0;
  for (uint64_t at = retiring_.head(); at != retiring_.tail(); ++at)
    least = std::max(least, retiring_[at].index + 1);
  while (size > least && find(size - 1, size)) --size;
  return size;
}

FreedSlots::Words FreedSlots::changes() const {
  if (changed_end_ == 0) return {};
  return {changed_begin_, {bits_.begin() + changed_begin_, bits_.begin() + changed_end_}};
}

void FreedSlots::make_reusable(uint32_t index) {
  reusable_.push_back(index);
  std::ranges::push_heap(reusable_, std::greater());
}

void FreedSlots::flip(uint32_t index) {
  const size_t word = index / word_bits;
  bits_[word] ^= 1u << index % word_bits;
  changed_begin_ = std::min(changed_begin_, word);
  changed_end_ = std::max(changed_end_, word + 1);
}

}  // namespace pave::core
