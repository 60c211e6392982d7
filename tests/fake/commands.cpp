#include "fake/commands.h"

#include <span>

#include "fake/buffers.h"
#include "fake/entry_points.h"
#include "fake/images.h"

namespace pave::fake {
namespace {

/// Null, and a breach, unless this is the device's own command buffer and has not been submitted.
CommandBuffer* find_recording(Gpu& gpu, VkCommandBuffer handle) {
  auto* cmd = handle ? &from_handle<CommandBuffer>(handle) : nullptr;
  const bool open = cmd && cmd->gpu == &gpu && !cmd->submitted;
  return gpu.require(open, "handle", "a command buffer is null, submitted already or of another device")
             ? cmd
             : nullptr;
}

bool check_access(Gpu& gpu, VkAccessFlags access, VkPipelineStageFlags stages) {
  return gpu.require(suits_stages(access, stages), "barrier", "stages {} do not make access {}", stages,
                     access);
}

VKAPI_ATTR void VKAPI_CALL copy_buffer(VkCommandBuffer cmd, VkBuffer source, VkBuffer destination,
                                       uint32_t count, const VkBufferCopy* regions) {
  const Call gpu(cmd, "vkCmdCopyBuffer");
  gpu->require(count > 0, "usage", "a copy needs a region");
  Copy copy;
  for (const VkBufferCopy& region : std::span(regions, count)) {
    const auto from = use_for_transfer(*gpu, cmd, {source, region.srcOffset}, region.size,
                                       VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
    const auto to = use_for_transfer(*gpu, cmd, {destination, region.dstOffset}, region.size,
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    if (from && to) copy.regions.push_back({*from, *to});
  }
  record(*gpu, cmd, std::move(copy));
}

VKAPI_ATTR void VKAPI_CALL fill_buffer(VkCommandBuffer cmd, VkBuffer handle, VkDeviceSize offset,
                                       VkDeviceSize size, uint32_t data) {
  const Call gpu(cmd, "vkCmdFillBuffer");
  const Buffer* buffer = gpu->find(gpu->buffers, handle);
  if (!buffer) return;
  if (size == VK_WHOLE_SIZE) size = (buffer->size - offset) / 4 * 4;
  gpu->require(offset % 4 == 0 && size % 4 == 0, "usage",
               "a fill's offset {} and size {} must be multiples of 4", offset, size);
  if (const auto slice =
          use_for_transfer(*gpu, cmd, {handle, offset}, size, VK_BUFFER_USAGE_TRANSFER_DST_BIT))
    record(*gpu, cmd, Write{*slice, data, transfer});
}

VKAPI_ATTR void VKAPI_CALL pipeline_barrier(VkCommandBuffer cmd, VkPipelineStageFlags src_stages,
                                            VkPipelineStageFlags dst_stages, VkDependencyFlags /*flags*/,
                                            uint32_t count, const VkMemoryBarrier* barriers,
                                            uint32_t buffer_count, const VkBufferMemoryBarrier* /*buffers*/,
                                            uint32_t image_count, const VkImageMemoryBarrier* images) {
  const Call gpu(cmd, "vkCmdPipelineBarrier");
  gpu->require(src_stages != 0 && dst_stages != 0, "usage", "a barrier needs stages on both sides");
  gpu->require(buffer_count == 0, "unmodelled", "buffer memory barriers are not modelled");
  PipelineBarrier barrier{{src_stages, dst_stages}};
  for (const VkMemoryBarrier& memory : std::span(barriers, count)) {
    gpu->check_struct(&memory, VK_STRUCTURE_TYPE_MEMORY_BARRIER);
    barrier.global.src_access |= memory.srcAccessMask;
    barrier.global.dst_access |= memory.dstAccessMask;
  }
  gpu->require(
      !(barrier.global.dst_access & VK_ACCESS_HOST_READ_BIT) || (dst_stages & VK_PIPELINE_STAGE_HOST_BIT),
      "H4", "a barrier to host reads needs the host stage, which is not among all commands");
  for (const VkImageMemoryBarrier& image : std::span(images, image_count))
    add_image_barrier(*gpu, cmd, image, barrier);
  Barrier all = barrier.global;
  for (const ImageBarrier& image : barrier.images) {
    all.src_access |= image.src_access;
    all.dst_access |= image.dst_access;
  }
  check_access(*gpu, all.src_access, src_stages);
  check_access(*gpu, all.dst_access, dst_stages);
  record(*gpu, cmd, std::move(barrier));
}

}  // namespace

void record(Gpu& gpu, VkCommandBuffer handle, Command command) {
  if (CommandBuffer* cmd = find_recording(gpu, handle)) cmd->commands.push_back(std::move(command));
}

bool use(Gpu& gpu, VkCommandBuffer handle, Resource& resource) {
  CommandBuffer* cmd = find_recording(gpu, handle);
  if (cmd && (cmd->objects.empty() || cmd->objects.back() != &resource)) cmd->objects.push_back(&resource);
  return cmd != nullptr;
}

std::optional<Slice> use_slice(Gpu& gpu, VkCommandBuffer cmd, Target target, uint64_t size) {
  const std::optional<Slice> slice = find_slice(gpu, target, size);
  return slice && use(gpu, cmd, *slice->resource) ? slice : std::nullopt;
}

std::optional<Slice> use_for_transfer(Gpu& gpu, VkCommandBuffer cmd, Target target, uint64_t size,
                                      VkBufferUsageFlags usage) {
  const std::optional<Slice> slice = use_slice(gpu, cmd, target, size);
  if (slice)
    gpu.require(slice->resource->usage & usage, "usage", "{} needs transfer {} usage", *slice->resource,
                std::string_view(usage == VK_BUFFER_USAGE_TRANSFER_SRC_BIT ? "source" : "destination"));
  return slice;
}

void record_use(Gpu& gpu, VkCommandBuffer cmd, const PassUse& pass) {
  if (!gpu.require(gpu.options.allow_aliasing && !gpu.real_bytes, "unmodelled",
                   "passes are modelled only with Options::allow_aliasing, and without real bytes") ||
      !gpu.require(named_stages(pass.stages) != 0, "usage", "a pass needs a stage") ||
      !check_access(gpu, pass.access, pass.stages))
    return;
  if (pass.buffer) {
    const Buffer* buffer = gpu.find(gpu.buffers, pass.buffer);
    if (const auto slice = buffer ? use_slice(gpu, cmd, {pass.buffer, 0}, buffer->size) : std::nullopt)
      record(gpu, cmd, Use{*slice, pass.stages, pass.access, pass.tag});
    return;
  }
  Image* image = find_bound_image(gpu, pass.image);
  if (!image || !use(gpu, cmd, *image)) return;
  for (uint32_t mip = 0; mip < image->mips; ++mip)
    for (uint32_t layer = 0; layer < image->layers; ++layer) {
      record(gpu, cmd, ExpectLayout{image, {mip, layer}, pass.layout});
      record(
          gpu, cmd,
          Use{slice_of(*image, {mip, layer}, image->format.aspects()), pass.stages, pass.access, pass.tag});
    }
}

std::vector<Command> take_commands(Gpu& gpu, VkCommandBuffer handle, Batch& batch) {
  CommandBuffer* cmd = find_recording(gpu, handle);
  if (!cmd) return {};
  gpu.require(static_cast<Queue*>(batch.queue)->flags &
                  (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT),
              "usage", "a command buffer needs a graphics, compute or transfer queue");
  for (const Object* object : cmd->objects)
    gpu.require(object->alive, "lifetime",
                "a command buffer is submitted after {}, which it names, was destroyed", *object);
  cmd->submitted = true;
  batch.objects = std::move(cmd->objects);
  return std::move(cmd->commands);
}

std::vector<EntryPoint> command_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkCmdCopyBuffer, copy_buffer)},
      {PAVE_FAKE_ENTRY(vkCmdFillBuffer, fill_buffer)},
      {PAVE_FAKE_ENTRY(vkCmdPipelineBarrier, pipeline_barrier)},
  };
}

}  // namespace pave::fake
