#pragma once

#include <pave/options.h>
#include <pave/units.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gpu/options.h"

namespace pave::tool {

/// What `pave info` shows of a device, in terms that fit both APIs.
struct Survey {
  static constexpr uint64_t arena_capacity = 2_GiB;

  struct MemoryType {
    uint32_t heap = 0;
    std::vector<std::string> flags;
  };
  struct IntentChoice {
    Intent intent;
    Result<TypeChoice> choice;
  };
  struct Bytes {
    uint64_t count = 0;
  };
  struct Limit {
    const char* name;
    /// Nothing where the device does not state it.
    std::variant<std::monostate, bool, uint32_t, Bytes> value;
  };
  struct Sparse {
    uint64_t page_size = 0;
    uint64_t address_space = 0;
    uint64_t descriptor_reach = 0;
    bool unbound_reads_zero = false;
    bool safe_stray_access = true;
    bool own_queue = true;
    std::optional<uint32_t> queue_family;
  };

  std::vector<std::string> devices;
  uint32_t device_index = 0;
  const char* api = "";
  std::string api_version;
  bool budget_from_driver = false;
  /// Whether the heaps' sizes are only those of `DeviceOptions::memory_mib`.
  bool sizes_assumed = false;
  Budgets heaps;
  std::vector<MemoryType> types;
  std::vector<IntentChoice> intents;
  std::vector<Limit> limits;
  Result<Sparse> sparse = Sparse();
  /// Of an arena with `arena_capacity` and the default promises.
  Result<Backing> arena = Backing();

  /// Fills in what every API's allocator answers alike.
  template <class Allocator, class Usage>
  void ask(const Allocator& allocator, Usage storage) {
    heaps = allocator.budgets();
    for (const Intent intent :
         {Intent::device, Intent::upload, Intent::readback, Intent::dynamic, Intent::transient})
      intents.push_back({intent, allocator.memory_type_for({.intent = intent})});
    arena = allocator.backing_for({.capacity = arena_capacity, .usage = storage});
  }
};

Survey survey_vulkan(const DeviceOptions& options);
Survey survey_direct3d(const DeviceOptions& options);

}  // namespace pave::tool
