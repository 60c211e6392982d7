#include <array>
#include <map>
#include <numeric>
#include <random>

#include "library/devices.h"
#include "library/limited_rig.h"

namespace pave::test {
namespace {

using ArrayWords = std::vector<uint32_t>;
using WordArray = api::Array<uint32_t>;

constexpr Backing array_backings[] = {Backing::sparse, Backing::fixed, Backing::relocating};
constexpr uint64_t words_per_mib = 1_MiB / 4;

template <class T = uint32_t>
Result<api::Array<T>> make_array(Rig& rig, api::ArrayDesc desc) {
  desc.usage = usual_usage(rig.gpu);
  desc.safe_stray_access = allows_stray_access(rig.gpu.profile());
  return rig.pave.create_array<T>(desc);
}

/// Has a shader read `values` at element `first`.
template <class T>
void expect_elements(Rig& rig, const api::Slice& slice, uint64_t first, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  if (!bytes.empty())
    rig.gpu.cmd_expect_bytes(rig.cmd(), {slice.buffer, first * sizeof(T)}, {bytes.begin(), bytes.end()});
}

ArrayWords counting_words(size_t count, uint32_t first) {
  ArrayWords words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

struct Arrays : testing::TestWithParam<Backing> {
  bool update() { return array.update(rig.cmd()).value(); }
  void expect(uint64_t first, const ArrayWords& values) {
    expect_elements(rig, array.slice(), first, values);
  }
  void run_frames(int count) {
    for (; count > 0; --count) update(), rig.end_frame();
  }
  void TearDown() override { rig.end_frame(); }

  const Backing backing = GetParam();
  Rig rig{{.options = {.real_bytes = true}}};
  WordArray array = make_array(rig, {.capacity = 64 * words_per_mib, .backing = backing}).value();
};

PAVE_RUN_ON(Arrays, array_backings);

TEST_P(Arrays, GrowWithStableIndicesAndUnlessTheyRelocateAddresses) {
  EXPECT_EQ(array.backing(), backing);
  const uint64_t address = array.address(7);
  EXPECT_EQ(address, array.slice().address + 28);
  constexpr uint32_t step = 100'000;
  int moves = 0;
  for (uint32_t first = 0; first < 8 * step; first += step) {
    EXPECT_EQ(array.append(counting_words(step, first)).value(), first);
    moves += update();
    rig.end_frame();
  }
  expect(0, counting_words(size_t{8} * step, 0));
  const bool relocates = backing == Backing::relocating;
  EXPECT_EQ(moves, relocates ? 4 : 0);
  EXPECT_EQ(array.address(7) != address, relocates);
  EXPECT_EQ(array.statistics().copied_bytes, relocates ? 7 * step * 4 : 0);
  EXPECT_EQ(array.statistics().live_bytes, 8 * step * 4);
  EXPECT_EQ(array.statistics().held_bytes, backing == Backing::fixed ? 64_MiB
                                           : relocates               ? 7 * 512_KiB
                                                                     : 4_MiB - 768_KiB);
}

TEST_P(Arrays, NewElementsAreZerosOrAValueAndAreNotStagedOneByOne) {
  ASSERT_OK(array.resize(words_per_mib, 7));
  ASSERT_OK(array.resize(2 * words_per_mib));
  for (uint32_t index = 1000; index < array.size(); index += 10'000) ASSERT_OK(array.write(index, 9));
  update();
  ArrayWords expected(words_per_mib, 7);
  expected.resize(2 * words_per_mib);
  for (uint32_t index = 1000; index < array.size(); index += 10'000) expected[index] = 9;
  expect(0, expected);
  EXPECT_LT(array.statistics().staged_bytes, 513_KiB);
}

TEST_P(Arrays, ElementsForOverwriteCostNoCommand) {
  ASSERT_OK(array.resize_for_overwrite(3 * words_per_mib));
  update();
  EXPECT_EQ(rig.calls(Call::copy) + array.statistics().clears, 0u);
  rig.gpu.cmd_write(rig.cmd(), {array.slice().buffer, 3_MiB - 4}, 4, 5);
  expect(3 * words_per_mib - 1, {5});
}

TEST_P(Arrays, NeighbouringWritesBecomeOneCopyAndTheLastWins) {
  ASSERT_OK(array.resize(1000));
  run_frames(1);
  const ArrayStatistics before = array.statistics();
  const uint64_t copies = rig.calls(Call::copy);
  ASSERT_OK(array.write(100, ArrayWords(50, 1)));
  for (uint32_t i = 0; i < 300; ++i) ASSERT_OK(array.write(i * 7 % 300, i * 7 % 300));
  ASSERT_OK(array.write(290, counting_words(110, 290)));
  update();
  EXPECT_EQ(rig.calls(Call::copy) - copies, 1u);
  EXPECT_EQ(array.statistics().copy_regions - before.copy_regions, 1u);
  EXPECT_EQ(array.statistics().staged_bytes - before.staged_bytes, 1600u);
  expect(0, counting_words(400, 0));
  expect(400, ArrayWords(600));

  const uint64_t barriers = rig.calls(Call::barrier);
  EXPECT_FALSE(update());
  EXPECT_EQ(rig.calls(Call::barrier), barriers) << "with no change, nothing is recorded";
}

TEST_P(Arrays, WhatTheGpuWroteBetweenWritesStays) {
  ASSERT_OK(array.resize(5));
  update();
  rig.gpu.cmd_write(rig.cmd(), {array.slice().buffer, 0}, 20, 8);
  rig.end_frame();
  ASSERT_OK(array.write(1, 1));
  ASSERT_OK(array.write(3, 3));
  ASSERT_OK(array.resize(words_per_mib));
  update();
  expect(0, {8, 1, 8, 3, 8, 0});
}

TEST_P(Arrays, KeepNoCopyOfTheElementsOnTheHost) {
  ASSERT_OK(array.append(counting_words(2 * words_per_mib, 0)));
  ASSERT_OK(array.resize(32 * words_per_mib));
  run_frames(2);
  EXPECT_LT(rig.host.bytes(), 512_KiB);
}

TEST_P(Arrays, ReuseTheLowestSlotOnceItsFrameHasRetired) {
  ASSERT_OK(array.append(counting_words(100, 0)));
  for (const uint32_t index : {70u, 5u, 40u}) ASSERT_OK(array.free(index));
  EXPECT_EQ(array.live_count(), 97u);
  EXPECT_EQ(array.statistics().retiring_bytes, 12u);
  for (uint32_t next = 100; next < 103; ++next) {
    EXPECT_EQ(array.insert(next).value(), next);
    update();
    expect(0, counting_words(next + 1, 0));
    rig.end_frame();
  }
  ASSERT_OK(array.free(1));
  ASSERT_OK(array.free_now(50));
  for (const uint32_t index : {5u, 40u, 50u, 70u, 103u}) EXPECT_EQ(array.insert(1000).value(), index);
  update();
  expect(39, {39, 1000, 41});
}

TEST_P(Arrays, ShrinkToFitGivesMemoryBackOnlyAfterTheFramesThatUseIt) {
  ASSERT_OK(array.resize(8 * words_per_mib));
  ASSERT_OK(array.write(0, counting_words(10, 0)));
  run_frames(1);
  update();
  ASSERT_OK(array.resize(10));
  ASSERT_OK(array.free_now(9));
  ASSERT_OK(array.free(8));
  ASSERT_OK(array.free_now(7));
  ASSERT_OK(array.shrink_to_fit());
  EXPECT_EQ(array.size(), 9u) << "a slot that has not retired holds the end up";
  ASSERT_OK(rig.pave.trim());
  expect(8 * words_per_mib - 1, {0});
  rig.end_frame();
  run_frames(3);
  ASSERT_OK(array.shrink_to_fit());
  EXPECT_EQ(array.size(), 7u);
  EXPECT_EQ(array.live_count(), 7u);
  update();
  rig.settle();
  expect(0, counting_words(7, 0));
  EXPECT_EQ(array.statistics().held_bytes, backing == Backing::fixed    ? 64_MiB
                                           : backing == Backing::sparse ? 256_KiB
                                                                        : 64_KiB);
  EXPECT_LE(rig.gpu.allocated_bytes(), array.statistics().held_bytes + 8_MiB);
}

TEST_P(Arrays, GrowAgainAtEachStageOfShrinkingWithoutDisturbingEarlierFrames) {
  for (int wait = 0; wait < 12; ++wait) {
    ASSERT_OK(array.resize(words_per_mib));
    update();
    expect(words_per_mib - 2, {0, 0});
    rig.gpu.cmd_write(rig.cmd(), {array.slice().buffer, 1_MiB - 4}, 4, 3);
    expect(words_per_mib - 2, {0, 3});
    rig.end_frame();
    ASSERT_OK(array.resize(0));
    ASSERT_OK(array.shrink_to_fit());
    run_frames(wait);
  }
}

TEST_P(Arrays, GrowingWithinAReserveTakesNoMemory) {
  ASSERT_OK(array.shrink_to_fit());
  ASSERT_OK(array.reserve(9 * words_per_mib));
  run_frames(1);
  const uint64_t held = array.statistics().held_bytes;
  EXPECT_GE(held, 9_MiB);
  ASSERT_OK(array.resize_for_overwrite(9 * words_per_mib));
  EXPECT_FALSE(update());
  EXPECT_EQ(array.statistics().held_bytes, held);
}

TEST_P(Arrays, RefuseBadIndicesAndSizes) {
  ASSERT_OK(array.append(counting_words(100, 0)));
  ASSERT_OK(array.free(64));
  EXPECT_TRUE(fails(array.free(64), ErrorCode::not_allocated, {"element 64", "already been freed"}));
  EXPECT_TRUE(fails(array.free_now(64), ErrorCode::not_allocated));
  EXPECT_TRUE(fails(array.free(100), ErrorCode::out_of_bounds, {"index 100", "has 100"}));
  EXPECT_TRUE(fails(array.free(uint64_t{1} << 32), ErrorCode::out_of_bounds));
  EXPECT_EQ(rig.take_reports().size(), 4u);

  EXPECT_TRUE(fails(array.write(10, ArrayWords(60)), ErrorCode::not_allocated, {"element 64"}));
  EXPECT_TRUE(fails(array.write(99, ArrayWords(2)), ErrorCode::out_of_bounds, {"2 element(s) at index 99"}));
  EXPECT_TRUE(fails(array.write(UINT64_MAX, 1), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(array.resize(array.capacity() + 1), ErrorCode::out_of_space, {"16777217", "16777216"}));
  EXPECT_TRUE(fails(array.reserve(UINT64_MAX), ErrorCode::out_of_space));
  EXPECT_TRUE(fails(array.update(Commands{}), ErrorCode::invalid_argument, {"command list"}));
  EXPECT_FALSE(array.is_live(64) || array.is_live(100) || array.is_live(UINT64_MAX));
  EXPECT_EQ(array.address(array.capacity()), 0u);

  EXPECT_OK(array.write(100, ArrayWords()));
  EXPECT_EQ(array.append(ArrayWords()).value(), 100u);
  EXPECT_EQ(array.live_count(), 99u);
  update();
  expect(0, counting_words(100, 0));
}

TEST_P(Arrays, CanBeDroppedWhileTheGpuReadsThem) {
  ASSERT_OK(array.resize(words_per_mib, 4));
  update();
  expect(words_per_mib - 1, {4});
  ASSERT_OK(array.resize(4 * words_per_mib));
  array.reset();
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_P(Arrays, FailCleanlyWhenEmptyOrAfterTheirAllocator) {
  ASSERT_OK(array.resize(10));
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), testing::ElementsAre(testing::HasSubstr("outlived")));
  for (const ErrorCode code : {ErrorCode::shut_down, ErrorCode::invalid_argument}) {
    for (const Result<>& result :
         {array.resize(20), array.resize_for_overwrite(20), array.reserve(20), array.shrink_to_fit(),
          array.write(0, 1), array.free(0), array.free_now(0)})
      EXPECT_TRUE(fails(result, code, {"the array"}));
    EXPECT_TRUE(fails(array.append(1), code));
    EXPECT_TRUE(fails(array.insert(1), code));
    EXPECT_TRUE(fails(array.update(rig.cmd()), code));
    EXPECT_FALSE(array.slice().buffer || array.table().buffer);
    EXPECT_EQ(array.address(0) + array.statistics().held_bytes, 0u);
    array.reset();
  }
  EXPECT_EQ(array.size() + array.capacity() + array.live_count() + array.descriptor_reach(), 0u);
  EXPECT_EQ(rig.take_reports().size(), 2u);
  EXPECT_TRUE(
      fails(rig.pave.create_array<uint32_t>({.capacity = 1}), ErrorCode::invalid_argument, {"allocator"}));
  rig.pave = api::Allocator::create(rig.desc).value();
}

TEST(Array, GrowsToAGibibyteWithNoByteCopied) {
  Rig rig({.options = {.real_bytes = true}});
  WordArray array = make_array(rig, {.capacity = 1024 * words_per_mib}).value();
  EXPECT_EQ(array.backing(), Backing::sparse);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  uint64_t allocations = 0;
  uint64_t batches = 0;
  for (uint32_t step = 1; step <= 1024; ++step) {
    ASSERT_OK(array.resize_for_overwrite(step * words_per_mib));
    ASSERT_FALSE(array.update(rig.cmd()).value());
    rig.gpu.cmd_write(rig.cmd(), {array.address(array.size() - 1)}, 4, step);
    rig.end_frame();
    ASSERT_LE(rig.gpu.allocated_bytes(), step * 1_MiB + 8_MiB);
    const bool allocates = std::exchange(allocations, rig.calls(Call::allocate)) != rig.calls(Call::allocate);
    const bool binds = std::exchange(batches, rig.calls(Call::bind_batch)) != rig.calls(Call::bind_batch);
    ASSERT_FALSE(step > 1 && allocates && binds) << step;
  }
  for (uint32_t step = 1; step <= 1024; ++step)
    expect_elements(rig, array.slice(), step * words_per_mib - 1, ArrayWords{step});
  rig.end_frame();
  EXPECT_EQ(rig.calls(Call::copy), 0u);
}

TEST(Array, ZerosAreClearsWhereTheApiHasThem) {
  Rig rig({.options = {.real_bytes = true}});
  WordArray array = make_array(rig, {.capacity = 1024 * words_per_mib}).value();
  for (uint32_t size = 1; size <= 1000; ++size) ASSERT_OK(array.resize(size));
  ASSERT_OK(array.resize(words_per_mib, 0));
  ASSERT_OK(array.update(rig.cmd()));
  expect_elements(rig, array.slice(), 0, ArrayWords(words_per_mib));
  rig.end_frame();
  const bool has_clears = is(Call::copy, "vkCmdCopyBuffer");
  EXPECT_EQ(array.statistics().clears, has_clears ? 1u : 0u);
  EXPECT_EQ(array.statistics().staged_bytes, has_clears ? 0 : 4000 + 256_KiB);
}

TEST(Array, OneUpdateRecordsAllEvenPastTheStagingLimit) {
  Rig rig({.options = {.real_bytes = true}});
  WordArray array = make_array(rig, {.capacity = 1024 * words_per_mib}).value();
  ArrayWords words(65 * size_t{words_per_mib});
  words.back() = 1;
  ASSERT_OK(array.append(words));
  ASSERT_OK(array.update(rig.cmd()));
  expect_elements(rig, array.slice(), words.size() - 2, ArrayWords{0, 1});
  rig.end_frame();
  EXPECT_EQ(array.statistics().copy_regions, 17u) << "one for each piece of staging memory";
}

TEST(Array, WritesAndFillsMayStraddlePiecesOfStagingMemory) {
  Rig rig({.options = {.real_bytes = true}});
  WordArray array = make_array(rig, {.capacity = 64 * words_per_mib}).value();
  ArrayWords expected = counting_words(4 * words_per_mib - 1000, 0);
  ASSERT_OK(array.append(expected));
  ASSERT_OK(array.resize(6 * words_per_mib, 7));
  expected.resize(array.size(), 7);
  const ArrayWords more = counting_words(4 * words_per_mib, 5);
  ASSERT_OK(array.append(more));
  expected.insert(expected.end(), more.begin(), more.end());
  ASSERT_OK(array.write(5 * words_per_mib, expected[5 * words_per_mib] = 9));
  ASSERT_OK(array.update(rig.cmd()));
  expect_elements(rig, array.slice(), 0, expected);
  rig.end_frame();
}

TEST(Array, AnUpdateThatFailsKeepsNoStagingMemory) {
  for (uint64_t n = 1;; ++n) {
    Rig rig;
    WordArray array = make_array(rig, {.capacity = 64 * words_per_mib, .has_table = true}).value();
    ASSERT_OK(array.append(ArrayWords(5 * size_t{words_per_mib})));
    const AllocatorStatistics before = rig.pave.statistics();
    rig.host.fail(n);
    const Result<bool> updated = array.update(rig.cmd());
    rig.host.stop_failing();
    const AllocatorStatistics after = rig.pave.statistics();
    rig.end_frame();
    if (updated) {
      EXPECT_GT(n, 5u);
      break;
    }
    ASSERT_EQ(after.live_bytes + after.retiring_bytes, before.live_bytes + before.retiring_bytes) << n;
  }
}

TEST(Array, ItsTableIsCopiedOnlyAroundTheSlotsThatChanged) {
  Rig rig({.options = {.real_bytes = true}});
  constexpr uint32_t capacity = 10'000'000;
  auto array = make_array<uint8_t>(rig, {.capacity = capacity, .has_table = true}).value();
  ASSERT_OK(array.resize_for_overwrite(capacity));
  ASSERT_OK(array.update(rig.cmd()));
  const uint64_t before = array.statistics().staged_bytes;
  ASSERT_OK(array.free(1));
  ASSERT_OK(array.free(capacity - 1));
  ASSERT_OK(array.update(rig.cmd()));
  EXPECT_LE(array.statistics().staged_bytes - before, 512u);
  expect_elements(rig, array.table(), 0, ArrayWords{capacity, 2, 0});
  expect_elements(rig, array.table(), capacity / 32 - 1, ArrayWords{0, 1u << 31, 0});
  rig.end_frame();
}

// If a step took time for each freed slot, this would take hours.
TEST(Array, ShrinksAStepAtATimeAmongManyFreedSlots) {
  Rig rig;
  constexpr uint32_t count = 200'000;
  WordArray array = make_array(rig, {.capacity = count}).value();
  ASSERT_OK(array.resize_for_overwrite(count));
  for (uint32_t index = 1; index < count; ++index)
    ASSERT_OK(index % 2 == 0 ? array.free(index) : array.free_now(index));
  while (array.size() > 10) {
    ASSERT_OK(array.shrink_to_fit());
    ASSERT_OK(array.resize(array.size() - 1));
  }
  EXPECT_EQ(array.live_count(), 1u);
  EXPECT_EQ(array.statistics().retiring_bytes, 4 * sizeof(uint32_t));
  for (const uint32_t index : {1u, 3u, 5u, 7u, 9u, 10u}) EXPECT_EQ(array.insert(0).value(), index);
}

TEST(Array, ASlotThatWasCutOffWaitsOnlyForItsLatestFree) {
  Rig rig;
  WordArray array = make_array(rig, {.capacity = 100}).value();
  ASSERT_OK(array.resize(10));
  for (const uint32_t index : {2u, 5u, 8u}) ASSERT_OK(array.free(index));
  ASSERT_OK(array.resize(4));
  ASSERT_OK(array.resize(10));
  for (const uint32_t index : {6u, 9u}) ASSERT_OK(array.free(index));
  ASSERT_OK(array.resize(9));
  ASSERT_OK(array.resize(10));
  rig.end_frame(2);
  ASSERT_OK(array.free(5));
  rig.end_frame();
  for (const uint32_t index : {2u, 6u, 10u}) EXPECT_EQ(array.insert(0).value(), index);
  rig.end_frame(2);
  for (const uint32_t index : {5u, 11u}) EXPECT_EQ(array.insert(0).value(), index);
  EXPECT_EQ(array.live_count(), 12u);
}

TEST(Array, PicksItsBackingAsAnArenaDoesButNeverBlocks) {
  constexpr uint64_t large = 1024 * words_per_mib;
  EXPECT_EQ(Rig().pave.create_array<uint32_t>({.capacity = words_per_mib})->backing(), Backing::fixed);

  Rig rig({fake::no_sparse()});
  const auto backing = [&](const api::ArrayDesc& desc) {
    return make_array(rig, desc).transform([](WordArray array) { return array.backing(); });
  };
  EXPECT_EQ(backing({.capacity = large / 4}).value(), Backing::fixed);
  EXPECT_EQ(backing({.capacity = large, .fixed_limit = 1_GiB}).value(), Backing::fixed);
  EXPECT_EQ(backing({.capacity = large, .stable_addresses = false}).value(), Backing::relocating);
  EXPECT_TRUE(fails(backing({.capacity = large}), ErrorCode::unsupported,
                    {sparse_feature, "a fixed array", "relax the promise stable_addresses"}));
  EXPECT_TRUE(
      fails(backing({.capacity = 1, .backing = Backing::sparse}), ErrorCode::unsupported, {sparse_feature}));
}

TEST(Array, IsSparseOnlyWhereStrayAccessIsSafeUnlessToldOtherwise) {
  for (const Device& device : sparse_devices()) {
    Rig rig({device.profile});
    EXPECT_EQ(rig.pave.create_array<uint32_t>({.capacity = 16 * words_per_mib})->backing(),
              allows_stray_access(device.profile) ? Backing::sparse : Backing::fixed);
    EXPECT_EQ(make_array(rig, {.capacity = 16 * words_per_mib})->backing(), Backing::sparse);
  }
}

TEST(Array, RefusesABadDesc) {
  Rig rig;
  const auto create = [&](const api::ArrayDesc& desc) { return rig.pave.create_array<uint32_t>(desc); };
  EXPECT_TRUE(fails(create({}), ErrorCode::invalid_argument, {"array's capacity"}));
  EXPECT_TRUE(fails(create({.capacity = uint64_t{1} << 62}), ErrorCode::limit_exceeded, {"32 bits"}));
  EXPECT_TRUE(fails(create({.capacity = 1, .backing = Backing::blocks}), ErrorCode::invalid_argument,
                    {"one buffer"}));
  EXPECT_TRUE(fails(create({.capacity = 1, .granule = 3}), ErrorCode::invalid_argument, {"granule"}));
  EXPECT_TRUE(fails(create({.capacity = 1, .usage = acceleration_structures}), ErrorCode::invalid_argument,
                    {"acceleration structures"}));
  EXPECT_EQ(rig.calls(Call::create_buffer), 0u);
}

TEST(Array, AFullOneSaysWhatHoldsItsSlotsUp) {
  Rig rig;
  WordArray array = make_array(rig, {.capacity = 2}).value();
  ASSERT_OK(array.resize(2));
  EXPECT_TRUE(fails(array.append(1), ErrorCode::out_of_space, {"capacity is 2"}));
  ASSERT_OK(array.free(0));
  EXPECT_TRUE(
      fails(array.insert(1), ErrorCode::out_of_space, {"no free slot", "advance has never been called"}));
  rig.end_frame();
  rig.wait_for_frame(1);
  EXPECT_EQ(array.insert(1).value(), 0u);
}

TEST(Array, AShortageChangesNothingAndTheListenerCannotEither) {
  for (const Backing backing : {Backing::sparse, Backing::relocating}) {
    LimitedRig rig(32_MiB);
    WordArray array = make_array(rig, {.capacity = 64 * words_per_mib, .backing = backing}).value();
    ASSERT_OK(array.resize_for_overwrite(12 * words_per_mib));
    rig.respond = [&] { EXPECT_TRUE(fails(array.resize(0), ErrorCode::busy, {"pressure listener"})); };
    const uint32_t too_many = (backing == Backing::sparse ? 40 : 28) * words_per_mib;
    EXPECT_TRUE(fails(array.resize(too_many), ErrorCode::out_of_device_memory));
    EXPECT_FALSE(rig.shortages.empty());
    EXPECT_EQ(array.size(), 12 * words_per_mib);
    EXPECT_OK(array.resize_for_overwrite(13 * words_per_mib))
        << "there is no room to double, but there is for this";
    ASSERT_OK(array.update(rig.cmd()));
    rig.end_frame();
    EXPECT_EQ(array.statistics().held_bytes, 13_MiB);
  }
}

/// Drives an array of elements of an odd size at random, beside a plain model of it, and has a shader check
/// all of it and its table in each frame. A call that fails is tried again, so it must have changed nothing.
class ArrayWalk {
 public:
  using Element = std::array<uint8_t, 7>;
  static constexpr uint32_t capacity = 100'000;

  ArrayWalk(Rig& rig, Backing backing, uint64_t seed) : rig_(rig), random_(seed) {
    array_ = insist([&] {
      return make_array<Element>(rig, {.capacity = capacity, .has_table = true, .backing = backing});
    });
  }

  void run(int frames) {
    for (; frames > 0 && !testing::Test::HasFailure(); --frames) {
      for (uint32_t steps = roll(12); steps > 0; --steps) step();
      show();
    }
  }

  /// One of each call that takes memory.
  void tour() {
    resize(20'000, value());
    free(19'999, false);
    show();
    append(3);
    free(5, true);
    insert();
    write(10, 10);
    resize(50'000, {});
    show();
    resize(100, {});
    shrink();
    show();
    show();
  }

  int refusals = 0;

 private:
  uint32_t roll(size_t sides) { return static_cast<uint32_t>(random_() % sides); }
  uint32_t size() const { return static_cast<uint32_t>(model_.size()); }
  Element value() {
    Element element;
    for (uint8_t& byte : element) byte = static_cast<uint8_t>(random_());
    return element;
  }
  std::vector<Element> values(size_t count) {
    std::vector<Element> elements(count);
    for (Element& element : elements) element = value();
    return elements;
  }
  /// The rig's GPU is two frames behind, and `advance` is what sees that.
  bool has_retired(uint64_t frame) const { return frame == 0 || frame + 3 <= rig_.frame; }

  void step() {
    // Most changes are near the end, so that they meet.
    const uint32_t index = size() - std::min(size(), roll(roll(4) == 0 ? 5000 : 40));
    const uint32_t count = roll(roll(4) == 0 ? 300 : 4);
    switch (roll(10)) {
      case 0:
        return resize(roll(8) == 0 ? roll(capacity - 10'000) : index, roll(2) == 0 ? value() : Element{});
      case 1: return resize(std::min(size() + count, capacity - 10'000), roll(2) == 0 ? value() : Element{});
      case 2: return append(count);
      case 3: return shrink();
      case 4:
      case 5: return insert();
      case 6:
      case 7: return write(index, std::min(count, size() - index));
      default: return index < size() && !freed_.contains(index) ? free(index, roll(4) == 0) : void();
    }
  }

  void resize(uint32_t count, const Element& fill) {
    insist([&] { return fill == Element{} ? array_.resize(count) : array_.resize(count, fill); });
    model_.resize(count, fill);
    freed_.erase(freed_.lower_bound(count), freed_.end());
  }
  void append(uint32_t count) {
    const std::vector<Element> added = values(count);
    EXPECT_EQ(insist([&] { return array_.append(added); }), size());
    model_.insert(model_.end(), added.begin(), added.end());
  }
  void insert() {
    const auto slot =
        std::ranges::find_if(freed_, [&](const auto& each) { return has_retired(each.second); });
    const uint32_t index = slot != freed_.end() ? slot->first : size();
    const Element element = value();
    EXPECT_EQ(insist([&] { return array_.insert(element); }), index);
    freed_.erase(index);
    model_.resize(std::max(size(), index + 1));
    model_[index] = element;
  }
  void write(uint32_t first, uint32_t count) {
    const std::vector<Element> written = values(count);
    if (freed_.lower_bound(first) != freed_.lower_bound(first + count)) {
      EXPECT_TRUE(fails(array_.write(first, written), ErrorCode::not_allocated));
      return;
    }
    insist([&] { return array_.write(first, written); });
    std::ranges::copy(written, model_.begin() + first);
  }
  void free(uint32_t index, bool now) {
    insist([&] { return now ? array_.free_now(index) : array_.free(index); });
    freed_[index] = now ? 0 : rig_.frame;
  }
  void shrink() {
    insist([&] { return array_.shrink_to_fit(); });
    while (freed_.contains(size() - 1) && has_retired(freed_[size() - 1])) {
      freed_.erase(size() - 1);
      model_.pop_back();
    }
  }

  void show() {
    ASSERT_EQ(array_.size(), size());
    ASSERT_EQ(array_.live_count(), size() - freed_.size());
    const api::Slice before = array_.slice();
    const bool moved = insist([&] { return array_.update(rig_.cmd()); });
    EXPECT_EQ(moved, array_.slice().buffer != before.buffer);
    expect_elements(rig_, array_.slice(), 0, model_);
    ArrayWords table(array_.table().size / 4);
    table[0] = size();
    for (const auto& slot : freed_) table[1 + slot.first / 32] |= 1u << slot.first % 32;
    expect_elements(rig_, array_.table(), 0, table);

    if (size() > 0) {
      const uint32_t index = size() - 1 - roll(std::min(size(), 50u));
      const auto byte = static_cast<uint8_t>(1 + roll(255));
      rig_.gpu.cmd_write(rig_.cmd(), {array_.slice().buffer, index * sizeof(Element)}, sizeof(Element),
                         uint64_t{byte} * 0x01010101u);
      model_[index].fill(byte);
    }
    rig_.submit(insist([&] { return rig_.pave.advance(rig_.point()); }));
  }

  template <class Step>
  typename std::invoke_result_t<Step>::value_type insist(Step step) {
    for (int attempt = 0;; ++attempt) {
      const auto state = [&] {
        return std::tuple(array_.size(), array_.live_count(), array_.slice().buffer, rig_.calls(Call::copy),
                          rig_.calls(Call::barrier), array_.statistics().clears);
      };
      const auto before = state();
      auto result = step();
      if (result || attempt == 20) return std::move(result).value();
      ++refusals;
      EXPECT_TRUE(state() == before) << result.error().message();
      EXPECT_EQ(rig_.pave.statistics().held_bytes, rig_.gpu.allocated_bytes());
      rig_.take_reports();
    }
  }

  Rig& rig_;
  std::mt19937_64 random_;
  api::Array<Element> array_;
  std::vector<Element> model_;
  /// The frame in which each was freed, or 0 for at once.
  std::map<uint32_t, uint64_t> freed_;
};

struct ArrayWalks : testing::TestWithParam<Backing> {
  /// Runs a tour with a fault at the first call, the second, and so on, until it ends before the fault.
  static void sweep(const std::function<void(Rig&, uint64_t n)>& arm) {
    int refusals = 0;
    for (uint64_t n = 1; !HasFailure(); ++n) {
      SCOPED_TRACE("the fault is at call " + std::to_string(n));
      Rig rig({.options = {.seed = n, .real_bytes = true}});
      arm(rig, n);
      {
        ArrayWalk walk(rig, GetParam(), 1);
        walk.tour();
        refusals += walk.refusals;
      }
      if (rig.gpu.failures_injected() + rig.host.refusals() == 0) break;
      rig.gpu.stop_failing();
      rig.host.stop_failing();
      rig.settle();
      EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
    }
    EXPECT_GT(refusals, 5);
  }
};

PAVE_RUN_ON(ArrayWalks, array_backings);

TEST_P(ArrayWalks, AgreeWithAModelOnEveryDevice) {
  uint64_t seed = 0;
  for (const Device& device : GetParam() == Backing::sparse ? sparse_devices() : devices()) {
    SCOPED_TRACE(device.name());
    Rig rig({device.profile, {.seed = ++seed, .real_bytes = true}});
    ArrayWalk walk(rig, GetParam(), seed * 3 + static_cast<uint64_t>(GetParam()));
    walk.run(400);
    EXPECT_EQ(walk.refusals, 0);
  }
}

TEST_P(ArrayWalks, SurviveEachDriverCallRunningOut) {
  sweep([](Rig& rig, uint64_t n) { rig.gpu.fail_call(n, out_of_memory_result, 4); });
}
TEST_P(ArrayWalks, SurviveEachDriverCallFailingForAnotherReason) {
  sweep([](Rig& rig, uint64_t n) { rig.gpu.fail_call(n, other_result); });
}
TEST_P(ArrayWalks, SurviveEachHostAllocationFailing) {
  sweep([](Rig& rig, uint64_t n) { rig.host.fail(n); });
}

}  // namespace
}  // namespace pave::test
