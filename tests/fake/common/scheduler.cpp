#include "fake/common/scheduler.h"

#include <algorithm>
#include <utility>

namespace pave::fake {
namespace {

/// How far into a queue `step` looks for work that may overtake. Bounded, to keep long queues cheap.
constexpr size_t reorder_window = 16;

/// The one batch that a wait for `point` is certain to come after.
Batch* signaller(TimelinePoint point) {
  const auto signal = point.timeline->signals.lower_bound(point.value);
  return signal == point.timeline->signals.end() ? nullptr : signal->second;
}

/// A batch that must run before this one can: null if it has not been submitted, and empty if there is none.
/// A queue starts its batches in order, but its binds may not finish in order.
std::optional<Batch*> obstacle(const Batch& batch) {
  for (Batch* earlier : batch.queue->pending) {
    for (const TimelinePoint& wait : earlier->waits)
      if (!wait.reached()) return signaller(wait);
    if (earlier == &batch) break;
    if (batch.queue->orders_binds || (!earlier->is_bind && !batch.is_bind)) return earlier;
  }
  return std::nullopt;
}

size_t pending_count(const Machine& gpu) {
  size_t count = 0;
  for (const WorkQueue* queue : gpu.work_queues) count += queue->pending.size();
  return count;
}

void retire(Batch& batch) {
  for (Object* object : batch.objects) --object->pending;
  batch.queue->pending.erase(std::ranges::find(batch.queue->pending, &batch));
  batch = {.clock = std::move(batch.clock), .done = true};
}

void execute(Machine& gpu, Batch& batch) {
  for (const TimelinePoint& wait : batch.waits)
    if (const Batch* signal = signaller(wait)) batch.clock.add(signal->clock);
  const Stamp end = batch.execute(batch);
  batch.clock.add(end);

  for (const auto& [timeline, value] : batch.signals) {
    gpu.require(value > timeline->value && batch.clock.covers(timeline->last_signal), "O2",
                "the signals of a timeline must be ordered and rise, but {} gets {} and {} in no such order",
                *timeline, timeline->value, value);
    timeline->value = std::max(timeline->value, value);
    timeline->last_signal = end;
  }
  for (Object* object : batch.objects) object->uses.add(end);
  retire(batch);
}

Batch* find_batch(Machine& gpu, Submission submission) {
  const bool known =
      gpu.require(submission - 1 < gpu.batches.size(), "handle", "there is no submission {}", submission);
  return known ? &gpu.batches[submission - 1] : nullptr;
}

}  // namespace

Submission enqueue(Machine& gpu, Batch batch) {
  const std::vector<TimelinePoint> signals = std::exchange(batch.signals, {});
  Batch& queued = gpu.batches.emplace_back(std::move(batch));
  queued.clock = gpu.host;
  for (const TimelinePoint& wait : queued.waits) queued.objects.push_back(wait.timeline);
  for (Object* object : queued.objects) ++object->pending;
  for (const TimelinePoint& signal : signals) add_signal(gpu, queued, signal);
  queued.queue->pending.push_back(&queued);
  if (gpu.lost) retire(queued);
  gpu.submitted.notify_all();
  return gpu.batches.size();
}

void add_object(Batch& batch, Object& object) {
  batch.objects.push_back(&object);
  ++object.pending;
}

void add_signal(Machine& gpu, Batch& batch, TimelinePoint signal) {
  Timeline& timeline = *signal.timeline;
  if (!gpu.require(!signal.reached() && timeline.signals.emplace(signal.value, &batch).second, "O2",
                   "a timeline must rise, but {} has, or will get, the value {} already", timeline,
                   signal.value))
    return;
  batch.signals.push_back(signal);
  add_object(batch, timeline);
  gpu.submitted.notify_all();
}

bool finish(Machine& gpu, Batch& goal) {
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

bool reach(Machine& gpu, TimelinePoint goal) {
  if (goal.reached()) return true;
  Batch* batch = signaller(goal);
  return batch && finish(gpu, *batch);
}

size_t step(Machine& gpu, size_t count) {
  std::vector<Batch*> runnable;
  for (size_t executed = 0; executed < count; ++executed) {
    runnable.clear();
    for (const WorkQueue* queue : gpu.work_queues)
      for (size_t i = 0; !queue->held && i < std::min(queue->pending.size(), reorder_window); ++i)
        if (!obstacle(*queue->pending[i])) runnable.push_back(queue->pending[i]);
    if (runnable.empty()) return executed;
    execute(gpu, *runnable[gpu.random() % runnable.size()]);
  }
  return count;
}

void idle(Machine& gpu) {
  await(gpu, [&] {
    step(gpu, SIZE_MAX);
    return pending_count(gpu) == 0 || std::ranges::any_of(gpu.work_queues, [](const WorkQueue* queue) {
             return queue->held && !queue->pending.empty();
           });
  });
  learn(gpu, gpu.executed);
}

void lose(Machine& gpu) {
  gpu.lost = true;
  for (WorkQueue* queue : gpu.work_queues)
    while (!queue->pending.empty()) retire(*queue->pending.front());
  gpu.submitted.notify_all();
}

void learn(Machine& gpu, const Clock& clock) {
  gpu.host.add(clock);
  for (WorkQueue* queue : gpu.work_queues)
    for (auto& sent = queue->sent; !sent.empty() && gpu.host.covers(sent.front().barrier); sent.pop_front())
      deliver(sent.front());
}

void observe(Machine& gpu, TimelinePoint point) {
  if (const Batch* batch = signaller(point)) learn(gpu, batch->clock);
}

Outcome await(Machine& gpu, const std::function<bool()>& attempt, uint64_t timeout_ns) {
  using std::chrono::nanoseconds;
  const auto patience_ns = static_cast<uint64_t>(nanoseconds(gpu.patience).count());
  const auto deadline = std::chrono::steady_clock::now() + nanoseconds(std::min(timeout_ns, patience_ns));
  if (gpu.submitted.wait_until(gpu.mutex, deadline, [&] { return gpu.lost || attempt(); }))
    return gpu.lost ? Outcome::lost : Outcome::done;
  if (timeout_ns != UINT64_MAX) return Outcome::timed_out;

  std::string blocked;
  for (const WorkQueue* queue : gpu.work_queues)
    for (const Batch* batch : queue->pending)
      if (const auto wait = std::ranges::find_if_not(batch->waits, &TimelinePoint::reached);
          wait != batch->waits.end()) {
        blocked += "; a queue waits for " + Argument(*wait->timeline).text + " to reach " +
                   std::to_string(wait->value);
        break;
      }
  gpu.report("deadlock", "the host waits for a signal that is never submitted, or is stuck behind a wait{}",
             {std::string_view(blocked)});
  return Outcome::lost;
}

bool is_done(Machine& gpu, Submission submission) {
  const Batch* batch = find_batch(gpu, submission);
  if (!batch || !batch->done) return false;
  learn(gpu, batch->clock);
  return true;
}

void wait_for(Machine& gpu, Submission submission) {
  Batch* batch = find_batch(gpu, submission);
  if (batch && await(gpu, [&] { return finish(gpu, *batch); }) == Outcome::done) learn(gpu, batch->clock);
}

void drain(Machine& gpu) {
  for (WorkQueue* queue : gpu.work_queues) queue->held = false;
  step(gpu, SIZE_MAX);
}

size_t pending_binds(const Machine& gpu) {
  size_t count = 0;
  for (const WorkQueue* queue : gpu.work_queues)
    count += static_cast<size_t>(std::ranges::count_if(queue->pending, &Batch::is_bind));
  return count;
}

}  // namespace pave::fake
