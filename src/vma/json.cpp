// An allocator's statistics in VMA's JSON format, which its tools and `pave report` read.

#include "vma/json.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace pave::vma {
namespace {

/// A short text with numbers in it.
class Text {
 public:
  template <class... Values>
  explicit Text(const char* format, Values... values) {
    std::snprintf(text_, sizeof text_, format, values...);
  }
  operator const char*() const { return text_; }

 private:
  char text_[40];
};

void write_flags(JsonWriter& json, uint32_t flags, std::initializer_list<const char*> names) {
  json.begin_list("Flags");
  for (uint32_t bit = 1; const char* name : names) {
    if (flags & bit) json.string(nullptr, name);
    flags &= ~std::exchange(bit, bit * 2);
  }
  if (flags != 0) json.number(nullptr, flags);
  json.end_list();
}

void write_general(JsonWriter& json, const Runtime& runtime) {
  const VkPhysicalDeviceProperties& device = runtime.properties;
  const uint32_t version = device.apiVersion;
  json.begin_object("General");
  json.string("API", "Vulkan");
  json.string("apiVersion", {Text("%u.%u.%u", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                                  VK_API_VERSION_PATCH(version))});
  json.string("GPU", device.deviceName);
  json.number("deviceType", device.deviceType);
  json.number("maxMemoryAllocationCount", device.limits.maxMemoryAllocationCount);
  json.number("bufferImageGranularity", device.limits.bufferImageGranularity);
  json.number("nonCoherentAtomSize", device.limits.nonCoherentAtomSize);
  json.number("memoryHeapCount", runtime.memory.memoryHeapCount);
  json.number("memoryTypeCount", runtime.memory.memoryTypeCount);
  json.end_object();
}

void write_heaps(JsonWriter& json, Runtime& runtime, const AllTotals& totals) {
  Budget budgets[VK_MAX_MEMORY_HEAPS];
  read_budgets(handle_of(runtime), budgets);
  json.begin_object("MemoryInfo");
  for (uint32_t heap = 0; heap < runtime.memory.memoryHeapCount; ++heap) {
    json.begin_object(Text("Heap %u", heap));
    write_flags(json, runtime.memory.memoryHeaps[heap].flags, {"DEVICE_LOCAL", "MULTI_INSTANCE"});
    json.number("Size", runtime.memory.memoryHeaps[heap].size);
    json.begin_object("Budget");
    json.number("BudgetBytes", budgets[heap].budget);
    json.number("UsageBytes", budgets[heap].usage);
    json.end_object();
    write_totals(json, "Stats", totals.heaps[heap]);

    json.begin_object("MemoryPools");
    for (uint32_t type = 0; type < runtime.memory.memoryTypeCount; ++type) {
      if (runtime.memory.memoryTypes[type].heapIndex != heap) continue;
      json.begin_object(Text("Type %u", type));
      write_flags(json, runtime.memory.memoryTypes[type].propertyFlags,
                  {"DEVICE_LOCAL", "HOST_VISIBLE", "HOST_COHERENT", "HOST_CACHED", "LAZILY_ALLOCATED",
                   "PROTECTED", "DEVICE_COHERENT_AMD", "DEVICE_UNCACHED_AMD"});
      write_totals(json, "Stats", totals.types[type]);
      json.end_object();
    }
    json.end_object();
    json.end_object();
  }
  json.end_object();
}

void describe(JsonWriter& json, const Record& record) {
  constexpr const char* kinds[] = {"UNKNOWN", "BUFFER", "IMAGE_UNKNOWN", "IMAGE_LINEAR", "IMAGE_OPTIMAL"};
  json.string("Type", kinds[static_cast<size_t>(record.holds)]);
  json.number("Usage", record.usage);
  write_user(json, record.user);
  if (record.name) json.string("Name", record.name);
}

/// The members of a custom pool, or with none, of a type's default pools as one.
Result<> write_pool(JsonWriter& json, const Runtime& runtime, uint32_t type, const CustomPool* custom) {
  Result<> health;
  const auto write_blocks = [&](core::Pool& pool) {
    if (!health || pool.spec().type != type) return;
    health =
        for_each_block(runtime, pool, [&](const core::PoolBlock& block, std::span<Record* const> records) {
          json.begin_object(Text("%" PRIu64, block.block.id));
          json.number("MapRefCount", block.late_data != nullptr);
          write_map(json, block.block.size, records, bounds_of,
                    [&](const Record* record) { describe(json, *record); });
          json.end_object();
        });
  };
  json.number("PreferredBlockSize", custom && custom->setup.block_size != 0 ? custom->setup.block_size
                                                                            : runtime.nominal_block(type));
  json.begin_object("Blocks");
  custom ? write_blocks(*custom->blocks.get()) : runtime.for_each_default_pool(write_blocks);
  json.end_object();

  json.begin_list("DedicatedAllocations");
  for_each_dedicated(runtime, [&](const Record& record) {
    if (record.owner != custom || record.block->block.type != type) return;
    json.begin_object();
    json.number("Size", record.block->lease_size);
    describe(json, record);
    json.end_object();
  });
  json.end_list();
  return health;
}

Result<> write_custom_pool(JsonWriter& json, const Runtime& runtime, const CustomPool& pool) {
  core::Pool& blocks = *pool.blocks.get();
  core::Vector<char> label(runtime.host);
  const Result<> named = blocks.with_records([&](core::Records&) -> Result<> {
    const Text number(blocks.name() ? "%u - " : "%u", pool.number);
    for (const std::string_view part :
         {static_cast<const char*>(number), blocks.name() ? blocks.name() : ""}) {
      PAVE_TRY(label.reserve(label.size() + part.size(), "a pool's name"));
      label.append(part);
    }
    return {};
  });
  PAVE_TRY(named);
  json.begin_object();
  json.string("Name", {label.begin(), label.size()});
  PAVE_TRY(write_pool(json, runtime, pool.setup.type, &pool));
  json.end_object();
  return {};
}

Result<> write_pools(JsonWriter& json, Runtime& runtime) {
  json.begin_object("DefaultPools");
  for (uint32_t type = 0; type < runtime.memory.memoryTypeCount; ++type) {
    if (!runtime.types.is_usable(type)) continue;
    json.begin_object(Text("Type %u", type));
    PAVE_TRY(write_pool(json, runtime, type, nullptr));
    json.end_object();
  }
  json.end_object();

  Result<> health;
  json.begin_object("CustomPools");
  for (uint32_t type = 0; type < runtime.memory.memoryTypeCount; ++type) {
    bool has_any = false;
    runtime.for_each_custom_pool([&](const CustomPool& pool) {
      if (!health || pool.setup.type != type) return;
      if (!std::exchange(has_any, true)) json.begin_list(Text("Type %u", type));
      health = write_custom_pool(json, runtime, pool);
    });
    if (has_any) json.end_list();
  }
  json.end_object();
  return health;
}

}  // namespace

void write_totals(JsonWriter& json, const char* key, const Totals& totals) {
  json.begin_object(key);
  json.number("BlockCount", totals.blocks.count);
  json.number("BlockBytes", totals.blocks.bytes);
  json.number("AllocationCount", totals.allocations.count);
  json.number("AllocationBytes", totals.allocations.bytes);
  json.number("UnusedRangeCount", totals.holes.count);
  if (totals.allocations.count > 0) {
    json.number("AllocationSizeMin", totals.allocations.least);
    json.number("AllocationSizeMax", totals.allocations.most);
  }
  if (totals.holes.count > 0) {
    json.number("UnusedRangeSizeMin", totals.holes.least);
    json.number("UnusedRangeSizeMax", totals.holes.most);
  }
  json.end_object();
}

void write_user(JsonWriter& json, const void* user) {
  if (user) json.string("CustomData", {Text("%p", user)});
}

char* finish(const JsonWriter& json, const core::Host& host) {
  const Result<std::string_view> text = json.text();
  char* copy = text ? host.allocate_array<char>(text->size() + 1) : nullptr;
  if (copy) copy[text->copy(copy, text->size())] = '\0';
  return copy;
}

char* to_json(AllocatorHandle allocator, Detail detail) {
  Runtime& runtime = runtime_of(allocator);
  JsonWriter json(runtime.host, JsonWriter::Dialect::vma);
  const AllTotals totals = detailed_totals(allocator);
  json.begin_object();
  write_general(json, runtime);
  write_totals(json, "Total", totals.all);
  write_heaps(json, runtime, totals);
  if (detail == Detail::full && !write_pools(json, runtime)) return nullptr;
  json.end_object();
  return finish(json, runtime.host);
}

void free_json(AllocatorHandle allocator, char* json) { runtime_of(allocator).host.free_text(json); }

}  // namespace pave::vma
