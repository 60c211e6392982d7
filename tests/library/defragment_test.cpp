#include <map>
#include <random>

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

void* as_user(uint64_t key) { return reinterpret_cast<void*>(static_cast<uintptr_t>(key)); }
uint64_t key_of(const api::Move& move) { return reinterpret_cast<uintptr_t>(move.user()); }

/// Movable buffers by key, each filled with its key.
class Movables {
 public:
  explicit Movables(Rig& rig) : rig_(rig) {}

  uint64_t add(uint64_t size, api::MemoryDesc desc = {}) {
    desc.movable = true;
    desc.user = as_user(++last_);
    const api::Buffer& buffer = all[last_] =
        rig_.pave.create_buffer(buffer_info(size, storage), desc).value();
    rig_.gpu.cmd_write(rig_.cmd(), {buffer.buffer(), buffer.offset()}, size, last_);
    return last_;
  }

  /// Of `count` buffers, leaves every `step`th.
  void scatter(int count, uint64_t size, int step, const api::MemoryDesc& desc = {}) {
    std::vector<uint64_t> keys(static_cast<size_t>(count));
    for (uint64_t& key : keys) key = add(size, desc);
    rig_.end_frame();
    for (int i = 0; const uint64_t key : keys) {
      if (i++ % step != 0) all.erase(key);
    }
    rig_.end_frame(3);
  }

  void check() {
    rig_.gpu.cmd_barrier(rig_.cmd());
    for (const auto& [key, buffer] : all)
      rig_.gpu.cmd_expect(rig_.cmd(), {buffer.buffer(), buffer.offset()}, buffer.size(), key);
    rig_.gpu.cmd_barrier(rig_.cmd());
  }

  /// One frame, in which shaders read every buffer before and after the moves. Returns how many there were.
  uint32_t frame(const MoveLimits& limits = {}) {
    check();
    uint32_t moves = 0;
    uint64_t bytes = 0;
    while (api::Move move = rig_.pave.next_move(limits).value()) {
      ++moves;
      bytes += move.size();
      if (declines && declines(key_of(move))) continue;
      ++times_moved[key_of(move)];
      EXPECT_OK(move.apply(rig_.cmd(), all.at(key_of(move))));
    }
    EXPECT_LE(moves, limits.max_moves);
    EXPECT_LE(bytes, limits.max_bytes);
    check();
    rig_.end_frame();
    rig_.check_books();
    return moves;
  }

  void defragment(const MoveLimits& limits = {}) {
    while (frame(limits) > 0) {
    }
    rig_.settle();
  }

  std::map<uint64_t, api::Buffer> all;
  std::map<uint64_t, int> times_moved;
  std::function<bool(uint64_t key)> declines;

 private:
  Rig& rig_;
  uint64_t last_ = 0;
};

struct Defragment : testing::Test {
  [[nodiscard]] uint64_t held() const { return rig.gpu.allocated_bytes(); }

  Rig rig;
  Movables buffers{rig};
};

struct DefragmentOn : testing::TestWithParam<Device> {};
PAVE_RUN_ON(DefragmentOn, devices());

TEST_P(DefragmentOn, BuffersKeepTheirBytesAndMemoryGoesBack) {
  for (const bool shared : {false, true}) {
    Rig rig({.profile = GetParam().profile});
    Movables buffers(rig);
    buffers.scatter(640, 128_KiB, 16, {.shared = shared});
    EXPECT_GE(rig.gpu.allocated_bytes(), 80_MiB);
    buffers.defragment({.max_bytes = 1_MiB, .max_moves = 5});
    EXPECT_EQ(rig.gpu.allocated_bytes(), 6_MiB);
    EXPECT_THAT(buffers.times_moved, testing::Each(testing::Pair(testing::_, 1)));
    EXPECT_EQ(rig.pave.statistics().copied_bytes, buffers.times_moved.size() * 128_KiB);
    EXPECT_EQ(buffers.frame(), 0u);
  }
}

TEST_P(DefragmentOn, ImagesKeepTheirTexels) {
  Rig rig({.profile = GetParam().profile, .options = {.real_bytes = true}});
  std::map<uint64_t, api::Image> images;
  for (uint64_t key = 1; key <= 100; ++key)
    images[key] = rig.image(texture_info(128, 100, 3),
                            {.movable = true, .name = "rock", .user = as_user(key), .category = 3});
  std::erase_if(images, [](const auto& each) { return each.first % 20 != 0; });
  const uint64_t size = first_range(images[20]).size().value();
  for (const auto& [key, image] : images)
    ASSERT_OK(rig.pave.upload(rig.cmd(), first_range(image), noise(size, key)));
  rig.end_frame(3);

  int moves = 0;
  while (api::Move move = rig.pave.next_move().value()) {
    api::Image& image = images.at(key_of(move));
    const auto before = image.image();
    ASSERT_OK(move.apply(rig.cmd(), image, resting_state));
    EXPECT_FALSE(move);
    EXPECT_NE(image.image(), before);
    EXPECT_STREQ(image.name(), "rock");
    EXPECT_EQ(image.category(), 3);
    ++moves;
  }
  EXPECT_GE(moves, 2);
  for (const auto& [key, image] : images) {
    std::vector<std::byte> texels(size);
    api::Transfer ticket = rig.pave.readback(rig.cmd(), later_range(image), texels).value();
    rig.end_frame(3);
    ASSERT_TRUE(ticket.poll().value());
    EXPECT_TRUE(texels == noise(size, key));
  }
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

TEST_F(Defragment, TheEmptiestBlockGoesFirst) {
  const api::Pool pool = rig.pool({.block_size = 4_MiB});
  for (int i = 0; i < 64; ++i) buffers.add(256_KiB, {.pool = &pool});
  // The blocks keep 12, 3, 1 and 6 of their 16.
  constexpr uint64_t kept[] = {12, 3, 1, 6};
  std::erase_if(buffers.all,
                [&](const auto& each) { return (each.first - 1) % 16 >= kept[(each.first - 1) / 16]; });
  rig.end_frame(3);
  std::vector<uint64_t> blocks;
  buffers.declines = [&](uint64_t key) { return blocks.push_back((key - 1) / 16), false; };
  buffers.defragment();
  EXPECT_THAT(blocks, testing::ElementsAre(2, 1, 1, 1));
  EXPECT_EQ(held(), 8_MiB);
  buffers.all.clear();
}

TEST_F(Defragment, NoMoveIsMadeThatFreesNothing) {
  const api::Pool pool = rig.pool({.block_size = 4_MiB});
  // What does not move pins the first block, and the rest do not fit in what it has free.
  const api::Buffer pin = rig.buffer(3_MiB, {.pool = &pool});
  buffers.add(64_KiB, {.pool = &pool});
  buffers.add(2_MiB, {.pool = &pool});
  for (int frame = 0; frame < 100; ++frame) EXPECT_EQ(buffers.frame(), 0u);
  EXPECT_EQ(held(), 8_MiB);
  // The blocks are all of use again.
  buffers.add(2_MiB, {.pool = &pool});
  EXPECT_EQ(held(), 8_MiB);
  buffers.all.clear();
}

TEST_F(Defragment, APoolKeepsItsLeastBlocksAndALinearOneNeverMoves) {
  const api::Pool least = rig.pool({.block_size = 2_MiB, .min_blocks = 3});
  const api::Pool linear = rig.pool({.block_size = 2_MiB, .linear = true});
  buffers.scatter(64, 128_KiB, 16, {.pool = &least});
  buffers.scatter(64, 128_KiB, 16, {.pool = &linear});
  buffers.add(100, {.dedicated = true});
  buffers.defragment();
  EXPECT_EQ(buffers.times_moved.size(), 1u);
  EXPECT_EQ(least.block_count(), 3u);
  EXPECT_EQ(linear.block_count(), 4u);
  buffers.all.clear();
}

TEST_F(Defragment, ALargeBlockGivesWayToASmallOne) {
  for (int i = 0; i < 300; ++i) buffers.add(1_MiB);
  std::erase_if(buffers.all, [](const auto& each) { return each.first < 290 || each.first > 292; });
  rig.settle();
  EXPECT_GE(held(), 32_MiB);
  buffers.defragment();
  EXPECT_EQ(held(), 4_MiB);
}

TEST_F(Defragment, ABlockThatWasAddedInVainGoesAgain) {
  for (int i = 0; i < 300; ++i) buffers.add(1_MiB);
  std::erase_if(buffers.all, [](const auto& each) { return each.first < 290 || each.first > 292; });
  rig.settle();
  const uint64_t before = held();
  buffers.declines = [](uint64_t key) { return key == 291; };
  for (int frame = 0; frame < 300; ++frame) buffers.frame();
  EXPECT_EQ(held(), before);
}

TEST_F(Defragment, ADeclineSparesTheBlockAndWastesNoMoreMoves) {
  const api::Pool pool = rig.pool({.block_size = 4_MiB});
  for (int i = 0; i < 32; ++i) buffers.add(256_KiB, {.pool = &pool});
  std::erase_if(buffers.all, [](const auto& each) { return each.first > 8 && each.first < 29; });
  const api::Buffer pin = std::move(buffers.all.extract(1).mapped());
  rig.end_frame(3);
  buffers.declines = [](uint64_t key) { return key == 30 || key < 29; };
  for (int frame = 0; frame < 300; ++frame) buffers.frame();
  EXPECT_EQ(buffers.times_moved.size(), 1u);
  EXPECT_EQ(held(), 8_MiB);

  buffers.declines = [](uint64_t key) { return key < 29; };
  for (int frame = 0; frame < 200; ++frame) buffers.frame();
  EXPECT_EQ(held(), 4_MiB);
  buffers.all.clear();
}

TEST_F(Defragment, WhatIsLargerThanAFramesLimitStays) {
  buffers.scatter(40, 1_MiB, 4);
  EXPECT_EQ(buffers.frame({.max_bytes = 512_KiB}), 0u);
  for (int frame = 0; frame < 140; ++frame) buffers.frame({.max_bytes = 1_MiB});
  buffers.defragment({.max_bytes = 1_MiB});
  EXPECT_LE(held(), 12_MiB);
}

TEST(DefragmentFull, ItMakesProgressWithNoMemoryToBeHad) {
  const uint64_t limits[] = {32_MiB};
  Rig rig(
      {.profile = unified(), .adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limits; }});
  Movables buffers(rig);
  buffers.scatter(256, 128_KiB, 2);
  EXPECT_FALSE(rig.pave.create_buffer(buffer_info(12_MiB, storage)));
  buffers.defragment();
  EXPECT_OK(rig.pave.create_buffer(buffer_info(12_MiB, storage)));
}

TEST_F(Defragment, APlanThatIsLeftGivesItsBlocksBack) {
  buffers.scatter(512, 128_KiB, 4);
  const uint64_t before = held();
  ASSERT_EQ(before, 64_MiB);
  EXPECT_EQ(buffers.frame({.max_moves = 1}), 1u);
  for (int i = 0; i < 250; ++i) buffers.add(128_KiB);
  EXPECT_EQ(held(), before);
  rig.end_frame(300);
  for (int i = 0; i < 130; ++i) buffers.add(128_KiB);
  EXPECT_EQ(held(), before);
  buffers.check();
}

TEST_F(Defragment, TheCallerCanCopyWhatTheGpuCannot) {
  std::map<uint64_t, api::Buffer> mapped;
  std::map<uint64_t, api::Memory> raw;
  for (uint64_t key = 1; key <= 64; ++key) {
    mapped[key] = rig.buffer(128_KiB, {.intent = Intent::upload, .movable = true, .user = as_user(key)});
    raw[key + 100] =
        allocate_raw(rig.pave, 128_KiB, 64_KiB, {.movable = true, .user = as_user(key + 100)}).value();
  }
  std::erase_if(mapped, [](const auto& each) { return each.first % 16 != 0; });
  std::erase_if(raw, [](const auto& each) { return each.first % 16 != 0; });
  rig.end_frame(3);
  while (api::Move move = rig.pave.next_move().value()) {
    if (key_of(move) > 100) {
      EXPECT_TRUE(fails(move.replace(mapped[16]), ErrorCode::invalid_argument, {"another allocation"}));
      EXPECT_EQ(move.replace(raw.at(key_of(move))).value().size(), 128_KiB);
      continue;
    }
    api::Buffer& buffer = mapped.at(key_of(move));
    EXPECT_TRUE(fails(move.apply(rig.cmd(), buffer), ErrorCode::invalid_argument, {"mapped", "use replace"}));
    const api::Buffer old = move.replace(buffer).value();
    EXPECT_TRUE(old.data() && buffer.data() && old.data() != buffer.data());
    EXPECT_TRUE(fails(move.replace(buffer), ErrorCode::invalid_argument, {"empty"}));
  }
  rig.settle();
  EXPECT_EQ(held(), 4_MiB);
}

TEST_F(Defragment, AMoveMayOutliveItsAllocationAndItsAllocator) {
  buffers.scatter(64, 128_KiB, 8, {.shared = true});
  api::Move first = rig.pave.next_move().value();
  api::Move second = rig.pave.next_move().value();
  buffers.all.erase(key_of(first));
  first = {};
  buffers.defragment();
  rig.gpu.idle();
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), testing::SizeIs(1));
  EXPECT_TRUE(fails(second.replace(buffers.all.at(key_of(second))), ErrorCode::shut_down));
}

TEST_P(DefragmentOn, TheProgramGoesOnAllocatingWhileCallsFail) {
  std::mt19937 random(7);
  Rig rig({.profile = GetParam().profile});
  Movables buffers(rig);
  const auto add = [&] {
    buffers.add(uint64_t{256} << random() % 11, {.category = static_cast<Category>(random() % 3)});
  };
  const auto drop = [&] {
    buffers.all.erase(std::next(buffers.all.begin(), static_cast<ptrdiff_t>(random() % buffers.all.size())));
  };
  int failures = 0;
  for (int wave = 0; wave < 2; ++wave) {
    while (buffers.all.size() < 500) add();
    rig.end_frame();
    while (buffers.all.size() > 40) drop();
    for (int frame = 0; frame < 80; ++frame) {
      add();
      rig.gpu.cmd_barrier(rig.cmd());
      random() % 2 == 0 ? rig.host.fail(1 + random() % 3) : rig.gpu.fail_call(1 + random() % 4, other_result);
      for (Result<api::Move> move = api::Move(); (move = rig.pave.next_move({.max_moves = 3})) && *move;) {
        api::Buffer& buffer = buffers.all.at(key_of(*move));
        if (move->apply(rig.cmd(), buffer)) continue;
        ++failures;
        EXPECT_OK(move->apply(rig.cmd(), buffer));
      }
      rig.host.stop_failing();
      rig.gpu.stop_failing();
      drop();
      buffers.check();
      rig.end_frame();
      rig.check_books();
    }
    buffers.defragment();
    EXPECT_LE(rig.gpu.allocated_bytes(), rig.pave.statistics().live_bytes * 3 / 2 + 4_MiB);
  }
  EXPECT_GT(failures, 3);
}

}  // namespace
}  // namespace pave::test
