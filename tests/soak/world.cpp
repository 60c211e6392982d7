#include "soak/world.h"

#include <algorithm>
#include <numeric>

#include "support/results.h"

#ifdef PAVE_HAS_REPORT
#include "report/dump.h"
#endif

namespace pave::test::soak {
namespace {

PageLayout page_tree() {
  std::vector<uint32_t> parents(World::page_count);
  std::vector<PageDesc> pages;
  for (uint32_t page = 0; page < World::page_count; ++page) {
    parents[page] = (page - 1) / 4;
    pages.push_back({9'000 + 256 * page, std::span(&parents[page], page > 0 ? 1 : 0)});
  }
  return PageLayout::create({.pages = pages}).value();
}

auto parts_of(const Statistics& memory) {
  return std::array{memory.live_bytes,     memory.padding_bytes,   memory.free_bytes,
                    memory.retiring_bytes, memory.lingering_bytes, memory.spare_bytes};
}

template <class Flags>
Flags add_transfer_bits(Flags usage) {
  // VK_BUFFER_USAGE_TRANSFER_SRC_BIT and its twin. Direct3D's flags are an enumeration, and have none.
  if constexpr (std::is_integral_v<Flags>) usage |= 3;
  return usage;
}

}  // namespace

Bytes noise_of(uint64_t seed, uint64_t size) {
  static const std::vector<std::byte> noise = [] {
    std::vector<std::byte> bytes(2_MiB);
    for (std::mt19937 random; std::byte & byte : bytes) byte = static_cast<std::byte>(random());
    return bytes;
  }();
  return Bytes(noise).subspan(seed * 7919 % 1_MiB, size);
}

bool is_expected(const Error& error) {
  using enum ErrorCode;
  // Direct3D's refusal of a reserved resource is taken for a limit of address space.
  constexpr ErrorCode expected[] = {limit_exceeded, out_of_device_memory, out_of_host_memory,
                                    out_of_space,   resize_needed,        busy};
  return std::ranges::count(expected, error.code()) > 0;
}

void check_parts(const Statistics& memory, const char* of) {
  const auto parts = parts_of(memory);
  EXPECT_EQ(std::accumulate(parts.begin(), parts.end(), uint64_t{0}), memory.held_bytes) << of;
  EXPECT_LE(std::ranges::max(parts), memory.held_bytes) << "a part of " << of << " has wrapped round";
}

void check_dump(const std::string& json) {
#ifdef PAVE_HAS_REPORT
  EXPECT_NO_THROW((void)tool::read_dump(json));
#else
  EXPECT_EQ(std::ranges::count(json, '{'), std::ranges::count(json, '}'));
#endif
}

Usage with_copies(Usage usage) { return add_transfer_bits(usage); }

World::World(Stage& on, uint64_t seed)
    : stage(on),
      listens(seed % 3 != 0),
      origin(open_origin(describe(seed), seed)),
      pave(origin->allocator()),
      layout(page_tree()) {
  heap_count = pave.budgets().heap_count;
  has_sparse = static_cast<bool>(pave.sparse_support());

  for (const api::PoolDesc& desc : {api::PoolDesc{.block_size = 1_MiB, .min_blocks = 1},
                                    {.intent = Intent::upload, .block_size = 512_KiB},
                                    {.block_size = 2_MiB, .max_blocks = 2, .linear = true}})
    pools.push_back(create_pool(pave, desc).value());

  // What is compacted has a granule, and so chunks, apart from what is not.
  const Backing sparse = has_sparse ? Backing::sparse : Backing::blocks;
  for (uint32_t index = 0; index < own_arenas; ++index)
    arenas.push_back(create_arena(index < worker_count ? sparse : Backing::relocating, 64_KiB));
  for (const Backing backing : {sparse, Backing::fixed, Backing::blocks})
    arenas.push_back(create_arena(backing, 256_KiB));
  arenas.push_back(
      pave.create_arena(
              {.capacity = 8_MiB, .usage = storage, .intent = Intent::upload, .backing = Backing::blocks})
          .value());
  for (uint32_t index = 0; has_sparse && index < worker_count + 2; ++index) {
    sparse_buffers.push_back(pave.create_sparse_buffer({.size = slot_count * slot_stride,
                                                        .usage = writable,
                                                        .granule = index < worker_count ? 64_KiB : 256_KiB,
                                                        .max_held_bytes = index == 1 ? 1_MiB : 0,
                                                        .zeroed = index == zeroed_buffer,
                                                        .safe_stray_access = false,
                                                        .within_budget = index % 2 == 1})
                                 .value());
  }
  ring = pave.create_ring({.usage = with_copies(storage), .size = 64_KiB}).value();
  const bool is_sparse = has_sparse && seed % 5 != 4;
  streamer = pave.create_streamer({.layout = layout,
                                   .budget = is_sparse ? page_budget : 2_MiB,
                                   .upload_limit = 256_KiB,
                                   .feedback_capacity = 64,
                                   .retry_delay = 2,
                                   .backing = is_sparse ? Backing::sparse : Backing::fixed,
                                   .safe_stray_access = false})
                 .value();
}

World::~World() {
  for (Slot& slot : slots) EXPECT_OK(release(slot, false));
  streamer.reset();
  ring.reset();
  sparse_buffers.clear();
  arenas.clear();
  pools.clear();
  for (int frame = 0; frame < 16; ++frame) {
    EXPECT_OK(pave.advance({}));
    EXPECT_OK(pave.trim());
    EXPECT_OK(pave.wait_for_binds());
  }
  check_books();
  EXPECT_EQ(pave.statistics().held_bytes, 0u) << "device memory has leaked";
  EXPECT_EQ(pave.statistics().reserved_bytes, 0u);
  origin.reset();
  EXPECT_EQ(stage.allocated_bytes(), 0u);
  EXPECT_EQ(host.bytes(), 0u) << "host memory has leaked";
}

api::AllocatorDesc World::describe(uint64_t seed) {
  static constexpr uint64_t heap_limits[] = {160_MiB, 96_MiB, 64_MiB, 64_MiB};
  api::AllocatorDesc desc = stage.describe();
  desc.limits.heap_bytes = heap_limits;
  desc.limits.block_count = seed % 4 == 1 ? 64 : UINT32_MAX;
  desc.limits.reserved_bytes = seed % 4 == 2 ? 600_MiB : UINT64_MAX;
  desc.limits.staging_bytes = staging_limit;
  desc.host = host.hooks();
  desc.reporter.report = [](void*, const Error& error) {
    // What is dropped too early is `busy`.
    EXPECT_TRUE(is_expected(error) && error.code() != ErrorCode::busy)
        << "Pave reports " << to_string(error.code()) << ": " << error.message();
  };
  desc.on_pressure = {[](void* self, const Shortage&) { static_cast<World*>(self)->relieve(); }, this};
  if (listens) {
    desc.diagnostics = {
        .listener = {
            [](void* self, const MemoryEvent& event) { static_cast<World*>(self)->hear(event, true); },
            [](void* self, const MemoryEvent& event) { static_cast<World*>(self)->hear(event, false); },
            this},
        .history_frames = 16,
        .fill = seed % 3 == 1,
        .guard_bytes = seed % 3 == 1 ? 64u : 0u,
        .list_leaks = true};
  }
  return desc;
}

api::Arena World::create_arena(Backing backing, uint64_t granule) {
  return pave
      .create_arena({.capacity = backing == Backing::fixed ? 2_MiB : 32_MiB,
                     .usage = writable,
                     .promises = {.safe_stray_access = false},
                     .backing = backing,
                     .granule = granule})
      .value();
}

void World::hear(const MemoryEvent& event, bool is_allocated) {
  const std::scoped_lock lock(heard_mutex_);
  auto& sizes = heard_[static_cast<size_t>(event.kind)];
  if (is_allocated) {
    EXPECT_TRUE(sizes.emplace(event.id, event.size).second) << "the listener hears twice of " << event.id;
  } else {
    const auto known = sizes.extract(event.id);
    EXPECT_TRUE(known && known.mapped() == event.size) << "the listener never heard of " << event.id;
  }
}

void World::relieve() {
  Slot& slot = slots[shortages.fetch_add(1, std::memory_order_relaxed) * 37 % slot_count];
  if (const Hold hold{slot}) (void)release(slot, true);
}

Result<> World::release(Slot& slot, bool hurries) {
  Item& item = slot.item;
  // A readback in place lasts until its frame retires, and a resize or a compaction copies every slice.
  const bool now = hurries && is_idle(slot) && !item.keeper && item.buffer.intent() != Intent::readback;
  Result<> released;
  if (item.arena) released = now ? item.arena->free_now(item.slice) : item.arena->free(item.slice);
  if (item.sparse) {
    const auto [offset, size] = item.range;
    released = now ? item.sparse->decommit_now(offset, size) : item.sparse->decommit(offset, size);
  }
  if (now) {
    item.buffer.reset_now();
    item.image.reset_now();
    item.memory.reset_now();
  }
  if (released) item = {};
  return released;
}

void World::check_books() {
  const AllocatorStatistics total = pave.statistics();
  check_parts(total, "the allocator");
  EXPECT_EQ(total.held_bytes, stage.allocated_bytes());

  const Breakdown breakdown = pave.breakdown();
  auto left = parts_of(total);
  for (const HeapStatistics& heap : std::span(breakdown.heaps, breakdown.heap_count)) {
    check_parts(heap, "a heap");
    std::ranges::transform(left, parts_of(heap), left.begin(), std::minus{});
  }
  EXPECT_EQ(left, parts_of({})) << "the heaps' parts must add up to the allocator's";

  std::array<uint64_t, last_category + 1> counts = {};
  std::map<const core::Owner*, uint64_t> live;
  for (const Slot& slot : slots) {
    const Item& item = slot.item;
    ++counts[item.buffer.category() + item.image.category() + item.memory.category()];
    live[item.arena] += item.slice.size;
    live[item.sparse] += item.range.size;
  }
  uint64_t categorised = 0;
  for (const CategoryStatistics& category : breakdown.categories) categorised += category.live_bytes;
  EXPECT_EQ(categorised, total.live_bytes);
  for (size_t category = 1; category < counts.size(); ++category)
    EXPECT_EQ(breakdown.categories[category].count, counts[category]) << "in category " << category;

  const auto check_owner = [&](const core::Owner& owner, const char* what) {
    check_parts(owner.statistics(), what);
    EXPECT_EQ(owner.statistics().live_bytes, live[&owner]) << what;
  };
  for (const api::Arena& arena : arenas) check_owner(arena, to_string(arena.backing()));
  for (const api::SparseBuffer& buffer : sparse_buffers) check_owner(buffer, "a sparse buffer");
  for (const api::Pool& pool : pools) check_parts(pool.statistics(), "a pool");
  check_parts(ring.statistics(), "the ring");
  check_parts(streamer.statistics(), "the streamer");
  EXPECT_OK(pave.check_guards());

  if (!listens) return;
  uint64_t heard_bytes = 0;
  for (const auto& [id, size] : heard_[0]) heard_bytes += size;
  EXPECT_EQ(heard_bytes, total.held_bytes);
  EXPECT_EQ(heard_[0].size(), total.block_count);
  if (!ring) EXPECT_EQ(heard_[1].size(), 0u) << "the listener has missed a release";
}

}  // namespace pave::test::soak
