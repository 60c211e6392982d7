#pragma once

#include <pave/compiler.h>
#include <pave/vma/runtime.h>

#include <bit>

#include "memory/backend.h"

namespace pave::vma {

/// Chooses memory types as VMA's users expect: of those with the required properties, the first that lacks
/// the fewest preferred ones and has the fewest avoided ones.
class TypeRanking {
 public:
  static constexpr uint32_t none = UINT32_MAX;

  void read(const core::DeviceTraits& device, bool has_amd_coherent_memory) {
    constexpr uint32_t amd =
        VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;
    for (uint32_t type = 0; type < device.type_count; ++type) {
      const uint32_t own = flags_[type] = device.types[type].native_flags;
      if ((own & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD) && !has_amd_coherent_memory) continue;
      usable_ |= 1u << type;
      if ((device.types[type].special_flags & ~amd) == 0) ordinary_ |= 1u << type;
      for (uint32_t flags = 0; flags < table_size; ++flags) {
        with_all_[flags] |= uint32_t{(own & flags) == flags} << type;
        with_none_[flags] |= uint32_t{(own & flags) == 0} << type;
      }
    }
  }

  [[nodiscard]] bool is_usable(uint32_t type) const { return type < 32 && (usable_ >> type & 1); }

  /// Protected and tile memory need features of their own, so they serve only what prefers them or can have
  /// no other.
  [[nodiscard]] PAVE_ALWAYS_INLINE uint32_t candidates(uint32_t type_bits, const Wish& wish) const {
    uint32_t bits = type_bits & wish.type_bits & with_all_[wish.required % table_size];
    uint32_t welcome = ordinary_;
    if ((wish.required | wish.preferred) >= table_size) [[unlikely]] {
      for (uint32_t type = 0; type < 32; ++type) {
        bits &= ~(uint32_t{(flags_[type] & wish.required) != wish.required} << type);
        welcome |= uint32_t{(flags_[type] & wish.preferred) >= table_size} << type;
      }
    }
    return (bits & welcome) != 0 ? bits & welcome : bits;
  }

  [[nodiscard]] PAVE_ALWAYS_INLINE uint32_t best(uint32_t candidates, const Wish& wish) const {
    const uint32_t perfect =
        candidates & with_all_[wish.preferred % table_size] & with_none_[wish.avoided % table_size];
    if (perfect != 0 && wish.preferred < table_size) [[likely]]
      return static_cast<uint32_t>(std::countr_zero(perfect));

    uint32_t best = none;
    for (int least = INT32_MAX; candidates != 0; candidates &= candidates - 1) {
      const auto type = static_cast<uint32_t>(std::countr_zero(candidates));
      const int faults =
          std::popcount(wish.preferred & ~flags_[type]) + std::popcount(wish.avoided & flags_[type]);
      if (faults < least) least = faults, best = type;
    }
    return best;
  }

 private:
  static constexpr uint32_t table_size = 256;

  uint32_t usable_ = 0;
  uint32_t ordinary_ = 0;
  // By a set of properties, the usable types that have all of them, and none.
  uint32_t with_all_[table_size] = {};
  uint32_t with_none_[table_size] = {};
  uint32_t flags_[32] = {};
};

}  // namespace pave::vma
