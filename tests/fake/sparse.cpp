// Bind batches: checked for form when submitted, and for order when executed.

#include <algorithm>
#include <span>

#include "fake/entry_points.h"
#include "fake/queues.h"
#include "fake/resources.h"
#include "fake/semaphores.h"

namespace pave::fake {
namespace {

void add_bind(Gpu& gpu, Batch& batch, std::vector<Bind>& binds, Buffer& buffer,
              const VkSparseMemoryBind& bind) {
  const uint64_t page = buffer.requirements.alignment;
  const uint64_t offset = bind.resourceOffset;
  if (!gpu.require(offset % page == 0 && bind.size % page == 0 && bind.memoryOffset % page == 0, "S2",
                   "a bind's offset {}, size {} and memory offset {} must be multiples of the page size, {}",
                   offset, bind.size, bind.memoryOffset, page) ||
      // Checked here and not at creation, since only a buffer that exists can tell the page size.
      !gpu.require(buffer.size % page == 0, "S3",
                   "a sparse buffer must be whole pages of {} bytes, not {} bytes", page, buffer.size) ||
      !gpu.require(fits(offset, bind.size, buffer.size), "S3",
                   "a bind of {} bytes at {} must be non-empty and inside {}, which has {}", bind.size,
                   offset, buffer, buffer.size))
    return;
  Memory* memory = nullptr;
  if (bind.memory) {
    memory = gpu.find(gpu.memories, bind.memory);
    if (!memory ||
        !gpu.require(!memory->dedicated_to, "S1", "dedicated {} cannot back sparse {}", *memory, buffer) ||
        !check_backing(gpu, buffer, *memory, bind.memoryOffset, bind.size))
      return;
    batch.objects.push_back(memory);
  }
  binds.push_back({{&buffer, {offset, offset + bind.size}}, memory, bind.memoryOffset});
}

void check_disjoint(Gpu& gpu, std::vector<Bind>& binds) {
  std::ranges::sort(binds, {}, [](const Bind& bind) {
    return std::pair(bind.slice.resource->number, bind.slice.range.begin);
  });
  for (size_t i = 1; i < binds.size(); ++i) {
    const Slice& before = binds[i - 1].slice;
    const Slice& slice = binds[i].slice;
    gpu.require(before.resource != slice.resource || before.range.end <= slice.range.begin, "O6",
                "one batch names the page at {} of {} twice", slice.range.begin, *slice.resource);
  }
}

void add_semaphores(Gpu& gpu, Batch& batch, const VkBindSparseInfo& info) {
  if (info.waitSemaphoreCount == 0 && info.signalSemaphoreCount == 0) return;
  const auto* values =
      find_next<VkTimelineSemaphoreSubmitInfo>(&info, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
  if (!gpu.require(values && values->waitSemaphoreValueCount >= info.waitSemaphoreCount &&
                       values->signalSemaphoreValueCount >= info.signalSemaphoreCount,
                   "usage", "a batch needs a value for each of its timeline semaphores"))
    return;
  for (uint32_t i = 0; i < info.waitSemaphoreCount; ++i)
    add_point(gpu, batch.waits, info.pWaitSemaphores[i], values->pWaitSemaphoreValues[i]);
  for (uint32_t i = 0; i < info.signalSemaphoreCount; ++i)
    add_point(gpu, batch.signals, info.pSignalSemaphores[i], values->pSignalSemaphoreValues[i]);
}

/// Only what is invalid is left out, so that one breach does not also turn into a deadlock.
Batch make_batch(Gpu& gpu, Queue& queue, const VkBindSparseInfo& info) {
  gpu.check_struct(&info, VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                   {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO});
  gpu.require(info.imageBindCount == 0 && info.imageOpaqueBindCount == 0, "unmodelled",
              "sparse images are not modelled");
  Batch batch{.queue = &queue, .is_bind = true};
  add_semaphores(gpu, batch, info);
  std::vector<Bind> all;
  for (const VkSparseBufferMemoryBindInfo& binds : std::span(info.pBufferBinds, info.bufferBindCount)) {
    gpu.bind_ranges += binds.bindCount;
    Buffer* buffer = gpu.find(gpu.buffers, binds.buffer);
    if (!buffer ||
        !gpu.require(buffer->is_sparse, "S1", "{} is bound through a queue, but is not sparse", *buffer) ||
        !gpu.require(binds.bindCount > 0, "usage", "a batch names {} with no binds", *buffer))
      continue;
    batch.objects.push_back(buffer);
    for (const VkSparseMemoryBind& bind : std::span(binds.pBinds, binds.bindCount))
      add_bind(gpu, batch, all, *buffer, bind);
  }
  check_disjoint(gpu, all);
  batch.execute = [&gpu, all = std::move(all)](Batch& self) { return execute_binds(gpu, self, all); };
  return batch;
}

VKAPI_ATTR VkResult VKAPI_CALL queue_bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo* infos,
                                                 VkFence fence) {
  const QueueCall gpu(queue, "vkQueueBindSparse");
  if (!gpu->require(gpu.queue.flags & VK_QUEUE_SPARSE_BINDING_BIT, "O3",
                    "binds need a queue family with the sparse binding bit") ||
      !gpu->require(!fence, "unmodelled", "fences are not modelled"))
    return refused;
  if (gpu->lost) return VK_ERROR_DEVICE_LOST;
  if (const VkResult fault = gpu->fault(VK_ERROR_DEVICE_LOST)) return fault;
  for (const VkBindSparseInfo& info : std::span(infos, count))
    enqueue(*gpu, make_batch(*gpu, gpu.queue, info));
  return VK_SUCCESS;
}

}  // namespace

Stamp execute_binds(Gpu& gpu, const Batch& batch, const std::vector<Bind>& binds) {
  // Continue a chain of batches that this one comes after, or else start a new one.
  size_t lane = gpu.queues.back().lane + 1;
  while (!batch.clock.covers(gpu.executed.last(lane))) ++lane;
  const Stamp stamp = gpu.executed.advance(lane);

  for (const Bind& bind : binds) {
    const Resource& buffer = *bind.slice.resource;
    if (!buffer.alive) continue;
    buffer.bindings.visit(bind.slice.range, [&](Range range, const Binding& binding) {
      gpu.require(binding.changed == stamp || batch.clock.covers(binding.changed), "O2",
                  "two batches bind {} at {}, and neither waits for the other", buffer, range.begin);
      gpu.require(batch.clock.covers(binding.uses), "O5",
                  "{} at {} is rebound without waiting for the commands that use it", buffer, range.begin);
    });
    rebind(gpu, bind, stamp, batch.clock);
  }
  return stamp;
}

std::vector<EntryPoint> sparse_entry_points() {
  return {{PAVE_FAKE_ENTRY(vkQueueBindSparse, queue_bind_sparse)}};
}

}  // namespace pave::fake
