// Where the allocator comes from, and the parts of the mix that only one API has.

#pragma once

#include <vector>

#include "soak/soak.h"

namespace pave::test::soak {

class Worker;

/// One worker's use of a feature that only one API has. It is dropped once the worker's lists have completed.
class Extra {
 public:
  virtual ~Extra() = default;
  virtual void operate() = 0;
};
using Extras = std::vector<std::unique_ptr<Extra>>;

/// Owns the allocator.
class Origin {
 public:
  virtual ~Origin() = default;

  virtual api::Allocator& allocator() = 0;
  /// Whether the desc's listeners and diagnostics reach it.
  [[nodiscard]] virtual bool takes_callbacks() const { return true; }
  virtual Extras extras_for(Worker& worker) = 0;
};

/// Each API's folder defines it. On Vulkan, some seeds get the allocator behind a `VmaAllocator`.
std::unique_ptr<Origin> open_origin(const api::AllocatorDesc& desc, uint64_t seed);

}  // namespace pave::test::soak
