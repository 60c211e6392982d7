#include <algorithm>
#include <map>

#include "report/bad_dump.h"
#include "report/readers.h"

namespace pave::tool {
namespace {

template <class T>
using ById = std::map<uint64_t, const T*>;

template <class T>
ById<T> by_id(const std::vector<T>& all, const char* plural) {
  ById<T> result;
  for (const T& each : all) {
    if (!result.emplace(each.id, &each).second) inconsistent("two {} have the id {}", plural, each.id);
  }
  return result;
}

bool fits(uint64_t offset, uint64_t size, uint64_t room) { return offset <= room && size <= room - offset; }

void check_parts(const Dump::Parts& memory, std::string_view whose) {
  uint64_t sum = 0;
  for (const uint64_t part :
       {memory.live, memory.padding, memory.free, memory.lingering, memory.retiring, memory.spare})
    sum = checked_sum(sum, part);
  if (sum != memory.held)
    inconsistent("the parts of {} add up to {} bytes, and it holds {}", whose, sum, memory.held);
}

void check_sum(const Dump::Parts& sum, const Dump::Parts& total, const char* plural) {
  for (const auto& [name, bytes] : Dump::parts) {
    if (sum.*bytes != total.*bytes)
      inconsistent("the {} have {} bytes {}, and the allocator has {}", plural, sum.*bytes, name,
                   total.*bytes);
  }
}

void check_heaps(const Dump& dump) {
  if (dump.heaps.size() > Dump::max_heaps)
    throw BadDump("the dump has {} heaps, and the limit is {}", dump.heaps.size(), Dump::max_heaps);
  Dump::Parts sum;
  for (size_t heap = 0; heap < dump.heaps.size(); ++heap) {
    check_parts(dump.heaps[heap].memory, fmt::format("heap {}", heap));
    sum += dump.heaps[heap].memory;
  }
  check_sum(sum, dump.memory, "heaps");
  for (size_t type = 0; type < dump.types.size(); ++type) {
    if (dump.types[type].heap >= dump.heaps.size())
      inconsistent("type {} is in heap {}, and there is no such heap", type, dump.types[type].heap);
  }
}

void check_ranges(const Dump::Block& block, const ById<Dump::Owner>& owners, bool may_overlap) {
  uint64_t earliest = 0;
  for (const Dump::Range& range : block.ranges) {
    if (!fits(range.offset, range.size, block.size)) {
      inconsistent("the range of {} bytes at {} passes the end of block {}, which has {}", range.size,
                   range.offset, block.id, block.size);
    }
    if (range.offset < earliest)
      inconsistent("the range at {} of block {} overlaps the one before, or is out of order", range.offset,
                   block.id);
    if (range.owner != Dump::absent && !owners.contains(range.owner)) {
      inconsistent("the range at {} of block {} backs the owner {}, and there is no such owner", range.offset,
                   block.id, range.owner);
    }
    earliest = range.offset + (may_overlap ? 0 : range.size);
  }
}

void check_blocks(const Dump& dump) {
  const ById<Dump::Owner> owners = by_id(dump.owners, "owners");
  std::vector<uint64_t> held(dump.heaps.size());
  for (const Dump::Block& block : dump.blocks) {
    const auto owner = owners.find(block.owner);
    if (owner == owners.end())
      inconsistent("block {} has the owner {}, and there is no such owner", block.id, block.owner);
    if (block.type >= dump.types.size())
      inconsistent("block {} is of type {}, and there is no such type", block.id, block.type);
    check_ranges(block, owners, owner->second->kind == "aliases");
    uint64_t& sum = held[dump.types[block.type].heap];
    sum = checked_sum(sum, block.size);
  }
  for (size_t heap = 0; dump.has_map && heap < held.size(); ++heap) {
    if (held[heap] != dump.heaps[heap].memory.held)
      inconsistent("the blocks of heap {} add up to {} bytes, and it holds {}", heap, held[heap],
                   dump.heaps[heap].memory.held);
  }
}

bool backs(const Dump::Block& block, const Dump::Owner& owner, const Dump::Run& run) {
  const auto range = std::ranges::lower_bound(block.ranges, run.block_offset, {}, &Dump::Range::offset);
  return range != block.ranges.end() && range->offset == run.block_offset && range->size == run.size &&
         range->owner == owner.id;
}

/// The blocks' ranges are known to be in order.
void check_pages(const Dump::Owner& owner, const ById<Dump::Block>& blocks) {
  if (!owner.pages.empty() && owner.size == Dump::absent)
    inconsistent("owner {} has pages and no size", owner.id);
  uint64_t earliest = 0;
  for (const Dump::Run& run : owner.pages) {
    const auto refuse = [&](const char* cause) {
      inconsistent("the pages at {} of owner {} {}", run.offset, owner.id, cause);
    };
    if (!fits(run.offset, run.size, owner.size)) refuse("pass the end of the buffer");
    if (run.offset < earliest) refuse("overlap those before, or are out of order");
    if (run.used > run.size) refuse("use more bytes than they have");
    // The format lets a page name a block that is not there.
    if (const auto block = blocks.find(run.block); block != blocks.end()) {
      if (!fits(run.block_offset, run.size, block->second->size)) refuse("pass the end of their block");
      if (!backs(*block->second, owner, run)) refuse("lie in a block that has no such range for them");
    }
    earliest = run.offset + run.size;
  }
}

void check_categories(const Dump& dump) {
  const ById<Dump::Category> categories = by_id(dump.categories, "categories");
  for (const Dump::Block& block : dump.blocks) {
    for (const Dump::Range& range : block.ranges) {
      if (range.category == Dump::absent || categories.contains(range.category)) continue;
      inconsistent("the range at {} of block {} has the category {}, and there is no such category",
                   range.offset, block.id, range.category);
    }
  }
}

void check_owners(const Dump& dump) {
  Dump::Parts sum;
  for (const Dump::Owner& owner : dump.owners) {
    check_parts(owner.memory, fmt::format("owner {}", owner.id));
    sum += owner.memory;
  }
  check_sum(sum, dump.memory, "owners");
}

}  // namespace

uint64_t checked_sum(uint64_t a, uint64_t b) {
  if (b > UINT64_MAX - a) inconsistent("its sizes add up to more than 64 bits");
  return a + b;
}

Dump::Parts& Dump::Parts::operator+=(const Parts& other) {
  for (const Part& part : parts) this->*part.bytes = checked_sum(this->*part.bytes, other.*part.bytes);
  return *this;
}

void check_dump(const Dump& dump) {
  check_parts(dump.memory, "the allocator");
  check_heaps(dump);
  check_owners(dump);
  const ById<Dump::Block> blocks = by_id(dump.blocks, "blocks");
  check_blocks(dump);
  for (const Dump::Owner& owner : dump.owners) check_pages(owner, blocks);
  check_categories(dump);
  const auto late = std::ranges::adjacent_find(dump.history, std::greater_equal(), &Dump::Moment::frame);
  if (late != dump.history.end())
    inconsistent("in its history, frame {} follows frame {}", late[1].frame, late->frame);
}

}  // namespace pave::tool
