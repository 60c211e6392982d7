#include "fake/queues.h"

#include <algorithm>

#include "fake/contents.h"

namespace pave::fake {
namespace {

/// How far into a queue `step` looks for work that may overtake. Bounded, to keep long queues cheap.
constexpr size_t reorder_window = 16;

bool enter(Queue& queue) {
  const bool alone = ++queue.threads_inside == 1;
  // On a queue that threads share, linger, so that a missing lock is likely to show.
  const auto self = std::this_thread::get_id();
  if (queue.last_thread.exchange(self) != self) std::this_thread::yield();
  return alone;
}

/// The one batch that a wait for `point` is certain to come after.
Batch* signaller(Point point) {
  const auto signal = point.semaphore->signals.lower_bound(point.value);
  return signal == point.semaphore->signals.end() ? nullptr : signal->second;
}

/// A batch that must run before this one can: null if it has not been submitted, and empty if there is none.
/// A queue starts its batches in order, but only command buffers also finish in order.
std::optional<Batch*> obstacle(const Batch& batch) {
  for (Batch* earlier : batch.queue->pending) {
    for (const Point& wait : earlier->waits)
      if (!wait.reached()) return signaller(wait);
    if (earlier == &batch) break;
    if (!earlier->is_bind && !batch.is_bind) return earlier;
  }
  return std::nullopt;
}

size_t pending_count(const Gpu& gpu) {
  size_t count = 0;
  for (const Queue& queue : gpu.queues) count += queue.pending.size();
  return count;
}

void retire(Batch& batch) {
  for (Object* object : batch.objects) --object->pending;
  batch.queue->pending.erase(std::ranges::find(batch.queue->pending, &batch));
  batch = {.clock = std::move(batch.clock), .done = true};
}

void execute(Gpu& gpu, Batch& batch) {
  for (const Point& wait : batch.waits)
    if (const Batch* signal = signaller(wait)) batch.clock.add(signal->clock);
  const Stamp end = batch.is_bind ? execute_binds(gpu, batch) : execute_commands(gpu, batch);
  batch.clock.add(end);

  for (const auto& [semaphore, value] : batch.signals) {
    gpu.require(value > semaphore->value && batch.clock.covers(semaphore->last_signal), "O2",
                "the signals of a timeline must be ordered and rise, but {} gets {} and {} in no such order",
                *semaphore, semaphore->value, value);
    semaphore->value = std::max(semaphore->value, value);
    semaphore->last_signal = end;
  }
  for (Object* object : batch.objects) object->uses.add(end);
  retire(batch);
}

}  // namespace

QueueCall::QueueCall(VkQueue handle, std::string_view name)
    : queue(from_handle<Queue>(handle)), alone_(enter(queue)), call_(handle, name) {
  call_->require(alone_, "O3", "{} is called while another thread is using the same queue", name);
}

Submission enqueue(Gpu& gpu, Batch batch) {
  Batch& queued = gpu.batches.emplace_back(std::move(batch));
  queued.clock = gpu.host;
  std::erase_if(queued.signals, [&](Point signal) {
    Semaphore& semaphore = *signal.semaphore;
    return !gpu.require(!signal.reached() && semaphore.signals.emplace(signal.value, &queued).second, "O2",
                        "a timeline must rise, but {} has, or will get, the value {} already", semaphore,
                        signal.value);
  });
  for (const Point& wait : queued.waits) queued.objects.push_back(wait.semaphore);
  for (const Point& signal : queued.signals) queued.objects.push_back(signal.semaphore);
  for (Object* object : queued.objects) ++object->pending;
  queued.queue->pending.push_back(&queued);
  if (gpu.lost) retire(queued);
  gpu.submitted.notify_all();
  return gpu.batches.size();
}

bool finish(Gpu& gpu, Batch& goal) {
  while (!goal.done) {
    Batch* batch = &goal;
    // A path longer than there are batches is a cycle.
    for (size_t hops = pending_count(gpu); const std::optional<Batch*> first = obstacle(*batch); --hops) {
      batch = *first;
      if (!batch || hops == 0) return false;
    }
    execute(gpu, *batch);
  }
  return true;
}

bool reach(Gpu& gpu, Point goal) {
  if (goal.reached()) return true;
  Batch* batch = signaller(goal);
  return batch && finish(gpu, *batch);
}

size_t step(Gpu& gpu, size_t count) {
  std::vector<Batch*> runnable;
  for (size_t executed = 0; executed < count; ++executed) {
    runnable.clear();
    for (const Queue& queue : gpu.queues)
      for (size_t i = 0; !queue.held && i < std::min(queue.pending.size(), reorder_window); ++i)
        if (!obstacle(*queue.pending[i])) runnable.push_back(queue.pending[i]);
    if (runnable.empty()) return executed;
    execute(gpu, *runnable[gpu.random() % runnable.size()]);
  }
  return count;
}

void idle(Gpu& gpu) {
  await(gpu, [&] {
    step(gpu, SIZE_MAX);
    return pending_count(gpu) == 0 || std::ranges::any_of(gpu.queues, [](const Queue& queue) {
             return queue.held && !queue.pending.empty();
           });
  });
  learn(gpu, gpu.executed);
}

void lose(Gpu& gpu) {
  gpu.lost = true;
  for (Queue& queue : gpu.queues)
    while (!queue.pending.empty()) retire(*queue.pending.front());
  gpu.submitted.notify_all();
}

void learn(Gpu& gpu, const Clock& clock) {
  gpu.host.add(clock);
  deliver_to_host(gpu);
}

void observe(Gpu& gpu, Point point) {
  if (const Batch* batch = signaller(point)) learn(gpu, batch->clock);
}

VkResult await(Gpu& gpu, const std::function<bool()>& attempt, uint64_t timeout_ns) {
  using std::chrono::nanoseconds;
  const auto patience_ns = static_cast<uint64_t>(nanoseconds(gpu.options.patience).count());
  const auto deadline = std::chrono::steady_clock::now() + nanoseconds(std::min(timeout_ns, patience_ns));
  if (gpu.submitted.wait_until(gpu.mutex, deadline, [&] { return gpu.lost || attempt(); }))
    return gpu.lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
  if (timeout_ns != UINT64_MAX) return VK_TIMEOUT;

  std::string blocked;
  for (const Queue& queue : gpu.queues)
    for (const Batch* batch : queue.pending)
      if (const auto wait = std::ranges::find_if_not(batch->waits, &Point::reached);
          wait != batch->waits.end()) {
        blocked += "; a queue waits for " + Argument(*wait->semaphore).text + " to reach " +
                   std::to_string(wait->value);
        break;
      }
  gpu.report("deadlock", "the host waits for a signal that is never submitted, or is stuck behind a wait{}",
             {std::string_view(blocked)});
  return VK_ERROR_DEVICE_LOST;
}

}  // namespace pave::fake
