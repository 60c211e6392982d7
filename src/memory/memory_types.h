#pragma once

#include <pave/options.h>

#include "memory/backend.h"

namespace pave::core {

/// How to choose memory, apart from what the resource itself requires.
struct Placement {
  Intent intent = Intent::device;
  bool no_spill = false;
  bool within_budget = false;

  friend bool operator==(const Placement&, const Placement&) = default;
};

/// Memory types to try, best first.
struct TypeOrder {
  uint8_t types[DeviceTraits::max_types] = {};
  uint32_t count = 0;

  [[nodiscard]] const uint8_t* begin() const { return types; }
  [[nodiscard]] const uint8_t* end() const { return types + count; }
};

/// The best of the types in `type_bits` for each heap that the placement may use. Empty if none suits the
/// intent.
TypeOrder order_types(const DeviceTraits& device, uint32_t type_bits, const Placement& placement);

}  // namespace pave::core
