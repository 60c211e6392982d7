// PAVE_SOAK_OPERATIONS is the length of the run. A fake device remembers every object and submission, so the
// run is shared among PAVE_SOAK_ALLOCATORS devices, each with the next seed from PAVE_SOAK_SEED on.

#include <gtest/gtest.h>

#include <mutex>
#include <thread>

#include "soak/soak.h"

namespace pave::test::soak {
namespace {

class FakeLane : public Lane {
 public:
  FakeLane(fake::Device& gpu, Queue queue, std::mutex& queue_mutex)
      : gpu_(gpu), queue_(queue), queue_mutex_(queue_mutex), timeline_(gpu.create_timeline()) {}

  Commands begin() override {
    if (++value_ > 2) gpu_.wait(timeline_, value_ - 2);
    return commands_ = gpu_.begin();
  }
  [[nodiscard]] api::Point point() const override { return {timeline_, value_}; }
  void submit(const api::Point& ready) override {
    const std::scoped_lock lock(queue_mutex_);
    gpu_.submit(queue_, commands_, {{ready.timeline, ready.value}}, {{timeline_, value_}});
  }
  void finish() override { gpu_.wait(timeline_, value_); }

 private:
  fake::Device& gpu_;
  Queue queue_;
  std::mutex& queue_mutex_;
  Timeline timeline_;
  Commands commands_ = {};
  uint64_t value_ = 0;
};

class FakeStage : public Stage {
 public:
  explicit FakeStage(uint64_t seed) : setup_(setup_for(seed)), gpu_(setup_.profile, options_for(setup_)) {
    // So that threads also meet inside Pave where they outnumber the cores.
    gpu_.set_hook([this](std::string_view) {
      if (calls_.fetch_add(1, std::memory_order_relaxed) % 128 == 0) std::this_thread::yield();
    });
  }

  api::AllocatorDesc describe() override { return test::describe(gpu_, setup_); }
  std::unique_ptr<Lane> open_lane(uint32_t worker) override {
    return std::make_unique<FakeLane>(gpu_, gpu_.queue(0, setup_.has_many_writers ? worker % 2 : 0),
                                      queue_mutex_);
  }
  [[nodiscard]] bool allows_aliasing() const override { return setup_.options.allow_aliasing; }
  [[nodiscard]] Usage usual_usage() const override { return test::usual_usage(gpu_); }
  [[nodiscard]] bool shares_memory() const override { return true; }

  void fail_calls(uint64_t n, uint64_t count) override { gpu_.fail_call(n, out_of_memory_result, count); }
  void stop_failing() override { gpu_.stop_failing(); }
  void squeeze(uint32_t heap, uint64_t budget, bool refuses) override {
    gpu_.set_budget(heap, budget);
    gpu_.refuse_heap(heap, refuses);
  }
  void nudge(Dice& dice) override {
    if (dice.one_in(4)) gpu_.step(1 + dice.below(4));
  }

  [[nodiscard]] uint64_t failed_calls() const override { return gpu_.failures_injected(); }
  [[nodiscard]] uint64_t allocated_bytes() const override { return gpu_.allocated_bytes(); }

 private:
  /// Every other seed has the discrete card, and half of those have two queues, which write neighbouring
  /// slices. Without aliasing, the device refuses any overlap outright.
  static RigSetup setup_for(uint64_t seed) {
    const std::vector<fake::Profile> all = profiles();
    return {.profile = seed % 2 == 0 ? fake::discrete() : all[(seed / 2 + 1) % all.size()],
            .options = {.seed = seed, .real_bytes = true, .allow_aliasing = seed % 7 < 4},
            .has_many_writers = seed % 4 == 0};
  }

  RigSetup setup_;
  std::mutex queue_mutex_;
  std::atomic<uint64_t> calls_ = 0;
  fake::Device gpu_;
};

TEST(Soak, OnFakeDevices) {
  const uint64_t first = setting("PAVE_SOAK_SEED").value_or(0);
  const uint64_t allocators = setting("PAVE_SOAK_ALLOCATORS").value_or(6);
  const uint64_t operations = setting("PAVE_SOAK_OPERATIONS").value_or(24'000);
  for (uint64_t seed = first; seed < first + allocators && !HasFailure(); ++seed) {
    FakeStage stage(seed);
    run(stage, seed, [&](uint64_t done) { return done * allocators >= operations; });
  }
}

}  // namespace
}  // namespace pave::test::soak
