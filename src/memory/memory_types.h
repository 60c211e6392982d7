#pragma once

#include <pave/compiler.h>
#include <pave/options.h>

#include "memory/backend.h"

namespace pave::core {

/// How to choose memory, apart from what the resource itself requires.
struct Placement {
  Intent intent = Intent::device;
  bool no_spill = false;
  bool within_budget = false;
  /// For those that never flush.
  bool coherent = false;
  /// Map it where it is mappable, even if the intent is not for the host.
  bool maps = false;
  /// In the back end's own flags.
  uint32_t required = 0;
  uint32_t preferred = 0;
  float priority = 0.5F;
  /// The back end's flags for creating the block. Only a dedicated one or a user's pool has any.
  uint32_t block_flags = 0;

  friend bool operator==(const Placement&, const Placement&) = default;
};

constexpr bool is_for_host(Intent intent) { return intent != Intent::device && intent != Intent::transient; }
constexpr uint32_t bit_of(Intent intent) { return 1u << static_cast<uint32_t>(intent); }

/// Memory types to try, best first.
struct TypeOrder {
  uint8_t types[DeviceTraits::max_types] = {};
  uint32_t count = 0;

  [[nodiscard]] const uint8_t* begin() const { return types; }
  [[nodiscard]] const uint8_t* end() const { return types + count; }
};

/// Ranks a device's memory types for each intent. Immutable.
class MemoryTypes {
 public:
  static constexpr uint32_t none = UINT32_MAX;

  explicit MemoryTypes(const DeviceTraits& device);

  /// The best of the types in `type_bits`, or `none`.
  [[nodiscard]] PAVE_ALWAYS_INLINE uint32_t best(uint32_t type_bits, const Placement& placement) const {
    if ((placement.required | placement.preferred) != 0 || placement.coherent) [[unlikely]]
      return best_by_flags(type_bits, placement);
    for (const uint8_t type : ordinary_[static_cast<size_t>(placement.intent)]) {
      if (type_bits >> type & 1) return type;
    }
    return none;
  }

  /// The best type of each heap that the placement may use. Empty if none suits it.
  [[nodiscard]] TypeOrder order(uint32_t type_bits, const Placement& placement) const;

  [[nodiscard]] bool is_mapped(uint32_t type, const Placement& placement) const {
    return device_.types[type].mappable && (placement.maps || is_for_host(placement.intent));
  }

  /// The best type, and why in a few words.
  [[nodiscard]] Result<TypeChoice> choose(uint32_t type_bits, const Placement& placement) const;
  [[nodiscard]] static Error refusal(uint32_t type_bits, const Placement& placement);

 private:
  static constexpr size_t intent_count = static_cast<size_t>(Intent::transient) + 1;

  [[nodiscard]] uint32_t best_by_flags(uint32_t type_bits, Placement placement) const;
  [[nodiscard]] const char* reason(uint32_t index, const Placement& placement) const;
  [[nodiscard]] bool suits(uint32_t index, const Placement& placement) const;
  [[nodiscard]] bool is_window(uint32_t index) const;
  [[nodiscard]] TypeOrder rank(uint32_t type_bits, const Placement& placement) const;

  const DeviceTraits& device_;
  const bool unified_;
  TypeOrder ordinary_[intent_count];  // for a placement with no flags
};

}  // namespace pave::core
