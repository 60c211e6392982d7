#include <algorithm>
#include <charconv>

#include "report/bad_dump.h"
#include "report/readers.h"
#include "report/shape.h"

namespace pave::tool {
namespace {

using namespace shape;

/// The number in a name such as "Type 3". Vulkan has fewer heaps than types.
size_t index_in(std::string_view name, std::string_view prefix) {
  constexpr size_t max_types = 32;
  size_t index = max_types;
  if (name.starts_with(prefix)) {
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, index).ptr != end) index = max_types;
  }
  if (index >= max_types)
    throw BadDump("'{}' is not one of '{}0' to '{}{}'", name, prefix, prefix, max_types - 1);
  return index;
}

template <class T>
T& grown_to(std::vector<T>& all, size_t index) {
  if (index >= all.size()) all.resize(index + 1);
  return all[index];
}

Dump::Parts parts_of(uint64_t live, uint64_t held) {
  if (live > held) inconsistent("{} bytes are allocated out of {}", live, held);
  return {.live = live, .free = held - live, .held = held};
}

/// VMA calls a custom pool "2 - its name", or just "2", counting within its type.
std::string pool_label(const std::string& name, size_t type) {
  if (const size_t dash = name.find(" - "); dash != std::string::npos) return name.substr(dash + 3);
  return name.empty() ? fmt::format("type {}", type) : fmt::format("type {}, number {}", type, name);
}

/// Reads what vmaBuildStatsString gives. VMA tells only live bytes from free ones.
class VmaReader {
 public:
  Dump read(std::string_view json) && {
    const Shape default_pools =
        table("DefaultPools", type_name_, pool("pool"), [this] { dump_.has_map = true; });
    shape::read(json,
                record("", {record("General", {optional(text("GPU", dump_.device))}),
                            statistics("Total", dump_.memory), table("MemoryInfo", heap_name_, heap()),
                            optional(default_pools),
                            optional(table("CustomPools", type_name_, list("", pool("custom pool"))))}));
    if (dump_.has_map) {
      count_the_map();
    } else {
      dump_.owners = std::move(types_as_owners_);
      dump_.blocks.clear();
      dump_.remark =
          "This dump has no map. For blocks and names, give vmaBuildStatsString detailedMap = VK_TRUE.";
    }
    return std::move(dump_);
  }

 private:
  static Shape statistics(std::string_view key, Dump::Parts& target) {
    return record(key, {number("AllocationBytes", target.live), number("BlockBytes", target.held)},
                  [&target] { target = parts_of(target.live, target.held); });
  }

  Shape heap() {
    const auto take_flag = [this] { heap_.device_local |= word_ == "DEVICE_LOCAL"; };
    return record(
        "",
        {list("Flags", anything("", word_, take_flag)), number("Size", heap_.size),
         record("Budget", {number("BudgetBytes", heap_.budget), number("UsageBytes", heap_.usage)}),
         statistics("Stats", heap_.memory), table("MemoryPools", type_name_, type())},
        [this] { grown_to(dump_.heaps, index_in(heap_name_, "Heap ")) = std::exchange(heap_, {}); });
  }

  Shape type() {
    static constexpr std::pair<std::string_view, const char*> flags[] = {{"DEVICE_LOCAL", "device_local"},
                                                                         {"HOST_VISIBLE", "mappable"},
                                                                         {"HOST_COHERENT", "coherent"},
                                                                         {"HOST_CACHED", "cached"},
                                                                         {"LAZILY_ALLOCATED", "lazy"}};
    const auto take_flag = [this] {
      for (const auto& [theirs, ours] : flags) {
        if (word_ == theirs) type_.flags.emplace_back(ours);
      }
    };
    return record(
        "", {list("Flags", anything("", word_, take_flag)), statistics("Stats", type_memory_)}, [this] {
          const size_t index = index_in(type_name_, "Type ");
          type_.heap = index_in(heap_name_, "Heap ");
          grown_to(dump_.types, index) = std::exchange(type_, {});
          if (type_memory_.held == 0) return;
          types_as_owners_.push_back(
              {.id = index, .kind = "pool", .name = fmt::format("type {}", index), .memory = type_memory_});
        });
  }

  Shape pool(const char* kind) {
    const Shape dedicated = allocation(false, [this] {
      dedicated_.push_back({.size = range_.size, .ranges = {std::exchange(range_, {})}});
    });
    return record("",
                  {optional(text("Name", pool_name_)), table("Blocks", block_name_, block()),
                   list("DedicatedAllocations", dedicated)},
                  [this, kind] {
                    const size_t type = index_in(type_name_, "Type ");
                    const std::string name = pool_label(pool_name_, type);
                    add_owner(kind, name, type, std::exchange(blocks_, {}));
                    add_owner("dedicated", name, type, std::exchange(dedicated_, {}));
                    pool_name_.clear();
                  });
  }

  Shape block() {
    const Shape suballocation = allocation(true, [this] {
      if (range_type_ != "FREE") block_.ranges.push_back(std::move(range_));
      range_ = {};
    });
    return record("",
                  {number("TotalBytes", block_.size), number("Allocations", allocation_count_),
                   list("Suballocations", suballocation)},
                  [this] {
                    if (block_.ranges.size() != allocation_count_)
                      inconsistent("a block of {} allocations lists {}", allocation_count_,
                                   block_.ranges.size());
                    std::ranges::sort(block_.ranges, {}, &Dump::Range::offset);
                    block_.label = block_name_;
                    blocks_.push_back(std::exchange(block_, {}));
                  });
  }

  Shape allocation(bool has_offset, Done done) {
    const auto take_kind = [this] {
      if (range_type_ == "BUFFER") range_.kind = Dump::Resource::buffer;
      if (range_type_.starts_with("IMAGE")) range_.kind = Dump::Resource::image;
    };
    std::vector<Shape> members = {text("Type", range_type_, take_kind), number("Size", range_.size),
                                  optional(text("Name", range_.name))};
    if (has_offset) members.push_back(number("Offset", range_.offset));
    return record("", std::move(members), std::move(done));
  }

  void add_owner(const char* kind, const std::string& name, size_t type, std::vector<Dump::Block> blocks) {
    if (blocks.empty()) return;
    Dump::Owner owner = {.id = dump_.owners.size(), .kind = kind, .name = name};
    for (Dump::Block& block : blocks) {
      uint64_t live = 0;
      for (const Dump::Range& range : block.ranges) live = checked_sum(live, range.size);
      const Dump::Parts memory = parts_of(live, block.size);
      owner.memory += memory;
      grown_to(mapped_by_type_, type) += memory;
      block.id = dump_.blocks.size();
      block.owner = owner.id;
      block.type = type;
      dump_.blocks.push_back(std::move(block));
    }
    dump_.owners.push_back(std::move(owner));
  }

  /// VMA takes its figures first and its map afterwards, so they differ if other threads allocate between.
  void count_the_map() {
    Dump::Parts stated;
    for (Dump::Heap& heap : dump_.heaps) stated += std::exchange(heap.memory, {});
    if (stated.held != dump_.memory.held || stated.live != dump_.memory.live)
      inconsistent("the figures of the heaps do not add up to the total");
    if (mapped_by_type_.size() > dump_.types.size())
      inconsistent("there is a pool of type {}, and no such type", mapped_by_type_.size() - 1);

    dump_.memory = {};
    for (size_t type = 0; type < mapped_by_type_.size(); ++type) {
      dump_.heaps[dump_.types[type].heap].memory += mapped_by_type_[type];
      dump_.memory += mapped_by_type_[type];
    }
    if (stated.held == dump_.memory.held && stated.live == dump_.memory.live) return;
    dump_.remark = fmt::format(
        "VMA's totals, {} bytes live of {} held, differ from its map, as when other threads allocate during "
        "a dump. "
        "The figures here are the map's.",
        stated.live, stated.held);
  }

  Dump dump_ = {.is_from_vma = true, .has_map = false, .api = "vulkan"};
  std::vector<Dump::Owner> types_as_owners_;
  std::vector<Dump::Parts> mapped_by_type_;

  // What is being read.
  std::string heap_name_, type_name_, pool_name_, block_name_, range_type_, word_;
  Dump::Heap heap_;
  Dump::Type type_;
  Dump::Parts type_memory_;
  std::vector<Dump::Block> blocks_, dedicated_;
  Dump::Block block_;
  uint64_t allocation_count_ = 0;
  Dump::Range range_;
};

}  // namespace

Dump read_vma_dump(std::string_view json) { return VmaReader().read(json); }

}  // namespace pave::tool
