#pragma once

// The parts of VMA's JSON that an allocator and a virtual block share.

#include "algorithms/json_writer.h"
#include "vma/layout.h"

namespace pave::vma {

using core::JsonWriter;

void write_totals(JsonWriter& json, const char* key, const Totals& totals);
void write_user(JsonWriter& json, const void* user);
/// A copy from that host, or null.
char* finish(const JsonWriter& json, const core::Host& host);

/// The members that map one block. `describe` writes those of an item beyond its offset and size.
template <class Items, class Bounds, class Describe>
void write_map(JsonWriter& json, uint64_t size, const Items& items, Bounds bounds, Describe describe) {
  const Totals totals = totals_of_block(size, items, bounds);
  json.number("TotalBytes", size);
  json.number("UnusedBytes", totals.holes.bytes);
  json.number("Allocations", totals.allocations.count);
  json.number("UnusedRanges", totals.holes.count);

  uint64_t end = 0;
  const auto begin_range = [&](uint64_t until) {
    json.begin_object();
    json.number("Offset", end);
    json.number("Size", until - end);
    end = until;
  };
  const auto write_hole = [&](uint64_t until) {
    if (until == end) return;
    begin_range(until);
    json.string("Type", "FREE");
    json.end_object();
  };
  json.begin_list("Suballocations");
  for (const auto& item : items) {
    write_hole(bounds(item).offset);
    begin_range(bounds(item).end());
    describe(item);
    json.end_object();
  }
  write_hole(size);
  json.end_list();
}

}  // namespace pave::vma
