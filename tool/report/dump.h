#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace pave::tool {

/// What docs/dump-format.md describes. A dump by VMA is put in the same terms.
struct Dump {
  static constexpr size_t max_bytes = size_t{512} << 20;
  static constexpr size_t max_depth = 32;
  static constexpr size_t max_heaps = 64;
  /// A number that the dump leaves out.
  static constexpr uint64_t absent = UINT64_MAX;

  struct Parts {
    uint64_t live = 0, padding = 0, free = 0, lingering = 0, retiring = 0, spare = 0, held = 0;

    /// Throws BadDump on overflow.
    Parts& operator+=(const Parts& other);
  };
  struct Part {
    const char* name;
    uint64_t Parts::* bytes;
  };
  static constexpr std::array<Part, 7> parts = {{{"live", &Parts::live},
                                                 {"padding", &Parts::padding},
                                                 {"free", &Parts::free},
                                                 {"lingering", &Parts::lingering},
                                                 {"retiring", &Parts::retiring},
                                                 {"spare", &Parts::spare},
                                                 {"held", &Parts::held}}};

  enum class State : uint8_t { live, retiring, lingering };
  enum class Resource : uint8_t { unknown, buffer, image };

  struct Totals {
    uint64_t peak_held = 0, reserved = 0, allocate_calls = 0, free_calls = 0, bind_batches = 0,
             bind_ranges = 0;
  };
  struct Heap {
    uint64_t size = 0, budget = 0, usage = 0, peak_held = 0;
    bool device_local = false;
    Parts memory;
  };
  struct Type {
    uint64_t heap = 0;
    std::vector<std::string> flags;
  };
  struct Category {
    uint64_t id = 0, count = 0, live = 0, retiring = 0;
    std::string name;
  };
  struct Run {
    uint64_t offset = 0, size = 0, block = 0, block_offset = 0, used = 0;
    State state = State::live;
  };
  struct Owner {
    uint64_t id = 0, category = absent, size = absent, granule = absent;
    std::string kind, name, backing;
    Parts memory;
    std::vector<Run> pages;
  };
  struct Range {
    uint64_t offset = 0, size = 0, count = 1, category = absent, owner = absent;
    State state = State::live;
    Resource kind = Resource::unknown;
    std::string name;
  };
  struct Block {
    uint64_t id = 0, owner = 0, type = 0, size = 0;
    std::vector<Range> ranges;
    /// VMA's name for it, which is unique only within its pool.
    std::string label;
  };
  struct Moment {
    uint64_t frame = 0, live = 0, retiring = 0, held = 0;
  };

  bool is_from_vma = false;
  /// False for VMA's figures without its map: there are then no blocks.
  bool has_map = true;
  /// What a reader of the page should know about this dump, if anything.
  std::string remark;

  std::string api;
  std::string device;
  uint64_t frame = 0;
  Parts memory;
  Totals totals;
  std::vector<Heap> heaps;
  std::vector<Type> types;
  std::vector<Category> categories;
  std::vector<Owner> owners;
  std::vector<Block> blocks;
  std::vector<Moment> history;
};

/// Reads any bytes, in about linear time and memory, and checks that they add up. Throws BadDump.
[[nodiscard]] Dump read_dump(std::string bytes);

}  // namespace pave::tool
