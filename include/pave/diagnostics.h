#pragma once

#include <pave/statistics.h>

#include <cstddef>
#include <span>

namespace pave {

struct MemoryEvent {
  enum class Kind : uint8_t {
    block,       ///< Memory from the driver.
    allocation,  ///< A buffer, an image or raw memory, as the caller creates and releases it.
  };

  Kind kind = Kind::block;
  /// No two live ones of a kind have the same, and it is never 0.
  uint64_t id = 0;
  uint64_t size = 0;
  uint32_t heap = 0;
  uint32_t memory_type = 0;
  /// The driver's object that it is, or lies in: a `VkDeviceMemory`, or the heap or committed resource.
  uint64_t memory = 0;
  Category category = 0;
  /// Never null, and valid only during the call.
  const char* name = "";
};

/// For a profiler. Either may be null. They run on the thread that caused the event, and must not call back
/// into Pave.
struct MemoryListener {
  void (*allocated)(void* user, const MemoryEvent& event) = nullptr;
  void (*freed)(void* user, const MemoryEvent& event) = nullptr;
  void* user = nullptr;
  /// Leaves allocations out, so that they cost no more than with no listener.
  bool blocks_only = false;
};

/// All of these are off by default, and then cost nothing.
struct Diagnostics {
  static constexpr std::byte fresh_pattern{0xCD};
  static constexpr std::byte freed_pattern{0xDD};
  static constexpr std::byte guard_pattern{0xFD};
  static constexpr uint32_t max_guard_bytes = 4096;

  MemoryListener listener = {};
  /// How many of the latest frames `history` keeps.
  uint32_t history_frames = 0;
  /// What a dump calls each category, by its number. They must last as long as the allocator.
  std::span<const char* const> category_names = {};

  /// Fills each mapped allocation when it is created, and again when it has retired.
  bool fill = false;
  /// Follows each mapped allocation that shares its block with this many bytes. If they have changed when it
  /// retires, or in `check_guards`, the `Reporter` hears its name. On Direct3D 12 a buffer of its own is that
  /// much wider.
  uint32_t guard_bytes = 0;
  /// Has the `Reporter` hear of each allocation that outlives the allocator, and not just of their number.
  bool list_leaks = false;
};

}  // namespace pave
