#include "fake/device.h"

#include <numeric>

#include "fake/commands.h"
#include "fake/contents.h"
#include "fake/gpu.h"
#include "fake/images.h"
#include "fake/queues.h"
#include "fake/semaphores.h"

namespace pave::fake {
namespace {

using Lock = std::lock_guard<std::mutex>;

template <class T>
void report_leaks(Gpu& gpu, const Pool<T>& pool) {
  for (const T& object : pool.all())
    gpu.require(!object.alive || object.may_leak, "leak", "{} outlives its device", object);
}

std::vector<TimelinePoint> find_points(Gpu& gpu, const std::vector<Wait>& waits) {
  std::vector<TimelinePoint> points;
  for (const Wait& wait : waits)
    if (wait.semaphore) add_point(gpu, points, wait.semaphore, wait.value);
  return points;
}

Image* find_subresource(Gpu& gpu, VkImage handle, uint32_t mip, uint32_t layer) {
  Image* image = find_bound_image(gpu, handle);
  return image && check_subresources(gpu, *image, mip, 1, layer, 1) ? image : nullptr;
}

Place place_of(const Resource* resource) {
  const Binding binding = resource ? resource->bindings.at(0) : Binding{};
  return binding.memory ? Place{handle_of(*binding.memory), binding.shift} : Place{};
}

}  // namespace

Device::Device(Profile profile, const Options& options)
    : gpu_(std::make_unique<Gpu>(std::move(profile), options)) {}

Device::~Device() {
  const Lock lock(gpu_->mutex);
  drain(*gpu_);
  report_leaks(*gpu_, gpu_->buffers);
  report_leaks(*gpu_, gpu_->images);
  report_leaks(*gpu_, gpu_->memories);
  report_leaks(*gpu_, gpu_->semaphores);
}

VkInstance Device::instance() const { return to_handle<VkInstance>(*gpu_); }
VkPhysicalDevice Device::physical_device() const { return to_handle<VkPhysicalDevice>(*gpu_); }
VkDevice Device::device() const { return to_handle<VkDevice>(*gpu_); }
const Profile& Device::profile() const { return gpu_->profile; }
const Features& Device::enabled() const { return gpu_->enabled; }
uint32_t Device::api_version() const { return gpu_->api_version; }

VkQueue Device::queue(uint32_t family, uint32_t index) const {
  const Lock lock(gpu_->mutex);
  if (!gpu_->require(family < profile().queue_families.size() && index < queues_per_family, "handle",
                     "there is no queue {} in family {}", index, family))
    return VK_NULL_HANDLE;
  return to_handle<VkQueue>(gpu_->queues[family * queues_per_family + index]);
}

VkSemaphore Device::create_timeline() {
  const Lock lock(gpu_->mutex);
  Semaphore& semaphore = fake::create_timeline(*gpu_, 0, nullptr);
  semaphore.may_leak = true;
  return handle_of(semaphore);
}

void Device::destroy_timeline(VkSemaphore timeline) {
  const Lock lock(gpu_->mutex);
  fake::destroy_timeline(*gpu_, timeline, nullptr);
}

VkCommandBuffer Device::begin() {
  const Lock lock(gpu_->mutex);
  return to_handle<VkCommandBuffer>(gpu_->command_buffers.emplace_back(CommandBuffer{{gpu_.get()}}));
}

void Device::cmd_write(VkCommandBuffer cmd, Target target, uint64_t size, uint64_t tag) {
  const Lock lock(gpu_->mutex);
  if (const auto slice = use_slice(*gpu_, cmd, target, size)) record(*gpu_, cmd, Write{*slice, tag});
}

void Device::cmd_expect(VkCommandBuffer cmd, Target target, uint64_t size, uint64_t tag) {
  const Lock lock(gpu_->mutex);
  if (const auto slice = use_slice(*gpu_, cmd, target, size)) record(*gpu_, cmd, Expect{*slice, tag});
}

void Device::cmd_expect_bytes(VkCommandBuffer cmd, Target target, std::vector<std::byte> bytes) {
  const Lock lock(gpu_->mutex);
  if (!gpu_->require_real_bytes()) return;
  if (const auto slice = use_slice(*gpu_, cmd, target, bytes.size()))
    record(*gpu_, cmd, ExpectBytes{*slice, std::move(bytes)});
}

void Device::cmd_stray_write(VkCommandBuffer cmd, Target target, uint64_t size) {
  const Lock lock(gpu_->mutex);
  if (const auto slice = use_slice(*gpu_, cmd, target, size)) record(*gpu_, cmd, Stray{*slice, true});
}

void Device::cmd_stray_read(VkCommandBuffer cmd, Target target, uint64_t size) {
  const Lock lock(gpu_->mutex);
  if (const auto slice = use_slice(*gpu_, cmd, target, size)) record(*gpu_, cmd, Stray{*slice, false});
}

void Device::cmd_use(VkCommandBuffer cmd, const PassUse& use) {
  const Lock lock(gpu_->mutex);
  record_use(*gpu_, cmd, use);
}

void Device::cmd_barrier(VkCommandBuffer cmd) {
  constexpr VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  constexpr VkAccessFlags access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  const Lock lock(gpu_->mutex);
  record(*gpu_, cmd, PipelineBarrier{{stages, stages, access, access}});
}

Submission Device::submit(VkQueue queue, VkCommandBuffer cmd, const std::vector<Wait>& waits,
                          const std::vector<Wait>& signals) {
  const QueueCall gpu(queue, "vkQueueSubmit");
  Batch batch{.queue = &gpu.queue, .waits = find_points(*gpu, waits), .signals = find_points(*gpu, signals)};
  batch.execute = [this, commands = cmd ? take_commands(*gpu, cmd, batch) : std::vector<Command>()](
                      Batch& self) { return execute_commands(*gpu_, self, commands); };
  return enqueue(*gpu, std::move(batch));
}

bool Device::is_done(Submission submission) {
  const Lock lock(gpu_->mutex);
  return fake::is_done(*gpu_, submission);
}

uint64_t Device::value(VkSemaphore timeline) {
  const Lock lock(gpu_->mutex);
  return poll(*gpu_, timeline);
}

void Device::wait(Submission submission) {
  const Lock lock(gpu_->mutex);
  wait_for(*gpu_, submission);
}

void Device::wait(VkSemaphore timeline, uint64_t value) {
  const Lock lock(gpu_->mutex);
  wait_for(*gpu_, find_points(*gpu_, {{timeline, value}}));
}

size_t Device::step(size_t count) {
  const Lock lock(gpu_->mutex);
  return fake::step(*gpu_, count);
}

void Device::idle() {
  const Lock lock(gpu_->mutex);
  fake::idle(*gpu_);
}

void Device::hold(VkQueue queue) {
  const Lock lock(gpu_->mutex);
  from_handle<Queue>(queue).held = true;
}

void Device::release(VkQueue queue) {
  const Lock lock(gpu_->mutex);
  from_handle<Queue>(queue).held = false;
}

void Device::fail_call(uint64_t n, VkResult result, uint64_t count) {
  const Lock lock(gpu_->mutex);
  gpu_->fail_calls(n, result, count);
}

void Device::stop_failing() { fail_call(1, VK_SUCCESS, 0); }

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
  gpu_->heap_budget.at(heap) = bytes;
}

void Device::refuse_heap(uint32_t heap, bool refuse) {
  const Lock lock(gpu_->mutex);
  gpu_->heap_refuses.at(heap) = refuse;
}

void Device::set_hook(std::function<void(std::string_view)> hook) {
  const Lock lock(gpu_->mutex);
  gpu_->set_hook(std::move(hook));
}

std::vector<Breach> Device::breaches() const {
  const Lock lock(gpu_->mutex);
  return gpu_->breaches;
}

uint64_t Device::calls(std::string_view name) const {
  const Lock lock(gpu_->mutex);
  return gpu_->call_count(name);
}

uint64_t Device::allocated_bytes() const {
  const Lock lock(gpu_->mutex);
  return std::accumulate(gpu_->heap_usage.begin(), gpu_->heap_usage.end(), uint64_t{0});
}

uint64_t Device::allocated_bytes(uint32_t heap) const {
  const Lock lock(gpu_->mutex);
  return gpu_->heap_usage.at(heap);
}

size_t Device::live_memory_count() const {
  const Lock lock(gpu_->mutex);
  return gpu_->memories.live_count();
}

size_t Device::live_buffer_count() const {
  const Lock lock(gpu_->mutex);
  return gpu_->buffers.live_count();
}

size_t Device::live_image_count() const {
  const Lock lock(gpu_->mutex);
  return gpu_->images.live_count();
}

bool Device::is_alive(VkBuffer buffer) const {
  const Lock lock(gpu_->mutex);
  return gpu_->buffers.find(buffer) != nullptr;
}

bool Device::is_alive(VkImage image) const {
  const Lock lock(gpu_->mutex);
  return gpu_->images.find(image) != nullptr;
}

std::optional<MemoryInfo> Device::memory_info(VkDeviceMemory memory) const {
  const Lock lock(gpu_->mutex);
  const Memory* found = gpu_->memories.find(memory);
  if (!found) return std::nullopt;
  return MemoryInfo{found->type,         found->size,       found->priority, found->dedicated_to != nullptr,
                    found->export_types, found->import_type};
}

std::byte* Device::mapping(VkDeviceMemory memory) const {
  const Lock lock(gpu_->mutex);
  const Memory* found = gpu_->memories.find(memory);
  return found && found->mapping ? found->host_bytes() : nullptr;
}

Place Device::place(VkBuffer buffer) const {
  const Lock lock(gpu_->mutex);
  return place_of(gpu_->buffers.find(buffer));
}

Place Device::place(VkImage image) const {
  const Lock lock(gpu_->mutex);
  return place_of(gpu_->images.find(image));
}

std::vector<MappedRange> Device::last_flush() const {
  const Lock lock(gpu_->mutex);
  return gpu_->last_flush;
}

std::vector<MappedRange> Device::last_invalidate() const {
  const Lock lock(gpu_->mutex);
  return gpu_->last_invalidate;
}

VkImageLayout Device::image_layout(VkImage image, uint32_t mip, uint32_t layer) const {
  const Lock lock(gpu_->mutex);
  Image* found = find_subresource(*gpu_, image, mip, layer);
  return found ? found->state({mip, layer}).layout : VK_IMAGE_LAYOUT_UNDEFINED;
}

std::vector<std::byte> Device::image_bytes(VkImage image, uint32_t mip, uint32_t layer,
                                           VkImageAspectFlags aspect) const {
  const Lock lock(gpu_->mutex);
  Image* found = find_subresource(*gpu_, image, mip, layer);
  if (!found || !gpu_->require_real_bytes() || !check_one_aspect(*gpu_, *found, aspect)) return {};
  return load(slice_of(*found, {mip, layer}, aspect));
}

bool Device::is_bound(VkBuffer buffer, uint64_t offset) const {
  return memory_type(buffer, offset).has_value();
}

std::optional<uint32_t> Device::memory_type(VkBuffer buffer, uint64_t offset) const {
  const Lock lock(gpu_->mutex);
  const Buffer* found = gpu_->buffers.find(buffer);
  const Memory* memory = found ? found->bindings.at(offset).memory : nullptr;
  return memory ? std::optional(memory->type) : std::nullopt;
}

size_t Device::pending_binds() const {
  const Lock lock(gpu_->mutex);
  return fake::pending_binds(*gpu_);
}

uint64_t Device::bind_ranges() const {
  const Lock lock(gpu_->mutex);
  return gpu_->bind_ranges;
}

}  // namespace pave::fake
