// Runs for PAVE_SOAK_SECONDS, shared among PAVE_SOAK_ALLOCATORS seeds from PAVE_SOAK_SEED on, on the best
// device or on PAVE_SOAK_DEVICE. It is validated where there is a layer, unless PAVE_SOAK_VALIDATE is 0.

#include <chrono>
#include <iostream>
#include <mutex>

#include "drivers/needs.h"
#include "soak/hindrance.h"

#if PAVE_HAS_VULKAN
#include "gpu/vulkan/harness.h"
#else
#include "gpu/direct3d/harness.h"
#endif

namespace pave::test::soak {
namespace {

#if PAVE_HAS_VULKAN
using tool::vulkan::Harness;
bool can_validate() { return tool::vulkan::Instance::can_validate(); }
void share_queue(api::AllocatorDesc& desc, std::mutex& mutex) {
  desc.sparse_queue.lock = QueueLock::of(mutex);
}
bool has_external_memory(const Harness& harness) {
  return harness.has_extension(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME) &&
         harness.has_extension(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
}
#else
using tool::direct3d::Harness;
bool can_validate() { return Harness::can_validate(); }
void share_queue(api::AllocatorDesc& /*desc*/, std::mutex& /*mutex*/) {}
bool has_external_memory(const Harness& /*harness*/) { return true; }
#endif

class DriverLane : public Lane {
 public:
  DriverLane(const Harness& harness, std::mutex& queue_mutex) : frames_(harness), queue_mutex_(queue_mutex) {}

  Commands begin() override { return frames_.begin(); }
  [[nodiscard]] api::Point point() const override { return frames_.point(); }
  void submit(const api::Point& ready) override {
    const std::scoped_lock lock(queue_mutex_);
    frames_.submit(ready);
  }
  void finish() override { frames_.wait(frames_.point()); }

 private:
  Harness::FrameLoop frames_;
  std::mutex& queue_mutex_;
};

/// All the lanes share the harness's one queue.
class DriverStage : public Stage {
 public:
  explicit DriverStage(const Harness& harness) : harness_(harness), desc_(harness.allocator_desc()) {
    share_queue(desc_, queue_mutex_);
    stand_ins_ = hinder(desc_, hindrance_);
  }

  api::AllocatorDesc describe() override { return desc_; }
  std::unique_ptr<Lane> open_lane(uint32_t /*worker*/) override {
    return std::make_unique<DriverLane>(harness_, queue_mutex_);
  }
  [[nodiscard]] bool shares_memory() const override { return has_external_memory(harness_); }

  void fail_calls(uint64_t n, uint64_t count) override { hindrance_.fail_calls(n, count); }
  void stop_failing() override { hindrance_.fail_calls(1, 0); }
  void squeeze(uint32_t heap, uint64_t budget, bool refuses) override {
    hindrance_.squeeze(heap, budget, refuses);
  }

  [[nodiscard]] uint64_t failed_calls() const override { return hindrance_.failed_calls(); }
  [[nodiscard]] uint64_t allocated_bytes() const override {
    uint64_t bytes = 0;
    for (const Hindrance::Heap& heap : hindrance_.heaps()) bytes += heap.usage;
    return bytes;
  }

 private:
  const Harness& harness_;
  std::mutex queue_mutex_;
  Hindrance hindrance_;
  api::AllocatorDesc desc_;
  std::shared_ptr<void> stand_ins_;
};

TEST(Soak, OnADriver) {
  tool::DeviceOptions options{.validate = setting("PAVE_SOAK_VALIDATE").value_or(1) != 0 && can_validate()};
  if (const auto index = setting("PAVE_SOAK_DEVICE")) options.index = static_cast<uint32_t>(*index);
  bool has_device = false;
  try {
    Harness::run(options, [&](const Harness& harness) {
      has_device = true;
      std::cout << "on " << harness.adapter().name() << '\n';
      const uint64_t first = setting("PAVE_SOAK_SEED").value_or(1);
      const uint64_t allocators = setting("PAVE_SOAK_ALLOCATORS").value_or(3);
      const std::chrono::duration<double> all(setting("PAVE_SOAK_SECONDS").value_or(1));
      for (uint64_t seed = first; seed < first + allocators && !HasFailure(); ++seed) {
        DriverStage stage(harness);
        const auto end = std::chrono::steady_clock::now() + all / allocators;
        run(stage, seed, [&](uint64_t) { return std::chrono::steady_clock::now() >= end; });
      }
    });
  } catch (const std::runtime_error& error) {
    if (has_device) throw;
    on_drivers::skip_for_want_of_a_driver(error.what());
  }
}

}  // namespace
}  // namespace pave::test::soak
