#include "library/passes.h"

namespace pave::test {
namespace {

struct NativeAction {
  vk::Use use;
  VkImageLayout layout;
};

NativeAction native_action(Role role, Action action) {
  switch (action) {
    case Action::render:
      if (role == Role::depth)
        return {{VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT,
                 VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT},
                VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL};
      return {{VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT},
              VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    case Action::compute_write:
      return {{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT}, VK_IMAGE_LAYOUT_GENERAL};
    case Action::copy_write:
      return {{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT},
              VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL};
    case Action::pixel_read:
      return {{VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT},
              VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    case Action::compute_read:
      return {{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT},
              VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    case Action::copy_read: break;
  }
  return {{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT},
          VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
}

vk::ResourceInfo info_of(Form form) {
  if (form.role == Role::scratch_buffer)
    return buffer_info(uint64_t{4} * form.side * form.side,
                       storage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  if (form.role == Role::attachment) return attachment_info(form.side, form.side);
  ImageInfo info = texture_info(form.side, form.side, form.role == Role::storage_image ? 2 : 1);
  if (form.role == Role::depth) info.format = VK_FORMAT_D32_SFLOAT;
  info.usage |=
      form.role == Role::depth ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT : VK_IMAGE_USAGE_STORAGE_BIT;
  if (form.role == Role::color) info.usage |= VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
  return info;
}

void record_barrier(const PassRecorder& pass, const NativeAction& from, const NativeAction& to,
                    bool is_global) {
  const VkMemoryBarrier global{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, from.use.access, to.use.access};
  const VkImageAspectFlags aspect =
      pass.role == Role::depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
  const VkImageMemoryBarrier image{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   .srcAccessMask = from.use.access,
                                   .dstAccessMask = to.use.access,
                                   .oldLayout = from.layout,
                                   .newLayout = to.layout,
                                   .image = pass.set.image(pass.index),
                                   .subresourceRange = {aspect, 0, VK_REMAINING_MIP_LEVELS, 0, 1}};
  const auto record = reinterpret_cast<PFN_vkCmdPipelineBarrier>(
      fake::Device::get_instance_proc_addr(pass.gpu.instance(), "vkCmdPipelineBarrier"));
  record(pass.commands, from.use.stages, to.use.stages, 0, is_global ? 1 : 0, &global, 0, nullptr,
         image.image ? 1 : 0, &image);
}

}  // namespace

std::vector<AliasSetting> alias_settings() {
  fake::Profile coarse = fake::discrete();
  coarse.buffer_image_granularity = 128_KiB;
  std::vector<AliasSetting> settings = {{"discrete", {}},
                                        {"large_granularity", {coarse}},
                                        {"phone", {fake::phone()}, false},
                                        {"vulkan_1_0", oldest(), false}};
  for (AliasSetting& setting : settings) setting.setup.options.allow_aliasing = true;
  return settings;
}

api::Transient transient_of(const AliasSetting& /*setting*/, Form form, Action first, Action last) {
  const NativeAction start = native_action(form.role, first);
  return {.info = info_of(form),
          .layout = start.layout,
          .first_use = start.use,
          .last_use = native_action(form.role, last).use};
}

api::Alias alias_of(Form form, uint64_t offset) { return {info_of(form), offset}; }

Commands begin_for_queue(fake::Device& gpu, uint32_t /*queue*/) { return gpu.begin(); }

void PassRecorder::start() const {
  record_barrier(*this, {{}, VK_IMAGE_LAYOUT_UNDEFINED}, native_action(role, Action::compute_write), true);
}

void PassRecorder::use(Action action, uint64_t tag) const {
  const auto [native, layout] = native_action(role, action);
  gpu.cmd_use(commands, {set.buffer(index), set.image(index), layout, native.stages, native.access, tag});
}

void PassRecorder::barrier(Action from, Action to) const {
  record_barrier(*this, native_action(role, from), native_action(role, to), role == Role::scratch_buffer);
}

}  // namespace pave::test
