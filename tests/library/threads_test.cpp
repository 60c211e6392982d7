#include <atomic>
#include <barrier>
#include <deque>
#include <future>
#include <random>
#include <thread>

#include "library/streaming.h"

namespace pave::test {
namespace {

using namespace std::chrono_literals;

/// Holds the first thread that enters one driver call there, until the test lets it go.
class Gate {
 public:
  Gate(Rig& rig, Call call) : Gate(rig, names_of(call)) {}
  Gate(Rig& rig, const std::vector<std::string_view>& names) : rig_(rig) {
    rig.gpu.set_hook([this, names](std::string_view name) {
      if (std::ranges::count(names, name) == 0 || taken_.exchange(true)) return;
      entered_.set_value();
      // The limit only keeps a failure from hanging.
      was_opened_ = opened_.get_future().wait_for(20s) == std::future_status::ready;
    });
  }
  ~Gate() { rig_.gpu.set_hook({}); }

  /// Whether `quick` finishes while `slow` is in the driver.
  bool lets_by(const std::function<void()>& slow, const std::function<void()>& quick) {
    std::thread thread(slow);
    entered_.get_future().wait();
    quick();
    opened_.set_value();
    thread.join();
    return was_opened_;
  }

 private:
  Rig& rig_;
  std::atomic<bool> taken_ = false;
  std::promise<void> entered_, opened_;
  bool was_opened_ = false;
};

TEST(Threads, NobodyWaitsForAnotherThreadsAllocationFromTheDriver) {
  for (const Backing backing : {Backing::sparse, Backing::blocks}) {
    Rig rig;
    auto arena = rig.arena(backing);
    ASSERT_OK(arena.allocate(256));
    EXPECT_TRUE(Gate(rig, Call::allocate)
                    .lets_by([&] { EXPECT_OK(arena.allocate(30_MiB)); },
                             [&] {
                               EXPECT_OK(arena.free(arena.allocate(256).value()));
                               rig.end_frame();
                             }));
  }
}

TEST(Threads, CommitsAllocationsAndDropsDoNotWaitForABatch) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  auto arena = rig.arena(Backing::sparse);
  ASSERT_OK(buffer.commit(0, 1));
  EXPECT_TRUE(Gate(rig, Call::bind_batch)
                  .lets_by([&] { EXPECT_OK(rig.pave.submit_binds()); },
                           [&] {
                             EXPECT_OK(buffer.commit(100_MiB, 20_MiB));
                             EXPECT_OK(arena.allocate(20_MiB));
                             arena.reset();
                           }));
  rig.write(buffer, 100_MiB, 20_MiB, 1);
  rig.end_frame();
}

TEST(Threads, AShrinkGivesWayToAnAllocationMadeMeanwhile) {
  Rig rig;
  auto arena = rig.arena(Backing::relocating);
  ASSERT_OK(arena.free(rig.allocate(arena, 64_MiB).value()));
  rig.settle();
  Commands cmd = rig.cmd();
  api::Slice slice;
  EXPECT_TRUE(Gate(rig, Call::allocate)
                  .lets_by([&] { EXPECT_FALSE(arena.resize(cmd).value()); },
                           [&] { slice = arena.allocate(50_MiB).value(); }));
  EXPECT_EQ(arena.buffer(), slice.buffer);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 64_MiB);
}

/// A loader that always has a recording open: it opens the next before it closes the last.
void load(Rig& rig, uint32_t index, std::vector<api::Arena>& arenas, api::SparseBuffer& shared, int rounds,
          std::barrier<>& pace) {
  std::mt19937_64 random(index);
  Timeline timeline = rig.gpu.create_timeline();
  std::deque<std::pair<api::Slice, uint64_t>> live;
  api::Recording recording = rig.pave.open_recording().value();
  for (uint64_t value = 1; value <= static_cast<uint64_t>(rounds); ++value) {
    Commands cmd = rig.gpu.begin();
    const uint64_t tag = value * 16 + index;
    const api::Slice slice = arenas[tag % arenas.size()].allocate(1 + random() % 3_MiB).value();
    rig.gpu.cmd_write(cmd, slice.address, slice.size, tag);
    live.emplace_back(slice, tag);
    if (live.size() > 3) {
      const auto [old, old_tag] = live.front();
      rig.gpu.cmd_expect(cmd, old.address, old.size, old_tag);
      EXPECT_OK(arenas[old_tag % arenas.size()].free(old));
      live.pop_front();
    }

    // The loaders' ranges share granules.
    const uint64_t offset = random() % 16 * 2_MiB + index * 1_KiB;
    EXPECT_OK(shared.commit(offset, 1_KiB));
    rig.gpu.cmd_write(cmd, {shared.buffer(), offset}, 1_KiB, tag);
    EXPECT_OK(shared.decommit(offset, 1_KiB));

    if (value % 8 == 0) {
      auto own = rig.sparse_buffer(16_MiB);
      EXPECT_OK(own.commit(0, 1_MiB));
      rig.gpu.cmd_write(cmd, {own.buffer(), 0}, 1_MiB, tag);
    }

    const api::Point ready = rig.pave.submit_binds().value();
    rig.gpu.submit(rig.gpu.queue(1, index), cmd, {{ready.timeline, ready.value}, {timeline, value - 1}},
                   {{timeline, value}});
    api::Recording next = rig.pave.open_recording().value();
    EXPECT_OK(recording.close({timeline, value}));
    recording = std::move(next);
    rig.gpu.wait(timeline, value - 1);
    pace.arrive_and_wait();
  }
  rig.gpu.wait(timeline, static_cast<uint64_t>(rounds));
}

TEST(Threads, Case36_OverlappingRecordingsNeitherDeadlockNorHoard) {
  Rig rig({.has_many_writers = true});
  std::vector<api::Arena> arenas;
  for (const Backing backing : {Backing::sparse, Backing::blocks, Backing::sparse})
    arenas.push_back(rig.arena(backing, 2_GiB));
  auto shared = rig.sparse_buffer();

  // The loaders keep pace with the frames, as they must for memory to be bounded at all.
  constexpr int rounds = 400;
  std::barrier pace(3);
  const auto loader = [&](uint32_t index) { load(rig, index, arenas, shared, rounds, pace); };
  std::thread first(loader, 0), second(loader, 1);
  for (int round = 0; round < rounds; ++round) {
    rig.end_frame();
    if (round % 16 == 0) EXPECT_OK(rig.pave.trim());
    EXPECT_LT(rig.pave.statistics().retiring_bytes, 64_MiB);
    pace.arrive_and_wait();
  }
  first.join();
  second.join();
  EXPECT_LT(rig.pave.statistics().peak_held_bytes, 160_MiB) << "more than a gigabyte has passed through";
}

TEST(Threads, ManyThreadsShareAnArenaUnderPressure) {
  for (const Backing backing : {Backing::sparse, Backing::blocks, Backing::fixed}) {
    const uint64_t limit[] = {32_MiB};
    Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limit; }});
    auto arena = rig.arena(backing, backing == Backing::fixed ? 32_MiB : 1_GiB);
    std::vector<std::vector<api::Slice>> kept(4);
    std::vector<std::thread> threads;
    threads.reserve(kept.size());
    for (auto& mine : kept) {
      threads.emplace_back([&, random = std::mt19937_64(threads.size())]() mutable {
        for (int i = 0; i < 3000; ++i) {
          if (const auto slice = arena.allocate(1 + random() % 1_MiB)) mine.push_back(*slice);
          if (i % 64 == 0) EXPECT_OK(rig.pave.submit_binds());
          if (i % 256 == 0) rig.sparse_buffer(1_MiB).reset_now();
          while (i < 2990 && !mine.empty() && random() % 5 < 2) {
            EXPECT_OK(arena.free_now(mine.back()));
            mine.pop_back();
          }
        }
      });
    }
    for (std::thread& thread : threads) thread.join();

    uint64_t live = 0;
    for (const bool checks : {false, true}) {
      for (const auto& mine : kept) {
        for (const api::Slice& slice : mine) {
          checks ? rig.expect(slice, slice.address) : rig.write(slice, slice.address);
          live += checks ? slice.size : 0;
        }
      }
    }
    rig.end_frame();
    EXPECT_GT(live, 0u);
    EXPECT_EQ(arena.statistics().live_bytes, live);
    EXPECT_LE(rig.pave.statistics().peak_held_bytes, 32_MiB);
  }
}

TEST(Threads, AnImmediateReleaseDoesNotWaitForABatch) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  auto arena = rig.arena(Backing::fixed);
  ASSERT_OK(buffer.commit(0, 1));
  EXPECT_TRUE(Gate(rig, Call::bind_batch)
                  .lets_by([&] { EXPECT_OK(rig.pave.submit_binds()); }, [&] { arena.reset_now(); }));
  ASSERT_OK(rig.pave.submit_binds());
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

TEST(Threads, ThreadsAtTheEdgeOfAnArenaShareItsGrowth) {
  for (const Backing backing : {Backing::sparse, Backing::blocks}) {
    const uint64_t limit[] = {2_MiB};
    Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limit; }});
    rig.gpu.set_hook(
        [](std::string_view name) { std::this_thread::sleep_for(is(Call::allocate, name) ? 20ms : 0ms); });
    auto arena = rig.arena(backing);
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) thread = std::jthread([&] { EXPECT_OK(arena.allocate(256)); });
    threads.clear();
    EXPECT_EQ(rig.calls(Call::allocate), 1u);
  }
}

TEST(Threads, Case17_TwoThreadsCreateWriteAndDestroy) {
  Rig rig;
  const auto work = [&](std::byte mark) {
    std::deque<api::Buffer> live;
    for (int i = 0; i < 100'000; ++i) {
      const std::span bytes = live.emplace_back(rig.buffer(4_KiB, {.intent = Intent::upload})).map().value();
      bytes.front() = bytes[2048] = bytes.back() = mark;
      if (live.size() < 100) continue;
      const std::byte* oldest = live.front().data();
      ASSERT_TRUE(oldest[0] == mark && oldest[2048] == mark && oldest[4095] == mark);
      live.front().reset_now();
      live.pop_front();
    }
  };
  const std::jthread other(work, std::byte{1});
  work(std::byte{2});
}

TEST(Threads, ThoseThatHaveFinishedKeepLittle) {
  Rig rig;
  const auto work = [&] {
    std::vector<api::Memory> live(8000);
    for (api::Memory& memory : live) memory = allocate_raw(rig.pave, 64_KiB, 256).value();
    for (api::Memory& memory : live) memory.reset_now();
  };
  {
    const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(work),
                                    std::jthread(work)};
  }
  // The first lane's block, and a small one for each of the others.
  EXPECT_LE(rig.pave.statistics().held_bytes, 32_MiB + 31 * 2_MiB);
}

TEST(Threads, Case18_WhatFitsDoesNotWaitForAnotherThreadsDriverCall) {
  for (const std::string_view call : slow_calls) {
    Rig rig;
    const api::Buffer first = rig.buffer(256);
    auto ring = rig.pave.create_ring({.usage = storage}).value();
    const auto slow = [&] {
      rig.buffer(10_MiB).reset();
      EXPECT_OK(rig.pave.advance({}));
      EXPECT_OK(rig.pave.trim());
    };
    EXPECT_TRUE(Gate(rig, std::vector{call}).lets_by(slow, [&] {
      EXPECT_OK(allocate_raw(rig.pave, 256, 256));
      EXPECT_OK(allocate_raw(rig.pave, 256, 256, {.intent = Intent::upload}));
      EXPECT_TRUE(ring.push(1));
    })) << call;
  }
}

TEST(Threads, EveryKindOfResourceUnderPressureWhileFramesRun) {
  const uint64_t limits[] = {24_MiB};
  Rig rig({.options = {.real_bytes = true},
           .adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limits; },
           .has_many_writers = true});
  auto ring = rig.pave.create_ring({.usage = storage, .size = 4_KiB}).value();
  const api::Pool pool = rig.pool({.intent = Intent::upload});
  std::mutex mutex;
  std::vector<Allocation> swapped(64);  // so that one thread frees what another allocated

  const auto work = [&](uint32_t index) {
    std::mt19937_64 random(index);
    Timeline timeline = rig.gpu.create_timeline();
    api::RingCursor cursor = ring.cursor();
    for (uint64_t value = 1; value <= 150; ++value) {
      api::Recording recording = rig.pave.open_recording().value();
      Commands cmd = rig.gpu.begin();
      for (int i = 0; i < 8; ++i) {
        const std::vector<std::byte> bytes = noise(1 + random() % 700, random());
        const api::RingSlice slice = i % 2 ? cursor.allocate(bytes.size()) : ring.allocate(bytes.size());
        std::ranges::copy(bytes, slice.data);
        rig.gpu.cmd_expect_bytes(cmd, {slice.buffer, slice.offset}, bytes);

        const api::MemoryDesc descs[] = {{}, {.shared = true}, {.dedicated = true}, {.pool = &pool}};
        api::Buffer buffer = rig.buffer(bytes.size() + random() % 500_KiB, descs[random() % 4]);
        EXPECT_OK(rig.pave.upload(cmd, buffer, 0, bytes));
        rig.gpu.cmd_expect_bytes(cmd, {buffer.buffer(), buffer.offset()}, bytes);
        const std::scoped_lock lock(mutex);
        swapped[random() % swapped.size()] = std::move(buffer);
      }
      rig.gpu.submit(rig.gpu.queue(1 + index / 2, index % 2), cmd, {}, {{timeline, value}});
      EXPECT_OK(recording.close({timeline, value}));
      rig.gpu.wait(timeline, value);
    }
  };
  std::vector<std::future<void>> workers;
  workers.reserve(4);
  for (uint32_t index = 0; index < 4; ++index) workers.push_back(std::async(std::launch::async, work, index));
  for (const auto& worker : workers) {
    while (worker.wait_for(200us) != std::future_status::ready) rig.end_frame();
  }
  swapped.clear();
  rig.settle();
  EXPECT_EQ(rig.pave.statistics().live_bytes + rig.pave.statistics().retiring_bytes, 0u);
  EXPECT_EQ(rig.pave.statistics().held_bytes, rig.gpu.allocated_bytes());
}

TEST(Threads, LoadersThatNeedAPieceOfStagingShareOne) {
  Rig rig{{.options = {.real_bytes = true}}};
  Streaming s(rig, {.layout = flat_layout(1, 4_KiB), .budget = 1_MiB});
  const uint64_t at_rest = rig.pave.statistics().live_bytes;
  PageStaging first, second;
  std::future<void> other;
  Gate gate(rig, Call::allocate);
  gate.lets_by([&] { first = s.streamer.stage({}).value(); },
               [&] {
                 other = std::async(std::launch::async, [&] { second = s.streamer.stage({}).value(); });
                 other.wait_for(20ms);
               });
  other.get();
  EXPECT_EQ(rig.pave.statistics().live_bytes - at_rest, 256_KiB);
}

TEST(Threads, LoadersSupplyPagesWhileFramesRun) {
  Rig rig({.options = {.real_bytes = true}});
  Streaming s(rig, {.layout = tree_layout(341, 4, 10'000), .budget = 1_MiB, .retry_delay = 0});
  std::atomic<bool> stops = false;
  const auto load_pages = [&](uint32_t seed) {
    for (std::minstd_rand random(seed); !stops; std::this_thread::yield()) {
      EXPECT_OK(s.streamer.request(static_cast<uint32_t>(random() % 341)));
      EXPECT_OK(s.streamer.cancel(static_cast<uint32_t>(random() % 341)));
      if (const auto load = s.streamer.next_load())
        random() % 50 == 0 ? s.streamer.fail(*load) : void(s.supply(*load).value());
    }
  };
  std::thread one(load_pages, 1u), two(load_pages, 2u);
  for (uint32_t frame = 0; s.streamer.statistics().evicted_pages < 200 && frame < 100'000; ++frame) {
    s.seen = {85 + frame / 8 % 256};
    s.idle();
  }
  stops = true;
  one.join();
  two.join();
  EXPECT_GE(s.streamer.statistics().evicted_pages, 200u);
}

}  // namespace
}  // namespace pave::test
