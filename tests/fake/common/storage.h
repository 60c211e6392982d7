// The contents of one allocation, and who sees them when.
//
// Without real bytes the device works on tags, and the one thing that it can learn from the host's bytes is
// that they are zero. With them, a write by the device goes to its own copy and stays unseen until the API's
// rules deliver it. Then it shows: at once in coherent memory, else by an invalidate.

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fake/common/bytes.h"
#include "fake/common/clock.h"
#include "fake/common/interval_map.h"

namespace pave::fake {

/// Stands for some bytes; empty where they are undefined.
using Tag = std::optional<uint64_t>;

struct Cell {
  Tag tag;
  Access write;
  std::vector<Access> reads;  ///< Since that write: the last of each lane and stage.
};

struct Storage {
  uint64_t size = 0;
  bool host_visible = false;
  bool coherent = false;
  IntervalMap<Cell> cells;

  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::unique_ptr<Line[]> host_lines;  ///< What the host sees, from its first use on.

  // Only with real bytes.
  Bytes device_bytes;
  Bytes optimal_bytes;        ///< Kept apart, since nothing else can interpret an optimal image.
  IntervalMap<Stamp> unseen;  ///< The writes by the device that the host cannot see yet.

  [[nodiscard]] std::byte* host_bytes() const { return reinterpret_cast<std::byte*>(host_lines.get()); }

  /// Gives the host's memory back, once the allocation is gone.
  void drop_contents() { *this = {size, host_visible, coherent}; }

  // In these two, `check(earlier, offset)` is called for each access that has to come before this one.

  /// Calls `function(part, tag)` for each run.
  void read_tags(Range range, const Access& access, auto&& check, auto&& function) {
    cells.update(range, [&](Range part, Cell& cell) {
      check(cell.write, part.begin);
      std::erase_if(cell.reads, [&](const Access& old) {
        return old.stamp.lane == access.stamp.lane && old.stage == access.stage;
      });
      cell.reads.push_back(access);
      function(part, cell.tag);
    });
  }

  void write_tag(Range range, const Access& access, const Tag& tag, auto&& check) {
    cells.visit(range, [&](Range part, const Cell& cell) {
      check(cell.write, part.begin);
      for (const Access& earlier : cell.reads) check(earlier, part.begin);
    });
    cells.assign(range, {tag, access});
  }

  /// Makes the tags undefined, without counting as an access.
  void forget_tags(Range range) {
    cells.update(range, [](Range, Cell& cell) { cell.tag.reset(); });
  }
};

/// A write by the device to host-visible memory, on its way to the host.
struct UnseenWrite {
  Storage* memory = nullptr;
  Range range;
  Stamp stamp;
  Stamp barrier;  ///< The event that sends it to the host, once there is one.
};

/// Gives the memory its host's copy, if it has none yet. False if the host has no room.
bool make_host_bytes(Storage& memory);

// Without real bytes.

/// Whether the host has zeroed this range since the device wrote `tag` there.
bool host_zeroed(const Storage& memory, Range range, const Tag& tag);

/// Makes a write by the device show in the host's bytes.
void show_to_host(Storage& memory, Range range, const Tag& tag);

// With real bytes. None of these checks anything.

/// What the device reads in a buffer or a linear image there.
void load(const Storage& memory, Range range, std::span<std::byte> out);
/// Keeps what the device has just written from the host. False if the host could never see it anyway.
bool hide(Storage& memory, Range range, Stamp stamp);
/// Lets the host see the device's writes to this range.
void reveal(Storage& memory, Range range);
/// Reveals what is left of one write.
void deliver(const UnseenWrite& write);

/// For non-coherent memory.
void flush(Storage& memory, Range range);
void invalidate(Storage& memory, Range range);

}  // namespace pave::fake
