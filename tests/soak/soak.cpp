#include <gtest/gtest.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <iostream>
#include <thread>

#include "soak/worker.h"

namespace pave::test::soak {
namespace {

using Workers = std::vector<std::unique_ptr<Worker>>;

constexpr uint32_t level_frames = 48;
constexpr uint64_t least_budget = 12_MiB;

void disturb(World& world, Dice& dice, uint64_t budget) {
  if (dice.one_in(2)) world.stage.fail_calls(1 + dice.below(100), dice.size(16));
  if (dice.one_in(2)) world.host.fail(1 + dice.below(100), dice.size(16));
  for (uint32_t heap = 0; heap < world.heap_count; ++heap) world.stage.squeeze(heap, budget, dice.one_in(24));
  world.stage.nudge(dice);
}

/// The slots fill up and then mostly empty, which leaves blocks worth defragmenting. Meanwhile the budget
/// shrinks to less than is live. The loaders keep pace with the frames, as they must for memory to be
/// bounded.
void play_level(World& world, Workers& workers, Dice& dice) {
  std::barrier pace(worker_count);
  const auto play = [&](uint32_t index) {
    try {
      for (uint32_t frame = 0; frame < level_frames; ++frame) {
        if (index == 0) disturb(world, dice, least_budget + 4_MiB * (level_frames - 1 - frame));
        workers[index]->play_frame(frame < level_frames / 2 ? 85 : 20);
        pace.arrive_and_wait();
      }
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
      pace.arrive_and_drop();
    }
  };
  std::vector<std::jthread> loaders;
  for (uint32_t index = 1; index < worker_count; ++index) loaders.emplace_back(play, index);
  play(0);
}

/// The books are checked with much still retiring, and again once every readback has been compared.
void come_to_rest(World& world, Workers& workers) {
  for (uint32_t heap = 0; heap < world.heap_count; ++heap) world.stage.squeeze(heap, least_budget, false);
  world.stage.stop_failing();
  world.host.stop_failing();
  world.check_books();
  for (int frame = 0; frame < 4 || std::ranges::any_of(workers, &Worker::has_checks); ++frame) {
    ASSERT_LT(frame, 100) << "a transfer makes no progress";
    for (const auto& worker : workers) worker->rest_frame();
  }
  world.check_books();
}

/// Pave's tables keep their peak size, so the first half of a run has to find the peaks.
void check_flatness(std::span<const uint64_t> host_bytes) {
  const size_t half = (host_bytes.size() + 1) / 2;
  const uint64_t early = std::ranges::max(host_bytes.first(half));
  const uint64_t peak = std::ranges::max(host_bytes);
  std::cout << "  host bytes at rest: at most " << early << " in the first half, and " << peak << " in all\n";
  if (setting("PAVE_SOAK_SCORES")) {
    for (const uint64_t bytes : host_bytes) std::cout << ' ' << bytes / 1_KiB;
    std::cout << " KiB\n";
  }
  if (half >= 8)
    EXPECT_LE(peak, early + early / 4) << "host memory is not flat";
  else
    std::cout << "  that is too short a run to judge\n";
}

/// With PAVE_SOAK_SCORES set, it also prints how often each call was made and each kind of bytes compared.
void check_scores(const Workers& workers) {
  Scores all;
  for (const auto& worker : workers) {
    for (const auto& [what, score] : worker->scores())
      all[what] = {all[what].tried + score.tried, all[what].succeeded + score.succeeded};
  }
  for (const auto& [what, score] : all) {
    if (setting("PAVE_SOAK_SCORES"))
      std::cout << "  " << what << ": " << score.succeeded << " of " << score.tried << '\n';
    EXPECT_TRUE(score.tried < 50 || score.succeeded > 0) << what << " never succeeds";
  }
  for (const char* kind : {"a buffer", "an image", "a slice", "a ring's slice", "the residency table"})
    EXPECT_GT(all[kind].succeeded, 0u) << "the bytes of " << kind << " were never compared";
}

}  // namespace

void run(Stage& stage, uint64_t seed, const std::function<bool(uint64_t)>& is_done) {
  const auto start = std::chrono::steady_clock::now();
  std::cout << "seed " << seed << '\n' << std::flush;
  World world(stage, seed);
  Workers workers;
  workers.push_back(std::make_unique<Renderer>(world, seed));
  for (uint32_t index = 1; index < worker_count; ++index)
    workers.push_back(std::make_unique<Worker>(world, index, seed));

  Dice dice(~seed);
  std::vector<uint64_t> host_bytes;
  uint64_t operations = 0;
  do {
    play_level(world, workers, dice);
    come_to_rest(world, workers);
    host_bytes.push_back(world.host.bytes());
    operations = 0;
    for (const auto& worker : workers) operations += worker->operations();
  } while (!is_done(operations) && !testing::Test::HasFailure());

  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << "  " << operations << " operations in " << time.count() << " s, with " << world.shortages
            << " shortages, " << stage.failed_calls() << " driver failures and " << world.host.refusals()
            << " host failures\n";
  EXPECT_GT(stage.failed_calls(), 0u);
  EXPECT_GT(world.host.refusals(), 0u);
  EXPECT_TRUE(world.shortages > 0 || !world.origin->takes_callbacks()) << "no heap was ever short";
  check_flatness(host_bytes);
  check_scores(workers);
}

}  // namespace pave::test::soak
