// Runs for PAVE_SOAK_SECONDS with PAVE_SOAK_SEED, on the best device or on PAVE_SOAK_DEVICE. It is validated
// where there is a layer, unless PAVE_SOAK_VALIDATE is 0.

#include <chrono>
#include <iostream>
#include <mutex>

#include "drivers/needs.h"
#include "soak/soak.h"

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
#else
using tool::direct3d::Harness;
bool can_validate() { return Harness::can_validate(); }
void share_queue(api::AllocatorDesc& /*desc*/, std::mutex& /*mutex*/) {}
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
  explicit DriverStage(const Harness& harness) : harness_(harness) {}

  api::AllocatorDesc describe() override {
    api::AllocatorDesc desc = harness_.allocator_desc();
    share_queue(desc, queue_mutex_);
    return desc;
  }
  std::unique_ptr<Lane> open_lane(uint32_t /*worker*/) override {
    return std::make_unique<DriverLane>(harness_, queue_mutex_);
  }

 private:
  const Harness& harness_;
  std::mutex queue_mutex_;
};

TEST(Soak, OnADriver) {
  tool::DeviceOptions options{.validate = setting("PAVE_SOAK_VALIDATE").value_or(1) != 0 && can_validate()};
  if (const auto index = setting("PAVE_SOAK_DEVICE")) options.index = static_cast<uint32_t>(*index);
  bool has_device = false;
  try {
    Harness::run(options, [&](const Harness& harness) {
      has_device = true;
      std::cout << "on " << harness.adapter().name() << '\n';
      DriverStage stage(harness);
      const auto end =
          std::chrono::steady_clock::now() + std::chrono::seconds(setting("PAVE_SOAK_SECONDS").value_or(1));
      run(stage, setting("PAVE_SOAK_SEED").value_or(1),
          [&](uint64_t) { return std::chrono::steady_clock::now() >= end; });
    });
  } catch (const std::runtime_error& error) {
    if (has_device) throw;
    on_drivers::skip_for_want_of_a_driver(error.what());
  }
}

}  // namespace
}  // namespace pave::test::soak
