#include "fake/contents.h"

namespace pave::fake {
namespace {

/// Calls `function(memory, range in that memory, offset in the slice)` for each part that has live memory.
void visit_memory(const Slice& slice, auto&& function) {
  slice.resource->bindings.visit(slice.range, [&](Range range, const Binding& binding) {
    if (binding.memory && binding.memory->alive)
      function(*binding.memory, range.shifted(binding.shift), range.begin - slice.range.begin);
  });
}

void store_unseen(Queue& queue, const Access& access, Memory& memory, Range range) {
  if (hide(memory, range, access.stamp) && access.stage != transition)
    queue.unsent[access.stage].push_back({&memory, range, access.stamp});
}

}  // namespace

std::vector<std::byte> load(const Slice& slice) {
  std::vector<std::byte> bytes(slice.range.size(), garbage);
  visit_memory(slice, [&](const Memory& memory, Range range, uint64_t offset) {
    const auto out = std::span(bytes).subspan(offset, range.size());
    if (slice.resource->is_optimal)
      memory.optimal_bytes.read(range.begin, out);
    else
      load(memory, range, out);
  });
  return bytes;
}

void store(Queue& queue, const Access& access, const Slice& slice, std::span<const std::byte> bytes) {
  const bool optimal = slice.resource->is_optimal;
  visit_memory(slice, [&](Memory& memory, Range range, uint64_t offset) {
    (optimal ? memory.optimal_bytes : memory.device_bytes)
        .write(range.begin, bytes.subspan(offset, range.size()));
    if (!optimal) store_unseen(queue, access, memory, range);
  });
}

void discard(Queue& queue, const Access& access, const Slice& slice) {
  const bool optimal = slice.resource->is_optimal;
  visit_memory(slice, [&](Memory& memory, Range range, uint64_t) {
    (optimal ? memory.optimal_bytes : memory.device_bytes).discard(range);
    if (!optimal) store_unseen(queue, access, memory, range);
  });
}

void send_to_host(Gpu& gpu, Queue& queue, Stamp stamp, const Clock& clock) {
  const auto is_covered = [&](const Access& write) {
    return clock.covers(write.stamp) ||
           (write.stamp.lane == queue.lane && queue.barriers.separate(write, {stamp, host_stage, false}));
  };
  for (Queue& writer : gpu.queues)
    for (const Stage stage : {transfer, shader})
      for (auto& writes = writer.unsent[stage];
           !writes.empty() && is_covered({writes.front().stamp, stage, true}); writes.pop_front())
        queue.sent.emplace_back(writes.front()).barrier = stamp;
}

}  // namespace pave::fake
