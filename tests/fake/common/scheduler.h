// When batches execute. All of these need the device's lock to be held.

#pragma once

#include "fake/common/machine.h"

namespace pave::fake {

Submission enqueue(Machine& gpu, Batch batch);
/// These two extend a batch that is pending.
void add_object(Batch& batch, Object& object);
void add_signal(Machine& gpu, Batch& batch, TimelinePoint signal);

/// Executes what the goal needs and nothing else. False if that includes a signal that cannot come.
bool finish(Machine& gpu, Batch& goal);
bool reach(Machine& gpu, TimelinePoint goal);

size_t step(Machine& gpu, size_t count);
void idle(Machine& gpu);
/// Executes all that can be, on held queues too, and tells the host nothing.
void drain(Machine& gpu);
void lose(Machine& gpu);

/// Tells the host that these events are over.
void learn(Machine& gpu, const Clock& clock);

/// Tells the host that a point has been reached, and so of all that came before it.
void observe(Machine& gpu, TimelinePoint point);

enum class Outcome : uint8_t { done, timed_out, lost };

/// Repeats `attempt` as other threads submit. A wait without a timeout that gives up is a deadlock.
Outcome await(Machine& gpu, const std::function<bool()>& attempt, uint64_t timeout_ns = UINT64_MAX);

bool is_done(Machine& gpu, Submission submission);
void wait_for(Machine& gpu, Submission submission);
size_t pending_binds(const Machine& gpu);

}  // namespace pave::fake
