#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace pave::core {

struct Keyed {
  uint64_t key;
  uint64_t value;
};

struct OwnKey {
  uint64_t operator()(const auto& entry) const { return entry.key; }
};

/// Sorts by key, and is stable, so ties fall the same way on every platform. It skips
/// the bits in which all keys agree: pass numbers take one round. `spare` is at least as long as `entries`.
template <class Entry = Keyed, class KeyOf = OwnKey>
void radix_sort(std::span<std::type_identity_t<Entry>> entries, std::span<std::type_identity_t<Entry>> spare,
                KeyOf key_of = {}) {
  constexpr size_t few = 40;
  if (entries.size() <= few) {
    for (size_t i = 1; i < entries.size(); ++i) {
      const Entry entry = entries[i];
      size_t at = i;
      for (; at > 0 && key_of(entries[at - 1]) > key_of(entry); --at) entries[at] = entries[at - 1];
      entries[at] = entry;
    }
    return;
  }

  uint64_t varying = 0;
  for (const Entry& entry : entries) varying |= key_of(entry) ^ key_of(entries[0]);
  std::span<Entry> from = entries;
  std::span<Entry> to = spare.first(entries.size());
  while (varying != 0) {
    constexpr uint64_t digit = 0xFF;
    const int shift = std::countr_zero(varying);
    varying &= ~(digit << shift);
    uint32_t starts[digit + 1] = {};
    for (const Entry& entry : from) ++starts[key_of(entry) >> shift & digit];
    uint32_t total = 0;
    for (uint32_t& start : starts) start = std::exchange(total, total + start);
    for (const Entry& entry : from) to[starts[key_of(entry) >> shift & digit]++] = entry;
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::copy(from.begin(), from.end(), entries.begin());
}

}  // namespace pave::core
