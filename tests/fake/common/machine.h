// What a fake device is, whatever its API: a lock, a record of calls and breaches, and work to be executed.

#pragma once

#include <chrono>
#include <concepts>
#include <condition_variable>
#include <initializer_list>
#include <mutex>
#include <random>
#include <string>

#include "fake/common/breach.h"
#include "fake/common/work.h"

namespace pave::fake {

/// Fills a "{}" in a breach's message.
struct Argument {
  Argument(std::string_view words) : text(words) {}
  Argument(std::integral auto number) : text(std::to_string(number)) {}
  Argument(const Object& object) : text(std::string(object.kind) + " #" + std::to_string(object.number)) {}

  std::string text;
};

struct Faults {
  uint64_t calls_to_pass = 0;
  uint64_t calls_to_fail = 0;
  int32_t result = 0;
  uint64_t injected = 0;

  /// Counts a call that can fail, and returns its native result: 0 for success.
  int32_t next();
};

struct Machine {
  static constexpr size_t host_lane = 0;
  using Hook = std::function<void(std::string_view)>;

  /// Takes what the `Options` of every API have.
  Machine(std::string profile_id, const auto& options)
      : patience(options.patience),
        real_bytes(options.real_bytes),
        random(options.seed),
        id_(std::move(profile_id)),
        seed_(options.seed),
        collect_breaches_(options.collect_breaches) {}

  void report(std::string_view rule, std::string_view message,
              std::initializer_list<Argument> arguments = {});

  /// Reports a breach unless `holds`, which it returns.
  bool require(bool holds, std::string_view rule, std::string_view message, const auto&... arguments) {
    if (!holds) report(rule, message, {Argument(arguments)...});
    return holds;
  }

  bool require_real_bytes();
  /// These two judge what a shader has read at that place in a buffer.
  void expect_tag(const Object& buffer, Range range, const Tag& found, uint64_t expected);
  void expect_bytes(const Object& buffer, uint64_t offset, std::span<const std::byte> found,
                    std::span<const std::byte> expected);

  /// Whether the host can know that all the work that names the object has finished.
  [[nodiscard]] bool is_idle(const Object& object) const {
    return lost || (object.pending == 0 && host.covers(object.uses));
  }

  /// Gives the queue a lane. It must not move.
  void add_queue(WorkQueue& queue);

  void fail_calls(uint64_t n, int32_t result, uint64_t count);
  void set_hook(Hook function);
  [[nodiscard]] uint64_t call_count(std::string_view name) const;
  /// Counts a call and runs the hook, for which it lets go of the lock.
  void enter(std::string_view name, std::unique_lock<std::mutex>& lock);

  const std::chrono::milliseconds patience;
  const bool real_bytes;

  // Guards all the rest.
  std::mutex mutex;
  std::condition_variable_any submitted;

  std::vector<WorkQueue*> work_queues;
  std::deque<Batch> batches;  ///< Indexed by `Submission`, less one.
  Clock executed;
  Clock host;  ///< What any thread has seen to be over. Queues add to it through `learn`.
  std::mt19937_64 random;
  bool lost = false;

  Faults faults;
  std::vector<Breach> breaches;

 private:
  std::string id_;
  uint64_t seed_;
  bool collect_breaches_;
  std::shared_ptr<const Hook> hook_;
  std::map<std::string_view, uint64_t> calls_;
};

/// The span of a call of the API: runs the hook, counts the call and holds the device's lock.
template <class Gpu>
class BasicCall {
 public:
  BasicCall(Gpu& gpu, std::string_view name) : gpu_(gpu), lock_(gpu.mutex) { gpu.enter(name, lock_); }

  Gpu* operator->() const { return &gpu_; }
  Gpu& operator*() const { return gpu_; }

 private:
  Gpu& gpu_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace pave::fake
