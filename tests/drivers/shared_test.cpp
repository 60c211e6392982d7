// The tests that are the same on both APIs.

#include <cstring>

#include "drivers/rig.h"
#include "gpu/checker.h"
#include "scene/shader_renderer.h"
#include "words.comp.h"

// Drivers are unloaded before the leak check, which then takes their globals for leaks. Pave's own host
// memory is counted exactly by the tests on the fake device.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }  // NOLINT

namespace pave::test::on_drivers {
namespace {

using testing::Each;
using SparseBuffer = BasicSparseBuffer<Harness::Api>;

class Arenas : public OnDrivers {};
class Sparse : public OnDrivers {};

INSTANTIATE_TEST_SUITE_P(Drivers, Arenas, testing::Values(Setting{}), name_of);
INSTANTIATE_TEST_SUITE_P(Drivers, Sparse, testing::Values(Setting{}), name_of);

// Buffers

TEST_P(Buffers, BuffersOfEachIntentKeepTheirBytesAndTheirNeighbours) {
  with_rig([](Rig& rig) {
    for (const Intent intent : {Intent::device, Intent::upload, Intent::readback, Intent::dynamic}) {
      for (const bool shared : {false, true}) {
        SCOPED_TRACE(std::string(to_string(intent)) + (shared ? ", shared" : ""));
        const auto create = [&](uint64_t size) {
          return rig.pave
              .create_buffer(Harness::buffer_info(size, Harness::readable),
                             {.intent = intent, .shared = shared})
              .value();
        };
        const Buffer before = create(100), buffer = create(40'001), after = create(100);
        EXPECT_EQ(buffer.buffer() == before.buffer(), shared);
        EXPECT_EQ(buffer.data() == nullptr, intent == Intent::device);
        const Bytes guard = noise(100, 3);
        for (const Buffer* neighbour : {&before, &after}) rig.upload(guard, *neighbour, 0u);
        expect_round_trip(rig, buffer);
        for (const Buffer* neighbour : {&before, &after})
          EXPECT_TRUE(same(rig.readback(100, *neighbour, 0u), guard));
      }
    }
  });
}

TEST_P(Buffers, ArenaSlicesKeepTheirBytes) {
  with_rig([](Rig& rig) {
    for (const Intent intent : {Intent::device, Intent::upload, Intent::readback, Intent::dynamic}) {
      for (const Promises promises : {Promises{}, Promises{.one_buffer = false}}) {
        auto arena =
            rig.pave
                .create_arena(
                    {.capacity = 16_MiB, .usage = Harness::readable, .intent = intent, .promises = promises})
                .value();
        SCOPED_TRACE(std::string(to_string(intent)) + ", " + to_string(arena.backing()));
        ASSERT_OK(arena.allocate(100));
        const Slice slice = arena.allocate(40'001, 12).value();
        expect_round_trip(rig, slice, slice.buffer, slice.offset, slice.size, intent);
      }
    }
  });
}

TEST_P(Buffers, ASparseBufferKeepsBytesThatStraddleGranules) {
  const auto body = [](Rig& rig) {
    auto sparse =
        rig.pave.create_sparse_buffer({.size = 1_GiB, .usage = Harness::readable, .safe_stray_access = false})
            .value();
    const Slice slice{sparse.buffer(), 700_MiB - 20'000, 40'001};
    ASSERT_OK(sparse.commit(slice.offset, slice.size));
    expect_round_trip(rig, slice, slice.buffer, slice.offset, slice.size);
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Buffers, NoMoreThanTheStagingLimitIsRecordedAtOnce) {
  with_rig([](Rig& rig) {
    const uint64_t limit = GetParam().staging_bytes;
    const Bytes bytes = noise(std::min(limit * 10, 9_MiB));
    const Buffer buffer =
        rig.pave.create_buffer(Harness::buffer_info(bytes.size(), Harness::readable)).value();
    Transfer ticket = rig.pave.upload(rig.cmd, buffer, 0, bytes).value();
    EXPECT_EQ(ticket.recorded_bytes(), std::min<uint64_t>(limit, bytes.size()));
    while (!ticket.poll().value()) {
      const uint64_t before = ticket.recorded_bytes();
      rig.resume(ticket);
      EXPECT_LE(ticket.recorded_bytes() - before, limit);
    }
    EXPECT_TRUE(same(rig.readback(bytes.size(), buffer, 0u), bytes));
    EXPECT_LT(rig.pave.statistics().live_bytes, bytes.size() + 64_KiB) << "the staging has been released";
  });
}

// Arenas

TEST_P(Arenas, SlicesOfEachBackingSurviveGrowingAndShrinking) {
  with_rig([](Rig& rig) {
    constexpr uint64_t size = 1_MiB;
    tool::Checker shader(rig.device);
    for (const Backing backing : {Backing::sparse, Backing::fixed, Backing::relocating, Backing::blocks}) {
      SCOPED_TRACE(to_string(backing));
      if (backing == Backing::sparse && !rig.pave.sparse_support()) {
        leave_out("the sparse backing");
        continue;
      }
      auto arena = tool::unwrap(rig.pave.create_arena({.capacity = 64_MiB,
                                                       .usage = Harness::writable,
                                                       .promises = {.safe_stray_access = false},
                                                       .backing = backing}));
      const auto range = [&](const Slice& slice) {
        const Slice now = arena.locate(slice).value();
        return tool::Checker<Harness>::Range{now.buffer, now.offset, now.size};
      };
      std::vector<Slice> slices;
      int moves = 0;
      while (slices.size() < 24) {
        if (Result<Slice> slice = arena.allocate(size)) {
          shader.write(rig.cmd, range(*slice), static_cast<uint32_t>(slices.size()));
          slices.push_back(*slice);
        } else {
          ASSERT_TRUE(fails(slice, ErrorCode::resize_needed));
          moves += arena.resize(rig.cmd).value();
        }
      }
      EXPECT_EQ(moves > 1, backing == Backing::relocating);
      for (uint32_t i = 0; i < slices.size(); ++i) shader.check(rig.cmd, range(slices[i]), i);

      const uint64_t held = arena.statistics().held_bytes;
      for (const Slice& slice : std::span(slices).subspan(1)) ASSERT_OK(arena.free(slice));
      for (int frame = 0; frame < 12; ++frame) {
        ASSERT_OK(arena.resize(rig.cmd));
        shader.check(rig.cmd, range(slices[0]), 0);
        rig.drain();
      }
      EXPECT_EQ(arena.statistics().held_bytes < held, backing != Backing::fixed);
      EXPECT_EQ(shader.wrong_words(), 0u);
    }
  });
}

TEST_P(Arenas, TheCheckerNoticesOneWrongWord) {
  with_rig([](Rig& rig) {
    tool::Checker shader(rig.device);
    const Buffer buffer = rig.pave.create_buffer(Harness::buffer_info(1000, Harness::writable)).value();
    shader.write(rig.cmd, {buffer.buffer(), 0, 1000}, 1);
    rig.upload(Bytes(4), buffer, 996u);
    shader.check(rig.cmd, {buffer.buffer(), 0, 1000}, 1);
    rig.drain();
    EXPECT_EQ(shader.wrong_words(), 1u);
  });
}

TEST_P(Arenas, TheScenesCheckNoticesOneWrongWord) {
  on_each_device(Needs::anything, [](const Harness& device) {
    auto pave = device.create_allocator();
    auto arena = pave.create_arena({.capacity = 1_MiB, .usage = Harness::writable}).value();
    const tool::ShaderRenderer<Harness>::Item items[] = {{arena.allocate(2048).value(), 1},
                                                         {arena.allocate(64).value(), 2}};
    tool::ShaderRenderer renderer(device);
    const auto cmd = renderer.begin_frame();
    renderer.write(items);
    ASSERT_OK(pave.upload(cmd, items[0].slice, 2044, Bytes(4)));
    renderer.check(items);
    renderer.submit(pave.advance(renderer.point()).value());
    EXPECT_EQ(renderer.count_right(), 1u);
  });
}

TEST_P(Arenas, TheSceneIsRightOnEveryBacking) {
  const tool::SceneOptions options{.instances = 40'000, .base = 2000, .capacity = 256_MiB};
  const tool::Script script(options);
  on_each_device(Needs::anything, [&](const Harness& device) {
    const auto play = [&](std::optional<Backing> backing) {
      return tool::play_scene(device, script, tool::scene_arena<Harness>(options, backing));
    };
    const tool::SceneResult chosen = play({});
    EXPECT_EQ(chosen.backing, has_sparse_buffers(device) ? Backing::sparse : Backing::fixed);
    EXPECT_TRUE(chosen.verified());
    for (const Backing backing : {Backing::fixed, Backing::relocating, Backing::blocks}) {
      if (backing != chosen.backing) EXPECT_TRUE(play(backing).verified()) << to_string(backing);
    }
  });
}

TEST_P(Arenas, TheSceneMeetsItsMemoryTargetsAtFullSize) {
  on_each_device(Needs::sparse, [](const Harness& device) {
    const tool::SceneResult result =
        tool::play_scene(device, tool::Script({}), tool::scene_arena<Harness>({}));
    EXPECT_TRUE(result.verified());
    EXPECT_EQ(result.instances_checked, 1'020'004u);
    EXPECT_LE(result.held_bytes_peak, result.live_bytes_peak() * 103 / 100);
    EXPECT_LE(result.frames.back().held_bytes, 64_MiB);
    EXPECT_EQ(result.address_changes + result.bytes_copied, 0u);
  });
}

// Sparse buffers

/// Moves bytes in and out of a sparse buffer with a shader that sees it through a descriptor.
class Window {
 public:
  explicit Window(Rig& rig)
      : rig_(rig),
        host_(
            rig.pave.create_arena({.capacity = 1_MiB, .usage = Harness::writable, .intent = Intent::readback})
                .value()),
        kernel_(rig.device, words_shader) {}

  void write(const SparseBuffer& buffer, uint64_t offset, size_t size, uint8_t value) {
    std::vector bytes(size, value);
    move(buffer, offset, bytes, true);
  }
  std::vector<uint8_t> read(const SparseBuffer& buffer, uint64_t offset, size_t size) {
    std::vector<uint8_t> bytes(size, 0xEE);
    move(buffer, offset, bytes, false);
    return bytes;
  }

 private:
  void move(const SparseBuffer& buffer, uint64_t offset, std::span<uint8_t> bytes, bool writes) {
    // The descriptor covers unbound pages too, as one over a whole scene would.
    const uint64_t reach = std::min(buffer.descriptor_reach(), 64_MiB);
    kernel_.bind(buffer.buffer(), offset / reach * reach, reach);
    const Slice staging = host_.allocate(bytes.size()).value();
    std::memcpy(staging.data, bytes.data(), bytes.size());
    const auto count = static_cast<uint32_t>(bytes.size() / 4);
    const uint32_t arguments[] = {static_cast<uint32_t>(offset % reach / 4), count, writes};
    kernel_.dispatch(rig_.cmd, (count + 63) / 64, arguments, {.writes = {staging}});
    rig_.drain();
    ASSERT_OK(staging.invalidate());
    std::memcpy(bytes.data(), staging.data, bytes.size());
    ASSERT_OK(host_.free_now(staging));
  }

  Rig& rig_;
  BasicArena<Harness::Api> host_;
  Harness::Kernel kernel_;
};

/// For a test that touches only committed bytes.
Result<SparseBuffer> reserve(Rig& rig, uint64_t size, bool zeroed = false) {
  return rig.pave.create_sparse_buffer({.size = size,
                                        .usage = Harness::writable,
                                        .granule = 2_MiB,
                                        .zeroed = zeroed,
                                        .safe_stray_access = false});
}

/// Runs frames until what was decommitted has been unbound, and its memory is free for others.
void settle(Rig& rig) {
  for (int frame = 0; frame < 10; ++frame) rig.drain();
}

TEST_P(Buffers, ASparseBufferIsReadThroughADescriptor) {
  const auto body = [](Rig& rig) {
    Window window(rig);
    SparseBuffer buffer = reserve(rig, 1_GiB).value();
    ASSERT_OK(buffer.commit(700_MiB - 2_KiB, 4_KiB));
    rig.upload(Bytes(4_KiB, std::byte{0x5A}), buffer, 700_MiB - 2_KiB);
    EXPECT_THAT(window.read(buffer, 700_MiB - 2_KiB, 4_KiB), Each(0x5A));
    window.write(buffer, 700_MiB - 2_KiB, 4_KiB, 0xA5);
    EXPECT_THAT(rig.readback(4_KiB, buffer, 700_MiB - 2_KiB), Each(std::byte{0xA5}));
  };
  with_rig(body, Needs::sparse);
}

// A driver that ignores binds, and backs the whole buffer instead, passes any round trip. Only real page
// tables can show one buffer's bytes at another offset of another.
TEST_P(Sparse, RecycledMemoryBringsItsBytesToAnotherBuffer) {
  const auto body = [](Rig& rig) {
    Window window(rig);
    SparseBuffer first = reserve(rig, 256_MiB).value(), second = reserve(rig, 256_MiB).value();
    ASSERT_OK(first.commit(0, 8_MiB));
    for (uint8_t i = 0; i < 4; ++i) window.write(first, i * 2_MiB + 100_KiB, 256, i + 1);
    ASSERT_OK(first.decommit(4_MiB, 2_MiB));
    settle(rig);

    const uint64_t held = rig.pave.statistics().held_bytes;
    ASSERT_OK(second.commit(100_MiB, 2_MiB));
    ASSERT_EQ(rig.pave.statistics().held_bytes, held) << "it has the memory that was decommitted";
    EXPECT_THAT(window.read(second, 100_MiB + 100_KiB, 256), Each(3));
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Sparse, ARangeCanBeCommittedAgainAtEachStageOfItsDecommit) {
  const auto body = [](Rig& rig) {
    Window window(rig);
    SparseBuffer buffer = reserve(rig, 256_MiB).value();
    ASSERT_OK(buffer.commit(0, 6_MiB));
    window.write(buffer, 2_MiB - 256, 256, 100);
    window.write(buffer, 4_MiB, 256, 101);
    for (uint8_t frames = 0; frames < 10; ++frames) {
      ASSERT_OK(buffer.decommit(2_MiB, 2_MiB));
      for (int frame = 0; frame < frames; ++frame) rig.end_frame();
      ASSERT_OK(buffer.commit(2_MiB, 2_MiB));
      window.write(buffer, 3_MiB, 256, frames);
      settle(rig);
      EXPECT_THAT(window.read(buffer, 3_MiB, 256), Each(frames));
    }
    EXPECT_THAT(window.read(buffer, 2_MiB - 256, 256), Each(100));
    EXPECT_THAT(window.read(buffer, 4_MiB, 256), Each(101));
    EXPECT_GT(rig.pave.statistics().bind_batches, 2u) << "some of the decommits came as far as an unbind";
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Sparse, AZeroedBufferHidesWhatRecycledMemoryHeld) {
  const auto body = [](Rig& rig) {
    Window window(rig);
    SparseBuffer dirty = reserve(rig, 256_MiB).value(), clean = reserve(rig, 256_MiB, true).value();
    ASSERT_OK(dirty.commit(0, 8_MiB));
    rig.upload(Bytes(2_MiB, std::byte{7}), dirty, 0u);
    ASSERT_OK(dirty.decommit(0, 2_MiB));
    settle(rig);
    ASSERT_OK(clean.record_clears(rig.cmd, clean.commit(10_MiB, 2_MiB).value()));
    EXPECT_TRUE(same(rig.readback(2_MiB, clean, 10_MiB), Bytes(2_MiB)));
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Sparse, Case19_OffsetsPastFourGibibytesAreDistinctOrRefused) {
  const auto body = [](Rig& rig) {
    Window window(rig);
    Result<SparseBuffer> buffer = reserve(rig, 6_GiB);
    if (!buffer) {
      leave_out(buffer.error().message());
      EXPECT_TRUE(fails(buffer, ErrorCode::limit_exceeded, {"6442450944"}));
      return;
    }
    for (const uint64_t offset : {0_GiB, 4_GiB}) {
      ASSERT_OK(buffer->commit(offset, 256));
      window.write(*buffer, offset, 256, offset ? 2 : 1);
    }
    EXPECT_THAT(window.read(*buffer, 0, 256), Each(1));
    EXPECT_THAT(window.read(*buffer, 4_GiB, 256), Each(2));
    EXPECT_THAT(rig.readback(256, *buffer, 4_GiB), Each(std::byte{2}));
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Sparse, Case20_ABufferOfAnOddSizeIsUsableToItsLastByteAndNoFurther) {
  const auto body = [](Rig& rig) {
    SparseBuffer buffer = reserve(rig, 65'537, true).value();
    ASSERT_OK(buffer.record_clears(rig.cmd, buffer.commit(0, 65'537).value()));
    EXPECT_TRUE(same(rig.copy_out(buffer.buffer(), 65'536, 1), Bytes(1)));
    expect_round_trip(rig, buffer, buffer.buffer(), 0, 65'537);
    EXPECT_TRUE(fails(buffer.commit(65'537, 1), ErrorCode::out_of_bounds));
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Sparse, Case21_MemoryThatMovesToAnotherBufferIsOutOfTheFirstsReach) {
  const auto body = [](Rig& rig) {
    Window window(rig);
    auto stale = rig.pave.create_sparse_buffer({.size = 256_MiB, .usage = Harness::writable}).value();
    auto victim = rig.pave.create_sparse_buffer({.size = 256_MiB, .usage = Harness::writable}).value();
    ASSERT_OK(stale.commit(0, 8_MiB));
    window.write(stale, 0, 256, 1);
    ASSERT_OK(stale.decommit(0, 2_MiB));
    settle(rig);

    ASSERT_OK(victim.commit(0, 256));
    EXPECT_EQ(rig.pave.statistics().held_bytes, 9_MiB) << "the victim has the memory that was decommitted";
    window.write(victim, 0, 256, 2);
    EXPECT_THAT(window.read(stale, 0, 256), Each(testing::Ne(2)));
    window.write(stale, 0, 256, 3);
    EXPECT_THAT(window.read(victim, 0, 256), Each(2));
  };
  with_rig(body, Needs::safe_stray_access);
}

TEST_P(Sparse, Case30_ClearsTouchOnlyTheFreshBytes) {
  const auto body = [](Rig& rig) {
    Window window(rig);
    SparseBuffer buffer = reserve(rig, 256_MiB, true).value();
    ASSERT_OK(buffer.record_clears(rig.cmd, buffer.commit(0, 256).value()));
    window.write(buffer, 0, 256, 9);
    ASSERT_OK(buffer.decommit_now(101, 102));
    ASSERT_OK(buffer.record_clears(rig.cmd, buffer.commit(50, 206).value()));

    std::vector<uint8_t> expected(256, 9);
    std::fill_n(expected.begin() + 101, 102, 0);
    EXPECT_EQ(window.read(buffer, 0, 256), expected);
  };
  with_rig(body, Needs::sparse);
}

}  // namespace
}  // namespace pave::test::on_drivers
