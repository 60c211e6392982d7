// When batches execute. All but `QueueCall` need the device's lock to be held.

#pragma once

#include <functional>

#include "fake/gpu.h"

namespace pave::fake {

/// The `Call` of an entry point that needs its queue to itself.
class QueueCall {
 public:
  QueueCall(VkQueue handle, std::string_view name);
  ~QueueCall() { --queue.threads_inside; }

  Gpu* operator->() const { return &*call_; }
  Gpu& operator*() const { return *call_; }

  Queue& queue;

 private:
  bool alone_;  // Set before the call takes the lock.
  Call call_;
};

Submission enqueue(Gpu& gpu, Batch batch);

/// Executes what the goal needs and nothing else. False if that includes a signal that cannot come.
bool finish(Gpu& gpu, Batch& goal);
bool reach(Gpu& gpu, Point goal);

size_t step(Gpu& gpu, size_t count);
void idle(Gpu& gpu);
void lose(Gpu& gpu);

/// Tells the host that these events are over.
void learn(Gpu& gpu, const Clock& clock);

/// Tells the host that a point has been reached, and so of all that came before it.
void observe(Gpu& gpu, Point point);

/// Repeats `attempt` as other threads submit. A wait without a timeout that gives up is a deadlock.
VkResult await(Gpu& gpu, const std::function<bool()>& attempt, uint64_t timeout_ns = UINT64_MAX);

// What executing means, for each kind of batch. Both return its last event.
Stamp execute_commands(Gpu& gpu, Batch& batch);
Stamp execute_binds(Gpu& gpu, const Batch& batch);

}  // namespace pave::fake
