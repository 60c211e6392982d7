#pragma once

#include <pave/owner.h>

#include <cstdint>

namespace pave {

namespace core {
class Pool;
}

/// Blocks of one memory type that are set aside for the allocations that name it. Thread-safe.
///
/// Dropping it while allocations are live is reported as an error. They stay valid, and the pool goes with
/// the last.
class Pool : public core::Owner {
 public:
  Pool() = default;
  explicit Pool(core::Pool* pool);

  [[nodiscard]] uint32_t memory_type() const;
  [[nodiscard]] uint32_t block_count() const;

  /// For Pave's own use.
  [[nodiscard]] core::Pool* get() const;
};

}  // namespace pave
