// The application's side of a Device: its commands, time and faults. Inspection is in inspection.cpp.

#include "fake/d3d12/device.h"

#include "fake/d3d12/execution.h"
#include "fake/d3d12/lists.h"
#include "fake/d3d12/passes.h"
#include "fake/d3d12/queues.h"
#include "fake/d3d12/roots.h"
#include "fake/d3d12/states.h"

namespace pave::fake::d3d12 {
namespace {

using Lock = std::lock_guard<std::mutex>;

constexpr D3D12_COMMAND_LIST_TYPE families[] = {
    D3D12_COMMAND_LIST_TYPE_DIRECT, D3D12_COMMAND_LIST_TYPE_COMPUTE, D3D12_COMMAND_LIST_TYPE_COPY};
constexpr uint32_t queues_per_family = 2;

/// Makes an object's first reference the application's.
template <class Interface>
Interface* keep(Identity& identity) {
  identity.kept = 1;
  return identity.as<Interface>();
}

std::vector<TimelinePoint> find_points(Gpu& gpu, const std::vector<Wait>& waits) {
  std::vector<TimelinePoint> points;
  for (const Wait& wait : waits)
    if (Fence* fence = wait.fence ? gpu.find<Fence>(wait.fence) : nullptr)
      points.push_back({fence, wait.value});
  return points;
}

enum class Use : uint8_t { read, write, stray };

void record_shader(Gpu& gpu, ID3D12GraphicsCommandList* cmd, Target target, uint64_t size, Use use,
                   std::function<void(Execution&, const Slice&)> shader) {
  const Lock lock(gpu.mutex);
  List* list = find_open(gpu, cmd);
  const std::optional<Slice> slice = list ? use_slice(gpu, *list, target, size) : std::nullopt;
  if (!list || !slice) return;
  if (use != Use::stray) use_buffer_for_shader(gpu, *list, *slice->resource, use == Use::write);
  list->commands.emplace_back(
      [shader = std::move(shader), at = *slice](Execution& execution) { shader(execution, at); });
}

void set_held(Gpu& gpu, ID3D12CommandQueue* handle, bool held) {
  const Lock lock(gpu.mutex);
  if (auto* queue = gpu.find<Queue>(handle)) queue->held = held;
}

void set_binds_held(Gpu& gpu, bool held) {
  const Lock lock(gpu.mutex);
  gpu.holds_binds = held;
  for (Queue* queue : gpu.queues)
    if (queue->kept == 0) queue->held = held;
}

}  // namespace

Device::Device(Profile profile, const Options& options)
    : gpu_(std::make_unique<Gpu>(std::move(profile), options)) {
  gpu_->device = keep<ID3D12Device>(create_device(*gpu_));
  gpu_->adapter = keep<IUnknown>(create_adapter(*gpu_));
  for (const D3D12_COMMAND_LIST_TYPE type : families)
    for (uint32_t i = 0; i < queues_per_family; ++i) keep<ID3D12CommandQueue>(create_queue(*gpu_, type));
}

Device::~Device() {
  const Lock lock(gpu_->mutex);
  drain(*gpu_);
  for (const Identity* identity : gpu_->identities)
    gpu_->require(identity->references == identity->kept, "leak", "{} references to {} outlive the device",
                  identity->references - identity->kept, *identity->object);
}

ID3D12Device* Device::device() const { return gpu_->device; }
IUnknown* Device::adapter() const { return gpu_->adapter; }
const Profile& Device::profile() const { return gpu_->profile; }

ID3D12CommandQueue* Device::queue(uint32_t family, uint32_t index) const {
  const Lock lock(gpu_->mutex);
  if (!gpu_->require(family < std::size(families) && index < queues_per_family, "handle",
                     "there is no queue {} in family {}", index, family))
    return nullptr;
  return gpu_->queues[family * queues_per_family + index]->as<ID3D12CommandQueue>();
}

ID3D12Fence* Device::create_timeline() {
  const Lock lock(gpu_->mutex);
  return keep<ID3D12Fence>(create_fence(*gpu_, 0));
}

void Device::destroy_timeline(ID3D12Fence* timeline) {
  {
    const Lock lock(gpu_->mutex);
    auto* fence = gpu_->find<Fence>(timeline);
    if (!fence) return;
    fence->kept = 0;
  }
  timeline->Release();
}

ID3D12GraphicsCommandList* Device::begin(std::optional<D3D12_COMMAND_LIST_TYPE> type) {
  const Lock lock(gpu_->mutex);
  List& list = create_list(*gpu_);
  list.type = type.value_or(D3D12_COMMAND_LIST_TYPE_DIRECT);
  list.suits_any_queue = !type;
  return keep<ID3D12GraphicsCommandList>(list);
}

void Device::cmd_write(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size, uint64_t tag) {
  record_shader(*gpu_, cmd, target, size, Use::write,
                [tag](Execution& run, const Slice& slice) { run.write(slice, tag); });
}

void Device::cmd_expect(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size, uint64_t tag) {
  record_shader(*gpu_, cmd, target, size, Use::read,
                [tag](Execution& run, const Slice& slice) { run.expect(slice, tag); });
}

void Device::cmd_expect_bytes(ID3D12GraphicsCommandList* cmd, Target target, std::vector<std::byte> bytes) {
  const uint64_t size = bytes.size();
  record_shader(*gpu_, cmd, target, size, Use::read,
                [bytes = std::move(bytes)](Execution& run, const Slice& slice) {
                  if (run.gpu.require_real_bytes()) run.expect_bytes(slice, bytes);
                });
}

void Device::cmd_stray_write(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size) {
  record_shader(*gpu_, cmd, target, size, Use::stray,
                [](Execution& run, const Slice& slice) { run.stray(slice, true); });
}

void Device::cmd_stray_read(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size) {
  record_shader(*gpu_, cmd, target, size, Use::stray,
                [](Execution& run, const Slice& slice) { run.stray(slice, false); });
}

void Device::cmd_use(ID3D12GraphicsCommandList* cmd, const PassUse& use) {
  const Lock lock(gpu_->mutex);
  if (List* list = find_open(*gpu_, cmd)) use_in_pass(*gpu_, *list, use);
}

void Device::cmd_barrier(ID3D12GraphicsCommandList* cmd) {
  const Lock lock(gpu_->mutex);
  if (List* list = find_open(*gpu_, cmd))
    std::erase_if(list->buffer_states, [](const auto& entry) { return entry.second.promoted; });
}

Submission Device::submit(ID3D12CommandQueue* queue, ID3D12GraphicsCommandList* cmd,
                          const std::vector<Wait>& waits, const std::vector<Wait>& signals) {
  const Call gpu(*gpu_, "ExecuteCommandLists");
  auto* found = gpu->find<Queue>(queue);
  if (!found) return 0;
  return d3d12::submit(*gpu, *found, cmd ? find_open(*gpu, cmd) : nullptr, find_points(*gpu, waits),
                       find_points(*gpu, signals));
}

bool Device::is_done(Submission submission) {
  const Lock lock(gpu_->mutex);
  return fake::is_done(*gpu_, submission);
}

uint64_t Device::value(ID3D12Fence* timeline) {
  const Lock lock(gpu_->mutex);
  auto* fence = gpu_->find<Fence>(timeline);
  return fence ? poll(*gpu_, *fence) : 0;
}

void Device::wait(Submission submission) {
  const Lock lock(gpu_->mutex);
  wait_for(*gpu_, submission);
}

void Device::wait(ID3D12Fence* timeline, uint64_t value) {
  const Lock lock(gpu_->mutex);
  for (const TimelinePoint point : find_points(*gpu_, {{timeline, value}})) wait_until(*gpu_, point);
}

size_t Device::step(size_t count) {
  const Lock lock(gpu_->mutex);
  return fake::step(*gpu_, count);
}

void Device::idle() {
  const Lock lock(gpu_->mutex);
  fake::idle(*gpu_);
}

void Device::hold(ID3D12CommandQueue* queue) { set_held(*gpu_, queue, true); }
void Device::release(ID3D12CommandQueue* queue) { set_held(*gpu_, queue, false); }
void Device::hold_binds() { set_binds_held(*gpu_, true); }
void Device::release_binds() { set_binds_held(*gpu_, false); }

void Device::fail_call(uint64_t n, HRESULT result, uint64_t count) {
  const Lock lock(gpu_->mutex);
  gpu_->fail_calls(n, result, count);
}

void Device::stop_failing() { fail_call(1, S_OK, 0); }

uint64_t Device::failures_injected() const {
  const Lock lock(gpu_->mutex);
  return gpu_->faults.injected;
}

void Device::lose_device() {
  const Lock lock(gpu_->mutex);
  lose(*gpu_);
}

void Device::set_budget(uint32_t heap, uint64_t bytes) {
  const Lock lock(gpu_->mutex);
  gpu_->segments.at(heap).budget = bytes;
}

void Device::refuse_heap(uint32_t heap, bool refuse) {
  const Lock lock(gpu_->mutex);
  gpu_->segments.at(heap).refuses = refuse;
}

void Device::set_hook(std::function<void(std::string_view)> hook) {
  const Lock lock(gpu_->mutex);
  gpu_->set_hook(std::move(hook));
}

}  // namespace pave::fake::d3d12
