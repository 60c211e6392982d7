#include "fake/d3d12/queues.h"

#include "fake/d3d12/com.h"
#include "fake/d3d12/execution.h"
#include "fake/d3d12/heaps.h"
#include "fake/d3d12/tiles.h"

namespace pave::fake::d3d12 {
namespace {

class ComFence final : public Child<ID3D12Fence, Fence, ID3D12Pageable> {
 public:
  UINT64 STDMETHODCALLTYPE GetCompletedValue() override { return poll(*enter(__func__), *this); }

  HRESULT STDMETHODCALLTYPE SetEventOnCompletion(UINT64 goal, HANDLE event) override {
    const Call call = enter(__func__);
    if (!call->require(!event, "unmodelled", "events are not modelled")) return refused;
    if (call->lost) return S_OK;
    if (const HRESULT fault = call->fault()) return fault;
    const bool arrived = wait_until(*call, {this, goal}) == Outcome::done;
    return arrived || call->lost ? S_OK : DXGI_ERROR_DEVICE_HUNG;
  }

  PAVE_UNMODELLED(HRESULT, Signal, UINT64)
};

class ComQueue final : public Child<ID3D12CommandQueue, Queue, ID3D12Pageable> {
 public:
  void STDMETHODCALLTYPE UpdateTileMappings(ID3D12Resource* resource, UINT regions,
                                            const D3D12_TILED_RESOURCE_COORDINATE* coordinates,
                                            const D3D12_TILE_REGION_SIZE* sizes, ID3D12Heap* heap,
                                            UINT ranges, const D3D12_TILE_RANGE_FLAGS* range_flags,
                                            const UINT* heap_tiles, const UINT* counts,
                                            D3D12_TILE_MAPPING_FLAGS flags) override {
    update_tiles(
        *enter(__func__), *this,
        {resource, regions, coordinates, sizes, heap, ranges, range_flags, heap_tiles, counts, flags});
  }

  HRESULT STDMETHODCALLTYPE Signal(ID3D12Fence* timeline, UINT64 value) override {
    const Call call = enter(__func__);
    auto* fence = call->find<Fence>(timeline);
    if (!fence) return refused;
    if (const HRESULT fault = call->fault()) return fault;
    if (Batch* binds = open_binds())
      add_signal(*call, *binds, {fence, value});
    else
      submit(*call, *this, nullptr, {}, {{fence, value}});
    return S_OK;
  }

  HRESULT STDMETHODCALLTYPE Wait(ID3D12Fence* timeline, UINT64 value) override {
    const Call call = enter(__func__);
    auto* fence = call->find<Fence>(timeline);
    if (!fence) return refused;
    if (const HRESULT fault = call->fault()) return fault;
    submit(*call, *this, nullptr, {{fence, value}}, {});
    return S_OK;
  }

  PAVE_UNMODELLED(void, CopyTileMappings, ID3D12Resource*, const D3D12_TILED_RESOURCE_COORDINATE*,
                  ID3D12Resource*, const D3D12_TILED_RESOURCE_COORDINATE*, const D3D12_TILE_REGION_SIZE*,
                  D3D12_TILE_MAPPING_FLAGS)
  PAVE_UNMODELLED(void, ExecuteCommandLists, UINT, ID3D12CommandList* const*)
  PAVE_UNMODELLED(void, SetMarker, UINT, const void*, UINT)
  PAVE_UNMODELLED(void, BeginEvent, UINT, const void*, UINT)
  PAVE_UNMODELLED(void, EndEvent)
  PAVE_UNMODELLED(HRESULT, GetTimestampFrequency, UINT64*)
  PAVE_UNMODELLED(HRESULT, GetClockCalibration, UINT64*, UINT64*)
  PAVE_UNMODELLED_STRUCT(D3D12_COMMAND_QUEUE_DESC, GetDesc)
};

/// Empties a list for the batch that submits it, which gets the objects that it names.
std::vector<Command> take_commands(Gpu& gpu, const Queue& queue, List& list, Batch& batch) {
  gpu.require(list.suits_any_queue || list.type == queue.type, "usage", "{} is not of the type of {}", list,
              queue);
  for (Resource* resource : list.resources) {
    if (!gpu.require(resource->alive, "lifetime", "{} is submitted after {}, which it names, was released",
                     list, *resource))
      continue;
    batch.objects.push_back(resource);
    if (resource->heap && check_resident(gpu, *resource->heap, *resource))
      batch.objects.push_back(resource->heap);
  }
  list.submitted = true;
  list.resources = {};
  return std::move(list.commands);
}

}  // namespace

Queue& create_queue(Gpu& gpu, D3D12_COMMAND_LIST_TYPE type) {
  Queue& queue = gpu.create<ComQueue>();
  queue.type = type;
  queue.orders_binds = true;
  queue.held = gpu.holds_binds;
  gpu.add_queue(queue);
  gpu.queues.push_back(&queue);
  return queue;
}

Fence& create_fence(Gpu& gpu, uint64_t value) {
  Fence& fence = gpu.create<ComFence>();
  fence.start_at(value);
  return fence;
}

uint64_t poll(Gpu& gpu, Fence& fence) {
  if (gpu.lost) return UINT64_MAX;
  observe(gpu, {&fence, fence.value});
  return fence.value;
}

Outcome wait_until(Gpu& gpu, TimelinePoint point) {
  const Outcome outcome = await(gpu, [&] { return reach(gpu, point); });
  if (outcome == Outcome::done) observe(gpu, point);
  return outcome;
}

Submission submit(Gpu& gpu, Queue& queue, List* list, std::vector<TimelinePoint> waits,
                  std::vector<TimelinePoint> signals) {
  Batch batch{.queue = &queue, .waits = std::move(waits), .signals = std::move(signals), .objects = {&queue}};
  batch.execute = [&gpu, commands = list ? take_commands(gpu, queue, *list, batch)
                                         : std::vector<Command>()](Batch& self) {
    Execution execution(gpu, self);
    execution.run(commands);
    return execution.finish();
  };
  return enqueue(gpu, std::move(batch));
}

}  // namespace pave::fake::d3d12
