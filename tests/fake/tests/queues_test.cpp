// When work executes, on one thread and on several.

#include <thread>

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

using Queues = Rig;

TEST_F(Queues, AWaitExecutesOnlyWhatItNeeds) {
  const Submission needed = gpu->submit(gpu->queue(1), nullptr, {}, {{bound, 1}});
  const Submission unrelated = gpu->submit(gpu->queue(2), nullptr);
  const Submission earlier = gpu->submit(graphics, nullptr, {{VK_NULL_HANDLE, 5}});
  gpu->submit(graphics, nullptr, {{bound, 1}}, {{frames, 1}});
  const Submission later = gpu->submit(graphics, nullptr, {}, {{frames, 2}});
  EXPECT_EQ(wait({frames, 1}, 0), VK_TIMEOUT);
  EXPECT_FALSE(gpu->is_done(earlier));
  EXPECT_EQ(wait({frames, 1}), VK_SUCCESS);
  EXPECT_TRUE(gpu->is_done(needed) && gpu->is_done(earlier));
  EXPECT_FALSE(gpu->is_done(unrelated) || gpu->is_done(later));
}

TEST_F(Queues, TheSeedDecidesTheOrder) {
  const auto first_to_run = [&](uint64_t seed) {
    restart(discrete(), {.seed = seed});
    const Submission commands = gpu->submit(binds, nullptr);
    bind(sparse(), {{0, page}});
    EXPECT_EQ(gpu->step(), 1U);
    return gpu->is_done(commands);
  };
  std::set<bool> outcomes;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    outcomes.insert(first_to_run(seed));
    EXPECT_EQ(first_to_run(seed), first_to_run(seed));
  }
  EXPECT_EQ(outcomes.size(), 2U);
}

TEST_F(Queues, AHeldQueueYieldsOnlyToAWait) {
  gpu->hold(binds);
  bind(sparse(), {{0, page}}, {}, {bound, 1});
  bind(sparse(), {{0, page}}, {bound, 1}, {bound, 2});
  const Submission behind = gpu->submit(graphics, nullptr, {{bound, 1}});
  gpu->idle();
  EXPECT_EQ(gpu->pending_binds(), 2U);
  gpu->wait(behind);
  gpu->idle();
  EXPECT_EQ(gpu->pending_binds(), 1U);
  gpu->release(binds);
  EXPECT_EQ(gpu->step(5), 1U);
}

TEST_F(Queues, TimelinesRise) {
  gpu->submit(graphics, nullptr, {}, {{frames, 2}});
  gpu->submit(graphics, nullptr, {}, {{frames, 2}});
  EXPECT_EQ(broken(), "O2");
  gpu->submit(graphics, nullptr, {}, {{frames, 1}});
  EXPECT_EQ(broken(), "O2");
  gpu->submit(graphics, nullptr, {}, {{frames, 4}});
  gpu->submit(graphics, nullptr, {}, {{frames, 3}});
  EXPECT_EQ(broken(), "O2");
}

TEST_F(Queues, AWaitThatCannotEndIsADeadlock) {
  EXPECT_EQ(wait({frames, 1}, 1000), VK_TIMEOUT);
  EXPECT_EQ(broken(), "");
  EXPECT_EQ(wait({frames, 1}), VK_ERROR_DEVICE_LOST);
  EXPECT_EQ(broken(), "deadlock");
}

TEST_F(Queues, AQueueIsBlockedBehindAWait) {
  const Submission blocked = gpu->submit(binds, nullptr, {{bound, 1}});
  bind(sparse(), {{0, page}}, {}, {bound, 1});
  gpu->wait(blocked);
  EXPECT_EQ(gpu->breaches().size(), 1U);
  EXPECT_EQ(broken(), "deadlock");
  gpu->lose_device();
}

TEST_F(Queues, AWaitGivesOtherThreadsTimeToSubmit) {
  patience = std::chrono::minutes(1);
  restart(discrete());
  constexpr uint64_t rounds = 100;
  std::thread other([&] {
    for (uint64_t round = 1; round <= rounds; ++round) {
      gpu->wait(frames, round);
      gpu->submit(binds, nullptr, {}, {{bound, round}});
    }
  });
  for (uint64_t round = 1; round <= rounds; ++round) {
    gpu->submit(graphics, nullptr, {}, {{frames, round}});
    EXPECT_EQ(wait({bound, round}), VK_SUCCESS);
  }
  other.join();
}

TEST_F(Queues, AQueueTakesOneThreadAtATime) {
  VkBuffer buffer = sparse();
  VkQueue other = graphics;
  gpu->set_hook([&](std::string_view name) {
    if (name == "vkQueueBindSparse") std::thread([&] { gpu->submit(other, nullptr); }).join();
  });
  bind(buffer, {{0, page}});
  EXPECT_EQ(broken(), "");
  other = binds;
  bind(buffer, {{0, page}});
  EXPECT_EQ(broken(), "O3");
}

}  // namespace
}  // namespace pave::fake
