// Submitting to a queue, and what its batches do.

#pragma once

#include "fake/common/scheduler.h"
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

// What executing means, for each kind of batch. Both return its last event.
Stamp execute_commands(Gpu& gpu, Batch& batch, const std::vector<Command>& commands);
Stamp execute_binds(Gpu& gpu, const Batch& batch, const std::vector<Bind>& binds);

}  // namespace pave::fake
