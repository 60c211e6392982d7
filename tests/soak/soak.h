// A seeded mix of all that the library does, from four threads. It is compiled once for each API, and runs on
// any `Stage`. The seed fixes the allocator's setup and each thread's dice, but not how the threads
// interleave.

#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <random>

#include "library/native.h"
#include "support/counting_host.h"

namespace pave::test::soak {

/// The render thread is the first, and the rest are loaders.
inline constexpr uint32_t worker_count = 4;

/// The number in an environment variable.
inline std::optional<uint64_t> setting(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::optional<uint64_t>(std::stoull(text)) : std::nullopt;
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t below(uint64_t end) { return random_() % end; }
  uint32_t index(size_t count) { return static_cast<uint32_t>(below(count)); }
  bool one_in(uint64_t count) { return below(count) == 0; }
  /// From 1 to `most`, and mostly far less.
  uint64_t size(uint64_t most) { return 1 + below(std::max<uint64_t>(most >> below(10), 1)); }

 private:
  std::mt19937_64 random_;
};

/// One thread's command lists, and the timeline that they signal with 1, 2 and so on.
class Lane {
 public:
  virtual ~Lane() = default;

  /// Waits for the list before last.
  virtual Commands begin() = 0;
  [[nodiscard]] virtual api::Point point() const = 0;
  virtual void submit(const api::Point& ready) = 0;
  /// Waits for all that it has submitted.
  virtual void finish() = 0;
};

/// A device, fake or real.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual api::AllocatorDesc describe() = 0;
  virtual std::unique_ptr<Lane> open_lane(uint32_t worker) = 0;
  [[nodiscard]] virtual bool allows_aliasing() const { return true; }
  /// With GPU addresses, where it has them.
  [[nodiscard]] virtual Usage usual_usage() const { return addressed; }
  /// Whether it has external memory, or shared heaps.
  [[nodiscard]] virtual bool shares_memory() const = 0;

  /// Makes `count` driver calls run out of memory, starting with the n-th from now.
  virtual void fail_calls(uint64_t n, uint64_t count) = 0;
  virtual void stop_failing() = 0;
  /// Sets the budget that the device reports, and whether it refuses every allocation.
  virtual void squeeze(uint32_t heap, uint64_t budget, bool refuses) = 0;
  /// Lets a GPU that is as late as it may be get on with some of its work.
  virtual void nudge(Dice& /*dice*/) {}

  [[nodiscard]] virtual uint64_t failed_calls() const = 0;
  /// The device's own count.
  [[nodiscard]] virtual uint64_t allocated_bytes() const = 0;
};

/// Takes one allocator through levels until `is_done(operations so far)`. Each
/// fault fails the running test, and ends the run at the next quiet point.
void run(Stage& stage, uint64_t seed, const std::function<bool(uint64_t)>& is_done);

}  // namespace pave::test::soak
