#include "fake/queues.h"

namespace pave::fake {
namespace {

bool enter(Queue& queue) {
  const bool alone = ++queue.threads_inside == 1;
  // On a queue that threads share, linger, so that a missing lock is likely to show.
  const auto self = std::this_thread::get_id();
  if (queue.last_thread.exchange(self) != self) std::this_thread::yield();
  return alone;
}

}  // namespace

QueueCall::QueueCall(VkQueue handle, std::string_view name)
    : queue(from_handle<Queue>(handle)), alone_(enter(queue)), call_(handle, name) {
  call_->require(alone_, "O3", "{} is called while another thread is using the same queue", name);
}

}  // namespace pave::fake
