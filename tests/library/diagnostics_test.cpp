#include <map>

#include "library/devices.h"
#include "library/streaming.h"

namespace pave::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Rig::Setup diagnosed(const Diagnostics& diagnostics, const fake::Profile& profile = fake::discrete()) {
  return {.profile = profile, .options = {.real_bytes = true}, .adjust = [=](api::AllocatorDesc& desc) {
            desc.diagnostics = diagnostics;
          }};
}

TEST(Books, EveryHeldByteIsExplainedThroughoutAResourcesLife) {
  Rig rig;
  api::Buffer small_one = rig.buffer(100, {.category = 5});
  api::Buffer alone = rig.buffer(1_MiB + 1, {.dedicated = true, .category = 5});
  api::Arena arena = rig.arena(Backing::sparse);
  ASSERT_OK(arena.set_category(6));
  ASSERT_OK(arena.set_name("trees"));
  const api::Slice slice = arena.allocate(3_MiB).value();
  rig.check_books();

  const AllocatorStatistics all = rig.pave.statistics();
  EXPECT_EQ(all.live_bytes, 100 + 1_MiB + 1 + 3_MiB);
  EXPECT_GE(all.padding_bytes, 156 + memory_multiple - 1);
  EXPECT_EQ(all.allocate_calls, rig.calls(Call::allocate));
  EXPECT_EQ(arena.statistics().free_bytes, 1_MiB);
  Breakdown parts = rig.pave.breakdown();
  EXPECT_EQ(parts.categories[5].count, 2u);
  EXPECT_EQ(parts.categories[5].live_bytes, 1_MiB + 101);
  EXPECT_EQ(parts.categories[5].held_bytes, 1_MiB + 101 + all.padding_bytes);
  EXPECT_EQ(parts.categories[6].held_bytes, 4_MiB);
  EXPECT_EQ(parts.categories[0].count, 0u);
  EXPECT_EQ(parts.heaps[0].budget, rig.pave.budgets().heaps[0].budget);

  rig.end_frame();
  small_one.reset();
  alone.reset();
  ASSERT_OK(arena.free(slice));
  parts = rig.pave.breakdown();
  EXPECT_EQ(parts.categories[5].retiring_bytes, 1_MiB + 101 + all.padding_bytes);
  EXPECT_EQ(parts.categories[6].retiring_bytes, 3_MiB);
  for (int frame = 0; frame < 20; ++frame) {
    rig.end_frame();
    rig.check_books();
  }
  parts = rig.pave.breakdown();
  EXPECT_EQ(parts.categories[5].held_bytes, 0u);
  EXPECT_EQ(parts.categories[6].peak_held_bytes, 4_MiB);
  EXPECT_EQ(arena.statistics().peak_held_bytes, 4_MiB);
  EXPECT_EQ(parts.heaps[0].peak_held_bytes, all.held_bytes);
  EXPECT_EQ(rig.pave.statistics().free_calls, all.allocate_calls);

  EXPECT_TRUE(fails(rig.pave.create_buffer(buffer_info(4), {.category = 64}), ErrorCode::invalid_argument,
                    {"category 64"}));
  EXPECT_TRUE(fails(arena.set_category(64), ErrorCode::invalid_argument));
}

TEST(Books, DedicatedMemoryCountsInItsOwnHeapAndAPeakIsNeverMissed) {
  Rig rig;
  const api::Buffer kept = rig.buffer(8_MiB, {.dedicated = true});
  rig.buffer(8_MiB, {.intent = Intent::upload, .dedicated = true});
  const Breakdown parts = rig.pave.breakdown();
  EXPECT_EQ(parts.heaps[0].live_bytes, 8_MiB);
  EXPECT_EQ(parts.heaps[1].retiring_bytes, 8_MiB);
  EXPECT_EQ(parts.heaps[1].held_bytes, rig.gpu.allocated_bytes(1));

  const api::Pool pool = rig.pool({.block_size = 1_MiB});
  api::Buffer three[] = {rig.buffer(1_MiB, {.pool = &pool}), rig.buffer(1_MiB, {.pool = &pool}),
                         rig.buffer(1_MiB, {.pool = &pool})};
  for (api::Buffer& each : three) each.reset_now();
  EXPECT_EQ(pool.statistics().peak_held_bytes, 3_MiB);
}

TEST(Books, ThePartsOfArraysBinsAndStreamersAddUp) {
  Rig rig({.options = {.real_bytes = true}});
  const auto check = [](const Statistics& memory) {
    EXPECT_GT(memory.live_bytes, 0u);
    EXPECT_LT(memory.free_bytes, memory.held_bytes);
    EXPECT_EQ(memory.live_bytes + memory.padding_bytes + memory.free_bytes + memory.retiring_bytes +
                  memory.lingering_bytes + memory.spare_bytes,
              memory.held_bytes);
  };
  for (const Backing backing : {Backing::sparse, Backing::fixed}) {
    auto array =
        rig.pave.create_array<int>({.capacity = 1000, .has_table = true, .backing = backing}).value();
    ASSERT_OK(array.resize(100));
    ASSERT_OK(array.free(7));
    check(array.statistics());

    const api::BinsDesc desc{
        .bin_count = 2, .item_size = 4, .max_items = 100'000, .min_items = 1, .backing = backing};
    auto bins = rig.pave.create_bins(desc).value();
    ASSERT_OK(bins.update(rig.cmd()));
    check(bins.statistics());

    Streaming pages(rig, {.layout = flat_layout(4, 1000), .budget = 1_MiB, .backing = backing});
    pages.run(4, {1});
    check(pages.streamer.statistics());
  }
}

TEST(Books, AResourceThatHasSpilledIsSharedOutAmongItsHeaps) {
  const uint64_t limits[] = {8_MiB};
  Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limits; }});
  for (const Backing backing : {Backing::sparse, Backing::blocks}) {
    api::Arena arena =
        rig.create_arena({.capacity = 1_GiB, .usage = storage, .backing = backing, .no_spill = false})
            .value();
    for (int i = 0; i < 20; ++i) ASSERT_OK(arena.allocate(1_MiB - 3));
    rig.check_books();
    EXPECT_GT(rig.pave.breakdown().heaps[0].live_bytes, 6_MiB);
    EXPECT_GT(rig.pave.breakdown().heaps[1].live_bytes, 10_MiB);
    arena.reset();
    rig.settle();
  }
}

TEST(History, ItKeepsTheLatestFrames) {
  Rig rig(diagnosed({.history_frames = 5}));
  std::vector<api::Buffer> buffers;
  FrameMemory frames[8];
  EXPECT_TRUE(rig.pave.history(frames).empty());
  for (int frame = 1; frame <= 40; ++frame) {
    buffers.push_back(rig.buffer(1000));
    rig.end_frame();
  }
  ASSERT_EQ(rig.pave.history(frames).size(), 5u);
  EXPECT_EQ(frames[0].frame, 36u);
  EXPECT_EQ(frames[4].live_bytes, 40'000u);
  EXPECT_EQ(frames[4].held_bytes, rig.gpu.allocated_bytes());
  EXPECT_EQ(rig.pave.history(std::span(frames, 2))[0].frame, 39u);
}

TEST(Listener, ItHearsEachAllocationAndEachBlockComeAndGo) {
  struct Heard {
    std::map<std::pair<MemoryEvent::Kind, uint64_t>, uint64_t> live;
    std::vector<std::string> names;
    uint64_t block_bytes = 0;
  } heard;
  const MemoryListener listener{[](void* user, const MemoryEvent& event) {
                                  auto& self = *static_cast<Heard*>(user);
                                  EXPECT_TRUE(self.live.insert({{event.kind, event.id}, event.size}).second);
                                  if (event.kind == MemoryEvent::Kind::block) self.block_bytes += event.size;
                                  if (event.category == 2) self.names.emplace_back(event.name);
                                },
                                [](void* user, const MemoryEvent& event) {
                                  auto& self = *static_cast<Heard*>(user);
                                  EXPECT_EQ(self.live.extract({event.kind, event.id}).mapped(), event.size);
                                },
                                &heard};
  {
    Rig rig(diagnosed({.listener = listener}));
    api::Buffer mesh = rig.buffer(1000, {.name = "mesh", .category = 2});
    const api::Buffer slice = rig.buffer(16, {.shared = true});
    const api::Image image =
        rig.image(texture_info(64, 64), {.dedicated = true, .name = "sky", .category = 2});
    ASSERT_OK(rig.pave.upload(rig.cmd(), mesh, 0, noise(1000)));
    ASSERT_OK(mesh.set_name("renamed"));
    EXPECT_EQ(heard.block_bytes, rig.gpu.allocated_bytes());
    EXPECT_EQ(heard.live.size(), 3 + rig.pave.statistics().block_count);
    rig.end_frame();
  }
  EXPECT_THAT(heard.names, testing::ElementsAre("mesh", "sky"));
  EXPECT_THAT(heard.live, testing::IsEmpty());
}

struct DebugAids : testing::TestWithParam<Device> {};
PAVE_RUN_ON(DebugAids, devices());

TEST_P(DebugAids, FreshAndRetiredBytesHaveTheirPatterns) {
  Rig rig(diagnosed({.fill = true}, GetParam().profile));
  const api::Buffer neighbour = rig.buffer(16, {.intent = Intent::upload, .shared = true});
  api::Buffer buffer = rig.buffer(100, {.intent = Intent::upload, .shared = true});
  const std::span<const std::byte> bytes = buffer.map().value();
  rig.gpu.cmd_expect_bytes(rig.cmd(), {buffer.buffer(), buffer.offset()},
                           std::vector(100, Diagnostics::fresh_pattern));
  buffer.reset();
  rig.end_frame();
  EXPECT_THAT(bytes, testing::Each(Diagnostics::fresh_pattern));
  rig.end_frame(2);
  EXPECT_THAT(bytes, testing::Each(Diagnostics::freed_pattern));
}

TEST_P(DebugAids, AGuardNamesWhatWasOverrun) {
  Rig rig(diagnosed({.guard_bytes = 16}, GetParam().profile));
  for (const bool shared : {false, true}) {
    api::Buffer sound = rig.buffer(64_KiB, {.intent = Intent::upload, .shared = shared, .name = "sound"});
    api::Buffer overrun = rig.buffer(256, {.intent = Intent::upload, .shared = shared, .name = "lights"});
    ASSERT_OK(sound.write(0, noise(64_KiB)));
    EXPECT_OK(rig.pave.check_guards());

    overrun.data()[256 + 15] = std::byte{1};
    const auto names_it =
        testing::ElementsAre(AllOf(HasSubstr("buffer \"lights\" of 256"), HasSubstr("byte 271")));
    EXPECT_TRUE(fails(rig.pave.check_guards(), ErrorCode::out_of_bounds, {"1 allocation"}));
    EXPECT_THAT(rig.take_reports(), names_it);
    sound.reset();
    overrun.reset();
    rig.end_frame(3);
    EXPECT_THAT(rig.take_reports(), names_it);
  }
}

TEST_P(DebugAids, TheGpusOverrunShowsWhenItHasRetired) {
  Rig rig(diagnosed({.guard_bytes = 16}, GetParam().profile));
  api::Buffer counts = rig.pave
                           .create_buffer(buffer_info(256, storage),
                                          {.intent = Intent::readback, .shared = true, .name = "counts"})
                           .value();
  api::Buffer source = rig.buffer(260, {.intent = Intent::upload});
  ASSERT_OK(source.write(0, noise(260)));
  const api::Slice past_its_end{counts.buffer(), counts.offset(), 260};
  record_copy(rig.gpu, rig.cmd(), source.buffer(), past_its_end);
  barrier_to_host(rig.gpu, rig.cmd());
  counts.reset();
  rig.end_frame(3);
  EXPECT_THAT(rig.take_reports(), testing::ElementsAre(HasSubstr("\"counts\"")));
}

TEST(Leaks, EachIsListedByName) {
  Rig rig(diagnosed({.fill = true, .list_leaks = true}));
  const api::Buffer mesh = rig.buffer(1000, {.shared = true, .name = "mesh", .category = 4});
  const api::Memory sky = allocate_raw(rig.pave, 64_KiB, 1, {.dedicated = true, .name = "sky"}).value();
  api::Arena arena = rig.arena(Backing::fixed, 1_MiB);
  ASSERT_OK(arena.set_name("trees"));
  rig.buffer(1000, {.intent = Intent::upload, .name = "dropped in time"});
  rig.pave = {};
  const std::vector<std::string> reports = rig.take_reports();
  EXPECT_THAT(reports, testing::IsSupersetOf({HasSubstr("buffer \"mesh\" of 1000 bytes, in category 4"),
                                              HasSubstr("memory \"sky\""), HasSubstr("\"trees\"")}));
  EXPECT_THAT(reports, testing::Each(testing::Not(HasSubstr("in time"))));
}

TEST(Diagnostics, OffTheyTakeNoHostMemoryAndABadOneIsRefused) {
  Rig rig;
  const api::Buffer first = rig.buffer(256, {.shared = true});
  const api::Buffer second = rig.buffer(256, {.shared = true});
  const uint64_t calls = rig.host.calls();
  rig.buffer(256, {.shared = true, .category = 9}).reset_now();
  EXPECT_EQ(rig.host.calls(), calls);

  api::AllocatorDesc desc = rig.desc;
  desc.diagnostics.guard_bytes = 5000;
  EXPECT_TRUE(fails(api::Allocator::create(desc), ErrorCode::invalid_argument, {"4096"}));
}

}  // namespace
}  // namespace pave::test
